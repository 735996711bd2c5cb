package sqlite

import (
	"slices"
	"testing"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/replicat"
)

// An alterRig calls the engine without adapt in between.
type alterRig struct {
	*rig
	adapt.Alterer
	outline change.Outline
}

func inMain(name string) change.TableName { return change.TableName{Schema: "main", Name: name} }

// newAlterRig takes table t to have a source with the columns a, b and so on, of which a is the key.
func newAlterRig(t *testing.T, types []change.Type, statements ...string) *alterRig {
	t.Helper()
	r := newRig(t, statements...)
	target, err := open(t.Context(), r.Endpoint.path, replicat.TargetOptions{CreateTables: true}, event.Log{})
	r.must(err)
	t.Cleanup(target.Close)
	_, err = target.Claim(t.Context(), claim)
	r.must(err)
	r.Target = target
	o := outlineOf(newTable("t", []int{0}, types...))
	o.Name = inMain("t")
	return &alterRig{r, target, o}
}

func (r *alterRig) alter(a change.Alteration, edit func(*change.Outline)) error {
	r.Helper()
	after := r.outline
	after.Columns = slices.Clone(after.Columns)
	edit(&after)
	a.Before, a.After = &r.outline, &after
	err := r.transact(func() error { return r.AlterTable(r.Context(), new(a.Difference()), a.Stale) })
	if err == nil {
		r.outline = after
	}
	return err
}

func added(name string, typ change.Type, notNull bool, defaultValue *string) func(*change.Outline) {
	return func(o *change.Outline) {
		o.Columns = append(o.Columns, change.OutlineColumn{Column: change.Column{Name: name, Type: typ, NotNull: notNull}, Default: defaultValue})
	}
}

func TestARebuildKeepsWhatIsTheUsers(t *testing.T) {
	r := newAlterRig(t, []change.Type{integer, text},
		`CREATE TABLE t (own INTEGER PRIMARY KEY AUTOINCREMENT, a INT UNIQUE, -- a comment, with (
			[b] VARCHAR(9) CONSTRAINT "not" DEFAULT NULL CHECK (b <> 'x,)') REFERENCES p ON DELETE SET NULL NOT DEFERRABLE, twice AS (a * 2), CHECK (a > 0) UNIQUE (a, b))`,
		`CREATE INDEX mine ON t (lower(b)) WHERE a > 0`, `CREATE VIEW v AS SELECT a, b FROM t`, `CREATE TABLE log (n REFERENCES t (a))`,
		`INSERT INTO t VALUES (5, 1, 'one'), (9, 2, 'two')`, `DELETE FROM t WHERE a = 2`,
		`CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO log VALUES (new.a); END`)
	r.must(r.alter(change.Alteration{Was: map[string]string{"c": "b"}}, func(o *change.Outline) {
		o.Columns[1].Name, o.Columns[1].NotNull, o.Columns[1].Default, o.PrimaryKey = "c", true, new("it's"), []string{"a", "c"}
	}))
	r.exec(`INSERT INTO t (a) VALUES (3)`)
	r.requires(`SELECT own || ':' || twice FROM t ORDER BY own`, "5:2 10:6")
	r.requires(`SELECT a || c FROM v`, "1one 3it's")
	r.requires(`SELECT n FROM log`, "3")
	r.requires(`SELECT name FROM pragma_index_list('t') ORDER BY 1`, "mine sqlite_autoindex_t_1 sqlite_autoindex_t_2")
	r.requires(`SELECT "table" || on_delete FROM pragma_foreign_key_list('t') UNION ALL SELECT "table" FROM pragma_foreign_key_list('log')`, "pSET NULL t")
	r.requires(`SELECT type || "notnull" FROM pragma_table_info('t') WHERE name = 'c'`, "VARCHAR(9)1")
	_, err := r.app.Exec(`INSERT INTO t (a, c) VALUES (4, 'x,)')`)
	r.refuses(err, "CHECK")

	r.refuses(r.alter(change.Alteration{}, func(o *change.Outline) { o.Columns, o.PrimaryKey = o.Columns[:1], []string{"a"} }), "of your own is in the way")
	r.refuses(r.transact(func() error { return r.DropTable(t.Context(), inMain("t")) }), `DROP VIEW "v"`)
	r.exec(`DROP VIEW v`)
	r.must(r.transact(func() error { return r.DropTable(t.Context(), inMain("t")) }))
	r.requires(`SELECT "table" FROM pragma_foreign_key_list('log') UNION ALL SELECT n FROM log`, "3")
}

