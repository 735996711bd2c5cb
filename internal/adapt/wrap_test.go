package adapt

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/preflight"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// loose writes everything in the neutral form, but reads no byte 0xFF.
type loose struct{}

func refusing(kind change.Kind, t change.Type, check func([]byte) error) neutral.Convert {
	if t.Kind != kind {
		return nil
	}
	return func(dst, value []byte) ([]byte, error) { return append(dst, value...), check(value) }
}

func (loose) ToNeutral(from change.Column) (neutral.Convert, error) {
	return refusing(change.String, from.Type, func(value []byte) error {
		if bytes.IndexByte(value, 0xff) >= 0 {
			return neutral.ErrNotUTF8
		}
		return nil
	}), nil
}

func (loose) FromNeutral(change.Type, change.Column) (neutral.Convert, error) { return nil, nil }

// strict holds no zero date, NUL or euro sign.
type strict struct{ loose }

func (strict) FromNeutral(_ change.Type, to change.Column) (neutral.Convert, error) {
	if to.Type.Kind == change.Date {
		return refusing(change.Date, to.Type, func(value []byte) error {
			if m, _ := neutral.ParseMoment(value); !m.Real() {
				return neutral.ErrZeroDate
			}
			return nil
		}), nil
	}
	return refusing(change.String, to.Type, func(value []byte) error {
		switch {
		case bytes.IndexByte(value, 0) >= 0:
			return &neutral.Unfit{Case: neutral.NUL, Reason: "it has a NUL"}
		case bytes.ContainsRune(value, '€'):
			return &neutral.Unfit{Case: neutral.Character, Reason: "it has a euro"}
		}
		return nil
	}), nil
}

// recorder is a target that keeps what it is given.
type recorder struct {
	Target
	engine   string
	columns  []change.Column
	lookups  int
	sets     []replicat.Set
	entries  []*trail.Entry
	outlines []change.Outline
	logged   []string
}

func (r *recorder) Database() change.Database {
	return change.Database{Engine: r.engine, DefaultSchema: "copy"}
}
func (r *recorder) Join(context.Context, replicat.Claim) error { return nil }
func (r *recorder) Rollback(context.Context) error             { return nil }

func (r *recorder) Columns(context.Context, *change.Table) ([]change.Column, error) {
	r.lookups++
	return r.columns, nil
}

func (r *recorder) Traits(context.Context, *change.Table) (replicat.Traits, error) {
	return replicat.Traits{Dependence: replicat.OnKey}, nil
}

func (r *recorder) ApplySets(_ context.Context, sets []replicat.Set) error {
	r.sets = sets
	return nil
}

func (r *recorder) ApplyRows(_ context.Context, entries []*trail.Entry) (int, error) {
	r.entries = entries
	return len(entries), nil
}

