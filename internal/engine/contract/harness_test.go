package contract

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine"
	myserver "strait/internal/engine/mysql/localserver"
	pgserver "strait/internal/engine/postgres/localserver"
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/testkit"
	"strait/internal/trail"
)

var (
	postgres *pgserver.Server
	mysql    *myserver.Server
	sites    atomic.Int32

	fromPostgres = change.Database{Engine: "PostgreSQL", DefaultSchema: "public", ValueCharset: "UTF8"}
	fromMariaDB  = change.Database{Engine: "MariaDB", DefaultSchema: "public"}
)

func TestMain(m *testing.M) {
	postgres = must(pgserver.New(context.Background(), pgserver.Options{}))
	defer postgres.Close()
	mysql = must(myserver.New(context.Background(), myserver.Options{}))
	defer mysql.Close()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// The kinds of target.
const (
	pg   = "postgres"
	my   = "mysql"
	lite = "sqlite"
)

// per has something for each kind.
type per struct{ pg, my, lite string }

// A site is a test's own database on one kind of target. Its tables go by plain names.
type site struct {
	*testing.T
	kind, url, schema string
	db                *sql.DB
	// These are for the next connection. The source is of the target's engine, if that can be one.
	source  change.Database
	options replicat.TargetOptions
	bridge  adapt.Options // but for Dialect, Maps and CreateTables
}

func onEach(t *testing.T, test func(s *site)) {
	for _, kind := range []string{pg, my, lite} {
		t.Run(kind, func(t *testing.T) { test(newSite(t, kind)) })
	}
}

func newSite(t *testing.T, kind string) *site {
	t.Parallel()
	name := fmt.Sprint("db", sites.Add(1))
	s := &site{T: t, kind: kind, source: fromPostgres, options: replicat.TargetOptions{CreateTables: true, FireTriggers: kind != pg}}
	switch kind {
	case pg: // a schema costs far less than a database
		s.url, s.schema = postgres.URL("postgres"), name
		s.db, s.options.CheckpointTable = must(sql.Open("pgx", s.url)), s.at("checkpoint")
		s.db.SetMaxOpenConns(1)
		s.exec("CREATE SCHEMA "+name, "SET search_path = "+name, "SET timezone = UTC")
	case my:
		s.check(mysql.Exec(t.Context(), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4"))
		s.url, s.schema, s.db = mysql.URL(name), name, must(mysql.Open(name))
		s.source = must(must(engine.Parse(s.url)).Identify(t.Context()))
		s.source.DefaultSchema = "public"
	default:
		path := filepath.Join(t.TempDir(), "target.db")
		s.url, s.schema, s.db = "sqlite:"+path, "main", must(sql.Open("sqlite", path+"?_pragma=synchronous(OFF)"))
	}
	t.Cleanup(func() { s.db.Close() })
	s.mapAs(mapping.Shape{})
	return s
}

func (s *site) pick(p per) string { return map[string]string{pg: p.pg, my: p.my, lite: p.lite}[s.kind] }

func (s *site) at(name string) change.TableName {
	return change.TableName{Schema: s.schema, Name: name}
}

func (s *site) mapAs(shape mapping.Shape) {
	s.options.Maps.Maps = []mapping.Map{{Source: must(mapping.ParsePattern("*.*")), Target: must(mapping.ParseTemplate(s.schema + ".*")), Shape: shape}}
}

func (s *site) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) exec(statements ...string) {
	s.Helper()
	for _, statement := range statements {
		_, err := s.db.Exec(statement)
		s.check(err)
	}
}

// expect compares a query's rows, with | between values and semicolons between rows.
func (s *site) expect(query, want string) {
	s.Helper()
	results, err := s.db.Query(query)
	s.check(err)
	defer results.Close()
	var rows []string
	for results.Next() {
		fields := make([]sql.NullString, len(must(results.Columns())))
		into, values := make([]any, len(fields)), make([]string, len(fields))
		for i := range fields {
			into[i] = &fields[i]
		}
		s.check(results.Scan(into...))
		for i, f := range fields {
			if values[i] = f.String; !f.Valid {
				values[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	if s.check(results.Err()); strings.Join(rows, "; ") != want {
		s.Errorf("%s\n got %s\nwant %s", query, strings.Join(rows, "; "), want)
	}
}

// A link is one group's connection.
type link struct {
	*site
	replicat.Target
	// checkpoint moves only with a schema change, which a target may tell from the last by it.
	checkpoint *trail.Commit
}

func (s *site) open(group string) link {
	s.Helper()
	inner, err := must(engine.Parse(s.url)).OpenTarget(s.Context(), s.options, s.bridge.Log)
	s.check(err)
	s.Cleanup(inner.Close)
	s.bridge.Dialect, s.bridge.Maps, s.bridge.CreateTables = engine.Dialect, s.options.Maps, s.options.CreateTables
	target := adapt.Wrap(inner, s.bridge)
	_, err = target.Claim(s.Context(), replicat.Claim{Group: group, Trail: trail.ID(s.schema), Source: s.source, Fresh: true})
	s.check(err)
	return link{s, target, new(trail.Commit)}
}

// transact commits what do does, or rolls it back and returns its error.
func (l link) transact(do func(ctx context.Context) error) error {
	return l.transactTo(*l.checkpoint, do)
}

func (l link) transactTo(to trail.Commit, do func(ctx context.Context) error) error {
	ctx := l.Context()
	err := l.Begin(ctx)
	if err == nil {
		err = do(ctx)
	}
	if err == nil {
		err = l.Commit(ctx, *l.checkpoint, to)
	}
	if err != nil {
		must(0, l.Rollback(ctx))
	} else {
		*l.checkpoint = to
	}
	return err
}

func (l link) apply(entries ...*trail.Entry) error {
	return l.transact(func(ctx context.Context) error {
		_, err := l.ApplyRows(ctx, entries)
		return err
	})
}

func (l link) applySet(table *change.Table, op change.Op, rows ...string) error {
	return l.transact(func(ctx context.Context) error { return l.ApplySets(ctx, set(table, op, rows...)) })
}

func (l link) applySchema(r change.Record) error {
	return l.transact(func(ctx context.Context) error { return l.ApplySchema(ctx, &r) })
}

// lookUp asks for a row twice, as Current takes many.
func (l link) lookUp(ctx context.Context, table *change.Table, locator string) (change.Row, error) {
	rows, err := l.Current(ctx, table, []change.Row{row(locator), row(locator)})
	if err != nil {
		return nil, err
	} else if len(rows) != 2 || string(rows[0]) != string(rows[1]) {
		return nil, fmt.Errorf("one key, given twice, found %q", rows)
	}
	return rows[0], nil
}

// current returns "none" for a row that is not there.
func (l link) current(table *change.Table, locator string) (text string, err error) {
	err = l.transact(func(ctx context.Context) error {
		found, err := l.lookUp(ctx, table, locator)
		if text = show(found); found == nil {
			text = "none"
		}
		return err
	})
	return text, err
}

// computed makes a mapping's table from "name kind" pairs, and the key's columns.
func (s *site) computed(name, columns string, key ...int) *change.Table {
	table := &change.Table{Name: s.at(name), From: change.TableName{Schema: "public", Name: name}, Key: key}
	for column := range strings.SplitSeq(columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		table.Columns = append(table.Columns, change.Column{Name: name, Type: change.Type{Kind: change.Kind(kind)}, Neutral: true})
	}
	return table
}

// row packs values with | between them, of which "NULL" is that and "-" is absent.
func row(text string) (r change.Row) {
	for v := range strings.SplitSeq(text, "|") {
		r = r.Append(testkit.Value(v))
	}
	return r
}

func show(r change.Row) string {
	var parts []string
	for _, v := range r.Values(nil) {
		parts = append(parts, [...]string{change.Absent: "-", change.Null: "NULL", change.Present: string(v.Data)}[v.State])
	}
	return strings.Join(parts, "|")
}

func set(table *change.Table, op change.Op, rows ...string) []replicat.Set {
	s := replicat.Set{Table: table, Op: op}
	for _, text := range rows {
		s.Rows = append(s.Rows, row(text))
	}
	return []replicat.Set{s}
}

func insert(table *change.Table, after string) *trail.Entry {
	return &trail.Entry{Record: change.Record{Op: change.OpInsert, Table: table, After: row(after)}}
}

func update(table *change.Table, before, after string) *trail.Entry {
	return &trail.Entry{Record: change.Record{Op: change.OpUpdate, Table: table, Before: row(before), After: row(after)}}
}

func remove(table *change.Table, before string) *trail.Entry {
	return &trail.Entry{Record: change.Record{Op: change.OpDelete, Table: table, Before: row(before)}}
}
