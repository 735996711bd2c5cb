package replicat

import (
	"context"
	"slices"

	"strait/internal/control"
	"strait/internal/trail"
)

// Sifting finds the few bad rows among many. It applies a unit's changes as ever shorter
// runs, each folded by itself, so only the rows close to a bad one go one by one.
const (
	// waryRun is where it starts for a unit that had a bad row in its last batch.
	waryRun     = 1024
	siftingWays = 8
	shortestRun = 24
)

// siftUnit applies all of a plan's changes to one unit, in the worker's turn.
func (w *worker) siftUnit(ctx context.Context, unit string, entries []*trail.Entry) error {
	length := len(entries)
	if w.isTroubled(unit) {
		length = waryRun
	}
	clean, err := w.siftRuns(ctx, entries, length)
	if clean {
		w.troubled.Delete(unit)
	} else {
		w.troubled.Store(unit, nil)
	}
	return err
}

func (w *worker) isTroubled(unit string) bool {
	_, troubled := w.troubled.Load(unit)
	return troubled
}

// siftRuns reports whether every run could be applied folded.
func (w *worker) siftRuns(ctx context.Context, entries []*trail.Entry, length int) (clean bool, err error) {
	clean = true
	for run := range slices.Chunk(entries, length) {
		done, err := w.tryFolded(ctx, run)
		switch clean = clean && done; {
		case done || err != nil:
		case len(run) <= shortestRun:
			was := w.doing(control.Replaying)
			err = w.applyInOrder(ctx, run)
			w.doing(was)
		default:
			_, err = w.siftRuns(ctx, run, max(shortestRun, (len(run)+siftingWays-1)/siftingWays))
		}
		if err != nil {
			return false, err
		}
	}
	return clean, nil
}

// tryFolded leaves the target as it was, unless it succeeds.
func (w *worker) tryFolded(ctx context.Context, run []*trail.Entry) (done bool, err error) {
	p, err := w.makePlan(ctx, run, true, func(string) bool { return false })
	if err != nil || len(p.ordered)+len(p.sifted) > 0 {
		return false, err
	}
	if len(p.sets) == 0 {
		return true, nil
	}
	if err := w.target.Savepoint(ctx); err != nil {
		return false, err
	}
	if err = w.target.ApplySets(ctx, p.statements(w.Tuning.StatementRows)); final(ctx, err) {
		return err == nil, err
	}
	return false, w.undo(ctx, err)
}

// undo returns to the savepoint after an error. Some errors take the savepoint with
// them, and then say more than Undo's does.
func (w *worker) undo(ctx context.Context, cause error) error {
	err := w.target.Undo(ctx)
	if final(ctx, err) {
		return err
	}
	return cause
}