func (r *recorder) CreateTable(_ context.Context, o change.Outline) error {
	r.outlines = append(r.outlines, o)
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wrapped bridges a loose source, whose tables all go to the recorder but for "unmapped".
func (r *recorder) wrapped(t *testing.T, flags ...string) replicat.Target {
	t.Helper()
	options := Options{CreateTables: true, Rules: new(neutral.Rulebook), Log: event.Log{Echo: func(e event.Event) { r.logged = append(r.logged, e.Text) }}}
	options.Maps = mapping.Maps{
		Maps:    []mapping.Map{{Source: must(mapping.ParsePattern("*.*")), Target: must(mapping.ParseTemplate("*.*"))}},
		Exclude: must(mapping.ParsePatterns("unmapped")),
	}
	options.Dialect = func(d change.Database) (neutral.Dialect, error) {
		return map[string]neutral.Dialect{"loose": loose{}, "strict": strict{}}[d.Engine], nil
	}
	for _, flag := range flags {
		options.Rules.Rules = append(options.Rules.Rules, must(neutral.ParseFlag(flag)))
	}
	target := Wrap(r, options)
	if err := target.Join(t.Context(), replicat.Claim{Source: change.Database{Engine: "loose", DefaultSchema: "shop"}}); err != nil {
		t.Fatal(err)
	}
	return target
}

// orders has a decimal key, a date and a text.
func orders(scale, length int) *change.Table {
	return &change.Table{Name: change.TableName{Schema: "copy", Name: "orders"}, Key: []int{0}, Columns: []change.Column{
		{Name: "id", Type: change.Type{Kind: change.Decimal, Precision: 4 + scale, Scale: scale}, NotNull: true},
		{Name: "day", Type: change.Type{Kind: change.Date}},
		{Name: "Note", Type: change.Type{Kind: change.String, Size: length}},
	}}
}

func row(text string) (r change.Row) {
	for value := range strings.SplitSeq(text, "|") {
		r = r.Append(change.Text(value))
	}
	return r
}

func show(r change.Row) string {
	var parts []string
	for _, v := range r.Values(nil) {
		parts = append(parts, [...]string{change.Absent: "absent", change.Null: "null", change.Present: string(v.Data)}[v.State])
	}
	return strings.Join(parts, "|")
}

func inserts(table *change.Table, rows ...string) (entries []*trail.Entry) {
	for _, text := range rows {
		entries = append(entries, &trail.Entry{Record: change.Record{Op: change.OpInsert, Table: table, After: row(text)}})
	}
	return entries
}

func TestEqualColumnsPassThroughAtNoCost(t *testing.T) {
	table := orders(2, 9)
	r := &recorder{engine: "loose", columns: table.Columns}
	target, entries := r.wrapped(t, "range=null"), inserts(table, "1|0000-00-00|\xff")
	sets := []replicat.Set{{Table: table, Op: change.OpInsert, Rows: []change.Row{entries[0].After}}}
	allocations := testing.AllocsPerRun(10, func() {
		must(target.ApplyRows(t.Context(), entries))
		must(0, target.ApplySets(t.Context(), sets))
	})
	if allocations > 0 || r.lookups != 1 || &r.sets[0] != &sets[0] || &r.entries[0] != &entries[0] {
		t.Errorf("%v allocations and %d lookups, giving %v", allocations, r.lookups, r.sets)
	}
	must(0, target.Rollback(t.Context()))
	if must(target.Traits(t.Context(), table)); r.lookups != 2 {
		t.Error("a rollback kept the target's columns")
	}
}

func TestRulesMendOrTheErrorNamesOne(t *testing.T) {
	for _, c := range []struct{ engine, flags, row, want string }{
		{"strict", "", "1.50|2020-01-01|a", "1.5|2020-01-01|a"},
		{"strict", "", "1|0000-00-00|a", `--unfit 'zerodate:copy.orders:day=null' or add to Replicat's parameter file: UNFITVALUE ZERODATE, NULL, TABLE copy.orders, COLUMN day`},
		{"strict", "", "1|2020-01-01|a\x00", `--unfit 'nul:copy.orders:"Note"=strip'`},
		{"strict", "zerodate=null nul=strip precision=round", "1.25|2021-02-31|a\x00b", "1.3|null|ab"},
		{"strict", "zerodate=value:1970-01-01 character=strip nul=strip", "1|0000-00-00|\xff€\x00é", "1.0|1970-01-01|é"},
		{"strict", "zerodate=null zerodate:orders=abend", "1|0000-00-00|a", "zero or impossible date"},
		{"strict", "precision=round range=value:-1", "9999.95|2020-01-01|a", "-1.0|2020-01-01|a"},
		{"strict", "precision=null", "1.25|2020-01-01|a", "does not help, as the column is part of the key. To round"},
		{"strict", "zerodate=value:never", "1|0000-00-00|a", "does not help, as its value does not fit"},
		{"strict", "zerodate:orders:day=value:0000-00-00", "1|2020-01-01|a", "is of no use"},
		{"loose", "", "1.50|0000-00-00|\xff", "1.50|0000-00-00|\xff"},
		{"loose", "", "1.25|2020-01-01|a", "precision:copy.orders:id=round"},
		{"loose", "", "1|2020-01-01|abcde ", `range:copy.orders:"Note"=null`},
		{"loose", "precision=round", "1.25|2020-01-01|a", "1.3|2020-01-01|a"},
	} {
		r := &recorder{engine: c.engine, columns: orders(1, 5).Columns}
		entries := inserts(orders(2, 9), c.row)
		if _, err := r.wrapped(t, strings.Fields(c.flags)...).ApplyRows(t.Context(), entries); err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: %v", c, err)
			}
		} else if got := show(r.entries[0].After); got != c.want || show(entries[0].After) != c.row {
			t.Errorf("%+v: the target got %q, and the caller has %q", c, got, show(entries[0].After))
		}
	}
}

