package ddl

import (
	"maps"
	"slices"

	"strait/internal/engine/mysql/mydb"
)

// clauses returns those of one ALTER TABLE that make a table into another, but for
// its foreign keys, its partitions, its engine and its next number.
func clauses(before, after *Table, was map[string]string) []string {
	now := map[string]string{} // of the columns that stay
	for _, c := range after.columns {
		origin, renamed := was[c.Name]
		if !renamed {
			origin = c.Name
		}
		// A server changes no column to or from a virtual one in place.
		if old := before.column(origin); old != nil && old.Name == origin && isVirtual(old) == isVirtual(&c) && (renamed || !gaveAway(was, origin)) {
			now[origin] = c.Name
		}
	}
	dropIndexes, addIndexes := indexClauses(before, after, now)
	dropChecks, addChecks := checkClauses(before, after, was)
	return slices.Concat(dropIndexes, dropChecks, columnClauses(before, after, now), addIndexes, addChecks, optionClauses(before, after))
}

func isVirtual(c *column) bool { return c.Generated && !c.stored }

func gaveAway(was map[string]string, name string) bool {
	return len(was) > 0 && slices.Contains(slices.Collect(maps.Values(was)), name)
}

func columnClauses(before, after *Table, now map[string]string) (list []string) {
	var order []string // as the clauses so far leave it
	origins := map[string]*column{}
	for i, c := range before.columns {
		if name := now[c.Name]; name == "" {
			list = append(list, "DROP COLUMN "+mydb.Ident(c.Name))
		} else {
			order, origins[name] = append(order, name), &before.columns[i]
		}
	}
	for i := range after.columns {
		c, place := &after.columns[i], ""
		if i < len(order) && order[i] != c.Name {
			if place = " FIRST"; i > 0 {
				place = " AFTER " + mydb.Ident(order[i-1])
			}
		}
		if i == len(order) || place != "" {
			order = slices.Insert(slices.DeleteFunc(order, func(name string) bool { return name == c.Name }), i, c.Name)
		}
		sql := after.columnSQL(c)
		if old := origins[c.Name]; old == nil {
			list = append(list, "ADD COLUMN "+mydb.Ident(c.Name)+" "+sql+place)
		} else if old.Name != c.Name || place != "" || before.columnSQL(old) != sql {
			list = append(list, "CHANGE COLUMN "+mydb.Ident(old.Name)+" "+mydb.Ident(c.Name)+" "+sql+place)
		}
	}
	return list
}

func indexClauses(before, after *Table, now map[string]string) (drops, adds []string) {
	// alike leaves aside the name and the visibility, which change without a rebuild.
	alike := func(old, x index) bool {
		old.name, old.invisible, old.parts = x.name, x.invisible, slices.Clone(old.parts)
		for i := range old.parts {
			old.parts[i].Column = now[old.parts[i].Column]
		}
		return before.indexSQL(old) == after.indexSQL(x)
	}
	kept := map[string]bool{}
	for _, old := range before.indexes {
		same := after.index(old.name)
		renamed := slices.IndexFunc(after.indexes, func(x index) bool {
			return !kept[x.name] && before.index(x.name) == nil && x.invisible == old.invisible && alike(old, x)
		})
		switch {
		case same != nil && same.name == old.name && alike(old, *same):
			if kept[old.name] = true; same.invisible != old.invisible {
				adds = append(adds, "ALTER INDEX "+mydb.Ident(old.name)+" "+after.invisibleSQL(same.invisible))
			}
		case same == nil && renamed >= 0:
			name := after.indexes[renamed].name
			kept[name], adds = true, append(adds, "RENAME INDEX "+mydb.Ident(old.name)+" TO "+mydb.Ident(name))
		case old.kind == primary:
			drops = append(drops, "DROP PRIMARY KEY")
		default:
			drops = append(drops, "DROP INDEX "+mydb.Ident(old.name))
		}
	}
	for _, x := range after.indexes {
		if !kept[x.name] {
			adds = append(adds, "ADD "+after.indexSQL(x))
		}
	}
	return drops, adds
}

func checkClauses(before, after *Table, was map[string]string) (drops, adds []string) {
	same := func(old, c *check) bool {
		return old != nil && c != nil && old.name == c.name && old.unenforced == c.unenforced && old.condition.like(c.condition, was)
	}
	for _, old := range before.checks {
		if !same(&old, after.check(old.name)) {
			drops = append(drops, when(before.server.MariaDB, "DROP CONSTRAINT ")+when(!before.server.MariaDB, "DROP CHECK ")+mydb.Ident(old.name))
		}
	}
	for _, c := range after.checks {
		if !same(before.check(c.name), &c) {
			adds = append(adds, "ADD "+c.sql())
		}
	}
	return drops, adds
}

// optionClauses leaves out those that depend on the server's files, keys or engine.
func optionClauses(before, after *Table) (list []string) {
	if before.collation != after.collation {
		list = append(list, after.collationSQL())
	}
	for _, option := range [][2]string{
		{"COMMENT", "''"}, {"ROW_FORMAT", "DEFAULT"}, {"KEY_BLOCK_SIZE", "0"},
		{"STATS_AUTO_RECALC", "DEFAULT"}, {"STATS_PERSISTENT", "DEFAULT"}, {"STATS_SAMPLE_PAGES", "DEFAULT"},
	} {
		name, none := option[0], option[1]
		if value := after.options[name]; value != before.options[name] && (name == "COMMENT" || after.engine == innoDB) {
			list = append(list, name+"="+value+when(value == "", none))
		}
	}
	return list
}
