package apply

import (
	"context"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// exact reports whether a column's values are equal only if their text is.
func exact(c pgdb.Column) bool {
	kind := c.Neutral().Kind
	return !c.Array && (kind == change.Integer || kind == change.UUID || c.Builtin == "text" || c.Builtin == "varchar")
}

// oneSpelling reports whether equal values of a column arrive with the same text.
func oneSpelling(c pgdb.Column) bool {
	t := c.Neutral()
	fixed := t.Kind == change.Decimal && t.Precision > 0 || t.Kind == change.String && t.Size > 0
	return exact(c) || !c.Array && (fixed ||
		slices.Contains([]change.Kind{change.Boolean, change.Bytes, change.Date, change.Time, change.DateTime, change.Instant, change.Enum}, t.Kind))
}

// An index is one of a table's, or of one of its partitions.
type index struct {
	Columns []string // "" for an expression
	Unique  bool
	// Usable says that it can find any of the table's own rows.
	Usable bool
	// Generous says that it may refuse a row for one whose values are not the same.
	Generous bool
}

// readIndexes returns the best last.
func (t *Target) readIndexes(ctx context.Context, r relation) ([]index, error) {
	return pgdb.Rows[index](ctx, t.conn, `
		SELECT ARRAY(SELECT coalesce((SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[n]), '')
				FROM generate_series(0, indnkeyatts - 1) n ORDER BY n),
			indisunique, indrelid = $1 AND indisvalid AND indpred IS NULL AND amname = 'btree',
			indisexclusion OR indisunique AND EXISTS (SELECT FROM pg_collation WHERE oid = ANY (indcollation) AND NOT collisdeterministic)
		FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
		WHERE indrelid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid)) || $1::oid)
		ORDER BY indisunique, indisprimary, indexrelid DESC`, r.OID)
}

// findIndexes works out how rows are found, and which rows can be in each other's way.
func (t *Target) findIndexes(ctx context.Context, b *table) error {
	indexes, err := t.readIndexes(ctx, b.relation)
	var key []string
	b.clashesByKey = len(b.source.Key) > 0
	for _, k := range b.source.Key {
		key, b.clashesByKey = append(key, b.columns[k].Name), b.clashesByKey && oneSpelling(b.columns[k])
	}
	b.probe = slices.IndexFunc(b.columns, func(c pgdb.Column) bool { return exact(c) && c.Neutral().Kind == change.Integer })
	for _, index := range indexes {
		if index.Generous || index.Unique && !within(key, index.Columns) {
			b.clashesByKey = false
		}
		if !index.Usable {
			continue
		}
		b.keyIsUnique = b.keyIsUnique || index.Unique && within(index.Columns, key)
		leading := index.Columns[:min(len(key), len(index.Columns))]
		if len(key) > 0 && within(leading, key) && (index.Unique || len(leading) == len(key)) {
			b.indexed = true
		}
		if i := slices.IndexFunc(b.columns, func(c pgdb.Column) bool { return c.Name == index.Columns[0] && exact(c) }); i >= 0 {
			b.probe, b.probeIndexed = i, true
		}
	}
	return err
}
