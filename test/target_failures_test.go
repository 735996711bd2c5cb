package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

func TestRowThatCannotBeAppliedStopsReplicat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, damage, change, reason, mend string
		filler                             int
	}{
		{"missing row", `DELETE FROM t`, `UPDATE t SET v = 2 WHERE id = 1`, `UPDATE to table public.t, key \(id=1\).*no such row`, `INSERT INTO t VALUES (1, 1)`, 1},
		{"duplicate", `INSERT INTO t VALUES (7, 0)`, `INSERT INTO t VALUES (7, 7)`, `key \(id=7\).*duplicate key`, `DELETE FROM t WHERE id = 7`, 1},
		{"check", `ALTER TABLE t ADD CHECK (v < 5)`, `UPDATE t SET v = 5`, `key \(id=1\).*t_v_check`, `ALTER TABLE t DROP CONSTRAINT t_v_check`, 1},
		{"missing row in a large transaction", `DELETE FROM t`, `DELETE FROM t`, `DELETE to table public.t, key \(id=1\).*no such row`, `INSERT INTO t VALUES (1, 1)`, 50_010},
		{"duplicate early in a large transaction", `INSERT INTO t VALUES (7, 0)`, `INSERT INTO t VALUES (7, 7); INSERT INTO log SELECT generate_series(100, 50100)`,
			`key \(id=7\).*duplicate key`, `DELETE FROM t WHERE id = 7`, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t)
			p.source.Exec(`CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1); CREATE TABLE log (n int)`)
			p.syncOnce("--yes")
			p.target.Exec(c.damage)
			p.source.Exec(`INSERT INTO log VALUES (1)`)
			p.source.Exec(`INSERT INTO log VALUES (2)`)
			p.source.Exec(fmt.Sprintf(`INSERT INTO log SELECT 3 FROM generate_series(1, %d); %s`, c.filler, c.change))
			p.source.Exec(`INSERT INTO log VALUES (4)`)

			result := p.strait(p.syncArgs("--once")...)
			p.requireFailure(result, "public.t")
			state := p.status().Replicat()
			for _, want := range []string{c.reason, `CSN [0-9A-F]+/[0-9A-F]+`, `dirdat/aa000000000.* RBA \d+`} {
				if pattern := regexp.MustCompile(want); !pattern.MatchString(result.Stderr) || !pattern.MatchString(state.Error) {
					t.Errorf("want %s in the error and in the status, got:\n%s\n%s", want, result.Stderr, state.Error)
				}
			}
			if applied := p.target.Text(`SELECT string_agg(n::text, ' ' ORDER BY n) FROM log`); applied != "1 2" || state.State != "ABENDED" {
				t.Fatalf("Replicat is %s after transactions %.20s, want ABENDED after 1 2", state.State, applied)
			}
			p.target.Exec(c.mend)
			p.syncOnce()
			p.requireEqual()
		})
	}
}

// The tables below have no key, so that a replay shows.
const (
	createJournal = `CREATE TABLE journal (n int)`
	writeJournal  = `INSERT INTO journal SELECT generate_series(1, 100)`
)

func TestTargetThatForgets(t *testing.T) {
	t.Parallel()
	server := newServer(t, localserver.Options{Settings: map[string]string{"synchronous_commit": "off", "wal_writer_delay": "10s"}})
	p := newPair(t, onTarget(server))
	p.source.Exec(createJournal)
	run := p.startSync("--yes", "--trail-megabytes", "1")
	p.wait()
	p.source.Exec(writeJournal)
	p.wait()
	run.Stop()
	restart(t, server, localserver.Immediate)
	p.requireEqual() // what wait has vouched for outlasts a crash

	backup := filepath.Join(t.TempDir(), "data")
	whileDown := func(script string) {
		must(t, server.Stop(t.Context(), localserver.Fast))
		_, err := testkit.Run(exec.Command("sh", "-c", script, "sh", server.DataDir(), backup))
		must(t, err)
		must(t, server.Start(t.Context()))
	}
	const restore = `rm -r "$1" && cp -a "$2" "$1"`
	whileDown(`cp -a "$1" "$2"`)
	run = p.startSync()
	p.source.Exec(writeJournal)
	p.wait()
	whileDown(restore)
	p.wait()
	p.requireEqual()
	if !strings.Contains(run.Output(), "The target has lost transactions") {
		t.Error("no warning that the target came back older")
	}

	// Beyond the margin of trail files, there is nothing to apply again.
	p.source.Exec(`INSERT INTO journal SELECT generate_series(1000000000, 1000150000)`)
	p.wait()
	run.Stop()
	whileDown(restore)
	refusal := p.strait(p.syncArgs("--once")...)
	p.requireFailure(refusal, "aa000000000", "went back to an older state")
	p.source.Exec(`DELETE FROM journal WHERE n >= 1000000100`)
	consoleOf(manage(p)).takeAdvice(refusal.Stderr)
	p.syncOnce()
	p.requireEqual()
}

