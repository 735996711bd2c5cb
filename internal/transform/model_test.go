package transform

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"strait/internal/change"
)

type modelRow struct {
	id, qty int
	body    string
}

// A modelSource makes random changes, and logs them with or without whole before images.
type modelSource struct {
	*rand.Rand
	table *change.Table
	rows  map[int]modelRow
}

func (s *modelSource) next() string {
	r := modelRow{s.IntN(30), s.IntN(6), strings.Repeat("b", 1+s.IntN(9)*s.IntN(9)*s.IntN(100))}
	text := func(r modelRow) string { return fmt.Sprint(r.id, ",", r.qty, ",", r.body) }
	old, exists := s.rows[r.id]
	if !exists {
		s.rows[r.id] = r
		return "I " + text(r)
	}
	before := text(old)
	if !s.table.FullBefore {
		before = fmt.Sprint(old.id, ",-,-")
	}
	if delete(s.rows, r.id); s.IntN(5) == 0 {
		return "D " + before
	}
	if id := s.IntN(30); s.rows[id] == (modelRow{}) && s.IntN(2) == 0 {
		r.id = id
	}
	logged := r
	if s.IntN(2) == 0 && (s.table.FullBefore || r.id == old.id) {
		r.body, logged.body = old.body, "-"
	}
	if s.rows[r.id] = r; r.id == old.id && !s.table.FullBefore {
		return "U " + text(logged)
	}
	return "U " + before + ">" + text(logged)
}

// applyStrictly applies a record to rows by their keys, and fails where a database would.
func applyStrictly(rows map[string]change.Row, r *change.Record) error {
	key := func(row change.Row) string { return string(row.AppendKey(nil, r.Table.Key)) }
	var old change.Row
	if r.Op != change.OpInsert {
		if old = rows[key(r.Locator())]; old == nil {
			return fmt.Errorf("no row for %.100s", show(r))
		}
		delete(rows, key(r.Locator()))
	}
	if r.Op != change.OpDelete {
		row := r.After.Over(old)
		if rows[key(row)] != nil || !row.Complete() {
			return fmt.Errorf("%.100s is a duplicate, or incomplete", show(r))
		}
		rows[key(row)] = row
	}
	return nil
}

// A random stream passes through an Extract's rule and a Replicat's. The target keeps the results'
// memory, and must at every step hold just what plain Go makes of the source's rows.
func TestTargetEqualsTheFilteredAndMappedSource(t *testing.T) {
	const columns = "COLMAP (USEDEFAULTS, no = id + 100, twice = qty * 2, size = @STRLEN (body), site = 'x'), "
	for _, c := range []struct {
		full           bool
		table, mapping string
		includes       func(modelRow) bool
	}{
		{true, "WHERE (qty > 0)", `FILTER ((id + qty) \ 3 <> 0)`, func(r modelRow) bool { return r.qty > 0 && (r.id+r.qty)%3 != 0 }},
		{true, "FILTER (@STRLEN (body) > 1)", "WHERE (qty < 4)", func(r modelRow) bool { return len(r.body) > 1 && r.qty < 4 }},
		{false, "WHERE (id > 4)", `FILTER (id \ 3 <> 0)`, func(r modelRow) bool { return r.id > 4 && r.id%3 != 0 }},
	} {
		for seed := range uint64(4) {
			source := &modelSource{rand.New(rand.NewPCG(seed, 0)), define("src", "*id:int qty:int body:long"), map[int]modelRow{}}
			source.table.FullBefore = c.full
			tables := extract(t, "TABLE src, "+c.table+";")
			leg := mustLeg(t, columns+c.mapping, source.table, define("dst", "body *no twice size *site"))
			target := map[string]change.Row{}
			for step := range 500 {
				r, err := tables.Apply(record(source.table, source.next()), nil)
				var results []change.Record
				if r != nil {
					results, err = leg.Apply(nil, r, nil)
				}
				if len(results) > 0 {
					err = applyStrictly(target, &results[0])
				}
				want := map[string]change.Row{}
				for _, r := range source.rows {
					if c.includes(r) {
						mapped := row(fmt.Sprint(r.body, ",", r.id+100, ",", 2*r.qty, ",", len(r.body), ",x"))
						want[string(mapped.AppendKey(nil, leg.Table().Key))] = mapped
					}
				}
				if err != nil || !maps.EqualFunc(target, want, func(a, b change.Row) bool { return string(a) == string(b) }) {
					t.Fatalf("%s, seed %d, step %d: the target has %d rows, and should have %d that match; error: %v", c.mapping, seed, step, len(target), len(want), err)
				}
			}
		}
	}
}
