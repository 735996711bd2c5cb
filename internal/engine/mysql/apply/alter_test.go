package apply

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"strait/internal/change"
)

func newOutlinedSite(t *testing.T) (*site, *Target) {
	s := newSite(t, "")
	s.claim.Source = otherEngine
	return s, s.open()
}

// Each case is made by Strait, compared with a fresh creation, and then given again as if the user had made it.
func TestAlteredTablesEndAsFreshOnes(t *testing.T) {
	s, target := newOutlinedSite(t)
	const awkward = "it's \\ é😀\n"
	for _, c := range []struct {
		name, before, row, after, want string
		was, filled                    words
		stale                          bool
	}{
		{name: "fills", before: "id int", row: "1", want: "1 5 NULL " + awkward + " " + awkward[:9] + " \x00' 1 2020-01-02 03:04:05.000006 1.50 0.1 \x05 b ",
			after:  "id int, a int! =7, b int =7, c text! =x, s short, d bytes, e bool!, f instant! now, g numeric, h real, i bits, j enum a/b, k text =",
			filled: words{"a": "5", "c": awkward, "s": awkward[:9], "d": "\x00'", "e": "t", "f": "2020-01-02 03:04:05.000006", "g": "1.50", "h": "0.1", "i": "101", "j": "b", "k": ""}},
		{name: "position", before: "a int, c int", row: "1, 3", after: "z int, a int, b int, c int", want: "NULL 1 NULL 3"},
		{name: "columns", before: "a int, b short =x, c int!, d text, e enum a/c, index i a d, index j b", row: "1, 'b', 3, 'd', 'c'",
			after: "x bigint!, b text, c int =4, e enum a/b/c, index j b", was: words{"x": "a"}, want: "1 b 3 c"},
		{name: "joins a key", before: "a text!, b text!, index i b", row: "'a', 'b'", after: "a text!, b text!, key a b, index i b", want: "a b"},
		{name: "leaves a key", before: "a text!, b text!, key a b", row: "'a', 'b'", after: "a text!, b text!, key a", want: "a b"},
		{name: "row grows", before: "a wide", row: "'a'", after: "a wide, b wide", want: "a NULL"},
		{name: "names of indexes", before: "a int, b int, c int, index i a, index I b, unique primary c", row: "1, 2, 3",
			after: "a int, b int, c int, index I b, unique u c", want: "1 2 3"},
		{name: "numbering", before: "a int!", row: "0", after: "b int! serial", was: words{"b": "a"}, want: "0"},
		{name: "numbering ends", before: "a int! serial, b int", row: "3, 4", after: "a int!, b int", want: "3 4"},
		{name: "new serial", before: "a int", row: "3", after: "a int, id bigint! serial, key id", stale: true, want: "3 50"},
		{name: "rows in the way", before: "a text, b int", row: "'x', NULL", after: "a int, b int!", stale: true},
		{name: "name passes on", before: "a int, index i a", row: "1", after: "b int, a int, index i b", was: words{"b": "a"}, want: "1 NULL"},
	} {
		s.exec("DROP TABLE IF EXISTS t, fresh")
		a := change.Alteration{Before: s.sketch("t", c.before), After: s.sketch("t", c.after), Was: c.was, Filled: c.filled, Stale: c.stale}
		s.check(s.step(target, creating(a.Before)))
		s.check(s.step(target, creating(s.sketch("fresh", c.after))))
		s.exec("INSERT INTO t VALUES (" + c.row + ")")
		for _, round := range []string{"", " again"} {
			if err := s.step(target, altering(a)); err != nil {
				t.Errorf("%s%s: %v", c.name, round, err)
			} else if got, want := s.shown("t"), s.shown("fresh"); got != want {
				t.Errorf("%s%s:\n got %s\nwant %s", c.name, round, got, want)
			} else if got := s.query("SELECT * FROM t"); got != c.want {
				t.Errorf("%s%s:\n got %q\nwant %q", c.name, round, got, c.want)
			}
		}
	}
	s.requireEvent("Column a of " + s.name + ".t is in a key")
	s.requireEvent("RENAME INDEX `primary_2` TO `u`")
	s.expect("SELECT COUNT(*) FROM strait_checkpoint_intents", "0")
}

