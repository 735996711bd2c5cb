package adapt

import (
	"cmp"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/transform"
)

// A rule's expressions and KEYCOLS are read as naming the columns of After, since that is how the user
// must leave them to go on. COLS and COLSEXCEPT can list a column's names from before and after.

// checkNames stops at a change that takes from a rule one of the columns that it names.
func checkNames(rule mapping.Map, a *change.Alteration) error {
	d, s := a.Difference(), rule.Shape
	stop := func(column, fate, fix string) error {
		return Mismatch(fmt.Sprintf("MAP %s names column %s, which is %s", rule.Source, column, fate), fix+", and start again")
	}
	listed := func(column string) bool {
		return slices.ContainsFunc(s.Columns, func(name mapping.ColumnName) bool { return name.Matches(column) })
	}
	missed := func(column string) bool {
		return slices.ContainsFunc(s.Columns, func(name mapping.ColumnName) bool {
			return name.Matches(column) && !name.Optional && findColumn(a.After, name) < 0
		})
	}
	for _, c := range d.DroppedColumns {
		if missed(c.Name) {
			return stop(c.Name, "dropped", "list it as "+c.Name+"?")
		}
		if findColumn(a.After, mapping.ColumnName{Name: c.Name}) < 0 && mentions(s, c.Name) {
			return stop(c.Name, "dropped", "take it out of the MAP")
		}
	}
	for _, c := range d.ChangedColumns {
		switch from, to := c.From.Name, c.To.Name; {
		case listed(to) && !listed(from):
			return stop(to, "the new name of "+from, "list both names, as "+from+"?, "+to+"?")
		case listed(from) && !listed(to) || missed(from):
			return stop(from, "renamed to "+to, "list both names, as "+from+"?, "+to+"?")
		case mentions(s, from) && (!mentions(s, to) || findColumn(a.After, mapping.ColumnName{Name: from}) < 0):
			return stop(from, "renamed to "+to, "write the new name in the MAP")
		}
	}
	return nil
}

// mentions reports whether a rule's expressions or KEYCOLS name one of the source's columns.
func mentions(s mapping.Shape, column string) bool {
	reads := func(e *expr.Expr, err error) bool { return err == nil && e.Mentions(column) }
	return slices.ContainsFunc(s.Key, func(name mapping.ColumnName) bool { return name.Matches(column) }) && assignment(s, column) == nil ||
		slices.ContainsFunc(s.Assignments, func(a mapping.Assignment) bool { return reads(expr.Parse(a.Expression)) }) ||
		slices.ContainsFunc(s.Filters, func(f mapping.Filter) bool {
			return f.Where && reads(expr.ParseWhere(f.Expression)) || !f.Where && reads(expr.Parse(f.Expression))
		})
}

func assignment(s mapping.Shape, column string) *mapping.Assignment {
	if i := slices.IndexFunc(s.Assignments, func(a mapping.Assignment) bool { return a.Column.Matches(column) }); i >= 0 {
		return &s.Assignments[i]
	}
	return nil
}

