package test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

const oneRowTable = `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);`

// straitIn runs a command in a directory, with no home but what env and args give it.
func straitIn(t *testing.T, dir string, env []string, args ...string) testkit.Result {
	t.Helper()
	cmd := straitBinary(t).Command(context.Background(), "", args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, env...)
	process, err := testkit.Start(cmd)
	must(t, err)
	return finish(t, process)
}

func (p *pair) requireNoTraceOfStrait() {
	p.t.Helper()
	for _, d := range []*database{p.source, p.target} {
		if left := d.Text(`SELECT string_agg(name, ' ') FROM (SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
			UNION ALL SELECT pubname FROM pg_publication UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 'strait') found(name)`); left != "" {
			p.t.Fatalf("database %s has: %s", d.name, left)
		}
	}
}

func TestAllProblemsAreReportedAtOnce(t *testing.T) {
	t.Parallel()
	server := newServer(t, localserver.Options{Settings: map[string]string{"wal_level": "replica", "max_replication_slots": "1"}})
	p := newPair(t, asOwner, onSource(server))
	p.source.AsSuperuser().Exec(`ALTER ROLE ` + p.source.role + ` NOREPLICATION; CREATE TABLE foreign_owned (id int PRIMARY KEY)`)
	p.source.Exec(oneRowTable + `CREATE TABLE wide (id int PRIMARY KEY, a text, b int); CREATE TABLE fleeting (id int PRIMARY KEY); CREATE TABLE keyless (n int)`)
	p.target.Exec(oneRowTable + `CREATE TABLE wide AS SELECT 1 AS id; CREATE UNLOGGED TABLE fleeting (id int PRIMARY KEY)`)
	p.requireFailure(p.strait(p.syncArgs("--yes")...), "nothing was changed",
		"SET wal_level = logical", "SET max_replication_slots = 2", `" REPLICATION;`, `"foreign_owned" OWNER TO`,
		"TRUNCATE ONLY public.t;", `ADD "a" text, ADD "b" integer;`, "TRUNCATE ONLY public.wide;", "public.fleeting SET LOGGED;")
	p.requireNoTraceOfStrait()
	if p.target.HasTable("keyless") || p.source.Text(`SELECT relreplident::text FROM pg_class WHERE relname = 'keyless'`) != "d" {
		t.Error("a table was created or altered")
	}
	p.requireFailure(p.strait("status"), "no replication is set up")
}

func TestDatabasesAreKnownByIdentity(t *testing.T) {
	t.Parallel()
	p, other := newPair(t, asOwner), newPair(t)
	p.source.Exec(oneRowTable)
	detour := newProxy(t, serverAddress(p.source.server), 0)
	p.requireFailure(p.strait("sync", p.source.URL(), p.source.urlThrough(detour)), "same database")
	p.syncOnce()
	p.requireFailure(p.strait("sync", other.source.URL(), p.target.URL()), "another database", "source")
	p.requireFailure(p.strait("sync", p.source.URL(), other.target.URL()), "another database", "target")
	other.requireNoTraceOfStrait()

	p.source.Exec(`INSERT INTO t VALUES (2)`)
	for _, d := range []*database{p.source, p.target} {
		d.password = rand.Text()
		d.AsSuperuser().Exec(fmt.Sprintf(`ALTER ROLE %s PASSWORD '%s'`, d.role, d.password))
	}
	p.mustStrait("sync", p.source.urlThrough(detour), p.target.URL(), "--once")
	p.requireEqual()
	p.mustStrait("teardown", "--yes") // which has only the stored URLs
	p.requireNoTraceOfStrait()
}

func TestPhysicalCopyIsNotMistakenForTheSource(t *testing.T) {
	t.Parallel()
	server := newServer(t, localserver.Options{})
	p := newPair(t, onSource(server), onTarget(server))
	p.source.Exec(oneRowTable)
	clone, err := server.NewStandby(t.Context(), nil)
	must(t, err)
	t.Cleanup(func() { must(t, clone.Close()) })
	must(t, clone.Promote(t.Context()))
	p.target = &database{t: t, server: clone, name: p.source.name, role: p.source.role, password: p.source.password}
	p.syncOnce("--no-load")
	p.source.Exec(`INSERT INTO t VALUES (2)`)
	p.requireFailure(p.strait("sync", p.source.URL(), p.source.URL(), "--once"), "same database")
	p.syncOnce()
	p.requireEqual()
}

