package replicat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/trail"
)

const (
	// redoLots is how many lots share a target transaction, as long as none fails.
	redoLots = 200
	// redoPiece is how many entries of one lot are in memory.
	redoPiece = 500
)

// A redo carries out one order about discards, on a worker that is alone.
type redo struct {
	*worker
	order DiscardOrder
	index *discard.Index
	rivals
	targets map[namedBy]*change.Table
	retried int
}

// A lot is entries that are retried together: one, or a transaction that was discarded whole.
type lot []*retryable

// A retryable is a pending entry, without its values.
type retryable struct {
	*discard.Item
	chosen bool
	place  place
	// table has the target's name, and is nil if no MAP leads there any more.
	table        *change.Table
	target       change.TableName
	marks, fears []rowKey
	// doubt is why the trail cannot show whether it has been overtaken.
	doubt string
}

type namedBy struct {
	source *change.Table
	target change.TableName
	rule   int
}

// obey leaves each entry's outcome in the discard file. An error other than an unreadDiscards ends the connection.
func (w *worker) obey(ctx context.Context, order DiscardOrder) error {
	index, err := w.discards.Index()
	if err != nil {
		return unreadDiscards{err}
	}
	defer index.Close()
	chosen := index.Select(func(it *discard.Item) bool { return it.State.Pending() && order.Covers(it.Number) })
	if len(chosen) == 0 || order.isWithdrawn() {
		return nil
	}
	if order.Forget {
		if err = w.discards.Note(chosen, discard.Forgotten, ""); err == nil {
			w.Log.Info(event.Discarded, "Marked %s as dealt with.", human.Count(len(chosen), "discard"))
		}
		return errors.Join(err, w.discards.Sync())
	}
	// The target has probably been mended, and no worker should remember it as it was.
	w.forgetCatalog()
	w.changedSchema = true
	r := &redo{worker: w, order: order, index: index, targets: map[namedBy]*change.Table{}}
	if err = r.run(ctx); err == nil {
		w.Log.Info(event.Discarded, "Retried and applied %s.", human.Count(r.retried, "discard"))
		err = w.discards.Sync()
	}
	return err
}

func (r *redo) run(ctx context.Context) error {
	lots, err := r.survey(ctx)
	if err != nil {
		return unreadDiscards{err}
	}
	for some := range slices.Chunk(lots, redoLots) {
		if r.order.isWithdrawn() {
			break
		}
		if done, err := r.settle(ctx, some); err != nil {
			return err
		} else if done {
			continue
		}
		for i := range some {
			if _, err := r.settle(ctx, some[i:i+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle applies those of the lots that may be, and notes why the others stay. If several
// fail together, it reports that they are not done.
func (r *redo) settle(ctx context.Context, lots []lot) (done bool, err error) {
	var free []lot
	verdicts := make([]verdict, len(lots))
	for i, l := range lots {
		if verdicts[i] = r.judge(l); verdicts[i].stays {
			r.hold(l)
		} else {
			free = append(free, l)
		}
	}
	failure, err := r.commitLots(ctx, free)
	if err != nil || failure != nil && len(lots) > 1 {
		return false, err
	}
	if failure != nil {
		r.hold(lots[0])
		verdicts[0].note = "it failed again: " + failure.Error()
	}
	for i, l := range lots {
		if v := verdicts[i]; v.note != "" && (v.state != l[0].State || v.note != l[0].Note) {
			if err := r.discards.Note(numbersOf(l), v.state, v.note); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func numbersOf(lots ...lot) (numbers []discard.Number) {
	for _, e := range slices.Concat(lots...) {
		numbers = append(numbers, e.Number)
	}
	return numbers
}

// commitLots applies all of the lots or none. The discard file names them, and the checkpoint's
// count of retries, before the commit that raises that count; so Open can tell whether it happened.
func (r *redo) commitLots(ctx context.Context, lots []lot) (failure, err error) {
	if len(lots) == 0 {
		return nil, nil
	}
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	r.rules = r.rules.withoutErrorRules()
	for i := 0; i < len(lots) && failure == nil; i++ {
		failure = r.applyLot(ctx, lots[i])
	}
	if failure == nil && r.discarding {
		failure = errors.New("a rule discards it")
	}
	stored, numbers := r.checkpoint().Skip, numbersOf(lots...)
	stored.Retries = r.checkpoint().Retries + 1
	if failure == nil {
		if err := r.target.SetSkip(ctx, stored); err != nil {
			return nil, err
		}
		if err := r.discards.Intend(numbers, stored.Retries); err != nil {
			return nil, err
		}
		r.discarding = true
		failure = r.commit(ctx, r.applied)
	}
	switch {
	case failure == nil:
		r.retried += len(numbers)
		return nil, r.save(func(c *Checkpoint) { c.Retries = stored.Retries })
	case final(ctx, failure):
		return nil, failure
	}
	return failure, r.rollback(ctx)
}

// withoutErrorRules keeps a record that fails again from being set aside again.
func (r *rules) withoutErrorRules() *rules {
	maps := slices.Clone(r.maps)
	for i := range maps {
		maps[i].Errors = nil
	}
	return newRules(maps, r.orders)
}

func (r *redo) applyLot(ctx context.Context, l lot) error {
	var piece []*trail.Entry
	for i, e := range l {
		if e.table == nil {
			return fmt.Errorf("no MAP sends entry %d to table %s any more", e.Number, e.target)
		}
		d, err := r.index.Load(e.Item)
		if err != nil {
			return err
		}
		d.Record.Table, d.Record.Loaded = e.table, false // the load is over
		piece = append(piece, &trail.Entry{Record: d.Record, At: d.At, First: d.First, Serial: d.Serial, Index: d.Index, XID: d.XID})
		if i+1 < len(l) && (len(piece) < redoPiece || d.Record.Op == change.OpTruncate) {
			continue
		}
		if r.ending = (trail.Entry{Record: change.Record{Time: d.Record.Time}, Serial: d.Serial, CSN: d.CSN}); d.Last {
			r.ending.At = d.At
		}
		b := batchOf(piece)
		shaped, err := r.applyBatch(ctx, b, ordered)
		if failure, named := errors.AsType[*recordError](err); named && len(l) > 1 {
			at := slices.IndexFunc(l, func(e *retryable) bool { return e.place.at == failure.entry.At })
			err = fmt.Errorf("entry %d of its transaction: %w", l[max(at, 0)].Number, err)
		}
		if err != nil {
			return err
		}
		r.count(b, shaped)
		piece = nil
	}
	return nil
}

// targetOf returns an entry's table under the name that it failed on, by the present rules.
func (r *redo) targetOf(d *discard.Entry) *change.Table {
	key := namedBy{d.Record.Table, d.Target, d.Rule}
	found, known := r.targets[key]
	if !known {
		for _, t := range r.targetsOf(d.Record.Table) {
			if t.Name == d.Target && (found == nil || t.Rule == d.Rule) {
				found = t
			}
		}
		r.targets[key] = found
	}
	return found
}
