// Package mapping decides which tables are replicated, and under which names.
package mapping

import (
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
)

// A Selection is the tables that Include covers, or all if it is empty, less
// those that Exclude covers.
type Selection struct {
	Include []Pattern `json:"include,omitempty"`
	Exclude []Pattern `json:"exclude,omitempty"`
}

// Has reports whether a table is selected. A partition is given with its root's
// name as well, and a pattern may match either.
func (s Selection) Has(defaultSchema string, names ...change.TableName) bool {
	covers := func(p Pattern) bool {
		return slices.ContainsFunc(names, func(n change.TableName) bool { return p.Match(n, defaultSchema) })
	}
	return (len(s.Include) == 0 || slices.ContainsFunc(s.Include, covers)) && !slices.ContainsFunc(s.Exclude, covers)
}

// String gives the same text for selections with the same patterns.
func (s Selection) String() string {
	list := func(patterns []Pattern) string {
		texts := make([]string, len(patterns))
		for i, p := range patterns {
			texts[i] = p.text
		}
		slices.Sort(texts)
		return strings.Join(slices.Compact(texts), ",")
	}
	text := "all tables"
	if len(s.Include) > 0 {
		text = list(s.Include)
	}
	if len(s.Exclude) > 0 {
		text += " except " + list(s.Exclude)
	}
	return text
}

// LostCascade says why a change to a table may miss rows of the tables that a group
// takes, or returns nil.
func LostCascade(table *change.Table, takes func(change.TableName) bool) error {
	for _, k := range table.Cascades {
		if takes(k.Child) && !takes(k.Parent) {
			return fmt.Errorf("foreign key %s may have changed rows of table %s, which the source's log does not show. "+
				"They can be found only through table %s, so name that in this group too", k.Name, k.Child, k.Parent)
		}
	}
	return nil
}
