package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/mapping"
)

func (l link) load(table *change.Table, rows ...string) error {
	err := l.applySchema(change.Record{Op: change.OpLoadBegin, Table: table})
	if err == nil && len(rows) > 0 {
		err = l.applySet(table, change.OpInsert, rows...)
	}
	return err
}

func (l link) truncate(tables ...*change.Table) error {
	return l.transact(func(ctx context.Context) error { return l.Truncate(ctx, tables) })
}

func (s *site) namesTheRemedy(err error) {
	s.Helper()
	if s.stops(err); err == nil || !strings.Contains(err.Error(), "ONRELOAD") {
		s.Errorf("got %v, want ONRELOAD named", err)
	}
}

// feeder is a source of the shared table t.
func (s *site) feeder(source string) *change.Table {
	table := s.computed("t", "region string, id integer")
	table.From.Name, table.Merged, table.Source = source, true, &change.Table{}
	return table
}

func TestSharedTableLosesOnlyAMappingsOwnRows(t *testing.T) {
	onEach(t, func(s *site) {
		const all = "SELECT region, id FROM t ORDER BY id"
		s.exec("CREATE TABLE t (region varchar(9), id int)")
		l, east, west := s.open("G"), s.feeder("east"), s.feeder("west")
		east.Owned = []change.Constant{{Column: 0, Value: change.Text("é'ast")}}
		s.check(errors.Join(l.load(west), l.load(west, "west|1", "É'AST|2"), l.load(east, "é'ast|3")))
		s.check(s.open("OTHER").load(west, "west|4"))
		s.check(l.load(east, "é'ast|5"))
		s.expect(all, "west|1; É'AST|2; west|4; é'ast|5")
		s.namesTheRemedy(l.load(west))
		s.namesTheRemedy(l.truncate(east, west))

		leaf := *east
		leaf.Partition = &change.Partition{Root: east.Name, Leaves: 2}
		s.namesTheRemedy(l.truncate(&leaf))

		// A Replicat that has started again may not have met the other source yet.
		unaware, keeping := *west, *west
		unaware.Merged, keeping.KeepRows = false, true
		s.namesTheRemedy(l.load(&unaware))
		s.namesTheRemedy(l.truncate(&unaware))
		s.namesTheRemedy(s.open("PLAIN").truncate(&unaware)) // only other groups have said that it is shared
		s.check(errors.Join(l.load(&keeping), l.truncate(&keeping, east)))
		s.expect(all, "west|1; É'AST|2; west|4")

		s.mapAs(mapping.Shape{OnReload: mapping.ReloadTruncates})
		s.check(s.open("G").load(west, "west|6"))
		s.expect(all, "west|6")
	})
}

func TestTwoRulesShareOneLoad(t *testing.T) {
	s := newSite(t, lite)
	s.exec("CREATE TABLE t (region text, id int)", "INSERT INTO t VALUES ('old', 1)")
	s.options.Maps.Maps = append(s.options.Maps.Maps, s.options.Maps.Maps...)
	l, first, second := s.open("G"), s.feeder("a"), s.feeder("a")
	second.Rule = 1
	s.check(l.transact(func(ctx context.Context) error {
		return errors.Join(l.ApplySchema(ctx, &change.Record{Op: change.OpLoadBegin, Table: first}), l.ApplySchema(ctx, &change.Record{Op: change.OpLoadBegin, Table: second}))
	}))
	s.namesTheRemedy(l.load(second))
}

// blueprint is that of a table with a check, which only the native statement has.
func (s *site) blueprint() change.Blueprint {
	name := change.TableName{Schema: "public", Name: "t"}
	column := func(name, native string, t change.Type) change.OutlineColumn {
		return change.OutlineColumn{Column: change.Column{Name: name, Native: native, Type: t, NotNull: true}}
	}
	integer := change.Type{Kind: change.Integer, Size: 4}
	b := change.Blueprint{Engine: s.source.Engine, Table: name, Outline: change.Outline{
		Name: name, PrimaryKey: []string{"id"}, Indexes: []change.Index{{Name: "u", Columns: []string{"u"}, Unique: true}},
		Columns: []change.OutlineColumn{column("id", "int", integer), column("u", "int", integer)},
	}}
	switch s.kind {
	case pg:
		b.BeforeRows = []change.Statement{{SQL: "CREATE TABLE public.t (id integer NOT NULL, u integer NOT NULL CHECK (u < 100))"}}
		b.AfterRows = []change.Statement{{SQL: "ALTER TABLE ONLY public.t ADD PRIMARY KEY (id)"}, {SQL: "ALTER TABLE ONLY public.t ADD UNIQUE (u)"}}
	case my:
		b.BeforeRows = []change.Statement{{SQL: "CREATE TABLE `t` (\n  `id` int NOT NULL,\n  `u` int NOT NULL CHECK (`u` < 100),\n  PRIMARY KEY (`id`),\n  UNIQUE KEY `u` (`u`)\n) ENGINE=InnoDB"}}
	}
	return b
}

