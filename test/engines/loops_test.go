package engines

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

var sameEngines = []pairing{{postgres, postgres}, {mariadb, mariadb}}

// TestReplicatesDoNotLoop writes to both sides of a table without a key, where each echo would add a row.
func TestReplicatesDoNotLoop(t *testing.T) {
	conformOn(t, loopPairings(t), func(p *pair) {
		p.source.exec(`CREATE TABLE notes (n int)`)
		p.target.exec(`CREATE TABLE notes (n int)`)
		const maps = "REPERROR (1403, DISCARD)\nMAP $from.notes, TARGET $to.notes;" // a rule brings savepoints
		groups := p.addBothWays([]string{"notes"}, maps, maps)
		const large = 12000
		p.source.exec(`INSERT INTO notes VALUES ` + tuples(large, `(%d)`))
		for i, group := range groups {
			p.source.exec(fmt.Sprintf(`INSERT INTO notes VALUES (%d)`, large+i))
			p.target.exec(fmt.Sprintf(`INSERT INTO notes VALUES (%d)`, -1-i))
			must(p.t, syscall.Kill(p.runningPid(group), syscall.SIGKILL))
			eventually(p.t, group+" has died", func() bool { return p.groupNamed(group).State == "ABENDED" })
			p.ggsci("START " + group)
		}
		p.strait("wait")
		p.strait("wait") // for any echo of what the first saw applied
		for _, d := range []*database{p.source, p.target} {
			d.requireList(`SELECT concat(count(*), '/', count(DISTINCT n)) FROM notes`, fmt.Sprintf("%[1]d/%[1]d", large+2*len(groups)))
		}
		if !strings.Contains(p.read("ggserr.log"), "use GETREPLICATES") {
			p.t.Error("no warning says that changes were left out")
		}
	})
}

func loopPairings(t *testing.T) []pairing {
	if engine := underTest(t); engine != mariadb {
		return []pairing{{engine, engine}}
	}
	return sameEngines
}

// The way back has GETREPLICATES and another table, so it stands for a cascade.
func TestFilterTableAndGetReplicates(t *testing.T) {
	conformOn(t, loopPairings(t), func(p *pair) {
		for _, d := range []*database{p.source, p.target} {
			d.exec(`CREATE TABLE notes (n int)`, `CREATE TABLE onward (n int)`, `CREATE TABLE local_job (id int PRIMARY KEY)`)
		}
		p.addBothWays([]string{"notes"}, `MAP $from.*, TARGET $to.*;`, `MAP $from.notes, TARGET $to.onward;`)
		p.writeParams("capa", p.read("dirprm/capa.prm"), "TRANLOGOPTIONS FILTERTABLE "+p.source.schema+".local_job")
		p.writeParams("capb", p.read("dirprm/capb.prm"), "GETREPLICATES")
		p.ggsci("STOP EXTRACT *", "START EXTRACT *")
		p.strait("wait")

		p.source.exec(`INSERT INTO notes VALUES (1)`)
		p.source.exec(`BEGIN`, `INSERT INTO local_job VALUES (1)`, `INSERT INTO notes VALUES (2)`, `COMMIT`)
		p.source.exec(`BEGIN`, `INSERT INTO notes VALUES (3), (4)`, `INSERT INTO local_job VALUES (2)`, `COMMIT`)
		p.source.exec(`BEGIN`, `INSERT INTO notes VALUES (5)`, `SAVEPOINT s`, `INSERT INTO local_job VALUES (3)`, `ROLLBACK TO SAVEPOINT s`, `COMMIT`)
		p.strait("wait")
		p.strait("wait")
		p.target.requireList(`SELECT sum(n) FROM notes`, "6")
		p.target.requireList(`SELECT count(*) FROM local_job`, "0")
		p.source.requireList(`SELECT sum(n) FROM onward`, "6")
	})
}

func TestSchemaChangesDoNotLoop(t *testing.T) {
	conformOn(t, loopPairings(t), func(p *pair) {
		p.source.exec(`CREATE TABLE notes (id int PRIMARY KEY, n varchar(9))`, `INSERT INTO notes VALUES (1, '07')`)
		p.source.allowBothWays()
		p.target.allowBothWays()
		p.syncOnce("--two-way")
		back := newPair(p.t, p.target, p.source)
		back.syncOnce("--two-way", "--no-load")
		retype := `ALTER TABLE notes MODIFY n int`
		if p.source.engine == postgres {
			retype = `ALTER TABLE notes ALTER n TYPE int USING n::int`
		}
		p.source.exec(retype, `CREATE TABLE extra (id int PRIMARY KEY)`, `INSERT INTO extra VALUES (1)`, `CREATE TABLE brief (id int PRIMARY KEY)`, `DROP TABLE brief`)
		p.syncOnce()
		p.target.exec(`ALTER TABLE notes RENAME COLUMN n TO m`, `INSERT INTO extra VALUES (2)`)
		for _, way := range []*pair{back, p, back} {
			way.syncOnce()
		}
		p.requireEqual()
		p.source.requireList(`SELECT m FROM notes`, "7")
		p.source.requireList(`SELECT id FROM extra ORDER BY id`, "1 2")
		if log := back.read("ggserr.log"); strings.Contains(log, "will be loaded") {
			p.t.Errorf("the reload came back:\n%s", log)
		}
	})
}
