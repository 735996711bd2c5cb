-- An application's life on MariaDB or MySQL. migrations_script_test.go explains the format.
-- Writes leave the rows up to 20 alone, so that no update mends what a migration did wrong.

-- migration: the first schema
CREATE TABLE journal (n int);
CREATE TABLE legacy (id int PRIMARY KEY, v int);
INSERT INTO legacy WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 100) SELECT i, i FROM s;
CREATE TABLE customers (id int PRIMARY KEY, name varchar(40) NOT NULL, email varchar(60), fax varchar(20), visits smallint NOT NULL DEFAULT 0) CHARSET utf8mb4;
CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, total decimal(8, 2) NOT NULL, state enum('new', 'paid') NOT NULL DEFAULT 'new', memo text);
CREATE TABLE notes (id int NOT NULL, body varchar(50)) CHARSET latin1;
CREATE TABLE events (id int, day date, what varchar(20), PRIMARY KEY (id, day)) PARTITION BY RANGE COLUMNS (day) (
  PARTITION y2023 VALUES LESS THAN ('2024-01-01'), PARTITION y2024 VALUES LESS THAN ('2025-01-01'), PARTITION y2025 VALUES LESS THAN ('2026-01-01'));
CREATE TABLE stock (id int, region int, n int, PRIMARY KEY (id, region)) PARTITION BY LIST (region) (PARTITION east VALUES IN (1), PARTITION west VALUES IN (2));
CREATE TABLE prices (id int PRIMARY KEY, amount varchar(12) NOT NULL, weight decimal(8, 3));
CREATE TABLE tickets (id int PRIMARY KEY, level enum('low', 'high') NOT NULL, replies int NOT NULL DEFAULT 0);
CREATE TABLE readings (taken datetime NOT NULL PRIMARY KEY, id int NOT NULL, n int NOT NULL);
CREATE TABLE reviews (id int PRIMARY KEY, customer int NOT NULL, stars int, FOREIGN KEY (customer) REFERENCES customers (id));
INSERT INTO customers SELECT id, concat('Zoë ', id), IF(id % 4 > 0, concat('c', id, '@example.org'), NULL), concat('fax', id), 0 FROM legacy;
INSERT INTO orders SELECT id, id, id * 1.25, 'new', concat('memo ', id) FROM legacy;
INSERT INTO notes SELECT id, concat('café ', id) FROM legacy;
INSERT INTO events SELECT id, DATE '2023-01-01' + INTERVAL (id % 3 * 365 + id DIV 3) DAY, 'seed' FROM legacy;
INSERT INTO stock SELECT id, 1 + id % 2, id FROM legacy;
INSERT INTO prices SELECT id, concat(id, '.50'), round(id / 7, 3) FROM legacy;
INSERT INTO tickets SELECT id, 1 + id % 2, 0 FROM legacy;
INSERT INTO readings SELECT TIMESTAMP '2024-01-01 00:00:00' + INTERVAL id SECOND, id, 0 FROM legacy;
INSERT INTO reviews SELECT id, id, 0 FROM legacy;
-- write journal: INSERT INTO journal VALUES ($n)
-- write sign up: INSERT INTO customers (id, name, email) VALUES ($n, 'c$n', 'c$n@example.org')
-- write visit: UPDATE customers SET visits = visits + 1 WHERE id = $r
-- write order: INSERT INTO orders (id, customer, total) VALUES ($n, $r, $r.99)
-- write pay: UPDATE orders SET state = 'paid', total = total + 1 WHERE id = $r
-- write cancel: DELETE FROM orders WHERE id IN ($n - 31, $n - 37)
-- write note: INSERT INTO notes (id, body) VALUES ($n, 'n')
-- write edit: UPDATE notes SET body = 'édit $n' WHERE id = $r
-- write event: INSERT INTO events (id, day, what) VALUES ($n, DATE '2025-01-01' + INTERVAL $r DAY, 'live')
-- write old event: UPDATE events SET what = 'e$n' WHERE id = $r
-- write count: UPDATE stock SET n = n + 1 WHERE id = $r
-- write price: INSERT INTO prices (id, amount, weight) VALUES ($n, '$r.25', $r.125)
-- write weigh: UPDATE prices SET weight = weight + 1 WHERE id = $r
-- write reply: UPDATE tickets SET replies = replies + 1 WHERE id = $r
-- write read: UPDATE readings SET n = n + 1 WHERE taken = TIMESTAMP '2024-01-01 00:00:00' + INTERVAL $r SECOND
-- write review: UPDATE reviews SET stars = $n WHERE id = $r
-- write legacy: UPDATE legacy SET v = $n WHERE id = $r

-- migration: add a column in the middle
ALTER TABLE customers ADD phone varchar(20) AFTER name;
-- write call: UPDATE customers SET phone = '+$n' WHERE id = $r
-- logs: phone

-- migration: add a column with a constant default
ALTER TABLE customers ADD COLUMN active tinyint(1) NOT NULL DEFAULT 1;
-- logs: active

