package engines

import "testing"

func TestMyISAMNeedsConsent(t *testing.T) {
	skipWhenShort(t)
	t.Parallel()
	p := newPair(t, underTest(t).create(t, asSource), underTest(t).create(t, asTarget))
	p.source.exec(`CREATE TABLE notes (id int PRIMARY KEY) ENGINE = MyISAM`, `INSERT INTO notes VALUES (1)`)
	p.fail(p.startSync("--once"), "notes has no transactions", "--yes")
	p.target.requireList(p.target.tablesQuery(), "")

	p.target.exec(`CREATE TABLE notes (id int PRIMARY KEY) ENGINE = MyISAM`)
	p.fail(p.startSync("--once", "--yes"), "target table", "ENGINE = InnoDB")
	p.target.exec(`DROP TABLE notes`)
	p.syncOnce("--yes")
	p.source.exec(`INSERT INTO notes VALUES (2)`)
	p.syncOnce()
	p.requireEqual()
}

// Nothing that follows the statement arrives, however often sync is started.
func TestUnsupportedChangesStopCapture(t *testing.T) {
	skipWhenShort(t)
	t.Parallel()
	for name, statement := range map[string]string{
		"column-swapped":    `ALTER TABLE ledger DROP a, ADD b int`,
		"table-swapped":     `CREATE TABLE spare LIKE ledger; RENAME TABLE ledger TO old, spare TO ledger`,
		"partition-emptied": `ALTER TABLE ledger TRUNCATE PARTITION p0`,
		"statement-logged":  `SET binlog_format = STATEMENT; UPDATE ledger SET a = 2; SET binlog_format = ROW`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flavour := underTest(t)
			source := flavour.create
			if name == "statement-logged" { // It could stop the Extracts of other tests.
				source = func(t *testing.T, side side) *database {
					return flavour.createOn(t, flavour.ownServer(t, nil), side, newDatabaseName())
				}
			}
			p := newPair(t, source(t, asSource), sqlite.create(t, asTarget))
			p.source.exec(`CREATE TABLE ledger (id int PRIMARY KEY, a int) PARTITION BY HASH (id) PARTITIONS 2`)
			p.syncOnce("--no-ddl")
			p.source.exec(`INSERT INTO ledger VALUES (1, 1)`, statement, `INSERT INTO ledger VALUES (2, 1)`)
			for range 2 {
				p.fail(p.startSync("--once"), "ledger")
				p.target.requireList(`SELECT id FROM ledger WHERE id > 1`, "")
			}
		})
	}
}
