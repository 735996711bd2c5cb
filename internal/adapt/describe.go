package adapt

import (
	"slices"

	"strait/internal/change"
)

// Described makes the result of Target.Describe. Keys are the target's sets of unique columns, the
// best first. The first whose columns can all be written, and cannot be NULL, is the table's key.
func Described(named *change.Table, columns []change.Column, computed []string, keys [][]string) *change.Table {
	t := &change.Table{Name: named.Name, Columns: columns, Computed: computed, Partition: named.Partition}
	for _, key := range keys {
		var found []int
		for i, c := range columns {
			if c.NotNull && slices.Contains(key, c.Name) {
				found = append(found, i)
			}
		}
		if len(found) == len(key) && len(key) > 0 {
			t.Key = found
			break
		}
	}
	return t
}

// OnlyRows makes the result of Target.Current from the rows that each locator found, of which two are enough.
func OnlyRows(table *change.Table, found [][][]change.Value) ([]change.Row, error) {
	only := make([]change.Row, len(found))
	for i, rows := range found {
		if len(rows) > 1 && len(table.Key) > 0 {
			return nil, ErrManyRows
		} else if len(rows) > 0 {
			only[i] = change.NewRow(rows[0]...)
		}
	}
	return only, nil
}
