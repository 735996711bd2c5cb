package transform

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/expr"
)

const (
	orders  = "*id:int region qty:int"
	notes   = "*id:int title body:long"
	history = "id:int region qty:int op side"
	stamps  = `COLMAP (USEDEFAULTS, op = @GETENV ('GGHEADER', 'OPTYPE'), side = @GETENV ('GGHEADER', 'BEFOREAFTERINDICATOR'))`
)

// Each step is "record => results". A result that begins with ! is part of a fault's message.
var applyCases = []struct {
	rule, source, target string
	keyOnly              bool // the log has no whole before images
	table                string
	steps                []string
}{
	{rule: "COLS (id, QTY)", table: "*id qty", keyOnly: true,
		steps: []string{"L 1,e,5 => L 1,5", "U 1,w,6 => U 1,6", "U 1,-,->2,w,6 => U 1,->2,6", "D 2,-,- => D 2,-", "T => T", "B => B"}},
	{rule: "COLSEXCEPT (qty)", table: "*id region", steps: []string{"U 1,e,5>1,NULL,6 => U 1,e>1,NULL"}},
	{rule: "COLSEXCEPT (id)", target: "region qty", table: "region qty", steps: []string{"U 1,e,5>1,e,6 => U e,5>e,6", "D 1,e,6 => D e,6"}},
	{rule: "KEYCOLS (qty, region)", table: "id *region *qty", steps: []string{"U 1,e,5>1,w,5 => U 1,e,5>1,w,5", "U 1,e,5 => !ALLCOLS"}},
	{rule: "COLMAP (no = id, area = region)", target: "*no area extra", table: "*no area", keyOnly: true, steps: []string{"I 1,e,5 => I 1,e", "D 1,-,- => D 1,-"}},
	{rule: "COLMAP (USEDEFAULTS, qty = qty * 2, site = 'x')", target: "*ID QTY site", table: "*ID QTY site",
		steps: []string{"I 1,e,5 => I 1,10,x", "U 1,e,5>1,e,NULL => U 1,10,x>1,NULL,x"}},
	{rule: "COLMAP (USEDEFAULTS, region = @COLSTAT (MISSING))", table: "*id qty", steps: []string{"I 1,e,5 => I 1,5"}},
	{rule: "COLMAP (id = id, qty = @IF (qty > 0, qty, @COLSTAT (MISSING)))", table: "*id qty", steps: []string{"I 1,e,0 => I 1,-", "I 1,e,5 => I 1,5"}},
	{rule: "COLMAP (USEDEFAULTS, id = id + 100)", table: "region qty *id", keyOnly: true,
		steps: []string{"U 1,e,5 => U e,5,101", "U 1,-,->2,e,5 => U -,-,101>e,5,102", "D 2,-,- => D -,-,102"}},
	{rule: "COLMAP (USEDEFAULTS, site = 'x')", target: "id region qty site", table: "*id region qty *site", keyOnly: true, steps: []string{"D 1,-,- => D 1,-,-,x"}},
	{rule: "COLMAP (USEDEFAULTS)", target: "*serial id qty", table: "*id qty", steps: []string{"I 1,e,5 => I 1,5"}},
	{rule: "COLMAP (USEDEFAULTS, was = @BEFORE (qty))", target: orders + " was", table: "*id region qty was",
		steps: []string{"I 1,e,5 => I 1,e,5,NULL", "U 1,e,5>1,e,6 => U 1,e,5,->1,e,6,5"}},
	{rule: "COLMAP (id = id, each = 10 / qty)", target: "*id each", table: "*id each",
		steps: []string{"I 1,e,0 => !column each", "D 1,e,0 => D 1,-"}},
	{rule: "COLMAP (USEDEFAULTS, size = @STRLEN (body))", source: notes, target: notes + " size", keyOnly: true, table: "*id title body size",
		steps: []string{"U 1,t,- => U 1,t,-,-", "U 1,t,abc => U 1,t,abc,3"}},
	{rule: "COLMAP (USEDEFAULTS, both = @STRCAT (title, body))", source: notes, target: notes + " both", table: "*id title body both",
		steps: []string{"U 1,t,abc>1,u,- => U 1,t,abc,tabc>1,u,-,uabc", "U 1,u,- => !ADD TRANDATA s.src ALLCOLS"}},
	{rule: "COLMAP (id = id, body = @IF (@COLTEST (body, NULL, MISSING), 'none', body))", source: notes, target: notes, keyOnly: true, table: "*id body",
		steps: []string{"U 1,t,- => U 1,-", "U 1,t,NULL => U 1,none"}},

	{rule: "WHERE (region = 'e' AND qty > 0)", table: "*id region qty", steps: []string{
		"I 1,e,5 => I 1,e,5", "L 2,w,5 => ", "I 3,NULL,5 => ", "U 1,e,5>1,e,6 => U 1,e,5>1,e,6", "U 2,w,5>2,w,6 => ",
		"U 1,e,5>1,w,5 => D 1,e,5", "U 2,w,5>2,e,- => I 2,e,5", "D 1,e,5 => D 1,e,5", "D 2,w,5 => ", "D 1,-,- => !ALLCOLS", "U 1,e,5 => !ALLCOLS"}},
	{rule: "WHERE (qty = @PRESENT AND qty > 1)", table: "*id region qty", steps: []string{"D 1,-,- => !ALLCOLS"}},
	{rule: `FILTER (id \ 2 = 1)`, source: notes, target: notes, keyOnly: true, table: "*id title body", steps: []string{
		"U 1,t,- => U 1,t,-", "U 2,t,- => ", "U 1,-,->2,t,- => D 1,-,-", "U 2,-,->3,t,b => I 3,t,b", "U 2,-,->3,t,- => !column body"}},
	{rule: "FILTER (ON INSERT, qty > 1)", keyOnly: true, table: "*id region qty", steps: []string{"I 1,e,1 => ", "I 1,e,2 => I 1,e,2", "U 1,e,1 => U 1,e,1", "D 1,-,- => D 1,-,-"}},
	{rule: "FILTER (IGNORE DELETE, qty > 1)", table: "*id region qty", steps: []string{"U 1,e,1>1,e,2 => I 1,e,2", "D 1,e,1 => D 1,e,1"}},
	{rule: "FILTER (ON UPDATE, @BEFORE (qty) <> qty)", table: "*id region qty", steps: []string{"U 1,e,1>1,w,1 => ", "U 1,e,1>1,e,2 => U 1,e,1>1,e,2"}},
	{rule: "FILTER (qty > 1), FILTER (qty < 5, RAISEERROR 21000)", table: "*id region qty", steps: []string{"I 1,e,1 => ", "I 1,e,2 => I 1,e,2", "U 1,e,2>1,e,9 => !raises error 21000"}},

	{rule: "IGNOREINSERTS |", table: "*id region qty", steps: []string{"I 1,e,1 => ", "L 1,e,1 => ", "D 1,e,1 => D 1,e,1"}},
	{rule: "IGNOREUPDATES IGNORETRUNCATES |", table: "*id region qty", steps: []string{"U 1,e,1 => ", "T => ", "B => B", "I 1,e,1 => I 1,e,1"}},
	{rule: "IGNOREINSERTS IGNOREDELETES GETINSERTS | WHERE (qty > 1)", table: "*id region qty", steps: []string{"D 1,e,2 => ", "U 1,e,2>1,e,1 => ", "I 1,e,2 => I 1,e,2"}},
	{rule: "INSERTUPDATES |", table: "*id region qty", steps: []string{"U 1,e,1>1,e,2 => I 1,e,2", "D 1,e,2 => D 1,e,2"}},
	{rule: "INSERTDELETES |", target: "id region qty", table: "id region qty", steps: []string{"D 1,e,2 => I 1,e,2", "T => "}},
	{rule: "UPDATEDELETES | COLMAP (USEDEFAULTS, qty = qty + 1, gone = @IF (@STREQ (@GETENV ('GGHEADER', 'OPTYPE'), 'DELETE'), 'y', 'n'))", target: orders + " gone",
		keyOnly: true, table: "*id region qty gone", steps: []string{"I 1,e,1 => I 1,e,2,n", "D 1,-,- => U 1,-,-,y"}},
	{rule: "INSERTALLRECORDS, " + stamps, target: history, table: "id region qty op side", steps: []string{
		"L 1,e,1 => L 1,e,1,INSERT,AFTER", "U 1,e,1>2,e,- => I 2,e,1,PK UPDATE,AFTER", "D 2,e,1 => I 2,e,1,DELETE,BEFORE", "T => I NULL,NULL,NULL,TRUNCATE,AFTER", "D 2,-,- => !ALLCOLS"}},
	{rule: "INSERTALLRECORDS, " + stamps, target: "!" + history, table: "id region qty op side", steps: []string{"T => "}},
	{rule: "INSERTALLRECORDS GETUPDATEBEFORES | WHERE (qty > 0), " + stamps, target: history, table: "id region qty op side", steps: []string{
		"U 1,e,1>2,e,2 => I 1,e,1,PK UPDATE,BEFORE; I 2,e,2,PK UPDATE,AFTER", "U 1,e,0>1,e,2 => I 1,e,2,INSERT,AFTER", "U 1,e,2>1,e,0 => I 1,e,2,DELETE,BEFORE"}},
	{rule: "INSERTALLRECORDS GETUPDATEBEFORES | NOINSERTALLRECORDS, COLS (id)", table: "*id", steps: []string{"U 1,e,1>2,e,2 => U 1>2"}},
}

