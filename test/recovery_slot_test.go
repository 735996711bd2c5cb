package test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"strait/internal/engine/postgres/localserver"
)

func TestRecoveryFromALostSlot(t *testing.T) {
	t.Parallel()
	const drop = `SELECT pg_drop_replication_slot($1)`
	for _, c := range []struct {
		name, quick, cause string
		statements         []string
	}{
		{"dropped", underSync, "is gone", []string{drop}},
		{"made anew", "", "made anew", []string{drop, `SELECT pg_create_logical_replication_slot($1, 'pgoutput')`}},
		{"advanced", underManager, "another program", []string{`SELECT pg_replication_slot_advance($1, pg_current_wal_lsn())`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachOperation(t, c.quick, func(d *drill) {
				awaitIdleSlot(d.source)
				d.awaitWrites()
				d.source.Exec(`SELECT pg_logical_emit_message(true, 'test', '')`)
				slot := slotColumn(d.source, "slot_name")
				for _, sql := range c.statements {
					d.source.Exec(sql, slot)
				}
				// A view shows that the target's tables are not dropped.
				d.target.Exec(`CREATE VIEW report AS SELECT count(*) FROM a, b`)
				d.takeAdvice(d.refusal(d.extract, slot, c.cause))
				d.requireRecovery()
			})
		})
	}
}

func TestRecoveryFromAHarmedPublication(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, quick, sql string }{
		{"dropped", underSync, `DROP PUBLICATION @`},
		{"replaced", "", `DROP PUBLICATION @; DELETE FROM a; CREATE PUBLICATION @ FOR TABLE a`},
		{"without deletes", "", `ALTER PUBLICATION @ SET (publish = 'insert, update')`},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachOperation(t, c.quick, func(d *drill) {
				name := d.source.Text(`SELECT pubname FROM pg_publication`)
				d.source.Exec(strings.ReplaceAll(c.sql, "@", name))
				d.awaitWrites()
				d.takeAdvice(d.refusal(d.extract, "publication", name))
				d.requireRecovery()
			})
		})
	}
}

// A superuser's Extract learns of these from its triggers, and an owner's from the catalog.
func TestRecoveryFromAHarmedPlaceInThePublication(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, quick, sql string
		since            int
	}{
		{"taken out", "", `ALTER PUBLICATION @ DROP TABLE b`, 14},
		{"row filter", underSync, `ALTER PUBLICATION @ SET TABLE a, b WHERE (n % 2 = 0)`, 15},
		{"column list", "", `ALTER PUBLICATION @ SET TABLE a, b (n)`, 15},
	} {
		for _, role := range []role{asSuperuser, asOwner} {
			t.Run(c.name+" as "+string(role), func(t *testing.T) {
				if sharedSource(t).MajorVersion() < c.since {
					t.Skipf("PostgreSQL has that since version %d", c.since)
				}
				eachOperation(t, c.quick, func(d *drill) {
					name := d.source.Text(`SELECT pubname FROM pg_publication`)
					d.source.Exec(strings.ReplaceAll(c.sql, "@", name))
					d.awaitWrites()
					d.takeAdvice(d.refusal(d.extract, "publication", name, "publish it in full"))
					d.requireRecovery()
				}, func(*testing.T) pairOption { return role })
			})
		}
	}
}

func TestRecoveryFromAnInvalidatedSlot(t *testing.T) {
	smallLog := func(t *testing.T) pairOption {
		return onSource(newServer(t, localserver.Options{InitdbArgs: []string{"--wal-segsize", "1"}, Settings: map[string]string{"min_wal_size": "2MB"}}))
	}
	eachOperation(t, "", func(d *drill) {
		execEach(d.source, []string{`ALTER SYSTEM SET max_slot_wal_keep_size = '1MB'`, `SELECT pg_reload_conf()`})
		eventually(d.t, "the slot is invalidated", func() bool {
			execEach(d.source, []string{`INSERT INTO a VALUES (1)`, `SELECT pg_switch_wal()`, `CHECKPOINT`})
			return slotColumn(d.source, "wal_status") == "lost"
		})
		execEach(d.source, []string{`ALTER SYSTEM RESET max_slot_wal_keep_size`, `SELECT pg_reload_conf()`})
		if !d.managed {
			d.requireLostLogAlert()
		}
		d.takeAdvice(d.refusal(d.extract, "invalidated", "max_slot_wal_keep_size"))
		d.requireRecovery()
	}, smallLog)
}

func TestDroppedSlotRaisesTheAlert(t *testing.T) {
	t.Parallel()
	d := newDrill(t, false)
	d.dropSlot()
	d.run("INFO synce").says("Replication Slot", "is gone")
	d.requireLostLogAlert()
}

// requireLostLogAlert reads the metric of StraitLogLost from a sync that stays up for its dashboard.
func (d *drill) requireLostLogAlert() {
	d.t.Helper()
	run := d.startSync("--web", "127.0.0.1:0")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	eventually(d.t, "the dashboard is up", func() bool { run.requireAlive(); return address.MatchString(run.Output()) })
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, address.FindString(run.Output())+"/metrics", nil)
	must(d.t, err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(d.mustStrait("web", "token", "--read-only").Stdout))
	eventually(d.t, "the metrics say that the log is lost", func() bool {
		response, err := http.DefaultClient.Do(request)
		must(d.t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(d.t, err)
		return strings.Contains(string(page), `strait_source_log_lost{group="SYNCE",role="extract"} 1`)
	})
	run.Stop()
	d.running = nil
}

// The log that is lost held a new table, which an Extract without INITIALLOAD would only create.
func TestRecoveryTakesUpATableFromTheLostLog(t *testing.T) {
	onlyThorough(t)
	t.Parallel()
	d := newDrill(t, true)
	d.dropSlot()
	d.execBoth(`CREATE TABLE c (n int PRIMARY KEY)`)
	d.source.Exec(`INSERT INTO c VALUES (1)`)
	d.takeAdvice(d.refusal(d.extract, "is gone"))
	d.requireRecovery()
}

// The reload travels through a Pump to a Replicat that runs all along.
func TestRecoveryFromADroppedSlotBehindAPump(t *testing.T) {
	onlyThorough(t)
	pumpScenario(t)
	sender, _ := newRoute(t)
	app := startApplication(sender.source)
	sender.run("STOP cap1")
	app.awaitWrites()
	sender.dropSlot()
	sender.takeAdvice(sender.startToAbend("CAP1").says("is gone").text)
	sender.run("START cap1")
	sender.requireStreaming(app)
}
