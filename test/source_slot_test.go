package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

// ledger has no key, so that a repeated change shows as a row too many.
const ledger = `CREATE TABLE ledger (n int); ALTER TABLE ledger REPLICA IDENTITY FULL`

// slotColumn reads a column of the slot that Strait keeps in a database.
func slotColumn(d *database, column string) string {
	d.t.Helper()
	return d.Text(`SELECT ` + column + ` FROM pg_replication_slots WHERE database = current_database() AND NOT temporary`)
}

func awaitIdleSlot(d *database) {
	d.t.Helper()
	eventually(d.t, "the slot is free", func() bool { return slotColumn(d, "active") == "f" })
}

func TestOldCopyOfTheHomeIsRefused(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(ledger)
	p.syncOnce()
	old := t.TempDir()
	must(t, os.CopyFS(old, os.DirFS(p.home)))
	p.source.Exec(`INSERT INTO ledger VALUES (1)`)
	p.syncOnce()

	must(t, os.RemoveAll(p.home))
	must(t, os.CopyFS(p.home, os.DirFS(old)))
	p.requireFailure(p.strait(p.syncArgs("--once")...), "trail")
	p.requireEqual()
}

// The steps share a server because each needs one to itself.
func TestSlotOnABusyServer(t *testing.T) {
	onlyThorough(t)
	t.Parallel()
	server := newServer(t, localserver.Options{
		InitdbArgs: []string{"--wal-segsize", "1"},
		Settings:   map[string]string{"max_prepared_transactions": "5", "wal_sender_timeout": "100ms", "min_wal_size": "2MB"},
	})
	start := func(t *testing.T) *pair {
		p := newPair(t, onSource(server))
		t.Cleanup(func() { must(t, p.source.drop()) })
		p.source.Exec(ledger)
		return p
	}

	t.Run("commits out of order and side by side", func(t *testing.T) {
		p := start(t)
		p.syncOnce()
		early := p.source.Session()
		early.Exec(`BEGIN; INSERT INTO ledger SELECT generate_series(1, 100)`)
		for _, name := range []string{"first", "second", "undone"} {
			p.source.Exec(`BEGIN; INSERT INTO ledger VALUES (200); PREPARE TRANSACTION '` + name + `'`)
		}
		p.source.Exec(`INSERT INTO ledger VALUES (300)`)
		for _, step := range []func(){
			func() {},
			func() { execEach(p.source, []string{`COMMIT PREPARED 'first'`, `COMMIT PREPARED 'second'`}) },
			func() { early.Exec(`COMMIT`); p.source.Exec(`ROLLBACK PREPARED 'undone'`) },
		} {
			step()
			p.syncOnce()
			p.requireEqual()
		}
	})

	t.Run("writers that straddle the load are named and waited for", func(t *testing.T) {
		p := start(t)
		p.source.Exec(`BEGIN; INSERT INTO ledger VALUES (1); PREPARE TRANSACTION 'forgotten'`)
		writer := p.source.Session()
		writer.Exec(`BEGIN; INSERT INTO ledger VALUES (2)`)
		run := p.startSync()
		process := fmt.Sprintf("process %d ", writer.Conn().PgConn().PID())
		eventually(t, "sync names the blockers", func() bool {
			run.requireAlive()
			return strings.Contains(run.Output(), process) && strings.Contains(run.Output(), "prepared transaction 'forgotten'")
		})
		writer.Exec(`COMMIT`)
		p.source.Exec(`COMMIT PREPARED 'forgotten'`)
		for !strings.Contains(run.Output(), "Capturing changes") {
			run.requireAlive()
			p.source.Exec(`INSERT INTO ledger VALUES (3)`)
		}
		p.wait()
		p.requireEqual()
	})

	t.Run("a short sender timeout does not cut off a large transaction", func(t *testing.T) {
		p := start(t)
		run := p.startSync()
		p.wait()
		p.source.Exec(`INSERT INTO ledger SELECT generate_series(1, 100000)`)
		p.wait()
		p.requireEqual()
		if strings.Contains(run.Output(), "Trying again") {
			t.Error("sync lost its connection")
		}
	})

	t.Run("an idle publication releases the log", func(t *testing.T) {
		p := start(t)
		p.startSync()
		p.wait()
		elsewhere := newDatabase(t, server, "")
		elsewhere.Exec(`CREATE TABLE noise AS SELECT generate_series(1, 10000)`)
		written := elsewhere.Text(`SELECT pg_current_wal_lsn()`)
		eventually(t, "the slot passes what was written elsewhere", func() bool {
			return slotColumn(p.source, "confirmed_flush_lsn >= '"+written+"'") == "t"
		})
	})

	t.Run("a slot that a crash moved back repeats nothing", func(t *testing.T) {
		p := start(t)
		p.syncOnce()
		p.source.Exec(`INSERT INTO ledger VALUES (1)`)
		p.syncOnce()
		restart(t, server, localserver.Immediate)
		p.source.Exec(`INSERT INTO ledger VALUES (2)`)
		p.syncOnce()
		p.requireEqual()
	})

	t.Run("a fast shutdown is not held up", func(t *testing.T) {
		p := start(t)
		p.startSync()
		p.wait()
		p.source.Exec(`INSERT INTO ledger VALUES (1)`)
		p.source.Exec(`CREATE TEMPORARY TABLE unpublished AS SELECT generate_series(1, 1000)`)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // less than any timeout that would end the wait
		defer cancel()
		must(t, server.Stop(ctx, localserver.Fast))
		must(t, server.Start(t.Context()))
		p.source.Exec(`INSERT INTO ledger VALUES (2)`)
		p.wait()
		p.requireEqual()
	})

	t.Run("a restored copy that has overtaken the trail is refused", func(t *testing.T) {
		p := start(t)
		p.syncOnce()
		backup := filepath.Join(filepath.Dir(server.DataDir()), "backup")
		must(t, server.Stop(t.Context(), localserver.Fast))
		must(t, exec.CommandContext(t.Context(), "cp", "-a", server.DataDir(), backup).Run())
		must(t, server.Start(t.Context()))
		p.source.Exec(`INSERT INTO ledger SELECT generate_series(1, 100)`)
		p.syncOnce()

		must(t, server.Stop(t.Context(), localserver.Immediate))
		must(t, os.RemoveAll(server.DataDir()))
		must(t, os.Rename(backup, server.DataDir()))
		must(t, server.Start(t.Context()))
		p.source.Exec(`INSERT INTO ledger VALUES (-1)`)
		p.source.Exec(`SELECT pg_switch_wal(); INSERT INTO ledger VALUES (-2)`)
		var refusal testkit.Result
		for range 2 {
			refusal = p.strait(p.syncArgs("--once")...)
			p.requireFailure(refusal, "history", "restored")
		}
		if rows := p.target.Int(`SELECT count(*) FROM ledger WHERE n < 0`); rows != 0 {
			t.Errorf("%d rows of the other history reached the target", rows)
		}
		consoleOf(manage(p)).takeAdvice(refusal.Stderr)
		p.syncOnce()
		p.source.Exec(`INSERT INTO ledger VALUES (-3)`)
		p.syncOnce()
		p.requireEqual()
	})
}

