package adapt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/retry"
)

// OrPassOver is the last resort for a schema change that cannot be made.
const OrPassOver = "or make the change on the target yourself, " + passOver

const passOver = "and pass it over with an EXCLUDE clause in Replicat's DDL parameter"

// alter carries out an OpAlter.
func (b *bridge) alter(ctx context.Context, r *change.Record) error {
	a, err := r.Alteration()
	if err != nil {
		return err
	}
	if len(b.placed(a.Table, a))+len(b.placed(a.Name(), a)) == 0 {
		return nil
	}
	switch {
	case !a.Defines():
	case a.Excluded:
		b.Log.Info(event.DDL, "Passed over %s, which Extract has excluded.", a)
	case !b.DDL.Takes(a, b.source.DefaultSchema):
		b.Log.Info(event.DDL, "Passed over %s, which the DDL parameter does not include.", a)
	case a.Create != nil:
		err = b.createWhole(ctx, a)
	case a.Drop:
		err = b.each(ctx, a, b.drop)
	case a.Name() != a.Table:
		err = b.rename(ctx, a)
	default:
		err = b.each(ctx, a, b.redefine)
	}
	if err == nil && a.Stale && !a.Drop {
		err = b.each(ctx, a, b.expectReload)
	}
	if err != nil {
		return aboutTable(fmt.Errorf("%s: %w", a, err))
	}
	return nil
}

// placed returns the targets of an alteration's family, under one of its names.
func (b *bridge) placed(name change.TableName, a *change.Alteration) []*change.Table {
	family := change.Blueprint{Table: name, Parts: a.AllParts()}
	if a.Name() != a.Table { // the parts keep their names
		family.Parts = nil
	}
	targets := placements(&family, b.Maps, b.source.DefaultSchema)
	for _, at := range targets {
		at.Partial = a.Partial
	}
	return targets
}

func (b *bridge) each(ctx context.Context, a *change.Alteration, do func(context.Context, *change.Alteration, *change.Table) error) error {
	for _, at := range b.placed(a.Name(), a) {
		if err := do(ctx, a, at); err != nil {
			return err
		}
	}
	return nil
}

func (b *bridge) exists(ctx context.Context, at *change.Table) (bool, error) {
	_, err := b.inner.Describe(ctx, at)
	if retry.IsTransient(err) {
		return false, err
	}
	return err == nil, nil
}

func (b *bridge) expectReload(ctx context.Context, _ *change.Alteration, at *change.Table) error {
	if s, err := b.sharing(ctx, at); err != nil || s.any() {
		return err
	}
	if exists, err := b.exists(ctx, at); !exists {
		return err
	}
	return b.inner.ExpectReload(ctx, at.Family())
}

// createWhole creates a table whose rows will come as changes, unless it is stale.
func (b *bridge) createWhole(ctx context.Context, a *change.Alteration) (err error) {
	found := map[change.TableName]bool{}
	for _, at := range b.placed(a.Table, a) {
		if found[at.Family()], err = b.exists(ctx, at); err != nil {
			return err
		}
	}
	if err := b.createFrom(ctx, a.Create); err != nil {
		return err
	}
	return b.each(ctx, a, func(ctx context.Context, a *change.Alteration, at *change.Table) error {
		return b.complete(ctx, a, at, found[at.Family()])
	})
}

// complete follows a table's creation. found says that the target had it already.
func (b *bridge) complete(ctx context.Context, a *change.Alteration, at *change.Table, found bool) error {
	s, err := b.sharing(ctx, at)
	if err != nil {
		return err
	}
	holdsRows := false
	if found {
		joins, err := b.joinsAnother(ctx, at)
		if err == nil {
			holdsRows, err = b.inner.HoldsRows(ctx, at)
		}
		if err != nil {
			return err
		}
		s.merged = s.merged || joins
		b.Log.Info(event.DDL, "%s: the target has table %s already, and keeps its definition.", a, at.Family())
	}
	mayStay := s.any()
	if holdsRows && !mayStay && a.Stale { // its load will replace them, so they must be this group's
		if mayStay, err = b.hasLoaded(ctx, a, at); err != nil {
			return err
		}
	}
	if !holdsRows || !mayStay {
		err := b.inner.Complete(ctx, at.Family())
		if _, occupied := errors.AsType[*MismatchError](err); err != nil && (!occupied || !s.any()) { // another group may have been quicker
			return err
		}
	}
	if !s.any() {
		return b.noteOwnLoad(ctx, at)
	}
	if err := b.inner.Note(ctx, sharedNote(at)); err != nil || a.Stale { // its first load is still to come
		return err
	}
	return b.inner.Note(ctx, loadNote(at))
}

// loadNotes returns those that a family's load leaves for one of its targets.
func (b *bridge) loadNotes(a *change.Alteration, at *change.Table) []string {
	notes := []string{loadNote(at)}
	for _, part := range a.AllParts() {
		for _, leaf := range b.Maps.Targets(b.source.DefaultSchema, &change.Table{Name: part.Name, Partition: &change.Partition{Root: a.Table}}) {
			if part.Role == change.Leaf && leaf.Family() == at.Family() {
				notes = append(notes, loadNote(leaf))
			}
		}
	}
	return notes
}