func TestClausesAndSwitches(t *testing.T) {
	for _, c := range applyCases {
		source := define("src", cmp.Or(c.source, orders))
		source.FullBefore = !c.keyOnly
		leg := mustLeg(t, c.rule, source, define("dst", cmp.Or(c.target, orders)))
		if got := showTable(leg.Table()); got != c.table {
			t.Errorf("%s gives the table %q, want %q", c.rule, got, c.table)
		}
		for _, step := range c.steps {
			in, want, _ := strings.Cut(step, " => ")
			results, err := leg.Apply(nil, record(source, in), &expr.Header{})
			if phrase, fails := strings.CutPrefix(want, "!"); fails {
				if _, isFault := errors.AsType[*expr.Fault](err); !isFault || !strings.Contains(err.Error(), phrase) || len(results) > 0 {
					t.Errorf("%s\n%s gives %d results and the error %v, want a fault with %q", c.rule, in, len(results), err, phrase)
				}
				continue
			}
			var got []string
			for i := range results {
				got = append(got, show(&results[i]))
			}
			if strings.Join(got, "; ") != want || err != nil {
				t.Errorf("%s\n%s gives %q and the error %v, want %q", c.rule, in, got, err, want)
			}
		}
	}
}

func TestRangeHashesKeyColumns(t *testing.T) {
	source := whole(define("src", orders))
	byKey, byName := mustLeg(t, "KEYCOLS (qty), FILTER (@RANGE (1, 2))", source, source), mustLeg(t, "FILTER (@RANGE (1, 2, qty))", source, source)
	for qty := range 20 {
		r := record(source, fmt.Sprint("I 1,e,", qty))
		got, err := byKey.Apply(nil, r, nil)
		if want, _ := byName.Apply(nil, r, nil); len(got) != len(want) || err != nil {
			t.Errorf("%s gives %d results and the error %v, want %d", r, len(got), err, len(want))
		}
	}
}

