package capture

import (
	"reflect"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/preflight"
)

// resolve spells a foreign key's parent as the parent's own definition does, which
// the key's text need not. It returns nil if that is not among the tables.
func resolve(k *change.ForeignKey, tables []*table, foldsNames bool) *table {
	i := slices.IndexFunc(tables, func(t *table) bool {
		return t.name() == k.Parent || foldsNames && strings.EqualFold(t.name().Schema, k.Parent.Schema) && strings.EqualFold(t.name().Name, k.Parent.Name)
	})
	if i < 0 {
		return nil
	}
	k.Parent, k.ParentColumns = tables[i].name(), slices.Clone(k.ParentColumns)
	for at, name := range k.ParentColumns {
		for _, c := range tables[i].Definition.Columns {
			if strings.EqualFold(c.Name, name) {
				k.ParentColumns[at] = c.Name
			}
		}
	}
	return tables[i]
}

// checkCascades refuses the foreign keys whose effects could not be worked out from the trail.
func checkCascades(tables []*table, selected []mydb.Table, foldsNames bool, report *preflight.Report) {
	isSelected := func(name change.TableName) bool {
		return slices.ContainsFunc(selected, func(t mydb.Table) bool { return t.Name == name })
	}
	for _, child := range tables {
		child.checkActions(tables, isSelected, foldsNames, report)
	}
}

func (t *table) checkActions(tables []*table, isSelected func(change.TableName) bool, foldsNames bool, report *preflight.Report) {
	computes := func(t *table, columns []string) bool {
		return slices.ContainsFunc(t.Definition.Computed, func(name string) bool {
			return slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
		})
	}
	for _, k := range t.Actions {
		drop := "ALTER TABLE " + mydb.Qualified(k.Child) + " DROP FOREIGN KEY " + mydb.Ident(k.Name) + ";"
		switch parent := resolve(&k, tables, foldsNames); {
		case parent == nil && isSelected(k.Parent): // it has a problem of its own
		case parent == nil:
			report.Problem("replicate "+k.Parent.String()+" too, or exclude "+k.Child.String()+", or "+drop,
				"Foreign key %s changes source table %s when %s changes, and the log may show only the change to %[3]s, which is not replicated.", k.Name, k.Child, k.Parent)
		case computes(parent, k.ParentColumns) || computes(t, k.Columns):
			report.Problem("exclude "+k.Child.String()+", or "+drop,
				"Foreign key %s of source table %s cascades through a generated column, whose values are not replicated.", k.Name, k.Child)
		}
	}
}

// withCascades returns the tables' definitions, each with the foreign keys that a change to it
// can set off among them. One that has them already is returned as it is.
func withCascades(tables []*table, foldsNames bool) []*change.Table {
	byParent := map[change.TableName][]change.ForeignKey{}
	for _, t := range tables {
		for _, k := range t.Actions {
			if resolve(&k, tables, foldsNames) != nil {
				byParent[k.Parent] = append(byParent[k.Parent], k)
			}
		}
	}
	definitions := make([]*change.Table, len(tables))
	for i, t := range tables {
		keys := slices.Clone(byParent[t.name()])
		reached := map[change.TableName]bool{t.name(): true}
		for next := 0; next < len(keys); next++ {
			if child := keys[next].Child; !reached[child] {
				reached[child], keys = true, append(keys, byParent[child]...)
			}
		}
		if definitions[i] = t.Definition; !reflect.DeepEqual(keys, t.Definition.Cascades) {
			changed := *t.Definition
			changed.Cascades, definitions[i] = keys, &changed
		}
	}
	return definitions
}
