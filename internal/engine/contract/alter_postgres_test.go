package contract

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/retry"
)

// asOwner has the site's tables made and changed by a user who may not take the replica role.
func (s *site) asOwner() {
	s.exec("CREATE ROLE "+s.schema+" LOGIN PASSWORD 'secret'", "ALTER SCHEMA "+s.schema+" OWNER TO "+s.schema, "SET ROLE "+s.schema)
	address := must(url.Parse(s.url))
	address.User = url.UserPassword(s.schema, "secret")
	s.url, s.options.SuppressTriggers = address.String(), true
}

func TestForeignKeysWaitForAReloadThroughOtherChanges(t *testing.T) {
	for name, prepare := range map[string]func(*site){"superuser": func(*site) {}, "owner": (*site).asOwner} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, pg)
			s.fromAnotherEngine()
			prepare(s)
			const first = "id int key, p int, q int, r int, foreign p p parent id, foreign q q parent id"
			const second = "id int key, x bigint, q int, r int, foreign p x parent id, foreign r r parent id"
			l, done := s.open("G"), change.Record{Op: change.OpLoadDone}
			l.follow(created("parent", "id int key, v long"), created("child", first))
			s.exec("INSERT INTO parent VALUES (1, 'x')", "INSERT INTO child VALUES (1, 1, 1, 1)",
				"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END'",
				"CREATE TRIGGER refuse BEFORE INSERT OR DELETE OR TRUNCATE ON parent EXECUTE FUNCTION refuse()")

			l.follow(altered("parent", "id int key, v long", "id int key, v int", "stale"))
			s.check(l.apply(insert(s.computed("child", "id integer, p integer, q integer, r integer", 0), "2|2|9|2")))
			l.follow(altered("child", first, second, "x<p"), renamed("parent", "elder"), altered("elder", "id int key, v int", "n int key, v int", "n<id", "stale"))
			s.check(l.applySchema(done)) // of an earlier load

			s.exec("SET lock_timeout = '10s'")
			s.check(errors.Join(l.reload(s.computed("elder", "n integer, v integer", 0), func() { s.expect("SELECT count(*) FROM elder, child", "0") }, "1|1", "2|2"), l.applySchema(done)))
			s.refers("child", "r>elder.n x>elder.n")
			s.refuses("DELETE FROM elder WHERE false")
			s.expect("SELECT count(*) FROM checkpoint_pending", "0")
		})
	}
}

func TestOwnerChangesATableInTheMidstOfItsRows(t *testing.T) {
	s := newSite(t, pg)
	s.fromAnotherEngine()
	s.asOwner()
	const child = "id int key, p int, foreign p p t id"
	l := s.open("G")
	l.follow(created("t", child))
	s.exec("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END'", "CREATE TRIGGER refuse BEFORE INSERT ON t EXECUTE FUNCTION refuse()")
	ctx := t.Context()
	s.check(l.Begin(ctx))
	s.check(l.ApplySets(ctx, set(s.computed("t", "id integer, p integer", 0), change.OpInsert, "1|1")))
	s.check(l.ApplySchema(ctx, altered("t", child, child+", n int null").Record(0)))
	s.check(l.ApplySets(ctx, set(s.computed("t", "id integer, p integer, n integer", 0), change.OpInsert, "2|1|2")))
	s.check(l.ApplySchema(ctx, renamed("t", "t2").Record(0)))
	s.check(l.ApplySets(ctx, set(s.computed("t2", "id integer, p integer, n integer", 0), change.OpInsert, "3|1|3")))
	s.check(l.Commit(ctx, *l.checkpoint, *l.checkpoint))
	s.expect("SELECT id, n FROM t2 ORDER BY id", "1|NULL; 2|2; 3|3")
	s.refuses("INSERT INTO t2 VALUES (4, 1, 4)")
}

func TestWhatStandsInAChangesWayIsNamed(t *testing.T) {
	s := newSite(t, pg)
	s.fromAnotherEngine()
	const before = "id int key, v int"
	l := s.open("G")
	l.follow(created("t", before))
	s.exec("CREATE VIEW report AS SELECT v FROM t", "INSERT INTO t VALUES (1, 1)", "ALTER TABLE t ADD n int")
	s.failsWith(l.alter(altered("t", before, "id int key")), `DROP COLUMN "v"`, "report", "drop the view")
	s.failsWith(l.alter(dropped("t")), "DROP TABLE", "report", "drop the view")
	s.failsWith(l.alter(altered("t", before, before+", n int", "n=7")), "other values", `SET "n" = '7'`)

	reader := must(s.db.Begin())
	must(reader.Exec("TABLE t"))
	if err := l.alter(altered("t", before, before+", m int null")); !retry.IsTransient(err) {
		s.Errorf("a change behind a reader gave %v, want to try again", err)
	}
	s.check(reader.Commit())
}

