package pump

import (
	"math/big"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/mapping"
)

func TestSequenceStatementsChooseCounters(t *testing.T) {
	name := func(n string) change.TableName { return change.TableName{Schema: "s", Name: n} }
	one := big.NewInt(1)
	counter := func(sequence string, owned bool, columns ...change.CounterColumn) change.Counter {
		return change.Counter{Sequence: name(sequence), Owned: owned, Columns: columns, Series: change.Series{Next: one, Step: 1, Start: one, Min: one, Max: one}}
	}
	a, b, leaf := change.CounterColumn{Table: name("a")}, change.CounterColumn{Table: name("b")}, change.CounterColumn{Table: name("leaf"), Root: name("a")}
	all := change.Sequences{Counters: []change.Counter{counter("of_a", true, a, leaf), counter("of_b", true, b), counter("both", false, a, b), counter("lone", false)}}
	for _, c := range []struct{ tables, sequences, want string }{
		{"*", "", "of_a a, of_b b, both a b, lone"},
		{"a", "", "of_a a, both a"},
		{"leaf", "", "of_a leaf"},
		{"a", "*", "of_a a, both a, lone"},
		{"a", "of_b,lone", "of_b, lone"},
		{"*", "b", "of_b b, both a b"},
		{"*", "other.*", ""},
	} {
		var tables mapping.Selection
		tables.Include, _ = mapping.ParsePatterns(c.tables)
		patterns, _ := mapping.ParsePatterns(c.sequences)
		r := all.Record(0)
		passes, err := Sequences(nil, patterns, tables, change.Database{DefaultSchema: "s"}).Pass(r)
		body, unreadable := r.Sequences()
		var got []string
		for _, counter := range body.Counters {
			text := counter.Sequence.Name
			for _, column := range counter.Columns {
				text += " " + column.Table.Name
			}
			got = append(got, text)
		}
		if err != nil || unreadable != nil || passes != (c.want != "") || strings.Join(got, ", ") != c.want {
			t.Errorf("TABLE %s and SEQUENCE %s: got %q, %v, %v, %v; want %q", c.tables, c.sequences, got, passes, err, unreadable, c.want)
		}
	}
}