func TestRowsBeforeAnUnfitOneAreApplied(t *testing.T) {
	r := &recorder{engine: "strict", columns: orders(2, 0).Columns}
	entries := inserts(orders(2, 9), "1|2020-01-01|a", "2|2020-01-01|b", "3|0000-00-00|c", "4|2020-01-01|d")
	// An old value that does not find the row stops nothing.
	entries[1].Op, entries[1].Before, entries[1].Serial = change.OpUpdate, row("2|0000-00-00|b"), 7
	done, err := r.wrapped(t).ApplyRows(t.Context(), entries)
	if done != 2 || err == nil || len(r.entries) != 2 {
		t.Fatalf("%d done, %d applied: %v", done, len(r.entries), err)
	}
	if e := r.entries[1]; show(e.Before) != "2|absent|b" || e.Serial != 7 || e.Table.Columns[2].Type.Size != 0 {
		t.Errorf("the update became %+v", e)
	}
}

func TestKeysThatARuleMerges(t *testing.T) {
	table := orders(2, 9)
	r := &recorder{engine: "strict", columns: orders(1, 9).Columns}
	target := r.wrapped(t, "precision=round")
	if traits := must(target.Traits(t.Context(), table)); traits.Dependence != replicat.OnChanges {
		t.Errorf("the dependence is %d", traits.Dependence)
	}
	err := target.ApplySets(t.Context(), []replicat.Set{{Table: table, Op: change.OpUpdate, Rows: []change.Row{row("1.21|2020-01-01|a"), row("1.22|2020-01-01|b")}}})
	if err == nil || !strings.Contains(err.Error(), "(id=1.2)") {
		t.Errorf("updating both gave %v", err)
	}
}

func TestSetsAreConvertedInBulk(t *testing.T) {
	r := &recorder{engine: "strict", columns: orders(1, 9).Columns}
	target, set := r.wrapped(t, "zerodate=null"), replicat.Set{Table: orders(2, 9), Op: change.OpInsert}
	for i := range 5000 {
		set.Rows = append(set.Rows, row(fmt.Sprintf("%d.50|2020-01-31|note", i)))
	}
	apply := func() { must(0, target.ApplySets(t.Context(), []replicat.Set{set})) }
	if allocations := testing.AllocsPerRun(3, apply); allocations > 20 {
		t.Errorf("%v allocations", allocations)
	}
	for i, converted := range r.sets[0].Rows {
		if want := fmt.Sprintf("%d.5|2020-01-31|note", i); show(converted) != want {
			t.Fatalf("got %s, want %s", show(converted), want)
		}
	}
	set.Rows = slices.Repeat([]change.Row{row("1|0000-00-00|")}, 150)
	if apply(); len(r.logged) != 3 || !strings.Contains(r.logged[2], "column day in table copy.orders (use 100)") {
		t.Errorf("150 uses logged %q", r.logged)
	}
}

func TestOutlinesGetTheTargetsNames(t *testing.T) {
	in := func(name string) change.TableName { return change.TableName{Schema: "shop", Name: name} }
	day := change.OutlineColumn{Column: change.Column{Name: "day", Type: change.Type{Kind: change.Date}, NotNull: true}}
	body := must(json.Marshal(change.Blueprint{Engine: "loose", Table: in("orders"), Outline: change.Outline{
		Name: in("orders"), Columns: []change.OutlineColumn{day}, LeftOut: []string{"check c"},
		ForeignKeys: []change.ForeignKey{{Name: "a", Parent: in("people")}, {Name: "b", Parent: in("unmapped")}},
	}}))
	r := &recorder{engine: "strict"}
	must(0, r.wrapped(t, "zerodate=null").ApplySchema(t.Context(), &change.Record{Op: change.OpCreate, Attrs: change.Attrs{}.With(change.AttrBody, body)}))
	o := r.outlines[0]
	if got := fmt.Sprint(o.Name, len(o.ForeignKeys), o.ForeignKeys[0].Child, o.ForeignKeys[0].Parent, o.Columns[0].NotNull); got != "copy.orders 1 copy.orders copy.people false" {
		t.Errorf("got %s", got)
	}
	if log := strings.Join(r.logged, "\n"); !strings.Contains(log, "check c; foreign key b, as table shop.unmapped is not mapped, or not as it is; NOT NULL of column day") {
		t.Errorf("logged %s", log)
	}
}

func TestSurveyTellsProblemsFromWarnings(t *testing.T) {
	columns := orders(1, 0).Columns
	columns[1].Type.Kind = change.Integer
	var report preflight.Report
	SurveyColumns(&report, orders(2, 9), columns, strict{})
	if len(report.Problems) != 1 || !strings.Contains(report.Problems[0].Text, "Column day") || len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "Column id") {
		t.Errorf("%+v", report)
	}
}
