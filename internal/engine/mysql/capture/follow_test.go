package capture

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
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
	s.Cleanup(func() { cancel(); <-ended })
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

// A mirror is a second database that gets the alterations, as a target of the same engine would.
type mirror struct {
	*site
	conn *mydb.Conn
}

func (m *mirror) run(statements ...string) {
	m.Helper()
	for _, statement := range statements {
		if err := mydb.Run(m.Context(), m.conn, statement); err != nil {
			m.Fatalf("%s: %v", statement, err)
		}
	}
}

func (m *mirror) apply(a *change.Alteration) {
	m.Helper()
	name := mydb.Ident(a.Table.Name)
	if a.Stale && a.Create == nil {
		m.run("DELETE FROM " + name)
	}
	switch {
	case a.Create != nil:
		m.run(a.Create.BeforeRows[0].SQL)
	case a.Drop:
		m.run("DROP TABLE " + name)
	case a.Name() != a.Table:
		m.run("RENAME TABLE " + name + " TO " + mydb.Ident(a.Rename.Name))
	case a.After != nil:
		m.alter(name, a)
	}
}

func (m *mirror) alter(name string, a *change.Alteration) {
	m.Helper()
	d := a.Difference()
	for _, k := range d.DroppedForeignKeys {
		m.run("ALTER TABLE " + name + " DROP FOREIGN KEY " + mydb.Ident(k.Name))
	}
	for _, b := range a.Removed { // then the partitions must have nothing left to lose
		m.run("DELETE FROM " + name + " WHERE " + within(b))
	}
	var clauses []string
	for _, s := range a.Statements {
		clauses = append(clauses, s.SQL)
	}
	count := func() int { return must(mydb.Value[int](m.Context(), m.conn, "SELECT COUNT(*) FROM "+name)) }
	before := count()
	if m.run("ALTER TABLE " + name + " " + strings.Join(clauses, ", ")); count() != before {
		m.Errorf("%v leave out rows that %s removed", a.Removed, clauses)
	}
	for _, k := range d.AddedForeignKeys {
		m.run(fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)", name, k.Name, k.Columns[0], k.Parent.Name, k.ParentColumns[0]) +
			strings.TrimSuffix(" ON DELETE "+string(k.OnDelete), " ON DELETE ") + strings.TrimSuffix(" ON UPDATE "+string(k.OnUpdate), " ON UPDATE "))
	}
	for _, c := range d.AddedColumns {
		m.check(readRows(m.Context(), m.conn, []change.Column{c.Column}, mydb.Ident, name, func(row change.Row) error {
			if v := row.Values(nil)[0]; (v.State == change.Null) != (c.Filled == nil) || c.Filled != nil && *c.Filled != string(v.Data) {
				m.Errorf("column %s has %q, and is said to be filled as in %q", c.Name, v.Data, a.Filled)
			}
			return nil
		}))
	}
}

func within(b change.Bounds) string {
	condition := "TRUE"
	for _, bound := range []struct {
		operator string
		value    *string
	}{{">=", b.From}, {"<", b.Below}} {
		if bound.value != nil {
			condition += fmt.Sprintf(" AND %s %s '%s'", b.Column, bound.operator, *bound.value)
		}
	}
	if b.In != nil {
		condition = b.Column + " IN (" + strings.Join(b.In, ", ") + ")"
	}
	return condition
}

func (m *mirror) reload(t *table) {
	var names []string
	for _, c := range t.Definition.Columns {
		names = append(names, mydb.Ident(c.Name))
	}
	name, list := mydb.Ident(t.name().Name), strings.Join(names, ", ")
	m.run("DELETE FROM "+name, "INSERT INTO "+name+" ("+list+") SELECT "+list+" FROM "+mydb.Qualified(t.name()))
}

// inherited is what a server shows or not, depending on how a column came by its character set.
var inherited = regexp.MustCompile(` CHARACTER SET \w+| COLLATE \w+| AUTO_INCREMENT=\d+| DEFAULT NULL`)

