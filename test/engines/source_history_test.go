package engines

import (
	"database/sql"
	"fmt"
	"strings"
	"syscall"
	"testing"

	myserver "strait/internal/engine/mysql/localserver"
	"strait/internal/testkit"
)

const otherHistory = "log is not the one that was captured"

// journal is a pair whose source has a server of its own, and one table without a key.
type journal struct {
	*pair
	server  *myserver.Server
	written int
}

func newJournal(t *testing.T, settings map[string]string) *journal {
	t.Helper()
	flavour := underTest(t)
	server := flavour.ownServer(t, settings)
	j := &journal{server: server, pair: newPair(t, flavour.createOn(t, server, asSource, newDatabaseName()), sqlite.create(t, asTarget))}
	j.source.exec(`CREATE TABLE journal (n int)`)
	return j
}

func (j *journal) write(transactions int) {
	j.t.Helper()
	for range transactions {
		j.written++
		j.source.exec(fmt.Sprintf(`INSERT INTO journal VALUES (%d)`, j.written))
	}
}

// requireStop checks that sync refuses to go on, now and when it is tried again, and applies nothing.
func (j *journal) requireStop(phrases ...string) (output string) {
	j.t.Helper()
	before := j.target.count("journal")
	for range 2 {
		output = j.fail(j.startSync("--once"), phrases...)
	}
	if after := j.target.count("journal"); after != before {
		j.t.Fatalf("the target went from %d rows to %d", before, after)
	}
	return output
}

func TestCaptureFollowsAFailover(t *testing.T) {
	t.Parallel()
	j := newJournal(t, nil)
	primary := j.server
	replica, err := primary.NewReplica(t.Context(), nil)
	must(t, err)
	t.Cleanup(func() { must(t, replica.Close()) })
	must(t, replica.Exec(t.Context(), `FLUSH LOCAL BINARY LOGS`)) // The two have no file and position in common.
	router, err := testkit.StartProxy(primary.Address(), 0)
	must(t, err)
	t.Cleanup(func() { must(t, router.Close()) })
	j.source.url = strings.Replace(j.source.url, primary.Address(), router.Address(), 1)
	j.startSync()
	j.wait()
	j.write(3)
	j.wait()

	// Some of the old primary's transactions are left to be read from the new one.
	j.source.exec(`KILL ` + j.source.list(`SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' AND user = database()`)[0])
	j.sync.Signal(syscall.SIGSTOP)
	j.write(3)
	must(t, replica.CatchUp(t.Context(), primary))
	primary.Kill()
	must(t, replica.Promote(t.Context()))
	j.source.pool = openMySQL(t, replica, j.source.schema)
	j.write(3)
	router.Redirect(replica.Address())
	j.sync.Signal(syscall.SIGCONT)
	j.wait()
	j.requireEqual()
	j.stopSync()

	// The old primary comes back, and goes its own way for longer than the new one has.
	must(t, primary.Start(t.Context()))
	j.source.pool = openMySQL(t, primary, j.source.schema)
	j.write(10)
	router.Redirect(primary.Address())
	j.requireStop(otherHistory)
}

// Connection ids start again with the server, so the ids that Strait had now belong to others.
func TestSourceRestartHarmsNoOtherClient(t *testing.T) {
	skipWhenShort(t)
	t.Parallel()
	j := newJournal(t, nil)
	// Anyone may kill the connections of their own account.
	j.source.url, j.source.password = j.server.URL(j.source.schema), j.server.Password()
	j.startSync()
	j.wait()
	j.write(3)
	j.wait()
	var reader, highest int
	must(t, j.source.pool.QueryRow(`SELECT max(if(command LIKE 'Binlog Dump%', id, 0)), max(id) FROM information_schema.processlist`).Scan(&reader, &highest))

	j.sync.Signal(syscall.SIGSTOP)
	j.server.Kill()
	must(t, j.server.Start(t.Context()))
	j.source.pool = openMySQL(t, j.server, j.source.schema)
	bystanders := map[int]*sql.Conn{}
	for id := 0; id < highest; {
		conn := j.source.session()
		must(t, conn.QueryRowContext(t.Context(), `SELECT connection_id()`).Scan(&id))
		bystanders[id] = conn
	}
	if bystanders[reader] == nil {
		t.Fatalf("no client has got the reader's old id, %d", reader)
	}
	j.write(3)
	j.sync.Signal(syscall.SIGCONT)
	j.wait()
	j.requireEqual()
	j.stopSync()
	for id, conn := range bystanders {
		if err := conn.PingContext(t.Context()); err != nil {
			t.Errorf("connection %d: %v", id, err)
		}
	}
}

// purge deletes all of the source's log but a new file.
func (j *journal) purge() {
	j.source.exec(`FLUSH BINARY LOGS`)
	// A file stays while a reader or crash recovery may need it.
	eventually(j.t, "the old files are purged", func() bool {
		files := j.source.list(`SHOW BINARY LOGS`)
		_, _ = j.source.pool.Exec(`PURGE BINARY LOGS TO '` + files[len(files)-1] + `'`)
		return len(files) == 1
	})
}

func TestLostLogStopsCapture(t *testing.T) {
	onlyWithAll(t)
	t.Parallel()
	variants := map[string]map[string]string{"by-gtid": nil}
	if underTest(t) == mysql {
		variants["by-file-and-position"] = map[string]string{"gtid_mode": "OFF"}
	}
	for name, settings := range variants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJournal(t, settings)
			goOn := func(refusal string) {
				j.takeAdvice(refusal)
				j.syncOnce()
				j.write(1)
				j.syncOnce()
				j.requireEqual()
			}
			j.write(1)
			j.syncOnce()
			j.write(1)
			j.purge()
			j.write(1)
			goOn(j.requireStop("purged"))

			if j.server.MariaDB() {
				j.source.exec(`RESET MASTER`)
			} else {
				j.source.exec(`RESET BINARY LOGS AND GTIDS`)
			}
			j.source.exec(`FLUSH BINARY LOGS`)
			j.write(30) // The saved position exists again, and means something else.
			goOn(j.requireStop(otherHistory))
		})
	}
}

// MariaDB's own functions cannot read past an event above max_allowed_packet.
func TestHugeEventIsNotTakenForAnotherHistory(t *testing.T) {
	skipWhenShort(t)
	t.Parallel()
	j := newJournal(t, map[string]string{"max_allowed_packet": "64K"})
	j.source.exec(`CREATE TABLE big (n int PRIMARY KEY, body blob)`, `SET sql_log_bin = 1 /*M! , gtid_domain_id = 7 */`,
		`INSERT INTO big VALUES (0, repeat('x', 50000))`, `FLUSH BINARY LOGS`, `SET sql_log_bin = 1 /*M! , gtid_domain_id = 0 */`)
	for range 3 {
		j.source.exec(`UPDATE big SET n = n + 1`)
		j.write(1)
		j.syncOnce()
		j.requireEqual()
	}
}
