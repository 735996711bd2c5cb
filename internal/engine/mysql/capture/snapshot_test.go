package capture

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/extract"
)

const threeTables = "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY); CREATE TABLE c (id INT PRIMARY KEY)"

// write keeps inserting new numbers by each script, in which N stands for one. None of it may fail.
func (s *site) write(pause time.Duration, scripts ...string) (stop func()) {
	var next atomic.Int64
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for _, script := range scripts {
		writers.Go(func() {
			for ; !stopped.Load(); time.Sleep(pause) {
				if _, err := s.db.Exec(strings.ReplaceAll(script, "(N)", fmt.Sprintf("(%d)", next.Add(1)))); err != nil {
					s.Errorf("the application failed: %v", err)
					return
				}
			}
		})
	}
	stop = func() { stopped.Store(true); writers.Wait() }
	s.Cleanup(stop)
	s.await("the writers to start", func() bool { return next.Load() > 20 })
	return stop
}

var crossingWriters = []string{
	"BEGIN; INSERT INTO a VALUES (N); INSERT INTO b VALUES (N); COMMIT",
	"BEGIN; INSERT INTO b VALUES (N); INSERT INTO a VALUES (N); COMMIT",
	"INSERT INTO c VALUES (N)",
}

// checkSeam takes snapshots under writes, and checks that each row is in the snapshot or in the log after it, never both.
func (s *site) checkSeam(source *Source, snapshots int, take func() extract.Snapshot, stop func()) {
	s.Helper()
	loads := map[change.CSN]map[string][]change.Row{}
	for range snapshots {
		view := take()
		loads[view.CSN()] = s.load(source, view)
	}
	stop()
	for csn, tables := range loads {
		for _, r := range s.capture(source, csn).records {
			tables[r.Table.Name.Name] = append(tables[r.Table.Name.Name], r.After)
		}
		for name, rows := range tables {
			distinct := map[string]bool{}
			for _, row := range rows {
				distinct[string(row)] = true
			}
			var want int
			s.check(s.db.QueryRow("SELECT COUNT(*) FROM " + name).Scan(&want))
			if len(rows) != want || len(distinct) != want {
				s.Errorf("from %s, table %s got %d rows, %d of them distinct, of %d", csn, name, len(rows), len(distinct), want)
			}
		}
	}
}

func TestSnapshotUnderWrites(t *testing.T) {
	s := newSite(t, threeTables)
	source, _ := s.start("*.*")
	s.checkSeam(source, 10, func() extract.Snapshot { return s.snapshot(source) }, s.write(time.Millisecond, crossingWriters...))
}

func TestSnapshotOfTablesWithoutTransactions(t *testing.T) {
	s := newSite(t, threeTables+" ENGINE = MyISAM")
	source, _ := s.start("*.*")
	s.checkSeam(source, 3, func() extract.Snapshot { return s.snapshot(source) }, s.write(time.Millisecond, crossingWriters...))
}

func TestBlueprintWhileAWriterWaitsForTheLoad(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT PRIMARY KEY, v INT DEFAULT 7) ENGINE = MyISAM")
	source, _ := s.start("t")
	view := s.snapshot(source)
	written := make(chan error, 1)
	go func() { _, err := s.db.Exec("UPDATE t SET v = 1"); written <- err }()
	s.await("the writer to wait", func() bool {
		return s.db.QueryRow("SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE 'UPDATE t %' AND STATE LIKE 'Waiting for table%'").Scan(new(int)) == nil
	})
	_, err := source.Blueprint(t.Context(), s.table("t"))
	view.Close()
	s.check(errors.Join(err, <-written))
}

// lockedSnapshot makes one attempt at a snapshot under a lock, as if there had been no lull.
func (s *site) lockedSnapshot(source *Source) (*snapshot, error) {
	v := &snapshot{source: source, guard: must(source.guardTables(s.Context(), nil))}
	s.Cleanup(v.Close)
	for range source.state.Tables {
		v.views = append(v.views, must(source.openReader(s.Context(), time.Minute)))
	}
	locks := &locker{snapshot: v, tables: source.state.Tables}
	defer locks.close()
	at, err := locks.underLock(s.Context())
	if v.csn = at.CSN(); err != nil {
		v.Close()
	}
	return v, err
}

func TestSnapshotUnderEachLock(t *testing.T) {
	for name, grants := range map[string][2]string{"global": {", RELOAD, PROCESS", ""}, "tables": {"", ", LOCK TABLES"}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, threeTables)
			s.logInWith("REPLICATION SLAVE, REPLICATION CLIENT"+grants[0]+s.on("", ", XA_RECOVER_ADMIN"), "SELECT"+grants[1])
			source, _ := s.start("*.*")
			s.checkSeam(source, 3, func() (view extract.Snapshot) {
				s.await("a lock", func() bool {
					v, err := s.lockedSnapshot(source)
					if view = v; !errors.Is(err, errBusy) {
						s.check(err)
					}
					return err == nil
				})
				return view
			}, s.write(3*time.Millisecond, crossingWriters...))
		})
	}
}

func TestALockLeavesNoWriterBehindALongQuery(t *testing.T) {
	s := newSite(t, threeTables+"; INSERT INTO a VALUES (0)")
	source, _ := s.start("*.*")
	go s.db.Exec("SELECT SLEEP(600) FROM a") //nolint:errcheck // it is killed
	var id int
	s.await("the long query", func() bool {
		return s.db.QueryRow("SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE 'SELECT SLEEP%' AND TIME > 0").Scan(&id) == nil
	})
	defer s.exec(fmt.Sprint("KILL ", id))
	_, err := s.lockedSnapshot(source)
	s.check(err)
	s.exec("SET lock_wait_timeout = 5; INSERT INTO a VALUES (1)")
}

func TestTableLocksYieldToAnOpenTransaction(t *testing.T) {
	s := newSite(t, threeTables)
	s.logInWith("REPLICATION SLAVE, REPLICATION CLIENT"+s.on("", ", XA_RECOVER_ADMIN"), "SELECT, LOCK TABLES")
	source, _ := s.start("*.*")
	application := must(s.db.Begin())
	must(application.Exec("INSERT INTO c VALUES (1)"))
	attempt := make(chan error, 1)
	go func() { _, err := s.lockedSnapshot(source); attempt <- err }()
	s.await("the lock to wait", func() bool {
		return len(attempt) > 0 || s.db.QueryRow("SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE 'LOCK TABLES%`c` READ'").Scan(new(int)) == nil
	})
	_, err := application.Exec("INSERT INTO a VALUES (1)")
	s.check(errors.Join(err, application.Commit()))
	if err := <-attempt; err != nil && !errors.Is(err, errBusy) {
		t.Error(err)
	}
}
