package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/spool"
)

// A relay is a sink that hands over what was committed up to each token.
type relay struct {
	recorder
	batches chan []change.Record
	state   extract.State
	marked  bool
}

func (r *relay) Marker(token string, _ change.Timestamp) error {
	r.marked = token != ""
	return nil
}

func (r *relay) Redefine(state extract.State) error {
	r.state = state
	return nil
}

func (r *relay) Commit(csn change.CSN) error {
	err := r.recorder.Commit(csn)
	if r.marked {
		batch := r.records
		r.records, r.marked = nil, false
		r.batches <- batch
	}
	return err
}

// follow starts capture with DDL, of every table whose name does not begin with an underscore.
func (s *site) follow() (*Source, change.CSN) {
	s.Helper()
	tables := selection("*", "_*")
	survey, report := s.survey(tables)
	s.check(report.Err())
	source := s.open(survey.State)
	source.FollowDDL(true)
	must(source.Select(s.Context(), tables))
	from := must(source.Register(s.Context()))
	s.check(source.Resume(s.Context(), from))
	return source, from
}

// stream returns a function that waits for all that has been committed.
func (s *site) stream(source *Source, from change.CSN) func() []change.Record {
	ctx, cancel := context.WithCancel(s.Context())
	sink, ended := &relay{recorder: recorder{spools: spool.In(s.TempDir())}, batches: make(chan []change.Record, 1)}, make(chan error, 1)
	go func() { ended <- source.Stream(ctx, from, "", sink); close(ended) }()
	s.Cleanup(func() {
		if cancel(); !errors.Is(cmp.Or(<-ended, context.Canceled), context.Canceled) {
			s.Error("the stream failed")
		}
	})
	return func() []change.Record {
		s.Helper()
		s.check(source.Inspect(ctx))
		s.check(source.Mark(ctx, "step"))
		select {
		case batch := <-sink.batches:
			return batch
		case err := <-ended:
			s.Fatal(err)
			return nil
		}
	}
}

// session runs statements on a connection of their own, so that their settings do not last.
func (s *site) session(statements string) error {
	db := must(s.server.Open(s.name))
	defer db.Close()
	_, err := db.Exec(statements)
	return err
}

func (s *site) takeEvents() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := strings.Join(s.events, "\n")
	s.events = nil
	return text
}

// After each statement, the definitions that come from the log must be the catalog's, and a
// database that is given the alterations must have the same tables and rows.
func TestFollowedDefinitionsAreTheCatalogs(t *testing.T) {
	m := newMirror(t)
	for line := range strings.Lines(string(must(os.ReadFile("testdata/migrations.sql")))) {
		line = strings.TrimPrefix(strings.TrimSpace(line), m.on("mariadb: ", "mysql: "))
		if line == "" || line[0] == '#' || strings.HasPrefix(line, m.on("mysql: ", "mariadb: ")) {
			continue
		}
		step, want, _ := strings.Cut(line, " -- ")
		if err := m.origin.session(step); err != nil {
			t.Fatalf("%s: %v", step, err)
		}
		if cost, events := m.follow(step); cost != want {
			t.Errorf("%s is %q, not %q. %s", step, cost, want, events)
		}
	}
	if tables := m.source.Families(); len(tables) != 1 {
		t.Errorf("in the end these are captured: %v", tables)
	}
}

// story words records briefly.
func story(records []change.Record) string {
	var lines []string
	for _, r := range records {
		line := r.String()
		if r.Op == change.OpAlter {
			a := must(r.Alteration())
			if line = a.String(); a.Stale && a.Defines() {
				line += " stale"
			}
		}
		lines = append(lines, strings.ReplaceAll(line, r.Op.String()+" ", ""))
	}
	return regexp.MustCompile(`db\d+\.`).ReplaceAllString(strings.Join(lines, "; "), "")
}

func (s *site) wantsStory(records []change.Record, want string) {
	s.Helper()
	if got := story(records); got != want {
		s.Errorf("got  %s\nwant %s", got, want)
	}
}

// followOn opens another source, as after a restart.
func (s *site) followOn(state extract.State) *Source {
	source := s.open(state)
	source.FollowDDL(true)
	must(source.Select(s.Context(), selection("*", "_*")))
	return source
}

func TestABacklogIsReadUnderTheDefinitionsOfItsTime(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)")
	source, from := s.follow()
	s.exec("INSERT INTO t VALUES (1); ALTER TABLE t ADD a INT DEFAULT 2")
	middle := must(startingPoint(t.Context(), source.conn)).CSN()
	s.exec(`INSERT INTO t (id) VALUES (2); ALTER TABLE t RENAME COLUMN a TO b, RENAME TO u; INSERT INTO u VALUES (3, 3);
		CREATE TABLE t (PRIMARY KEY (id)) SELECT id FROM u WHERE id = 3; RENAME TABLE u TO _u; INSERT INTO _u VALUES (4, 4)`)
	if _, err := source.Snapshot(t.Context(), [][]extract.Family{source.Families()}); !errors.Is(err, extract.ErrRedefined) {
		t.Errorf("a snapshot that is ahead of the stream gave %v", err)
	}
	sink := &relay{recorder: recorder{spools: spool.In(t.TempDir())}}
	s.check(source.Stream(t.Context(), from, middle, sink))
	s.wantsStory(sink.records, "t (id=1); ALTER TABLE t")
	s.wants(must(source.Blueprint(t.Context(), s.table("t"))).BeforeRows, "`a` int")

	records := s.stream(s.followOn(sink.state), sink.csn)()
	s.wantsStory(records, "t (id=2, a=2); ALTER TABLE t; RENAME TABLE t TO u; u (id=3, b=3); CREATE TABLE t; t (id=3); RENAME TABLE u TO _u")
	if first, last := sink.records[0].Table, records[5].Table; records[0].Table.Version <= first.Version || last.Version <= records[0].Table.Version {
		t.Errorf("the versions are %d, %d and %d", first.Version, records[0].Table.Version, last.Version)
	}
	s.wants(s.takeEvents(), ".u is no longer replicated")
}

