-- What a database has, less its sequences, Strait's own objects and those of extensions.
-- $1 is Strait's schema, and $2 how the comments on its tables begin.
WITH space AS (
  SELECT oid, nspname::text, nspacl, nspowner FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', $1)
), bundled AS (
  SELECT classid, objid FROM pg_depend WHERE deptype = 'e' OR deptype = 'i' AND classid = 'pg_proc'::regclass
), rel AS (
  SELECT c.*, nspname, relkind IN ('r', 'p', 'f') AS is_table FROM pg_class c JOIN space n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND ('pg_class'::regclass, c.oid) NOT IN (TABLE bundled)
    AND NOT EXISTS (SELECT FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid = c.oid AND objsubid = 0 AND starts_with(description, $2))
), col AS (
  SELECT nspname, relname, relowner, is_table AND NOT relispartition AS own, a.*, d.oid AS attrdef, pg_get_expr(adbin, adrelid) AS expression
  FROM rel JOIN pg_attribute a ON attrelid = rel.oid AND attnum > 0 AND NOT attisdropped LEFT JOIN pg_attrdef d ON adrelid = rel.oid AND adnum = attnum
), proc AS (
  SELECT p.*, nspname, '(' || oidvectortypes(proargtypes) || ')' AS arguments FROM pg_proc p JOIN space n ON n.oid = pronamespace
  WHERE ('pg_proc'::regclass, p.oid) NOT IN (TABLE bundled)
), acl(schema, name, detail, owner, items, native) AS (
  SELECT nspname, relname::text, '', relowner, coalesce(relacl, acldefault('r', relowner)), relkind = 'S' FROM rel
  UNION ALL SELECT nspname, relname, ' for column ' || attname, relowner, attacl, false FROM col WHERE attacl IS NOT NULL
  UNION ALL SELECT nspname, proname || arguments, '', proowner, coalesce(proacl, acldefault('f', proowner)), true FROM proc
  UNION ALL SELECT '', 'schema ' || nspname, '', nspowner, nspacl, true FROM space
  UNION ALL SELECT '', concat('future objects (', defaclobjtype, ') of ', pg_get_userbyid(defaclrole), ' in ' || nullif(defaclnamespace, 0)::regnamespace),
    '', defaclrole, defaclacl, true FROM pg_default_acl
), object(kind, schema, name, part, more) AS (
  SELECT 'table', nspname, relname::text, '', jsonb_build_object(
      'Uncaptured', CASE WHEN relkind = 'f' THEN 'foreign' WHEN relpersistence = 'u' THEN 'unlogged' END,
      'Root', (SELECT jsonb_build_object('schema', n.nspname, 'name', r.relname) FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
        WHERE rel.relispartition AND r.oid = pg_partition_root(rel.oid)))
    FROM rel WHERE is_table
  UNION ALL SELECT 'column', nspname, relname, attname::text, jsonb_build_object('NotNull', attnotnull) FROM col WHERE own
  UNION ALL SELECT 'default', nspname, relname, attname, jsonb_build_object('Definition', attidentity::text || attgenerated::text, 'Printed', expression)
    FROM col WHERE own AND (attrdef IS NOT NULL OR attidentity <> '')
  UNION ALL SELECT 'index', nspname, rel.relname, x.relname, jsonb_build_object('Unique', indisunique,
      'Printed', substring(pg_get_indexdef(indexrelid) FROM ' USING .*'),
      'Columns', (SELECT jsonb_agg(attname ORDER BY n) FROM generate_series(0, indnkeyatts - 1) n JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]
        WHERE indpred IS NULL AND indexprs IS NULL AND NOT indisexclusion))
    FROM rel JOIN pg_index ON indrelid = rel.oid AND (indisvalid OR rel.relkind = 'p') JOIN pg_class x ON x.oid = indexrelid AND NOT x.relispartition
  UNION ALL SELECT 'constraint', nspname, relname, conname, jsonb_build_object('Printed', pg_get_constraintdef(k.oid),
      'Columns', (SELECT jsonb_agg(attname ORDER BY n) FROM unnest(conkey) WITH ORDINALITY u(number, n) JOIN pg_attribute ON attrelid = conrelid AND attnum = number
        WHERE contype = 'f'))
    FROM rel JOIN pg_constraint k ON conrelid = rel.oid AND contype IN ('c', 'f') AND conparentid = 0 AND coninhcount = 0
  UNION ALL SELECT CASE relkind WHEN 'v' THEN 'view' ELSE 'materialized view' END, nspname, relname, '',
      jsonb_build_object('Printed', md5(pg_get_viewdef(oid)), 'Off', NOT relispopulated)
    FROM rel WHERE relkind IN ('v', 'm')
  UNION ALL SELECT 'routine', nspname, proname, arguments, jsonb_build_object(
      'Definition', md5(concat(prosrc, prosecdef, provolatile, prorettype::regtype)), 'Printed', md5(pg_get_function_sqlbody(oid))) FROM proc
  UNION ALL SELECT 'trigger', nspname, relname, tgname, jsonb_build_object('Printed', pg_get_triggerdef(t.oid), 'Off', tgenabled = 'D',
      'Implied', tgparentid <> 0, 'Insistent', tgenabled IN ('A', 'R') AND tgparentid = 0)
    FROM rel JOIN pg_trigger t ON tgrelid = rel.oid AND (NOT tgisinternal OR tgparentid <> 0 AND NOT EXISTS (
      SELECT FROM pg_constraint k WHERE k.oid = tgconstraint AND contype <> 't')) -- version 14 calls a partition's internal
  UNION ALL SELECT 'rule', nspname, relname, rulename, jsonb_build_object('Printed', pg_get_ruledef(r.oid), 'Off', ev_enabled = 'D', 'Insistent', ev_enabled IN ('A', 'R'))
    FROM rel JOIN pg_rewrite r ON ev_class = rel.oid AND rulename <> '_RETURN'
  UNION ALL SELECT 'policy', nspname, relname, polname, jsonb_build_object('Definition', concat(polcmd, polpermissive),
      'Printed', concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)))
    FROM rel JOIN pg_policy ON polrelid = rel.oid
  -- What Strait's user owns at one end, its user at the other may own.
  UNION ALL SELECT 'owner', nspname, relname, pg_get_userbyid(relowner), jsonb_build_object('Native', true, 'Implied', pg_get_userbyid(relowner) = current_user)
    FROM rel WHERE relkind <> 'S'
  UNION ALL SELECT 'row security', nspname, relname, '', '{}' FROM rel WHERE relrowsecurity
  UNION ALL SELECT 'forced row security', nspname, relname, '', '{}' FROM rel WHERE relforcerowsecurity
  UNION ALL SELECT 'event trigger', '', evtname, '', jsonb_build_object('Off', evtenabled = 'D') FROM pg_event_trigger e
    WHERE evtname !~ '^strait_' AND ('pg_event_trigger'::regclass, e.oid) NOT IN (TABLE bundled)
  UNION ALL SELECT 'type', nspname, typname, '', jsonb_build_object('Native', true,
      'Definition', (SELECT jsonb_agg(enumlabel ORDER BY enumsortorder)::text FROM pg_enum WHERE enumtypid = t.oid))
    FROM pg_type t JOIN space n ON n.oid = typnamespace LEFT JOIN pg_class c ON c.oid = typrelid
    WHERE (typtype IN ('d', 'e', 'r') OR relkind = 'c') AND ('pg_type'::regclass, t.oid) NOT IN (TABLE bundled)
  UNION ALL SELECT 'constraint', nspname, typname, conname, jsonb_build_object('Printed', pg_get_constraintdef(k.oid))
    FROM pg_constraint k JOIN pg_type t ON t.oid = contypid AND contype = 'c' JOIN space n ON n.oid = typnamespace
    WHERE ('pg_type'::regclass, t.oid) NOT IN (TABLE bundled)
  UNION ALL SELECT 'grant', schema, name, 'to ' || CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END || detail, jsonb_build_object(
      'Native', native, 'Implied', grantee = owner OR grantee = 0 AND bool_and(privilege_type = 'EXECUTE'),
      -- Only newer servers have this privilege.
      'Definition', string_agg(DISTINCT privilege_type, ' ') FILTER (WHERE privilege_type <> 'MAINTAIN'))
    FROM acl, aclexplode(items) GROUP BY schema, name, detail, grantee, owner, native
  UNION ALL SELECT 'grant', nspname, proname || arguments, 'revoked from PUBLIC', '{"Native": true}' FROM proc
    WHERE proacl IS NOT NULL AND NOT EXISTS (SELECT FROM aclexplode(proacl) WHERE grantee = 0)
  UNION ALL SELECT 'extension', '', extname, '', '{}' FROM pg_extension WHERE extname <> 'plpgsql'
  UNION ALL SELECT 'publication', '', pubname, '', '{}' FROM pg_publication WHERE pubname !~ '^strait_'
  -- There may be millions, so only the first are counted.
  UNION ALL SELECT 'large objects', '', 'of the database', '', jsonb_build_object('Definition', concat_ws(' ', min(oid), max(oid),
      (SELECT count(*) FROM (SELECT FROM pg_largeobject_metadata LIMIT 10000) first)))
    FROM pg_largeobject_metadata HAVING min(oid) IS NOT NULL
)
SELECT more || jsonb_build_object('kind', kind, 'name', jsonb_build_object('schema', schema, 'name', name), 'part', part) FROM object
