package sqlite

import (
	"context"
	"errors"

	"strait/internal/adapt"
	"strait/internal/change"
)

// Describe gives each column the type of its affinity. One that has none, or takes both text and numbers, is text.
func (t *Target) Describe(ctx context.Context, named *change.Table) (*change.Table, error) {
	r, _, err := t.relationFor(ctx, named)
	if err != nil {
		return nil, err
	}
	var columns []change.Column
	var computed, primaryKey []string
	for _, c := range r.columns {
		if c.generated {
			computed = append(computed, c.name)
			continue
		}
		d := c.taking(change.Column{Type: asText})
		if c.inPrimaryKey { // which, by an old fault of SQLite's, may allow NULL
			primaryKey, d.NotNull = append(primaryKey, c.name), true
		}
		columns = append(columns, d)
	}
	type part struct{ index, column string }
	parts, err := query(ctx, t.conn, func(p *part) []any { return []any{&p.index, &p.column} },
		`SELECT i.name, coalesce(c.name, '') FROM pragma_index_list(?) i, pragma_index_info(i.name) c WHERE i."unique" AND NOT i.partial ORDER BY 1`, r.name)
	keys := [][]string{primaryKey}
	for i, p := range parts {
		if i == 0 || parts[i-1].index != p.index {
			keys = append(keys, nil)
		}
		keys[len(keys)-1] = append(keys[len(keys)-1], p.column)
	}
	return adapt.Described(named, columns, computed, keys), err
}

// Current needs no lock but the one that Begin has taken.
func (t *Target) Current(ctx context.Context, given *change.Table, locators []change.Row) ([]change.Row, error) {
	b, err := t.bound(ctx, given)
	if err != nil {
		return nil, err
	}
	statement := "SELECT " + list(b.columns, func(c column) string { return raw(c.name) }) + " FROM " + b.sql() + b.condition() + " LIMIT 2"
	found := make([][][]change.Value, len(locators))
	for i, locator := range locators {
		w := writer{old: locator.Values(nil)}
		if err := w.bindOld(b); err != nil {
			return nil, err
		}
		if found[i], err = t.readRows(ctx, len(b.columns), statement, w.args...); err != nil {
			return nil, err
		}
	}
	return adapt.OnlyRows(given, found)
}

// readRows runs a query for so many raw columns.
func (t *Target) readRows(ctx context.Context, columns int, statement string, args ...any) ([][]change.Value, error) {
	return query(ctx, t.conn, func(row *[]change.Value) (fields []any) {
		*row = make([]change.Value, columns)
		for i := range *row {
			fields = append(fields, (*stored)(&(*row)[i]))
		}
		return fields
	}, statement, args...)
}

// relationFor sends a partition's rows to its root if the file has no table of its name.
func (t *Target) relationFor(ctx context.Context, source *change.Table) (*relation, change.TableName, error) {
	r, name, err := t.findRelation(ctx, source.Name, source.Family())
	if errors.Is(err, errNoTable) && !t.options.CreateTables {
		err = adapt.OrCreateTables(err)
	}
	return r, name, err
}
