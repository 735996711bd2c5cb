package sqlite

import (
	"errors"
	"slices"
	"testing"

	"strait/internal/change"
	"strait/internal/replicat"
	"strait/internal/retry"
)

func TestEveryRowIsCounted(t *testing.T) {
	r := newRig(t, `CREATE TABLE T (A INTEGER, b TEXT, mine DEFAULT 'kept')`, `CREATE TABLE lax (a INTEGER PRIMARY KEY ON CONFLICT REPLACE, b UNIQUE ON CONFLICT IGNORE)`).claim()
	table, lax := newTable("t", []int{0}, integer, text), newTable("lax", []int{0}, integer, text)
	var rows []change.Row
	for i := range 75 { // for statements of every size
		rows = append(rows, row(i, "old"))
	}
	r.must(r.applySet(table, change.OpInsert, rows...))
	r.must(r.applySet(table, change.OpDelete, rows[3:]...))
	r.must(r.applySet(table, change.OpUpdate, row(0, "new")))
	r.must(r.apply(update(table, row(1, nil), row(9, change.Value{})), update(table, nil, row(2, change.Value{}))))
	r.requires(`SELECT a || b || mine FROM t ORDER BY a`, "0newkept 2oldkept 9oldkept")
	for _, err := range []error{r.apply(remove(table, 1, nil)), r.applySet(table, change.OpUpdate, row(1, change.Value{}))} {
		if !errors.Is(err, replicat.ErrNoRow) {
			t.Errorf("a missing row gives %v", err)
		}
	}
	r.refuses(r.apply(insert(table, 0, "twin"), remove(table, 0, nil)), "more than one such row")
	r.refuses(r.apply(remove(table, change.Value{}, "new")), "did not send")

	r.must(r.apply(insert(lax, 1, "x"), insert(lax, 2, "y")))
	r.refuses(r.apply(insert(lax, 1, "z")), "UNIQUE")
	r.refuses(r.apply(update(lax, row(2, nil), row(1, "y"))), "UNIQUE")
	r.refuses(r.apply(insert(lax, nil, "z")), "would get a number")
	r.requires(`SELECT a || b FROM lax`, "1x 2y")
}

func TestKeylessTablesAreMultisets(t *testing.T) {
	r := newRig(t, `CREATE TABLE bag (a TEXT COLLATE NOCASE, b NUMERIC, rowid DEFAULT 1)`, `CREATE TABLE clustered (a TEXT, b REAL, PRIMARY KEY (a, b)) WITHOUT ROWID`).claim()
	bag, clustered := newTable("bag", nil, text, change.Type{Kind: change.Float}), newTable("clustered", nil, text, change.Type{Kind: change.Float})
	r.must(r.apply(insert(bag, "e", nil), insert(bag, "E", nil), insert(bag, "E", nil), insert(bag, "E", nil),
		remove(bag, "E", nil), update(bag, row("E", nil), row(change.Value{}, 1.5))))
	r.requires(`SELECT a || quote(b) FROM bag`, "eNULL E1.5 ENULL")

	// So many are swept up in one pass, but for the whole floats, which the column stores as integers.
	many := slices.Concat(slices.Repeat([]change.Row{row("E", nil)}, 40), slices.Repeat([]change.Row{row("x", 2)}, 3))
	r.must(r.applySet(bag, change.OpInsert, many...))
	r.must(r.applySet(bag, change.OpDelete, many[:42]...))
	r.requires(`SELECT a || quote(b) FROM bag`, "eNULL E1.5 ENULL x2")
	r.refuses(r.applySet(bag, change.OpDelete, many[:40]...), replicat.ErrNoRow.Error())

	r.must(r.apply(insert(clustered, "a", 1), insert(clustered, "a", 2), remove(clustered, "a", 1)))
	r.requires(`SELECT b FROM clustered`, "2.0")
}

