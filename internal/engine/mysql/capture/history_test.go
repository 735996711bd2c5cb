package capture

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/localserver"
	"strait/internal/extract"
	"strait/internal/retry"
)

// A pause is what a stopped Extract remembers.
type pause struct {
	state extract.State
	csn   change.CSN
}

func (s *site) firstRun(statements string) pause {
	source, from := s.start("t")
	s.exec(statements)
	return s.runFrom(source, from)
}

func (s *site) runFrom(source *Source, from change.CSN) pause {
	s.Helper()
	csn := s.capture(source, from).csn
	return pause{must(source.State()), csn}
}

func (s *site) resume(p pause) *Source {
	s.Helper()
	source := s.open(p.state)
	s.check(source.Resume(s.Context(), p.csn))
	return source
}

func (s *site) refuses(p pause, kind error, phrase string) {
	s.Helper()
	err := s.open(p.state).Resume(s.Context(), p.csn)
	if s.wants(err, phrase); !errors.Is(err, kind) || !extract.IsLogLost(err) {
		s.Errorf("got %v, want: %v", err, kind)
	}
}

func (s *site) purge() {
	s.exec("FLUSH BINARY LOGS")
	source := s.open(extract.State("{}"))
	s.await("the purge", func() bool { // MariaDB keeps a file until the engine has caught up
		files := must(listFiles(s.Context(), source.conn))
		s.exec("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS; PURGE BINARY LOGS TO '" + files[len(files)-1].Name + "'")
		return len(files) == 1
	})
}

func (s *site) resetLog() { s.exec(s.on("RESET MASTER", "RESET BINARY LOGS AND GTIDS")) }

const oneTable = "CREATE TABLE t (id INT PRIMARY KEY)"

func TestResumeAfterAPurge(t *testing.T) {
	s := newSite(t, oneTable)
	paused := s.firstRun("INSERT INTO t VALUES (1)")
	s.purge()
	s.exec("INSERT INTO t VALUES (2)")
	if must(s.open(paused.state).Retention(t.Context())).Lost {
		t.Error("a purge of what was captured counts as a loss")
	}
	s.wants(s.capture(s.resume(paused), paused.csn), "t (id=2)")
	s.purge()
	s.refuses(paused, binlog.ErrPurged, "the log now begins with")
	if !must(s.open(paused.state).Retention(t.Context())).Lost {
		t.Error("a purge of what was not captured is no loss")
	}

	source := s.open(paused.state)
	s.check(source.Widen(t.Context(), everything))
	now, _, err := source.Now(t.Context(), paused.csn)
	s.check(err)
	s.resume(pause{must(source.State()), now})
}

// The new log has the same files, offsets and GTIDs as the old one.
func TestResumeAfterAReset(t *testing.T) {
	s := newSite(t, oneTable)
	s.resetLog()
	s.exec("INSERT INTO t VALUES (1)")
	paused := s.firstRun("INSERT INTO t VALUES (2)")
	s.resume(paused)
	s.resetLog()
	s.exec("INSERT INTO t VALUES (3); INSERT INTO t VALUES (4); INSERT INTO t VALUES (5)")
	s.refuses(paused, binlog.ErrOtherHistory, "The log was reset")
}

func TestTransactionsWithoutGTIDsAreNotPassedOver(t *testing.T) {
	s := newSite(t, oneTable)
	if s.server.MariaDB() {
		t.Skip("MariaDB's transactions all have GTIDs")
	}
	const off, on = "SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = OFF_PERMISSIVE; ", "SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON; "
	paused := s.firstRun("INSERT INTO t VALUES (1)")
	s.exec(off + on + "INSERT INTO t VALUES (2)")
	captured := s.capture(s.resume(paused), paused.csn)
	s.wants(captured, "t (id=2)")

	paused.csn = captured.csn
	s.exec(off)
	// A running stream goes on as far as this.
	within := must(position.Parse(paused.csn))
	end := must(roughEnd(t.Context(), s.open(paused.state).conn))
	within.File, within.Offset = end.File, end.Offset
	s.exec("INSERT INTO t VALUES (3); " + on + "INSERT INTO t VALUES (4)")
	for _, paused.csn = range []change.CSN{paused.csn, within.CSN()} {
		captured, err := s.tryCapture(s.resume(paused), paused.csn)
		if s.wants(err, "gtid_mode was switched off"); !extract.IsLogLost(err) || len(captured.records) > 0 {
			t.Errorf("from %s, captured %s, and ended with: %v", paused.csn, captured, err)
		}
	}
}

