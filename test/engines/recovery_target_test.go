package engines

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const backupPrefix = "strait_backup_"

// everyTable lists a target's tables with Strait's own, but without their backups.
func everyTable(d *database) []string {
	d.t.Helper()
	tables := d.list(d.tablesQuery())
	if _, own := d.engine.(postgresEngine); own {
		tables = append(tables, d.list(`SELECT 'strait.' || tablename FROM pg_tables WHERE schemaname = 'strait'`)...)
	}
	return slices.DeleteFunc(tables, func(name string) bool { return strings.HasPrefix(name, backupPrefix) })
}

// backUp copies an idle target's tables. Restoring puts their rows back in one transaction, and drops those made since.
func backUp(d *database) (restore func()) {
	d.t.Helper()
	saved, refill := everyTable(d), []string{"BEGIN"}
	for _, table := range saved {
		backup := backupPrefix + strings.ReplaceAll(table, ".", "_")
		d.exec(`CREATE TABLE ` + backup + ` AS SELECT * FROM ` + table)
		overriding := ""
		if strings.HasPrefix(table, "strait.") {
			overriding = " OVERRIDING SYSTEM VALUE"
		}
		refill = append(refill, `DELETE FROM `+table, `INSERT INTO `+table+overriding+` SELECT * FROM `+backup)
	}
	return func() {
		d.t.Helper()
		if d.engine == sqlite {
			refill[0] = "BEGIN IMMEDIATE"
		}
		d.exec(append(refill, "COMMIT")...)
		for _, table := range everyTable(d) {
			if !slices.Contains(saved, table) {
				d.exec(`DROP TABLE ` + table)
			}
		}
	}
}

func (d *drill) requireLogged(phrase string) {
	d.t.Helper()
	requirePhrases(d.t, d.read("ggserr.log"), phrase)
}

func TestRecoveryFromALostSQLiteFile(t *testing.T) {
	onlyWithAll(t)
	conformOn(t, []pairing{{postgres, sqlite}}, func(p *pair) {
		d := newDrill(p, false)
		must(p.t, os.Remove(strings.TrimPrefix(p.target.url, "sqlite:")))
		d.takeAdvice(d.refusal("is missing"))
		d.requireRecovery()
	})
}

// A file without a checkpoint is taken for the lost one only if it has that one's name.
func TestReloadReachesNoOtherSQLiteFile(t *testing.T) {
	onlyWithAll(t)
	conformOn(t, []pairing{{postgres, sqlite}}, func(p *pair) {
		d := newDrill(p, false)
		other := sqlite.create(p.t, asTarget)
		other.exec(`CREATE TABLE journal (n int)`)
		file := filepath.Join(p.home, "dirprm/syncr.prm")
		must(p.t, os.WriteFile(file, []byte("REPLICAT syncr\nTARGETDB "+other.url+"\nMAP *.*, TARGET *.*;\n"), 0o600))
		d.fail(d.start("", "replicat", "paramfile", file), "which Strait has not written to", "Connect it to that database")
	})
}

func TestRecoveryOfARestoredTarget(t *testing.T) {
	skipWhenShort(t)
	t.Parallel()
	flavour := underTest(t)
	for _, c := range []struct {
		name string
		// quick is the target that is tried without -all, under sync.
		quick    engine
		scenario func(p *pair, managed bool)
	}{
		{"trail kept", nil, func(p *pair, managed bool) {
			d := newDrill(p, managed)
			restore := backUp(p.target)
			d.catchUp()
			restore()
			d.requireRecovery()
			d.requireLogged("The target has lost transactions")
		}},
		{"trail purged", flavour, func(p *pair, managed bool) {
			d := newDrill(p, managed)
			restore := backUp(p.target)
			d.ggsci("ALTER EXTRACT synce, ETROLLOVER")
			d.catchUp()
			must(p.t, os.Remove(filepath.Join(p.home, "dirdat/aa000000000"))) // as purging would
			d.ggsci("ALTER EXTRACT synce, ETROLLOVER")
			d.catchUp()
			must(p.t, os.Remove(filepath.Join(p.home, "dirdat/aa000000001")))
			restore()
			d.takeAdvice(d.refusal("went back to an older state", "aa00000000"))
			d.requireRecovery()
		}},
		{"before the checkpoint table", sqlite, func(p *pair, managed bool) {
			p.target.exec(`CREATE TABLE journal (n int)`)
			restore := backUp(p.target)
			d := newDrill(p, managed)
			d.catchUp()
			restore()
			p.target.exec(`INSERT INTO journal VALUES (-1)`)
			if !managed { // a load in pieces would not replace what a forgotten one has left
				d.strait("reload", "--no-wait", "--empty", "*.*")
			}
			d.takeAdvice(d.refusal("has no checkpoint for group SYNCR"))
			d.requireRecovery()
		}},
		{"under a connected Replicat", nil, func(p *pair, managed bool) {
			d := newDrill(p, managed)
			restore := backUp(p.target)
			d.startGroups()
			d.awaitWrites()
			d.stopWriting()
			d.wait()
			restore()
			p.source.exec(`INSERT INTO journal VALUES (-1)`)
			d.awaitAbend("checkpoint")
			d.write()
			d.requireRecovery()
			d.requireLogged("The target has lost transactions")
		}},
	} {
		for _, target := range []engine{postgres, flavour, sqlite} {
			for operation, managed := range operations {
				t.Run(c.name+"/"+target.name()+"/"+operation, func(t *testing.T) {
					if managed || target != c.quick {
						onlyWithAll(t)
					}
					t.Parallel()
					c.scenario(newPair(t, postgres.create(t, asSource), target.create(t, asTarget)), managed)
				})
			}
		}
	}
}
