package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"strait/internal/testkit"
)

func TestRetryAndForget(t *testing.T) {
	t.Parallel()
	m := manage(newPair(t))
	m.createGuarded("a", "b")
	m.execBoth(`INSERT INTO a VALUES (1, 1)`)
	const rules = "REPERROR (DEFAULT, DISCARD)\nMAP a, TARGET a;\nMAP b, TARGET b, REPERROR (DEFAULT, TRANSDISCARD);\n"
	m.setUpMapped(false, rules)
	run := m.startSync()
	m.wait()
	answer{t, m.mustStrait("discards", "--retry").Stdout}.says("SYNCR has no discards")
	for _, change := range []string{
		`UPDATE a SET n = -1`, `UPDATE a SET n = 2`, // entry 1 is overtaken
		`INSERT INTO a VALUES (2, -2)`, `UPDATE a SET id = 20 WHERE id = 2`, `UPDATE a SET n = 20 WHERE id = 20`, // 2 to 4 are a chain
		`INSERT INTO a VALUES (3, -30)`, `UPDATE a SET n = 3 WHERE id = 3`, // 5 fails again, and holds back 6
		`INSERT INTO b VALUES (1, 1), (2, -30)`, // 7 and 8 go together
	} {
		m.source.Exec(change)
		m.wait()
	}
	for _, table := range []string{"a", "b"} {
		m.target.Exec(`ALTER TABLE ` + table + ` DROP CONSTRAINT positive, ADD CONSTRAINT mild CHECK (n > -10)`)
	}
	m.requireFailure(m.strait("discards", "syncr", "4", "--retry"), "held back by entry 3")
	m.requireFailure(m.strait("discards", "--retry"), "changed since, by the transaction with CSN", `it failed again`, `"mild"`, "held back by entry 5", "entry 8 of its transaction", "5 of the entries")
	m.requirePairs("a", "1:2 20:20")
	m.requirePairs("b", "")
	m.requireDiscards("a UPDATE 1 overtaken", "a INSERT 2 retried", "a UPDATE 20 retried", "a UPDATE 20 retried",
		"a INSERT 3 waiting", "a UPDATE 3 waiting", "b INSERT 1 waiting", "b INSERT 2 waiting")
	m.source.Exec(`UPDATE a SET n = 21 WHERE id = 20`)
	m.wait()
	run.Stop()

	// While it is stopped, and by other rules.
	m.setReplicatParameters("MAP a, TARGET a;\nMAP b, TARGET b, COLMAP (USEDEFAULTS, n = @IF (n < 0, 0, n));")
	answer{t, m.mustStrait("discards", "7", "--retry").Stdout}.says("entry 7 RETRIED", "entry 8 RETRIED")
	m.requirePairs("b", "1:1 2:0")
	m.requireFailure(m.strait("discards", "--forget"), "all 3 pending entries", "--yes")
	m.requireFailure(m.strait("discards", "9", "--forget"), "has no entry 9")
	m.mustStrait("discards", "1,6", "--forget")
	m.requireFailure(m.strait("discards", "--retry"), "entry 6, a later one for its row, has been forgotten", "--yes")
	answer{t, m.mustStrait("discards", "--pending").Stdout}.says("entry 5 WAITING", "1 waiting, 5 retried, 2 forgotten").omits("entry 6 FORGOTTEN")

	m.setReplicatParameters("DISCARDFILE PURGE\n" + rules)
	m.syncOnce()
	m.requireDiscards("a INSERT 3 waiting")
	answer{t, m.read("dirrpt/SYNCR0.dsc")}.says(`"after":{"id":"1","n":"-1"}`)
	m.mustStrait("discards", "--forget", "--yes")
	m.requireDiscards("a INSERT 3 forgotten")
}

func TestRetryAsksWhereTheTrailIsGone(t *testing.T) {
	t.Parallel()
	m := manage(newPair(t))
	m.createGuarded("a")
	m.setUpMapped(false, "MAP a, TARGET a, REPERROR (DEFAULT, DISCARD);")
	run := m.startSync()
	m.wait()
	m.source.Exec(`INSERT INTO a VALUES (1, -1), (2, -2)`)
	m.wait()
	must(t, m.commands("SEND synce, ROLLOVER").Err())
	m.target.Exec(`INSERT INTO a VALUES (2, 9); ALTER TABLE a DROP CONSTRAINT positive`)
	m.source.Exec(`UPDATE a SET n = 2 WHERE id = 2`)
	m.wait()
	run.Stop()
	if err := os.Remove(m.discards()[0].File); !os.IsNotExist(err) { // sync may have purged it
		must(t, err)
	}
	m.requireFailure(m.strait("discards", "--retry"), "has been purged", "--yes")
	m.requirePairs("a", "2:2")
	m.requireFailure(m.strait("discards", "--retry", "--yes"), "entry 1  RETRIED", "entry 2  OVERTAKEN")
	m.requireEqual()
}