func TestAlterationsKeepValuesAndTheUsersChoices(t *testing.T) {
	s, target := newOutlinedSite(t)
	alter := func(before, after string, a change.Alteration) error {
		a.Before, a.After = s.sketch("t", before), s.sketch("t", after)
		return s.step(target, altering(a))
	}
	s.exec(`CREATE TABLE t (A varchar(20) COMMENT 'mine', n decimal(9,3), mine int, UNIQUE KEY own (n)); INSERT INTO t VALUES ('a', 1.5, 9)`)
	s.check(alter("a text, n numeric, unique u n", "b text! =x, n numeric, index i b", change.Alteration{Was: words{"b": "a"}}))
	s.expect("SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLUMN_COMMENT FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't' AND ORDINAL_POSITION < 3 ORDER BY 1",
		"b varchar(20) NO mine; n decimal(9,3) YES ")
	s.expect("SELECT INDEX_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't'", "i")
	s.refused(alter("b text", "b text, mine int", change.Alteration{}), "with other values")
	s.refused(alter("b text", "b text, mine date", change.Alteration{}), "already has a column mine")
	s.refused(alter("b text", "mine text", change.Alteration{Was: words{"mine": "b"}}), "has both b and mine")
	s.refused(alter("b text", "b text, d date", change.Alteration{Filled: words{"d": "infinity"}}), "cannot be given the value")
	s.refused(alter("b text", "b text, d date!", change.Alteration{}), "gave no value")

	s.exec("DROP TABLE t")
	s.check(s.step(target, creating(s.sketch("t", "a text, n numeric, i int"))))
	s.exec("INSERT INTO t VALUES (CONCAT(REPEAT('x', 768), ' '), '0." + strings.Repeat("0", 30) + "1', 1), ('', '1.5', 1)")
	s.refused(alter("a text", "a text, unique u a", change.Alteration{}), "values in column a that do not fit")
	s.refused(alter("n numeric", "n numeric, unique u n", change.Alteration{}), "values in column n that do not fit")
	s.refused(alter("i int", "i int, unique u i", change.Alteration{}), "ADD UNIQUE KEY `u` (`i`): Duplicate entry")
	// What the user does to the table after a refusal is not taken for the statement's work.
	s.exec("DELETE FROM t WHERE a <> ''; ALTER TABLE t COMMENT 'mended'")
	s.check(alter("i int", "i int, unique u i", change.Alteration{}))
	s.check(alter("n numeric", "n numeric, unique v n", change.Alteration{}))
	s.check(alter("n numeric, unique v n", "n numeric", change.Alteration{}))
	s.expect("SELECT n = 1.5, (SELECT GROUP_CONCAT(INDEX_NAME) FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't') FROM t", "1 u")
	if types := s.columnTypes("t"); !strings.Contains(types, "decimal(65,30)") {
		t.Errorf("a number became text with its padding: %s", types)
	}
	s.becomeUser("SELECT, INSERT, UPDATE, DELETE, TRIGGER")
	s.refused(s.step(s.open(), s.dropping("t")), "GRANT CREATE, ALTER, REFERENCES, DROP ON")
}

func TestRemovedRows(t *testing.T) {
	s, target := newOutlinedSite(t)
	o := s.sketch("t", "id int, d date, n numeric, m money, e enum z/m/a, s short, r real")
	s.check(s.step(target, creating(o)))
	for _, c := range []struct {
		change.Bounds
		left string
	}{
		{change.Bounds{Column: "d", From: new("2020-01-01"), Below: new("2021-01-01")}, "2,3"},
		{change.Bounds{Column: "d", From: new("-infinity"), Below: new("infinity")}, "3"},
		{change.Bounds{Column: "d", Below: new("0001-01-01 BC"), Null: true}, "1,2"},
		{change.Bounds{Column: "n", From: new("9"), Below: new("10")}, "2,3"},
		{change.Bounds{Column: "m", In: []string{"10000000000000000000.01", "NaN"}}, "2,3"},
		{change.Bounds{Column: "e", From: new("m")}, "1,3"},
		{change.Bounds{Column: "s", In: []string{"a'"}, Null: true}, "2"},
		{change.Bounds{Column: "s", Null: true}, "1,2"},
		{change.Bounds{Column: "r", In: []string{"0.1"}}, "2,3"},
	} {
		s.exec(`DELETE FROM t; INSERT INTO t VALUES (1, '2020-01-01', '9.5', 10000000000000000000.01, 'z', 'a''', 0.1),
			(2, '2021-01-01', '10', 10000000000000000000.02, 'a', 'A''', 2), (3, NULL, NULL, NULL, NULL, NULL, NULL)`)
		s.check(s.step(target, altering(change.Alteration{Before: o, After: o, Removed: []change.Bounds{c.Bounds}})))
		s.expect("SELECT GROUP_CONCAT(id ORDER BY id) FROM t", c.left)
	}
}