func findColumn(o *change.Outline, name mapping.ColumnName) int {
	if i := slices.IndexFunc(o.Columns, func(c change.OutlineColumn) bool { return c.Name == name.Name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(o.Columns, func(c change.OutlineColumn) bool { return name.Matches(c.Name) })
}

// A shaped outline knows which of the source's columns each of its own copies.
type shaped struct {
	change.Outline
	from map[string]string
}

// shapeOutline leaves out the columns that a rule computes, which are the user's to define.
func shapeOutline(s mapping.Shape, source *change.Outline) (_ shaped, err error) {
	copies, o := s, shaped{Outline: *source, from: map[string]string{}}
	copies.Assignments = nil
	for _, a := range s.Assignments {
		if name, err := mapping.ParseColumnName(a.Expression); err == nil && findColumn(source, name) >= 0 {
			copies.Assignments, o.from[a.Column.Name] = append(copies.Assignments, a), source.Columns[findColumn(source, name)].Name
		}
	}
	if reshapes(s) {
		if o.Outline, err = transform.Outline(copies, *source); err != nil {
			return o, err
		}
	}
	for _, c := range o.Columns {
		if assignment(s, c.Name) == nil && (s.UseDefaults || !s.MapsColumns()) {
			o.from[c.Name] = c.Name
		}
	}
	o.respell(func(name string) string { return name })
	return o, nil
}

// respell renames the columns. It removes those that get no name or copy none, and their keys.
func (o *shaped) respell(spell func(name string) string) {
	from, names := map[string]string{}, map[string]string{}
	for name, source := range o.from {
		names[name] = spell(name)
		from[names[name]] = source
	}
	respellOutline(&o.Outline, names)
	o.from = from
}

func respellOutline(o *change.Outline, names map[string]string) {
	all := func(columns []string) (list []string) {
		for _, name := range columns {
			if list = append(list, names[name]); names[name] == "" {
				return nil
			}
		}
		return list
	}
	old := *o
	o.Columns, o.PrimaryKey, o.Indexes, o.ForeignKeys = nil, all(old.PrimaryKey), nil, nil
	for _, c := range old.Columns {
		if c.Name = names[c.Name]; c.Name != "" {
			o.Columns = append(o.Columns, c)
		}
	}
	for _, index := range old.Indexes {
		if index.Columns = all(index.Columns); index.Columns != nil {
			o.Indexes = append(o.Indexes, index)
		}
	}
	for _, k := range old.ForeignKeys {
		if k.Columns = all(k.Columns); k.Columns != nil {
			o.ForeignKeys = append(o.ForeignKeys, k)
		}
	}
}

// formerNames has, for each column of After that is not new, its name in Before.
func formerNames(a *change.Alteration) map[string]string {
	d, was := a.Difference(), map[string]string{}
	for _, c := range a.After.Columns {
		was[c.Name] = c.Name
	}
	for _, c := range d.ChangedColumns {
		was[c.To.Name] = c.From.Name
	}
	for _, c := range d.AddedColumns {
		delete(was, c.Name)
	}
	return was
}

// formerShape words a rule in the names of Before.
func formerShape(s mapping.Shape, after *change.Outline, was map[string]string) mapping.Shape {
	former := func(name mapping.ColumnName) mapping.ColumnName {
		if i := findColumn(after, name); i >= 0 && was[after.Columns[i].Name] != "" {
			return mapping.ColumnName{Name: was[after.Columns[i].Name], Quoted: true}
		}
		return name
	}
	s.Key, s.Assignments = slices.Clone(s.Key), slices.Clone(s.Assignments)
	for i, name := range s.Key {
		if assignment(s, name.Name) == nil {
			s.Key[i] = former(name)
		}
	}
	for i, a := range s.Assignments {
		if name, err := mapping.ParseColumnName(a.Expression); err == nil {
			s.Assignments[i].Expression = former(name).String()
		}
	}
	return s
}

// reshape turns an alteration into that of the table which a rule fills, and which the target holds.
func reshape(a *change.Alteration, s mapping.Shape, held *change.Table) error {
	was := formerNames(a)
	before, err := shapeOutline(formerShape(s, a.After, was), a.Before)
	if err != nil {
		return err
	}
	after, err := shapeOutline(s, a.After)
	if err != nil {
		return err
	}
	// A rule matches names in any letter case, and USEDEFAULTS passes over the columns that the target lacks.
	spelled := func(name string) string {
		if i, err := expr.FindColumn(held, name, false); err == nil {
			return held.Columns[i].Name
		}
		return ""
	}
	for _, c := range a.After.Columns { // it also fills one of the same name as a column that COLMAP copies
		if old := was[c.Name]; s.UseDefaults && old != "" && spelled(old) != "" && after.from[c.Name] == "" && after.copyOf(c.Name, "") != "" &&
			assignment(s, c.Name) == nil && assignment(s, old) == nil {
			before.Columns, before.from[old] = append(before.Columns, a.Before.Columns[findColumn(a.Before, mapping.ColumnName{Name: old})]), old
			after.Columns, after.from[c.Name] = append(after.Columns, c), c.Name
		}
	}
	lacking := map[string]bool{}
	for _, c := range after.Columns {
		if old := before.copyOf(was[after.from[c.Name]], c.Name); s.UseDefaults && old != "" && spelled(old) == "" && spelled(c.Name) == "" {
			lacking[old], lacking[c.Name] = true, true
		}
	}
	for _, o := range []*shaped{&before, &after} {
		o.respell(func(name string) string {
			if lacking[name] {
				return ""
			}
			return cmp.Or(spelled(name), name)
		})
	}

	renamed, filled := map[string]string{}, map[string]string{}
	for _, c := range after.Columns {
		source := after.from[c.Name]
		if old := before.copyOf(was[source], c.Name); old != c.Name {
			renamed[c.Name] = old
		}
		if value, has := a.Filled[source]; has {
			filled[c.Name] = value
		}
	}
	removed := slices.Clone(a.Removed)
	for i, bounds := range removed {
		if removed[i].Column = after.copyOf(bounds.Column, bounds.Column); removed[i].Column == "" {
			return Mismatch(fmt.Sprintf("rows of a partition were removed, but target table %s has no copy of column %s to find them by", held.Name, bounds.Column),
				"delete them yourself, "+passOver)
		}
	}
	a.Before, a.After, a.Was, a.Filled, a.Removed = &before.Outline, &after.Outline, renamed, filled, removed
	return nil
}

// copyOf returns a column that copies one of the source's, the preferred one if it does, or "".
func (o *shaped) copyOf(source, preferred string) string {
	if source != "" && o.from[preferred] == source {
		return preferred
	}
	if i := slices.IndexFunc(o.Columns, func(c change.OutlineColumn) bool { return o.from[c.Name] == source }); i >= 0 {
		return o.Columns[i].Name
	}
	return ""
}
