package engines

import (
	"strings"
	"testing"
)

// TestConflictRules meets each type of conflict on each kind of target, through a COLMAP.
func TestConflictRules(t *testing.T) {
	conform(t, func(p *pair) {
		p.source.exec(`CREATE TABLE t (id int PRIMARY KEY, amount decimal(12,2), note varchar(9), at timestamp(6) NULL)`, `CREATE TABLE strict (id int PRIMARY KEY, n int)`,
			`INSERT INTO t VALUES `+tuples(8, `(%d, 1.50, 'a', '2020-01-01 00:00:00.5')`), `DELETE FROM t WHERE id NOT BETWEEN 1 AND 7`, `INSERT INTO strict VALUES (1, 1), (2, NULL)`)
		p.target.exec(`CREATE TABLE t (id int PRIMARY KEY, cents bigint, note varchar(9), at timestamp(6) NULL)`, `CREATE TABLE strict (id int PRIMARY KEY, n int)`)
		const rules = `MAP $from.t, TARGET $to.t, COLMAP (USEDEFAULTS, cents = amount * 100), COMPARECOLS (ON UPDATE ALL, ON DELETE ALL),
			RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMAX (at))),
			RESOLVECONFLICT (UPDATEROWEXISTS, (sum, USEDELTA, COLS (cents)), (DEFAULT, USEMAX (at))),
			RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, OVERWRITE)),
			RESOLVECONFLICT (DELETEROWEXISTS, (DEFAULT, DISCARD)),
			RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, IGNORE));
			MAP $from.strict, TARGET $to.strict, COMPARECOLS (ON UPDATE ALL), HANDLECOLLISIONS`
		p.addShapedGroups([]string{"t", "strict"}, "TABLE $from.*, GETBEFORECOLS (ON UPDATE ALL, ON DELETE ALL);", rules+";")
		p.startShaped("ER *")

		const earlier, incoming, later = `'2021-01-01 00:00:00'`, `'2022-01-01 00:00:00'`, `'2022-01-01 00:00:00.000001'`
		p.target.exec(`UPDATE t SET cents = 1000, note = 'mine', at = `+earlier+` WHERE id IN (2, 4)`, `UPDATE t SET cents = 1000, note = 'mine', at = `+later+` WHERE id = 3`,
			`DELETE FROM t WHERE id IN (5, 6, 7)`, `INSERT INTO t VALUES (11, 0, 'mine', `+earlier+`), (12, 0, 'mine', `+later+`), (17, 0, 'mine', `+earlier+`)`,
			`UPDATE strict SET n = 7 WHERE id = 1`)
		p.source.exec(`UPDATE t SET amount = amount + 0.25, note = 'it''s', at = `+incoming+` WHERE id IN (1, 2, 3, 5)`, `DELETE FROM t WHERE id IN (4, 6)`,
			`UPDATE t SET id = 17, at = `+incoming+` WHERE id = 7`, `INSERT INTO t VALUES (11, 2, 'new', `+incoming+`), (12, 2, 'new', `+incoming+`), (13, 2, 'new', `+incoming+`)`)
		p.strait("wait")
		p.target.requireRowsOf(`SELECT id, cents, note FROM t`, "1,175,it's 11,200,new 12,0,mine 13,200,new 17,150,a 2,1025,it's 3,1025,mine 4,1000,mine 5,175,it's")
		requirePhrases(p.t, p.strait("discards"), "id=4", "DELETEROWEXISTS", "1 waiting")

		// This conflict has no resolution, and its transaction's other one is logged only once that commits.
		logged := len(p.read("ggserr.log"))
		p.source.exec(`BEGIN`, `UPDATE t SET amount = amount + 1 WHERE id = 3`, `UPDATE strict SET n = 2`, `COMMIT`)
		p.awaitAbend("APP1", logged, "column n differs, and no RESOLVECONFLICT covers UPDATEROWEXISTS")
		p.writeMaps(1, rules+", REPERROR (1403, RETRYOP, MAXRETRIES 2, DELAYCSECS 1);")
		p.requireAbend("APP1", "no RESOLVECONFLICT covers UPDATEROWEXISTS", "(2 of 2)")
		p.writeMaps(1, rules+", REPERROR (1403, IGNORE);")
		p.startShaped("APP1")
		p.target.requireRowsOf(`SELECT id, n FROM strict UNION ALL SELECT id, cents FROM t WHERE id = 3`, "1,7 2,2 3,1125")
		requirePhrases(p.t, strings.Join(strings.Fields(p.ggsci("STATS app1, TOTAL, TOTALSONLY *, REPORTCDR")), " "), "CDR conflicts 2")
		for phrase, want := range map[string]int{
			"Conflict INSERTROWEXISTS": 3, "Conflict UPDATEROWEXISTS": 4, "Conflict UPDATEROWMISSING": 2, "Conflict DELETEROWEXISTS": 1, "Conflict DELETEROWMISSING": 1,
			"USEDELTA adds the difference; USEMAX (at) keeps the target's values": 2,
		} {
			if got := strings.Count(p.read("ggserr.log"), phrase); got != want {
				p.t.Errorf("the log says %q %d times, want %d", phrase, got, want)
			}
		}
	})
}

// The application commits a row with the same key after Replicat has looked for one, while its insert waits.
func TestConflictWithAnInsertUnderWay(t *testing.T) {
	onPostgresOnly(t, func(p *pair) {
		for _, d := range []*database{p.source, p.target} {
			d.exec(`CREATE TABLE t (id int PRIMARY KEY, n int, at int)`)
		}
		p.source.exec(`INSERT INTO t VALUES (1, 10, 1)`)
		p.addShapedGroups(nil, "TABLE $from.*;", `MAP $from.t, TARGET $to.t, RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMAX (at)));`)
		p.startShaped("ER *")
		p.ggsci("STOP app1")
		p.writeMaps(1, `MAP $from.t, TARGET $to.t, RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMAX (at))),
			RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, OVERWRITE)), RESOLVECONFLICT (UPDATEROWEXISTS, (sum, USEDELTA, COLS (n)), (DEFAULT, USEMAX (at)));`)
		p.requireAbend("APP1", "ADD TRANDATA public.t ALLCOLS")
		p.ggsci("DBLOGIN USERIDALIAS src", "ADD TRANDATA public.t ALLCOLS")
		p.startShaped("APP1")

		p.target.exec(`DELETE FROM t`)
		for _, race := range [][2]string{
			{`INSERT INTO t VALUES (1, 100, 9)`, `UPDATE t SET n = 11, at = 2`},
			{`INSERT INTO t VALUES (2, 100, 1)`, `BEGIN; UPDATE t SET n = 12; INSERT INTO t VALUES (2, 20, 2); COMMIT`},
		} {
			application := p.target.session()
			execOn(p.t, application, `BEGIN`, race[0])
			p.source.exec(race[1])
			eventually(p.t, "the insert waits", func() bool {
				return len(p.target.list(`SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)) > 0
			})
			execOn(p.t, application, `COMMIT`)
			p.strait("wait")
		}
		p.target.requireRowsOf(`SELECT * FROM t`, "1,102,9 2,20,2")
	})
}
