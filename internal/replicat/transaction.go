package replicat

import (
	"cmp"
	"context"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/trail"
)

// commitGrace is how long a commit that is under way may outlast a STOP. With it, the
// position that a stopped group shows is exactly the target's.
const commitGrace = 2 * time.Second

func (w *worker) begin(ctx context.Context) error {
	w.tally.Reset()
	w.conflicts, w.oldest = conflictLog{}, 0
	w.rules, w.changes, w.scans, w.linked = w.latestRules.Load(), 0, nil, false
	return w.target.Begin(ctx)
}

// rollback is only for a transaction that is known not to have committed.
func (w *worker) rollback(ctx context.Context) error {
	if w.discarding {
		if err := w.discards.TakeBack(); err != nil {
			return err
		}
	}
	if w.discarding = false; w.changedSchema {
		defer w.forgetCatalog()
	}
	return w.target.Rollback(ctx)
}

// count notes the work of a batch that has been applied as the shaped entries.
func (w *worker) count(b batch, shaped []*trail.Entry) {
	w.changes += b.changes
	for i := 0; w.oldest == 0 && i < len(b.entries); i++ {
		w.oldest = b.entries[i].Time
	}
	w.sources, w.faults = nil, nil // they would keep the batch in memory
	for _, e := range shaped {
		if w.tally.Add(&e.Record); e.Last {
			w.tally.EndTransaction()
		}
		if (e.Op == change.OpUpdate || e.Op == change.OpDelete) && w.scans[e.Table] {
			w.tally.Of(e.Table).Scanned++
		}
	}
}

func (w *worker) commitWhole(ctx context.Context, b batch, shaped []*trail.Entry) error {
	w.count(b, shaped)
	if err := w.commit(ctx, b.end()); err != nil || !w.Task || b.last().Op != change.OpLoadDone {
		return err
	}
	return errTaskDone
}

func (w *worker) commit(ctx context.Context, to trail.Commit) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if w.discarding {
		if err := w.discards.Seal(to); err != nil {
			return err
		}
	}
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(commitGrace, cancel) })()
	if err := w.target.Commit(graceful, w.applied, to); err != nil {
		return err
	}
	if w.discarding {
		w.discards.Confirm()
	}
	if oldest := cmp.Or(w.oldest, to.Time); w.OnCommit != nil && to != w.applied && to.Time != 0 {
		w.OnCommit(min(oldest, to.Time))
	}
	w.applied, w.discarding = to, false
	w.conflicts.flush(w.Log)
	w.Monitor.Count(&w.tally)
	w.gauges.update(func(a *control.Apply) {
		a.Batches++
		a.Workers[w.id].Applied += w.changes
	})
	w.reached(to)
	return nil
}