func TestSourceFailover(t *testing.T) {
	t.Parallel()
	primary := newServer(t, localserver.Options{})
	p := newPair(t, onSource(primary))
	p.source.Exec(ledger)
	p.syncOnce()
	original := p.source
	newStandby := func(settings map[string]string) *database {
		standby, err := primary.NewStandby(t.Context(), settings)
		must(t, err)
		t.Cleanup(func() { must(t, standby.Close()) })
		d := original.Session()
		d.server = standby
		return d
	}

	behind := newStandby(nil)
	must(t, behind.server.Promote(t.Context()))
	original.Exec(`INSERT INTO ledger VALUES (1)`)
	p.syncOnce()
	// The new primary reuses the positions that the trail has, and goes beyond them.
	behind.Exec(`INSERT INTO ledger VALUES (2); SELECT pg_switch_wal(); INSERT INTO ledger VALUES (3)`)
	p.source = behind
	p.requireFailure(p.strait(p.syncArgs("--once")...), "history", "standby that was behind", "ALTER EXTRACT SYNCE, BEGIN NOW")
	p.source = original
	p.syncOnce()
	p.requireEqual()

	if primary.MajorVersion() < 17 {
		return // no slot survives a failover
	}
	original.Exec(`SELECT pg_create_physical_replication_slot('standby', true)`)
	synced := newStandby(map[string]string{"primary_slot_name": "standby", "hot_standby_feedback": "on"})
	synced.Exec(`ALTER SYSTEM SET primary_conninfo = '` + original.URL() + `'`)
	execEach(synced, []string{`ALTER SYSTEM SET sync_replication_slots = on`, `SELECT pg_reload_conf()`})
	// The copy lasts only once the slot has passed what the standby has kept.
	eventually(t, "the standby has a lasting copy of the slot", func() bool {
		original.Exec(`INSERT INTO ledger VALUES (4); SELECT pg_log_standby_snapshot()`)
		p.syncOnce()
		return synced.Int(`SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary`) == 1
	})
	original.Exec(`INSERT INTO ledger VALUES (5)`)
	p.syncOnce()
	original.Exec(`INSERT INTO ledger VALUES (6)`)
	eventually(t, "the standby has caught up", func() bool { return synced.Int(`SELECT count(*) FROM ledger WHERE n = 6`) == 1 })
	must(t, synced.server.Promote(t.Context()))
	synced.Exec(`INSERT INTO ledger VALUES (7)`)
	p.source = synced
	p.syncOnce()
	p.requireEqual()
}
