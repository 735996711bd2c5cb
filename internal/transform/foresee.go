package transform

import (
	"slices"

	"strait/internal/change"
	"strait/internal/mapping"
)

// These say how far a target's rows follow from the source's present ones, for comparing the two.

// CompileTable compiles a TABLE statement's shape for one table's loaded rows.
func CompileTable(shape mapping.Shape, table *change.Table, site Site) (*Leg, error) {
	l := &Leg{site: site, shape: shape, source: table}
	if err := l.compile(nil); err != nil {
		return nil, err
	}
	l.table.Partial = table.Partial || partial(shape)
	return l, nil
}

// Unforeseeable says why the target need not have a row for each of the source's that a load would give it, if so.
func (l *Leg) Unforeseeable() string {
	switch {
	case l.shape.History():
		return "it keeps a history of changes"
	case l.shape.Ignored.Has(change.OpInsert) || l.shape.Ignored.Has(change.OpUpdate):
		return "its rules ignore inserts or updates"
	case slices.ContainsFunc(l.recordFilters, func(f filter) bool { return f.Raise == 0 }),
		slices.ContainsFunc(l.rowFilters, func(f filter) bool { return f.program.Facts != 0 }):
		return "a filter goes by more than a row's values"
	}
	return ""
}

// OutlivesDeletes reports whether the target keeps rows that the source has removed.
func (l *Leg) OutlivesDeletes() bool {
	return l.shape.UpdateDeletes || l.shape.Ignored.Has(change.OpDelete) || l.shape.Ignored.Has(change.OpTruncate)
}

// Fleeting names the columns whose values depend on more than the row, such as on the clock or the operation.
func (l *Leg) Fleeting() (names []string) {
	for i, c := range l.columns {
		if !c.ofRow {
			names = append(names, l.table.Columns[i].Name)
		}
	}
	return names
}

// Withholds reports whether the rule leaves out one of its source's columns, or gives it another value.
func (l *Leg) Withholds(name string) bool {
	source := slices.IndexFunc(l.source.Columns, func(c change.Column) bool { return c.Name == name })
	kept, err := keptColumns(l.shape, l.source)
	result := l.resultColumn(name)
	return err != nil || source < 0 || !kept[source] || result >= 0 && !l.columns[result].copies(source)
}
