-- The descriptions of the tables $1, as one JSON array. $2 is every captured table, and $3 the publication.
-- It runs as a superuser inside event triggers, so it must call nothing that a user can define, such as a cast to JSON.
SELECT coalesce(json_agg(json_build_object(
  'oid', rel.oid::int8, 'schema', rel_schema.nspname, 'name', rel.relname,
  'schemaident', quote_ident(rel_schema.nspname), 'ident', quote_ident(rel.relname),
  'root', coalesce(pg_partition_root(rel.oid)::oid, rel.oid)::int8,
  'parents', (SELECT json_agg(inhparent::int8 ORDER BY inhseqno) FROM pg_inherits WHERE inhrelid = rel.oid),
  'bound', CASE WHEN rel.relispartition THEN pg_get_expr(rel.relpartbound, 0) END,
  'partitionby', CASE rel.relkind WHEN 'p' THEN pg_get_partkeydef(rel.oid) END,
  'partial', rel.relkind = 'p' AND EXISTS (
    WITH RECURSIVE below(oid) AS (SELECT rel.oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = below.oid)
    SELECT FROM below JOIN pg_class USING (oid) WHERE relkind <> 'p' AND oid <> ALL ($2::oid[])),
  'options', rel.reloptions, 'comment', obj_description(rel.oid, 'pg_class'),
  'identity', rel.relreplident, 'file', rel.relfilenode::int8,
  'published', (SELECT r.oid::int8 FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = rel.oid AND pubname = $3::text),

  'columns', (SELECT json_agg(col ORDER BY col.number) FROM (
    SELECT base.*, quote_ident(attname) AS ident, attgenerated AS storage, attinhcount > 0 AS inherited,
      CASE WHEN attcollation <> t.typcollation THEN ' COLLATE ' || attcollation::regcollation END AS "collate",
      d.oid::int8 AS expressionoid, pg_get_expr(adbin, adrelid) AS expression,
      CASE WHEN NOT rel.relispartition THEN attidentity END AS identity,
      CASE WHEN atthasmissing THEN array_to_string(attmissingval, '') END AS missing,
      t.typtype = 'd' AS domain, col_description(rel.oid, attnum) AS comment,
      (SELECT json_build_object('name', seqrelid::regclass::text, 'start', seqstart, 'increment', seqincrement,
          'min', seqmin, 'max', seqmax, 'cache', seqcache, 'cycle', seqcycle)
        FROM pg_sequence WHERE seqrelid = coalesce(
          (SELECT min(objid) FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
            AND refobjid = rel.oid AND refobjsubid = attnum AND deptype = 'i'),
          (SELECT min(refobjid) FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
            AND pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', refobjid::regclass)))) AS counter
    FROM ({columns}) base
    JOIN pg_attribute ON attrelid = rel.oid AND attnum = base.number
    JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef d ON adrelid = rel.oid AND adnum = attnum) col),

  'items', (SELECT json_agg(item.body ORDER BY item.name) FROM (
    SELECT x.relname, json_build_object('oid', coalesce(k.oid, x.oid)::int8, 'kind', coalesce(k.contype, 'i'),
        'name', x.relname, 'ident', quote_ident(x.relname), 'index', x.oid::int8,
        'definition', coalesce(pg_get_constraintdef(k.oid), pg_get_indexdef(x.oid)), 'invalid', NOT i.indisvalid,
        'parentindex', (SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = x.oid), 'columns', own.numbers,
        'unique', i.indisunique, 'deferrable', NOT i.indimmediate, 'replicaidentity', i.indisreplident,
        'plain', i.indpred IS NULL AND i.indexprs IS NULL AND NOT i.indisexclusion AND amname = 'btree')
      FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am am ON am.oid = x.relam
      LEFT JOIN pg_constraint k ON k.conrelid = rel.oid AND k.conindid = x.oid AND k.contype IN ('p', 'u', 'x'),
      LATERAL (SELECT (i.indkey::int2[])[0:i.indnkeyatts - 1]) own(numbers)
      WHERE i.indrelid = rel.oid AND (i.indisvalid OR rel.relkind = 'p')
    UNION ALL
    SELECT conname, json_build_object('oid', k.oid::int8, 'kind', contype, 'name', conname, 'ident', quote_ident(conname),
        'definition', pg_get_constraintdef(k.oid), 'invalid', NOT convalidated, 'inherited', coninhcount > 0,
        'columns', conkey, 'deferrable', condeferrable, 'deferred', condeferred,
        'parent', confrelid::int8, 'parentcolumns', confkey, 'onupdate', nullif(confupdtype, ' '), 'ondelete', nullif(confdeltype, ' '))
      FROM pg_constraint k
      WHERE conrelid = rel.oid AND (contype = 'c' OR contype = 'n' AND NOT convalidated OR contype = 'f' AND conparentid = 0)
    UNION ALL
    SELECT relname, json_build_object('oid', objid::int8, 'kind', CASE deptype WHEN 'a' THEN 's' ELSE 'd' END,
        'name', relname, 'ident', quote_ident(relname), 'columns', ARRAY[refobjsubid])
      FROM pg_depend JOIN pg_class s ON s.oid = objid AND relkind = 'S'
      WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = rel.oid AND deptype IN ('a', 'i')
  ) item(name, body)),

  'needs', (
    WITH RECURSIVE need(class, id) AS (
      SELECT 'pg_class'::regclass::oid, rel.oid
      UNION SELECT found.* FROM need, LATERAL ({references}) found)
    SELECT json_agg(json_build_object('class', need.class::int8, 'oid', need.id::int8, 'kind', made.kind, 'name', made.name, 'create', made.steps,
      'references', (SELECT json_agg(json_build_object('class', found.class::int8, 'oid', found.oid::int8)) FROM ({references}) found),
      'labels', (SELECT json_agg(json_build_object('oid', oid::int8, 'text', enumlabel) ORDER BY enumsortorder)
        FROM pg_enum WHERE need.class = 'pg_type'::regclass AND enumtypid = need.id),
      'fields', (SELECT string_agg(concat_ws(' ', attnum, atttypid, atttypmod), ',' ORDER BY attnum) FROM pg_type JOIN pg_attribute ON attrelid = typrelid
        WHERE need.class = 'pg_type'::regclass AND oid = need.id AND attnum > 0 AND NOT attisdropped)) ORDER BY need.class, need.id)
    FROM need, LATERAL (SELECT min(kind) AS kind, min(name) AS name, json_agg(json_build_object('sql', sql, 'optional', optional) ORDER BY number, sql) AS steps
      FROM ({object}) step) made
    WHERE (need.class, need.id) <> ('pg_class'::regclass::oid, rel.oid))
) ORDER BY rel.oid), '[]')
FROM pg_class rel JOIN pg_namespace rel_schema ON rel_schema.oid = rel.relnamespace
WHERE rel.oid = ANY ($1::oid[])