func TestExistingRowsGetWhatTheSourcesDid(t *testing.T) {
	r := newAlterRig(t, []change.Type{integer}, `CREATE TABLE t (a INT PRIMARY KEY)`, `INSERT INTO t (rowid, a) VALUES (7, 1)`)
	filled := func(name, value string) change.Alteration {
		return change.Alteration{Filled: map[string]string{name: value}}
	}
	r.must(r.alter(filled("b", "x"), added("b", text, true, new("x"))))
	r.must(r.alter(filled("c", "old"), added("c", text, true, new("new"))))
	r.must(r.alter(change.Alteration{}, added("d", integer, false, new("4"))))
	r.must(r.alter(filled("e", "0.1"), added("e", asReal, false, new("0.1"))))
	r.must(r.alter(change.Alteration{}, func(o *change.Outline) { o.Columns[1].Default = new("y") }))
	r.exec(`INSERT INTO t (a) VALUES (2)`)
	r.requires(`SELECT concat_ws(',', rowid, a, b, c, d, e) FROM t`, "7,1,x,old,0.1 8,2,y,new,4,0.1")

	r.refuses(r.alter(filled("f", "NaN"), added("f", asReal, false, nil)), "NaN")
	r.refuses(r.alter(change.Alteration{}, added("f", integer, true, nil)), "stand in the way")
	r.must(r.alter(change.Alteration{Stale: true}, added("f", integer, false, nil)))
	r.requires(`SELECT count(*) FROM t`, "2")
	r.must(r.alter(change.Alteration{Stale: true}, added("g", integer, true, nil)))
	r.requires(`SELECT count(*) FROM t`, "0")
}

func TestColumnsSwapAndReuseNames(t *testing.T) {
	r := newAlterRig(t, []change.Type{integer, text, text, text}, `CREATE TABLE t (a INTEGER PRIMARY KEY, b TEXT, c TEXT, d TEXT)`, `INSERT INTO t VALUES (1, 'b', 'c', 'd')`)
	r.must(r.alter(change.Alteration{Was: map[string]string{"b": "c", "c": "b", "d": ""}}, func(o *change.Outline) {
		o.Indexes = []change.Index{{Name: "i", Columns: []string{"b"}, Unique: true}}
	}))
	r.requires(`SELECT concat_ws(',', b, c, d) FROM t`, "c,b")
	for _, name := range []string{"T", "u"} {
		r.must(r.transact(func() error { return r.RenameTable(t.Context(), r.outline.Name, inMain(name)) }))
		r.requires(`SELECT name FROM pragma_index_list('`+name+`')`, name+":i")
		r.outline.Name = inMain(name)
	}
	r.must(r.alter(change.Alteration{}, func(o *change.Outline) { o.Columns, o.PrimaryKey, o.Indexes = o.Columns[2:], []string{"c"}, nil }))
	r.requires(`SELECT name || pk FROM pragma_table_info('u')`, "c1 d0")
}

func TestRemovedRowsAreFoundInTheSourcesOrder(t *testing.T) {
	r := newAlterRig(t, []change.Type{integer, {Kind: change.Decimal}, {Kind: change.DateTime, Scale: 6}, text}, `CREATE TABLE t (a INTEGER, b TEXT, c TEXT, d TEXT)`,
		`INSERT INTO t (a, b) VALUES (1, '9.50'), (2, '10.0'), (3, '100'), (4, 'NaN')`,
		`INSERT INTO t (a, c) VALUES (5, '2024-01-01 00:00:00'), (6, '2024-06-01 00:00:00 BC'), (7, '20240-01-01 00:00:00'), (8, '2025-01-01 00:00:00')`,
		`INSERT INTO t (a, d) VALUES (9, 'x'), (10, 'X'), (11, 'y')`)
	remove := func(b ...change.Bounds) error {
		return r.alter(change.Alteration{Removed: b}, func(*change.Outline) {})
	}
	r.must(remove(change.Bounds{Column: "b", From: new("10"), Below: new("100.00")}, change.Bounds{Column: "d", In: []string{"x", "z"}},
		change.Bounds{Column: "c", From: new("2024-01-01 00:00:00.000"), Below: new("2025-01-01 00:00:00.000")}, change.Bounds{Column: "a", From: new("11")}))
	r.requires(`SELECT a FROM t`, "1 3 4 6 7 8 10")
	r.must(remove(change.Bounds{Column: "b", Below: new("10"), Null: true}))
	r.requires(`SELECT a FROM t`, "3 4")
	r.refuses(remove(change.Bounds{Column: "d", From: new("a")}), "cannot compare")
}

func TestAWholeReloadReplacesAnyRows(t *testing.T) {
	r := newRig(t, `CREATE TABLE t (a INT)`, `INSERT INTO t VALUES (1)`).claim()
	table := newTable("t", nil, integer)
	r.must(r.apply(change.Record{Op: change.OpLoadBegin, Table: table, Attrs: change.Attrs{}.With(change.AttrWhole, nil)}, insert(table, 2)))
	r.requires(`SELECT a FROM t`, "2")
}