func (b *bridge) hasLoaded(ctx context.Context, a *change.Alteration, at *change.Table) (bool, error) {
	for _, note := range b.loadNotes(a, at) {
		if noted, err := b.inner.Noted(ctx, note); noted || err != nil {
			return noted, err
		}
	}
	return false, nil
}

func (b *bridge) drop(ctx context.Context, a *change.Alteration, at *change.Table) error {
	s, err := b.sharing(ctx, at)
	if err != nil {
		return err
	}
	if s.any() {
		b.Log.Warn(event.DDL, "%s: kept target table %s and its rows, as %s. Drop it yourself once it is of no more use.", a, at.Family(), s)
		return nil
	}
	err = b.inner.DropTable(ctx, at.Family())
	for _, note := range append(b.loadNotes(a, at), fedNote(at)) { // the next table of that name may be the user's
		if err == nil {
			err = b.inner.Unnote(ctx, note)
		}
	}
	return err
}

// rename gives each of a table's targets the name that its rule has for the new one.
func (b *bridge) rename(ctx context.Context, a *change.Alteration) error {
	before, after := b.placed(a.Table, a), b.placed(a.Rename, a)
	olds, news := onlyIn(before, after), onlyIn(after, before)
	for _, old := range olds {
		i, err := b.successor(ctx, old, news)
		exists := true
		if err == nil && a.Stale && b.CreateTables {
			if exists, err = b.exists(ctx, old); err == nil && !exists && i >= 0 {
				exists, err = b.exists(ctx, news[i]) // a rename that a crash cut short is still to be finished
			}
		}
		switch {
		case err != nil:
		case !exists: // its load has yet to create it, under the new name
		case i < 0:
			b.Log.Warn(event.DDL, "%s: kept target table %s as it is, and it gets no more of this table's changes, as no MAP sends the new name there. "+
				"If it should, add such a MAP, and run strait reload.", a, old.Family())
		default:
			err = b.renameTarget(ctx, old, news[i])
			news = slices.Delete(news, i, i+1)
		}
		if err != nil {
			return err
		}
	}
	for _, at := range news {
		switch exists, err := b.exists(ctx, at); {
		case err != nil:
			return err
		case a.Stale && (exists || b.CreateTables):
		case !exists:
			return Mismatch(fmt.Sprintf("new name is mapped to %s, which the target lacks, and no table there has the rows so far", at.Family()),
				"create that table, start again, and run strait reload "+a.Rename.String()+"; or leave it out with MAPEXCLUDE")
		default:
			b.Log.Warn(event.DDL, "%s: its changes now go to target table %s, which did not get the earlier ones. Unless that has its rows, run: strait reload %s", a, at.Family(), a.Rename)
		}
	}
	return nil
}

func onlyIn(these, others []*change.Table) []*change.Table {
	return slices.DeleteFunc(slices.Clone(these), func(t *change.Table) bool {
		return slices.ContainsFunc(others, func(other *change.Table) bool { return other.Family() == t.Family() })
	})
}

// successor returns the index of the target that an old one is to become, or -1. That is the same
// rule's, or else a like rule's, unless each has a table of its own.
func (b *bridge) successor(ctx context.Context, old *change.Table, news []*change.Table) (int, error) {
	if i := slices.IndexFunc(news, func(t *change.Table) bool { return t.Rule == old.Rule }); i >= 0 {
		return i, nil
	}
	i := slices.IndexFunc(news, func(t *change.Table) bool { return !t.Merged && shapeOf(b.Maps, t).Equal(shapeOf(b.Maps, old)) })
	if s, err := b.sharing(ctx, old); err != nil || i < 0 || s.merged {
		return -1, err
	}
	hasOld, hasNew, err := b.existBoth(ctx, old, news[i])
	if hasOld == hasNew {
		i = -1
	}
	return i, err
}

func (b *bridge) existBoth(ctx context.Context, one, other *change.Table) (hasOne, hasOther bool, err error) {
	if hasOne, err = b.exists(ctx, one); err == nil {
		hasOther, err = b.exists(ctx, other)
	}
	return hasOne, hasOther, err
}

func (b *bridge) renameTarget(ctx context.Context, from, to *change.Table) error {
	s, err := b.sharing(ctx, from)
	if err != nil {
		return err
	}
	if !s.fedByOthers() {
		err = b.inner.RenameTable(ctx, from.Family(), to.Family())
	} else if exists, failure := b.exists(ctx, to); failure != nil {
		err = failure
	} else if !exists {
		err = Mismatch(fmt.Sprintf("target table %s is not renamed, as %s", from.Family(), s),
			fmt.Sprintf("once all that feed it have come this far, rename it to %s yourself, and start again; or map the new name to the old table%s", to.Family(), s.orOwnIt()))
	}
	for _, note := range []func(*change.Table) string{loadNote, fedNote, sharedNote} {
		noted := false
		if err == nil {
			noted, err = b.inner.Noted(ctx, note(from))
		}
		if noted {
			err = cmp.Or(b.inner.Note(ctx, note(to)), b.inner.Unnote(ctx, note(from)))
		}
	}
	return err
}
