package replicat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// A revival is a run beside a repair. It passes over the changes that would stop Replicat, where the
// repair can make up for them from a snapshot. Their tables are owed until it has.
type revival struct {
	compares func(source *change.Table) bool
	passed   dwindling

	mu sync.Mutex
	// owed has the last transaction in which a change to each family was passed over.
	owed map[change.TableName]change.Serial
}

// A Sharer is a Target that knows whether a table may have rows from elsewhere, as a comparison would
// judge it. MayShare is called only inside a transaction.
type Sharer interface {
	MayShare(ctx context.Context, table *change.Table) (bool, error)
}

// Owing returns the families of which a repair has passed over changes, and not yet made up for them.
func (c Config) Owing() ([]change.TableName, error) {
	if c.Owed.FS == nil {
		return nil, nil
	}
	owed, err := c.Owed.Load()
	return owed, vfs.IgnoreMissing(err)
}

// checkOwed keeps any but a revival from going on as if nothing were missing.
func (r *Replicat) checkOwed() error {
	owed, err := r.Owing()
	if err != nil || len(owed) == 0 || r.revival != nil {
		return err
	}
	return fmt.Errorf("a repair has passed over changes to table %s, and did not finish. Finish it: strait verify %s --repair. "+
		"To go on without those changes, delete %s", owed[0], r.Group, r.Owed.Path)
}

// Revive comes before Run. Compares says whether the repair can foresee the trail's rows of a table.
func (r *Replicat) Revive(compares func(source *change.Table) bool) error {
	owed, err := r.Owing()
	r.revival = &revival{compares: compares, owed: map[change.TableName]change.Serial{}}
	for _, family := range owed {
		r.revival.owed[family] = 0
	}
	r.setRules(nil)
	return err
}

// Settle strikes off a revival's families that were equal to the source after a transaction, and have missed nothing since.
func (r *Replicat) Settle(families []change.TableName, asOf change.Serial) error {
	v := r.revival
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.owed, func(family change.TableName, last change.Serial) bool {
		return last <= asOf && slices.Contains(families, family)
	})
	if len(v.owed) == 0 {
		return r.Owed.Remove()
	}
	return r.Owed.Save(slices.Collect(maps.Keys(v.owed)))
}

// passOver takes a shaped change that is about to stop Replicat. It returns the failure unless a revival can go on.
func (w *worker) passOver(ctx context.Context, e, source *trail.Entry, failure *recordError) error {
	v := w.revival
	if v == nil || !w.canBeMadeUp(e, source, failure) {
		return failure
	}
	if w.Supply.Shared() {
		failure.err = fmt.Errorf("%w. A repair passes over no change from a topic, as the group could go on in another home "+
			"that does not know of it. Mend the row by hand, or on the source's host: strait reload", failure.err)
		return failure
	}
	if risk, err := w.riskOfSharing(ctx, e, source, failure); err != nil {
		return err
	} else if risk != "" {
		failure.err = fmt.Errorf("%w. A repair cannot make up for this change, as %s", failure.err, risk)
		return failure
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, family := range reach(&source.Record, source.Table.Source) {
		if _, durable := v.owed[family]; !durable {
			if err := w.Owed.Save(append(slices.Collect(maps.Keys(v.owed)), family)); err != nil {
				return fmt.Errorf("record the change that the repair is to make up for: %w", err)
			}
		}
		v.owed[family] = max(v.owed[family], e.Serial)
	}
	w.tally.Remove(&e.Record)
	w.tally.Of(source.Table).Ignored++
	if n, logged := v.passed.next(); logged {
		w.Log.Warn(event.Verify, "Passed over for the repair to mend (%d in this run): cannot %s, at %s: %v.", n, describe(source), w.Trail.Describe(source.At), failure.err)
	}
	return nil
}

// canBeMadeUp reports whether the rules let a comparison foresee the rows of a change's table.
func (w *worker) canBeMadeUp(e, source *trail.Entry, failure *recordError) bool {
	leg, action := w.legOf(e.Table), failure.response.Action
	return action != mapping.TransDiscard && action != mapping.TransException && !w.rule(source).Conflicts.Any() &&
		(leg == nil || leg.Unforeseeable() == "") && w.revival.compares(source.Table.Source)
}

// riskOfSharing says how a repair would mistake whose a row is, if a change were passed over.
func (w *worker) riskOfSharing(ctx context.Context, e, source *trail.Entry, failure *recordError) (string, error) {
	for _, child := range reach(&source.Record, source.Table.Source)[1:] {
		targets := w.targetsOf(&change.Table{Name: child})
		for _, t := range targets {
			shape := w.Maps.Maps[t.Rule].Shape
			if shared, err := w.mayShare(ctx, t); shared || err != nil || len(targets) > 1 || len(shape.Filters) > 0 || shape.UpdateDeletes || shape.Ignored != 0 {
				return fmt.Sprintf("it cascades to table %s, whose target is more than a copy of it", child), err
			}
		}
	}
	if len(e.Table.Owned) > 0 || errors.Is(failure, ErrNoRow) {
		return "", nil
	}
	shared, err := w.mayShare(ctx, e.Table)
	code, _ := codeOf(failure.err)
	leg, key := w.legOf(e.Table), e.Table.Key
	stays := e.Op == change.OpUpdate && len(key) > 0 && len(e.After) > 0 && bytes.Equal(e.Locator().AppendKey(nil, key), e.After.AppendKey(nil, key))
	switch {
	case e.Op == change.OpInsert && code.Duplicate && shared:
		return "the table may be shared, and the row that is in the way may be another source's", err
	case e.Op != change.OpInsert && !stays && (shared || source.Table.Merged || leg != nil && leg.OutlivesDeletes()):
		return "the table may be shared, and a row that should have gone would be taken for another source's", err
	}
	return "", err
}

func (w *worker) mayShare(ctx context.Context, t *change.Table) (bool, error) {
	if target, knows := w.target.(Sharer); knows {
		return target.MayShare(ctx, t)
	}
	return t.Merged, nil
}
