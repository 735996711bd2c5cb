package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// settleSchema waits, and compares definitions and rows.
func (p *pair) settleSchema() {
	p.t.Helper()
	p.wait()
	p.requireEqualDefinitions()
	p.requireEqual()
}

// setExtractDDL edits the parameter file that sync has written.
func (p *pair) setExtractDDL(on bool) {
	p.t.Helper()
	path := filepath.Join(p.home, "dirprm", "synce.prm")
	text, err := os.ReadFile(path)
	must(p.t, err)
	if text = regexp.MustCompile(`(?m)^DDL .*$`).ReplaceAll(text, nil); on {
		text = append(text, "\nDDL INCLUDE MAPPED\n"...)
	}
	must(p.t, os.WriteFile(path, text, 0o600))
}

func (p *pair) requireOutput(run *syncRun, phrase string) {
	p.t.Helper()
	if !strings.Contains(run.Output(), phrase) {
		p.t.Errorf("the output lacks %q:\n%s", phrase, run.Output())
	}
}

// The application is an ordinary role, and its large transactions are streamed.
func TestEventTriggersUnderStrain(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	app, admin := p.source, p.source.AsSuperuser()
	admin.Exec(`ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC`)
	app.Exec(`CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int); CREATE TABLE t (id int PRIMARY KEY, m mood); CREATE TABLE u (id int PRIMARY KEY, m mood, p pair);
		INSERT INTO t VALUES (0, 'sad'); INSERT INTO u VALUES (0, 'sad', ROW(1))`)
	start := func() *syncRun {
		p.running = &syncRun{pair: p, process: p.start("sync", admin.URL()+"&logical_decoding_work_mem=64kB", p.target.URL(), "--yes")}
		return p.running
	}
	run := start()
	p.wait()
	name := app.Text(`SELECT pubname FROM pg_publication`)
	if app.Text(`SELECT has_table_privilege($1::text, 'SELECT')::text`, "strait."+name+"_key") != "false" {
		t.Error("an ordinary role may read the key")
	}

	t.Log("a streamed transaction with savepoints")
	app.Exec(`BEGIN; INSERT INTO t SELECT generate_series(1, 2000);
		SAVEPOINT s; ALTER TABLE t ADD undone int DEFAULT 1; DROP TABLE u; INSERT INTO t SELECT generate_series(2001, 4000); ROLLBACK TO s;
		SAVEPOINT s; ALTER TABLE t ADD kept int DEFAULT 2; RELEASE s; INSERT INTO t SELECT generate_series(2001, 4000);
		CREATE TABLE keyless AS SELECT 1 AS n WITH NO DATA; INSERT INTO keyless VALUES (1); UPDATE keyless SET n = 2; COMMIT`)
	p.settleSchema()
	if strings.Count(run.Output(), loadedAgain) > 1 {
		t.Errorf("a table was loaded again:\n%s", run.Output())
	}

	t.Log("a message that the triggers did not write")
	app.Exec(`SELECT pg_logical_emit_message(true, $1, format('%s1 %s %2$s {"dropped": [{"oid": %s}]}', repeat('x', 32), pg_current_xact_id(), 't'::regclass::oid))`, name+".ddl")
	p.settleSchema()
	p.requireOutput(run, "did not sign")

	t.Log("descriptions that overtake each other")
	other := app.Session()
	other.Exec(`BEGIN; ALTER TYPE mood ADD VALUE 'glad'`)
	app.Exec(`ALTER TABLE t ADD later int DEFAULT 3`)
	other.Exec(`COMMIT; UPDATE t SET m = 'glad' WHERE id = 1`)
	p.settleSchema()
	other.Exec(`BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	app.Exec(`ALTER TABLE u ADD first int DEFAULT 1`)
	other.Exec(`ALTER TABLE u ADD second int DEFAULT 2; UPDATE u SET first = 5; COMMIT`)
	p.settleSchema()

	t.Log("a lock that keeps a table from being described")
	other.Exec(`BEGIN; LOCK t`)
	app.Exec(`ALTER TYPE mood ADD VALUE 'calm'`)
	app.Exec(`UPDATE u SET m = 'calm'`)
	other.Exec(`COMMIT`)
	p.settleSchema()

	t.Log("triggers that were off for a while")
	admin.Exec(`ALTER EVENT TRIGGER ` + name + `_ddl_command_end DISABLE; ALTER EVENT TRIGGER ` + name + `_table_rewrite DISABLE;
		ALTER TABLE t ALTER kept TYPE int USING kept * 2; CREATE INDEX ON u (first)`)
	p.settleSchema()

	t.Log("a change that cannot be followed")
	const reshape = `ALTER TYPE pair ADD ATTRIBUTE b int`
	app.Exec(reshape + `; UPDATE u SET p = ROW(1, 2)`)
	p.requireFailure(run.Result(), "public.pair has other fields", "strait reload public.u")
	p.target.Exec(reshape)
	p.mustStrait("reload", "u", "--no-wait")
	run = start()
	p.settleSchema()

	t.Log("a trigger that fails")
	run.Stop()
	admin.Exec(`ALTER TABLE strait.` + name + `_identities RENAME former TO broken`)
	app.Exec(`ALTER TABLE u DROP first`)
	admin.Exec(`ALTER TABLE strait.` + name + `_identities RENAME broken TO former`)
	p.requireFailure(start().Result(), "could not describe", "strait reload public.u")
}

func TestEventTriggersKeepToTheSelection(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE in_a (id int PRIMARY KEY); CREATE TABLE out_a (n int); INSERT INTO out_a VALUES (1);
		CREATE TABLE in_p (id int, n int) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF in_p FOR VALUES IN (1, NULL);
		CREATE TABLE two PARTITION OF in_p FOR VALUES IN (2); INSERT INTO in_p VALUES (1), (NULL), (2)`)
	p.target.Exec(`CREATE TABLE in_p (id int, n int)`)
	selection := []string{"--tables", "IN_*", "--exclude", "in_not", "--yes"}
	run := p.startSync(selection...)
	p.wait()
	p.source.Exec(`CREATE TABLE out_b (n int); CREATE TABLE in_not (n int); CREATE TABLE "In_b" (n int); INSERT INTO "In_b" VALUES (1);
		ALTER TABLE in_a RENAME TO out_c; INSERT INTO out_c VALUES (1); ALTER TABLE out_a RENAME TO in_a; UPDATE in_a SET n = 2;
		DROP TABLE one; CREATE TABLE three PARTITION OF in_p FOR VALUES IN (3); ALTER TABLE in_p ADD m int DEFAULT 7; INSERT INTO in_p VALUES (3)`)
	p.wait()
	p.requireOutput(run, "public.out_c is no longer replicated")
	p.requireOnTarget(mappedTablesQuery, "public.In_b public.in_a public.in_p public.out_c")
	for _, table := range []string{`"In_b"`, "in_a", "in_p"} {
		p.requireMapped(table, table)
	}
	const touched = `SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relreplident = 'f' OR oid IN (SELECT prrelid FROM pg_publication_rel)`
	if got := p.source.Text(touched); got != "In_b in_a three two" {
		t.Errorf("Harmless: these are published or FULL: %s", got)
	}
	run.Stop()
	p.setExtractDDL(false)
	p.syncOnce(selection...)
	requireNoTriggers(p)
}

