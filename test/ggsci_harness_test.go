package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"strait/internal/testkit"
)

// console operates a home by piping commands to GGSCI. Whatever the test is about, it fails if a password turns up
// in the output, or in a file of the home that the test did not put it in.
type console struct {
	managedHome
	program []string
	env     []string
	// ownSecrets are the files that the test has written a password into.
	ownSecrets map[string]bool
}

func newConsole(t *testing.T, options ...pairOption) *console {
	t.Helper()
	return consoleOf(manage(newPair(t, options...)))
}

func consoleOf(m managedHome) *console {
	t := m.t
	t.Helper()
	c := &console{managedHome: m, program: []string{string(straitBinary(t)), "ggsci"}, ownSecrets: map[string]bool{}}
	t.Cleanup(func() {
		must(t, filepath.WalkDir(c.home, func(path string, entry fs.DirEntry, _ error) error {
			if name, _ := filepath.Rel(c.home, path); entry != nil && entry.Type().IsRegular() && !c.ownSecrets[name] {
				c.requireNoPassword(name, c.read(name))
			}
			return nil
		}))
	})
	return c
}

// newSite has Manager running, the aliases src and tgt, and on both sides the tables a and b. As a has no key, a
// change that is applied twice shows there.
func newSite(t *testing.T, options ...pairOption) *console {
	t.Helper()
	c := newConsole(t, options...)
	c.execBoth(`CREATE TABLE a (n int); CREATE TABLE b (n int PRIMARY KEY)`)
	c.run(storeLogin(c.source, "src"), storeLogin(c.target, "tgt"), "DBLOGIN USERIDALIAS src", "ADD TRANDATA public.*", "START MANAGER")
	return c
}

// newChain is newSite with CAP1 and APP1 running.
func newChain(t *testing.T, options ...pairOption) *console {
	t.Helper()
	c := newSite(t, options...)
	c.writeExtract("TABLE public.*;")
	c.writeReplicat()
	c.run(addExtract, addTrail, addReplicat, "START ER *")
	c.wait()
	return c
}

const (
	addExtract  = "ADD EXTRACT cap1, TRANLOG, BEGIN NOW"
	addTrail    = "ADD EXTTRAIL ./dirdat/aa, EXTRACT cap1"
	addReplicat = "ADD REPLICAT app1, EXTTRAIL ./dirdat/aa"
	mapAll      = "MAP public.*, TARGET public.*;"
)

func userAtAddress(d *database) string {
	return fmt.Sprintf("%s@127.0.0.1:%d/%s", d.role, d.server.Port(), d.name)
}

func storeLogin(d *database, alias string) string {
	return fmt.Sprintf("ALTER CREDENTIALSTORE ADD USER %s, PASSWORD %s, ALIAS %s", userAtAddress(d), d.password, alias)
}

func (c *console) writeExtract(lines ...string) {
	c.t.Helper()
	c.write("dirprm/cap1.prm", append([]string{"EXTRACT cap1", "USERIDALIAS src", "EXTTRAIL ./dirdat/aa"}, lines...)...)
}

func (c *console) writeReplicat(lines ...string) {
	c.t.Helper()
	c.write("dirprm/app1.prm", append([]string{"REPLICAT app1", "USERIDALIAS tgt", mapAll}, lines...)...)
}

func (c *console) requireNoPassword(where, text string) {
	c.t.Helper()
	if strings.Contains(text, c.source.password) || strings.Contains(text, c.target.password) {
		c.t.Errorf("a password is in %s:\n%s", where, text)
	}
}

// pipe runs one session, and leaves the exit code for the caller to judge.
func (c *console) pipe(commands ...string) testkit.Result {
	c.t.Helper()
	cmd := testkit.Binary(c.program[0]).Command(c.t.Context(), c.home, c.program[1:]...)
	cmd.Env, cmd.Stdin = append(cmd.Env, c.env...), strings.NewReader(strings.Join(commands, "\n")+"\n")
	process, err := testkit.Start(cmd)
	must(c.t, err)
	result := finish(c.t, process)
	c.requireNoPassword("GGSCI's output", result.Output())
	return result
}

