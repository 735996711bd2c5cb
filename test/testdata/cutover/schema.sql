-- A schema with one of each thing that only --full-schema carries, and text that looks like pg_dump's own.
CREATE SCHEMA "Odd ""one""";
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE DOMAIN code AS text;
CREATE FUNCTION doubled(n int) RETURNS int IMMUTABLE LANGUAGE sql RETURN n * 2;
CREATE FUNCTION greet(m mood) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $body$ BEGIN RETURN 'a;
--
-- Name: items; Type: TABLE; Schema: public; Owner: x
\q $$'; END $body$;
CREATE TABLE items (
  id serial PRIMARY KEY, n int CHECK (doubled(n) < 1000000), twice int GENERATED ALWAYS AS (doubled(n)) STORED,
  hello text DEFAULT greet('calm'), touched int NOT NULL DEFAULT 0, tag code);
CREATE INDEX ON items (doubled(n));
CREATE TABLE audit (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, what text, item int REFERENCES items);
CREATE TABLE "Odd ""one"""."parts; ON x" (id int PRIMARY KEY, touched int NOT NULL DEFAULT 0) PARTITION BY RANGE (id);
CREATE TABLE "Odd ""one""".low PARTITION OF "Odd ""one"""."parts; ON x" FOR VALUES FROM (0) TO (1000);
CREATE SEQUENCE tickets INCREMENT -1;
INSERT INTO items (n, tag) SELECT n, 'too long' FROM generate_series(1, 3) n;
ALTER DOMAIN code ADD CONSTRAINT short CHECK (length(VALUE) < 4) NOT VALID;

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.touched := NEW.touched + 1; RETURN NEW; END $$;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO public.audit (what, item) VALUES (TG_OP, NEW.id); RETURN NULL; END $$;
CREATE TRIGGER touch BEFORE INSERT OR UPDATE OF n, tag ON items FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER always AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION note();
ALTER TABLE items ENABLE ALWAYS TRIGGER always;
CREATE TRIGGER never AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION note();
ALTER TABLE items DISABLE TRIGGER never;
CREATE TRIGGER " ON ""touch" BEFORE INSERT ON "Odd ""one"""."parts; ON x" FOR EACH ROW EXECUTE FUNCTION touch();
CREATE RULE tell AS ON DELETE TO items DO ALSO (INSERT INTO audit (what) VALUES ('gone;'); NOTIFY gone);

CREATE FUNCTION biggest() RETURNS items LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT * FROM items ORDER BY CASE WHEN n > 0 THEN n END DESC LIMIT 1; END;
CREATE VIEW big AS SELECT id, n FROM items WHERE n > 1;
CREATE VIEW grouped AS SELECT id, n FROM items GROUP BY id;
CREATE RULE ignore AS ON DELETE TO big DO INSTEAD NOTHING;
CREATE MATERIALIZED VIEW first_three AS SELECT id FROM items WHERE id <= 3;
CREATE UNIQUE INDEX ON first_three (id);
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM items WITH NO DATA;
COMMENT ON VIEW big IS 'it''s; OWNER TO "x"';
CREATE POLICY all_rows ON items USING (n > 0);
ALTER TABLE items ENABLE ROW LEVEL SECURITY;
GRANT SELECT, UPDATE (n) ON items TO PUBLIC;
REVOKE EXECUTE ON FUNCTION note FROM PUBLIC;
