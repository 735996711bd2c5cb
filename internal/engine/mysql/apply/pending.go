package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
)

// additions are what a new table gets later: indexes after its rows, and foreign keys
// after those of every table.
type additions struct {
	Indexes     []laterIndex `json:"indexes,omitempty"`
	ForeignKeys []laterKey   `json:"foreign_keys,omitempty"`
}

type laterIndex struct {
	Name   string `json:"name"`
	Clause string `json:"clause"` // KEY `name` (`column`)
}

type laterKey struct {
	change.ForeignKey
	Actions string `json:"actions"` // ON DELETE CASCADE
	// Waits says that the key waits for no load, but for its tables to suit each other.
	Waits bool `json:"waits,omitempty"`
}

type pendingTable struct {
	name change.TableName
	additions
}

// postpone replaces what a table is waiting for.
func (t *Target) postpone(ctx context.Context, table change.TableName, later additions) error {
	text, err := json.Marshal(later)
	if err != nil {
		return err
	}
	statements := []string{"DELETE FROM " + t.own.pending.sql() + t.about(table)}
	if len(later.Indexes)+len(later.ForeignKeys) > 0 {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %s, %s, 0)",
			t.own.pending.sql(), t.owner(), mydb.Literal(table.Schema), mydb.Literal(table.Name), mydb.Literal(string(text))))
	}
	return t.run(ctx, statements...)
}

func (t *Target) readPending(ctx context.Context, where string) ([]pendingTable, error) {
	rows, err := mydb.Rows[struct {
		Schema, Name string
		Additions    []byte
	}](ctx, t.conn, "SELECT table_schema, table_name, additions FROM "+t.own.pending.sql()+where+" ORDER BY 1, 2")
	tables := make([]pendingTable, len(rows))
	for i, row := range rows {
		tables[i].name = change.TableName{Schema: row.Schema, Name: row.Name}
		if err := json.Unmarshal(row.Additions, &tables[i].additions); err != nil {
			return nil, fmt.Errorf("the row of %s on table %s is unreadable: %w", t.own.pending.name, tables[i].name, err)
		}
	}
	return tables, err
}

// pendingOn returns what a table is waiting for, which may be nothing.
func (t *Target) pendingOn(ctx context.Context, table change.TableName) (additions, error) {
	tables, err := t.readPending(ctx, t.about(table))
	if len(tables) == 0 {
		return additions{}, err
	}
	return tables[0].additions, err
}

// addIndexes adds those that the table does not have yet, in one pass over its rows.
func (t *Target) addIndexes(ctx context.Context, table change.TableName) error {
	return t.alter(ctx, table, func() error {
		p, err := t.pendingOn(ctx, table)
		if len(p.Indexes) == 0 {
			return err
		}
		present, err := mydb.Indexes(ctx, t.conn, table)
		var clauses []string
		for _, index := range p.Indexes {
			if !slices.ContainsFunc(present, func(x mydb.Index) bool { return strings.EqualFold(x.Name, index.Name) }) {
				clauses = append(clauses, "ADD "+index.Clause)
			}
		}
		if err == nil && len(clauses) > 0 {
			err = t.define(ctx, "ALTER TABLE "+mydb.Qualified(table)+" "+strings.Join(clauses, ", "))
		}
		if err != nil {
			return fmt.Errorf("add indexes to table %s: %w", table, err)
		}
		return t.postpone(ctx, table, additions{ForeignKeys: p.ForeignKeys})
	})
}

// Build adds the indexes of a table that has all its rows, and that no other connection is at.
func (t *Target) Build(ctx context.Context) (found bool, err error) {
	t.changedRows, t.savepoint = false, adapt.Savepoint{}
	tables, err := t.readPending(ctx, t.mine()+" AND has_rows")
	if err != nil {
		return false, err
	}
	for _, p := range tables {
		if len(p.Indexes) == 0 {
			continue
		}
		if taken, err := t.tryLock(ctx, p.name, 0); err != nil {
			return false, err
		} else if taken {
			t.ForgetCatalog()
			return true, cmp.Or(t.addIndexes(ctx, p.name), t.run(ctx, unlock(p.name)))
		}
	}
	return false, t.run(ctx, "COMMIT")
}

