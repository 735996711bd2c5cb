package contract

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/neutral"
)

// What adapt decides is the same for every engine, so most of these use only one.

// mapTables takes rules such as "a>x", whose targets are in the site's schema.
func (s *site) mapTables(shape mapping.Shape, rules ...string) {
	s.options.Maps.Maps = nil
	for _, rule := range rules {
		source, target, _ := strings.Cut(rule, ">")
		s.options.Maps.Maps = append(s.options.Maps.Maps, mapping.Map{Source: must(mapping.ParsePattern(source)), Target: must(mapping.ParseTemplate(s.schema + "." + target)), Shape: shape})
	}
}

func colmap(entries ...string) mapping.Shape {
	shape := mapping.Shape{UseDefaults: true}
	for _, entry := range entries {
		column, expression, _ := strings.Cut(entry, " = ")
		shape.Assignments = append(shape.Assignments, mapping.Assignment{Column: mapping.ColumnName{Name: column}, Expression: expression})
	}
	return shape
}

func TestChangesThatAreNotTakenArePassedOver(t *testing.T) {
	s := newSite(t, lite)
	log := s.fromAnotherEngine()
	s.bridge.DDL = mapping.DDLRules{{}, {Exclude: true, Operation: "DROP"}}
	l, excluded := s.open("G"), altered("t", "id int key", "id int key, n int null")
	excluded.Excluded = true
	l.follow(created("t", "id int key"), excluded, dropped("t"))
	s.shows("t", "id")
	s.logged(log, "Passed over ALTER TABLE public.t", "Extract")
	s.logged(log, "Passed over DROP TABLE public.t", "DDL parameter")
}

func TestRenamesGoByTheMaps(t *testing.T) {
	s := newSite(t, lite)
	log := s.fromAnotherEngine()
	s.mapTables(mapping.Shape{}, "t*>one_*", "t*>two_*", "a>x", "b>y")
	l := s.open("G")
	l.follow(created("t", "id int key"), created("a", "n int key"), altered("t", "id int key", "id int key, n int null"), renamed("t", "t2"), renamed("a", "b"), renamed("t2", "away"))
	s.shows("one_t2", "id n")
	s.shows("two_t2", "id n")
	s.shows("y", "n")
	s.logged(log, "kept target table", "two_t2")
	s.failsWith(l.alter(renamed("away", "t3")), "one_t3", "strait reload")
	l.follow(renamed("away", "t2"))
	s.logged(log, "did not get the earlier ones")
}

func TestPartitionsThatAreMappedAloneFollow(t *testing.T) {
	s := newSite(t, lite)
	s.fromAnotherEngine()
	s.mapTables(mapping.Shape{}, "t_*>*")
	const before, after = "id int key", "id int key, n int null"
	leaves := []change.Part{{Role: change.Leaf, Name: sourceName("t_1"), Of: sourceName("t")}, {Role: change.Leaf, Name: sourceName("t_2"), Of: sourceName("t")}}
	first, partitioned, widened := created("t", before), altered("t", before, before), altered("t", before, after)
	first.Create.Parts, partitioned.Parts, widened.Parts = leaves[:1], leaves, leaves
	s.open("G").follow(first, partitioned, widened)
	s.shows("t_1", "id n")
	s.shows("t_2", "id n")
	s.shows("t", "")
}

