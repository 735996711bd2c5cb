package replicat

import (
	"context"
	"errors"
	"maps"
	"slices"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A worker applies batches over one connection.
type worker struct {
	*Replicat
	id int
	// These three belong to the crew, which changes target only while the worker is not busy.
	target   Target
	busy     bool
	outdated bool // what its connection knows of the catalog

	applied       trail.Commit // where the checkpoint is in this worker's turn
	changedSchema bool
	shaper
	exceptions map[*change.Table][]*change.Table
	// doomed is why the transaction in hand is to be set aside whole, if it is.
	doomed *recordError
	// exhausted is the last record whose RETRYOP has run out. It is met again once the transactions ahead of it are committed.
	exhausted trail.Position

	// The open transaction.
	rules      *rules
	tally      control.Tally
	conflicts  conflictLog
	changes    int64
	oldest     change.Timestamp // the source's time of its first transaction, if known
	scans      map[*change.Table]bool
	linked     bool // it has changed a table whose foreign keys the target enforces
	discarding bool // it has added to the discard file
}

// doing shows what the worker turns to, and returns what it was doing.
func (w *worker) doing(activity control.Activity) control.Activity {
	return w.gauges.worker(w.id, activity)
}

// A method is a way to apply changes, from the fastest.
type method uint8

const (
	folded  method = iota
	sifted         // see sift.go
	ordered        // one by one
)

// fallback is the method for changes that have failed folded.
func (w *worker) fallback() method {
	if w.rules.lenient {
		return sifted
	}
	return ordered
}

// final reports whether there is no point in trying err's batch another way.
func final(ctx context.Context, err error) bool {
	return err == nil || ctx.Err() != nil || retry.IsTransient(err) || errors.Is(err, ErrFenced) || errors.Is(err, errTaskDone)
}

// applyWhole applies whole transactions, which are next in the order of commits.
func (w *worker) applyWhole(ctx context.Context, b batch) error {
	return w.recoverFrom(ctx, b, w.transact(ctx, b, folded))
}

// recoverFrom takes the outcome of applying a batch folded. After a failure it applies
// it more carefully. If that fails too, it commits the transactions ahead of the culprit,
// and tries that alone.
func (w *worker) recoverFrom(ctx context.Context, b batch, err error) error {
	if !final(ctx, err) && !b.last().Op.ChangesSchema() && !isRuling(err) && !w.streams() {
		w.noteReplay(b, err)
		defer w.doing(w.doing(control.Replaying))
		if err := w.rollback(ctx); err != nil {
			return err
		}
		err = w.transact(ctx, b, w.fallback())
	}
	if final(ctx, err) {
		return err
	}
	first, last := b.entries[0].Serial, b.last().Serial
	if first == last {
		return w.settle(ctx, b, err)
	}
	if err := w.rollback(ctx); err != nil {
		return err
	}
	culprit := (first + last) / 2 // a deferred constraint fails at commit, naming no row
	if failure, ok := errors.AsType[*recordError](err); ok {
		culprit = failure.entry.Serial
	}
	rest := b.entries
	for _, limit := range []change.Serial{culprit, culprit + 1, last + 1} {
		n := slices.IndexFunc(rest, func(e *trail.Entry) bool { return e.Serial >= limit })
		if n < 0 {
			n = len(rest)
		}
		if n > 0 {
			if err := w.applyWhole(ctx, batchOf(rest[:n])); err != nil {
				return err
			}
		}
		rest = rest[n:]
	}
	return nil
}

// settle does what the rules say about one transaction that has failed, or explains why Replicat stops.
func (w *worker) settle(ctx context.Context, b batch, err error) error {
	defer func() { w.doomed = nil }()
	for tries := 0; !final(ctx, err); tries++ {
		if err := w.rollback(ctx); err != nil {
			return err
		}
		if !w.reconsider(ctx, err, b.entries, tries) {
			return w.explain(err, b.entries[0], b.last().CSN)
		}
		err = w.transact(ctx, b, w.fallback())
	}
	return err
}

func (w *worker) transact(ctx context.Context, b batch, m method) error {
	if err := w.begin(ctx); err != nil {
		return err
	}
	shaped, err := w.applyBatch(ctx, b, m)
	if err != nil {
		return err
	}
	return w.commitWhole(ctx, b, shaped)
}

// applyBatch applies runs of row changes, and the barriers between them. It returns the
// entries as they were shaped.
func (w *worker) applyBatch(ctx context.Context, b batch, m method) (entries []*trail.Entry, err error) {
	if w.doomed != nil {
		return nil, w.setAllAside(ctx, b)
	}
	if entries, err = w.shape(ctx, b); err != nil {
		return nil, err
	}
	err = w.expect(ctx, entries)
	for rest := entries; len(rest) > 0 && err == nil; {
		n := slices.IndexFunc(rest, func(e *trail.Entry) bool { return isBarrier(e.Op) })
		if n < 0 {
			n = len(rest)
		}
		if n > 0 {
			err = w.applyRows(ctx, rowsOf(rest[:n]), m, b.piece)
		} else {
			n, err = w.applyBarrier(ctx, rest)
		}
		rest = rest[n:]
	}
	return entries, err
}

// expect shows a stream the shaped entries that it is about to get.
func (w *worker) expect(ctx context.Context, entries []*trail.Entry) error {
	if stream := streamOf(w.target); stream != nil {
		return stream.Expect(ctx, entries)
	}
	return nil
}

// applyBarrier applies the first of the entries, and returns how many that took.
func (w *worker) applyBarrier(ctx context.Context, entries []*trail.Entry) (n int, err error) {
	e := entries[0]
	if e.Op == change.OpTruncate && !w.streams() {
		// Tables that refer to each other can be truncated only together.
		var tables []*change.Table
		for ; n < len(entries) && entries[n].Op == change.OpTruncate && entries[n].Serial == e.Serial; n++ {
			tables = append(tables, entries[n].Table)
		}
		err = w.target.Truncate(ctx, tables)
	} else {
		n, err = 1, w.applySingly(ctx, e)
	}
	if err != nil {
		return n, &recordError{entry: *e, err: err}
	}
	return n, nil
}

func (w *worker) applySingly(ctx context.Context, e *trail.Entry) error {
	if e.Op.ChangesSchema() {
		w.changedSchema = w.changedSchema || e.Op != change.OpSequences
		if err := w.noteSchemaChange(e); err != nil {
			return err
		}
	}
	if stream := streamOf(w.target); stream != nil {
		return w.sendBarrier(ctx, stream, e)
	}
	return w.target.ApplySchema(ctx, &e.Record)
}

// rowsOf returns the row changes among entries.
func rowsOf(entries []*trail.Entry) []*trail.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *trail.Entry) bool { return !e.Op.ChangesRow() })
}

