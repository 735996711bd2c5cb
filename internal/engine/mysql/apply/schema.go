package apply

import (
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
	"strait/internal/retry"
)

// A draft is a table that is yet to be created.
type draft struct {
	name change.TableName
	// items are the columns, and the indexes that cannot wait for the rows.
	items   []string
	options string
	later   additions
	// leftOut is what the table will lack, and cautions are where it is narrower than the source's.
	leftOut, cautions []string
}

// allItems includes the indexes that are left for later.
func (d *draft) allItems() []string {
	items := slices.Clone(d.items)
	for _, index := range d.later.Indexes {
		items = append(items, index.Clause)
	}
	return items
}

// postponeNothing is for a shared table, as no one load knows when its rows are all there.
func (d *draft) postponeNothing() {
	d.items = d.allItems()
	for _, key := range d.later.ForeignKeys {
		d.leftOut = append(d.leftOut, "foreign key "+key.Name+", as "+adapt.IsShared)
	}
	d.later = additions{}
}

func definition(items []string, options string) string {
	return " (\n  " + strings.Join(items, ",\n  ") + "\n) " + options
}

// ApplySchema commits around DDL. So each step looks at what is there, and is safe to repeat.
func (t *Target) ApplySchema(ctx context.Context, r *change.Record) error {
	defer t.ForgetCatalog()
	if err := t.run(ctx); err != nil {
		return err
	}
	switch r.Op {
	case change.OpCreate:
		return t.createNative(ctx, r.Attrs.Get(change.AttrBody))
	case change.OpLoadBegin:
		return t.beginLoad(ctx, r.Table, r.Attrs.Has(change.AttrWhole))
	case change.OpLoadEnd:
		return t.endLoad(ctx, r.Table)
	}
	if err := t.finishPending(ctx); err != nil {
		return err
	}
	t.log.Info(event.Load, "The target's tables are ready; applying changes.")
	return nil
}

func (t *Target) createNative(ctx context.Context, body []byte) error {
	var blueprint change.Blueprint
	if err := json.Unmarshal(body, &blueprint); err != nil {
		return fmt.Errorf("the table's blueprint is unreadable: %w", err)
	}
	maps, defaultSchema := t.options.Maps, t.claim.Source.DefaultSchema
	parents := func(name change.TableName) []change.TableName {
		return adapt.Parents(maps, defaultSchema, &change.Table{Name: name})
	}
	for _, name := range maps.Names(defaultSchema, blueprint.Table) {
		shared := adapt.Shared(maps, defaultSchema, &change.Table{Name: blueprint.Table}, name)
		if err := t.create(ctx, name, shared, func() (*draft, error) { return draftNative(&blueprint, name, parents) }); err != nil {
			return fmt.Errorf("create table %s: %w", name, err)
		}
	}
	return nil
}

func (t *Target) CreateTable(ctx context.Context, outline change.Outline) error {
	defer t.ForgetCatalog()
	return t.create(ctx, outline.Name, outline.Shared, func() (*draft, error) { return t.offers.draftOutline(outline, t.claim.Source) })
}

// alter runs DDL on a table, unless another copy of the group has taken over.
func (t *Target) alter(ctx context.Context, name change.TableName, do func() error) error {
	return t.whileLocked(ctx, name, func() error {
		if _, err := t.readCheckpoint(ctx, ""); err != nil {
			return err
		}
		return do()
	})
}

func (t *Target) create(ctx context.Context, name change.TableName, shared bool, design func() (*draft, error)) error {
	return t.alter(ctx, name, func() error {
		found, err := t.findTable(ctx, name)
		if err == nil {
			_, err = t.adopt(ctx, found.Name, name)
		}
		// A table in another letter case may be another source table's, and leave room for this one.
		_, taken := errors.AsType[*adapt.MismatchError](err)
		if !errors.Is(err, errNoTable) && (!taken || t.facts.FoldsNames || found.Name.Name == name.Name) {
			return err
		}
		d, err := design()
		if err != nil {
			return err
		}
		if shared {
			d.postponeNothing()
		}
		return t.build(ctx, d)
	})
}

// build stores what waits for the rows first, so that no crash leaves the table without it.
func (t *Target) build(ctx context.Context, d *draft) error {
	at, err := t.placeFor(ctx, d.name)
	if err != nil {
		return err
	}
	if err := t.createDatabase(ctx, at.Schema); err != nil {
		return err
	}
	if _, err := t.adopt(ctx, at, d.name); err != nil {
		return err
	}
	if err := t.postpone(ctx, at, d.later); err != nil {
		return err
	}
	if err := t.run(ctx, "COMMIT"); err != nil {
		return err
	}
	if err := t.define(ctx, "CREATE TABLE "+mydb.Qualified(at)+definition(d.items, d.options)); retry.IsTransient(err) {
		return err
	} else if err != nil { // a table that the user then creates is theirs
		return errors.Join(fmt.Errorf("%w; to mend that: create the table yourself, or leave it out", err), t.postpone(ctx, at, additions{}), t.run(ctx, "COMMIT"))
	}
	t.log.Info(event.Schema, "Created table %s.", at)
	t.warnOfShortfalls(at, d.leftOut, d.cautions)
	return nil
}

func (t *Target) warnOfShortfalls(table change.TableName, leftOut, cautions []string) {
	for _, what := range leftOut {
		t.log.Warn(event.Schema, "Table %s lacks the source's %s.", table, what)
	}
	for _, caution := range cautions {
		t.log.Warn(event.Schema, "%s", caution)
	}
}

// placeFor returns the name under which the server would keep a new table.
func (t *Target) placeFor(ctx context.Context, name change.TableName) (_ change.TableName, err error) {
	name.Schema, _, err = t.findDatabase(ctx, name.Schema)
	return t.asStored(name), err
}

func (t *Target) createDatabase(ctx context.Context, name string) error {
	if found, exists, err := t.findDatabase(ctx, name); err != nil || exists && (found == name || t.facts.FoldsNames) {
		return err
	}
	// Another group may be creating it for a table of its own.
	err := t.define(ctx, "CREATE DATABASE IF NOT EXISTS "+mydb.Ident(name)+" CHARACTER SET utf8mb4")
	if mydb.IsDenied(err) {
		return fmt.Errorf("%w; to mend that: %s", err, t.grant(change.TableName{Schema: name}, "ALL"))
	}
	return err
}
