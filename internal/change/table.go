package change

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A TableName is a table's name exactly as its database spells it, unquoted.
type TableName struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (n TableName) String() string { return n.Schema + "." + n.Name }

// A Table is one version of a table's definition. It is never modified once a
// record refers to it: a change makes a new Table with a higher Version.
type Table struct {
	Name    TableName `json:"name"`
	Version int       `json:"version"`
	// Columns are those that rows carry, in the rows' order.
	Columns []Column `json:"columns"`
	// Computed names the generated columns, which rows do not carry.
	Computed []string `json:"computed,omitempty"`
	// Key lists, in ascending order, the columns that identify a row. Without
	// one the table is a multiset, and before images are whole rows.
	Key []int `json:"key,omitempty"`
	// FullBefore says that before images hold every column, not only the key.
	FullBefore bool       `json:"full_before,omitempty"`
	Partition  *Partition `json:"partition,omitempty"`
	// Cascades is for a source whose log omits what foreign keys do. It lists each one
	// with an action that a change to this table can set off, directly or through another.
	Cascades []ForeignKey `json:"cascades,omitempty"`
	// Partial says that a TABLE statement holds back some of the table's rows or deletes, so
	// that a target table may rightly have rows which the trail does not account for.
	Partial bool `json:"partial,omitempty"`

	// These are set by mapping, and not stored. From is the name on the source,
	// and Merged says that the target table takes other tables' rows too.
	From   TableName `json:"-"`
	Merged bool      `json:"-"`
	// Joins says that Replicat had already met another table that goes there.
	Joins bool `json:"-"`
	// Source is the definition in the trail, and Rule the index of the MAP that made this one.
	Source *Table `json:"-"`
	Rule   int    `json:"-"`
	// These say what a TRUNCATE, or a load that starts again, does to a Merged table. With
	// KeepRows, nothing. Otherwise it deletes the rows that have all of Owned, or fails if that is empty.
	Owned    []Constant `json:"-"`
	KeepRows bool       `json:"-"`
}

// A Constant is the value that a mapping gives one column in all of its rows.
type Constant struct {
	// Column is an index into the table's Columns, of one that is Neutral.
	Column int
	Value  Value
}

// Partition places a table among the leaves of a partitioned one.
type Partition struct {
	Root   TableName `json:"root"`
	Leaves int       `json:"leaves"` // how many the root has in all
}

// Family names the table as its users know it: the root for a partition. The
// tables of a family are created and loaded together.
func (t *Table) Family() TableName {
	if t.Partition != nil {
		return t.Partition.Root
	}
	return t.Name
}

// Check reports a definition that rows could not safely be read with.
func (t *Table) Check() error {
	last := -1
	for _, k := range t.Key {
		if k <= last || k >= len(t.Columns) {
			return fmt.Errorf("table %s has the key %v but %d columns", t.Name, t.Key, len(t.Columns))
		}
		last = k
	}
	return nil
}

// KeyNames returns the names of the key's columns, or nil.
func (t *Table) KeyNames() (names []string) {
	for _, k := range t.Key {
		names = append(names, t.Columns[k].Name)
	}
	return names
}

// DescribeKey shows the columns that identify row, for a message: (id=7).
func (t *Table) DescribeKey(row Row) string { return t.describe(row, t.Key, brief) }

// brief is how many bytes of a value a message shows.
const brief = 64

// describe shows the given columns, or all that were sent if none are given.
func (t *Table) describe(row Row, columns []int, longest int) string {
	var parts []string
	for i, v := range row.Values(nil) {
		if v.State == Absent || len(columns) > 0 && !slices.Contains(columns, i) {
			continue
		}
		text := "NULL"
		if v.State == Present {
			text = strconv.Quote(string(v.Data[:min(len(v.Data), longest)]))
			if len(v.Data) > longest {
				text += "..."
			} else if kind := t.Columns[i].Type.Kind; kind == Integer || kind == Decimal {
				text = text[1 : len(text)-1]
			}
		}
		parts = append(parts, t.Columns[i].Name+"="+text)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