func (t *Target) finishPending(ctx context.Context) error {
	tables, err := t.readPending(ctx, t.mine())
	if err != nil {
		return err
	}
	for _, p := range tables { // a foreign key needs its parent's index
		if len(p.Indexes) == 0 {
			continue
		}
		if err := t.addIndexes(ctx, p.name); err != nil && !mydb.Is(err, mydb.NoSuchTable) {
			return err
		}
	}
	for _, p := range tables {
		if err := t.addForeignKeys(ctx, p.name, func(laterKey) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

// addForeignKeys adds those of a table's pending keys that are due. One that the server refuses goes on waiting.
func (t *Target) addForeignKeys(ctx context.Context, table change.TableName, due func(laterKey) bool) error {
	return t.alter(ctx, table, func() error {
		p, err := t.pendingOn(ctx, table)
		if err != nil {
			return err
		}
		var left []laterKey
		for _, key := range p.ForeignKeys {
			if !due(key) {
				left = append(left, key)
			} else if err := t.addForeignKey(ctx, table, key); errors.Is(err, errNoTable) || mydb.Is(err, unsuitable...) {
				t.log.Warn(event.Schema, "Left out foreign key %s of table %s, which refers to %s, until a change to either table allows it: %v.", key.Name, table, key.Parent, err)
				key.Waits = true
				left = append(left, key)
			} else if err != nil {
				return fmt.Errorf("add foreign key %s to table %s: %w", key.Name, table, err)
			}
		}
		return t.postpone(ctx, table, additions{p.Indexes, left})
	})
}

// unsuitable are the errors of a foreign key that its tables cannot have: they lack an index or a
// column, or have partitions, a check on its column, or columns whose types do not match.
var unsuitable = []uint16{
	1005, 1069, 1070, 1071, 1072, 1146, 1170, 1215, 1217, 1235, 1239, 1506, 1821, 1822, 1823, 1824, 1825, 1826, 1830, 1901,
	3104, 3152, 3733, 3734, 3780, 3823, 6125,
}

// addForeignKey checks no rows, as the source has. Its name must be unique in the
// whole database, so it takes the table's before it if another table has that one.
func (t *Target) addForeignKey(ctx context.Context, table change.TableName, key laterKey) error {
	parent, err := t.findTable(ctx, key.Parent)
	if err != nil {
		return err
	}
	name := ""
	for _, candidate := range []string{fitName(table.Name+"_"+key.Name, ""), fitName(key.Name, "")} {
		owners, err := mydb.Values[string](ctx, t.conn, "SELECT TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = "+
			mydb.Literal(table.Schema)+" AND LOWER(CONSTRAINT_NAME) = LOWER("+mydb.Literal(candidate)+")")
		if err != nil || slices.Contains(owners, table.Name) {
			return err
		}
		if len(owners) == 0 || name == "" {
			name = candidate
		}
	}
	return t.define(ctx, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY %s REFERENCES %s %s%s",
		mydb.Qualified(table), mydb.Ident(name), identList(key.Columns), mydb.Qualified(parent.Name), identList(key.ParentColumns), key.Actions))
}

// warnUnfinished names the tables that a load created and will never complete. A
// later sync would use them as they are.
func (t *Target) warnUnfinished(ctx context.Context) error {
	tables, err := t.readPending(ctx, t.mine())
	var names []string
	for _, p := range tables {
		if len(p.Indexes) > 0 || slices.ContainsFunc(p.ForeignKeys, func(key laterKey) bool { return !key.Waits }) {
			names = append(names, mydb.Qualified(p.name))
		}
	}
	if len(names) > 0 {
		t.log.Warn(event.Schema, "The load did not finish, so some tables lack indexes or foreign keys. Before you sync again, run: DROP TABLE %s;", strings.Join(names, ", "))
	}
	return err
}
