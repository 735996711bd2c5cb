package capture

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// A mirror is a second database that gets the alterations, as a target of the same engine would.
type mirror struct {
	*site
	conn    *mydb.Conn
	origin  *site
	source  *Source
	catchUp func() []change.Record
}

func newMirror(t *testing.T) *mirror {
	const schema = "CREATE TABLE first (id INT PRIMARY KEY)"
	m := &mirror{site: newSite(t, schema), origin: newSite(t, schema)}
	m.conn = must(must(mydb.Parse(m.url)).Connect(t.Context(), mydb.Options{Setup: []string{"SET foreign_key_checks = 0"}}))
	t.Cleanup(m.conn.Close)
	source, from := m.origin.follow()
	m.source, m.catchUp = source, m.origin.stream(source, from)
	return m
}

// follow checks the outcome of a step that was run on the source, and returns what it cost and what Strait said.
func (m *mirror) follow(step string) (cost, events string) {
	m.Helper()
	copied, touched := map[change.TableName]bool{}, map[change.TableName]bool{}
	for _, r := range m.catchUp() {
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
	if events = m.origin.takeEvents(); strings.Contains(events, "from the catalog") || strings.Contains(events, "takes over") {
		cost = map[string]string{"stale": "lost", "": "mended"}[cost]
	}
	for _, t := range m.source.defined().Tables {
		if copied[t.name()] {
			m.reload(t)
		}
		if touched[t.name()] {
			m.compare(step, t)
		}
	}
	return cost, events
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
	case a.After != nil && a.Stale && a.Statements == nil: // a real target goes by the outlines
		m.run("DROP TABLE "+name, find(m.source.defined().Tables, a.Table).Create)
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
func (m *mirror) contents(name change.TableName, t *table) (lines []string) {
	columns, keys := t.Definition.Columns, t.outlineAmong(m.source.defined().Tables, false).ForeignKeys
	create := must(mydb.ShowCreate(m.Context(), m.conn, name))
	for i, item := range append(create.Items, create.Tail) {
		if strings.Contains(item, "text ") || strings.Contains(item, "blob ") { // MariaDB shows the default as it was written
			item, _, _ = cutDefault(item)
		}
		// A target has only the foreign keys that an outline has.
		if !strings.Contains(item, " FOREIGN KEY ") || slices.ContainsFunc(keys, func(k change.ForeignKey) bool { return strings.Contains(item, mydb.Ident(k.Name)) }) {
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
	want, got := m.contents(t.name(), t), m.contents(m.table(t.name().Name), t)
	if only := func(some, others []string) []string {
		return slices.DeleteFunc(slices.Clone(some), func(line string) bool { return slices.Contains(others, line) })
	}; !slices.Equal(got, want) {
		m.Errorf("after %s, table %s has %q in the mirror, and %q on the source", step, t.name(), only(got, want), only(want, got))
	}
}
