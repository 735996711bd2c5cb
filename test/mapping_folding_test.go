package test

import "testing"

// Each MAP's changes come in one batch, whose net effect must be that of applying them one by one.
func TestFoldingKeepsWhatTheRulesMean(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.execBoth(`CREATE TABLE dups (id int PRIMARY KEY)`)
	p.source.Exec(`CREATE TABLE marks (id int PRIMARY KEY, n int);
		CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY LIST (id);
		CREATE TABLE odd PARTITION OF parts FOR VALUES IN (1, 3); CREATE TABLE even PARTITION OF parts FOR VALUES IN (2)`)
	p.target.Exec(`CREATE TABLE marks (id int PRIMARY KEY, n int, sign text DEFAULT 'none'); CREATE TABLE log (step serial, id int)`)
	p.setUpMapped(false, `MAP marks, TARGET marks, COLMAP (USEDEFAULTS, sign = @IF (n > 0, 'plus', @COLSTAT (MISSING)));
		MAP parts, TARGET log, INSERTALLRECORDS;
		OVERRIDEDUPS
		MAP dups, TARGET dups;`)
	p.syncOnce()
	p.source.Exec(`INSERT INTO marks VALUES (1, 1)`)
	p.syncOnce()
	p.target.Exec(`INSERT INTO dups VALUES (1)`)
	p.source.Exec(`DELETE FROM marks; INSERT INTO marks VALUES (1, 0); INSERT INTO parts VALUES (1), (2), (3); INSERT INTO dups VALUES (1); DELETE FROM dups`)
	p.syncOnce()
	p.requireOnTarget(`SELECT sign FROM marks`, "none")
	p.requireOnTarget(`SELECT string_agg(id::text, ' ' ORDER BY step) FROM log`, "1 2 3")
	p.requireOnTarget(`SELECT count(*) FROM dups`, "0")
}

func TestUpdateThatPassesAFilterBringsTheLongValuesOfThoseThatDidNot(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.execBoth(`CREATE TABLE posts (id int PRIMARY KEY, live int, body text); ALTER TABLE posts ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY FULL`)
	p.setUpMapped(false, `MAP posts, TARGET posts, FILTER (ON UPDATE, live = 1);`)
	p.syncOnce()
	p.source.Exec(`INSERT INTO posts VALUES (1, 0, 'draft'); UPDATE posts SET body = repeat('x', 9000); UPDATE posts SET live = 1`)
	p.syncOnce()
	p.requireOnTarget(`SELECT live || ' ' || length(body) FROM posts`, "1 9000")
}

// Only the tables that Replicat has met show that these statements merge, and no load has left a note.
func TestTruncateSparesTheRowsOfASourceThatHasNotBeenMet(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE SCHEMA east; CREATE TABLE east.t (id int PRIMARY KEY)`)
	p.target.Exec(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (2)`)
	p.setUpMapped(false, "MAP east.*, TARGET public.*;\nMAP west.*, TARGET public.*;")
	p.syncOnce()
	p.source.Exec(`TRUNCATE east.t`)
	p.requireFailure(p.strait(p.syncArgs("--once")...), "is shared", "ONRELOAD")
	p.requireOnTarget(`SELECT count(*) FROM t`, "1")
}

func TestTruncateSparesTheRowsOfASourceThatWasMetLater(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE SCHEMA east; CREATE SCHEMA west; CREATE TABLE east.t (id int PRIMARY KEY); CREATE TABLE west.t (id int PRIMARY KEY)`)
	p.target.Exec(`CREATE TABLE t (id int PRIMARY KEY)`)
	p.setUpMapped(false, "MAP *.*, TARGET public.*, COLMAP (USEDEFAULTS);")
	p.syncOnce()
	run := p.startSync()
	for _, insert := range []string{`INSERT INTO east.t VALUES (1)`, `INSERT INTO west.t VALUES (2)`} {
		p.source.Exec(insert)
		p.wait()
	}
	p.source.Exec(`TRUNCATE east.t`)
	p.requireFailure(run.Result(), "is shared", "ONRELOAD")
	p.requireFailure(p.strait(p.syncArgs("--once")...), "is shared", "ONRELOAD")
	p.requireOnTarget(`SELECT count(*) FROM t`, "2")
}
