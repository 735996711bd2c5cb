package replicat

import (
	"context"

	"strait/internal/change"
)

// isStepwise reports whether a record's transaction must be applied as a large one is. What
// follows the record cannot be shaped or planned until it has been carried out.
func isStepwise(r *change.Record) bool {
	return r.Op == change.OpAlter || r.Op == change.OpSequences || r.Op == change.OpLoadBegin && r.Attrs.Has(change.AttrWhole)
}

// applyStep carries out the latest record, which changes the schema. Where DDL commits by itself,
// the checkpoint is moved to just before it and just after it, so that the target can tell
// whether it has been done.
func (l *largeTransaction) applyStep(ctx context.Context) error {
	const cause = "DDL"
	commits := l.latest.Op == change.OpAlter && l.target.Database().CommitsDDL
	if commits && l.applied.Beyond < l.records-1 {
		if err := l.split(ctx, l.records-1, cause); err != nil {
			return err
		}
	} else if commits {
		if err := l.awaitEnding(ctx); err != nil {
			return err
		}
	}
	if err := l.changeSchema(ctx); err != nil {
		return l.fail(ctx, err)
	}
	if commits && !l.latest.Last {
		return l.split(ctx, l.records, cause)
	}
	return nil
}

// changeSchema does so even in a transaction whose rows are set aside, since later ones depend on it.
func (l *largeTransaction) changeSchema(ctx context.Context) error {
	b := batch{piece: true}
	b.add(&l.latest, l.feed.routes)
	entries, err := l.shape(ctx, b)
	for i := 0; i < len(entries) && err == nil; i++ {
		if entries[i].Op.ChangesSchema() {
			_, err = l.applyBarrier(ctx, entries[i:])
		}
	}
	if err != nil || l.latest.Op != change.OpAlter {
		return err
	}
	l.forgetCatalog()
	a, err := l.latest.Alteration()
	if err == nil && a.Defines() {
		l.met.forget(a.Table)
		l.feed.routes.forget(a.Table)
	}
	return err
}
