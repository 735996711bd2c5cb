package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/trail"
)

var numbered = per{"bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "int AUTO_INCREMENT PRIMARY KEY", "INTEGER PRIMARY KEY"}

// refused returns the code of an error that must be a refusal with this SQLSTATE.
func (s *site) refused(err error, sqlState string) mapping.ErrorCode {
	s.Helper()
	refusal, ok := errors.AsType[*replicat.Refusal](err)
	if !ok || refusal.Code.SQLState != sqlState {
		s.Errorf("got %v (%+v), want a refusal with %s", err, refusal, sqlState)
		return mapping.ErrorCode{}
	}
	return refusal.Code
}

func (s *site) stops(err error) {
	s.Helper()
	if _, refused := errors.AsType[*replicat.Refusal](err); refused || err == nil || errors.Is(err, replicat.ErrNoRow) {
		s.Errorf("got %v, want an error that no rule can catch", err)
	}
}

func TestAbsentValuesTakeDefaultsAndRowsKeepTheirOrder(t *testing.T) {
	onEach(t, func(s *site) {
		s.exec("CREATE TABLE h (n " + s.pick(numbered) + ", id int, note varchar(9) DEFAULT 'gone', own int DEFAULT 7)")
		l, h := s.open("G"), s.computed("h", "id integer, note string")
		s.check(l.apply(insert(h, "1|-"), insert(h, "-|-"), insert(h, "2|NULL")))
		s.check(l.applySet(h, change.OpInsert, "3|a", "4|-", "5|-", "6|b"))
		s.check(l.apply(insert(s.computed("h", "n integer, id integer"), "-|7")))
		s.expect("SELECT * FROM h ORDER BY n", "1|1|gone|7; 2|NULL|gone|7; 3|2|NULL|7; 4|3|a|7; 5|4|gone|7; 6|5|gone|7; 7|6|b|7; 8|7|gone|7")

		many := set(h, change.OpInsert, slices.Repeat([]string{"8|x"}, 300)...)
		s.check(l.transact(func(ctx context.Context) error {
			return l.ApplySets(ctx, append(many, set(h, change.OpInsert, "9|y")...))
		}))
		s.expect("SELECT id FROM h ORDER BY n DESC LIMIT 1", "9")

		s.check(l.apply(update(h, "8|x", "0|-"), remove(h, "8|x")))
		s.check(l.applySet(h, change.OpDelete, "8|x", "8|x", "2|NULL"))
		s.expect("SELECT id, count(*) FROM h WHERE id IN (0, 2, 8) GROUP BY id ORDER BY id", "0|1; 8|296")
	})
}

func TestKeyThatIsNotTheTargets(t *testing.T) {
	onEach(t, func(s *site) {
		s.exec("CREATE TABLE t (id int PRIMARY KEY, code varchar(5), v int)",
			"INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0), (3, 'two', 0), (4, 'two', 0), (5, NULL, 0), (6, '', 0)")
		l, table := s.open("G"), s.computed("t", "code string, v integer", 0)
		s.check(l.applySet(table, change.OpUpdate, "a|1", "b|2"))
		s.check(l.applySet(table, change.OpUpdate, "a|-", "b|-"))
		s.check(l.apply(update(table, "a|-", "a|-"), update(table, "NULL|-", "NULL|5")))
		for _, op := range []change.Op{change.OpUpdate, change.OpDelete} {
			if l.applySet(table, op, "two|9", "missing|9") == nil {
				s.Errorf("%s: a key with two rows made up for one with none", op)
			}
		}
		s.refused(l.apply(update(table, "two|-", "two|9")), "21000")
		s.refused(l.apply(remove(table, "two|-")), "21000")
		_, err := l.current(table, "two|-")
		s.refused(err, "21000")
		if err := l.apply(update(table, "c|-", "c|-")); !errors.Is(err, replicat.ErrNoRow) {
			s.Errorf("an update of nothing but a missing key gave %v", err)
		}
		s.check(l.applySet(table, change.OpDelete, "b|-"))
		s.expect("SELECT id, v FROM t ORDER BY id", "1|1; 3|0; 4|0; 5|5; 6|0")
	})
}

func TestOnlyErrorsOfOneRowAreRefusals(t *testing.T) {
	onEach(t, func(s *site) {
		s.exec("CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL CHECK (v < 100))", "INSERT INTO t VALUES (1, 1)", "CREATE TABLE needy (id int, own int NOT NULL)", s.pick(per{
			`CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'unlucky' USING ERRCODE = 'U0013'; END$$;
				CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.v = 13) EXECUTE FUNCTION f(); ALTER TABLE t ENABLE ALWAYS TRIGGER g`,
			"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF NEW.v = 13 THEN SIGNAL SQLSTATE '45000'; END IF",
			"CREATE TRIGGER g BEFORE INSERT ON t WHEN NEW.v = 13 BEGIN SELECT RAISE(ABORT, 'unlucky'); END",
		}))
		l, table := s.open("G"), s.computed("t", "id integer, v string", 0)
		check := map[bool]string{true: "23000", false: "HY000"}[mysql.MariaDB()]
		for bad, want := range map[string]per{
			"1|1":                    {"23505", "23000", "23505"},
			"2|NULL":                 {"23502", "23000", "23502"},
			"2|-":                    {"23502", "HY000", "23502"},
			"2|100":                  {"23514", check, "23514"},
			"2|13":                   {"U0013", "45000", "P0001"},
			"2|x":                    {"22P02", "22P02", "22P02"},
			"2|1.5":                  {"22003", "22003", "22003"},
			"2|99999999999999999999": {"22003", "22003", "22003"},
		} {
			code := s.refused(l.transact(func(ctx context.Context) error {
				done, err := l.ApplyRows(ctx, []*trail.Entry{insert(table, "7|7"), update(table, "7|-", "7|8"), insert(table, bad), insert(table, "8|8")})
				if done != 2 {
					s.Errorf("%s: the count is %d", bad, done)
				}
				return err
			}), s.pick(want))
			if duplicate := bad == "1|1"; code.Duplicate != duplicate || duplicate && fmt.Sprint(code.Number) != s.pick(per{"0", "1062", "1555"}) {
				s.Errorf("%s: the code is %+v", bad, code)
			}
		}
		s.stops(l.apply(insert(s.computed("missing", "id integer"), "1")))
		s.stops(l.apply(insert(s.computed("t", "missing integer"), "1")))
		s.stops(l.apply(insert(s.computed("needy", "id integer"), "1")))
		s.stops(l.apply(insert(s.computed("t", "id date"), "2020-01-01")))
	})
}

func TestDeferredConstraintsAreRefusedAtTheCommit(t *testing.T) {
	for _, kind := range []string{pg, my} {
		t.Run(kind, func(t *testing.T) {
			s := newSite(t, kind)
			s.exec("CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE "+s.pick(per{pg: "DEFERRABLE"})+")", "INSERT INTO t VALUES (1, 1)")
			if s.source = fromPostgres; kind == pg { // the replica role would skip the check
				s.exec("CREATE ROLE "+s.schema+" LOGIN PASSWORD 'secret'", "GRANT ALL ON SCHEMA "+s.schema+" TO "+s.schema, "GRANT ALL ON t TO "+s.schema, "CREATE TABLE closed (id int)")
				s.url = postgres.RoleURL("postgres", s.schema, "secret")
			}
			l, table := s.open("G"), s.computed("t", "id integer, u integer", 0)
			code := s.refused(l.transact(func(ctx context.Context) error {
				must(l.ApplyRows(ctx, []*trail.Entry{insert(table, "2|1")}))
				if got, err := l.lookUp(ctx, table, "2|-"); err != nil || show(got) != "2|1" {
					s.Errorf("the waiting row is %s: %v", show(got), err)
				}
				return nil
			}), s.pick(per{pg: "23505", my: "23000"}))
			if !code.Duplicate {
				s.Error("it is no duplicate")
			}
			if kind == pg {
				s.stops(l.apply(insert(s.computed("closed", "id integer"), "1")))
				return
			}
			s.options.Maps.Maps[0].Errors = mapping.ErrorRules{{Code: "1", Action: mapping.Discard}}
			l = s.open("G")
			s.check(l.Begin(s.Context()))
			_, err := l.ApplyRows(s.Context(), []*trail.Entry{insert(table, "2|1")})
			s.refused(err, "23000")
		})
	}
}

func TestSavepointServesHundredsOfTimes(t *testing.T) {
	onEach(t, func(s *site) {
		s.exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (0)")
		s.options.FireTriggers = false
		l, table := s.open("G"), s.computed("t", "id integer", 0)
		s.check(l.transact(func(ctx context.Context) error {
			for i := 1; i <= 300; i++ {
				good, undone := fmt.Sprint(i), fmt.Sprint(-i)
				s.check(l.Savepoint(ctx))
				if l.ApplySets(ctx, append(set(table, change.OpInsert, undone), set(table, change.OpInsert, "0")...)) == nil {
					s.Fatal("a duplicate passed")
				}
				s.check(errors.Join(l.Undo(ctx), l.Savepoint(ctx)))
				if done, err := l.ApplyRows(ctx, []*trail.Entry{insert(table, undone), remove(table, "999"), remove(table, "0")}); done != 1 || !errors.Is(err, replicat.ErrNoRow) {
					s.Fatalf("%d done: %v", done, err)
				}
				s.check(l.Undo(ctx))
				if got, err := l.lookUp(ctx, table, undone); got != nil || err != nil {
					s.Fatalf("row %s outlived Undo: %v", undone, err)
				}
				must(l.ApplyRows(ctx, []*trail.Entry{insert(table, good)}))
				s.check(errors.Join(l.Savepoint(ctx), l.Undo(ctx)))
			}
			var many []string
			for i := range 500 {
				many = append(many, fmt.Sprint(1000+i))
			}
			return errors.Join(l.Savepoint(ctx), l.ApplySets(ctx, set(table, change.OpInsert, many...)), l.Undo(ctx))
		}))
		s.expect("SELECT count(*), min(id), max(id) FROM t", "301|0|300")
	})
}

func TestUndoFailsWhereATriggerLeavesRowsBehind(t *testing.T) {
	s := newSite(t, my)
	s.exec("CREATE TABLE t (id int)", "CREATE TABLE audit (id int) ENGINE = MyISAM", "CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (1)")
	l := s.open("G")
	s.stops(l.transact(func(ctx context.Context) error {
		err := errors.Join(l.Savepoint(ctx), l.ApplySets(ctx, set(s.computed("t", "id integer"), change.OpInsert, "1")))
		if !mysql.MariaDB() { // with GTIDs, MySQL itself refuses
			return err
		}
		s.check(err)
		return l.Undo(ctx)
	}))
}
