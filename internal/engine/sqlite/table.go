package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/replicat"
	"strait/internal/retry"
)

// A table is a source table bound to the relation that takes its rows.
type table struct {
	*relation
	source *change.Table
	// gathers says that the relation takes the rows of all of a family's partitions.
	gathers bool
	columns []column // in the order of the source's
	own     []column // the target's other columns, generated ones aside
	// locating are the columns that find a row: the key's, or else all.
	locating []int

	// These statements are written when first needed.
	inserts map[insertShape]string
	updates map[string]string // by the columns that are set
	where   string
	delete  string
}

func (t *Target) matchColumns(ctx context.Context, source *change.Table) (*table, error) {
	r, name, err := t.relationFor(ctx, source)
	if err != nil {
		return nil, err
	}
	b := &table{relation: r, source: source, gathers: name != source.Name, locating: source.Key}
	var missing []change.Column
	for i, want := range source.Columns {
		c, found := r.column(want.Name)
		switch {
		case !found:
			missing = append(missing, want)
		case c.generated:
			return nil, adapt.Mismatch(fmt.Sprintf("target table %s has a generated column %s where the source's is plain", r.name, c.name), "create the table again with a plain column")
		case slices.Contains(b.columns, c):
			return nil, adapt.Mismatch(fmt.Sprintf("source of target table %s has two columns named %s but for letter case, which SQLite ignores", r.name, c.name), "rename one, or leave the table out")
		}
		if b.columns = append(b.columns, c); len(source.Key) == 0 {
			b.locating = append(b.locating, i)
		}
	}
	if len(missing) > 0 {
		var fix strings.Builder
		for _, c := range missing {
			fmt.Fprintf(&fix, " ALTER TABLE %s ADD %s %s;", r.sql(), ident(c.Name), createdType(c.Type))
		}
		return nil, adapt.Mismatch(fmt.Sprintf("target table %s has no column %s", r.name, list(missing, func(c change.Column) string { return c.Name })), fix.String()[1:])
	}
	if len(b.columns) == 0 || len(source.Key) == 0 && r.rowID == nil {
		return nil, adapt.Mismatch(fmt.Sprintf("rows of target table %s cannot be told apart, as its source has no columns, or no key and the columns rowid, _rowid_ and oid", r.name), "leave the table out")
	}
	b.own = slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool { return c.generated || slices.Contains(b.columns, c) })
	return b, nil
}

func (t *Target) Columns(ctx context.Context, source *change.Table) ([]change.Column, error) {
	b, err := t.matchColumns(ctx, source)
	if err != nil {
		return nil, err
	}
	return b.describe(), nil
}

func (b *table) describe() []change.Column {
	columns := make([]change.Column, len(b.columns))
	for i, c := range b.columns {
		columns[i] = c.taking(b.source.Columns[i])
	}
	return columns
}

// bound takes a table whose columns are those that Columns returned.
func (t *Target) bound(ctx context.Context, given *change.Table) (b *table, err error) {
	if b = t.tables[given]; b != nil {
		return b, nil
	}
	if b, err = t.matchColumns(ctx, given); err != nil {
		return nil, err
	}
	for i, c := range b.columns {
		// The values have been checked against the column as it was.
		if was := given.Columns[i]; was.Native != c.declared || was.Equality != c.equality {
			return nil, retry.Transient(fmt.Errorf("column %s of target table %s has been redefined", c.name, b.name))
		}
	}
	if err := t.checkTriggers(b.relation); err != nil {
		return nil, err
	}
	b.inserts, b.updates, t.tables[given] = map[insertShape]string{}, map[string]string{}, b
	return b, nil
}

func (t *Target) checkTriggers(r *relation) error {
	if len(r.triggers) == 0 || t.options.FireTriggers {
		return nil
	}
	var drops strings.Builder
	for _, name := range r.triggers {
		drops.WriteString("DROP TRIGGER " + ident(name) + "; ")
	}
	return adapt.Triggered(r.name, drops.String())
}

// indexed reports whether an index narrows the search for a row.
func (b *table) indexed() bool {
	return slices.ContainsFunc(b.locating, func(i int) bool { return slices.Contains(b.leading, b.columns[i].name) })
}

func (t *Target) Traits(ctx context.Context, given *change.Table) (replicat.Traits, error) {
	b, err := t.bound(ctx, given)
	if err != nil {
		return replicat.Traits{}, err
	}
	fires := len(b.triggers) > 0
	traits := replicat.Traits{Unit: b.sql(), KeepOrder: fires, KeepRows: fires || len(b.own) > 0, Scans: !b.indexed()}
	if b.amongTriggers { // one may read or write any table
		traits.Unit = "triggers"
	}
	return traits, nil
}
