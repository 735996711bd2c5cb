-- An application's life on PostgreSQL. migrations_script_test.go explains the format.
-- Writes leave the rows up to 20 alone, so that no update mends what a migration did wrong.

-- migration: the first schema
CREATE TYPE order_state AS ENUM ('new', 'paid');
CREATE TYPE urgency AS ENUM ('low', 'high');
CREATE TABLE journal (n int);
CREATE TABLE customers (id int PRIMARY KEY, name varchar(40) NOT NULL, email varchar(60), fax varchar(20), visits smallint NOT NULL DEFAULT 0);
CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, total numeric(8, 2) NOT NULL, state order_state NOT NULL DEFAULT 'new', memo text);
CREATE TABLE notes (id int NOT NULL, body varchar(50));
CREATE TABLE events (id int, day date, what varchar(20), PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE events_2023 PARTITION OF events FOR VALUES FROM ('2023-01-01') TO ('2024-01-01');
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE events_2025 PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE stock (id int, region varchar(9), n int, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
CREATE TABLE stock_east PARTITION OF stock FOR VALUES IN ('east');
CREATE TABLE prices (id int PRIMARY KEY, amount varchar(12) NOT NULL, weight numeric(8, 3));
CREATE TABLE tickets (id int PRIMARY KEY, level urgency NOT NULL, replies int NOT NULL DEFAULT 0);
CREATE TABLE legacy (id int PRIMARY KEY, v int);
INSERT INTO customers SELECT i, 'Zoë ' || i, CASE WHEN i % 4 > 0 THEN 'c' || i || '@example.org' END, 'fax' || i FROM generate_series(1, 100) i;
INSERT INTO orders SELECT i, i, i * 1.25, 'new', 'memo ' || i FROM generate_series(1, 100) i;
INSERT INTO notes SELECT i, 'note ' || i FROM generate_series(1, 100) i;
INSERT INTO events SELECT i, date '2023-01-01' + i % 3 * 365 + i / 3, 'seed' FROM generate_series(1, 100) i;
INSERT INTO stock SELECT i, 'east', i FROM generate_series(1, 100) i;
INSERT INTO prices SELECT i, i || '.50', i / 7.0 FROM generate_series(1, 100) i;
INSERT INTO tickets SELECT i, CASE WHEN i % 2 = 0 THEN 'low' ELSE 'high' END::urgency FROM generate_series(1, 100) i;
INSERT INTO legacy SELECT i, i FROM generate_series(1, 100) i;
-- write journal: INSERT INTO journal VALUES ($n)
-- write sign up: INSERT INTO customers (id, name, email) VALUES ($n, 'c$n', 'c$n@example.org')
-- write visit: UPDATE customers SET visits = visits + 1 WHERE id = $r
-- write order: INSERT INTO orders (id, customer, total) VALUES ($n, $r, $r.99)
-- write pay: UPDATE orders SET state = 'paid', total = total + 1 WHERE id = $r
-- write cancel: DELETE FROM orders WHERE id = (SELECT min(id) FROM orders WHERE id BETWEEN $n - 40 AND $n - 30)
-- write note: INSERT INTO notes (id, body) VALUES ($n, 'n')
-- write edit: UPDATE notes SET body = 'edit $n' WHERE id = $r
-- write event: INSERT INTO events (id, day, what) VALUES ($n, date '2025-01-01' + $r, 'live')
-- write old event: UPDATE events SET what = 'e$n' WHERE id = $r
-- write count: UPDATE stock SET n = n + 1 WHERE id = $r
-- write price: INSERT INTO prices (id, amount, weight) VALUES ($n, '$r.25', $r.125)
-- write weigh: UPDATE prices SET weight = weight + 1 WHERE id = $r
-- write reply: UPDATE tickets SET replies = replies + 1 WHERE id = $r
-- write legacy: UPDATE legacy SET v = $n WHERE id = $r

-- migration: add a column
ALTER TABLE customers ADD phone varchar(20);
-- write call: UPDATE customers SET phone = '+$n' WHERE id = $r
-- logs: phone

-- migration: add a column with a constant default
ALTER TABLE customers ADD active boolean NOT NULL DEFAULT true;
-- logs: active

-- migration: add a column whose default is the present time
ALTER TABLE orders ADD placed_at timestamptz NOT NULL DEFAULT now();
-- logs: placed_at

-- migration: add a column, and at once give it another default
ALTER TABLE orders ADD channel varchar(9) DEFAULT 'shop''s', ALTER channel SET DEFAULT 'web';

-- migration: add, fill and require a column in one transaction
BEGIN;
ALTER TABLE customers ADD handle varchar(30);
UPDATE customers SET handle = 'h' || id;
ALTER TABLE customers ALTER handle SET DEFAULT 'anon', ALTER handle SET NOT NULL;
COMMIT;
-- logs: handle

-- migration: create an index
CREATE INDEX orders_by_customer ON orders (customer, total);
-- logs: (INDEX|KEY) .*customer.*total

-- migration: create a unique index concurrently
CREATE UNIQUE INDEX CONCURRENTLY customers_by_email ON customers (email);

-- migration: add a foreign key
ALTER TABLE orders ADD CONSTRAINT orders_customer FOREIGN KEY (customer) REFERENCES customers;

-- migration: create and fill a table in one transaction
BEGIN;
CREATE TABLE coupons (id serial PRIMARY KEY, code varchar(20) NOT NULL UNIQUE, percent int NOT NULL DEFAULT 5 CHECK (percent > 0));
INSERT INTO coupons (code) SELECT 'seed' || i FROM generate_series(1, 30) i;
COMMIT;
-- write coupon: INSERT INTO coupons (code) VALUES ('c$n')
-- logs: coupons

-- migration: create a table without a key, which is updated at once
BEGIN;
CREATE TABLE hits (page int, n int);
INSERT INTO hits SELECT i, 0 FROM generate_series(1, 100) i, generate_series(1, 2);
UPDATE hits SET n = 1 WHERE page < 10;
COMMIT;
-- write hit: UPDATE hits SET n = n + 1 WHERE page = $r

-- migration: rename a column
ALTER TABLE orders RENAME memo TO remark;
-- write remark: UPDATE orders SET remark = 'r$n' WHERE id = $r
-- logs: remark

-- migration: drop a column
ALTER TABLE customers DROP fax;
-- logs: fax

-- migration: lengthen a text
ALTER TABLE customers ALTER name TYPE varchar(200);
-- write long name: UPDATE customers SET name = repeat('é', 100) || $n WHERE id = $r

-- migration: widen an integer and a decimal
ALTER TABLE customers ALTER visits TYPE bigint;
ALTER TABLE orders ALTER total TYPE numeric(14, 2);
-- write visit: UPDATE customers SET visits = visits + 5000000000 WHERE id = $r
-- write pay: UPDATE orders SET state = 'paid', total = total + 100000000 WHERE id = $r

-- migration: turn text into a number
ALTER TABLE prices ALTER amount TYPE numeric(10, 2) USING amount::numeric * 2;
-- reloads: prices

-- migration: add an enum label
ALTER TYPE order_state ADD VALUE 'held' BEFORE 'paid';
-- write hold: UPDATE orders SET state = 'held' WHERE id = $r

-- migration: add a primary key
ALTER TABLE notes ADD PRIMARY KEY (id);

-- migration: add a column to a table without a key
ALTER TABLE hits ADD seen timestamp(3) DEFAULT '2024-02-29 12:00:00.5', ADD ratio float8 DEFAULT 0.1;

-- migration: add a partition
CREATE TABLE events_2026 PARTITION OF events FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
-- write new event: INSERT INTO events (id, day, what) VALUES ($n, date '2026-01-01' + $r, 'new')

-- migration: add a column to a partitioned table
ALTER TABLE events ADD severity int NOT NULL DEFAULT 3;
CREATE INDEX events_by_what ON events (what);

-- migration: drop a partition
DROP TABLE events_2023;

-- migration: rename a table
ALTER TABLE coupons RENAME TO vouchers;
-- write coupon: INSERT INTO vouchers (code) VALUES ('v$n')
-- logs: vouchers

-- migration: change and drop defaults
ALTER TABLE vouchers ALTER percent SET DEFAULT 10;
ALTER TABLE orders ALTER channel DROP DEFAULT;

-- migration: allow NULL
ALTER TABLE customers ALTER name DROP NOT NULL;
-- write forget: UPDATE customers SET name = NULL WHERE id = $r

-- migration: take back a migration, and a part of another
BEGIN;
ALTER TABLE notes ADD never int DEFAULT 1;
UPDATE notes SET never = 2;
ROLLBACK;
BEGIN;
ALTER TABLE notes ADD pinned boolean DEFAULT false;
SAVEPOINT attempt;
ALTER TABLE notes DROP body;
ROLLBACK TO attempt;
UPDATE notes SET pinned = true WHERE id % 5 = 0;
COMMIT;

-- migration: add a column with a volatile default
ALTER TABLE prices ADD token uuid NOT NULL DEFAULT gen_random_uuid();
-- reloads: prices

-- migration: swap two columns' names between updates
BEGIN;
LOCK customers;
UPDATE customers SET phone = 'before' WHERE id = 21;
ALTER TABLE customers RENAME phone TO spare;
ALTER TABLE customers RENAME handle TO phone;
ALTER TABLE customers RENAME spare TO handle;
UPDATE customers SET phone = 'after' WHERE id = 22;
COMMIT;

-- migration: replace a column by a new one of its name
BEGIN;
ALTER TABLE orders DROP remark;
ALTER TABLE orders ADD remark varchar(30) DEFAULT 'none';
COMMIT;

-- migration: create a table from a query
CREATE TABLE totals AS SELECT customer, sum(total)::numeric(16, 2) AS total FROM orders GROUP BY 1;
-- write total: UPDATE totals SET total = total + 1 WHERE customer = $r
-- reloads: totals

-- migration: rename an enum label
ALTER TYPE urgency RENAME VALUE 'high' TO 'urgent';
-- write escalate: UPDATE tickets SET level = 'urgent' WHERE id = $r
-- reloads: tickets

-- migration: change a primary key
ALTER TABLE notes ADD version int NOT NULL DEFAULT 1, DROP CONSTRAINT notes_pkey, ADD PRIMARY KEY (id, version);
-- write revise: INSERT INTO notes (id, version, body) VALUES ($r, $n, 'revised')

-- migration: add a check, and then validate it
ALTER TABLE orders ADD CONSTRAINT orders_positive CHECK (total > 0) NOT VALID;
ALTER TABLE orders VALIDATE CONSTRAINT orders_positive;

-- migration: attach a table with rows as a partition
CREATE TABLE stock_west (id int NOT NULL, region varchar(9) NOT NULL, n int, PRIMARY KEY (id, region));
INSERT INTO stock_west SELECT i, 'west', -i FROM generate_series(1, 50) i;
ALTER TABLE stock ATTACH PARTITION stock_west FOR VALUES IN ('west');
-- reloads: stock

-- migration: detach a partition, and keep it
ALTER TABLE events DETACH PARTITION events_2024;
-- reloads: events_2024

-- migration: replace a table by a reshaped copy in one transaction
BEGIN;
LOCK legacy;
CREATE TABLE legacy_new (id bigint PRIMARY KEY, v int, doubled int);
INSERT INTO legacy_new SELECT id, v, v * 2 FROM legacy;
DROP TABLE legacy;
ALTER TABLE legacy_new RENAME TO legacy;
COMMIT;
-- write legacy: UPDATE legacy SET v = $n, doubled = 2 * $n WHERE id = $r

-- migration: move a column into a table of its own in one transaction
BEGIN;
LOCK orders, customers;
CREATE TABLE flags (customer int PRIMARY KEY REFERENCES customers ON DELETE CASCADE, active boolean NOT NULL, since date DEFAULT '2020-01-01');
INSERT INTO flags SELECT id, active FROM customers;
ALTER TABLE customers DROP active;
COMMIT;
-- write flag: UPDATE flags SET active = NOT active WHERE customer = $r

-- migration: drop a unique constraint
ALTER TABLE vouchers DROP CONSTRAINT coupons_code_key;
-- write same coupon: INSERT INTO vouchers (code) VALUES ('again')

-- migration: rename an index, drop another, and create a partial one
ALTER INDEX customers_by_email RENAME TO customers_email_once;
DROP INDEX orders_by_customer;
CREATE INDEX orders_unpaid ON orders (lower(remark)) WHERE state = 'new';

-- migration: drop a foreign key
ALTER TABLE orders DROP CONSTRAINT orders_customer;
-- write guest order: INSERT INTO orders (id, customer, total) VALUES ($n, -1, 1)

-- migration: truncate and alter in one transaction
BEGIN;
TRUNCATE totals;
ALTER TABLE totals ADD PRIMARY KEY (customer), ADD year int NOT NULL;
INSERT INTO totals SELECT i, i, 2025 FROM generate_series(1, 100) i;
COMMIT;

-- migration: create a table that will not last
CREATE TABLE scratch (id int PRIMARY KEY);
-- write scratch: INSERT INTO scratch VALUES ($n)

-- migration: drop a table
DROP TABLE scratch;
-- write scratch:
-- logs: DROP TABLE