-- migration: add a column whose default is the present time
ALTER TABLE orders ADD placed_at timestamp(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6);
-- logs: placed_at

-- migration: add columns that have only their types' defaults
ALTER TABLE orders ADD (channel varchar(9) NOT NULL, points int NOT NULL);
ALTER TABLE orders ALTER channel SET DEFAULT 'shop''s', ALTER COLUMN points SET DEFAULT 7;
-- write order: INSERT INTO orders (id, customer, total) VALUES ($n, $r, $r.98)

-- migration: add, fill and require a column, inside BEGIN and COMMIT
BEGIN;
ALTER TABLE customers ADD handle varchar(30) DEFAULT 'anon';
UPDATE customers SET handle = concat('h', id) WHERE id <= 100;
ALTER TABLE customers MODIFY handle varchar(30) NOT NULL DEFAULT 'anon';
COMMIT;
-- logs: handle

-- migration: create an index
CREATE INDEX orders_by_customer ON orders (customer, total);
-- logs: (INDEX|KEY) .*customer.*total

-- migration: add a unique key without a name
ALTER TABLE customers ADD UNIQUE (email);

-- migration: create and fill a table
CREATE TABLE coupons (id int AUTO_INCREMENT PRIMARY KEY, code varchar(20) NOT NULL UNIQUE, percent int NOT NULL DEFAULT 5, CONSTRAINT some_percent CHECK (percent > 0));
INSERT INTO coupons (code) VALUES ('one'), ('two'), ('three');
-- write coupon: INSERT INTO coupons (code) VALUES ('c$n')
-- logs: coupons

-- migration: create a table without a key from a query, in one transaction
CREATE TABLE hits AS SELECT id AS page, 0 AS n FROM legacy, (SELECT 1 UNION ALL SELECT 2) AS twice WHERE id <= 100;
UPDATE hits SET n = 1 WHERE page < 10;
-- write hit: UPDATE hits SET n = n + 1 WHERE page = $r
-- write legacy: UPDATE legacy SET v = -$n WHERE id = $r

-- migration: rename a column
ALTER TABLE orders RENAME COLUMN memo TO remark;
-- write remark: UPDATE orders SET remark = 'r$n' WHERE id = $r
-- logs: remark

-- migration: drop a column
ALTER TABLE customers DROP fax;
-- logs: fax

-- migration: lengthen a text
ALTER TABLE customers MODIFY name varchar(200) NOT NULL;
-- write long name: UPDATE customers SET name = concat(repeat('é', 100), $n) WHERE id = $r

-- migration: widen an integer under a new name, and a decimal
ALTER TABLE customers CHANGE visits calls bigint NOT NULL DEFAULT 0;
ALTER TABLE orders MODIFY total decimal(14, 2) NOT NULL;
-- write visit: UPDATE customers SET calls = calls + 5000000000 WHERE id = $r
-- write pay: UPDATE orders SET state = 'paid', total = total + 100000000 WHERE id = $r

-- migration: turn text into a number
ALTER TABLE prices MODIFY amount decimal(10, 3) NOT NULL;
-- reloads: prices

-- migration: add an enum label
ALTER TABLE orders MODIFY state enum('new', 'held', 'paid') NOT NULL DEFAULT 'new';
-- write hold: UPDATE orders SET state = 'held' WHERE id = $r

-- migration: add a primary key
ALTER TABLE notes ADD PRIMARY KEY (id);

-- migration: add columns to a table without a key
ALTER TABLE hits ADD seen datetime(3) DEFAULT '2024-02-29 12:00:00.5' FIRST, ADD ratio double DEFAULT 0.1;

-- migration: add a partition
ALTER TABLE events ADD PARTITION (PARTITION y2026 VALUES LESS THAN ('2027-01-01'));
-- write new event: INSERT INTO events (id, day, what) VALUES ($n, DATE '2026-01-01' + INTERVAL $r DAY, 'new')

-- migration: add a column and an index to a partitioned table
ALTER TABLE events ADD severity int NOT NULL DEFAULT 3, ADD INDEX events_by_what (what);

-- migration: drop a partition
ALTER TABLE events DROP PARTITION y2023;

-- migration: rename a table
RENAME TABLE coupons TO vouchers;
-- write coupon: INSERT INTO vouchers (code) VALUES ('v$n')
-- logs: vouchers

-- migration: change and drop defaults
ALTER TABLE vouchers ALTER percent SET DEFAULT 10;
ALTER TABLE hits ALTER ratio DROP DEFAULT;

-- migration: allow NULL
ALTER TABLE customers MODIFY name varchar(200);
-- write forget: UPDATE customers SET name = NULL WHERE id = $r

-- migration: convert a table to another character set
ALTER TABLE notes CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
-- write edit: UPDATE notes SET body = '🙂 $n' WHERE id = $r

-- migration: round a decimal
ALTER TABLE prices MODIFY weight decimal(8, 1);
-- reloads: prices

