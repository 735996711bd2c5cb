package test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// discardEntry is an element of `strait discards --json`.
type discardEntry struct {
	Number                    int
	State, Note, Op, SQLState string
	Error, CSN, File          string
	RBA                       int64
	Target                    struct{ Name string }
	Before, After             map[string]any
}

func (p *pair) discards() []discardEntry {
	p.t.Helper()
	var report struct{ Discards []discardEntry }
	must(p.t, json.Unmarshal([]byte(p.mustStrait("discards", "--json").Stdout), &report))
	return report.Discards
}

// requireDiscards takes each entry as "table OP id state".
func (p *pair) requireDiscards(want ...string) {
	p.t.Helper()
	var got []string
	for _, d := range p.discards() {
		row := d.After
		if row == nil {
			row = d.Before
		}
		got = append(got, fmt.Sprint(d.Target.Name, " ", d.Op, " ", row["id"], " ", d.State))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		p.t.Fatalf("the discards are:\n%s\nwant:\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), p.mustStrait("discards").Stdout)
	}
}

// createGuarded makes tables of (id, n) on both sides, whose n the target requires to be positive.
func (p *pair) createGuarded(tables ...string) {
	p.t.Helper()
	for _, table := range tables {
		p.execBoth(`CREATE TABLE ` + table + ` (id int PRIMARY KEY, n int)`)
		p.target.Exec(`ALTER TABLE ` + table + ` ADD CONSTRAINT positive CHECK (n > 0)`)
	}
}

// requirePairs checks a target table's rows, as id:n.
func (p *pair) requirePairs(table, want string) {
	p.t.Helper()
	p.requireOnTarget(`SELECT string_agg(id || ':' || n, ' ' ORDER BY id) FROM `+table, want)
}

func TestRulesThatGoOn(t *testing.T) {
	t.Parallel()
	m := manage(newPair(t))
	m.createGuarded("a", "b", "c", "d")
	m.setUpMapped(false, `REPERROR (23514, DISCARD)
		reperror(-1,ignore)
		reperror 1403, discard
		MAP a, TARGET a;
		MAP b, TARGET b, REPERROR (1, DISCARD), REPERROR (1403, IGNORE), REPERROR (23514, TRANSDISCARD);
		MAP d, TARGET d, FILTER (ON INSERT, n < 100, RAISEERROR 9001), REPERROR (9001, DISCARD);
		REPERROR RESET
		MAP c, TARGET c;`)
	run := m.startSync()
	m.wait()
	m.source.Exec(`INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1)`)
	m.wait()
	m.target.Exec(`UPDATE a SET id = 2; UPDATE b SET id = 2`)
	for _, table := range []string{"a", "b"} {
		m.source.Exec(`UPDATE ` + table + ` SET n = 5; INSERT INTO ` + table + ` VALUES (2, 2), (3, 3)`)
		m.source.Exec(`INSERT INTO ` + table + ` VALUES (4, 4), (5, -5); INSERT INTO c SELECT count(*), 1 FROM c`)
	}
	m.source.Exec(`INSERT INTO d VALUES (1, 100), (2, 99)`)
	m.wait()
	m.requirePairs("a", "2:1 3:3 4:4")
	m.requirePairs("b", "2:1 3:3")
	m.requirePairs("c", "0:1")
	m.requirePairs("d", "2:99")
	m.requireDiscards("a UPDATE 1 waiting", "a INSERT 5 waiting", "b INSERT 2 waiting",
		"b INSERT 4 waiting", "b INSERT 5 waiting", "c INSERT 1 waiting", "d INSERT 1 waiting")
	d := m.discards()[1]
	answer{t, m.mustStrait("logdump", d.File, "--rba", fmt.Sprint(d.RBA)).Stdout}.says("-5")
	answer{t, m.mustStrait("discards", "syncr", "2").Stdout}.says("SYNCR entry 2 WAITING INSERT public.a (id=5, n=-5)", `"positive"`, "23514", d.CSN, "7 waiting").omits("entry 3")
	answer{t, m.mustStrait("status").Stdout}.says("7 discarded, 2 ignored; see strait discards SYNCR")
	answer{t, m.commands("STATS syncr, TOTAL, TABLE a", "SELECT reperror_records || '/' || reperror_ignores FROM v$goldengate_table_stats WHERE source_table_name = 'b';").Stdout}.
		says("Total inserts 3.00", "Total updates 0.00", "Total discards 2.00", "Total operations 3.00", "Total ignores 1.00", "3/1")

	m.source.Exec(`INSERT INTO a VALUES (6, -6); INSERT INTO c VALUES (6, -6)`)
	m.requireFailure(run.Result(), "public.c", "positive")
	if n := len(m.discards()); n != 7 {
		t.Errorf("there are %d discards after a transaction that was rolled back", n)
	}
	answer{t, m.read("dirrpt/SYNCR.rpt")}.says("From table public.a", "2 discarded, 1 ignored")
}

func TestRulesThatTryAgain(t *testing.T) {
	t.Parallel()
	m := manage(newPair(t))
	m.createGuarded("a", "b", "c")
	m.target.Exec(`INSERT INTO a VALUES (2, 9); INSERT INTO b VALUES (2, 9)`)
	m.setUpMapped(false, `MAP a, TARGET a, REPERROR (1, RETRYOP MAXRETRIES 10000, DELAYCSECS 2);
		MAP b, TARGET b, REPERROR (23505, TRANSABORT, MAXRETRIES 10000, DELAYCSECS 2);
		MAP c, TARGET c, REPERROR (DEFAULT, RETRYOP, MAXRETRIES 2, DELAYCSECS 1);`)
	run := m.startSync()
	m.wait()
	for _, table := range []string{"a", "b"} {
		tries := m.logged("(2 of 10000)")
		m.source.Exec(`INSERT INTO ` + table + ` VALUES (1, 1), (2, 2), (3, 3)`)
		m.awaitLogged("(2 of 10000)", tries+1)
		m.target.Exec(`DELETE FROM ` + table + ` WHERE n = 9`)
		m.wait()
	}
	m.requireEqual()
	m.source.Exec(`INSERT INTO c VALUES (1, -1)`)
	m.requireFailure(run.Result(), "(2 of 2)", "abended", "positive")
}

func TestCollisions(t *testing.T) {
	t.Parallel()
	m := manage(newPair(t))
	m.createGuarded("a", "b", "c", "d")
	m.execBoth(`CREATE TABLE bag (id int, n int); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (1, 1)`)
	m.source.Exec(`INSERT INTO a SELECT i, i FROM generate_series(2, 5) i; INSERT INTO c VALUES (1, 1)`)
	m.target.Exec(`INSERT INTO a VALUES (1, 9), (5, 9), (50, 9); INSERT INTO b VALUES (1, 9), (2, 9); INSERT INTO d VALUES (1, 9)`)
	m.setUpMapped(false, `HANDLECOLLISIONS
		MAP a, TARGET a;
		MAP bag, TARGET bag;
		MAP b, TARGET b, NOHANDLECOLLISIONS;
		NOHANDLECOLLISIONS
		MAP d, TARGET d, OVERRIDEDUPS;
		INSERTMISSINGUPDATES
		MAP c, TARGET c;`)
	run := m.startSync()
	m.wait()
	for _, change := range []string{
		`INSERT INTO a VALUES (1, 1)`,       // the key is there: overwritten
		`DELETE FROM a WHERE id = 2`,        // the row is missing: passed over
		`UPDATE a SET n = 30 WHERE id = 3`,  // likewise
		`UPDATE a SET id = 40 WHERE id = 4`, // the old key is missing: inserted
		`UPDATE a SET id = 50 WHERE id = 5`, // the new key is there: the old row goes, and the new one is overwritten
		`INSERT INTO bag VALUES (1, 1)`,     // no key: no collision
		`UPDATE c SET n = 7`, `INSERT INTO d VALUES (1, 1)`,
	} {
		m.source.Exec(change)
		m.wait()
	}
	m.requirePairs("a", "1:1 40:4 50:5")
	m.requirePairs("bag", "1:1 1:1")
	m.requireEqual("public.c", "public.d")
	answer{t, m.mustStrait("status").Stdout}.says("7 collisions", "HANDLECOLLISIONS is on")
	answer{t, m.commands("STATS syncr, TOTAL, TABLE a", "SEND REPLICAT syncr, HANDLECOLLISIONS public.b").Stdout}.
		says("insert collisions 1.00", "update collisions 3.00", "delete collisions 1.00", "HANDLECOLLISIONS holds for public.b")
	m.source.Exec(`INSERT INTO b VALUES (1, 1)`)
	m.wait()
	m.requirePairs("b", "1:1 2:9")

	m.requireFailure(m.commands("SEND synce, NOHANDLECOLLISIONS"), "only a Replicat")
	must(t, m.commands("SEND *, NOHANDLECOLLISIONS").Err())
	answer{t, m.mustStrait("status").Stdout}.omits("HANDLECOLLISIONS")
	m.source.Exec(`INSERT INTO b VALUES (2, 2)`)
	m.requireFailure(run.Result(), "HANDLECOLLISIONS is on", "duplicate key")
}

func TestExceptionsMappings(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.createGuarded("a", "b", "c")
	p.source.Exec(`INSERT INTO a VALUES (7, 7)`)
	p.target.Exec(`CREATE TABLE failures (seq serial PRIMARY KEY, id int, via text, op text, number int, state text, kind text, message text)`)
	const columns = `id = id, op = @GETENV('LASTERR', 'OPTYPE'), number = @GETENV('LASTERR', 'DBERRNUM'), state = @GETENV('LASTERR', 'SQLSTATE'),
		kind = @GETENV('LASTERR', 'ERRTYPE'), message = @GETENV('LASTERR', 'DBERRMSG')`
	p.setUpMapped(false, `REPERROR (DEFAULT, EXCEPTION)
		REPERROR (DEFAULT2, DISCARD)
		MAP a, TARGET a;
		MAP a, TARGET failures, EXCEPTIONSONLY, INSERTALLRECORDS, COLMAP (via = 'only', `+columns+`);
		MAP b, TARGET b, REPERROR (23514, TRANSEXCEPTION), MAPEXCEPTION (TARGET failures, INSERTALLRECORDS, COLMAP (via = 'own', `+columns+`));
		MAP c, TARGET c;`)
	p.syncOnce()
	p.source.Exec(`INSERT INTO a VALUES (1, 1), (2, -2); DELETE FROM a WHERE id = 7; INSERT INTO c VALUES (1, -1), (2, 2)`)
	p.source.Exec(`INSERT INTO b VALUES (3, 3), (4, -4); INSERT INTO a VALUES (5, 5); INSERT INTO c VALUES (6, 6)`)
	p.syncOnce()
	p.requirePairs("a", "1:1")
	p.requirePairs("b", "")
	p.requirePairs("c", "2:2")
	p.requireOnTarget(`SELECT string_agg(concat_ws(' ', via, id, op, number, state, kind, message ~ 'positive|no such row'), ', ' ORDER BY seq) FROM failures`,
		"only 2 INSERT 0 23514 DB t, only 7 DELETE 1403 02000 DB t, own 3 INSERT 0 23514 DB t, own 4 INSERT 0 23514 DB t, only 5 INSERT 0 23514 DB t")
	p.requireDiscards("c INSERT 1 waiting", "c INSERT 6 waiting")
}

func TestDiscardsInALoadAndInLargeTransactions(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.createGuarded("a", "b")
	const rows = ` SELECT i, i %% 1000 FROM generate_series(%d, %d) i`
	p.source.Exec(fmt.Sprintf(`INSERT INTO a`+rows, 1, 2500))
	p.setUpMapped(true, `DBOPTIONS INTEGRATEDPARAMS (EAGER_SIZE 100)
		MAP a, TARGET a, REPERROR (DEFAULT, DISCARD);
		MAP b, TARGET b, REPERROR (DEFAULT, TRANSDISCARD);`)
	p.syncOnce()
	p.source.Exec(fmt.Sprintf(`INSERT INTO a`+rows, 2501, 4500))
	p.syncOnce()
	p.requireDiscards("a INSERT 1000 waiting", "a INSERT 2000 waiting", "a INSERT 3000 waiting", "a INSERT 4000 waiting")
	p.source.Exec(fmt.Sprintf(`INSERT INTO a VALUES (5000, 0); TRUNCATE b; INSERT INTO b`+rows, 1, 1200))
	p.syncOnce()
	p.requireOnTarget(`SELECT (SELECT count(*) FROM a) || ' ' || count(*) FROM b`, "4496 0")
	if n := len(p.discards()); n != 4+1202 {
		t.Errorf("there are %d discards", n)
	}
	p.target.Exec(`ALTER TABLE a DROP CONSTRAINT positive; ALTER TABLE b DROP CONSTRAINT positive`)
	p.mustStrait("discards", "--retry")
	p.requireEqual()
}
