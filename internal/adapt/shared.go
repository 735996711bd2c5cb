package adapt

import (
	"context"
	"fmt"

	"strait/internal/change"
	"strait/internal/mapping"
)

// A table is shared if it may hold rows that one mapping did not put there. Notes on the target say
// which loads it has had, and that it is shared, since Replicat may learn that only from a later table.

func loadNote(t *change.Table) string {
	return fmt.Sprintf("load of %q.%q from %q.%q", t.Name.Schema, t.Name.Name, t.From.Schema, t.From.Name)
}

// fedNote is for a table of a MAP that gathers several schemas, which is shared only once a second source comes.
func fedNote(t *change.Table) string {
	return fmt.Sprintf("fed table %q.%q", t.Family().Schema, t.Family().Name)
}

func sharedNote(t *change.Table) string {
	return fmt.Sprintf("shared table %q.%q", t.Family().Schema, t.Family().Name)
}

// A load is one that the open transaction has begun.
type load struct {
	rule  int
	again bool
}

// shapeOf is plain for a table that no rule has made.
func shapeOf(maps mapping.Maps, t *change.Table) mapping.Shape {
	if t.Source == nil {
		return mapping.Shape{}
	}
	return maps.Maps[t.Rule].Shape
}

func (b *bridge) keepsRows(t *change.Table) bool {
	return t.KeepRows || shapeOf(b.Maps, t).OnReload == mapping.ReloadKeeps
}

func (b *bridge) isShared(ctx context.Context, t *change.Table) (bool, error) {
	switch {
	case shapeOf(b.Maps, t).OnReload == mapping.ReloadTruncates:
		return false, nil
	case t.Merged || b.keepsRows(t):
		return true, nil
	}
	return b.inner.Noted(ctx, sharedNote(t))
}

// MayShare implements replicat.Sharer. A group that joins a table leaves word of it only under its own name.
func (b *bridge) MayShare(ctx context.Context, t *change.Table) (bool, error) {
	shared, err := b.isShared(ctx, t)
	if shared || err != nil || b.viewer == nil || shapeOf(b.Maps, t).OnReload == mapping.ReloadTruncates {
		return shared, err
	}
	return b.viewer.NotedByAny(ctx, sharedNote(t))
}

// beginLoad takes the record with the table that the engine is told of.
func (b *bridge) beginLoad(ctx context.Context, source *change.Table, r change.Record) error {
	// A first load refuses another group's rows, and any later one would delete them.
	judge := b.isShared
	if loaded, err := b.inner.Noted(ctx, loadNote(source)); err != nil {
		return err
	} else if loaded || r.Attrs.Has(change.AttrWhole) {
		judge = b.MayShare
	}
	shared, err := judge(ctx, source)
	if err != nil {
		return err
	}
	if r.Table.Merged != shared {
		told := *r.Table
		told.Merged, r.Table = shared, &told
	}
	if err := b.inner.ApplySchema(ctx, &r); err != nil {
		return err
	}
	if !shared {
		return b.noteOwnLoad(ctx, source)
	}
	if again, err := b.noteSharedLoad(ctx, source, r.Attrs.Has(change.AttrWhole)); !again || err != nil || b.keepsRows(source) {
		return err
	}
	if holdsRows, err := b.inner.HoldsRows(ctx, r.Table); !holdsRows {
		return err
	}
	return b.deleteOwned(ctx, source, "the load of table "+source.From.String()+" has started again")
}

func (b *bridge) noteOwnLoad(ctx context.Context, source *change.Table) error {
	if source.Source != nil && b.Maps.SendsOthers(source.Rule, b.source.DefaultSchema, source) {
		if err := b.inner.Note(ctx, fedNote(source)); err != nil {
			return err
		}
	}
	return b.inner.Note(ctx, loadNote(source))
}

// recordMerges leaves word for a home that has not met the tables. It comes with the
// commit, where no savepoint undoes it and no earlier batch can wait for it.
func (b *bridge) recordMerges(ctx context.Context) error {
	for ; len(b.merges) > 0; b.merges = b.merges[1:] {
		if err := b.inner.Note(ctx, sharedNote(b.merges[0])); err != nil {
			return err
		}
	}
	return nil
}

// joinsAnother reports whether a new table goes to one that another of the group's feeds.
func (b *bridge) joinsAnother(ctx context.Context, source *change.Table) (bool, error) {
	if own, err := b.inner.Noted(ctx, loadNote(source)); own || err != nil {
		return false, err
	}
	return b.inner.Noted(ctx, fedNote(source))
}

// noteSharedLoad reports whether the table has had a load from this source before. Several rules may take part in one.
// A whole one is a reload, even where the group did not make the first.
func (b *bridge) noteSharedLoad(ctx context.Context, source *change.Table, whole bool) (again bool, err error) {
	note := loadNote(source)
	if other, begun := b.loads[note]; begun && other.rule != source.Rule {
		return other.again, nil
	}
	if again, err = b.inner.Noted(ctx, note); err == nil {
		again, err = again || whole, b.inner.Note(ctx, note)
	}
	if err == nil {
		err = b.inner.Note(ctx, sharedNote(source))
	}
	b.loads[note] = load{source.Rule, again}
	return again, err
}
