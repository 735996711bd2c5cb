package sqlite

import (
	"context"
	"errors"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/event"
)

func occupied(r *relation) *adapt.MismatchError {
	return adapt.Occupied(r.name, "DELETE FROM "+r.sql())
}

func (t *Target) HoldsRows(ctx context.Context, given *change.Table) (bool, error) {
	r, _, err := t.relationFor(ctx, given)
	if err != nil {
		return false, err
	}
	return t.holdsRows(ctx, r.name)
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
