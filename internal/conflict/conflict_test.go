package conflict_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/conflict"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/params"
	"strait/internal/testkit"
	"strait/internal/transform"
)

// plainDialect writes values in their neutral forms.
type plainDialect struct{}

func (plainDialect) ToNeutral(change.Column) (neutral.Convert, error) { return nil, nil }

func (plainDialect) FromNeutral(change.Type, change.Column) (neutral.Convert, error) { return nil, nil }

func tableOf(fullBefore bool, columns ...change.Column) *change.Table {
	id := change.Column{Name: "id", Type: change.Type{Kind: change.Integer}}
	return &change.Table{Name: change.TableName{Schema: "s", Name: "t"}, Columns: append([]change.Column{id}, columns...), Key: []int{0}, FullBefore: fullBefore}
}

func col(name string, kind change.Kind) change.Column {
	return change.Column{Name: name, Type: change.Type{Kind: kind}}
}

var accounts = tableOf(true, col("balance", change.Decimal), col("note", change.String), col("at", change.Integer))

func compile(t *testing.T, table *change.Table, clauses string) (*transform.Leg, *conflict.Rule, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "r.prm")
	if err := os.WriteFile(path, []byte("REPLICAT r\nUSERIDALIAS a\nMAP s.t, TARGET s.t, "+clauses+";"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := params.Load(path, ".", params.Any)
	if err != nil {
		t.Fatal(err)
	}
	maps := file.Replicat.Maps
	leg, err := transform.Compile(&maps.Maps[0], maps.Targets("s", table)[0], table, transform.Site{Dialect: plainDialect{}, Maps: maps})
	if err != nil {
		t.Fatal(err)
	}
	rule, err := conflict.Compile(maps.Maps[0].Conflicts, leg, table, plainDialect{})
	return leg, rule, err
}

// row reads values with | between them. A dash is absent, and no text is no row.
func row(text string) (r change.Row) {
	for value := range strings.SplitSeq(text, "|") {
		if text != "" {
			r = r.Append(testkit.Value(value))
		}
	}
	return r
}

func show(r change.Row) string {
	var values []string
	for _, v := range r.Values(nil) {
		values = append(values, [...]string{"-", "NULL", string(v.Data)}[v.State])
	}
	return strings.Join(values, "|")
}

func recordOf(table *change.Table, before, after change.Row) *change.Record {
	r := &change.Record{Op: change.OpUpdate, Table: table, Before: before, After: after}
	if before == nil {
		r.Op = change.OpInsert
	} else if after == nil {
		r.Op = change.OpDelete
	}
	return r
}

// result is the target's row after a verdict.
func result(v conflict.Verdict, held change.Row) change.Row {
	switch {
	case v.Action != conflict.Apply:
		return held
	case v.Change.Op == change.OpDelete:
		return nil
	}
	return v.Change.After.Over(held)
}

// decide returns the conflict, the action and the target's row after it.
func decide(t *testing.T, table *change.Table, clauses, before, after, held string) string {
	t.Helper()
	leg, rule, err := compile(t, table, clauses)
	if err != nil {
		t.Fatal(err)
	}
	shaped, err := leg.Apply(nil, recordOf(table, row(before), row(after)), &expr.Header{XID: 5})
	if err != nil {
		t.Fatal(err)
	}
	v, err := rule.Decide(&shaped[0], row(held))
	if err != nil {
		return err.Error()
	}
	action := [...]string{v.Change.Op.String(), "ignore", "discard", "refuse"}[v.Action]
	return strings.TrimSpace(fmt.Sprint(v.Conflict, " ", action, " ", show(result(v, row(held))), map[bool]string{true: " tie"}[v.Tied]))
}

func TestEveryTypeAndMethod(t *testing.T) {
	const old, incoming = "1|10|a|1", "1|15|b|5"
	const earlier, tied, later = "1|30|c|4", "1|30|c|5", "1|30|c|10" // 10 is less than 5 as text
	ranked := map[mapping.Method][3]bool{
		mapping.UseMax: {true, false, false}, mapping.UseMaxEq: {true, true, false},
		mapping.UseMin: {false, false, true}, mapping.UseMinEq: {false, true, true},
	}
	overwritten := map[mapping.ConflictType]string{
		mapping.InsertRowExists: "UPDATE " + incoming, mapping.UpdateRowExists: "UPDATE " + incoming,
		mapping.UpdateRowMissing: "INSERT " + incoming, mapping.DeleteRowExists: "DELETE",
	}
	for kind, c := range map[mapping.ConflictType]struct{ before, after, held string }{
		mapping.InsertRowExists: {"", incoming, later}, mapping.UpdateRowExists: {old, incoming, later}, mapping.UpdateRowMissing: {old, incoming, ""},
		mapping.DeleteRowExists: {old, "", later}, mapping.DeleteRowMissing: {old, "", ""},
	} {
		check := func(groups, held, want string) {
			clauses := "COMPARECOLS (ALL)"
			if groups != "" {
				clauses += fmt.Sprintf(", RESOLVECONFLICT (%s, %s)", kind, groups)
			}
			if got := decide(t, accounts, clauses, c.before, c.after, held); got != strings.TrimSpace(string(kind)+" "+want) {
				t.Errorf("%s on %q gives %q, want %q", clauses, held, got, want)
			}
		}
		check("", c.held, "refuse "+c.held)
		for _, method := range kind.Methods() {
			switch method {
			case mapping.Overwrite:
				check("(DEFAULT, OVERWRITE)", c.held, overwritten[kind])
			case mapping.IgnoreChange:
				check("(DEFAULT, IGNORE)", c.held, "ignore "+c.held)
			case mapping.DiscardChange:
				check("(DEFAULT, DISCARD)", c.held, "discard "+c.held)
			case mapping.UseDelta:
				check("(sum, USEDELTA, COLS (balance)), (DEFAULT, IGNORE)", later, "UPDATE 1|35|c|10")
			default:
				for i, held := range []string{earlier, tied, later} {
					want := "ignore " + held
					if ranked[method][i] {
						want = "UPDATE " + incoming
					}
					if held == tied {
						want += " tie"
					}
					check(fmt.Sprintf("(DEFAULT, %s (at))", method), held, want)
				}
			}
		}
	}
}

const (
	latest = "RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, USEMAX (at)))"
	bank   = "RESOLVECONFLICT (UPDATEROWEXISTS, (sum, USEDELTA, COLS (balance)), (DEFAULT, USEMAX (at)))"
	exists = "UPDATEROWEXISTS "
)

func TestDecisions(t *testing.T) {
	const serial = "COLMAP (USEDEFAULTS, at = @NUMSTR (@GETENV ('TRANSACTION', 'XID'))), "
	for _, c := range []struct{ why, clauses, before, after, held, want string }{
		{"no conflict", "COMPARECOLS (ALL)", "1|10|NULL|1", "1|15|b|0", "1|10.00|NULL|1", "UPDATE 1|15|b|0"},
		{"NULL is not empty", "COMPARECOLS (ALL)", "1|10|NULL|1", "", "1|10||1", "DELETEROWEXISTS refuse 1|10||1"},
		{"excluded and untouched", "COMPARECOLS (ALLEXCLUDING (note))", "1|10|a|1", "1|15|a|1", "1|10|z|1", "UPDATE 1|15|z|1"},
		{"included", "COMPARECOLS (KEYINCLUDING (note))", "1|10|a|1", "1|15|a|1", "1|10|z|1", exists + "refuse 1|10|z|1"},
		{"not included", "COMPARECOLS (KEYINCLUDING (note))", "1|10|a|1", "1|15|a|1", "1|11|a|1", "UPDATE 1|15|a|1"},
		{"other columns modified", "COMPARECOLS (KEYANDMOD)", "1|10|a|1", "1|15|a|1", "1|10|z|9", "UPDATE 1|15|z|9"},
		{"the same column modified", "COMPARECOLS (KEYANDMOD)", "1|10|a|1", "1|15|a|1", "1|11|a|1", exists + "refuse 1|11|a|1"},
		{"only for deletes", "COMPARECOLS (ON DELETE ALL)", "1|10|a|1", "1|15|a|1", "1|11|z|1", "UPDATE 1|15|a|1"},
		{"a sum is always compared", "COMPARECOLS (KEY), " + bank, "1|10|a|1", "1|15|b|2", "1|11|a|1", exists + "UPDATE 1|16|b|2"},
		{"so is the time", "COMPARECOLS (ALLEXCLUDING (at)), " + latest, "1|10|a|1", "1|10|b|2", "1|10|a|3", exists + "ignore 1|10|a|3"},
		{"equal amounts both count", bank, "1|10|a|1", "1|15|a|1", "1|15|a|1", exists + "UPDATE 1|20|a|1"},
		{"exact", bank, "1|0.10|a|1", "1|0.30|a|1", "1|99999999999999999999.90|a|1", exists + "UPDATE 1|100000000000000000000.10|a|1"},
		{"NULL counts as zero", bank, "1|NULL|a|1", "1|-5|a|1", "1|3|a|1", exists + "UPDATE 1|-2|a|1"},
		{"a sum that is not in conflict", bank, "1|5|a|1", "1|NULL|a|2", "1|5|c|3", exists + "UPDATE 1|NULL|c|3"},
		{"nothing to add", bank, "1|5|a|1", "1|5|b|2", "1|6|c|3", exists + "ignore 1|6|c|3"},
		{"not a number", bank, "1|5|a|1", "1|6|a|1", "1|NaN|a|1", "USEDELTA cannot add to column balance"},
		{"a time may go back without a conflict", latest, "1|5|a|3", "1|5|b|2", "1|5|a|3", "UPDATE 1|5|b|2"},
		{"a new version is whole", latest, "1|5|a|3", "1|6|-|4", "1|5|z|3", "UPDATE 1|6|a|4"},
		{"and so is one that wins", latest, "1|5|a|1", "1|6|-|4", "1|5|z|3", exists + "UPDATE 1|6|a|4"},
		{"a value beats NULL", latest, "1|5|a|1", "1|6|b|2", "1|5|z|NULL", exists + "UPDATE 1|6|b|2"},
		{"NULL beats no value", strings.Replace(latest, "MAX", "MIN", 1), "1|5|a|1", "1|6|b|NULL", "1|5|z|2", exists + "ignore 1|5|z|2"},
		{"the key moves with the winner", bank, "1|5|a|1", "2|6|b|4", "1|7|z|3", exists + "UPDATE 2|8|b|4"},
		{"and stays with the loser", bank, "1|5|a|1", "2|6|b|2", "1|7|z|3", exists + "UPDATE 1|8|z|3"},
		{"a missing row is inserted whole", "RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, OVERWRITE))", "1|5|a|1", "2|6|-|2", "", "UPDATEROWMISSING INSERT 2|6|a|2"},
		{"a record from before ALLCOLS", bank, "1|-|-|-", "1|6|b|2", "1|5|a|1", "the comparison with the target's row needs column balance"},
		{"a computed sum", "COLMAP (id = id, balance = balance * 100, note = note, at = at), " + bank, "1|0.10|a|1", "1|0.25|a|1", "1|40|a|1", exists + "UPDATE 1|55.00|a|1"},
		{"a constant is not compared", "COLMAP (id = id, balance = balance, note = 'east', at = at), COMPARECOLS (ALL)", "1|5|a|1", "1|6|a|1", "1|5|west|1", "UPDATE 1|6|east|1"},
		{"a time without an old value", serial + latest, "1|5|a|1", "1|6|b|1", "1|5|z|4", "UPDATE 1|6|b|5"},
		{"that is outranked", serial + latest, "1|5|a|1", "1|6|b|1", "1|5|z|6", exists + "ignore 1|5|z|6"},
	} {
		if got := decide(t, accounts, c.clauses, c.before, c.after, c.held); !strings.HasPrefix(got, c.want) || got != c.want && strings.Contains(c.want, "|") {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestSpellingsAreNoConflict(t *testing.T) {
	for _, c := range []struct {
		typ                    change.Type
		value, same, different string
	}{
		{change.Type{Kind: change.Decimal}, "1.50", "1.5", "1.51"},
		{change.Type{Kind: change.Float}, "1e+20", "100000000000000000000", "NaN"},
		{change.Type{Kind: change.Float, Size: 4}, "0.1", "0.10000000149011612", "0.1000001"},
		{change.Type{Kind: change.Instant}, "2020-01-01 00:00:00.50", "2020-01-01 00:00:00.5", "infinity"},
		{change.Type{Kind: change.DateTime}, "2020-01-01 00:00:00", "2020-01-01 00:00:00.000", "0000-00-00 00:00:00"},
		{change.Type{Kind: change.Time}, "01:00:00", "01:00:00.0", "01:00:00.000001"},
		{change.Type{Kind: change.String, Fixed: true}, "a  ", "a", "A"},
		{change.Type{Kind: change.String}, "a", "a", " a"},
		{change.Type{Kind: change.JSON}, `{"a":1,"b":[9007199254740993]}`, `{"b": [9007199254740993], "a": 1}`, `{"a":1,"b":[9007199254740992]}`},
	} {
		table := tableOf(true, change.Column{Name: "v", Type: c.typ})
		for held, want := range map[string]string{c.same: "DELETE", c.different: "DELETEROWEXISTS refuse 1|" + c.different} {
			if got := decide(t, table, "COMPARECOLS (ALL)", "1|"+c.value, "", "1|"+held); got != want {
				t.Errorf("%s against %s gives %q, want %q", c.value, held, got, want)
			}
		}
	}
}

func TestTimesRank(t *testing.T) {
	times := []string{"-infinity", "0001-01-01 00:00:00 BC", "2020-01-01 00:00:00", "2020-01-01 00:00:00.000001", "10000-01-01 00:00:00", "infinity"}
	for i, incoming := range times {
		for k, held := range times {
			got := decide(t, tableOf(true, col("at", change.Instant)), "RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMAX (at)))", "", "1|"+incoming, "1|"+held)
			if !strings.HasSuffix(got, " 1|"+times[max(i, k)]) {
				t.Errorf("%s against %s gives %q", incoming, held, got)
			}
		}
	}
}

func TestRulesThatDoNotFit(t *testing.T) {
	const update, fix = "RESOLVECONFLICT (UPDATEROWEXISTS, ", "ADD TRANDATA s.t ALLCOLS"
	keysOnly, keyless := tableOf(false, accounts.Columns[1:]...), tableOf(true, accounts.Columns[1:]...)
	keyless.Key = nil
	odd := tableOf(true, col("balance", change.Float), col("at", change.JSON))
	for _, c := range []struct {
		table         *change.Table
		clauses, want string
	}{
		{accounts, "COMPARECOLS (KEYINCLUDING (nope))", `"nope"`},
		{accounts, update + "(DEFAULT, USEMAX (nope)))", `"nope"`},
		{accounts, "COLSEXCEPT (balance), " + bank, `"balance"`},
		{accounts, update + "(a, USEDELTA, COLS (balance)))", "no method covers column note"},
		{accounts, update + "(a, USEDELTA, COLS (balance)), (b, IGNORE, COLS (BALANCE)))", "column balance is in COLS twice"},
		{accounts, update + "(a, USEDELTA, COLS (id)))", "in the key"},
		{accounts, update + "(DEFAULT, USEDELTA))", "column note is neither"},
		{accounts, "COLMAP (USEDEFAULTS, balance = 1), " + bank, "USEDELTA needs the old value"},
		{accounts, "COLMAP (USEDEFAULTS, note = 'a'), COMPARECOLS (KEYINCLUDING (note))", "COMPARECOLS needs the old value"},
		{odd, update + "(a, USEDELTA, COLS (balance)), (DEFAULT, IGNORE))", "column balance is neither"},
		{odd, latest, "has no order"},
		{keyless, latest, "need a key"},
		{keysOnly, "COMPARECOLS (ON DELETE ALL)", fix},
		{keysOnly, bank, fix},
		{keysOnly, "RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, OVERWRITE))", fix},
		{keysOnly, "RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMAX (at))), RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, IGNORE))", "<nil>"},
	} {
		if _, _, err := compile(t, c.table, c.clauses); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gives %v, want %s", c.clauses, err, c.want)
		}
	}
}
