package capture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/localserver"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/preflight"
	"strait/internal/spool"
)

// shared serves the tests one after another, since they change its settings and its log.
var shared *localserver.Server

func TestMain(m *testing.M) {
	var err error
	if shared, err = localserver.New(context.Background(), localserver.Options{}); err != nil {
		log.Fatal(err)
	}
	defer shared.Close()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A site is a test's own database, and the URL that capture reaches it by.
type site struct {
	*testing.T
	server *localserver.Server
	name   string
	db     *sql.DB
	url    string

	mu     sync.Mutex
	events []string
}

var sites int

func newSite(t *testing.T, schema string) *site { return newSiteOn(t, shared, schema) }

func newSiteOn(t *testing.T, server *localserver.Server, schema string) *site {
	sites++
	s := &site{T: t, name: fmt.Sprint("db", sites)}
	s.check(server.Exec(t.Context(), "CREATE DATABASE "+s.name))
	s.moveTo(server)
	s.exec(schema)
	return s
}

func (s *site) moveTo(server *localserver.Server) {
	db := must(server.Open(s.name))
	db.SetMaxIdleConns(8) // or writers would spend their time connecting
	s.Cleanup(func() { db.Close() })
	s.server, s.db, s.url = server, db, server.URL(s.name)
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) exec(statements string) {
	s.Helper()
	_, err := s.db.Exec(statements)
	s.check(err)
}

// text returns the one value of a query.
func (s *site) text(query string) (value string) {
	s.Helper()
	s.check(s.db.QueryRow(query).Scan(&value))
	return value
}

// on picks the text for the server's flavour.
func (s *site) on(mariaDB, mySQL string) string {
	if s.server.MariaDB() {
		return mariaDB
	}
	return mySQL
}

// setGlobal changes a setting for the rest of the test.
func (s *site) setGlobal(name, value, usual string) {
	s.exec("SET GLOBAL " + name + " = " + value)
	s.Cleanup(func() { s.exec("SET GLOBAL " + name + " = " + usual) })
}

// logInWith makes capture use a new account with these privileges on the server, and on the database.
func (s *site) logInWith(global, local string) {
	sites++
	user := fmt.Sprint("user", sites)
	s.exec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY 'pw'; GRANT %s ON *.* TO %[1]s; GRANT %[3]s ON %s.* TO %[1]s", user, global, local, s.name))
	s.url = s.server.UserURL(s.name, user, "pw")
}

func (s *site) table(name string) change.TableName {
	return change.TableName{Schema: s.name, Name: name}
}

func selection(include, exclude string) mapping.Selection {
	return mapping.Selection{Include: must(mapping.ParsePatterns(include)), Exclude: must(mapping.ParsePatterns(exclude))}
}

func (s *site) survey(tables mapping.Selection) (extract.Survey, *preflight.Report) {
	s.Helper()
	report := new(preflight.Report)
	survey, err := Survey(s.Context(), must(mydb.Parse(s.url)), "EXT", tables, true, report)
	s.check(err)
	return survey, report
}

func (s *site) open(state extract.State) *Source {
	s.Helper()
	source, err := Open(s.Context(), must(mydb.Parse(s.url)), state, event.Log{Echo: func(e event.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, e.Text)
	}})
	s.check(err)
	s.Cleanup(source.Close)
	return source
}

// start sets capture up as a first run does, and returns its position.
func (s *site) start(patterns string) (*Source, change.CSN) {
	s.Helper()
	survey, report := s.survey(selection(patterns, ""))
	s.check(report.Err())
	source := s.open(survey.State)
	from, err := source.Register(s.Context())
	s.check(err)
	s.check(source.Resume(s.Context(), from))
	return source, from
}

// wants checks that a text, or an error's, has all the phrases.
func (s *site) wants(got any, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if text := fmt.Sprint(got); !strings.Contains(text, phrase) {
			s.Errorf("%q is missing from: %s", phrase, text)
		}
	}
}

func (s *site) await(what string, condition func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A recorder is a sink that keeps what is committed, and ends the stream at the token "end".
type recorder struct {
	spools          *spool.Dir
	records, opened []change.Record
	csn             change.CSN
	ending          bool
}

var errEnd = errors.New("the end")

func (r *recorder) Append(record *change.Record, _ change.XID) error {
	kept := *record
	kept.Before, kept.After, kept.Attrs = slices.Clone(kept.Before), slices.Clone(kept.After), slices.Clone(kept.Attrs)
	r.opened = append(r.opened, kept)
	return nil
}

func (r *recorder) Marker(token string, _ change.Timestamp) error {
	r.ending = token == "end"
	return nil
}

func (r *recorder) Commit(csn change.CSN) error {
	if r.records, r.opened, r.csn = append(r.records, r.opened...), nil, csn; r.ending {
		return errEnd
	}
	return nil
}

func (r *recorder) Abandon() error  { r.opened = nil; return nil }
func (r *recorder) NeedsTime() bool { return false }

func (r *recorder) Redefine(extract.State) error { return nil }

func (r *recorder) Replicated() {}

func (r *recorder) Date(change.Timestamp)  {}
func (r *recorder) NewSpool() *spool.Spool { return r.spools.New() }
func (r *recorder) Flush()                 {}
func (r *recorder) Durable() change.CSN    { return r.csn }

func (r *recorder) String() string {
	lines := make([]string, len(r.records))
	for i := range r.records {
		_, lines[i], _ = strings.Cut(r.records[i].String(), ".")
	}
	return strings.Join(lines, "; ")
}

// tryCapture inspects the source and streams all that it has committed, as Extract does.
func (s *site) tryCapture(source *Source, from change.CSN) (*recorder, error) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	s.check(source.Inspect(ctx))
	s.check(source.Mark(ctx, "end"))
	sink := &recorder{spools: spool.In(s.TempDir())}
	if err := source.Stream(ctx, from, "", sink); !errors.Is(err, errEnd) {
		return sink, err
	}
	return sink, nil
}

func (s *site) capture(source *Source, from change.CSN) *recorder {
	s.Helper()
	sink, err := s.tryCapture(source, from)
	s.check(err)
	return sink
}

// snapshot gives each table a lane.
func (s *site) snapshot(source *Source) extract.Snapshot {
	s.Helper()
	view, err := source.Snapshot(s.Context(), slices.Collect(slices.Chunk(source.Families(), 1)))
	s.check(err)
	s.Cleanup(view.Close)
	return view
}

// load reads a snapshot's tables side by side, and closes it.
func (s *site) load(source *Source, view extract.Snapshot) map[string][]change.Row {
	defer view.Close()
	families := source.Families()
	rows := make([][]change.Row, len(families))
	var lanes sync.WaitGroup
	for lane, f := range families {
		lanes.Go(func() {
			err := view.Read(s.Context(), lane, f.Tables[0], func(row change.Row) error {
				rows[lane] = append(rows[lane], slices.Clone(row))
				return nil
			})
			if err != nil {
				s.Errorf("load %s: %v", f.Name, err)
			}
		})
	}
	lanes.Wait()
	byTable := map[string][]change.Row{}
	for lane, f := range families {
		byTable[f.Name.Name] = rows[lane]
	}
	return byTable
}
