-- What the object with catalog $1 and OID $2 depends on, of the kinds that a
-- blueprint can create. A member of an extension stands for its extension.
WITH part(classid, objid) AS (
  SELECT $1::oid, $2::oid
  UNION ALL SELECT 'pg_class'::regclass, c.oid FROM pg_type t JOIN pg_class c ON c.oid = typrelid AND relkind = 'c'
    WHERE $1 = 'pg_type'::regclass AND t.oid = $2
  UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE $1 = 'pg_type'::regclass AND contypid = $2
  UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE $1 = 'pg_class'::regclass AND conrelid = $2
  UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE $1 = 'pg_class'::regclass AND adrelid = $2
  UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE $1 = 'pg_class'::regclass AND indrelid = $2
), reference(class, oid) AS (
  SELECT coalesce(e.refclassid, d.refclassid), coalesce(e.refobjid, d.refobjid)
  FROM part JOIN pg_depend d USING (classid, objid)
  LEFT JOIN pg_depend e ON e.classid = d.refclassid AND e.objid = d.refobjid AND e.deptype = 'e'
  UNION
  -- The sequences that a table owns.
  SELECT classid, objid FROM pg_depend
  WHERE $1 = 'pg_class'::regclass AND refclassid = $1 AND refobjid = $2 AND classid = 'pg_class'::regclass AND deptype = 'a'
)
SELECT class, oid FROM reference r
WHERE class IN ('pg_namespace'::regclass, 'pg_extension'::regclass, 'pg_type'::regclass, 'pg_collation'::regclass)
  OR class = 'pg_class'::regclass AND EXISTS (SELECT FROM pg_sequence WHERE seqrelid = r.oid)
ORDER BY class, oid
