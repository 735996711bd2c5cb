package capture

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/mapping"
)

const defaultSchema = pgdb.DefaultSchema

// userSchema is the SQL condition that namespace n may hold replicated tables.
const userSchema = `n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '` + pgdb.OwnSchema + `')`

// Replica identities, as pg_class and the stream spell them.
const (
	identityDefault = "d"
	identityFull    = "f"
	identityIndex   = "i"
	identityNothing = "n"
)

// A relation is a table as the live catalog has it, which may be far ahead of
// the stream.
type relation struct {
	OID                  pgdb.OID
	Schema, Name         string
	RootSchema, RootName string // empty unless it is a partition
	Unlogged, Foreign    bool
	Identity             string
	Owned, Readable      bool
	RowSecurity          bool
	HasVirtual           bool
	Rows, Bytes          int64
	// Shape changes when a column is added, dropped, renamed or retyped.
	Shape string
	// File changes when the table is truncated or rewritten.
	File pgdb.OID
	// Altered are the columns that changed in the transaction that last changed the table.
	Altered []int16
	// Backfilled are the columns whose value in old rows is kept in the catalog.
	Backfilled []int16
	// Keys are the unique indexes that could identify a row, best first.
	Keys []uniqueKey
}

type uniqueKey struct {
	Columns  []string // in the table's order
	Primary  bool
	Identity bool
}

func (r *relation) name() change.TableName { return change.TableName{Schema: r.Schema, Name: r.Name} }

func (r *relation) family() change.TableName {
	if r.RootName != "" {
		return change.TableName{Schema: r.RootSchema, Name: r.RootName}
	}
	return r.name()
}

func (r *relation) selectedBy(s mapping.Selection) bool {
	return s.Has(defaultSchema, r.name(), r.family())
}

// loggedKey returns the columns that the log identifies an old row by, unless
// the identity is FULL or of no use.
func (r *relation) loggedKey() []string {
	for _, k := range r.Keys {
		if r.Identity == identityDefault && k.Primary || r.Identity == identityIndex && k.Identity {
			return k.Columns
		}
	}
	return nil
}

func (r *relation) hasKey(columns []string) bool {
	return slices.ContainsFunc(r.Keys, func(k uniqueKey) bool { return slices.Equal(k.Columns, columns) })
}

// replicable is the SQL condition that table c, in namespace n, is neither the system's, an extension's nor Strait's.
const replicable = userSchema + `
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
	AND NOT EXISTS (SELECT FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid = c.oid AND objsubid = 0
		AND starts_with(description, '` + pgdb.OwnComment + `'))`

// usableKeys is a FROM and WHERE for the indexes i of table c that could identify a row. A key
// must be unique at every moment, so not deferrable, and must be in the stream, so not generated.
const usableKeys = `pg_index i JOIN pg_class x ON x.oid = i.indexrelid,
	LATERAL (SELECT json_agg(attname ORDER BY attnum) AS names, bool_and(` + pgdb.NeverNull + ` AND attgenerated = '') AS usable
		FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY((i.indkey::int2[])[0:i.indnkeyatts - 1])) k
	WHERE i.indrelid = c.oid AND i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL AND k.usable`

// readRelations lists the tables that hold rows, without locking any.
func readRelations(ctx context.Context, conn *pgx.Conn) ([]relation, error) {
	return pgdb.Rows[relation](ctx, conn, `
		SELECT c.oid, n.nspname, c.relname, coalesce(rn.nspname, ''), coalesce(r.relname, ''),
			c.relpersistence <> 'p', c.relkind = 'f', c.relreplident::text,
			pg_has_role(c.relowner, 'USAGE'), (has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')) IS TRUE,
			row_security_active(c.oid), a.virtual IS TRUE,
			greatest(c.reltuples, 0)::int8, c.relpages * current_setting('block_size')::int8,
			coalesce(encode(sha256(textsend(a.shape)), 'base64'), ''), c.relfilenode, a.altered, a.backfilled,
			coalesce((
				SELECT json_agg(json_build_object('columns', k.names, 'primary', i.indisprimary, 'identity', i.indisreplident)
					ORDER BY i.indisprimary DESC, i.indnkeyatts, x.relname)
				FROM `+usableKeys+`), '[]')
		FROM pg_class c
		JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_class r ON c.relispartition AND r.oid = pg_partition_root(c.oid)
		LEFT JOIN pg_namespace rn ON rn.oid = r.relnamespace,
		LATERAL (SELECT string_agg(concat_ws(' ', attnum, quote_ident(attname), atttypid, atttypmod, attgenerated), ',' ORDER BY attnum) AS shape,
				bool_or(attgenerated = 'v') AS virtual,
				array_agg(attnum) FILTER (WHERE pg_attribute.xmin = c.xmin) AS altered, array_agg(attnum) FILTER (WHERE atthasmissing) AS backfilled
			FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
		WHERE c.relkind IN ('r', 'f') AND `+replicable+`
		ORDER BY n.nspname, c.relname`)
}
