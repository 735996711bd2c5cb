package sqlite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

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
