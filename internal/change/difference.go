package change

import (
	"reflect"
	"slices"
)

// A Difference is what turns one outline of a table into another. What is dropped has the
// names of Before, and all else those of After.
type Difference struct {
	Before, After Outline

	DroppedColumns []OutlineColumn
	ChangedColumns []ColumnChange
	AddedColumns   []AddedColumn
	// NewPrimaryKey says that Before's goes, and After's comes. Either may be none.
	NewPrimaryKey bool

	DroppedIndexes, AddedIndexes         []Index
	DroppedForeignKeys, AddedForeignKeys []ForeignKey

	Removed []Bounds
}

// A ColumnChange is a column that has another name, type, default or rule for NULL.
type ColumnChange struct{ From, To OutlineColumn }

// Retyped reports whether the type, its labels, its character set or its collation differ.
func (c ColumnChange) Retyped() bool {
	from := c.From.Column
	from.Name, from.NotNull = c.To.Name, c.To.NotNull
	return !sameColumn(from, c.To.Column)
}

// NewDefault reports whether an insert that leaves the column out fills it in another way.
func (c ColumnChange) NewDefault() bool {
	return !reflect.DeepEqual(c.From.Default, c.To.Default) || c.From.DefaultNow != c.To.DefaultNow || (c.From.NextValue == "") != (c.To.NextValue == "")
}

func sameColumn(a, b Column) bool {
	labels := slices.Equal(a.Labels, b.Labels)
	a.Labels, b.Labels, a.Detail, b.Detail = nil, nil, Detail{}, Detail{}
	return labels && reflect.DeepEqual(a, b)
}

// An AddedColumn is a new one, with the value that existing rows get: neutral, or nil for NULL.
type AddedColumn struct {
	OutlineColumn
	Filled *string
}

// Empty reports whether there is nothing to do.
func (d *Difference) Empty() bool {
	return !d.NewPrimaryKey && len(d.DroppedColumns)+len(d.ChangedColumns)+len(d.AddedColumns)+len(d.Removed)+
		len(d.DroppedIndexes)+len(d.AddedIndexes)+len(d.DroppedForeignKeys)+len(d.AddedForeignKeys) == 0
}

// FormerName returns the name that a column of After had. A new column keeps its own.
func (d *Difference) FormerName(name string) string {
	if i := slices.IndexFunc(d.ChangedColumns, func(c ColumnChange) bool { return c.To.Name == name }); i >= 0 {
		return d.ChangedColumns[i].From.Name
	}
	return name
}

// LaterName returns the name that a column of Before gets, or nothing if it is dropped.
func (d *Difference) LaterName(name string) string {
	if i := slices.IndexFunc(d.ChangedColumns, func(c ColumnChange) bool { return c.From.Name == name }); i >= 0 {
		return d.ChangedColumns[i].To.Name
	}
	if slices.ContainsFunc(d.DroppedColumns, func(c OutlineColumn) bool { return c.Name == name }) {
		return ""
	}
	return name
}

// Difference compares Before and After, which must be set. The order of columns does not count. A key
// that only follows its columns' new names is the same key, and one that loses a column is dropped.
func (a *Alteration) Difference() Difference {
	d := Difference{Before: *a.Before, After: *a.After, Removed: a.Removed}
	now := map[string]string{} // the names of the columns that stay
	for _, to := range d.After.Columns {
		was, renamed := a.Was[to.Name]
		if !renamed {
			was = to.Name
		}
		i := slices.IndexFunc(d.Before.Columns, func(c OutlineColumn) bool { return c.Name == was })
		if i < 0 || !renamed && a.gaveAway(was) {
			added := AddedColumn{OutlineColumn: to}
			if value, filled := a.Filled[to.Name]; filled {
				added.Filled = &value
			}
			d.AddedColumns = append(d.AddedColumns, added)
			continue
		}
		now[was] = to.Name
		if c := (ColumnChange{d.Before.Columns[i], to}); was != to.Name || c.Retyped() || c.NewDefault() || c.From.NotNull != to.NotNull {
			d.ChangedColumns = append(d.ChangedColumns, c)
		}
	}
	for _, c := range d.Before.Columns {
		if now[c.Name] == "" {
			d.DroppedColumns = append(d.DroppedColumns, c)
		}
	}
	same := func(before, after []string) bool {
		return slices.EqualFunc(before, after, func(b, a string) bool { return now[b] == a })
	}
	d.NewPrimaryKey = !same(d.Before.PrimaryKey, d.After.PrimaryKey)
	d.DroppedIndexes, d.AddedIndexes = unmatched(d.Before.Indexes, d.After.Indexes, func(b, a Index) bool {
		return b.Name == a.Name && b.Unique == a.Unique && same(b.Columns, a.Columns)
	})
	d.DroppedForeignKeys, d.AddedForeignKeys = unmatched(d.Before.ForeignKeys, d.After.ForeignKeys, func(b, a ForeignKey) bool {
		return b.Name == a.Name && same(b.Columns, a.Columns) && b.OnUpdate == a.OnUpdate && b.OnDelete == a.OnDelete && b.Parent == a.Parent &&
			(slices.Equal(b.ParentColumns, a.ParentColumns) || a.Parent == d.After.Name && same(b.ParentColumns, a.ParentColumns))
	})
	return d
}

// gaveAway reports whether a column of Before has been renamed.
func (a *Alteration) gaveAway(name string) bool {
	for _, was := range a.Was {
		if was == name {
			return true
		}
	}
	return false
}

func unmatched[T any](before, after []T, same func(before, after T) bool) (dropped, added []T) {
	for _, b := range before {
		if !slices.ContainsFunc(after, func(a T) bool { return same(b, a) }) {
			dropped = append(dropped, b)
		}
	}
	for _, a := range after {
		if !slices.ContainsFunc(before, func(b T) bool { return same(b, a) }) {
			added = append(added, a)
		}
	}
	return dropped, added
}