func TestForeignKeysGiveWayAndComeBack(t *testing.T) {
	s, target := newOutlinedSite(t)
	fresh, freshTarget := newOutlinedSite(t)
	now := words{"p": "id int!, code short, key id, unique u code", "c": "p int, code short, fk to_p p p id CASCADE"}
	s.check(s.step(target, creating(s.sketch("c", now["c"]))))
	s.requireEvent("Left out foreign key to_p")
	s.check(s.step(target, creating(s.sketch("p", now["p"]))))
	for _, c := range []struct {
		table, after, child string
		was                 words
	}{
		{table: "p", after: "id bigint!, code short, key id, unique u code"},
		{table: "c", after: "p bigint, code short, fk to_p p p id CASCADE"},
		{table: "c", after: "p bigint, code short, fk to_p p p id CASCADE, index i p"},
		{table: "c", after: "q bigint, code short, fk to_p q p id CASCADE, fk by_code code p code", was: words{"q": "p"}},
		{table: "p", after: "n bigint!, code text, key n, unique v code", was: words{"n": "id"}, child: "q bigint, code short, fk to_p q p n CASCADE, fk by_code code p code"},
		{table: "c", after: "q bigint, code short, fk to_p q p n SET NULL"},
		{table: "c", after: "code short"},
	} {
		s.check(s.step(target, altering(change.Alteration{Before: s.sketch(c.table, now[c.table]), After: s.sketch(c.table, c.after), Was: c.was})))
		now[c.table] = c.after
		now["c"] = cmp.Or(c.child, now["c"])
		fresh.exec("DROP TABLE IF EXISTS c, p")
		for _, name := range []string{"p", "c"} {
			fresh.check(fresh.step(freshTarget, creating(fresh.sketch(name, now[name]))))
			// The index of a key that waits stays for it.
			if got, want := s.shown(name), fresh.shown(name); got != want && (strings.Contains(got, "FOREIGN") || c.table == "c") {
				t.Errorf("after %s:\n got %s\nwant %s", c.after, got, want)
			}
		}
	}
	s.expect("SELECT COUNT(*) FROM strait_checkpoint_pending", "0")
}

func TestRenamesAndDropsTakeAlongWhatIsNoted(t *testing.T) {
	s, target := newOutlinedSite(t)
	child := s.sketch("c", "p int, x int, index i x, fk to_p p p id, fk to_gone x gone id")
	for _, o := range []*change.Outline{s.sketch("p", "id int!, key id"), s.sketch("gone", "id int!, key id"), child, s.sketch("C", "id int")} {
		s.check(s.createOutline(target, *o))
	}
	s.check(s.applySchema(target, change.Record{Op: change.OpLoadBegin, Table: s.table("c")}))
	note := func(table string) string { return `shared table "` + s.name + `"."` + table + `"` }
	for _, table := range []string{"c", "gone", "C"} {
		s.check(s.transact(target, func(ctx context.Context) error { return target.Note(ctx, note(table)) }))
	}
	for _, do := range []call{
		s.renaming("c", "child"), s.renaming("p", "P"), s.renaming("c", "child"), s.dropping("gone"), s.dropping("gone"), s.dropping("c"),
		altering(change.Alteration{Before: s.sketch("P", "id int!, key id"), After: s.sketch("P", "n int!, key n"), Was: words{"n": "id"}}),
	} {
		s.check(s.step(target, do))
	}
	s.refused(s.step(target, s.renaming("child", "P")), "already has a table")
	s.refused(s.step(target, s.dropping("strait_checkpoint")), "Strait's own tables")
	s.check(s.step(target, func(ctx context.Context, t *Target) error {
		return t.ApplySchema(ctx, &change.Record{Op: change.OpLoadDone})
	}))
	if shown := s.shown("child"); !strings.Contains(shown, "REFERENCES `P` (`n`)") || !strings.Contains(shown, "KEY `i`") || strings.Contains(shown, "gone") {
		t.Errorf("the pending index and keys ended as %s", shown)
	}
	s.expect("SELECT mapped_as, loaded FROM strait_checkpoint_loaded ORDER BY table_schema, table_name", note("C")+" 0; "+s.name+".C 0; "+s.name+".P 0; "+s.name+".child 1")
	s.expect("SELECT COUNT(*) FROM strait_checkpoint_pending", "0")
	s.check(s.step(target, s.dropping("P")))
	s.exec("INSERT INTO child VALUES (1, 1)")
	s.refused(s.step(target, creating(s.sketch("child", "p int"))), "already holds rows")

	marked := 0
	for _, event := range strings.Split(s.query("SHOW BINLOG EVENTS"), "; binlog.") {
		if _, text, isQuery := strings.Cut(event, " Query "); !isQuery || !strings.Contains(text, "`"+s.name+"`.") {
			continue
		} else if strings.Contains(text, applied) {
			marked++
		} else if !strings.Contains(text, "strait_dropped_") {
			t.Errorf("the binary log has %s", text)
		}
	}
	if marked < 10 {
		t.Errorf("only %d statements are marked in the binary log", marked)
	}
}

func TestWholeLoadLeavesReadersTheOldRows(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE c (t int, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE);
		INSERT INTO t VALUES (1); INSERT INTO c VALUES (1)`)
	target, table := s.open(), s.table("t", 0)
	s.check(s.transact(target, func(ctx context.Context) error {
		s.check(target.ApplySchema(ctx, &change.Record{Op: change.OpLoadBegin, Table: table, Attrs: change.Attrs{}.With(change.AttrWhole, nil)}))
		s.check(target.change(ctx, target.newStatement(must(target.relationFor(ctx, table)), 1, "INSERT INTO t VALUES (2)")))
		s.check(target.ApplySchema(ctx, &change.Record{Op: change.OpLoadEnd, Table: table}))
		s.expect("SELECT * FROM t", "1")
		return nil
	}))
	s.expect("SELECT * FROM t, c", "2 1")
}
