package fullschema

import (
	"slices"
	"strings"
	"testing"
)

func TestParseKeepsStatementsWhole(t *testing.T) {
	statements := []string{
		"CREATE FUNCTION \"s\".\"f\"() RETURNS integer\n    AS $_$ a; $$\n-- Name: t; Type: TABLE; Schema: s; Owner: o\n$_$",
		"CREATE FUNCTION \"s\".\"g\"(integer) RETURNS integer\n    BEGIN ATOMIC\n SELECT $1;\n SELECT '\nEND;';\nEND",
		`CREATE RULE "a;""b" AS ON DELETE TO "s"."t" DO ( NOTIFY "x";` + "\n NOTIFY \"y\";\n)",
		`COMMENT ON TABLE "s"."t" IS 'it''s;` + "\n\\q'",
	}
	script := "\\restrict key\nSET lock_timeout = 0;\n--\n-- Name: x; Type: FUNCTION; Schema: s; Owner: o\n--\n\n" + strings.Join(statements, ";\n\n") + ";\n" +
		"SET default_tablespace = '';\n-- Name: strait_x; Type: EVENT TRIGGER; Schema: -; Owner: o\nCREATE EVENT TRIGGER \"strait_x\" ON \"sql_drop\";\n\\unrestrict key\n"
	entries, err := parse(script)
	if err != nil || len(entries) != 1 || entries[0].heading != (heading{"FUNCTION", "s", "x"}) || !slices.Equal(entries[0].statements, statements) {
		t.Errorf("got %q, %v", entries, err)
	}
	beginning, _, _ := strings.Cut(script, "a; $$")
	if _, err := parse(beginning); err == nil {
		t.Error("a script that was cut short passed")
	}
}
