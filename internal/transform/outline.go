package transform

import (
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/mapping"
)

// Outline returns the table to create for a shape's results. It fails if that must be
// created by hand, as a computed column has no type of its own to go by.
func Outline(shape mapping.Shape, source change.Outline) (change.Outline, error) {
	o := source
	o.Columns, o.Indexes, o.ForeignKeys, o.LeftOut = nil, nil, nil, slices.Clone(source.LeftOut)
	names, err := outlineColumns(shape, source, &o)
	if err != nil {
		return o, err
	}
	renamed := func(columns []string) (list []string) {
		for _, name := range columns {
			if names[name] == "" {
				return nil
			}
			list = append(list, names[name])
		}
		return list
	}
	// A table that keeps old rows has a value more than once, and refers to rows that are gone.
	keepsOld := shape.KeepsOld()
	o.PrimaryKey = renamed(source.PrimaryKey)
	for _, index := range source.Indexes {
		if index.Columns, index.Unique = renamed(index.Columns), index.Unique && !shape.History(); index.Columns != nil {
			o.Indexes = append(o.Indexes, index)
		}
	}
	for _, k := range source.ForeignKeys {
		if k.Columns = renamed(k.Columns); k.Columns != nil {
			o.ForeignKeys = append(o.ForeignKeys, k)
		}
	}
	leaveOutForeignKeys(&o, func(change.ForeignKey) bool { return keepsOld })
	if shape.History() {
		o.PrimaryKey = nil
		for i := range o.Columns {
			o.Columns[i].NextValue = ""
		}
	} else if o.PrimaryKey == nil {
		for _, name := range shape.Key {
			if i := slices.IndexFunc(o.Columns, func(c change.OutlineColumn) bool { return name.Matches(c.Name) }); i >= 0 {
				o.PrimaryKey, o.Columns[i].NotNull = append(o.PrimaryKey, o.Columns[i].Name), true
			}
		}
	}
	return o, nil
}

// outlineColumns fills in o's columns, and returns the new name of each of the source's that it has.
func outlineColumns(shape mapping.Shape, source change.Outline, o *change.Outline) (names map[string]string, err error) {
	table := &change.Table{Name: source.Name}
	for _, c := range source.Columns {
		table.Columns = append(table.Columns, c.Column)
	}
	names = map[string]string{}
	var copies []change.OutlineColumn
	for _, a := range shape.Assignments {
		var i int
		from, err := mapping.ParseColumnName(a.Expression)
		if err == nil {
			i, err = find(table, from)
		}
		if err != nil {
			return nil, fmt.Errorf("COLMAP computes column %s, so its type is for you to choose. Create the table by hand", a.Column)
		}
		c := source.Columns[i]
		if names[c.Name] != "" {
			c.NextValue = ""
		}
		names[c.Name], c.Name = a.Column.Name, a.Column.Name
		copies = append(copies, c)
	}
	for _, c := range source.Columns {
		assigned := slices.ContainsFunc(shape.Assignments, func(a mapping.Assignment) bool { return a.Column.Matches(c.Name) })
		// A column that COLMAP copies to another name is renamed, not doubled.
		if !assigned && names[c.Name] == "" && copiesByName(shape, []string{c.Name}) {
			names[c.Name], o.Columns = c.Name, append(o.Columns, c)
		}
	}
	o.Columns = append(o.Columns, copies...)
	return names, nil
}

// CanBeReferred reports whether a foreign key can rely on finding a table's rows, by some of its columns.
func CanBeReferred(parent mapping.Shape, columns []string) bool {
	return len(parent.Filters) == 0 && !parent.History() && !parent.Ignored.Has(change.OpInsert) && copiesByName(parent, columns)
}

func leaveOutForeignKeys(o *change.Outline, unfit func(change.ForeignKey) bool) {
	o.ForeignKeys = slices.DeleteFunc(o.ForeignKeys, func(k change.ForeignKey) bool {
		if unfit(k) {
			o.LeftOut = append(o.LeftOut, fmt.Sprintf("foreign key %s, as the rules may leave table %s without the rows that it refers to", k.Name, k.Parent))
		}
		return unfit(k)
	})
}