-- migration: swap two columns' names in one statement, after a transaction that it commits
BEGIN;
UPDATE customers SET phone = 'before' WHERE id = 21;
ALTER TABLE customers CHANGE phone handle varchar(20), CHANGE handle phone varchar(30) NOT NULL DEFAULT 'anon';
UPDATE customers SET phone = 'after' WHERE id = 22;
COMMIT;

-- migration: add a check
-- It precedes the foreign key, as MySQL itself may stall a parent's update while ALTER TABLE copies the child.
ALTER TABLE orders ADD CONSTRAINT orders_positive CHECK (total > 0);

-- migration: add a foreign key
-- It comes late, as MariaDB itself may fail a child's insert while ALTER TABLE copies the parent.
ALTER TABLE orders ADD CONSTRAINT orders_customer FOREIGN KEY (customer) REFERENCES customers (id);

-- migration: replace a column by a new one of its name
ALTER TABLE orders DROP remark, ADD remark varchar(30) DEFAULT 'none';

-- migration: create a table with a key from a query, in one transaction
CREATE TABLE totals (customer int PRIMARY KEY, total decimal(16, 2)) SELECT id AS customer, id * 2.5 AS total FROM legacy WHERE id <= 20;
-- write total: INSERT INTO totals (customer, total) VALUES ($n, $r)

-- migration: rename an enum label, by way of both
ALTER TABLE tickets MODIFY level enum('low', 'high', 'urgent') NOT NULL;
UPDATE tickets SET level = 'urgent' WHERE level = 'high';
ALTER TABLE tickets MODIFY level enum('low', 'urgent') NOT NULL;
-- write escalate: UPDATE tickets SET level = 'urgent' WHERE id = $r
-- reloads: tickets

-- migration: change a primary key
ALTER TABLE notes ADD version int NOT NULL DEFAULT 1, DROP PRIMARY KEY, ADD PRIMARY KEY (id, version);
-- write edit: UPDATE notes SET body = '🙂 $n' WHERE id = $r AND version = 1
-- write revise: INSERT INTO notes (id, version, body) VALUES ($r, $n, 'revised')

-- migration: give a key fractions of a second
ALTER TABLE readings MODIFY taken datetime(3) NOT NULL;
-- reloads: readings

-- migration: exchange a partition for a table with rows
CREATE TABLE stock_west (id int, region int, n int, PRIMARY KEY (id, region));
INSERT INTO stock_west SELECT id, 2, -id FROM legacy WHERE id <= 20;
ALTER TABLE stock EXCHANGE PARTITION west WITH TABLE stock_west;
-- reloads: stock stock_west

-- migration: truncate a partition
ALTER TABLE events TRUNCATE PARTITION y2024;

-- migration: replace a table by a reshaped copy
CREATE TABLE legacy_new LIKE legacy;
ALTER TABLE legacy_new ADD doubled int;
INSERT INTO legacy_new SELECT id, v, v * 2 FROM legacy;
RENAME TABLE legacy TO legacy_old, legacy_new TO legacy;
DROP TABLE legacy_old;
-- write legacy: UPDATE legacy SET v = $n, doubled = 2 * $n WHERE id = $r

-- migration: move a column into a table of its own
CREATE TABLE flags (customer int PRIMARY KEY, active tinyint(1) NOT NULL, since date DEFAULT '2020-01-01',
  CONSTRAINT flags_customer FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
INSERT INTO customers (id, name) VALUES (-5, 'leaving');
INSERT INTO flags (customer, active) SELECT id, active FROM customers WHERE id <= 100;
ALTER TABLE customers DROP COLUMN active;
DELETE FROM customers WHERE id = -5;
-- write flag: UPDATE flags SET active = NOT active WHERE customer = $r

-- migration: drop a unique key
DROP INDEX code ON vouchers;
-- write same coupon: INSERT INTO vouchers (code) VALUES ('again')

-- migration: drop a foreign key
ALTER TABLE orders DROP FOREIGN KEY orders_customer;
-- write guest order: INSERT INTO orders (id, customer, total) VALUES ($n, -1, 1)

-- migration: rename an index, drop another, and index a prefix
ALTER TABLE customers RENAME INDEX email TO customers_email_once;
ALTER TABLE orders DROP INDEX orders_by_customer, ADD INDEX orders_by_remark (remark(5));

-- migration: truncate, alter and fill
TRUNCATE totals;
ALTER TABLE totals ADD year int NOT NULL DEFAULT 2025, COMMENT 'by year';
INSERT INTO totals SELECT id, id, 2024 FROM legacy WHERE id <= 20;

-- migration: create a table that will not last
CREATE TABLE IF NOT EXISTS scratch (id int PRIMARY KEY);
-- write scratch: INSERT INTO scratch VALUES ($n)

-- migration: drop a table
DROP TABLE IF EXISTS scratch, never_there;
-- write scratch:
-- logs: DROP TABLE
