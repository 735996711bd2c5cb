package capture

import (
	"os"
	"path/filepath"
	"testing"

	"strait/internal/engine/mysql/localserver"
)

// MySQL cuts the half of a transaction off when it recovers, and MariaDB leaves it there.
func TestCaptureGetsPastAFileThatACrashHasTorn(t *testing.T) {
	// The test tears a transaction that has committed. MySQL may have stored its GTID by then, and would call that purged.
	server := closing(t)(localserver.New(t.Context(), localserver.Options{Settings: map[string]string{"loose_gtid_mode": "OFF"}}))
	s := newSiteOn(t, server, "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other (body LONGTEXT)")
	// tear ends the file in the middle of its last transaction's long row.
	tear := func(file string) {
		path := filepath.Join(server.DataDir(), file)
		s.check(os.Truncate(path, must(os.Stat(path)).Size()-5000))
	}
	const long = "INSERT INTO other VALUES (REPEAT('x', 10000))"
	source, from := s.start("t")
	stopped := s.runFrom(source, from)
	file := must(readStatus(t.Context(), source.conn)).File
	// What comes last before the tear is not captured, so no position in the trail is as far as that.
	s.exec("INSERT INTO t VALUES (1); INSERT INTO other VALUES ('')")
	s.exec("BEGIN; INSERT INTO t VALUES (2); " + long + "; COMMIT")
	server.Kill()
	tear(file)
	s.check(server.Start(t.Context()))
	s.moveTo(server)
	s.exec("INSERT INTO t VALUES (3)")
	source = s.resume(stopped)
	got := s.capture(source, stopped.csn)
	if want := "t (id=1); t (id=3)"; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}

	// A file that has lost a commit is not passed over.
	file = must(readStatus(t.Context(), source.conn)).File
	s.exec(long + "; FLUSH BINARY LOGS; INSERT INTO t VALUES (4)")
	tear(file)
	_, err := s.tryCapture(source, got.csn)
	s.wants(err, "the source cannot send its binary log")
}