func TestConnectionCutAroundCommit(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(createJournal)
	p.syncOnce("--yes")
	// With one worker, the commit that follows a blocked write is that write's.
	p.setReplicatParameters("APPLY_PARALLELISM 1\nMAP public.*, TARGET public.*;")
	link := newProxy(t, serverAddress(p.target.server), 0)
	p.startSyncWith("sync", p.source.URL(), p.target.urlThrough(link))
	p.wait()

	blocker := p.target.Session()
	catchCommit := func() *testkit.Request {
		blocker.Exec(`BEGIN; LOCK journal`)
		p.source.Exec(writeJournal)
		p.awaitBlockedApply()
		caught := link.Trap(testkit.IsPostgresCommit)
		blocker.Exec(`COMMIT`)
		eventually(t, "Replicat commits", func() bool { return len(caught) > 0 })
		return <-caught
	}
	requireRows := func(when string, want int64) {
		t.Helper()
		if got := p.target.Int(`SELECT count(*) FROM journal`); got != want {
			t.Fatalf("%s, the target has %d rows, want %d", when, got, want)
		}
	}

	lost := catchCommit()
	requireRows("before the commit", 0)
	lost.Cut()
	p.wait()
	requireRows("after a lost commit", 100)

	unanswered := catchCommit()
	answer := unanswered.Deliver()
	eventually(t, "the target answers", func() bool { return len(answer) > 0 })
	requireRows("before the answer is lost", 200)
	unanswered.Cut()
	p.wait()
	requireRows("after an unanswered commit", 200)

	// This commit is still under way when Replicat connects again, and ends that session.
	p.target.Exec(`CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON journal INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger();
		ALTER TABLE journal ENABLE ALWAYS TRIGGER linger; SELECT pg_advisory_lock(1)`)
	lingering := catchCommit()
	lingering.Deliver()
	p.awaitBlockedApply()
	session := p.target.Int(`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
	lingering.HangUp()
	eventually(t, "Replicat has ended its earlier session", func() bool {
		return p.target.Int(`SELECT count(*) FROM pg_stat_activity WHERE pid = $1`, session) == 0
	})
	p.target.Exec(`SELECT pg_advisory_unlock(1)`)
	p.wait()
	requireRows("after a lingering commit", 300)
	p.requireEqual()
}

// withNewHome returns the same two databases with another, empty home.
func (p *pair) withNewHome() *pair {
	other := *p
	other.home, other.running = p.t.TempDir(), nil
	return &other
}

func TestSuspendedCopyIsFenced(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(createJournal)
	zombie := p.startSync("--yes")
	p.wait()

	// It is suspended inside a target transaction, with rows that it has yet to commit.
	blocker := p.target.Session()
	blocker.Exec(`BEGIN; LOCK journal`)
	p.source.Exec(writeJournal)
	p.awaitBlockedApply()
	zombie.process.Signal(syscall.SIGSTOP)
	blocker.Exec(`COMMIT`)
	p.source.Exec(`SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database()`)

	successor := p.withNewHome()
	for _, dir := range []string{"dirprm", "dirchk", "dirdat", "dircrd"} {
		must(t, os.CopyFS(filepath.Join(successor.home, dir), os.DirFS(filepath.Join(p.home, dir))))
	}
	must(t, os.Link(filepath.Join(p.home, "strait.id"), filepath.Join(successor.home, "strait.id")))
	successor.startSync()
	successor.wait()
	zombie.process.Signal(syscall.SIGCONT)
	// Whichever of its groups reconnects first finds that it has been replaced.
	p.requireFailure(zombie.Result())
	if !regexp.MustCompile(`another copy|an old copy`).MatchString(zombie.Output()) {
		t.Fatalf("the suspended copy stopped for another reason:\n%s", zombie.Output())
	}
	p.source.Exec(writeJournal)
	successor.wait()
	p.requireEqual()
}

func TestSlowLoad(t *testing.T) {
	onlyThorough(t) // it loads 200 MB
	t.Parallel()
	// On the shared source, any other test's open transaction would hold the slot back.
	p := newPair(t, onSource(newServer(t, localserver.Options{})))
	const rows, window = 2000, 128 << 20
	p.source.Exec(fmt.Sprintf(`CREATE TABLE t AS SELECT n, repeat('x', 100000) AS big FROM generate_series(1, %d) n; ALTER TABLE t ADD PRIMARY KEY (n)`, rows))
	p.source.Exec(`CREATE TABLE busy (n int PRIMARY KEY)`)
	p.target.Exec(`CREATE TABLE t (n int PRIMARY KEY CHECK (pg_advisory_xact_lock_shared(1)::text = ''), big text); SELECT pg_advisory_lock(1)`)
	run := p.startSync()
	run.AwaitStatus("the window is full", func(s testkit.Status) bool { return s.Extract().Position.RBA > window-2<<20 })
	// A load that did not wait would finish well within this.
	p.requireFailure(p.strait("wait", "--timeout", "1500ms"), "the load is still under way")
	if ahead := p.status().Extract().Position.RBA; ahead > window+4<<20 {
		t.Fatalf("the load is %d bytes ahead of the target", ahead)
	}

	// Capture goes on, so the source keeps no more log for it than when there is no load.
	p.source.Exec(`INSERT INTO busy SELECT generate_series(1, 20000); DELETE FROM t WHERE n = 1`)
	written := p.source.Text(`SELECT pg_current_wal_lsn()::text`)
	run.AwaitStatus("the slot has released what was written during the load", func(s testkit.Status) bool {
		p.source.AsSuperuser().Exec(`CHECKPOINT`) // which logs the point that a slot can restart from
		return s.Extract().Load != nil && p.source.Int(`SELECT count(*) FROM pg_replication_slots WHERE database = current_database() AND restart_lsn >= $1::pg_lsn`, written) == 1
	})
	// The application's DDL does not wait for the load, which starts again.
	p.source.Exec(`SET lock_timeout = '30s'; ALTER TABLE t ADD note text DEFAULT 'none'; INSERT INTO busy VALUES (0)`)
	run.Kill()
	p.target.Exec(`SELECT pg_advisory_unlock(1)`)
	p.startSync()
	p.wait()
	p.requireSameAnswer(`SELECT count(*), sum(n), sum(octet_length(big)), min(note) FROM t`)
	p.requireEqual("public.busy")
	if left, _ := filepath.Glob(filepath.Join(p.home, "dirdat", "*side*")); left != nil {
		t.Errorf("the side trail is left: %v", left)
	}
}
