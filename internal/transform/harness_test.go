package transform

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/params"
	"strait/internal/testkit"
)

// plainDialect writes values in their neutral form.
type plainDialect struct{ neutral.Dialect }

func (plainDialect) ToNeutral(change.Column) (neutral.Convert, error) { return nil, nil }

var types = map[string]change.Type{
	"int": {Kind: change.Integer, Size: 8}, "short": {Kind: change.String, Size: 20}, "long": {Kind: change.String},
}

// define reads "*id:int name:short !note:long", where * marks the key and ! NOT NULL. The default type is short.
func define(name, columns string) *change.Table {
	t := &change.Table{Name: change.TableName{Schema: "s", Name: name}}
	for i, word := range strings.Fields(columns) {
		column, kind, _ := strings.Cut(word+":short", ":")
		kind, _, _ = strings.Cut(kind, ":")
		if column[0] == '*' {
			t.Key = append(t.Key, i)
		}
		bare := strings.TrimLeft(column, "*!")
		t.Columns = append(t.Columns, change.Column{Name: bare, Type: types[kind], NotNull: bare != column})
	}
	return t
}

func whole(t *change.Table) *change.Table {
	t.FullBefore = true
	return t
}

// row reads "1,a,NULL,-", where - is absent.
func row(text string) (r change.Row) {
	for word := range strings.SplitSeq(text, ",") {
		r = r.Append(testkit.Value(word))
	}
	return r
}

func showRow(r change.Row) string {
	var words []string
	for _, v := range r.Values(nil) {
		words = append(words, [...]string{change.Absent: "-", change.Null: "NULL", change.Present: string(v.Data)}[v.State])
	}
	return strings.Join(words, ",")
}

// record reads "I new", "L new" (loaded), "U new", "U old>new", "D old", "T" and "B" (a load's begin).
func record(table *change.Table, text string) *change.Record {
	op, rows, _ := strings.Cut(text, " ")
	r := &change.Record{Table: table, Loaded: op == "L", Op: map[string]change.Op{
		"I": change.OpInsert, "L": change.OpInsert, "U": change.OpUpdate, "D": change.OpDelete, "T": change.OpTruncate, "B": change.OpLoadBegin,
	}[op]}
	switch before, after, both := strings.Cut(rows, ">"); {
	case both:
		r.Before, r.After = row(before), row(after)
	case op == "D":
		r.Before = row(rows)
	case rows != "":
		r.After = row(rows)
	}
	return r
}

func show(r *change.Record) string {
	op := map[change.Op]string{change.OpInsert: "I", change.OpUpdate: "U", change.OpDelete: "D", change.OpTruncate: "T", change.OpLoadBegin: "B"}[r.Op]
	if r.Loaded {
		op = "L"
	}
	text := strings.TrimSpace(op + " " + strings.Trim(showRow(r.Before)+">"+showRow(r.After), ">"))
	for tag, value := range r.Attrs.All() {
		if tag == change.AttrCascades {
			value = []byte("cascades")
		}
		text += " " + strings.ReplaceAll(string(value), "\x00", "=")
	}
	return text
}

// showTable is the reverse of define, without types.
func showTable(t *change.Table) string {
	words := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		words[i] = c.Name
	}
	for _, k := range t.Key {
		words[k] = "*" + words[k]
	}
	return strings.Join(words, " ")
}

func read(t testing.TB, text string) *params.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "group.prm")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := params.Load(path, ".", params.Any)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func siteOf(maps mapping.Maps) Site {
	return Site{Source: change.Database{DefaultSchema: "s"}, Dialect: plainDialect{}, Group: "APP", Maps: maps}
}

func replicat(t testing.TB, statements string) Site {
	t.Helper()
	return siteOf(read(t, "REPLICAT app\nUSERIDALIAS a\n"+statements).Replicat.Maps)
}

func extract(t testing.TB, statements string) *Tables {
	t.Helper()
	x := read(t, "EXTRACT cap\nUSERIDALIAS a\nEXTTRAIL aa\n"+statements).Extract
	return NewTables(x.Rules, x.Tables, siteOf(mapping.Maps{}), expr.FactTime)
}

// statement makes a MAP from "switches | clauses".
func statement(rule string) string {
	switches, clauses, found := strings.Cut(rule, "|")
	if !found {
		switches, clauses = "", rule
	}
	return fmt.Sprintf("%s\nMAP src, TARGET dst, %s;", strings.Join(strings.Fields(switches), "\n"), clauses)
}

// firstLeg compiles the first of the rules that cover a table.
func firstLeg(site Site, source, target *change.Table) (*Leg, error) {
	named := site.Maps.Targets("s", source)[0]
	return Compile(&site.Maps.Maps[named.Rule], named, target, site)
}

func mustLeg(t testing.TB, rule string, source, target *change.Table) *Leg {
	t.Helper()
	leg, err := firstLeg(replicat(t, statement(rule)), source, target)
	if err != nil {
		t.Fatalf("%s: %v", rule, err)
	}
	return leg
}

func requireError(t *testing.T, what string, err error, phrase string) {
	t.Helper()
	if (phrase == "") != (err == nil) || err != nil && !strings.Contains(err.Error(), phrase) {
		t.Errorf("%s\n got error %v\nwant %q", what, err, phrase)
	}
}
