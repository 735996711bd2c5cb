package mapping

import (
	"slices"

	"strait/internal/change"
)

// Chooser returns the test for the counters that SEQUENCE patterns select, which leaves each with only its
// columns in the selected tables. A pattern covers a counter by its own name, or by that of a selected
// table which draws on it. A wildcard leaves out one that belongs to another table.
func (s Selection) Chooser(patterns []Pattern, defaultSchema string) func(*change.Counter) bool {
	wanted := Selection{patterns, s.Exclude}
	named := Selection{slices.DeleteFunc(slices.Clone(patterns), Pattern.Wild), s.Exclude}
	return func(c *change.Counter) bool {
		byName := wanted
		if c.Columns = s.columns(defaultSchema, c.Columns); c.Owned && len(c.Columns) == 0 {
			byName = named
		}
		if c.Sequence != (change.TableName{}) && len(byName.Include) > 0 && byName.Has(defaultSchema, c.Sequence) {
			return true
		}
		return len(patterns) > 0 && slices.ContainsFunc(c.Columns, func(column change.CounterColumn) bool {
			return wanted.Has(defaultSchema, column.Table, column.In().Family())
		})
	}
}

// columns keeps those of the selected tables. A root that is among them stands for its partitions.
func (s Selection) columns(defaultSchema string, all []change.CounterColumn) []change.CounterColumn {
	kept := slices.DeleteFunc(slices.Clone(all), func(c change.CounterColumn) bool { return !s.Has(defaultSchema, c.Table, c.In().Family()) })
	tables := map[change.TableName]bool{}
	for _, c := range kept {
		tables[c.Table] = true
	}
	return slices.DeleteFunc(kept, func(c change.CounterColumn) bool { return tables[c.Root] })
}
