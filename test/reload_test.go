package test

import (
	"testing"

	"strait/internal/testkit"
)

func TestReadersKeepTheOldRowsDuringAReload(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE t AS SELECT n, 'right' AS word FROM generate_series(1, 30000) n; ALTER TABLE t ADD PRIMARY KEY (n)`)
	p.target.Exec(`CREATE TABLE t (n int PRIMARY KEY CHECK (n < 30000 OR pg_advisory_xact_lock(1)::text = ''), word text)`)
	run := p.startSync()
	p.wait()
	p.target.Exec(`UPDATE t SET word = 'old' WHERE n < 30000; DELETE FROM t WHERE n = 30000; SELECT pg_advisory_lock(1); SET lock_timeout = '10s'`)
	p.mustStrait("reload", "--no-wait", "t")
	run.AwaitStatus("the reload is at its last row", func(testkit.Status) bool {
		return p.target.Int(`SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()`) > 0
	})
	for _, moment := range []string{"during the reload", "after a kill"} {
		if old := p.target.Int(`SELECT count(*) FROM t WHERE word = 'old'`); old != 29999 {
			t.Fatalf("%s, a reader sees %d of the 29999 old rows", moment, old)
		}
		if moment == "during the reload" {
			run.Kill()
		}
	}
	p.target.Exec(`SELECT pg_advisory_unlock(1)`)
	p.syncOnce()
	p.requireEqual()
}
