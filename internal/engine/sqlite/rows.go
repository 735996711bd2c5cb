package sqlite

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// mostParameters is SQLite's limit for one statement.
const mostParameters = 32766

// insertSizes are the numbers of rows that an insert may have. More gain nothing.
var insertSizes = []int{64, 8, 1}

// A writer applies changes, and keeps its buffers from one to the next.
type writer struct {
	*conn
	args         []any
	old, current []change.Value
	assigned     []byte
}

func (t *Target) ApplySets(ctx context.Context, sets []replicat.Set) error {
	w := writer{conn: t.conn}
	for _, set := range sets {
		b, err := t.bound(ctx, set.Table)
		if err == nil {
			err = w.applySet(ctx, b, set)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", set.Table.Name, err)
		}
	}
	return nil
}

func (w *writer) applySet(ctx context.Context, b *table, set replicat.Set) (err error) {
	rows := set.Rows
	if set.Op == change.OpInsert {
		return w.insert(ctx, b, rows...)
	}
	if set.Op == change.OpDelete && b.worthSweeping(len(rows)) {
		if rows, err = w.sweep(ctx, b, rows); err != nil {
			return err
		}
	}
	for _, row := range rows {
		if set.Op == change.OpDelete {
			err = w.delete(ctx, b, row)
		} else {
			err = w.update(ctx, b, row, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) ApplyRows(ctx context.Context, entries []*trail.Entry) (int, error) {
	w := writer{conn: t.conn}
	for i, e := range entries {
		b, err := t.bound(ctx, e.Table)
		switch {
		case err != nil:
		case e.Op == change.OpInsert:
			err = w.insert(ctx, b, e.After)
		case e.Op == change.OpDelete:
			err = w.delete(ctx, b, e.Before)
		default:
			err = w.update(ctx, b, e.Locator(), e.After)
		}
		if err != nil {
			return i, err
		}
	}
	return len(entries), nil
}

// orAbort overrules a table's ON CONFLICT, which would drop or replace rows. It is left out
// where it can be, as it also overrules the statements of triggers.
func (r *relation) orAbort() string {
	if r.resolvesConflicts {
		return "OR ABORT "
	}
	return ""
}

func (w *writer) bind(v change.Value) error {
	arg, err := argument(v)
	w.args = append(w.args, arg)
	return err
}

// insert takes together the rows that follow each other with the same columns absent.
func (w *writer) insert(ctx context.Context, b *table, rows ...change.Row) error {
	var next []byte
	for len(rows) > 0 {
		w.assigned = rows[0].AppendShape(w.assigned[:0])
		alike := 1
		for ; alike < len(rows) && bytes.IndexByte(w.assigned, 1) >= 0; alike++ {
			if next = rows[alike].AppendShape(next[:0]); !bytes.Equal(next, w.assigned) {
				break
			}
		}
		for _, size := range insertSizes {
			for ; alike >= size && size*len(b.columns) <= mostParameters; rows, alike = rows[size:], alike-size {
				if err := w.insertAtOnce(ctx, b, rows[:size]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// An insertShape is a number of rows, and the columns that they have.
type insertShape struct {
	rows     int
	assigned string
}

func (b *table) writeInsert(shape insertShape) string {
	var names []string
	for i, c := range b.columns {
		if shape.assigned[i] == 1 {
			names = append(names, c.name)
		}
	}
	into := "INSERT " + b.orAbort() + "INTO " + b.sql()
	if names == nil {
		return into + " DEFAULT VALUES"
	}
	row := placeholders(len(names))
	return into + " (" + idents(names) + ") VALUES " + row + strings.Repeat(", "+row, shape.rows-1)
}

func (w *writer) insertAtOnce(ctx context.Context, b *table, rows []change.Row) error {
	shape := insertShape{len(rows), string(w.assigned)}
	statement := b.inserts[shape]
	if statement == "" {
		if statement = b.writeInsert(shape); len(b.inserts) < mostPrepared {
			b.inserts[shape] = statement
		}
	}
	w.args = w.args[:0]
	for _, row := range rows {
		w.current = row.Values(w.current)
		for i, v := range w.current {
			if v.State == change.Null && b.columns[i].isRowID {
				return adapt.Refuse(adapt.NotNullViolation, fmt.Errorf("column %s is NULL, and as the target's INTEGER PRIMARY KEY it would get a number instead", b.columns[i].name))
			}
			if v.State == change.Absent {
				continue
			}
			if err := w.bind(v); err != nil {
				return err
			}
		}
	}
	inserted, err := w.change(ctx, statement, w.args...)
	if err == nil && inserted != int64(len(rows)) {
		return adapt.ErrDiscarded
	}
	return err
}

// condition finds the row with a key, or any one copy of a row. A column that overlooks
// differences is compared twice: in its own way for an index, and exactly.
func (b *table) condition() string {
	if b.where != "" {
		return b.where
	}
	var compared []string
	for _, i := range b.locating {
		c := b.columns[i]
		if compared = append(compared, ident(c.name)); c.equality != (change.Equality{}) {
			compared = append(compared, ident(c.name)+" COLLATE BINARY")
		}
	}
	b.where = " WHERE (" + strings.Join(compared, ", ") + ") IS " + placeholders(len(compared))
	if len(b.source.Key) == 0 {
		b.where = fmt.Sprintf(" WHERE (%s) = (SELECT %[1]s FROM %s%s LIMIT 1)", strings.Join(b.rowID, ", "), b.sql(), b.where)
	}
	return b.where
}

// bindOld adds the arguments of the table's condition, for the old row.
func (w *writer) bindOld(b *table) error {
	for _, i := range b.locating {
		if err := w.bind(w.old[i]); err != nil {
			return err
		}
		if b.columns[i].equality != (change.Equality{}) {
			w.args = append(w.args, w.args[len(w.args)-1])
		}
	}
	return nil
}

// changeOne runs a statement that ends with the table's condition.
func (w *writer) changeOne(ctx context.Context, b *table, statement string) error {
	if err := w.bindOld(b); err != nil {
		return err
	}
	switch changed, err := w.change(ctx, statement, w.args...); {
	case err != nil || changed == 1:
		return err
	case changed == 0:
		return replicat.ErrNoRow
	default:
		return adapt.ErrManyRows
	}
}

func (w *writer) delete(ctx context.Context, b *table, locator change.Row) error {
	if b.delete == "" {
		b.delete = "DELETE FROM " + b.sql() + b.condition()
	}
	w.args, w.old = w.args[:0], locator.Values(w.old)
	return w.changeOne(ctx, b, b.delete)
}

func (w *writer) update(ctx context.Context, b *table, locator, after change.Row) error {
	w.args, w.old, w.current, w.assigned = w.args[:0], locator.Values(w.old), after.Values(w.current), w.assigned[:0]
	for i, v := range w.current {
		// Assigning a key its own value would rewrite the row's entry in every index.
		if v.State == change.Absent || slices.Contains(b.source.Key, i) && v.Equal(w.old[i]) {
			w.assigned = append(w.assigned, 0)
			continue
		}
		w.assigned = append(w.assigned, 1)
		if err := w.bind(v); err != nil {
			return err
		}
	}
	statement := b.updates[string(w.assigned)]
	if statement == "" {
		if statement = b.writeUpdate(w.assigned); len(b.updates) < mostPrepared {
			b.updates[string(w.assigned)] = statement
		}
	}
	return w.changeOne(ctx, b, statement)
}

func (b *table) writeUpdate(assigned []byte) string {
	var set []string
	for i, c := range b.columns {
		if assigned[i] == 1 {
			set = append(set, ident(c.name)+" = ?")
		}
	}
	if set == nil { // the row must still be there
		set = []string{fmt.Sprintf("%s = %[1]s", ident(b.columns[0].name))}
	}
	return "UPDATE " + b.orAbort() + b.sql() + " SET " + strings.Join(set, ", ") + b.condition()
}
