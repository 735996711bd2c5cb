package cutover

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
)

// Each case has a table t at both ends, whose default schemas differ. Only t and its partitions are replicated.
func TestCompare(t *testing.T) {
	here, there := change.TableName{Schema: "a", Name: "t"}, change.TableName{Schema: "b", Name: "t"}
	part := func(kind Kind, table change.TableName, name string, adjust func(*Object)) []Object {
		o := Object{ID: ID{kind, table, name}}
		if adjust != nil {
			adjust(&o)
		}
		return []Object{o}
	}
	counter := func(table change.TableName, next, step int64) []Object {
		return part(Sequence, table, "id", func(o *Object) { o.Next, o.Step = big.NewInt(next), step })
	}
	printed := func(text string) func(*Object) { return func(o *Object) { o.Printed = text } }
	off := func(o *Object) { o.Off = true }
	leaf := change.TableName{Schema: "a", Name: "leaf"}
	for name, c := range map[string]struct {
		source, target  []Object
		engine, release string
		held            []Held
		want            string
	}{
		"a unique index serves for a plain one": {source: IndexOn(here, "x", []string{"n"}, false), target: IndexOn(there, "y", []string{"n"}, true)},
		"but not the other way": {
			source: IndexOn(here, "x", []string{"n"}, true), target: IndexOn(there, "y", []string{"n"}, false), want: "index x on a.t missing",
		},
		"case counts on one engine": {source: ColumnOf(here, "N", false), target: ColumnOf(there, "n", false), want: "column a.t.N missing"},
		"but not across two":        {source: ColumnOf(here, "N", false), target: ColumnOf(there, "n", false), engine: "other"},
		"a changed trigger": {
			source: part(Trigger, here, "x", printed("1")), target: part(Trigger, there, "x", printed("2")), want: "trigger x on a.t defined differently",
		},
		"another release prints otherwise": {source: part(Trigger, here, "x", printed("1")), target: part(Trigger, there, "x", printed("2")), release: "next"},
		"a disabled trigger":               {source: part(Trigger, here, "x", nil), target: part(Trigger, there, "x", off), want: "trigger x on a.t disabled"},
		"a held trigger":                   {source: part(Trigger, here, "x", nil), target: part(Trigger, there, "x", off), held: []Held{{ID: ID{Trigger, here, "x"}, On: "on"}}},
		"one that was off at both ends":    {source: part(Trigger, here, "x", nil), target: part(Trigger, there, "x", off), held: []Held{{ID: ID{Trigger, here, "x"}}}, want: "trigger x on a.t disabled"},
		"a held trigger that is gone":      {source: part(Trigger, here, "x", nil), held: []Held{{ID: ID{Trigger, here, "x"}}}, want: "trigger x on a.t missing"},
		"a trigger of the target's":        {target: part(Trigger, there, "x", nil), want: "extra trigger x on b.t"},
		"a counter that is level":          {source: counter(here, 5, 1), target: counter(there, 5, 1)},
		"a counter that is behind":         {source: counter(here, 5, 1), target: counter(there, 4, 1), want: "sequence a.t.id behind"},
		"a descending one that is ahead":   {source: counter(here, -4, -1), target: counter(there, -5, -1)},
		"a descending one that is behind":  {source: counter(here, -5, -1), target: counter(there, -4, -1), want: "sequence a.t.id behind"},
		"one that is past the last number": {source: counter(here, 20, 10), target: counter(there, 11, 1)},
		"a table left out hides its parts": {source: append(part(Table, leaf, "", nil), ColumnOf(leaf, "n", true)...), want: "table a.leaf not replicated"},
		"a partition's root stands for it": {
			source: slices.Concat(part(Table, leaf, "", func(o *Object) { o.Root = here }), IndexOn(leaf, "x", []string{"n"}, false), IndexOn(leaf, "y", []string{"m"}, false)),
			target: IndexOn(there, "z", []string{"n"}, false), want: "index y on a.leaf missing",
		},
	} {
		source := Inventory{Database: change.Database{DefaultSchema: "a"}, Objects: append(c.source, part(Table, here, "", nil)...)}
		target := Inventory{Database: change.Database{DefaultSchema: "b", Engine: c.engine}, Release: c.release, Objects: append(c.target, part(Table, there, "", nil)...)}
		lacks, extras := Compare(source, target, Route{Held: c.held, Place: func(table *change.Table) []*change.Table {
			if table.Family() != here {
				return nil
			}
			return []*change.Table{{Name: change.TableName{Schema: "b", Name: table.Name.Name}, Partition: &change.Partition{Root: there}}}
		}})
		var got []string
		for _, l := range lacks {
			got = append(got, fmt.Sprint(l.Kind, " ", l.Name, " ", l.Problem))
		}
		for _, extra := range extras {
			got = append(got, "extra "+extra)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
