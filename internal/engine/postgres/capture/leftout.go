package capture

import (
	"context"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/preflight"
)

// listLeftOut names what lives in the captured tables' schemas and is not copied.
func (s *surveyor) listLeftOut(ctx context.Context) error {
	found, err := pgdb.Rows[struct{ Kind, Name string }](ctx, s.conn, `
		WITH captured AS (SELECT oid, relnamespace, relacl, relispartition, coalesce(pg_partition_root(oid)::oid, oid) AS root FROM pg_class WHERE oid = ANY($1)),
		extension AS (SELECT objid FROM pg_depend WHERE deptype = 'e')
		SELECT CASE relkind WHEN 'v' THEN 'views' WHEN 'm' THEN 'materialized views' WHEN 'S' THEN $2::text
				ELSE 'partitioned tables without partitions' END, c.oid::regclass::text
			FROM pg_class c WHERE relnamespace IN (SELECT relnamespace FROM captured) AND c.oid NOT IN (TABLE extension) AND (
				relkind IN ('v', 'm')
				OR relkind = 'p' AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
				OR relkind = 'S' AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = c.oid OR objid = c.oid AND deptype IN ('a', 'i')))
		UNION SELECT 'functions', format('%s.%I', pronamespace::regnamespace, proname) FROM pg_proc p
			WHERE pronamespace IN (SELECT relnamespace FROM captured) AND oid NOT IN (TABLE extension)
				AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'i')
		UNION SELECT 'triggers', format('%I on %s', tgname, root::regclass) FROM pg_trigger JOIN captured c ON c.oid = tgrelid WHERE NOT tgisinternal OR tgconstraint = 0
		UNION SELECT 'rules', format('%I on %s', rulename, root::regclass) FROM pg_rewrite JOIN captured c ON ev_class IN (c.oid, root)
		UNION SELECT 'row security policies', format('%I on %s', polname, root::regclass) FROM pg_policy JOIN captured c ON polrelid IN (c.oid, root)
		UNION SELECT 'grants', 'on ' || root::regclass FROM captured JOIN pg_class c ON c.oid IN (captured.oid, root), aclexplode(c.relacl) WHERE grantee <> relowner
		UNION SELECT 'checks on domains that are NOT VALID', format('%I on %s', conname, contypid::regtype) FROM pg_constraint
			WHERE contypid <> 0 AND NOT convalidated AND (connamespace IN (SELECT relnamespace FROM captured)
				OR contypid IN (SELECT atttypid FROM pg_attribute JOIN captured c ON c.oid = attrelid))
		UNION SELECT 'large objects', count(*)::text FROM pg_largeobject_metadata HAVING count(*) > 0
		UNION SELECT $3::text, objid::regclass::text FROM pg_depend JOIN pg_sequence ON seqrelid = objid
			WHERE classid = 'pg_class'::regclass AND refobjid IN (SELECT root FROM captured)
		UNION SELECT $3, refobjid::regclass::text
			FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid JOIN pg_sequence ON seqrelid = refobjid
			WHERE adrelid IN (SELECT root FROM captured)
		ORDER BY 1, 2`, s.state.oids(), preflight.LoneSequences, preflight.SequenceValues)
	for _, f := range found {
		s.report.LeaveOut(f.Kind, f.Name)
	}
	return err
}
