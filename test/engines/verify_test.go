package engines

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"strait/internal/verify"
)

// requireEveryTypeVerifies ends TestTypes. No value may raise a false alarm, each column's change must be
// seen, and a repair must be able to install every value and to find a row by it.
func (p *pair) requireEveryTypeVerifies() {
	p.t.Helper()
	requirePhrases(p.t, p.strait("verify"), "6 equal", "Source and target are equal.")
	p.target.exec(`DELETE FROM keyed WHERE id = 11`, `UPDATE keyed SET id = 11 WHERE id = 10`, `UPDATE keyed SET id = 999 WHERE id = 16`,
		`UPDATE keyed SET id = 16 WHERE id = 110`, `UPDATE keyless SET id = id + 1000`, `UPDATE k_raw SET n = 99`, `DELETE FROM k_text`)
	var report verify.Report
	must(p.t, json.Unmarshal([]byte(p.finish(p.start("", "verify", "--json", "--repair")).Stdout), &report))
	seen := 0
	for _, table := range report.Tables {
		for _, d := range table.Differences {
			seen = max(seen, len(d.Columns))
		}
	}
	if want := len(p.source.columns(p.source, "keyed")) - 1; !report.Equal() || seen != want {
		p.t.Fatalf("want a repair, with a row that differed in %d columns and not %d, but got %+v", want, seen, report)
	}
	p.requireEqual()
}

func TestVerifyThroughRules(t *testing.T) {
	skipWhenShort(t)
	conformOn(t, shapePairings(t), func(p *pair) {
		p.source.exec(`CREATE TABLE people (id int PRIMARY KEY, name varchar(20), secret varchar(20), pay decimal(9, 3), kind int)`,
			`CREATE TABLE east (id int PRIMARY KEY, n int)`, `CREATE TABLE west (id int PRIMARY KEY, n int)`,
			`INSERT INTO people VALUES (1, 'ann', 's', 1.005, 1), (2, 'bob', 's', 2.5, 1), (3, 'cy', 's', 3, 2)`,
			`INSERT INTO east VALUES (1, 1), (2, 2)`, `INSERT INTO west VALUES (1, 3)`)
		p.target.exec(`CREATE TABLE staff (num bigint PRIMARY KEY, loud varchar(20), pay decimal(9, 2), seen varchar(40), own int DEFAULT 7)`,
			`CREATE TABLE sales (region varchar(9), id int, n int, PRIMARY KEY (region, id))`, `CREATE TABLE journal (id int, n int)`,
			`INSERT INTO sales VALUES ('north', 1, 9)`)
		p.addShapedGroups([]string{"people", "east"}, `TABLE $from.people, COLSEXCEPT (secret), WHERE (kind = 1); TABLE $from.east; TABLE $from.west;`, `
			UNFITVALUE PRECISION, ROUND
			MAP $from.people, TARGET $to.staff, ONRELOAD TRUNCATE, COLMAP (USEDEFAULTS, num = id, loud = @STRUP (name), seen = @DATENOW ());
			MAP $from.east, TARGET $to.sales, COLMAP (USEDEFAULTS, region = 'east');
			MAP $from.west, TARGET $to.sales, COLMAP (USEDEFAULTS, region = 'west');
			INSERTALLRECORDS
			MAP $from.east, TARGET $to.journal;`)
		p.startShaped("ER *")
		requirePhrases(p.t, p.strait("verify", "app1"), "journal: not compared: it keeps a history", "not compared: column seen",
			"rows that this Replicat does not account for (1)", "2 equal, 1 omitted", "equal, apart from")

		p.target.exec(`UPDATE staff SET loud = 'bob', own = 8 WHERE num = 2`, `INSERT INTO staff (num) VALUES (3)`,
			`INSERT INTO sales VALUES ('west', 5, 5)`, `DELETE FROM sales WHERE region = 'east' AND id = 2`)
		p.fail(p.start("", "verify"), "differing (num=2) in loud extra (num=3)", `missing (id=2, region="east")`, `extra (id=5, region="west")`)

		logged := len(p.read("ggserr.log"))
		p.source.exec(`UPDATE west SET n = 4`, `DELETE FROM people WHERE id = 1`)
		p.strait("wait")
		p.target.exec(`DELETE FROM sales WHERE region = 'west' AND id = 1`)
		p.source.exec(`UPDATE west SET n = 5`, `UPDATE west SET n = 6`, `INSERT INTO east VALUES (3, 3)`)
		p.awaitAbend("APP1", logged, "no such row")
		requirePhrases(p.t, p.strait("verify", "--repair"), "2 repaired", "Manager has started it")
		p.source.exec(`UPDATE west SET n = n + 1`)
		p.strait("wait")
		p.target.requireRowsOf(`SELECT region, id, n FROM sales`, "east,1,1 east,2,2 east,3,3 north,1,9 west,1,7")
		p.target.requireRowsOf(`SELECT num, loud, own FROM staff`, "2,BOB,8")
		p.target.requireList(`SELECT count(*) FROM journal`, "3")
	})
}

var verifications = flag.Int("verifications", 4, "how many TestVerifyBesideMigrations makes")

// Each verification runs beside a few migrations, among them a rewrite that has the table loaded again.
func TestVerifyBesideMigrations(t *testing.T) {
	conform(t, func(p *pair) {
		p.source.exec(`CREATE TABLE a (id int PRIMARY KEY, n int)`, `CREATE TABLE b (id int PRIMARY KEY, n int)`,
			`INSERT INTO a VALUES (1, 0), (2, 0)`, `INSERT INTO b VALUES (1, 0), (3, 0)`)
		p.startSync("--yes")
		p.wait()
		retype, swap := `ALTER TABLE a ALTER extra DROP DEFAULT, ALTER extra TYPE int USING 7`, `ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b`
		if p.source.engine != postgres {
			retype, swap = `ALTER TABLE a MODIFY extra int`, `RENAME TABLE a TO c, b TO a, c TO b`
		}
		migrations := [][]string{{`ALTER TABLE a ADD extra varchar(9) DEFAULT '007'`}, {retype}, {`ALTER TABLE a DROP extra`, swap}, {swap}}

		var stop atomic.Bool
		var writer sync.WaitGroup
		writer.Go(func() {
			for n := 0; !stop.Load(); n++ {
				if _, err := p.source.pool.ExecContext(p.t.Context(), fmt.Sprintf(`UPDATE %c SET n = n + 1`, "ab"[n%2])); err != nil {
					p.t.Errorf("Harmless: the application met an error: %v", err)
					return
				}
				time.Sleep(5 * time.Millisecond) // a pace, and no wait for anything
			}
		})
		defer writer.Wait()
		defer stop.Store(true)
		for round := range *verifications {
			verification := p.start("", "verify")
			time.Sleep(time.Duration(rand.IntN(150)) * time.Millisecond) // so that they meet at another step each time
			p.source.exec(migrations[round%len(migrations)]...)
			requirePhrases(p.t, p.succeed(verification), "2 equal")
		}
	})
}