// run is pipe for commands that must all succeed.
func (c *console) run(commands ...string) answer {
	c.t.Helper()
	result := c.pipe(commands...)
	must(c.t, result.Err())
	return answer{c.t, result.Stdout}
}

// refuse is pipe for a session that must exit with status 1.
func (c *console) refuse(commands ...string) answer {
	c.t.Helper()
	result := c.pipe(commands...)
	c.requireFailure(result, "ERROR")
	return answer{c.t, result.Output()}
}

// An answer is a command's output.
type answer struct {
	t    *testing.T
	text string
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// says requires the phrases in this order. Any run of white space matches any other.
func (a answer) says(phrases ...string) answer {
	a.t.Helper()
	rest := squeeze(a.text)
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, squeeze(phrase)); !found {
			a.t.Fatalf("want %q, in its turn, in:\n%s", phrase, a.text)
		}
	}
	return a
}

func (a answer) omits(phrase string) answer {
	a.t.Helper()
	if strings.Contains(squeeze(a.text), phrase) {
		a.t.Fatalf("do not want %q in:\n%s", phrase, a.text)
	}
	return a
}

// find returns the groups of a pattern's first match.
func (a answer) find(pattern string) []string {
	a.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.text)
	if match == nil {
		a.t.Fatalf("nothing matches %s in:\n%s", pattern, a.text)
	}
	return match[1:]
}

// insert commits each number to table a, as a transaction of its own.
func (c *console) insert(numbers ...int) {
	c.t.Helper()
	for _, n := range numbers {
		c.source.Exec(`INSERT INTO a VALUES ($1)`, n)
	}
}

// requireRows waits for the target to catch up, and checks the numbers in one of its tables.
func (c *console) requireRows(table, want string) {
	c.t.Helper()
	c.wait()
	c.requireRowsNow(table, want)
}

func (c *console) requireRowsNow(table, want string) {
	c.t.Helper()
	if got := c.target.Text(`SELECT string_agg(n::text, ' ' ORDER BY n) FROM ` + table); got != want {
		c.t.Fatalf("the target's table %s holds %q, want %q", table, got, want)
	}
}

// awaitCaptured waits until all that the source has committed is in an Extract's trail, whatever its readers do.
func (c *console) awaitCaptured(name string) testkit.Group {
	c.t.Helper()
	now := c.source.Text(`SELECT pg_logical_emit_message(true, 'test', '')`)
	c.run("SEND " + name + ", ROLLOVER") // It returns once a later marker is durable.
	group := c.awaitState(name, "RUNNING")
	if c.source.Text(`SELECT $1::text::pg_lsn > $2::text::pg_lsn`, group.CSN, now) != "t" {
		c.t.Fatalf("%s is at CSN %s after ROLLOVER, and not past %s", name, group.CSN, now)
	}
	return group
}

// sourceClock returns the present, as BEGIN takes it.
func (c *console) sourceClock() string {
	c.t.Helper()
	return c.source.Text(`SELECT to_char(clock_timestamp() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`)
}

// requireNothingLeft checks that neither database holds anything of Strait's.
func (c *console) requireNothingLeft() {
	c.t.Helper()
	for _, d := range []*database{c.source, c.target} {
		if left := d.Text(`SELECT string_agg(name, ' ') FROM (SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
			UNION ALL SELECT pubname FROM pg_publication UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 'strait') found(name)`); left != "" {
			c.t.Errorf("left in database %s: %s", d.name, left)
		}
	}
}

// editWith makes EDIT PARAMS save the given text.
func (c *console) editWith(text string) {
	c.t.Helper()
	draft := filepath.Join(c.t.TempDir(), "draft")
	must(c.t, os.WriteFile(draft, []byte(text), 0o600))
	c.env = append(c.env, "VISUAL=cp '"+draft+"'")
}
