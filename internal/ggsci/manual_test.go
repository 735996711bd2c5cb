package ggsci

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the list of commands in docs/reference/ggsci.md")

func TestManualListsTheCommands(t *testing.T) {
	const path, heading = "../../docs/reference/ggsci.md", "| Command | What it does |\n|---|---|\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want := heading
	for _, cmd := range commands() {
		if cmd.refusal == "" {
			want += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(cmd.syntax(), "|", `\|`), cmd.summary)
		}
	}
	table := regexp.MustCompile(regexp.QuoteMeta(heading) + `(?:\|.*\n)*`)
	if *update {
		page = table.ReplaceAllLiteral(page, []byte(want))
		if err := os.WriteFile(path, page, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(table.Find(page)) != want {
		t.Error("docs/reference/ggsci.md is out of date. Run: go test ./internal/ggsci -update")
	}
}

func TestHelpExplainsEveryCommand(t *testing.T) {
	h := newHome(t, nil)
	for _, cmd := range commands() {
		if out, err := run(t, h, "help "+cmd.name); err != nil || !strings.Contains(out, cmd.summary+cmd.refusal) {
			t.Errorf("HELP %s: %v in:\n%s", cmd.name, err, out)
		}
	}
	if out, err := run(t, h, "help alter replicat\nhelp grouptransops"); err != nil || !strings.Contains(out, "UNDO") || !strings.Contains(out, "GROUPTRANSOPS") {
		t.Errorf("%v in:\n%s", err, out)
	}
}