func TestChangedTableIsAsItsCreationWouldBe(t *testing.T) {
	s := newSite(t, pg)
	s.fromAnotherEngine()
	const before, after = "id int key numbered, code long, n int numbered", "id huge numbered, code long key, n int =3, unique id id"
	l, a, again := s.open("G"), altered("t", before, after), created("t", after)
	caseless := change.Equality{Case: true}
	a.Before.Columns[1].Equality, a.After.Columns[1].Equality, again.Create.Outline.Columns[1].Equality = caseless, caseless, caseless
	l.follow(created("t", before), created("child", "p int, foreign p p t id"), a, renamed("t", "old"), again)
	s.refers("child", "p>old.id")
	s.exec("INSERT INTO old (code) VALUES ('a')", "INSERT INTO t (code) VALUES ('a')")
	s.expect("SELECT *, pg_typeof(id)::text FROM old UNION ALL SELECT *, pg_typeof(id)::text FROM t", "100|a|3|numeric; 100|a|3|numeric")
	s.expect("SELECT count(DISTINCT attcollation) FROM pg_attribute WHERE attrelid IN ('t'::regclass, 'old'::regclass) AND attname = 'code'", "1")
}

func TestNativeStatementsThatHaveBeenRunAreAccepted(t *testing.T) {
	s := newSite(t, pg)
	log := s.fromAnotherEngine()
	s.source = fromPostgres
	s.exec("CREATE TYPE mood AS ENUM ('a')", "CREATE TABLE t (id int NOT NULL, old int, gone int CONSTRAINT gone_check CHECK (gone > 0)) PARTITION BY RANGE (id)",
		"CREATE TABLE t0 PARTITION OF t FOR VALUES FROM (-9) TO (0)", "CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9)", "INSERT INTO t VALUES (1, 2, 3)")
	a := altered("t", "id int, old int null, gone int null", "id int key, new int null, n int null =7", "new<old", "n=7")
	a.Parts = []change.Part{{Role: change.Branch, Name: a.Table, Of: a.Table}}
	for _, leaf := range []string{"t0", "t1", "t2"} {
		a.Parts = append(a.Parts, change.Part{Role: change.Leaf, Name: sourceName(leaf), Of: a.Table})
	}
	for _, sql := range []string{
		"ALTER TYPE " + s.schema + ".mood RENAME VALUE 'a' TO 'it''s'",
		"ALTER TABLE public.t DETACH PARTITION public.t0", "DROP TABLE public.t0",
		"ALTER TABLE public.t DROP CONSTRAINT gone_check", "ALTER TABLE public.t DROP COLUMN gone", "ALTER TABLE public.t RENAME COLUMN old TO new",
		"ALTER TABLE public.t ADD COLUMN n integer DEFAULT '7'", "ALTER TABLE public.t ADD CONSTRAINT t_pkey PRIMARY KEY (id)",
		"CREATE INDEX t_n ON public.t USING btree (n) WHERE (n > 0)",
		"CREATE TABLE public.t2 (id integer NOT NULL, new integer, n integer)", "ALTER TABLE ONLY public.t ATTACH PARTITION public.t2 FOR VALUES FROM (9) TO (99)",
	} {
		a.Statements = append(a.Statements, change.Statement{SQL: sql})
	}
	l := s.open("G")
	s.check(errors.Join(l.alter(a), l.alter(a)))
	s.expect("SELECT * FROM t", "1|2|7")
	accepted := slices.DeleteFunc(log.lines, func(line string) bool { return !strings.Contains(line, "has no need") })
	if len(accepted) != len(a.Statements) {
		t.Errorf("the second time, %d of %d statements were accepted: %q", len(accepted), len(a.Statements), accepted)
	}
}

func TestReshapedTableKeepsItsOwnEnginesTypes(t *testing.T) {
	s := newSite(t, pg)
	s.mapAs(mapping.Shape{Columns: []mapping.ColumnName{{Name: "secret"}}, Except: true})
	s.exec("CREATE TYPE mood AS ENUM ('b')", "CREATE TABLE t (id int PRIMARY KEY, m mood)", "INSERT INTO t VALUES (1, 'b')")
	a := altered("t", "id int key, m int null, secret int", "id int key, m int null, secret int, list int null", "list={1,2}")
	enum := change.Column{Name: "m", Native: s.schema + ".mood", Type: change.Type{Kind: change.Enum}, Labels: []string{"b"}}
	a.Before.Columns[1].Column = enum
	enum.Labels = []string{"a", "b", "c"}
	a.After.Columns[1].Column, a.After.Columns[3].Native, a.After.Columns[3].Type.Array = enum, "integer[]", true
	s.open("G").follow(a)
	s.expect("SELECT enum_range(m)::text, list::text, pg_typeof(list)::text FROM t", "{a,b,c}|{1,2}|integer[]")
}
