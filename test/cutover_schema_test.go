package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/testkit"
)

func requireSaid(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Fatalf("want %q in:\n%s", phrase, output)
		}
	}
}

func awaitWaiter(d *database, table string, process *testkit.Process) {
	d.t.Helper()
	eventually(d.t, "strait waits for table "+table, func() bool {
		if process.Exited() {
			d.t.Fatal(process.Result())
		}
		return d.Int(`SELECT count(*) FROM pg_locks WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
			AND relation = $1::text::regclass AND NOT granted`, table) > 0
	})
}

// triggerModes lists when each of the user's triggers and rules fires.
const triggerModes = `SELECT string_agg(mode, ' ' ORDER BY mode) FROM (
	SELECT concat(tgrelid::regclass, tgname, tgenabled) FROM pg_trigger WHERE NOT tgisinternal AND (tgname <> 'dropped' OR tgenabled <> 'D')
	UNION ALL SELECT concat(rulename, ev_enabled) FROM pg_rewrite WHERE rulename IN ('tell', 'ignore')) found(mode)`

func TestFullSchemaActsOnlyAfterTheCutover(t *testing.T) {
	t.Parallel()
	schema, err := os.ReadFile("testdata/cutover/schema.sql")
	must(t, err)
	forEachRole(t, func(t *testing.T, role role) {
		p := newPair(t, role)
		p.source.Exec(string(schema))
		reader := p.source.name + "_reader"
		p.source.AsSuperuser().Exec(`CREATE ROLE ` + reader + `; GRANT SELECT ON big TO ` + reader)

		// A lock on a table that exists already holds the schema up halfway, where it is killed.
		p.target.Exec(`CREATE TABLE last (id int PRIMARY KEY)`)
		p.source.Exec(`CREATE TABLE last (id int PRIMARY KEY); CREATE POLICY none ON last USING (false)`)
		holder := p.target.Session()
		holder.Exec(`BEGIN; LOCK last IN ACCESS SHARE MODE`)
		p.source.Exec(`CREATE TRIGGER dropped AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION note();
			CREATE TRIGGER disabled AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION note();
			ALTER TABLE items ENABLE ALWAYS TRIGGER dropped, ENABLE ALWAYS TRIGGER disabled;
			ALTER TABLE "Odd ""one""".low ENABLE ALWAYS TRIGGER " ON ""touch"`)
		run := p.startSync("--full-schema")
		awaitWaiter(p.target, "last", run.process)
		run.Kill()
		holder.Exec(`COMMIT`)
		requireSaid(t, p.syncOnce().Output(), "Carried the rest", `CREATE ROLE "`+reader+`"`, "trigger always on public.items")

		p.source.Exec(`INSERT INTO items (n) VALUES (4), (5); UPDATE items SET n = 9 WHERE id = 1; DELETE FROM items WHERE id = 2;
			INSERT INTO "Odd ""one""".low VALUES (1); SELECT nextval('tickets'), nextval('tickets');
			CREATE OR REPLACE VIEW big AS SELECT id, n FROM items WHERE n > 4; CREATE FUNCTION later() RETURNS int LANGUAGE sql RETURN 7`)
		p.requireFailure(p.strait("cutover", "--check"), "Source and target are equal", "view, defined differently: public.big",
			"routine, missing: public.later()", "grant, missing: to "+reader+" on public.big")
		p.target.AsSuperuser().Exec(`CREATE ROLE ` + reader)
		p.syncOnce("--full-schema")
		p.source.Exec(`DROP TRIGGER dropped ON items; ALTER TABLE items DISABLE TRIGGER disabled`)

		// So is the cutover, as it switches the triggers on.
		holder.Exec(`BEGIN; LOCK items IN ROW EXCLUSIVE MODE`)
		interrupted := p.start("cutover")
		awaitWaiter(p.target, "items", interrupted)
		interrupted.Kill()
		holder.Exec(`COMMIT`)
		p.requireFailure(p.strait(p.syncArgs()...), "was interrupted")
		p.source.Exec(`INSERT INTO items (n) VALUES (7)`)
		requireSaid(t, p.mustStrait("cutover").Output(), "lacks nothing", "public.first_three", "The target is ready",
			"was carried: trigger disabled on public.items, trigger dropped on public.items.")
		p.requireEqual()
		p.requireEqualDefinitions()

		for _, d := range []*database{p.source, p.target} {
			d.Exec(`INSERT INTO items (n) VALUES (6); DELETE FROM items WHERE id = 3; INSERT INTO "Odd ""one""".low VALUES (2)`)
		}
		p.requireEqual()
		for _, query := range []string{
			triggerModes, `SELECT nextval('tickets')`, `SELECT biggest()::text || later()`, `SELECT array_agg(big ORDER BY id) FROM big`,
			`SELECT count(*) FROM grouped`, `SELECT obj_description('big'::regclass)`, `SELECT count(*) FROM pg_constraint WHERE conname = 'short'`,
			fmt.Sprintf(`SELECT has_table_privilege('%s', 'big', 'SELECT') AND NOT has_function_privilege('%[1]s', 'note()', 'EXECUTE')`, reader),
			`SELECT count(*) > 0 FROM first_three`, `SELECT ispopulated FROM pg_matviews WHERE matviewname = 'unfilled'`,
		} {
			if got, want := p.target.Text(query), p.source.Text(query); got != want {
				t.Errorf("%s gives %q on the target, and %q on the source", query, got, want)
			}
		}

		holder.Exec(`BEGIN; LOCK items IN ROW EXCLUSIVE MODE`)
		interrupted = p.start("cutover", "--undo", "--yes")
		awaitWaiter(p.target, "items", interrupted)
		interrupted.Kill()
		holder.Exec(`COMMIT`)
		p.requireFailure(p.strait("cutover", "--check"), "was interrupted")
		p.mustStrait("cutover", "--undo", "--yes")
		if mode := p.target.Text(`SELECT tgenabled FROM pg_trigger WHERE tgname = 'always'`); mode != "D" {
			t.Errorf("after --undo, a trigger that would fire for Replicat has the mode %s", mode)
		}
		p.mustStrait("teardown", "--yes")
		if got, want := p.target.Text(triggerModes), p.source.Text(triggerModes); got != want {
			t.Errorf("teardown left the target's triggers as %q, and not as %q", got, want)
		}
	})
}