func TestRuleShapesAChange(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		s.exec("CREATE TABLE t (id int PRIMARY KEY, copied varchar(5), twice int, plain int)", "INSERT INTO t VALUES (1, 'a', 2, 3)")
		const before = "id int key, a short, plain int, lacking int, secret int"
		next := altered("t", before, "id int key, b long, simple int, absent bigint, hidden int, n int, index b b, index h hidden", "b<a", "simple<plain", "absent<lacking", "hidden<secret", "n=4")
		rule := func(group, copied string, secrets ...string) link {
			shape := colmap("copied = "+copied, "twice = id * 2")
			for _, name := range secrets {
				shape.Columns, shape.Except = append(shape.Columns, mapping.ColumnName{Name: name, Optional: true}), true
			}
			s.mapAs(shape)
			return s.open(group)
		}
		s.failsWith(rule("A", "a").alter(next), "names column a", "renamed to b")
		s.failsWith(rule("B", "b", "secret").alter(next), "names column secret", "secret?, hidden?")
		s.failsWith(rule("C", "b", "hidden").alter(next), "names column hidden", "secret?, hidden?")
		l := rule("D", "b", "secret", "hidden")
		s.failsWith(l.alter(altered("t", "id int key, b long", "b long")), "names column id", "dropped")
		l.follow(next)
		s.shows("t", "copied id n simple twice")
		s.indexed("t", "copied")
		s.exec("UPDATE t SET copied = 'longer than five'")
		s.expect("SELECT id, twice, simple, n FROM t", "1|2|3|4")
	})
}

func TestUnfitRulesServeANewColumn(t *testing.T) {
	s := newSite(t, pg)
	s.fromAnotherEngine()
	const before = "id int key"
	next := altered("t", before, "id int key, a date =0000-00-00, b date =0000-00-00", "a=0000-00-00", "b=0000-00-00")
	l := s.open("A")
	l.follow(created("t", before))
	s.exec("INSERT INTO t VALUES (1)")
	s.failsWith(l.alter(next), "column a", "--unfit")
	value := neutral.Rule{Case: neutral.ZeroDate}.For(s.at("t"), "b")
	value.Action, value.Value = neutral.Value, "1970-01-02"
	s.bridge.Rules = &neutral.Rulebook{Rules: []neutral.Rule{{Case: neutral.ZeroDate, Action: neutral.Null}, value}}
	s.open("B").follow(next)
	s.exec("INSERT INTO t VALUES (2)")
	s.expect("SELECT a, b::text FROM t", "NULL|1970-01-02; NULL|1970-01-02")
}

func TestGroupsThatDivideATableEachBringTheChange(t *testing.T) {
	onEach(t, func(s *site) {
		log := s.fromAnotherEngine()
		s.mapAs(mapping.Shape{Filters: []mapping.Filter{{Expression: "@RANGE(1, 2, id)"}}})
		const first, second, third = "id int key, a short, gone int", "id int key, a long, n int =7, index n n", "id int key, b long, n int =7, index n n"
		links := []link{s.open("A"), s.open("B")}
		both := func(a change.Alteration) error {
			var groups errgroup.Group
			for _, l := range links {
				groups.Go(func() error { return l.alter(a) })
			}
			return groups.Wait()
		}
		s.check(links[0].alter(created("t", first)))
		s.exec("INSERT INTO t VALUES (1, 'a', 1)")
		s.check(errors.Join(links[1].alter(created("t", first)), both(altered("t", first, second, "n=7"))))
		s.exec("INSERT INTO t (id, a) VALUES (2, 'longer than five')")
		s.expect("SELECT id, gone, n FROM t ORDER BY id", "1|1|7; 2|NULL|7")
		s.indexed("t", "n")
		s.logged(log, "kept column gone")

		s.failsWith(both(altered("t", second, third, "b<a")), "not renamed", "COLMAP (USEDEFAULTS, a = b)")
		s.exec("ALTER TABLE t RENAME COLUMN a TO b")
		s.check(both(altered("t", second, third, "b<a")))

		removal := altered("t", third, third)
		removal.Removed = []change.Bounds{{Column: "id", Below: new("9")}}
		s.failsWith(both(removal), "ONRELOAD KEEP")
		if s.kind != lite { // whose columns hold values of any type
			s.failsWith(both(altered("t", third, "id int key, b long, n date, index n n", "stale")), "might alter its values")
		}
		s.failsWith(both(altered("t", third, "id int key, b long key, n int =7, index n n")), "primary key")
		s.failsWith(both(renamed("t", "t2")), "not renamed", "ONRELOAD TRUNCATE")
		s.check(both(dropped("t")))
		s.expect("SELECT count(*) FROM t", "2")
	})
}

