package transform

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/expr"
)

func TestTableStatements(t *testing.T) {
	for _, c := range []struct {
		statements, table string
		partial           bool
		steps             []string
	}{
		{"TABLE src, GETBEFORECOLS (ON UPDATE ALL, ON DELETE KEY);", "*id region qty", false, []string{"U 1,e,5>1,w,6 => U 1,e,5>1,w,6"}},
		{"TABLE src;\nTABLE s.*;", "*id region qty", false, []string{"I 1,e,5 => I 1,e,5"}},
		{"TABLE s.*;\nTABLE src, COLSEXCEPT (region);", "*id qty", false, []string{"L 1,e,5 => L 1,5", "U 1,e,5>1,w,6 => U 1,5>1,6", "B => B", "T => T"}},
		{"TABLE src, COLS (region), KEYCOLS (region);", "*region", false, []string{"D 1,e,5 => D e"}},
		{"TABLE src, COLS (id), WHERE (qty > 1);", "*id", true, []string{"L 1,e,1 => ", "U 1,e,1>1,e,2 => I 1", "U 1,e,2>1,e,1 => D 1"}},
		{"IGNOREDELETES\nTABLE src;", "*id region qty", true, []string{"D 1,e,1 => ", "I 1,e,1 => I 1,e,1"}},
		{"IGNOREDELETES\nTABLE s.*;\nGETDELETES\nTABLE src;", "*id region qty", false, []string{"D 1,e,1 => D 1,e,1"}},
		{"TABLE src, TOKENS (tk-site = 'x', area = @STRUP (region));", "*id region qty", false,
			[]string{"I 1,e,1 => I 1,e,1 tk-site=x area=E", "D 1,NULL,1 => D 1,NULL,1 tk-site=x", "T => T tk-site=x"}},
	} {
		tables, source := extract(t, c.statements), whole(define("src", orders))
		for _, step := range c.steps {
			in, want, _ := strings.Cut(step, " => ")
			got := ""
			result, err := tables.Apply(record(source, in), &expr.Header{})
			if result != nil {
				if got = show(result); showTable(result.Table) != c.table || result.Table.Partial != c.partial {
					t.Errorf("%s gives the table %q, partial: %v", c.statements, showTable(result.Table), result.Table.Partial)
				}
			}
			if got != want || err != nil {
				t.Errorf("%s\n%s gives %q and the error %v, want %q", c.statements, in, got, err, want)
			}
		}
	}
}

func TestTableStatementsThatAreRefused(t *testing.T) {
	for statements, want := range map[string]string{
		"TABLE src, COLSEXCEPT (id);":                                  "column id, which is in the table's key",
		"TABLE src, GETBEFORECOLS (ON DELETE KEYINCLUDING (qty));":     allColumns,
		"TABLE src, GETBEFORECOLS (ON UPDATE ALLEXCLUDING (nothing));": "GETBEFORECOLS",
		"TABLE src, COLS (id), GETBEFORECOLS (KEYINCLUDING (qty));":    "leaves out",
		"TABLE src, COLSEXCEPT (nothing);":                             "COLSEXCEPT",
		"TABLE src, COLSEXCEPT (qty), KEYCOLS (qty);":                  "KEYCOLS names qty",
		"TABLE src, KEYCOLS (qty);":                                    allColumns,
		"TABLE src, WHERE (qty > 1);":                                  allColumns,
		"TABLE src, TOKENS (q = qty);":                                 allColumns,
		"TABLE src, TOKENS (c = @GETENV ('TRANSACTION', 'CSN'));":      "not known at this stage",
		"TABLE src, WHERE (id = 1);\nTABLE s.src, WHERE (id = 2);":     "captured only once",
		"TABLE s.*, COLSEXCEPT (qty);\nTABLE src, WHERE (id = 2);":     "would capture them",
		"TABLE s.*, COLSEXCEPT (qty);\nTABLE sr*, COLSEXCEPT (qty);":   "",
	} {
		requireError(t, statements, extract(t, statements).Check(define("src", orders)), want)
	}
}

func ordersOutline() change.Outline {
	table := define("src", orders)
	o := change.Outline{
		Name: table.Name, PrimaryKey: []string{"id"},
		Indexes:     []change.Index{{Name: "by_qty", Columns: []string{"qty"}, Unique: true}, {Name: "both", Columns: []string{"region", "qty"}}},
		ForeignKeys: []change.ForeignKey{{Name: "to_region", Columns: []string{"region"}, Parent: change.TableName{Schema: "s", Name: "regions"}, ParentColumns: []string{"code"}}},
	}
	for _, c := range table.Columns {
		o.Columns = append(o.Columns, change.OutlineColumn{Column: c})
	}
	return o
}

func showOutline(o change.Outline) string {
	var columns []string
	for _, c := range o.Columns {
		columns = append(columns, c.Name)
	}
	return fmt.Sprint(columns, o.PrimaryKey, o.Indexes, len(o.ForeignKeys))
}

func TestBlueprintsCreateOnlyWhatRemains(t *testing.T) {
	body, err := json.Marshal(change.Blueprint{Table: ordersOutline().Name, Outline: ordersOutline(), BeforeRows: []change.Statement{{SQL: "CREATE TABLE"}}})
	if err != nil {
		t.Fatal(err)
	}
	for statements, want := range map[string]string{
		"TABLE src, WHERE (id > 1);":                     "native",
		"TABLE src, COLSEXCEPT (region);":                "[id qty] [id] [{by_qty [qty] true}] 0",
		"TABLE src, COLS (qty), KEYCOLS (qty);":          "[qty] [qty] [{by_qty [qty] true}] 0",
		"TABLE src;\nTABLE regions, WHERE (code = 'e');": "[id region qty] [id] [{by_qty [qty] true} {both [region qty] false}] 0",
	} {
		r, err := extract(t, statements).Apply(&change.Record{Op: change.OpCreate, Attrs: change.Attrs{}.With(change.AttrBody, body)}, nil)
		var b change.Blueprint
		if err != nil || json.Unmarshal(r.Attrs.Get(change.AttrBody), &b) != nil {
			t.Fatalf("%s: %v", statements, err)
		}
		got := showOutline(b.Outline)
		if len(b.BeforeRows) > 0 {
			got = "native"
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", statements, got, want)
		}
	}
}

func TestOutlinesForMaps(t *testing.T) {
	for rule, want := range map[string]string{
		"COLMAP (USEDEFAULTS, area = region)": "[id qty area] [id] [{by_qty [qty] true} {both [area qty] false}] 1",
		"COLMAP (no = id)":                    "[no] [no] [] 0",
		"INSERTALLRECORDS, COLS (id, qty)":    "[id qty] [] [{by_qty [qty] false}] 0",
		"COLMAP (USEDEFAULTS, site = 'x')":    "Create the table by hand",
		"COLMAP (USEDEFAULTS, qty = qty+1)":   "Create the table by hand",
	} {
		o, err := Outline(replicat(t, statement(rule)).Maps.Maps[0].Shape, ordersOutline())
		if err != nil {
			requireError(t, rule, err, want)
		} else if got := showOutline(o); got != want {
			t.Errorf("%s\n got %s\nwant %s", rule, got, want)
		}
	}
}