// contents returns a table's definition as the server words it, and its rows.
func (m *mirror) contents(name change.TableName, columns []change.Column) (lines []string) {
	create := must(mydb.ShowCreate(m.Context(), m.conn, name))
	for i, item := range append(create.Items, create.Tail) {
		// A target has no foreign key to a table that is gone.
		if !strings.Contains(item, "REFERENCES `late`") {
			lines = append(lines, inherited.ReplaceAllString(item, "")+map[bool]string{true: fmt.Sprint(" at ", i)}[item[0] == '`'])
		}
	}
	for _, c := range must(mydb.Columns(m.Context(), m.conn, name)) {
		lines = append(lines, c.Name+" "+c.Collation)
	}
	m.check(readRows(m.Context(), m.conn, columns, mydb.Ident, mydb.Qualified(name), func(row change.Row) error {
		lines = append(lines, fmt.Sprintf("%q", row))
		return nil
	}))
	slices.Sort(lines)
	return lines
}

func (m *mirror) compare(step string, t *table) {
	m.Helper()
	live := must(must(describeNamed(m.Context(), m.conn, t.name())).record(m.Context(), m.conn))
	if !t.agrees(live, false) || !reflect.DeepEqual(t.Definition.Columns, live.Definition.Columns) {
		m.Errorf("after %s, Strait has\n%s\n%v\nand the server\n%s\n%v", step, t.Create, t.Definition.Columns, live.Create, live.Definition.Columns)
	}
	want, got := m.contents(t.name(), t.Definition.Columns), m.contents(m.table(t.name().Name), t.Definition.Columns)
	if only := func(some, others []string) []string {
		return slices.DeleteFunc(slices.Clone(some), func(line string) bool { return slices.Contains(others, line) })
	}; !slices.Equal(got, want) {
		m.Errorf("after %s, table %s has %q in the mirror, and %q on the source", step, t.name(), only(got, want), only(want, got))
	}
}

// After each statement, the definitions that come from the log must be the catalog's, and a
// database that is given the alterations must have the same tables and rows.
func TestFollowedDefinitionsAreTheCatalogs(t *testing.T) {
	s := newSite(t, "CREATE TABLE first (id INT PRIMARY KEY)")
	m := &mirror{site: newSite(t, "CREATE TABLE first (id INT PRIMARY KEY)")}
	m.conn = must(must(mydb.Parse(m.url)).Connect(t.Context(), mydb.Options{Setup: []string{"SET foreign_key_checks = 0"}}))
	defer m.conn.Close()
	source, from := s.follow()
	catchUp := s.stream(source, from)
	for line := range strings.Lines(string(must(os.ReadFile("testdata/migrations.sql")))) {
		line = strings.TrimPrefix(strings.TrimSpace(line), s.on("mariadb: ", "mysql: "))
		if line == "" || line[0] == '#' || strings.HasPrefix(line, s.on("mysql: ", "mariadb: ")) {
			continue
		}
		step, want, _ := strings.Cut(line, " -- ")
		if err := s.session(step); err != nil {
			t.Fatalf("%s: %v", step, err)
		}
		cost, copied, touched := "", map[change.TableName]bool{}, map[change.TableName]bool{}
		for _, r := range catchUp() {
			if r.Op != change.OpAlter {
				copied[r.Table.Name] = true
				continue
			}
			a := must(r.Alteration())
			if m.apply(a); a.Stale {
				cost, copied[a.Name()] = "stale", true
			}
			touched[a.Name()] = true
		}
		events := s.takeEvents()
		if strings.Contains(events, "from the catalog") || strings.Contains(events, "takes over") {
			cost = map[string]string{"stale": "lost", "": "mended"}[cost]
		}
		if cost != want {
			t.Errorf("%s is %q, not %q. %s", step, cost, want, events)
		}
		for _, table := range source.defined().Tables {
			if copied[table.name()] {
				m.reload(table)
			}
			if touched[table.name()] {
				m.compare(step, table)
			}
		}
	}
	if tables := source.Families(); len(tables) != 1 {
		t.Errorf("in the end these are captured: %v", tables)
	}
}
