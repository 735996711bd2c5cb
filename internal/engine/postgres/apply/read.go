package apply

import (
	"context"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

func (t *Target) Describe(ctx context.Context, named *change.Table) (*change.Table, error) {
	r, err := t.relationFor(ctx, named)
	if err != nil {
		return nil, err
	}
	all, err := pgdb.Columns(ctx, t.conn, r.OID)
	if err != nil {
		return nil, err
	}
	var columns []change.Column
	var computed []string
	for _, c := range all[r.OID] {
		if c.Generated {
			computed = append(computed, c.Name)
		} else {
			columns = append(columns, c.Describe())
		}
	}
	indexes, err := t.readIndexes(ctx, r)
	var keys [][]string
	for _, index := range slices.Backward(indexes) {
		if index.Unique && index.Usable {
			keys = append(keys, index.Columns)
		}
	}
	return adapt.Described(named, columns, computed, keys), err
}

func (t *Target) Current(ctx context.Context, source *change.Table, locators []change.Row) ([]change.Row, error) {
	b, err := t.bound(ctx, source)
	if err != nil {
		return nil, err
	}
	// Each value is its type's own text, since a prepared statement fails once the types of its results change.
	selection := "SELECT " + list(b.all(), ", ", func(i int) string {
		return "CASE pg_catalog.num_nulls(t." + b.name(i) + ") WHEN 0 THEN pg_catalog.format('%s', t." + b.name(i) + ") END"
	}) + " FROM " + b.only() + " AS t WHERE "
	limit := " LIMIT 2 FOR NO KEY UPDATE" // which lets others insert rows that refer to these
	if len(source.Key) == 0 {
		limit = " LIMIT 1 FOR NO KEY UPDATE"
	}
	statements := make([]*rowStatement, len(locators))
	for i, locator := range locators {
		s := new(rowStatement)
		if s.sql, statements[i] = selection+s.find(b, locator)+limit, s; s.err == nil && t.mayPrepare(s) {
			if _, err := t.prepare(ctx, s); err != nil {
				return nil, err
			}
		}
	}
	found, err := t.queryAll(ctx, statements)
	if err != nil {
		return nil, err
	}
	return adapt.OnlyRows(source, found)
}