func TestRaisedErrorHasItsNumber(t *testing.T) {
	source := whole(define("src", orders))
	_, err := mustLeg(t, "FILTER (qty > 0, RAISEERROR 9001)", source, source).Apply(nil, record(source, "I 1,e,0"), nil)
	if fault, _ := errors.AsType[*expr.Fault](err); fault == nil || fault.Number != 9001 {
		t.Errorf("got %#v", err)
	}
}

func TestExceptionsTakeWhatTheLogHas(t *testing.T) {
	source, site := define("src", orders), replicat(t, "MAP src, TARGET dst;\nMAP src, TARGET failed, EXCEPTIONSONLY, INSERTALLRECORDS, COLMAP (USEDEFAULTS, no = @GETENV ('LASTERR', 'DBERRNUM'));")
	leg, err := Compile(&site.Maps.Maps[1], site.Maps.Exceptions("s", source, 0)[0], define("failed", "id region qty no"), site)
	if err != nil {
		t.Fatal(err)
	}
	results, err := leg.Apply(nil, record(source, "D 1,-,-"), &expr.Header{Failure: &expr.Failure{Number: 1403}})
	if err != nil || show(&results[0]) != "I 1,NULL,NULL,1403" {
		t.Errorf("got %v, %v", results, err)
	}
}

const typicalRule = "COLMAP (USEDEFAULTS, area = @STRUP (region), total = qty * 3, site = 'east'), FILTER (qty > 0)"

func typicalLeg(t testing.TB, full bool) (*Leg, *change.Record) {
	source := define("src", orders+" name city street phone")
	rule, update := strings.Replace(typicalRule, "qty > 0", "id > 0", 1), "U 1234567,north,18,Ada Lovelace,London,St James Square,555-0100"
	if source.FullBefore = full; full {
		rule, update = typicalRule, strings.Replace(update, " ", " 1234567,north,17,Ada Lovelace,London,St James Square,555-0100>", 1)
	}
	return mustLeg(t, rule, source, define("dst", orders+" name city street phone area total site")), record(source, update)
}

func TestRowsShareAllocations(t *testing.T) {
	leg, update := typicalLeg(t, true)
	results := make([]change.Record, 0, 1)
	allocations := testing.AllocsPerRun(5, func() {
		for range 1000 {
			results, _ = leg.Apply(results[:0], update, nil)
		}
	})
	if len(results) != 1 || allocations > 30 {
		t.Errorf("1000 updates took %v allocations, and the last gave %d results", allocations, len(results))
	}
}

func BenchmarkTypicalUpdate(b *testing.B) {
	for name, full := range map[string]bool{"key only": false, "whole before image": true} {
		b.Run(name, func(b *testing.B) {
			leg, update := typicalLeg(b, full)
			var results []change.Record
			for b.ReportAllocs(); b.Loop(); {
				results, _ = leg.Apply(results[:0], update, nil)
			}
		})
	}
}
