package params

import (
	"strings"
	"testing"

	"strait/internal/change"
)

func TestDDLClausesChooseChanges(t *testing.T) {
	orders, scratch := change.TableName{Schema: "public", Name: "orders"}, change.TableName{Schema: "public", Name: "tmp_1"}
	plain := &change.Outline{Columns: []change.OutlineColumn{{Column: change.Column{Name: "id"}}}}
	indexed := &change.Outline{Columns: plain.Columns, Indexes: []change.Index{{Name: "i", Columns: []string{"id"}}}}
	changes := []struct {
		name string
		change.Alteration
	}{
		{"create", change.Alteration{Table: scratch, Create: new(change.Blueprint)}},
		{"drop", change.Alteration{Table: orders, Drop: true}},
		{"rename", change.Alteration{Table: orders, Rename: scratch}},
		{"column", change.Alteration{Table: orders, Before: plain, After: new(change.Outline), Statements: []change.Statement{{SQL: "ALTER TABLE orders DROP COLUMN id"}}}},
		{"index", change.Alteration{Table: orders, Before: plain, After: indexed}},
		{"unindex", change.Alteration{Table: orders, Before: indexed, After: plain}},
	}
	for line, want := range map[string]string{
		"DDL":                 "create drop rename column index unindex",
		"ddl include mapped;": "create drop rename column index unindex",
		"DDL INCLUDE ALL, EXCLUDE OPTYPE DROP OBJTYPE 'TABLE'":         "create rename column index unindex",
		"DDL &\r\nINCLUDE MAPPED &\r\nEXCLUDE OBJNAME public.TMP_*":    "drop column index unindex",
		"DDL INCLUDE OBJTYPE 'index' INCLUDE OPTYPE create":            "create index unindex",
		"DDL INCLUDE OPTYPE ALTER":                                     "rename column",
		"DDL INCLUDE MAPPED EXCLUDE INSTR 'drop column' EXCLUDE OTHER": "create drop rename index unindex",
	} {
		process := mustLoad(t, "a", leastExtract+line).Process
		var taken []string
		for _, c := range changes {
			if process.DDL && process.DDLRules.Takes(&c.Alteration, "public") {
				taken = append(taken, c.name)
			}
		}
		if got := strings.Join(taken, " "); got != want {
			t.Errorf("%q takes %q, want %q", line, got, want)
		}
	}
}

func TestDDLMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"DDL MAPPED":                            "a:5:5: MAPPED needs INCLUDE or EXCLUDE before it",
		"DDL EXCLUDE OPTYPE DROP":               "a:5:1: DDL has no INCLUDE",
		"DDL INCLUDE OBJTYPE 'VIEW'":            "a:5:21: OBJTYPE takes one of TABLE, INDEX",
		"DDL INCLUDE OPTYPE DROP OPTYPE CREATE": "a:5:25: a clause takes one OPTYPE",
		"DDL INCLUDE INSTRCOMMENTS 'x'":         "a:5:13: INSTRCOMMENTS is refused",
		"DDL\nDDL":                              "a:6:1: only one DDL",
	} {
		requireDiagnostics(t, loadErrors(t, "a", leastExtract+line), want)
	}
	requireDiagnostics(t, mustLoad(t, "a", leastExtract+"DDL INCLUDE UNMAPPED").Warnings, "a:5:13: INCLUDE UNMAPPED does nothing")
}
