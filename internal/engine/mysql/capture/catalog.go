package capture

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

var systemDatabases = []string{"information_schema", "mysql", "performance_schema", "sys"}

func inAnySchema(p mapping.Pattern) bool { return strings.HasPrefix(p.String(), "*.") }

// selects reports whether a table is selected. A server's databases belong to different
// applications, so a schema of * includes only the URL's.
func selects(selection mapping.Selection, home string, name change.TableName) bool {
	if name.Schema != home {
		selection.Include = slices.DeleteFunc(slices.Clone(selection.Include), inAnySchema)
		if len(selection.Include) == 0 {
			return false
		}
	}
	return selection.Has(home, name)
}

// selectedNames names the selected tables and views.
func selectedNames(ctx context.Context, conn *mydb.Conn, selection mapping.Selection) ([]change.TableName, error) {
	where := "TABLE_SCHEMA = DATABASE()"
	if slices.ContainsFunc(selection.Include, func(p mapping.Pattern) bool { return strings.Contains(p.String(), ".") && !inAnySchema(p) }) {
		where = "TABLE_SCHEMA NOT IN ('" + strings.Join(systemDatabases, "', '") + "')"
	}
	// Names alone are cheap: the server opens no table for them.
	names, err := mydb.Rows[change.TableName](ctx, conn, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE "+where)
	return slices.DeleteFunc(names, func(name change.TableName) bool {
		return slices.Contains(systemDatabases, name.Schema) || !selects(selection, conn.Facts.Name, name)
	}), err
}

func databasesOf(names []change.TableName) []string {
	databases := make([]string, len(names))
	for i, name := range names {
		databases[i] = name.Schema
	}
	slices.Sort(databases)
	return slices.Compact(databases)
}

// listTables returns the selected tables, views and sequences, less Strait's own.
func listTables(ctx context.Context, conn *mydb.Conn, selection mapping.Selection) (selected []mydb.Table, _ error) {
	names, err := selectedNames(ctx, conn, selection)
	if err != nil {
		return nil, err
	}
	for _, database := range databasesOf(names) {
		tables, err := mydb.Tables(ctx, conn, database)
		if err != nil {
			return nil, err
		}
		selected = append(selected, slices.DeleteFunc(tables, func(t mydb.Table) bool { return t.Own() || !selects(selection, conn.Facts.Name, t.Name) })...)
	}
	return selected, nil
}

// matchTables is listTables that also returns the patterns which match no table.
func matchTables(ctx context.Context, conn *mydb.Conn, selection mapping.Selection) (selected []mydb.Table, unmatched []mapping.Pattern, _ error) {
	included, err := listTables(ctx, conn, mapping.Selection{Include: selection.Include})
	for _, p := range selection.Include {
		only := mapping.Selection{Include: []mapping.Pattern{p}}
		if !slices.ContainsFunc(included, func(t mydb.Table) bool { return t.Kind != mydb.View && selects(only, conn.Facts.Name, t.Name) }) {
			unmatched = append(unmatched, p)
		}
	}
	return slices.DeleteFunc(included, func(t mydb.Table) bool { return !selects(selection, conn.Facts.Name, t.Name) }), unmatched, err
}

// borrowingEngines show rows that are kept, and changed, somewhere else.
var borrowingEngines = []string{"BLACKHOLE", "CONNECT", "FEDERATED", "MRG_MYISAM", "OQGRAPH", "SPHINX", "SPIDER"}

// leftOutAs names the kind of a table that is never captured, or returns "".
func leftOutAs(t mydb.Table) string {
	switch {
	case t.Kind == mydb.View:
		return "views"
	case t.Kind == mydb.Sequence:
		return preflight.LoneSequences
	case slices.Contains(borrowingEngines, strings.ToUpper(t.Engine)):
		return "tables whose engine keeps no rows of its own"
	}
	return ""
}

// A relation is a table as the live catalog has it, which may be far ahead of the stream.
type relation struct {
	mydb.Table
	create      mydb.Create
	columns     []mydb.Column
	indexes     []mydb.Index
	foreignKeys []change.ForeignKey
}

func describe(ctx context.Context, conn *mydb.Conn, t mydb.Table) (_ *relation, err error) {
	r := &relation{Table: t}
	if r.create, err = mydb.ShowCreate(ctx, conn, t.Name); err != nil {
		return nil, err
	}
	if r.columns, err = mydb.Columns(ctx, conn, t.Name); err != nil {
		return nil, err
	}
	if r.indexes, err = mydb.Indexes(ctx, conn, t.Name); err != nil {
		return nil, err
	}
	r.foreignKeys, err = r.create.ForeignKeys()
	return r, err
}

func (r *relation) column(name string) *mydb.Column {
	if i := slices.IndexFunc(r.columns, func(c mydb.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return &r.columns[i]
	}
	return nil
}

// keys returns the unique indexes that could identify a row, best first. NULLs may repeat
// and generated columns are not carried, so neither can be part of one. A prefix can:
// where the beginnings differ, so do the whole values.
func (r *relation) keys() []mydb.Index {
	keys := slices.DeleteFunc(slices.Clone(r.indexes), func(x mydb.Index) bool {
		return !x.Unique || slices.ContainsFunc(x.Parts, func(p mydb.IndexPart) bool {
			c := r.column(p.Column)
			return c == nil || !c.NotNull || c.Generated
		})
	})
	rank := func(x mydb.Index) int {
		switch {
		case x.Primary():
			return 0
		case x.Whole() && !r.hashesLongValues(x):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(keys, func(a, b mydb.Index) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a.Parts), len(b.Parts)))
	})
	return keys
}

// hashesLongValues tells MariaDB's unique constraints over values too long for an index.
func (r *relation) hashesLongValues(x mydb.Index) bool {
	return x.Method == "HASH" && r.Engine != "MEMORY"
}

// define fixes how a relation will be captured, but for its Cascades.
func (r *relation) define() *table {
	d := &change.Table{Name: r.Name, Version: 1, FullBefore: true}
	var key []string
	if keys := r.keys(); len(keys) > 0 {
		key = keys[0].Columns()
	}
	for _, c := range r.columns {
		if c.Generated {
			d.Computed = append(d.Computed, c.Name)
			continue
		}
		if slices.Contains(key, c.Name) {
			d.Key = append(d.Key, len(d.Columns))
		}
		d.Columns = append(d.Columns, c.Column)
	}
	t := &table{Definition: d, Transactional: r.Transactional}
	for _, k := range r.foreignKeys {
		if k.OnDelete != "" || k.OnUpdate != "" {
			t.Actions = append(t.Actions, k)
		}
	}
	return t
}
