package apply

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/mysql/localserver"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/testkit"
	"strait/internal/trail"
)

const testPacket = 1 << 20

var server *localserver.Server

func TestMain(m *testing.M) {
	server = must(localserver.New(context.Background(), localserver.Options{Settings: map[string]string{"max_allowed_packet": itoa(testPacket)}}))
	defer server.Close()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

var otherEngine = change.Database{Engine: "Other", DefaultSchema: "public"}

// A site is a test's own database, and what its connections are opened with.
type site struct {
	*testing.T
	name, url string
	db        *sql.DB
	options   replicat.TargetOptions
	claim     replicat.Claim
	events    []string
}

var sites int

func newSite(t *testing.T, schema string) *site {
	sites++
	s := &site{T: t, name: fmt.Sprint("db", sites)}
	s.check(server.Exec(t.Context(), "CREATE DATABASE "+s.name+" CHARACTER SET utf8mb4"))
	s.url, s.db = server.URL(s.name), must(server.Open(s.name))
	s.db.SetMaxOpenConns(1)
	t.Cleanup(func() { s.db.Close() })
	s.exec("SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00';" + schema)
	s.options = replicat.TargetOptions{CreateTables: true}
	s.mapTo("*.*", "*.*")
	s.claim = replicat.Claim{Group: "REP", Trail: "t1", Fresh: true, Source: s.connect().Database()}
	return s
}

func (s *site) mapTo(source, target string) {
	s.options.Maps.Maps = []mapping.Map{{Source: must(mapping.ParsePattern(source)), Target: must(mapping.ParseTemplate(target))}}
}

func (s *site) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) refused(err error, words string) {
	if s.Helper(); err == nil || !strings.Contains(err.Error(), words) {
		s.Fatalf("got %v, want an error with %q", err, words)
	}
}

func (s *site) exec(statements string) {
	s.Helper()
	_, err := s.db.Exec(strings.TrimSuffix(statements, ";"))
	s.check(err)
}

// becomeUser makes later connections those of an account with some privileges on the database.
func (s *site) becomeUser(privileges string) {
	s.exec(fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED BY 'secret'; GRANT %s ON %[1]s.* TO %[1]s", s.name, privileges))
	s.url = server.UserURL(s.name, s.name, "secret")
}

// query returns rows with spaces between values, and semicolons between rows.
func (s *site) query(query string) string {
	s.Helper()
	results, err := s.db.Query(query)
	s.check(err)
	var rows []string
	for _, row := range must(readValues(results)) {
		fields := make([]string, len(row))
		for i, v := range row {
			if fields[i] = string(v.Data); v.State == change.Null {
				fields[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(fields, " "))
	}
	return strings.Join(rows, "; ")
}

func (s *site) expect(query, want string) {
	s.Helper()
	if got := s.query(query); got != want {
		s.Fatalf("%s\n got %.2000s\nwant %.2000s", query, got, want)
	}
}

func (s *site) connect() *Target {
	s.Helper()
	t, err := Open(s.Context(), must(mydb.Parse(s.url)), s.options, event.Log{Echo: func(e event.Event) { s.events = append(s.events, e.Text) }})
	s.check(err)
	s.Cleanup(t.Close)
	return t
}

func (s *site) open() *Target {
	s.Helper()
	t := s.connect()
	_, err := t.Claim(s.Context(), s.claim)
	s.check(err)
	return t
}

func (s *site) at(name string) change.TableName { return change.TableName{Schema: s.name, Name: name} }

// table describes one of the site's tables as a source would, with the key's columns.
func (s *site) table(name string, key ...int) *change.Table {
	table := &change.Table{Name: s.at(name), Key: key}
	reader := s.connect()
	defer reader.Close()
	for _, c := range must(mydb.Columns(s.Context(), reader.conn, table.Name)) {
		if !c.Generated {
			table.Columns = append(table.Columns, c.Column)
		}
	}
	return table
}

// row packs values, of which "NULL" is that and "-" is absent.
func row(values ...string) (r change.Row) {
	for _, v := range values {
		r = r.Append(testkit.Value(v))
	}
	return r
}

func entry(table *change.Table, before, after change.Row) *trail.Entry {
	op := change.OpUpdate
	if before == nil {
		op = change.OpInsert
	} else if after == nil {
		op = change.OpDelete
	}
	return &trail.Entry{Record: change.Record{Op: op, Table: table, Before: before, After: after}}
}

// transact commits what do does, or rolls it back and returns its error.
func (s *site) transact(t *Target, do func(ctx context.Context) error) error {
	s.check(t.Begin(s.Context()))
	err := do(s.Context())
	if err == nil {
		err = t.Commit(s.Context(), trail.Commit{}, trail.Commit{})
	}
	if err != nil {
		s.check(t.Rollback(s.Context()))
	}
	return err
}

func (s *site) applySet(t *Target, table *change.Table, op change.Op, rows ...change.Row) error {
	return s.transact(t, func(ctx context.Context) error {
		return t.ApplySets(ctx, []replicat.Set{{Table: table, Op: op, Rows: rows}})
	})
}

func (s *site) applyRows(t *Target, entries ...*trail.Entry) error {
	return s.transact(t, func(ctx context.Context) error {
		done, err := t.ApplyRows(ctx, entries)
		if err != nil {
			return fmt.Errorf("record %d: %w", done, err)
		}
		return nil
	})
}

func (s *site) applySchema(t *Target, r change.Record) error {
	return s.transact(t, func(ctx context.Context) error { return t.ApplySchema(ctx, &r) })
}

func (s *site) requireEvent(words string) {
	if s.Helper(); !slices.ContainsFunc(s.events, func(text string) bool { return strings.Contains(text, words) }) {
		s.Fatalf("no event has %q: %q", words, s.events)
	}
}

func exactCollation() string {
	if server.MariaDB() {
		return "utf8mb4_nopad_bin"
	}
	return "utf8mb4_0900_bin"
}
