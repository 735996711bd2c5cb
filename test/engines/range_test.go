package engines

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"strait/internal/testkit"
)

func (p *pair) groupNamed(name string) testkit.Group {
	p.t.Helper()
	groups := p.status().Groups
	return groups[slices.IndexFunc(groups, func(g testkit.Group) bool { return g.Name == name })]
}

// Three Replicats share two tables, through a load, keys that move between them, and kills. A row applied twice or
// never would show in the table without a key, and in the history, which says who applied what.
func TestRangesTogetherApplyEachRowOnce(t *testing.T) {
	onPostgresOnly(t, func(p *pair) {
		for _, d := range []*database{p.source, p.target} {
			d.exec(`CREATE TABLE keyed (id int PRIMARY KEY, n int)`, `CREATE TABLE keyless (a int, b int)`)
		}
		p.target.exec(`CREATE TABLE log (id int, applier text)`)
		p.source.exec(`INSERT INTO keyed SELECT i, 0 FROM generate_series(1, 3000) i`, `INSERT INTO keyless SELECT i % 50, i % 3 FROM generate_series(1, 600) i`)
		var maps []string
		for i := range 3 {
			maps = append(maps, strings.ReplaceAll(`MAP keyed, TARGET keyed, FILTER (@RANGE (#, 3));
				MAP keyless, TARGET keyless, FILTER (@RANGE (#, 3, a));
				IGNOREUPDATES
				IGNOREDELETES
				MAP keyed, TARGET log, FILTER (@RANGE (#, 3)), COLMAP (id = id, applier = '#');`, "#", fmt.Sprint(i+1)))
		}
		p.addShapedGroups([]string{"keyless"}, "TABLE $from.*;", maps...)
		p.startShaped("ER *")

		random := rand.New(rand.NewPCG(1, 2))
		const rounds = 6
		for round := range rounds {
			for i := range 10 {
				n := random.IntN(50)
				p.source.exec(fmt.Sprintf(`UPDATE keyed SET id = -id, n = n + 1 WHERE id %% 50 = %d`, n), fmt.Sprintf(`UPDATE keyed SET n = n + 1 WHERE id %% 49 = %d`, n),
					fmt.Sprintf(`INSERT INTO keyed VALUES (%d, 0)`, 4000+10*round+i), fmt.Sprintf(`DELETE FROM keyed WHERE abs(id) %% 500 = %d`, n),
					fmt.Sprintf(`UPDATE keyless SET a = (a + 7) %% 50 WHERE a = %d`, n), fmt.Sprintf(`INSERT INTO keyless VALUES (%d, 0), (%[1]d, 0)`, n),
					fmt.Sprintf(`DELETE FROM keyless WHERE a = %d AND b = 1`, n))
			}
			victim := fmt.Sprint("APP", 1+random.IntN(3))
			must(p.t, syscall.Kill(p.groupNamed(victim).Pid, syscall.SIGKILL))
			eventually(p.t, victim+" has died", func() bool { return p.groupNamed(victim).State == "ABENDED" })
			p.ggsci("START " + victim)
		}
		p.strait("wait")
		for _, query := range []string{`SELECT * FROM keyed`, `SELECT * FROM keyless`} {
			p.target.requireRowsOf(query, p.source.rowsOf(query))
		}
		p.target.requireRowsOf(`SELECT count(*), count(DISTINCT id) FROM log`, fmt.Sprintf("%d,%[1]d", 3000+10*rounds))
		p.target.requireRowsOf(`SELECT applier FROM log GROUP BY applier HAVING count(*) > 900`, "1 2 3")
	})
}
