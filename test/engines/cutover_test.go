package engines

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// The check finds only the view that is lacking, and the first insert on the target gets a new number.
// Where the target can be a source, that row goes back.
func TestCutover(t *testing.T) {
	conform(t, func(p *pair) {
		numbered := "int AUTO_INCREMENT"
		if p.source.engine == postgres {
			numbered = "serial"
		}
		p.source.exec(`CREATE TABLE parents (id `+numbered+` PRIMARY KEY, name varchar(20) NOT NULL DEFAULT 'none', code int, UNIQUE (code, name))`,
			`CREATE TABLE children (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parents (id))`,
			`CREATE INDEX by_parent ON children (parent)`, `CREATE VIEW names AS SELECT name FROM parents`, `INSERT INTO parents (code) VALUES (1)`)
		sales := p.target.schema + "_sales" // a database of its own on the target
		_, toMySQL := p.target.engine.(*mysqlEngine)
		twoSchemas := p.source.engine == postgres && toMySQL
		if twoSchemas {
			p.source.exec(`CREATE SCHEMA `+sales, `CREATE TABLE `+sales+`.orders (id int PRIMARY KEY)`)
			p.target.exec(`GRANT ALL ON ` + sales + `.* TO ` + p.target.schema)
		}
		p.startSync()
		p.wait()
		p.source.exec(`INSERT INTO parents (code) VALUES (2), (3)`)

		output := p.fail(p.start("", "cutover", "--check"), "Source and target are equal", "view, missing: "+p.source.schema+".names")
		_, lacks, _ := strings.Cut(output, "The target lacks:")
		if lacks, _, _ = strings.Cut(lacks, "\n\n"); strings.Count(lacks, "  - ") != 1 {
			p.t.Fatalf("more than the view is lacking:%s", lacks)
		}
		p.target.exec(`CREATE VIEW names AS SELECT name FROM parents`)

		forward := p.sync
		const firstInsert = `INSERT INTO parents (code) VALUES (4)`
		if p.target.engine == sqlite {
			requirePhrases(p.t, output, "no way back", "cannot be a source")
			p.cutOver()
			p.succeed(p.sync)
			p.succeed(forward)
			p.requireEqual()
			p.target.exec(firstInsert)
		} else {
			allowEitherRole(p.source)
			allowEitherRole(p.target)
			requirePhrases(p.t, p.strait("cutover", "--check", "--reverse"), "run: strait cutover --reverse")
			p.cutOver("--reverse")
			p.succeed(forward)
			p.target.exec(firstInsert)
			p.await("the row is back", func() bool { return p.source.count("parents") == 4 })
			if twoSchemas {
				p.target.exec(`INSERT INTO ` + sales + `.orders VALUES (1)`)
				p.await("the other schema's row is back", func() bool { return len(p.source.list(`SELECT id FROM `+sales+`.orders`)) == 1 })
			}
			p.sync.Kill()
			p.target.exec(`INSERT INTO children VALUES (1, 1)`)
			p.strait("cutover", "--yes", "--home", filepath.Join(p.home, "reverse"))
			p.requireEqual()
			p.source.exec(`INSERT INTO parents (code) VALUES (5)`)
			p.fail(p.start("", "cutover", "--json"), `"ready": false`, "there was a retreat")
		}
		p.strait("teardown", "--yes")
		p.requireNoTraces()
	})
}

// cutOver returns once the target is ready. It waits out other tests' prepared transactions, which count for a whole server.
func (p *pair) cutOver(flags ...string) {
	p.t.Helper()
	start := func() { p.sync = p.start("", append([]string{"cutover"}, flags...)...) }
	start()
	eventually(p.t, "the target is ready", func() bool {
		switch ended, output := p.sync.Exited(), p.sync.Output(); {
		case strings.Contains(output, "The target is ready"):
			return true
		case ended && strings.Contains(output, "prepared XA"):
			start()
		case ended:
			p.t.Fatal(p.sync.Result())
		}
		return false
	})
}

func allowEitherRole(d *database) {
	if e, isMySQL := d.engine.(*mysqlEngine); isMySQL {
		d.exec(fmt.Sprintf(`GRANT ALL ON %[1]s.* TO %[1]s`, d.schema), `GRANT REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO `+d.schema)
		if e != mariadb {
			d.exec(`GRANT XA_RECOVER_ADMIN ON *.* TO ` + d.schema)
		}
	}
}
