package testkit

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// DefinitionsQuery yields one line for each column, constraint, index and partition. PostgreSQL 18 lists NOT NULL among
// the constraints too, under a generated name; the column's line covers it.
const DefinitionsQuery = `WITH t AS (` + userTables + `)
	SELECT concat_ws(' ', t.name, 'column', row_number() OVER (PARTITION BY t.oid ORDER BY attnum), attname,
		format_type(atttypid, atttypmod), 'COLLATE ' || nullif(attcollation, 0)::regcollation::text,
		CASE WHEN attnotnull THEN 'NOT NULL' END, 'DEFAULT ' || pg_get_expr(adbin, adrelid),
		'identity ' || nullif(attidentity::text, ''), 'generated ' || nullif(attgenerated::text, ''))
	FROM t JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
		LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
	UNION ALL
	SELECT concat_ws(' ', t.name, 'constraint', conname, pg_get_constraintdef(c.oid))
	FROM t JOIN pg_constraint c ON conrelid = t.oid AND contype <> 'n'
	UNION ALL
	SELECT concat_ws(' ', t.name, 'index', pg_get_indexdef(indexrelid), CASE WHEN NOT indisvalid THEN 'INVALID' END)
	FROM t JOIN pg_index ON indrelid = t.oid
	UNION ALL
	SELECT concat_ws(' ', t.name, 'partitioned by', pg_get_partkeydef(t.oid)) FROM t WHERE t.relkind = 'p'
	UNION ALL
	SELECT concat_ws(' ', t.name, 'partition of', inhparent::regclass, pg_get_expr(relpartbound, c.oid))
	FROM t JOIN pg_class c ON c.oid = t.oid AND relispartition JOIN pg_inherits ON inhrelid = t.oid`

// DiffDefinitions compares the columns, defaults, constraints, indexes and partitions of all tables but Strait's own.
// It returns "" if they are equal, or else a description for people.
func DiffDefinitions(ctx context.Context, source, target *pgx.Conn) (diff string, err error) {
	err = inSnapshots(ctx, source, target, func(source, target pgx.Tx) error {
		onSource, onTarget, err := onBoth(ctx, source, target, DefinitionsQuery)
		diff = DiffMultisets("definitions", onSource, onTarget)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("compare definitions: %w", err)
	}
	return diff, nil
}