func TestFullSchemaRefusals(t *testing.T) {
	if testing.Short() {
		t.Skip("no server's version matters")
	}
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE t (id int PRIMARY KEY)`)
	programs := t.TempDir()
	p.requireFailure(p.strait("sync", p.source.URL(), "sqlite:"+filepath.Join(programs, "t.db"), "--full-schema"), "only from PostgreSQL to PostgreSQL")
	try := func() testkit.Result {
		cmd := straitBinary(t).Command(t.Context(), p.home, p.syncArgs("--full-schema", "--once")...)
		cmd.Env = append(cmd.Env, "STRAIT_PG_BIN="+programs)
		process, err := testkit.Start(cmd)
		must(t, err)
		return finish(t, process)
	}
	p.requireFailure(try(), "pg_dump, which was not found", "nothing was changed")

	// Other tests' children could keep a file that this process wrote open, and so busy.
	standIn := func(script string) {
		cmd := exec.Command("sh", "-c", `cat > "$0" && chmod +x "$0"`, filepath.Join(programs, "pg_dump"))
		cmd.Stdin = strings.NewReader("#!/bin/sh\n" + script)
		must(t, cmd.Run())
	}
	standIn(`echo 'pg_dump (PostgreSQL) 13.2'`)
	p.requireFailure(try(), "has version 13, and cannot read the source")
	standIn(`echo 'pg_dump (PostgreSQL) 99.0'; echo "called with $*" >&2; exit 3`)
	result := try()
	if p.requireFailure(result, "called with", p.source.name); strings.Contains(result.Output(), p.source.password) {
		t.Errorf("the password was on pg_dump's command line: %s", result)
	}
}