func TestNativeStatementsGoThroughMap(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE t (id serial PRIMARY KEY, n int); CREATE INDEX t_n ON t (n); CREATE TABLE u (id int PRIMARY KEY); INSERT INTO t (n) VALUES (1)`)
	p.setUpMapped(true, "CREATETABLES\nMAP public.t, TARGET copy.x;\nMAP public.u, TARGET copy.y;\n")
	p.setExtractDDL(true)
	p.syncOnce()
	p.source.Exec(`ALTER TABLE t ADD u int CONSTRAINT link REFERENCES u, ADD s serial, ADD CONSTRAINT t_once UNIQUE (id, n); ALTER TABLE t RENAME CONSTRAINT t_once TO t_only;
		ALTER INDEX t_n RENAME TO t_by_n; CREATE INDEX t_brief ON t ((n + 1)); DROP INDEX t_brief; ALTER SEQUENCE t_id_seq RENAME TO t_counter`)
	p.syncOnce()
	p.requireMapped("t", "copy.x")
	p.requireOnTarget(`SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relnamespace = 'copy'::regnamespace`, "x x_by_n x_counter x_only x_pkey x_s_seq y y_pkey")
	p.requireOnTarget(`SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'link'`, "FOREIGN KEY (u) REFERENCES copy.y(id)")
}

func TestSchemaChangesWithoutEventTriggers(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	p.source.Exec(driftTables + `; INSERT INTO root VALUES (1), (2)`)
	if output := p.syncOnce().Output(); !strings.Contains(output, "may not create event triggers") {
		t.Errorf("sync did not say that it cannot follow everything:\n%s", output)
	}
	execEach(p.source, []string{
		`ALTER TABLE t ADD filled timestamptz NOT NULL DEFAULT now(); INSERT INTO t VALUES (2)`,
		`CREATE TYPE mood AS ENUM ('glad'); ALTER TABLE t ADD m mood; INSERT INTO t VALUES (3); UPDATE t SET m = 'glad'; ALTER TABLE t ALTER m SET NOT NULL`,
		`ALTER TABLE root ADD n int DEFAULT 4; UPDATE root SET n = 5 WHERE id = 1`,
		`ALTER TABLE witness ADD quiet text DEFAULT 'no row follows'; CREATE INDEX ON t (n)`,
	})
	run := p.startSync()
	p.settleSchema()
	if strings.Contains(run.Output(), loadedAgain) {
		t.Errorf("a table was loaded again:\n%s", run.Output())
	}
	p.source.Exec(`ALTER TABLE t ADD r float8 DEFAULT random()`)
	p.settleSchema()

	for _, change := range []string{`ALTER TABLE t RENAME n TO k`, `ALTER TABLE t DROP filled, ADD filled int`, `DROP TABLE t`} {
		p.source.Exec(change)
		p.source.Exec(`UPDATE root SET n = n + 1`)
		p.start("wait")
		p.requireFailure(run.Result(), "public.t has changed", `"strait reload public.t"`)
		p.target.Exec(change)
		p.mustStrait("reload", "t", "--no-wait")
		run = p.startSync()
		p.settleSchema()
	}
}
