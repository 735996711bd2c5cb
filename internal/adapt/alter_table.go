package adapt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/neutral"
	"strait/internal/retry"
)

// redefine makes the difference between two outlines on one of the table's targets.
func (b *bridge) redefine(ctx context.Context, a *change.Alteration, at *change.Table) error {
	shape := shapeOf(b.Maps, at)
	if err := checkNames(b.Maps.Maps[at.Rule], a); err != nil {
		return err
	}
	held, err := b.inner.Describe(ctx, at)
	switch missing := err != nil && !retry.IsTransient(err); {
	case missing && at.From != a.Table:
		return b.createPartition(ctx, a, at)
	case missing && a.Stale && b.CreateTables:
		return nil // its load has yet to create it, as it is by then
	case err != nil:
		return fmt.Errorf("target table %s: %w", at.Family(), err)
	}
	s, err := b.sharing(ctx, at)
	if err != nil {
		return err
	}
	own := *a
	own.Stale = a.Stale && !s.any() // or the engine might empty it
	if s.history {
		own.Removed = nil
	}
	whole := a.Difference()
	sameEngine := b.source.Engine == b.target.Engine
	// What outlines cannot express, such as a new partition, suits any table that has only this source.
	if sameEngine && len(a.Statements) > 0 && !reshapes(shape) && (!s.any() || whole.Empty() && !s.merged && !a.Stale) {
		if done, err := b.inner.AlterNatively(ctx, &own, at); done || err != nil {
			return err
		}
	}
	if err := b.outlineFor(&own, at, held); err != nil {
		return err
	}
	if err := b.fitValues(ctx, &own, at); err != nil {
		return err
	}
	if s.any() {
		if err := b.spareOthers(ctx, &own, at, held, s); err != nil {
			return err
		}
	}
	d := own.Difference()
	if !d.Empty() {
		if err := b.inner.AlterTable(ctx, &d, own.Stale); err != nil {
			return err
		}
	}
	anew := slices.DeleteFunc(slices.Clone(d.After.LeftOut), func(what string) bool { return slices.Contains(d.Before.LeftOut, what) })
	if len(anew) > 0 {
		b.Log.Warn(event.Schema, "Not carried over to table %s: %s.", at.Family(), strings.Join(anew, "; "))
	} else if d.Empty() {
		b.Log.Info(event.DDL, "%s: there is nothing to change in target table %s.", a, at.Family())
	}
	return nil
}

// createPartition is for one that is mapped without its root, and that the target lacks. Unless
// the alteration can only be its creation, it stays missing, and stops Replicat at its first row.
func (b *bridge) createPartition(ctx context.Context, a *change.Alteration, at *change.Table) error {
	renames := slices.ContainsFunc(a.Statements, func(s change.Statement) bool {
		return strings.Contains(s.SQL, " RENAME TO ") || strings.Contains(s.SQL, " SET SCHEMA ")
	})
	if d := a.Difference(); !d.Empty() || renames {
		return nil
	}
	if err := b.createOutlined(ctx, &change.Blueprint{Table: a.Table, Outline: *a.After, Needs: a.Needs}, at); err != nil {
		return err
	}
	return b.complete(ctx, a, at, false)
}

// outlineFor replaces an alteration's outlines with its own copies, as a target's creation would have had them.
func (b *bridge) outlineFor(a *change.Alteration, at, held *change.Table) error {
	before, after := place(*a.Before, at, b.Maps, b.source.DefaultSchema), place(*a.After, at, b.Maps, b.source.DefaultSchema)
	a.Before, a.After = &before, &after
	if shape := shapeOf(b.Maps, at); !shape.Plain() {
		if err := reshape(a, shape, held); err != nil {
			return err
		}
	}
	for _, o := range []*change.Outline{a.Before, a.After} {
		if b.admitNulls(o); b.source.Engine == b.target.Engine {
			o.Needs = a.Needs
		}
	}
	return nil
}

// fitValues applies the rules for unfit values to what new columns are filled with, and to new defaults.
// An engine leaves out a default that stays unfit.
func (b *bridge) fitValues(ctx context.Context, a *change.Alteration, at *change.Table) error {
	if b.same {
		return nil
	}
	d, filled := a.Difference(), map[string]string{}
	for _, c := range d.AddedColumns {
		value, err := b.fitValue(c.Filled, c.Column, at, a.After)
		if err != nil && !a.Stale {
			if holdsRows, failure := b.inner.HoldsRows(ctx, at); holdsRows || failure != nil {
				return errors.Join(failure, fmt.Errorf("the rows of table %s get a new column, but %w", at.Family(), err))
			}
		}
		if value != nil {
			filled[c.Name] = *value
		}
	}
	a.Filled = filled
	for i := range a.After.Columns {
		c := &a.After.Columns[i]
		isNew := slices.ContainsFunc(d.AddedColumns, func(added change.AddedColumn) bool { return added.Name == c.Name })
		if isNew || slices.ContainsFunc(d.ChangedColumns, func(changed change.ColumnChange) bool { return changed.To.Name == c.Name }) {
			if value, err := b.fitValue(c.Default, c.Column, at, a.After); err == nil {
				c.Default = value
			}
		}
	}
	return nil
}

// fitValue takes and returns a neutral value, or nil for NULL, for a column that the target is to create.
func (b *bridge) fitValue(value *string, of change.Column, at *change.Table, o *change.Outline) (*string, error) {
	of.Native, of.Charset = "", ""
	write, unknown := b.to.FromNeutral(of.Type, of)
	if value == nil || write == nil || unknown != nil {
		return value, nil //nolint:nilerr // only the engine can tell
	}
	c := &column{table: at.Family(), from: of, to: of, inKey: slices.Contains(o.PrimaryKey, of.Name), log: b.Log}
	c.write = func(dst, value []byte) ([]byte, error) {
		_, err := write(nil, value)
		return append(dst, value...), err
	}
	if err := b.bindRules(at, c); err != nil {
		return nil, err
	}
	for _, r := range c.remedies {
		if r.Action == neutral.Value && r.useless == nil { // it has been written in the target's dialect
			fitting, _ := neutral.Fit(asText(change.Column{}), of)
			r.value.Data, r.useless = step(fitting.Convert, new([]byte), []byte(r.Value))
		}
	}
	mended, err := c.mend([]byte(*value), false)
	if err != nil || mended.State != change.Present {
		return nil, err
	}
	return new(string(mended.Data)), nil
}