func TestRowsAreFoundByIndex(t *testing.T) {
	r := newRig(t, `CREATE TABLE numbered (a INTEGER PRIMARY KEY, b)`, `CREATE TABLE named (a TEXT COLLATE NOCASE, b INT, PRIMARY KEY (a, b))`)
	r.must(r.Endpoint.with(t.Context(), change.TableName{}, func(target *Target) error {
		for _, table := range []*change.Table{newTable("numbered", []int{0}, integer, text), newTable("named", []int{0, 1}, text, integer), newTable("named", nil, text, integer)} {
			b, err := target.matchColumns(t.Context(), table)
			r.must(err)
			plan, err := query(t.Context(), target.conn, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
				"EXPLAIN QUERY PLAN DELETE FROM "+b.sql()+b.condition(), 1, 2, 3)
			if err != nil || !b.indexed() || slices.ContainsFunc(plan, func(step string) bool { return step[:5] == "SCAN " }) {
				t.Errorf("%s: %q, %v", b.condition(), plan, err)
			}
		}
		return nil
	}))
}

func TestTriggersNeedConsent(t *testing.T) {
	r := newRig(t, `CREATE TABLE t (a INT)`, `CREATE TABLE seen (a UNIQUE)`).claim()
	table := newTable("t", nil, integer)
	r.must(r.apply(insert(table, 1)))
	r.exec(`CREATE TRIGGER see BEFORE INSERT ON t BEGIN INSERT OR IGNORE INTO seen VALUES (new.a);
		SELECT RAISE(IGNORE) WHERE new.a = 8; SELECT RAISE(ROLLBACK, 'never') WHERE new.a = 9; END`)
	r.refuses(r.apply(insert(table, 2)), `DROP TRIGGER "see"`)

	r.options.FireTriggers = true
	r.must(r.claim().apply(insert(table, 2), insert(table, 2)))
	r.refuses(r.apply(insert(table, 8)), "discarded")
	r.refuses(r.apply(insert(table, 9)), "never")
	r.requires(`SELECT a FROM seen`, "2")
}

func TestARedefinedColumnIsNoticed(t *testing.T) {
	r := newRig(t, `CREATE TABLE t (a TEXT)`).claim()
	table := newTable("t", nil, text)
	r.must(r.apply(insert(table, "007")))
	r.exec(`DROP TABLE t`, `CREATE TABLE t (a NUMERIC)`)
	if err := r.apply(insert(table, "007")); !retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
	r.refuses(r.claim().apply(insert(table, "007")), "into a number")
}

func TestCascadesFollowTheSourcesKeys(t *testing.T) {
	r := newRig(t, `CREATE TABLE top (a TEXT)`, `CREATE TABLE mid (a TEXT COLLATE NOCASE, b DATE)`, `CREATE TABLE low (b DATE)`,
		`INSERT INTO top VALUES ('x'), ('y')`, `INSERT INTO mid VALUES ('X', '2020-01-02'), ('y', '2020-01-03')`, `INSERT INTO low VALUES ('2020-01-02'), ('2020-01-03')`).claim()
	top, mid, low := newTable("top", []int{0}, text), change.TableName{Schema: "public", Name: "mid"}, change.TableName{Schema: "public", Name: "low"}
	top.Cascades = []change.ForeignKey{
		{Child: mid, Columns: []string{"a"}, Parent: top.From, ParentColumns: []string{"a"}, OnDelete: change.Cascade, OnUpdate: change.Cascade},
		{Child: low, Columns: []string{"b"}, Parent: mid, ParentColumns: []string{"b"}, OnDelete: change.SetNull},
	}
	gone, moved := remove(top, "x"), update(top, row("y"), row("z"))
	gone.Attrs = change.Attrs(nil).With(change.AttrCascades, nil)
	moved.Attrs = gone.Attrs
	r.must(r.apply(gone, moved))
	r.requires(`SELECT a FROM mid UNION ALL SELECT quote(b) FROM low`, "z NULL '2020-01-03'")

	r.exec(`DROP TABLE mid`, `CREATE TABLE mid (a INT, b)`)
	moved.Before, moved.After = row("z"), row("007")
	r.refuses(r.apply(moved), "give both columns the same type")
}
