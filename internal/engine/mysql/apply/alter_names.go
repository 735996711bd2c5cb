package apply

import (
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// columnNames relate a column's three names: before a change, after it, and in the target's table, where
// someone may have made the change already. All are in lower case, since the server overlooks case.
type columnNames struct {
	// fromBefore and fromTable give the name after the change. A column that goes has its own, behind gone.
	fromBefore, fromTable map[string]string
	// reused says that a name passes from one column to another. Then the table can only have
	// had all of the change or none, and byHand says which.
	reused, byHand bool
}

const gone = "\x00"

func fold(name string) string { return strings.ToLower(name) }

// successors returns what becomes of each column of Before.
func successors(d *change.Difference) map[string]string {
	names := map[string]string{}
	for _, c := range d.Before.Columns {
		names[fold(c.Name)] = c.Name
	}
	for _, c := range d.ChangedColumns {
		names[fold(c.From.Name)] = c.To.Name
	}
	for _, c := range d.DroppedColumns {
		names[fold(c.Name)] = gone + c.Name
	}
	return names
}

func matchNames(d *change.Difference, columns []mydb.Column) columnNames {
	n := columnNames{fromBefore: successors(d), fromTable: map[string]string{}}
	inTable := func(name string) bool { return indexOfColumn(columns, name) >= 0 }
	inAfter := func(name string) bool {
		return slices.ContainsFunc(d.After.Columns, func(c change.OutlineColumn) bool { return fold(c.Name) == name })
	}
	begun := false
	for before, after := range n.fromBefore {
		n.fromBefore[before] = fold(after)
		n.reused = n.reused || before != fold(after) && inAfter(before)
		begun = begun || !inAfter(before) && !inTable(before)
	}
	for _, c := range d.After.Columns {
		begun = begun || n.fromBefore[fold(c.Name)] == "" && inTable(c.Name)
	}
	n.byHand = n.reused && begun
	for _, c := range columns {
		name := fold(c.Name)
		if n.fromTable[name] = name; n.fromBefore[name] != "" && (!n.byHand || !inAfter(name)) {
			n.fromTable[name] = n.fromBefore[name]
		}
	}
	return n
}

func translate(names []string, by map[string]string) []string {
	translated := make([]string, len(names))
	for i, name := range names {
		if translated[i] = by[fold(name)]; translated[i] == "" {
			translated[i] = fold(name)
		}
	}
	return translated
}

// becoming returns the table's columns that will have a name. More than one is a conflict.
func (v *revision) becoming(name string) (found []mydb.Column) {
	for _, c := range v.on.columns {
		if v.fromTable[fold(c.Name)] == fold(name) {
			found = append(found, c)
		}
	}
	return found
}
