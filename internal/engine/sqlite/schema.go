package sqlite

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/event"
)

// CreateTable leaves the indexes for the end of the table's load. They wait in the file, in
// the checkpoint's transactions, so each is built exactly once.
func (t *Target) CreateTable(ctx context.Context, o change.Outline) error {
	if _, _, err := t.findRelation(ctx, o.Name); !errors.Is(err, errNoTable) {
		return err
	}
	d := newDraft(o)
	t.altered = true
	if err := t.run(ctx, d.create); err != nil {
		return err
	}
	for _, index := range o.Indexes {
		definition, err := json.Marshal(index)
		if err == nil {
			err = t.run(ctx, `INSERT INTO `+t.own.pending.sql()+` VALUES (?, ?, ?, ?)`, t.owner(nameInFile(o.Name), string(definition))...)
		}
		if err != nil {
			return err
		}
	}
	for _, warning := range d.warnings {
		t.log.Warn(event.Schema, "%s", warning)
	}
	if o.Shared { // no one load knows when its rows are all there
		if err := t.buildIndexes(ctx, "table_name = ?3", nameInFile(o.Name)); err != nil {
			return err
		}
	}
	t.log.Info(event.Schema, "Created table %s.", o.Name)
	_, _, err := t.findRelation(ctx, o.Name) // so that no other spelling is taken for it
	return err
}

func (t *Target) ApplySchema(ctx context.Context, r *change.Record) error {
	switch r.Op {
	case change.OpLoadBegin:
		return t.beginLoad(ctx, r.Table, r.Attrs.Has(change.AttrWhole))
	case change.OpLoadEnd:
		return t.endLoad(ctx, r.Table)
	case change.OpLoadDone:
		if err := t.buildIndexes(ctx, "true"); err != nil {
			return err
		}
		t.log.Info(event.Load, "The target's tables are ready; applying changes.")
		return nil
	}
	return fmt.Errorf("SQLite cannot carry out %s in another engine's language", r.Op)
}

func occupied(r *relation) *adapt.MismatchError {
	return adapt.Occupied(r.name, "DELETE FROM "+r.sql())
}

// beginLoad empties a table for a whole reload, or if this group has loaded it before from the same source table.
func (t *Target) beginLoad(ctx context.Context, given *change.Table, whole bool) error {
	b, err := t.bound(ctx, given)
	if err != nil {
		return err
	}
	filler := given.Name
	if b.gathers {
		filler = given.Family()
	}
	earlier, err := values[string](ctx, t.conn, `SELECT source_table FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = ?3`, t.owner(b.name)...)
	if err != nil {
		return err
	}
	if (whole || len(earlier) > 0 && earlier[0] == filler.String()) && !given.Merged {
		if err := t.empty(ctx, b.relation); err != nil {
			return err
		}
	}
	switch holdsRows, err := t.holdsRows(ctx, b.name); {
	case err != nil:
		return err
	case holdsRows && !given.Merged:
		return occupied(b.relation)
	}
	return t.noteLoaded(ctx, b.name, filler)
}

func (t *Target) noteLoaded(ctx context.Context, table string, filler change.TableName) error {
	return t.run(ctx, `REPLACE INTO `+t.own.loaded.sql()+` VALUES (?, ?, ?, ?)`, t.owner(table, filler.String())...)
}

// noteName is that under which the list of loaded tables, which overlooks letter case, keeps a note.
func noteName(note string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(note))) }

func (t *Target) Note(ctx context.Context, note string) error {
	return t.run(ctx, `REPLACE INTO `+t.own.loaded.sql()+` VALUES (?, ?, ?, ?)`, t.owner(noteName(note), note)...)
}

func (t *Target) Noted(ctx context.Context, note string) (bool, error) {
	return value[bool](ctx, t.conn, `SELECT count(*) FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = ?3`, t.owner(noteName(note))...)
}

func (t *Target) Unnote(ctx context.Context, note string) error {
	return t.run(ctx, `DELETE FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = ?3`, t.owner(noteName(note))...)
}

func (t *Target) HoldsRows(ctx context.Context, given *change.Table) (bool, error) {
	r, _, err := t.relationFor(ctx, given)
	if err != nil {
		return false, err
	}
	return t.holdsRows(ctx, r.name)
}

func (t *Target) endLoad(ctx context.Context, given *change.Table) error {
	r, name, err := t.findRelation(ctx, given.Name, given.Family())
	if errors.Is(err, errNoTable) {
		return nil // it matters only once the table has a row
	}
	if err != nil || t.completed == name { // a family's tables end together, and the first does the work
		return err
	}
	if err := t.buildIndexes(ctx, "table_name = ?3", r.name); err != nil {
		return err
	}
	t.completed = name
	t.log.Info(event.Load, "Table %s is complete.", name)
	return nil
}

// warnUnfinished names the tables that a load created and will never complete. A later
// sync would use them as they are.
func (t *Target) warnUnfinished(ctx context.Context) error {
	tables, err := values[string](ctx, t.conn, `SELECT DISTINCT table_name FROM `+t.own.pending.sql()+` WHERE `+mine+` ORDER BY 1`, t.owner()...)
	if len(tables) > 0 {
		t.log.Warn(event.Schema, "The load did not finish, so some tables lack indexes. Before you sync again, drop them: %s.", idents(tables))
	}
	return err
}
