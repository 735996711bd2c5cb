package capture

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/localserver"
)

const longRow = "INSERT INTO other VALUES (REPEAT('x', 10000))"

// MySQL cuts the half of a transaction off when it recovers, and MariaDB leaves it there.
func TestCaptureGetsPastAFileThatACrashHasTorn(t *testing.T) {
	s := newSiteOn(t, closing(t)(localserver.New(t.Context(), localserver.Options{})), "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other (body LONGTEXT)")
	source, from := s.start("t")
	stopped := s.runFrom(source, from)
	file := must(readStatus(t.Context(), source.conn)).File
	// What comes last before the tear is not captured, so no position in the trail is as far as that.
	s.exec("INSERT INTO t VALUES (1); INSERT INTO other VALUES ('')")
	s.logWithoutCommitting("BEGIN; INSERT INTO t VALUES (2); " + longRow + "; COMMIT")
	s.crashAndTear(file)
	s.exec("INSERT INTO t VALUES (3)")
	source = s.resume(stopped)
	got := s.capture(source, stopped.csn)
	if want := "t (id=1); t (id=3)"; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if kept := s.text("SELECT GROUP_CONCAT(id ORDER BY id) FROM t"); kept != "1,3" {
		t.Errorf("the source has the rows %s, want 1,3", kept)
	}

	// A file that has lost a commit is not passed over.
	file = must(readStatus(t.Context(), source.conn)).File
	s.exec(longRow + "; FLUSH BINARY LOGS; INSERT INTO t VALUES (4)")
	s.tear(file)
	_, err := s.tryCapture(source, got.csn)
	s.wants(err, "the source cannot send its binary log")
}

func TestCaptureStopsAtACommitThatACrashTookFromTheLog(t *testing.T) {
	if shared.MariaDB() {
		t.Skip("MariaDB keeps no GTIDs beside its log")
	}
	s := newSiteOn(t, closing(t)(localserver.New(t.Context(), localserver.Options{})), "CREATE TABLE other (body LONGTEXT)")
	source, from := s.start("other")
	stopped := s.runFrom(source, from)
	file := must(readStatus(t.Context(), source.conn)).File
	s.exec(longRow)
	s.await("the server has stored the GTID", func() bool {
		return s.text("SELECT GTID_SUBSET(@@global.gtid_executed, GROUP_CONCAT(source_uuid, ':', interval_start, '-', interval_end)) <=> 1 FROM mysql.gtid_executed") == "1"
	})
	s.exec("FLUSH ENGINE LOGS")
	s.crashAndTear(file)
	s.refuses(stopped, binlog.ErrPurged, "sync_binlog = 1")
}

// logWithoutCommitting leaves a transaction in the log and prepared in the engine, where it waits for a replica's word.
func (s *site) logWithoutCommitting(transaction string) {
	s.exec(s.on(
		"SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 600000, GLOBAL rpl_semi_sync_master_enabled = ON",
		"INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'; SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON"))
	go s.db.Exec(transaction) //nolint:errcheck // the crash ends it
	s.await("the commit waits", func() bool {
		return strings.Contains(s.text("SELECT GROUP_CONCAT(COALESCE(state, '')) FROM information_schema.processlist"), "semi-sync ACK")
	})
}

func (s *site) crashAndTear(file string) {
	s.server.Kill()
	s.tear(file)
	s.check(s.server.Start(s.Context()))
	s.moveTo(s.server)
}

// tear ends a file in the middle of its last transaction's long row.
func (s *site) tear(file string) {
	path := filepath.Join(s.server.DataDir(), file)
	s.check(os.Truncate(path, must(os.Stat(path)).Size()-5000))
}
