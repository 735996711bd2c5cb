package replicat_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/replicat"
)

// The model's tables have the columns id, u and big. In keyed, u is unique too.
var (
	columns = []change.Column{{Name: "id", Type: change.Type{Kind: change.Integer}}, {Name: "u"}, {Name: "big"}}
	keyed   = &change.Table{Name: change.TableName{Schema: "s", Name: "keyed"}, Columns: columns, Key: []int{0}}
	plain   = &change.Table{Name: change.TableName{Schema: "s", Name: "plain"}, Columns: columns, Key: []int{0}}
	bag     = &change.Table{Name: change.TableName{Schema: "s", Name: "bag"}, Columns: columns, FullBefore: true}
)

// A database holds each table's rows, packed and sorted.
type database map[change.TableName][]string

func (d database) clone() database {
	c := maps.Clone(d)
	for name := range c {
		c[name] = slices.Clone(c[name])
	}
	return c
}

func (d database) String() string {
	return fmt.Sprintf("%q %q %q", d[keyed.Name], d[plain.Name], d[bag.Name])
}

var (
	errDuplicate = &replicat.Refusal{Code: mapping.ErrorCode{SQLState: "23505", Duplicate: true}, Err: errors.New("duplicate key")}
	errPoison    = &replicat.Refusal{Code: mapping.ErrorCode{SQLState: "23514"}, Err: errors.New("a check failed")}
)

// poison is a value that the model refuses.
const poison = "poison"

func column(row change.Row, i int) string { return string(row.AppendKey(nil, []int{i})) }

// apply carries out one change, or leaves the database as it was.
func (d database) apply(r *change.Record) error {
	rows, after := slices.Clone(d[r.Table.Name]), r.After
	if r.Op != change.OpInsert {
		i := slices.IndexFunc(rows, func(row string) bool {
			return row == string(r.Locator()) || r.Table.Key != nil && column(change.Row(row), 0) == column(r.Locator(), 0)
		})
		if i < 0 {
			return replicat.ErrNoRow
		}
		after = after.Over(change.Row(rows[i]))
		rows = slices.Delete(rows, i, i+1)
	}
	if r.Op != change.OpDelete {
		if !after.Complete() {
			return errors.New("an inserted row lacks a value")
		}
		if strings.Contains(string(after), poison) {
			return errPoison
		}
		if r.Table.Key != nil && slices.ContainsFunc(rows, func(row string) bool {
			return column(change.Row(row), 0) == column(after, 0) || r.Table.Name == keyed.Name && column(change.Row(row), 1) == column(after, 1)
		}) {
			return errDuplicate
		}
		rows = append(rows, string(after))
	}
	slices.Sort(rows)
	d[r.Table.Name] = rows
	return nil
}

// randomChange returns a change as a source would log it. It may not be valid.
func (d database) randomChange(rng *rand.Rand) *change.Record {
	table, values := keyed, 9
	switch rng.IntN(4) {
	case 0:
		table, values = bag, 2
	case 1, 2:
		table = plain
	}
	value := func() change.Value { return change.Text(fmt.Sprint(rng.IntN(values))) }
	rows := d[table.Name]
	if len(rows) == 0 || rng.IntN(3) == 0 {
		return &change.Record{Op: change.OpInsert, Table: table, After: change.NewRow(value(), value(), value())}
	}
	old := change.Row(rows[rng.IntN(len(rows))])
	next := old.Values(nil)
	r := &change.Record{Op: change.OpDelete, Table: table, Before: old}
	if table.Key != nil {
		r.Before = change.NewRow(next[0], change.Value{}, change.Value{})
	}
	if rng.IntN(4) == 0 {
		return r
	}
	next[2] = change.Value{} // unchanged, unless it is the one that changes
	changed := rng.IntN(3)
	next[changed] = value()
	if r.Op, r.After = change.OpUpdate, change.NewRow(next...); table.Key != nil && changed != 0 {
		r.Before = nil
	}
	return r
}
