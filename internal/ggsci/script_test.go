package ggsci

import (
	"os"
	"slices"
	"strings"
	"testing"

	"strait/internal/home"
)

func newHome(t *testing.T, files map[string]string) home.Home {
	t.Setenv("STRAIT_KEY_FILE", "")
	h := home.Home(t.TempDir())
	if err := h.Create(); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(h.Path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func run(t *testing.T, h home.Home, commands string) (string, error) {
	var out strings.Builder
	err := RunScript(t.Context(), h, strings.NewReader(commands), &out)
	return out.String(), err
}

func TestPipedOutputHasTheShapeThatScriptsRead(t *testing.T) {
	out, err := run(t, newHome(t, nil), "info mgr\nexit\ninfo all\n")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 15 {
		t.Fatalf("%v in:\n%s", err, out)
	}
	if strings.Fields(lines[1])[5] != "Databases" || !strings.HasPrefix(lines[2], "Version ") || !strings.HasSuffix(lines[10], ") 1> ") ||
		!slices.Equal(lines[11:14], []string{"Manager is DOWN!", "", ""}) || !strings.HasSuffix(lines[14], ") 2> ") {
		t.Errorf("got:\n%s", out)
	}
}

func TestScriptGoesOnAndThenFails(t *testing.T) {
	out, err := run(t, newHome(t, map[string]string{"a.oby": "\ninfo nosuch\nstatus mgr"}), "obey a.oby\nnonsense\ninfo mgr\n!\n")
	if err == nil || err.Error() != "2 of 6 commands failed" || strings.Count(out, "DOWN") != 3 || !strings.Contains(out, "ERROR: a.oby:2: group NOSUCH does not exist.") {
		t.Errorf("%v in:\n%s", err, out)
	}
}

func TestObeyNesting(t *testing.T) {
	h := newHome(t, map[string]string{"self": "info mgr\nobey self\nobey self\n"})
	if out, err := run(t, h, "obey self"); err == nil || strings.Count(out, "DOWN") != 1 || !strings.Contains(out, "only after ALLOWNESTED") {
		t.Errorf("%v in:\n%s", err, out)
	}
	if out, err := run(t, h, "allownested\nobey self"); err == nil || strings.Count(out, "DOWN") != 16 || !strings.Contains(out, "more than 16 deep") {
		t.Errorf("%v in:\n%s", err, out)
	}
}

func TestAuditEchoAndHistoryHoldNoPassword(t *testing.T) {
	const add = "alter credentialstore add user x://u:SECRET@h/d, password SECRET, alias a\n"
	h := newHome(t, map[string]string{"a.oby": add + "dblogin userid u pasword SECRET\n"})
	out, _ := run(t, h, "obey a.oby\n"+add+"!\nhistory\ninfo credentialstore\nview ggsevt\n")
	if strings.Contains(out, "SECRET") || strings.Count(out, "OGG-00987") != 3 || !strings.Contains(out, "Userid: x://u:********@h/d") {
		t.Errorf("got:\n%s", out)
	}
}

func TestCompletion(t *testing.T) {
	h := newHome(t, map[string]string{"dirchk/CAP1.cpe": "", "dirchk/CAT.cpr": ""})
	for line, want := range map[string]string{
		"sta":                     "start stats status ",
		"INFO C":                  "CAP1 CAT CHAIN CHECKPOINTTABLE CREDENTIALSTORE ",
		"stop replicat c":         "cat ",
		"start cat, a":            "aftercsn afterscn atcsn ",
		"view report ":            "cap1 cat mgr ",
		"add exttrail a extract ": "cap1 ",
		"dblogin password ":       "",
	} {
		if _, got := complete(h, line); strings.Join(got, "") != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestAnyKindOfSpaceSeparatesWords(t *testing.T) {
	pasted := func(text string) string { return strings.NewReplacer(" ", "\u00a0", "_", " ").Replace(text) }
	h := newHome(t, map[string]string{"dirprm/a.prm": pasted("USERID u, PASSWORD SECRET\nUSERID u/SECRET\n")})
	out, err := run(t, h, pasted("rem a note\nalter credentialstore add user u &\npassword SECRET alias 'a b_c'\nview params a\nhistory\nview ggsevt\n"))
	if err != nil || strings.Contains(out, "SECRET") {
		t.Errorf("%v in:\n%s", err, out)
	}
	store, err := h.Credentials()
	if stored, _ := store.Find(home.Alias{Name: "a\u00a0b c"}); err != nil || stored.Password != "SECRET" {
		t.Errorf("stored %+v, %v", store, err)
	}
	if c, _ := parse(pasted("pair join h:1 code SECRET")); strings.Contains(c.public, "SECRET") {
		t.Errorf("shown as %s", c.public)
	}
}

func TestOnlyCommentsMayBeInAnotherEncoding(t *testing.T) {
	h := newHome(t, nil)
	const add = "alter credentialstore add user u password "
	out, err := run(t, h, "-- caf\xe9\n"+add+"caf\xe9\n"+add+"cafe\x00\ninfo mgr -- caf\xe9\n")
	if err == nil || err.Error() != "2 of 3 commands failed" || strings.Count(out, "not UTF-8") != 2 {
		t.Errorf("%v in:\n%s", err, out)
	}
	if store, _ := h.Credentials(); len(store) > 0 {
		t.Errorf("stored %+v", store)
	}
}