func TestChoosingTablesAndStartingFromNow(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(oneRowTable + `CREATE TABLE tmp_a (n int); CREATE SCHEMA sales; CREATE TABLE sales.orders (id int PRIMARY KEY); CREATE TABLE sales.other (n int)`)
	p.requireFailure(p.strait(p.syncArgs("--tables", "sales.odrers")...), "sales.odrers")
	p.syncOnce("--tables", "public.*,sales.orders", "--exclude", "tmp_*", "--no-load")
	p.source.Exec(`INSERT INTO t VALUES (2); INSERT INTO sales.orders VALUES (1); INSERT INTO tmp_a VALUES (1); INSERT INTO sales.other VALUES (1)`)
	p.requireFailure(p.strait(p.syncArgs("--tables", "public.*")...), "this home replicates")
	p.syncOnce()
	p.requireEqual("sales.orders")
	if rows := p.target.Text(`SELECT array_agg(id) FROM t`); rows != "{2}" || p.target.HasTable("tmp_a") || p.target.HasTable("sales.other") {
		t.Errorf("want only the chosen tables, and in t only row 2; t holds %s", rows)
	}
	if idle := p.syncOnce(); !strings.Contains(idle.Stdout, "applied 0 changes") {
		t.Errorf("on an idle source, %s", idle)
	}
}

func TestStatusFollowsTheProcess(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.home = filepath.Join(p.home, strings.Repeat("long", 50), strings.Repeat("path", 50))
	p.source.Exec(oneRowTable)
	requireState := func(state string, phrases ...string) {
		t.Helper()
		if s := p.status(); s.Extract().State != state || s.Replicat().State != state || s.Replicat().CSN == "" || (s.Replicat().Pid != 0) != (state == "RUNNING") {
			t.Fatalf("want both groups %s, got %+v", state, s)
		}
		text := p.mustStrait("status").Stdout
		for _, want := range append(phrases, `EXTRACT SYNCE +`+state, `REPLICAT SYNCR +`+state, `aa000000000, RBA \d+`, `Lag +\d`, `B still needed`) {
			if !regexp.MustCompile(want).MatchString(text) {
				t.Fatalf("want %s in:\n%s", want, text)
			}
		}
	}
	run := p.startSync()
	p.wait()
	p.source.Exec(`INSERT INTO t VALUES (2), (3); DELETE FROM t WHERE id = 1`)
	p.wait()
	requireState("RUNNING", "2 inserts, 0 updates, 1 delete, 0 truncates in 1 transaction; 1 row loaded")
	second, teardown := p.start(p.syncArgs()...), p.start("teardown", "--yes")
	p.requireFailure(finish(t, second), "already running")
	p.requireFailure(finish(t, teardown), `Stop "strait sync" first`)

	// A signal must end even a statement that waits for a lock.
	for i, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		blocker := p.target.Session()
		blocker.Exec(`BEGIN; LOCK t`)
		p.source.Exec(`INSERT INTO t VALUES ($1)`, 10+i)
		p.awaitBlockedApply()
		p.requireFailure(p.strait("wait", "--timeout", "100ms"), "within 100ms", "SYNCR lags")
		run.process.Signal(signal)
		must(t, run.Result().Err())
		blocker.Exec(`COMMIT`)
		requireState("STOPPED")
		run = p.startSync()
		p.wait()
	}
	p.requireEqual()
	run.Kill()
	requireState("ABENDED", "killed")
	answer{t, p.mustStrait("status").Stdout}.says("EXTRACT SYNCE", "Try the same strait sync command", "Try START EXTRACT SYNCE", "REPLICAT SYNCR")
	p.requireFailure(p.strait("wait", "--timeout", "100ms"), "not running", "strait sync")
}

func TestHomeIsFound(t *testing.T) {
	t.Parallel()
	plain, isHome := t.TempDir(), t.TempDir()
	must(t, os.Mkdir(filepath.Join(isHome, "dirprm"), 0o700))
	for _, c := range []struct {
		dir, env, flag, want string
	}{
		{isHome, "from-env", "from-flag", "from-flag"},
		{isHome, "from-env", "", "from-env"},
		{isHome, "", "", "."},
		{plain, "", "", "strait-home"},
	} {
		result := straitIn(t, c.dir, []string{"STRAIT_HOME=" + c.env}, "status", "--home", c.flag)
		if result.ExitCode != 1 || !strings.HasSuffix(result.Stderr, "is set up in "+c.want+"\n") {
			t.Errorf("want the home %s, but %s", c.want, result)
		}
	}
}

