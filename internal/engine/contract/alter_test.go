package contract

import (
	"errors"
	"testing"

	"strait/internal/change"
	"strait/internal/event"
)

func TestColumnsFollow(t *testing.T) {
	onEach(t, func(s *site) {
		log := s.fromAnotherEngine()
		s.options.CreateTables = s.kind == lite // which needs it for its file
		l, now := s.open("G"), "id int key, a short, b short null, gone int"
		become := func(next string, notes ...string) {
			s.Helper()
			l.follow(altered("t", now, next, notes...))
			now = next
		}
		l.follow(created("t", now))
		s.exec("INSERT INTO t VALUES (1, 'a', 'b', 0)")
		s.refuses("INSERT INTO t VALUES (1, 'a', 'b', 0)")

		become("id int key, a short, b short null, n int =9, e long null =it's, raw bytes null", "n=7", "raw=\x01z")
		s.logged(log, string(event.DDL), "TABLE")
		s.exec("INSERT INTO t (id, a, b) VALUES (2, 'c', 'd')")
		s.expect("SELECT id, n, e, raw FROM t ORDER BY id", "1|7|NULL|\x01z; 2|9|it's|NULL")

		become("id bigint key, b long, a short null, n int null, e long =x, raw int null", "b<a", "a<b", "raw<", "stale")
		s.exec("DELETE FROM t", "INSERT INTO t (id, b) VALUES (5000000000, 'longer than five')")
		s.refuses("INSERT INTO t (id, b, e) VALUES (3, 'b', NULL)")

		become("id bigint key, a long, b short null, n int null, e long =x, raw int null", "b<a", "a<b")
		s.expect("SELECT id, a, b, n, e, raw FROM t", "5000000000|longer than five|NULL|NULL|x|NULL")
		s.shows("t", "a b e id n raw")
	})
}

func TestKeysAndIndexesFollow(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		const first, second = "id int key, u int, v int, w int, unique u u, index v v, index w w", "id int, u int key, x int, index other x, unique id id"
		l := s.open("G")
		l.follow(created("t", first))
		s.exec("INSERT INTO t VALUES (1, 1, 1, 1)")
		l.follow(altered("t", first, second, "x<v"))
		s.indexed("t", "id x")
		s.refuses("INSERT INTO t VALUES (2, 1, 2)")
		s.refuses("INSERT INTO t VALUES (1, 2, 2)")
		l.follow(altered("t", second, "id int, u int, x int"))
		s.indexed("t", "")
		s.exec("INSERT INTO t VALUES (1, 1, 1)")

		l.follow(created("n", "id int key, v int"), altered("n", "id int key, v int", "id int key numbered, v int"), altered("n", "id int key numbered, v int", "id bigint key numbered, v int"))
		s.exec("INSERT INTO n (v) VALUES (1)")
		s.expect("SELECT count(id) FROM n", "1")
	})
}

func TestTablesComeAndGo(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		const parent, plain, linked = "id int key", "id int key, p int, index p p", "id int key, p int, index p p, foreign f p parent id"
		l := s.open("G")
		l.follow(created("parent", parent), created("child", linked), altered("child", linked, plain))
		s.refers("child", "")
		l.follow(altered("child", plain, linked), altered("parent", parent, "n int key", "n<id"), renamed("parent", "elder"))
		s.refers("child", "p>elder.n")
		s.shows("parent", "")

		// Its rows are still known to be the group's, so a load may empty it.
		s.exec("INSERT INTO elder VALUES (1)")
		s.check(l.load(s.computed("elder", "n integer", 0), "2"))
		s.expect("SELECT n FROM elder", "2")

		l.follow(dropped("elder"), dropped("never"))
		s.shows("elder", "")
		s.refers("child", "")

		s.exec("CREATE TABLE elder (n int)", "INSERT INTO elder VALUES (1)")
		s.failsWith(l.alter(created("elder", "n int key")), "holds rows")
		s.failsWith(l.load(s.computed("elder", "n integer", 0)), "holds rows")

		// A table that is to be loaded takes over only rows that the group has put there.
		stale := func(a change.Alteration) change.Alteration { a.Stale = true; return a }
		s.exec("CREATE TABLE parent (n int)", "INSERT INTO parent VALUES (1)", "INSERT INTO child VALUES (1, 1)")
		s.failsWith(l.alter(stale(created("elder", "n int key"))), "holds rows")
		s.failsWith(l.alter(stale(created("parent", "n int key"))), "holds rows")
		l.follow(stale(created("child", plain)), stale(renamed("child", "heir")), stale(renamed("unborn", "later")), stale(created("heir", plain)))
		s.expect("SELECT id FROM heir", "1")
	})
}