func TestTableIsSharedWithoutALoad(t *testing.T) {
	keyed := colmap("note = 'x'")
	keyed.Key = []mapping.ColumnName{{Name: "id"}, {Name: "note"}}
	s := newSite(t, lite)
	s.fromAnotherEngine()
	for i, c := range []struct {
		shape           mapping.Shape
		partial, shared bool
	}{
		{colmap("site = 'east'"), false, true},
		{colmap("site = @TOKEN('site')"), false, true},
		{keyed, false, true},
		{mapping.Shape{}, true, true},
		{mapping.Shape{OnReload: mapping.ReloadTruncates}, true, false},
		{colmap(`site = "Region"`, "note = 'x'"), false, false},
	} {
		name := fmt.Sprint("t", i)
		s.exec("CREATE TABLE "+name+" (id int, site text, note text, gone int, PRIMARY KEY (id, site))", "INSERT INTO "+name+" VALUES (1, 'west', '', 2)")
		s.mapAs(c.shape)
		narrowed, drop := altered(name, "id int key, gone int null", "id int key"), dropped(name)
		narrowed.Partial, drop.Partial = c.partial, c.partial
		if s.open(name).follow(narrowed, drop); c.shared {
			s.expect("SELECT gone FROM "+name, "2")
		} else {
			s.shows(name, "")
		}
	}
}

func TestMergedTableOutlivesItsSources(t *testing.T) {
	s := newSite(t, lite)
	log := s.fromAnotherEngine()
	s.mapTables(mapping.Shape{}, "t_*>t")
	const before, after = "id int key, v int null", "id int key, v int, n int, unique v v"
	l, joining := s.open("G"), created("t_2", before)
	l.follow(created("t_1", before))
	s.exec("INSERT INTO t VALUES (1, 1)")
	joining.Stale = true
	l.follow(joining)
	table := s.computed("t", "id integer, v integer", 0)
	table.From.Name, table.Merged, table.Source = "t_2", true, &change.Table{}
	s.check(l.load(table, "2|1"))
	s.namesTheRemedy(l.reload(table, nil, "2|1"))
	table.From.Name = "t_0" // its rows were there before the group was
	s.namesTheRemedy(l.reload(table, nil, "0|0"))

	l.follow(altered("t_1", before, after, "n=5"), renamed("t_1", "t_3"), dropped("t_2"))
	s.exec("INSERT INTO t (id) VALUES (3)")
	s.expect("SELECT * FROM t", "1|1|5; 2|1|5; 3|NULL|NULL")
	s.logged(log, "Not carried over", "UNIQUE of index v")
	s.logged(log, "DROP TABLE public.t_2: kept")
}

func TestNewTableOfASecondSchemaMakesItsTargetShared(t *testing.T) {
	s := newSite(t, lite)
	s.fromAnotherEngine()
	l, second := s.open("G"), created("t", "id int key")
	second.Table.Schema, second.Create.Table.Schema = "other", "other"
	l.follow(created("t", "id int key"), second, change.Alteration{Table: second.Table, Drop: true})
	s.shows("t", "id")
}

func TestHistoryKeepsWhatTheSourceDrops(t *testing.T) {
	s := newSite(t, lite)
	s.fromAnotherEngine()
	s.mapAs(mapping.Shape{Switches: mapping.Switches{InsertAll: true}})
	const before = "id int key, a int, gone int"
	l, next := s.open("G"), altered("t", before, "id int key, b int, n int, unique b b", "b<a", "n=5")
	next.Removed = []change.Bounds{{Column: "id", Below: new("9")}}
	l.follow(created("t", before))
	s.exec("INSERT INTO t VALUES (1, 2, 3)")
	l.follow(next, renamed("t", "t2"), dropped("t2"))
	s.exec("INSERT INTO t2 (id, b, n) VALUES (1, 2, 6)")
	s.expect("SELECT id, b, gone, n FROM t2", "1|2|3|5; 1|2|NULL|6")
}