func TestMariaDBIsNotAskedForLargeLandmarks(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT)")
	if !s.server.MariaDB() {
		t.Skip("MySQL goes on committing while it shows events")
	}
	source, from := s.start("t")
	moves := func(statement string) bool {
		before := source.state.History.Late
		s.exec(statement)
		from = s.runFrom(source, from).csn
		return source.state.History.Late != before
	}
	large := " '" + strings.Repeat("x", landmarkBytes) + "')"
	if moves("INSERT INTO t VALUES (1,"+large) || !moves("INSERT INTO t VALUES (2, '')") {
		t.Error("only the small transaction should have become a landmark")
	}
	s.setGlobal("binlog_checksum", "NONE", "CRC32")
	if moves("INSERT INTO t VALUES (3,"+large) || moves("INSERT INTO t VALUES (4, '')") {
		t.Error("the server had to read a large file from its start")
	}
}

func closing(t *testing.T) func(*localserver.Server, error) *localserver.Server {
	return func(server *localserver.Server, err error) *localserver.Server {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { server.Close() })
		return server
	}
}

func TestResumeOnAnotherServer(t *testing.T) {
	primary := closing(t)(localserver.New(t.Context(), localserver.Options{}))
	replica := closing(t)(primary.NewReplica(t.Context(), nil))
	s := newSiteOn(t, primary, oneTable)
	s.exec("FLUSH BINARY LOGS")
	shared := s.firstRun("INSERT INTO t VALUES (1)")
	s.exec("INSERT INTO t VALUES (2)")
	s.check(errors.Join(replica.CatchUp(t.Context(), primary), replica.Promote(t.Context())))
	s.exec("INSERT INTO t VALUES (3)")
	ahead := s.runFrom(s.resume(shared), shared.csn)
	s.exec("CREATE TABLE joins (id INT)")
	widened := s.resume(shared)
	must(widened.Select(t.Context(), selection("t, joins", "")))
	joining := pause{must(widened.State()), shared.csn}

	s.moveTo(replica)
	s.exec("INSERT INTO t VALUES (4); INSERT INTO t VALUES (5)")
	s.refuses(ahead, binlog.ErrOtherHistory, "lacks transactions that were captured")
	err := s.resume(joining).Stream(t.Context(), joining.csn, "", new(recorder))
	if s.wants(err, ".joins was added at CSN", "add it again"); retry.IsTransient(err) {
		t.Error("trying again cannot help")
	}
	// A crash may come before anything is captured from the new server.
	source := s.resume(pause{must(s.resume(shared).State()), shared.csn})
	captured := s.capture(source, shared.csn)
	if got, want := captured.String(), "t (id=2); t (id=4); t (id=5)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	s.resume(pause{must(source.State()), captured.csn})

	// The old primary comes back as a replica that is no use as a source.
	setting := s.on("log_slave_updates", "log_replica_updates")
	primary.Kill()
	primary.Configure(map[string]string{setting: "OFF", "loose_replica_preserve_commit_order": "OFF"})
	s.check(primary.Start(t.Context()))
	s.check(primary.Follow(t.Context(), replica))
	s.moveTo(primary)
	_, report := s.survey(everything)
	s.wants(report.Err(), setting+" = ON", s.on("", "SET PERSIST replica_preserve_commit_order = ON;"))
}

// This one server is restarted for each case that needs its own settings or files. On MySQL it has no GTIDs.
func TestRestartsAndRestores(t *testing.T) {
	server := closing(t)(localserver.New(t.Context(), localserver.Options{Settings: map[string]string{"loose_gtid_mode": "OFF"}}))
	s := newSiteOn(t, server, oneTable)
	restart := func(settings map[string]string) {
		server.Kill()
		server.Configure(settings)
		s.check(server.Start(t.Context()))
		s.moveTo(server)
	}
	source, _ := s.start("t")
	view := s.snapshot(source)
	view.Close()
	s.exec("INSERT INTO t VALUES (1)")
	early := s.runFrom(source, view.CSN())

	server.Kill()
	backup := closing(t)(server.Copy(t.Context(), map[string]string{"server_id": fmt.Sprint(source.conn.Facts.ServerID)}))
	s.check(server.Start(t.Context()))
	s.moveTo(server)
	s.exec("INSERT INTO t VALUES (2)")
	late := s.runFrom(s.resume(early), early.csn)

	restart(map[string]string{"binlog_ignore_db": s.name})
	_, report := s.survey(everything)
	s.wants(report.Err(), "remove binlog_ignore_db = "+s.name)
	_, err := s.tryCapture(s.resume(late), late.csn)
	s.wants(err, "keeps database "+s.name+" out of its binary log")

	restart(map[string]string{"skip_log_bin": ""})
	_, report = s.survey(everything)
	s.wants(report.Err(), "The source keeps no binary log")
	s.refuses(late, errNoLog, "log_bin is off")

	s.moveTo(backup)
	s.exec("INSERT INTO t VALUES (3), (4); INSERT INTO t VALUES (5)")
	// A copy of MySQL's files gets a new identity.
	s.refuses(late, binlog.ErrOtherHistory, s.on("restored to an earlier state", "only GTIDs carry a position"))
}