func TestChangesMadeByHandAreAccepted(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		const before = "id int key, old int, gone int null, w int, index w w"
		l := s.open("G")
		l.follow(created("t", before))
		s.exec("INSERT INTO t VALUES (1, 2, 3, 4)", "ALTER TABLE t RENAME COLUMN old TO new", "ALTER TABLE t DROP COLUMN gone",
			"ALTER TABLE t ADD COLUMN n int NOT NULL DEFAULT 7", "CREATE INDEX mine ON t (n)")
		l.follow(altered("t", before, "id int key, new int, w int, n int =7, index n n", "new<old", "n=7"))
		s.indexed("t", "n")
		s.exec("ALTER TABLE t RENAME TO t2")
		l.follow(renamed("t", "t2"))
		s.expect("SELECT * FROM t2", "1|2|4|7")
	})
}

func TestRowsOfARemovedPartitionGo(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		const definition = "id int key, day date null"
		l, a := s.open("G"), altered("t", definition, definition)
		l.follow(created("t", definition))
		s.exec("INSERT INTO t VALUES (1, NULL), (2, '2020-01-01'), (3, '2021-01-01'), (4, '2022-01-01'), (5, '2022-01-01'), (6, '2023-01-01')")
		a.Removed = []change.Bounds{{Column: "day", Below: new("2021-01-01"), Null: true}, {Column: "id", In: []string{"4", "9"}}, {Column: "day", From: new("2023-01-01")}}
		l.follow(a)
		s.expect("SELECT id FROM t ORDER BY id", "3; 5")
	})
}

func TestStaleRowsDoNotStandInTheWay(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		const before, after = "id int key, v long null", "id int key, v int, unique v v"
		l := s.open("G")
		l.follow(created("t", before))
		s.exec("INSERT INTO t VALUES (1, 'x'), (2, 'x'), (3, NULL)")
		s.failsWith(l.alter(altered("t", before, "id int key, v long null, unique v v")))
		s.expect("SELECT count(*) FROM t", "3")
		l.follow(altered("t", before, after, "stale"))
		s.check(errors.Join(l.reload(s.computed("t", "id integer, v integer", 0), nil, "1|1", "2|2"), l.applySchema(change.Record{Op: change.OpLoadDone})))
		s.expect("SELECT id, v FROM t ORDER BY id", "1|1; 2|2")
		s.refuses("INSERT INTO t VALUES (3, 1)")
	})
}

func TestReadersKeepTheOldRowsDuringAReload(t *testing.T) {
	onEach(t, func(s *site) {
		s.fromAnotherEngine()
		s.exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE child (p int, FOREIGN KEY (p) REFERENCES t (id) ON DELETE CASCADE)", "INSERT INTO t VALUES (1), (2)", "INSERT INTO child VALUES (2)")
		l := s.open("G")
		l.follow(change.Alteration{Table: sourceName("t"), Stale: true})
		s.check(l.reload(s.computed("t", "id integer", 0), func() { s.expect("SELECT id FROM t ORDER BY id", "1; 2") }, "2", "3"))
		s.check(l.applySchema(change.Record{Op: change.OpLoadDone}))
		s.expect("SELECT id FROM t ORDER BY id", "2; 3")
		s.expect("SELECT p FROM child", "2")
		s.refers("child", "p>t.id")
	})
}
