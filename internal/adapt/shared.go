package adapt

import (
	"context"
	"fmt"
	"slices"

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

// noteMerges leaves word for a home that has not met the tables. It comes with the
// commit, where no savepoint undoes it and no earlier batch can wait for it.
func (b *bridge) noteMerges(ctx context.Context) error {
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

func (b *bridge) Truncate(ctx context.Context, tables []*change.Table) error {
	var whole []*change.Table
	for _, source := range tables {
		shared, err := b.MayShare(ctx, source)
		switch {
		case err != nil:
		case !shared:
			source, err = b.given(ctx, source)
			whole = append(whole, source)
		case b.keepsRows(source):
		case !withAllPartitions(source, tables):
			err = unknownRows(source, "partition "+source.From.String()+" was truncated")
		default:
			err = b.deleteOwned(ctx, source, "table "+source.From.String()+" was truncated")
		}
		if err != nil {
			return err
		}
	}
	if len(whole) == 0 {
		return nil
	}
	return aboutTable(b.inner.Truncate(ctx, whole))
}

// withAllPartitions reports whether a table is none, or all of its family's are among the others.
func withAllPartitions(t *change.Table, others []*change.Table) bool {
	leaves := map[change.TableName]bool{}
	for _, other := range others {
		if t.Partition != nil && other.Rule == t.Rule && other.Family() == t.Family() {
			leaves[other.From] = true
		}
	}
	return t.Partition == nil || len(leaves) >= t.Partition.Leaves
}

func unknownRows(t *change.Table, cause string) error {
	return Mismatch(fmt.Sprintf("%s, but target table %s is shared, and which of its rows to delete is unknown", cause, t.Family()),
		"add ONRELOAD TRUNCATE to the MAP if all of the table's rows may go, or ONRELOAD KEEP once you have deleted those that should")
}

// deleteOwned deletes the rows that have a mapping's constants.
func (b *bridge) deleteOwned(ctx context.Context, source *change.Table, cause string) error {
	t, err := b.bound(ctx, source)
	if err != nil {
		return err
	}
	values := make([]change.Value, len(source.Columns))
	for _, constant := range source.Owned {
		values[constant.Column] = constant.Value
	}
	if row, err := t.convert(&b.scratch, change.NewRow(values...), false); err != nil {
		return aboutTable(err)
	} else if row != nil {
		values = row.Values(nil)
	}
	owned := Match{Table: source.Family(), Exact: true}
	for _, constant := range source.Owned {
		owned.Where = append(owned.Where, Field{Column: source.Columns[constant.Column].Name, Value: values[constant.Column]})
	}
	if len(owned.Where) == 0 || slices.ContainsFunc(owned.Where, func(f Field) bool { return f.Value.State != change.Present }) {
		return unknownRows(source, cause)
	}
	return aboutTable(b.inner.DeleteAll(ctx, owned))
}