func (w *worker) applyRows(ctx context.Context, rows []*trail.Entry, m method, piece bool) (err error) {
	p := plan{ordered: rows}
	if m != ordered {
		if p, err = w.plan(ctx, rows, m, piece); err != nil {
			return err
		}
	}
	return w.applyPlan(ctx, p)
}

func (w *worker) plan(ctx context.Context, rows []*trail.Entry, m method, piece bool) (plan, error) {
	if w.streams() {
		return plan{ordered: rows}, nil
	}
	p, err := w.makePlan(ctx, rows, piece, func(unit string) bool { return m == sifted || w.isTroubled(unit) })
	for _, t := range p.tables {
		if w.linked = w.linked || t.traits.Linked; t.traits.Scans {
			if w.scans == nil {
				w.scans = map[*change.Table]bool{}
			}
			w.scans[t.table] = true
		}
	}
	return p, err
}

func (w *worker) applyPlan(ctx context.Context, p plan) error {
	if len(p.sets) > 0 {
		if err := w.target.ApplySets(ctx, p.statements(w.Tuning.StatementRows)); err != nil {
			return err
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(p.sifted)) {
		if err := w.siftUnit(ctx, unit, p.sifted[unit]); err != nil {
			return err
		}
	}
	return w.applyInOrder(ctx, p.ordered)
}

// noteReplay counts a replay, and logs ever fewer of them.
func (w *worker) noteReplay(b batch, cause error) {
	var replays int64
	w.Monitor.Update(func(s *control.Status) { s.Replays++; replays = s.Replays })
	w.gauges.update(func(a *control.Apply) { a.ReplayCause = cause.Error() })
	if replays&(replays-1) == 0 {
		w.Log.Info(event.Replay, "Applying %s from %s one by one (replay %d), because together they gave: %v",
			human.Count(len(b.entries), "record"), w.Trail.Describe(b.entries[0].At), replays, cause)
	}
}