func creation(b change.Blueprint) change.Record {
	return change.Record{Op: change.OpCreate, Attrs: change.Attrs{}.With(change.AttrBody, must(json.Marshal(b)))}
}

func TestGroupsRaceToCreateASharedTable(t *testing.T) {
	onEach(t, func(s *site) {
		s.mapAs(mapping.Shape{Filters: []mapping.Filter{{Expression: "@RANGE(1, 3)"}}})
		table := s.computed("t", "id integer, u integer", 0)
		table.Merged = true
		links := []link{s.open("A"), s.open("B"), s.open("C")}
		var groups errgroup.Group
		for i, l := range links {
			groups.Go(func() error {
				return errors.Join(l.applySchema(creation(s.blueprint())), l.load(table, fmt.Sprint(i, "|", i)))
			})
		}
		s.check(groups.Wait())
		s.expect("SELECT count(*) FROM t", "3")
		if !s.refused(links[0].apply(insert(table, "9|0")), s.pick(per{"23505", "23000", "23505"})).Duplicate {
			s.Error("the unique index waits for one group's load")
		}
		if s.kind != lite && links[0].apply(insert(table, "9|100")) == nil {
			s.Error("a filter cost the table its native definition")
		}
	})
}

func TestOutlineKeepsNativeTypesOnTheSameEngine(t *testing.T) {
	for _, kind := range []string{pg, my} {
		t.Run(kind, func(t *testing.T) {
			s := newSite(t, kind)
			b, native := s.blueprint(), s.pick(per{pg: s.schema + "_types.mood[]", my: "mediumint unsigned"})
			b.BeforeRows, b.Outline.Columns[1].Native = nil, native
			if kind == pg {
				types := s.schema + "_types"
				b.Needs = []change.Object{
					{Kind: "schema", Name: types, Create: []change.Statement{{SQL: "CREATE SCHEMA " + types}}},
					{Kind: "type", Name: types + ".mood", Create: []change.Statement{{SQL: "CREATE TYPE " + types + ".mood AS ENUM ('ok')"}}},
				}
			}
			s.options.Maps.Maps = append(s.options.Maps.Maps, mapping.Map{
				Source: must(mapping.ParsePattern("*.*")), Target: must(mapping.ParseTemplate(s.schema + ".t_errors")), ExceptionsOnly: true,
			})
			s.check(s.open("G").applySchema(creation(b)))
			s.expect(s.pick(per{
				pg: "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'u'",
				my: "SELECT REPLACE(COLUMN_TYPE, '(8)', '') FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND COLUMN_NAME = 'u'",
			}), native)
			s.expect("SELECT count(*) FROM information_schema.tables WHERE table_name = 't_errors'", "0")
		})
	}
}

func TestRuleShapesTheTableThatIsCreated(t *testing.T) {
	onEach(t, func(s *site) {
		assign := func(expression string) link {
			s.mapAs(mapping.Shape{UseDefaults: true, Assignments: []mapping.Assignment{{Column: mapping.ColumnName{Name: "renamed"}, Expression: expression}}})
			return s.open("G")
		}
		if err := assign("u + 1").applySchema(creation(s.blueprint())); err == nil || !strings.Contains(err.Error(), "by hand") {
			s.Errorf("a computed column gave %v", err)
		}
		l := assign("u")
		s.check(errors.Join(l.applySchema(creation(s.blueprint())), l.apply(insert(s.computed("t", "id integer, renamed integer"), "1|2"))))
		s.check(assign("u + 1").applySchema(creation(s.blueprint())))
		s.expect("SELECT * FROM t", "1|2")
	})
}