func TestALostTableIsPassedOverUntilItsDefinitionIsKnown(t *testing.T) {
	s := newSite(t, `CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
		CREATE TABLE other (id INT)`)
	source, from := s.follow()
	s.exec(`ALTER TABLE p ADD d DATE DEFAULT '20-1-2'; INSERT INTO p (id) VALUES (1); INSERT INTO other VALUES (1);
		ALTER TABLE p ADD e INT, RENAME TO q; INSERT INTO q (id) VALUES (2)`)
	catchUp := s.stream(source, from)
	records := catchUp()
	s.wantsStory(records, "RELOAD TABLE p; RELOAD TABLE c; other (id=1); RENAME TABLE p TO q; ALTER TABLE q stale; RELOAD TABLE c")
	s.wants(must(records[4].Alteration()).Statements, "ADD COLUMN `d` date DEFAULT '2020-01-02'", "ADD COLUMN `e` int")
	s.exec("DELETE FROM q WHERE id = 1")
	records = catchUp()
	if keys := records[0].Table.Cascades; len(keys) != 1 || keys[0].Parent != s.table("q") || records[0].Attrs.Has(change.AttrCascades) != (source.conn.Facts.Release < 90600 || s.server.MariaDB()) {
		t.Errorf("the delete has the cascades %v and the attributes %q", keys, records[0].Attrs)
	}
}

func TestAMarkerWaitsForTheCatalogsDefinition(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE busy (id INT)")
	source, from := s.follow()
	catchUp := s.stream(source, from)
	ctx, cancel := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for ctx.Err() == nil {
			_, _ = s.db.Exec("INSERT INTO busy VALUES (1)") // only to keep the log's end moving
		}
	})
	defer writer.Wait()
	defer cancel()
	s.exec("CREATE TABLE _new (id INT PRIMARY KEY, v INT); RENAME TABLE t TO _old, _new TO t; RENAME TABLE _old TO back")
	s.wantsStory(slices.DeleteFunc(catchUp(), func(r change.Record) bool { return r.Op != change.OpAlter }),
		"RELOAD TABLE t; CREATE TABLE back stale; ALTER TABLE t stale")
}

func TestWhatCannotBeFollowedStopsCapture(t *testing.T) {
	for statement, want := range map[string]string{
		"SET sql_log_bin = 0; DROP TABLE t": "though the log does not show that",
		"CREATE TABLE _p (id INT PRIMARY KEY); ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES _p (id) ON DELETE CASCADE": "._p, which is not replicated",
	} {
		s := newSite(t, "CREATE TABLE t (id INT PRIMARY KEY)")
		source, from := s.follow()
		s.check(s.session(statement))
		_, err := s.tryCapture(source, from)
		s.wants(err, want)
	}
}

func TestADropThatFailsPartWayIsFollowed(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT); CREATE TABLE u (id INT)")
	source, from := s.follow()
	s.wants(s.session("DROP TABLE t, absent"), "Unknown table")
	s.wantsStory(s.stream(source, from)(), s.on("DROP TABLE t", ""))
}

type signedSink struct {
	relay
	signed int
}

func (s *signedSink) Replicated() { s.signed++ }

func TestAReplicatsStatementsAndTablesAreKnown(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT PRIMARY KEY)")
	source, from := s.follow()
	s.exec("/* strait_applied */ ALTER TABLE t ADD a INT")
	s.exec(fmt.Sprintf("ALTER TABLE t ADD b INT; CREATE TABLE own (id INT) COMMENT '%s'; INSERT INTO own VALUES (1); DROP DATABASE %s", mydb.OwnComment+"a test", s.name))
	s.check(s.server.Exec(t.Context(), "CREATE DATABASE "+s.name+" COLLATE latin1_bin; CREATE TABLE "+s.name+".t (c CHAR(1))"))
	sink := &signedSink{relay: relay{recorder: recorder{spools: spool.In(t.TempDir())}}}
	s.check(source.Stream(t.Context(), from, must(startingPoint(t.Context(), source.conn)).CSN(), sink))
	if s.wantsStory(sink.records, "ALTER TABLE t; ALTER TABLE t; DROP TABLE t; CREATE TABLE t"); sink.signed != 1 {
		t.Errorf("%d statements were taken for a Replicat's", sink.signed)
	}
	s.wants(must(source.Blueprint(t.Context(), s.table("t"))).BeforeRows, "latin1_bin")
}

func TestAReloadGetsPastAChangeThatIsNotFollowed(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other (id INT)")
	source, from := s.start("*")
	s.exec("ALTER TABLE t ADD v INT; INSERT INTO t VALUES (1, 1); INSERT INTO other VALUES (1)")
	_, err := s.tryCapture(source, from)
	s.wants(err, "the DDL parameter", "strait reload")
	source = s.open(must(source.State()))
	s.check(source.Relearn(t.Context(), []change.TableName{s.table("t")}))
	s.exec("INSERT INTO t VALUES (2, 2)")
	s.wantsStory(s.capture(source, from).records, "other (id=1); t (id=2, v=2)")
}
