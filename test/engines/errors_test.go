package engines

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// TestErrorRules has each target refuse rows in three ways, which rules know by that target's own codes.
func TestErrorRules(t *testing.T) {
	conform(t, func(p *pair) {
		duplicate, null := "23505", "23502"
		if _, isMySQL := p.target.engine.(*mysqlEngine); isMySQL {
			duplicate, null = "1062", "1048"
		}
		p.source.exec(`CREATE TABLE t (id int PRIMARY KEY, n int, note varchar(9))`, `INSERT INTO t VALUES (1, 1, 'a')`)
		p.target.exec(`CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL, note varchar(9))`)
		p.syncOnce()
		file, firstMap := filepath.Join(p.home, "dirprm", "syncr.prm"), regexp.MustCompile(`(?m)^MAP `)
		rules := "REPERROR (" + duplicate + ", DISCARD)\nREPERROR (" + null + ", DISCARD)\nREPERROR (1403, IGNORE)\nMAP "
		must(p.t, os.WriteFile(file, []byte(firstMap.ReplaceAllString(p.read("dirprm/syncr.prm"), rules)), 0o600))
		p.target.exec(`UPDATE t SET id = 2`)
		p.source.exec(`DELETE FROM t`, `INSERT INTO t VALUES (2, 2, 'it''s'), (3, NULL, 'c'), (4, 4, 'd')`)
		p.startSync()
		p.wait()
		p.target.requireList(`SELECT n FROM t ORDER BY id`, "1 4")
		requirePhrases(p.t, p.strait("discards"), "id=2", duplicate, "id=3, n=NULL", null, "2 waiting")

		p.target.exec(`DELETE FROM t WHERE id = 2`)
		p.fail(p.start("", "discards", "--retry"), "entry 1 RETRIED", "entry 2 WAITING", "failed again")
		p.target.requireList(`SELECT note FROM t ORDER BY id`, "it's d")
		p.stopSync()
		p.fail(p.start("", "discards", "--retry"), "1 waiting, 1 retried")
	})
}
