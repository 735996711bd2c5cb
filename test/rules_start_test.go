package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The trail and the Replicat's memory both hold the table as it was before the fix.
func TestRuleThatNeedsWholeRowsIsRefusedAtStartUntilTheSourceLogsThem(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.execBoth(`CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE other (id int PRIMARY KEY)`)
	p.setUpMapped(true, "MAP public.*, TARGET public.*;")
	p.syncOnce()

	p.setReplicatParameters("MAP t, TARGET t, WHERE (n > 0);\nMAP other, TARGET other;")
	p.requireFailure(p.strait(p.syncArgs("--once")...), "public.t", "ALLCOLS")

	p.source.Exec(`INSERT INTO t VALUES (1, 1), (2, 0), (3, 1); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO other VALUES (1)`)
	p.syncOnce()
	p.requireOnTarget(`SELECT string_agg(id::text, ' ' ORDER BY id) FROM t`, "1 3")
	p.source.Exec(`UPDATE t SET n = 1 - n WHERE id < 3`)
	p.syncOnce()
	p.requireOnTarget(`SELECT string_agg(id::text, ' ' ORDER BY id) FROM t`, "2 3")
}

func TestExtractFilterWorksOnceTheSourceLogsWholeRows(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.execBoth(`CREATE TABLE t (id int PRIMARY KEY, n int)`)
	p.setUpMapped(true, "MAP public.*, TARGET public.*;")
	p.syncOnce()
	file := filepath.Join(p.home, "dirprm", "synce.prm")
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.Replace(string(text), "TABLE *.*;", "TABLE *.*, WHERE (n > 0);", 1)), 0o600))
	p.requireFailure(p.strait(p.syncArgs("--once")...), "public.t", "ALLCOLS")

	p.source.Exec(`INSERT INTO t VALUES (1, 1), (2, 0), (3, 1); ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET n = 1 - n WHERE id < 3`)
	p.syncOnce()
	p.requireOnTarget(`SELECT string_agg(id::text, ' ' ORDER BY id) FROM t`, "2 3")
}
