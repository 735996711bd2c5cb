package transform

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
)

// withSecret has a column of which every mention has the word "secret" in it.
func withSecret(name string) *change.Outline {
	o := ordersOutline()
	o.Columns = append(o.Columns, change.OutlineColumn{Column: change.Column{Name: name, Native: "s.mood", Labels: []string{"secret"}}, Default: new("secret")})
	o.Indexes, o.LeftOut = append(o.Indexes, change.Index{Name: "by_secret", Columns: []string{name}}), []string{"check src_" + name + "_check"}
	return &o
}

func TestSchemaChangesShowNothingOfAWithheldColumn(t *testing.T) {
	plain := ordersOutline()
	statements := []change.Statement{{SQL: "secret"}}
	needs := []change.Object{{Kind: "type", Name: "s.mood", Create: statements}, {Kind: "sequence", Name: "s.src_secret_seq"}}
	owned := []change.Part{{Role: change.Owned, Name: change.TableName{Schema: "s", Name: "by_secret"}}}
	longer := withSecret("secret")
	longer.Columns = append(longer.Columns, change.OutlineColumn{Column: change.Column{Name: "note"}})
	for _, rule := range []string{"TABLE s.*, COLSEXCEPT (secret?, secret2?);", "TABLE s.*, COLS (id, region, qty, code?, note?);"} {
		for i, a := range []change.Alteration{
			{Create: &change.Blueprint{Table: plain.Name, Outline: *withSecret("secret"), BeforeRows: statements, Needs: needs, Parts: owned}},
			{Before: &plain, After: withSecret("secret"), Filled: map[string]string{"secret": "secret"}},
			{Before: withSecret("secret"), After: &plain},
			{Before: withSecret("secret"), After: withSecret("secret2"), Was: map[string]string{"secret2": "secret"}},
			{Before: withSecret("secret"), After: withSecret("secret"), Removed: []change.Bounds{{Column: "secret", In: []string{"secret"}}}, Stale: true},
			{Before: withSecret("secret"), After: longer, Filled: map[string]string{"note": "shown"}},
			{Rename: change.TableName{Schema: "s", Name: "other"}},
			{Drop: true},
		} {
			if a.Table = plain.Name; a.Create == nil {
				a.Statements, a.Needs, a.Parts = statements, needs, slices.Clone(owned)
			}
			r, err := extract(t, rule).Apply(a.Record(1), nil)
			if err != nil {
				t.Fatalf("%s, case %d: %v", rule, i, err)
			}
			got, err := r.Alteration()
			if err != nil || strings.Contains(string(r.Attrs), "secret") || got.String() != a.String() || got.Filled["note"] != a.Filled["note"] || got.Stale != a.Stale {
				t.Errorf("%s, case %d, gives %s and the error %v", rule, i, r.Attrs, err)
			}
		}
		counter := func(column string) change.Counter {
			return change.Counter{Columns: []change.CounterColumn{{Table: plain.Name, Name: column}}, Series: change.Series{Next: big.NewInt(1), Step: 1}}
		}
		r, err := extract(t, rule).Apply(change.Sequences{Counters: []change.Counter{counter("secret"), counter("id")}}.Record(1), nil)
		if err != nil || strings.Contains(string(r.Attrs), "secret") || !strings.Contains(string(r.Attrs), `"id"`) {
			t.Errorf("%s gives the sequences %v and the error %v", rule, r, err)
		}
	}
}

func TestSchemaChangesThatWouldGetPastARule(t *testing.T) {
	column := change.Alteration{Before: withSecret("secret"), After: withSecret("open"), Was: map[string]string{"open": "secret"}}
	table := change.Alteration{Rename: change.TableName{Schema: "s", Name: "other"}}
	partition := change.Alteration{Before: column.Before, After: column.Before, Removed: []change.Bounds{{Column: "secret", Null: true}}}
	for _, c := range []struct {
		statements string
		change.Alteration
		want string
	}{
		{"TABLE src, COLSEXCEPT (secret);", column, "(secret?, open?)"},
		{"TABLE src, COLSEXCEPT (open?);", column, "(secret?, open?)"},
		{"TABLE src, COLS (id, secret);", column, "(secret?, open?)"},
		{"TABLE src, COLSEXCEPT (qty);", column, ""},
		{"TABLE s.*;\nTABLE src, COLSEXCEPT (secret);", table, "the same clauses"},
		{"TABLE s.*;\nTABLE other, WHERE (id > 1);", table, "the same clauses"},
		{"TABLE src, COLSEXCEPT (secret);\nTABLE other, COLSEXCEPT (SECRET?);", table, ""},
		{"TABLE src, COLSEXCEPT (secret);", table, ""},
		{"TABLE src, COLSEXCEPT (secret);", partition, "lost a partition"},
		{"IGNOREDELETES\nTABLE src, COLSEXCEPT (secret);", partition, ""},
	} {
		c.Table = ordersOutline().Name
		_, err := extract(t, c.statements).Apply(c.Record(1), nil)
		requireError(t, c.statements, err, c.want)
	}
	requireError(t, "an optional column", extract(t, `TABLE src, COLS (id, gone?, "Odd"?);`).Check(define("src", orders)), "")
	requireError(t, "a missing column", extract(t, "TABLE src, COLS (id, gone);").Check(define("src", orders)), "Write gone?")
}

func TestAWholeTableKeepsItsStatements(t *testing.T) {
	a := change.Alteration{Table: ordersOutline().Name, Before: new(ordersOutline()), After: withSecret("secret"), Statements: []change.Statement{{SQL: "ALTER"}}}
	for rule, partial := range map[string]bool{"TABLE src, WHERE (id > 1);": true, "TABLE src, KEYCOLS (id);": false} {
		want := a
		want.Partial = partial
		if r, err := extract(t, rule).Apply(a.Record(1), nil); err != nil || string(r.Attrs) != string(want.Record(1).Attrs) {
			t.Errorf("%s gives %v and the error %v", rule, r, err)
		}
	}
}