// The table has no key, so that a second retry would show. The retry is killed inside its commit, which then fails or succeeds.
func TestRetryTakesEffectOnceIfItDiesInItsCommit(t *testing.T) {
	t.Parallel()
	m := manage(newPair(t))
	m.execBoth(`CREATE TABLE bag (id int, n int); ALTER TABLE bag REPLICA IDENTITY FULL`)
	m.target.Exec(`ALTER TABLE bag ADD CONSTRAINT positive CHECK (n > 0)`)
	m.setUpMapped(false, "MAP bag, TARGET bag, REPERROR (DEFAULT, DISCARD);")
	m.syncOnce()
	m.source.Exec(`INSERT INTO bag VALUES (1, -1), (2, -2)`)
	m.syncOnce()
	m.target.Exec(`ALTER TABLE bag DROP CONSTRAINT positive;
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER stall AFTER UPDATE ON strait.checkpoint INITIALLY DEFERRED FOR EACH ROW WHEN (OLD.skip <> NEW.skip) EXECUTE FUNCTION stall();
		ALTER TABLE strait.checkpoint ENABLE ALWAYS TRIGGER stall`)
	const stalled = ` FROM pg_locks WHERE locktype = 'advisory' AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`
	for entry, want := range []string{"1:-1", "1:-1 2:-2"} {
		m.target.Exec(`SELECT pg_advisory_lock(7)`)
		retry := m.start("discards", fmt.Sprint(entry+1), "--retry")
		eventually(t, "the commit is under way", func() bool { return retry.Exited() || m.target.Int(`SELECT count(*)`+stalled) == 1 })
		if retry.Exited() {
			t.Fatal(retry.Result())
		}
		if retry.Kill(); entry == 0 {
			m.target.AsSuperuser().Exec(`SELECT pg_terminate_backend(pid, 30000)` + stalled)
		}
		m.target.Exec(`SELECT pg_advisory_unlock(7)`)
		answer{t, m.mustStrait("discards", fmt.Sprint(entry+1), "--retry").Stdout}.says("RETRIED")
		m.requirePairs("bag", want)
	}
	if applied := m.logged("Retried and applied 1 discard."); applied != 1 {
		t.Errorf("%d of the second attempts applied something, want only the first", applied)
	}

	// Moving back replays them, unless that is undone first.
	must(t, m.commands("ALTER REPLICAT syncr, EXTSEQNO 0, EXTRBA 0", "ALTER REPLICAT syncr, UNDO").Err())
	m.syncOnce()
	m.requireDiscards("bag INSERT 1 retried", "bag INSERT 2 retried")
	must(t, m.commands("ALTER REPLICAT syncr, EXTSEQNO 0, EXTRBA 0").Err())
	answer{t, m.syncOnce().Output()}.says("(2) are now marked as replayed")
	m.requireDiscards("bag INSERT 1 replayed", "bag INSERT 2 replayed")
}

func TestEachDiscardIsRecordedOnceUnderKills(t *testing.T) {
	t.Parallel()
	const rounds, each = 8, 150
	p := newPair(t)
	p.createGuarded("a")
	p.setUpMapped(false, "GROUPTRANSOPS 5\nMAP a, TARGET a, REPERROR (DEFAULT, DISCARD);")
	p.syncOnce()
	for round := range rounds {
		p.source.Exec(fmt.Sprintf(`DO $$BEGIN SET synchronous_commit = off; FOR i IN %d..%d LOOP INSERT INTO a VALUES (i, i %% 3); COMMIT; END LOOP; END$$`, round*each+1, (round+1)*each))
		run, enough := p.startSync(), p.target.Int(`SELECT count(*) FROM a`)+rand.Int64N(each/2)
		must(t, testkit.Poll(t.Context(), patience, func() (bool, error) { run.requireAlive(); return p.target.Int(`SELECT count(*) FROM a`) > enough, nil }))
		run.Kill()
	}
	p.syncOnce()
	var want []string
	for id := 3; id <= rounds*each; id += 3 {
		want = append(want, fmt.Sprint("a INSERT ", id, " waiting"))
	}
	p.requireDiscards(want...)
	p.target.Exec(`ALTER TABLE a DROP CONSTRAINT positive`)
	p.mustStrait("discards", "--retry")
	p.requireEqual()
}

func TestWhatOvertakesADiscard(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.createGuarded("emptied", "renumbered", "logged")
	p.execBoth(`CREATE TABLE bag (id int, n int); ALTER TABLE bag REPLICA IDENTITY FULL;
		ALTER TABLE renumbered REPLICA IDENTITY FULL; ALTER TABLE logged REPLICA IDENTITY FULL`)
	p.target.Exec(`ALTER TABLE bag ADD CONSTRAINT positive CHECK (n > 0); ALTER TABLE logged DROP CONSTRAINT logged_pkey;
		ALTER TABLE renumbered DROP CONSTRAINT renumbered_pkey, ADD PRIMARY KEY (n)`)
	p.setUpMapped(false, `REPERROR (DEFAULT, DISCARD)
		MAP bag, TARGET bag;
		MAP emptied, TARGET emptied;
		MAP renumbered, TARGET renumbered, KEYCOLS (n);
		MAP logged, TARGET logged, INSERTALLRECORDS;`)
	p.syncOnce()
	p.source.Exec(`INSERT INTO bag VALUES (1, -1), (2, -2)`)
	for _, table := range []string{"emptied", "logged", "renumbered"} {
		p.syncOnce()
		p.source.Exec(`INSERT INTO ` + table + ` VALUES (1, -1)`)
	}
	p.syncOnce()
	for _, table := range []string{"bag", "emptied", "renumbered", "logged"} {
		p.target.Exec(`ALTER TABLE ` + table + ` DROP CONSTRAINT positive`)
	}
	p.source.Exec(`INSERT INTO bag VALUES (1, -1), (2, -2); TRUNCATE emptied; UPDATE logged SET n = 1; INSERT INTO renumbered VALUES (2, -1)`)
	p.source.Exec(`DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag WHERE id = 2)`)
	p.syncOnce()
	p.requireFailure(p.strait("discards", "--retry", "--yes"), "3 of the entries")
	p.requireDiscards("bag INSERT 1 retried", "bag INSERT 2 overtaken", "emptied INSERT 1 overtaken", "logged INSERT 1 retried", "renumbered INSERT 1 overtaken")
	p.requirePairs("bag", "1:-1 1:-1")
	p.requireOnTarget(`SELECT count(*) FROM logged`, "2")
}
