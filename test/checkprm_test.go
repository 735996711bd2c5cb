package test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"strait/internal/home"
	"strait/internal/testkit"
)

// checkprm writes pairs of a path and its text to an empty directory, and checks the first file from there.
func checkprm(t *testing.T, pairs ...string) testkit.Result {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(dir, pair[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(pair[1]), 0o600))
	}
	cmd := straitBinary(t).Command(t.Context(), "", "checkprm", pairs[0])
	cmd.Dir = dir
	process, err := testkit.Start(cmd)
	must(t, err)
	result := finish(t, process)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("checkprm left files behind: %v, %v", entries, err)
	}
	return result
}

func TestCheckprmAcceptsAFileWithWarnings(t *testing.T) {
	t.Parallel()
	result := checkprm(t,
		"ogg/dirprm/cap1.prm", "\uFEFFextract cap1\r\nuseridalias src\r\nexttrail ./dirdat/aa\r\nobey ./dirprm/tables.oby",
		"ogg/dirprm/tables.oby", "TABLE public.*;\n  UPDATERECORDFORMAT COMPACT\n")
	want := "ogg/dirprm/tables.oby:2:3: warning: UPDATERECORDFORMAT does nothing. Strait has one trail format, its own.\n" +
		"ogg/dirprm/cap1.prm is valid for Extract.\n"
	if result.ExitCode != 0 || result.Output() != want {
		t.Errorf("want:\n%sbut %s", want, result)
	}
}

func TestCheckprmReportsEveryError(t *testing.T) {
	t.Parallel()
	result := checkprm(t, "app1.prm", "REPLICAT app1\nUSERID gg, PASWORD hunter2\nSHOWSYNTAX\nGROUPTRANSOP 10\nMAP a.*, TARGET b.*\n")
	want := []string{
		"app1.prm:2:12: this word is not expected in USERID. Did you mean PASSWORD?",
		"app1.prm:3:1: SHOWSYNTAX is refused. This version does not pause to show its SQL.",
		`app1.prm:4:1: "GROUPTRANSOP" is not a parameter. Did you mean GROUPTRANSOPS?`,
		"app1.prm:5:1: MAP must end with a semicolon",
		"strait: app1.prm is not valid",
	}
	lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
	if result.ExitCode != 1 || result.Stdout != "" || !slices.EqualFunc(lines, want, strings.HasPrefix) {
		t.Errorf("want:\n%s\nbut %s", strings.Join(want, "\n"), result)
	}
}

// Logins without a URL reach real servers, with a password that a URL would have to escape.
func TestParameterLoginsWithoutURLs(t *testing.T) {
	t.Parallel()
	const password = `a#b;c @:/?&%+=`
	p := newPair(t, asOwner) // a role of its own, whose password may change
	p.source.Exec(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)`)
	p.source.AsSuperuser().Exec(`ALTER ROLE ` + p.source.role + ` PASSWORD '` + password + `'`)
	source, err := url.Parse(p.source.URL())
	must(t, err)
	target, err := url.Parse(p.target.URL())
	must(t, err)
	h := home.Home(p.home)
	must(t, h.Create())
	for path, text := range map[string]string{
		"odbc.ini": fmt.Sprintf("[shop]\nHostName=%s\nPortNumber=%s\nDatabase=%s\nLogonID=%s\nPassword=%s\n",
			source.Hostname(), source.Port(), p.source.name, p.source.role, password),
		"dirprm/unload.prm": "SOURCEISTABLE\nSOURCEDB shop\nEXTFILE ./dirdat/ld\nTABLE t;\n",
		"dirprm/load.prm": fmt.Sprintf("SPECIALRUN\nEND RUNTIME\nSETENV (PGPASSWORD = '%s')\nTARGETDB %s@%s, USERID %s\nEXTFILE ./dirdat/ld\nCREATETABLES\nMAP t, TARGET t;\n",
			p.target.password, p.target.name, target.Host, p.target.role),
	} {
		must(t, os.WriteFile(h.Path(path), []byte(text), 0o600))
	}
	p.mustStrait("extract", "paramfile", h.ParamFile("unload"))
	p.mustStrait("replicat", "paramfile", h.ParamFile("load"))
	if rows := p.target.Int(`SELECT count(*) FROM t`); rows != 2 {
		t.Errorf("the target has %d rows, want 2", rows)
	}
}
