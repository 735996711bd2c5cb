package test

import (
	"strings"
	"testing"

	"strait/internal/engine/postgres/localserver"
)

// The source holds changes back while a standby that must get them first is away, and says so with the code of a graver warning.
func TestCaptureWaitsForAnAbsentStandby(t *testing.T) {
	t.Parallel()
	server := newServer(t, localserver.Options{})
	if server.MajorVersion() < 17 {
		t.Skip("synchronized_standby_slots came with version 17")
	}
	p := newPair(t, onSource(server))
	p.source.Exec(`CREATE TABLE t (id int PRIMARY KEY)`)
	run := p.startSync()
	p.wait()
	waitFor := func(slots string) {
		execEach(p.source, []string{`ALTER SYSTEM SET synchronized_standby_slots = '` + slots + `'`, `SELECT pg_reload_conf()`})
	}
	p.source.Exec(`SELECT pg_create_physical_replication_slot('standby', true)`)
	waitFor("standby")
	p.source.Exec(`INSERT INTO t VALUES (1)`)
	eventually(t, "Extract passes the warning on", func() bool { return strings.Contains(run.Output(), `The source warns: replication slot "standby"`) })
	waitFor("")
	p.wait()
	p.requireEqual()
	run.Stop()
}