func TestWrongCallsExitWithTwoAndKeepSecrets(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	const secret = "Sesame"
	address := serverAddress(p.source.server)
	good := "postgres://u:" + secret + "@" + address + "/db"
	for _, args := range [][]string{
		{}, {"snyc"}, {"sync"}, {"sync", good}, {"sync", good, good, good}, {"sync", good, good, "--onse"},
		{"sync", good, good, "--tables", "a.b.c"}, {"wait", "--timeout", "soon"}, {"wait", "--timeout", "0"},
		{good, good}, {"status", good}, {"status", "--home", good}, {"status", "--home=" + good}, {"status", "--json=" + good},
		{"wait", "--timeout", good}, {"teardown", "u:" + secret + "@" + address}, {"status", "password=" + secret},
		{"sync", "--tables", good, good}, {"sync", good, good, "--tables", "postgres://u:" + secret + "@localhost/db"},
		{"sync", "-" + good, good}, {"sync", "--" + good, good},
		{"sync", "host=localhost password=" + secret, good}, {"sync", "mysql://u:" + secret + "@" + address, good},
		{"sync", "postgres://u:a/" + secret + "@" + address + "/db", good}, {"sync", "postgres://u:%zz" + secret + "@" + address + "/db", good},
		{"sync", good, "postgres://u:" + secret + "@localhost:port/db"}, {"sync", good, good + "?sslmode=odd&password=" + secret},
	} {
		dir := t.TempDir()
		result := straitIn(t, dir, nil, args...)
		if made, _ := os.ReadDir(dir); result.ExitCode != 2 || strings.Contains(result.Output(), secret) || len(made) > 0 {
			t.Errorf("%q: want exit status 2, no password and no files, but %s", args, result)
		}
	}
	if result := straitIn(t, p.home, nil, "help", good); strings.Contains(result.Output(), secret) {
		t.Errorf("help printed the password: %s", result)
	}
	if result := straitIn(t, p.home, nil, "sync", good, good); result.ExitCode != 1 || strings.Contains(result.Output(), secret) {
		t.Errorf("with a wrong password, want exit status 1 and no password, but %s", result)
	}
}

func TestPasswordsStaySecret(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	p.source.Exec(oneRowTable)
	secret := rand.Text()
	password := `p@:/?#%& "\=` + secret
	var bare []string
	for _, d := range []*database{p.source, p.target} {
		d.password = password
		d.AsSuperuser().Exec(fmt.Sprintf(`ALTER ROLE %s PASSWORD '%s'`, d.role, password))
		bare = append(bare, d.server.RoleURL(d.name, d.role, ""))
	}
	passfile := filepath.Join(t.TempDir(), "pgpass")
	must(t, os.WriteFile(passfile, []byte("*:*:*:*:"+strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace(password)+"\n"), 0o600))
	inQuery := "&password=" + strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
	for i, c := range []struct{ source, target, env string }{
		{p.source.URL(), p.target.URL(), "PGPASSWORD="},
		{bare[0] + inQuery, bare[1] + inQuery, "PGPASSWORD="},
		{bare[0], bare[1], "PGPASSWORD=" + password},
		{bare[0], bare[1], "PGPASSFILE=" + passfile},
	} {
		p.source.Exec(`INSERT INTO t VALUES ($1)`, 10+i)
		for _, args := range [][]string{{"sync", c.source, c.target, "--once"}, {"status"}, {"status", "--json"}} {
			if result := straitIn(t, p.home, []string{c.env, "STRAIT_HOME=."}, args...); result.ExitCode != 0 || strings.Contains(result.Output(), secret) {
				t.Fatalf("want success and no password, but %s", result)
			}
		}
		p.requireEqual()
		must(t, filepath.WalkDir(p.home, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds the password", path)
			}
			return err
		}))
	}
}

func TestTeardown(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	neighbour := p.withNewHome()
	p.source.Exec(oneRowTable + `CREATE TABLE other (id int PRIMARY KEY)`)
	p.syncOnce("--tables", "t")
	neighbour.syncOnce("--tables", "other")
	p.requireFailure(p.strait("teardown"), "--yes")
	p.mustStrait("teardown", "--yes")
	p.requireFailure(p.strait("teardown", "--yes"), "no replication is set up")

	p.source.Exec(`INSERT INTO other VALUES (1)`)
	neighbour.syncOnce()
	neighbour.mustStrait("teardown", "--yes")
	p.requireNoTraceOfStrait()
	p.requireEqual()

	p.target.Exec(`TRUNCATE t, other`)
	p.syncOnce()
	p.requireEqual()
}

func TestChainLeavesStraitsSchemaOut(t *testing.T) {
	t.Parallel()
	first := newPair(t)
	second := newPair(t)
	second.source = first.target
	first.source.Exec(oneRowTable)
	first.syncOnce()
	second.syncOnce("--tables", "*.*", "--cascade")
	first.source.Exec(`INSERT INTO t VALUES (2); UPDATE t SET id = 3 WHERE id = 1`)
	first.syncOnce()
	second.syncOnce()
	first.requireEqual()
	second.requireEqual()
	if published := second.source.Text(`SELECT array_agg(tablename) FROM pg_publication_tables`); published != "{t}" {
		t.Errorf("the middle database publishes %s", published)
	}
}
