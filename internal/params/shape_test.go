package params

import (
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/mapping"
)

func TestClausesOfMap(t *testing.T) {
	file, err := load(t, "a", leastReplicat+`ignoredeletes
GETUPDATEBEFORES
MAP a, target b, colsexcept (ssn, "Odd, ""name"""), KeyCols(id),
  COLMAP (usedefaults, -- a comment
    total=@IF (a > 1, 'x, y;', 2),
    "B" = b),
  WHERE (a = 1), FILTER (on insert, ON UPDATE, a \ 2, RAISEERROR 9001),
  INSERTALLRECORDS, onreload keep;
GETDELETES
MAP c, TARGET d;`)
	if err != nil {
		t.Fatal(err)
	}
	rules, deletes := file.Replicat.Maps.Maps, mapping.Ops(0).With(change.OpDelete, true)
	requireEqual(t, rules[len(rules)-2].Shape, mapping.Shape{
		Columns: []mapping.ColumnName{{Name: "ssn"}, {Name: `Odd, "name"`, Quoted: true}}, Except: true, Key: []mapping.ColumnName{{Name: "id"}},
		UseDefaults: true, Assignments: []mapping.Assignment{
			{Column: mapping.ColumnName{Name: "total"}, Expression: "@IF (a > 1, 'x, y;', 2)"}, {Column: mapping.ColumnName{Name: "B", Quoted: true}, Expression: "b"},
		},
		Filters:  []mapping.Filter{{Where: true, Expression: "a = 1"}, {Expression: `a \ 2`, Exempt: deletes, Raise: 9001}},
		OnReload: mapping.ReloadKeeps, Switches: mapping.Switches{Ignored: deletes, InsertAll: true, UpdateBefores: true},
	})
	requireEqual(t, []bool{rules[0].Shape.Plain(), rules[len(rules)-1].Shape.Plain()}, []bool{true, true})
}

// In each case, ^ stands before the place of the error.
func TestWrongClauses(t *testing.T) {
	const mapped, table = leastReplicat + "MAP x, TARGET y, ", leastExtract + "TABLE x, "
	for text, want := range map[string]string{
		mapped + "^COLS a;":                                               "COLS needs parentheses",
		mapped + "^COLMAP ();":                                            "COLMAP is empty",
		mapped + "COLS (a), ^COLSEXCEPT (b);":                             "MAP takes only one COLS or COLSEXCEPT",
		mapped + "KEYCOLS (a, ^a);":                                       "column a is named twice",
		mapped + "COLS (^'a');":                                           `"'a'" is not a column's name`,
		mapped + "COLMAP (a = 1,\n  ^b);":                                 "b needs = and an expression",
		mapped + "COLMAP (a ^=, b = 1);":                                  "an expression is missing",
		mapped + "COLMAP (a = 'é' ,\n b =  1 +\n  2*^@NO (1));":           "",
		mapped + "^FILTER (ON UPDATE);":                                   "FILTER needs an expression",
		mapped + "FILTER (a > 1, ^b > 1);":                                "FILTER takes one expression",
		mapped + "^FILTER (ON INSERT, IGNORE INSERT, a);":                 "this FILTER ignores every operation",
		mapped + "FILTER (a, RAISEERROR ^x);":                             "MAP needs a whole number",
		mapped + "WHERE (a = 1, ^b = 2);":                                 `"b" is not expected`,
		mapped + "^ONRELOAD;":                                             "ONRELOAD needs TRUNCATE or KEEP",
		mapped + "^TOKENS (a = 1);":                                       "TOKENS is refused",
		mapped + "COLS (a);\n^MAP x, TARGET y;":                           "an earlier MAP sends x to y too",
		table + "FILTER (a, ^RAISEERROR 1);":                              "RAISEERROR is for MAP",
		table + "TOKENS (a = 1, ^A = 2);":                                 "token A is named twice",
		leastExtract + "^INSERTALLRECORDS":                                "INSERTALLRECORDS is a parameter for Replicat",
		leastReplicat + "INSERTDELETES\nUPDATEDELETES\n^MAP x, TARGET y;": "INSERTDELETES and UPDATEDELETES both hold",
	} {
		before, after, _ := strings.Cut(text, "^")
		lines := strings.Split(before, "\n")
		place := Diagnostic{File: "a", Line: len(lines), Column: len([]rune(lines[len(lines)-1])) + 1, Text: want}
		requireDiagnostics(t, loadErrors(t, "a", before+after), place.String())
	}
}
