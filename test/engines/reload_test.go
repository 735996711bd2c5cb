package engines

import (
	"strings"
	"testing"
)

func TestReloadAndMoreTables(t *testing.T) {
	conform(t, func(p *pair) {
		p.source.exec(`CREATE TABLE parent (id int PRIMARY KEY, name varchar(20))`,
			`CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE)`,
			`CREATE TABLE later (n int)`,
			`INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c')`, `INSERT INTO child VALUES (1, 1), (2, 2)`, `INSERT INTO later VALUES (7), (7)`)
		sync := p.startSync("--tables", "parent,child")
		p.wait()

		p.target.exec(`UPDATE parent SET name = 'wrong'`, `INSERT INTO parent VALUES (9, 'extra')`)
		if output := p.strait("reload", "parent"); !strings.Contains(output, "The reload is complete.") {
			p.t.Errorf("reload printed %q", output)
		}
		p.target.requireList(`SELECT name FROM parent ORDER BY id`, "a b c")
		p.target.requireList(`SELECT parent FROM child ORDER BY id`, "1 2")
		p.fail(p.start("", "reload", "later"), "later names no table that is captured")

		// A reload also gets Replicat past a change that it cannot apply.
		p.target.exec(`DELETE FROM parent WHERE id = 3`)
		p.source.exec(`UPDATE parent SET name = 'd' WHERE id = 3`, `INSERT INTO child VALUES (3, 1)`)
		p.fail(sync, "no such row")
		if output := p.strait("reload", "parent"); !strings.Contains(output, "is not running") {
			p.t.Errorf("reload printed %q", output)
		}

		p.fail(p.startSync("--tables", "child,later"), "leaves out table", "name the old ones too")
		p.syncOnce("--tables", "parent,child,later", "--yes")
		p.source.exec(`UPDATE later SET n = 8`, `DELETE FROM parent WHERE id = 1`)
		p.strait("reload", "--empty", "child")
		p.syncOnce()
		p.requireEqual()
		p.strait("teardown", "--yes")
		p.requireNoTraces()
	})
}
