-- The statements that create the object with catalog $1 and OID $2.
-- There are none for a table, nor for a type that comes with another.
WITH type AS (
  SELECT t.*, format_type(t.oid, NULL) AS name FROM pg_type t WHERE $1::oid = 'pg_type'::regclass AND t.oid = $2::oid
), sequence AS (
  SELECT s.*, seqrelid::regclass::text AS name FROM pg_sequence s WHERE $1 = 'pg_class'::regclass AND seqrelid = $2
), step(number, kind, name, sql, optional) AS (
  SELECT 1, 'schema', quote_ident(nspname) COLLATE "C", format('CREATE SCHEMA %I', nspname) COLLATE "C", '' COLLATE "C"
    FROM pg_namespace WHERE $1 = 'pg_namespace'::regclass AND oid = $2
  UNION ALL
  SELECT 1, 'extension', extname::text, format('CREATE EXTENSION %I SCHEMA %s', extname, extnamespace::regnamespace), ''
    FROM pg_extension WHERE $1 = 'pg_extension'::regclass AND oid = $2
  UNION ALL
  -- The column that holds an ICU locale has had three names.
  SELECT 1, 'collation', oid::regcollation::text, format('CREATE COLLATION %s (provider = %s, deterministic = %s, %s%s)', oid::regcollation,
      CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END, collisdeterministic::text,
      CASE collprovider WHEN 'c' THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
        ELSE format('locale = %L', coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate')) END,
      ', rules = ' || quote_literal(j ->> 'collicurules')), ''
    FROM pg_collation c, to_jsonb(c) j WHERE $1 = 'pg_collation'::regclass AND oid = $2
  UNION ALL
  SELECT 1, 'type', name, format('CREATE TYPE %s AS ENUM (%s)', name,
      (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = type.oid)), ''
    FROM type WHERE typtype = 'e'
  UNION ALL
  SELECT 1, 'type', name, format('CREATE TYPE %s AS (%s)', name,
      (SELECT string_agg(format('%I %s%s', attname, format_type(atttypid, atttypmod),
          CASE WHEN attcollation <> t.typcollation THEN ' COLLATE ' || attcollation::regcollation END), ', ' ORDER BY attnum)
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = type.typrelid AND attnum > 0 AND NOT attisdropped)), ''
    FROM type JOIN pg_class c ON c.oid = typrelid AND relkind = 'c'
  UNION ALL
  SELECT 1, 'type', name, format('CREATE TYPE %s AS RANGE (subtype = %s, multirange_type_name = %s%s)', name,
      format_type(rngsubtype, NULL), format_type(rngmultitypid, NULL), ', collation = ' || nullif(rngcollation, 0)::regcollation), ''
    FROM type JOIN pg_range ON rngtypid = type.oid
  UNION ALL
  SELECT 1, 'type', name, format('CREATE DOMAIN %s AS %s%s%s', name, format_type(type.typbasetype, type.typtypmod),
      CASE WHEN type.typcollation <> base.typcollation THEN ' COLLATE ' || type.typcollation::regcollation END,
      CASE WHEN type.typnotnull THEN ' NOT NULL' END), ''
    FROM type JOIN pg_type base ON base.oid = type.typbasetype
  UNION ALL
  SELECT 2, 'type', name, format('ALTER DOMAIN %s SET DEFAULT %s', name, pg_get_expr(typdefaultbin, 0)), 'default of ' || name
    FROM type WHERE typtype = 'd' AND typdefaultbin IS NOT NULL
  UNION ALL
  -- Rows may break a check that is NOT VALID, and the target would refuse them.
  SELECT 2, 'type', name, format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(k.oid)),
      format('check %I on %s', conname, name)
    FROM type JOIN pg_constraint k ON contypid = type.oid AND contype = 'c' AND convalidated
  UNION ALL
  SELECT 1, 'sequence', name, format('CREATE SEQUENCE %s AS %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %sCYCLE',
      name, seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax, seqcache, CASE WHEN NOT seqcycle THEN 'NO ' END), ''
    FROM sequence
)
SELECT * FROM step
