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

// OnlyRow makes the result of Target.Current from the rows that were found, of which two are enough.
func OnlyRow(table *change.Table, rows [][]change.Value) (row change.Row, found bool, err error) {
	switch {
	case len(rows) == 0:
		return nil, false, nil
	case len(rows) > 1 && len(table.Key) > 0:
		return nil, false, ErrManyRows
	}
	return change.NewRow(rows[0]...), true, nil
}
