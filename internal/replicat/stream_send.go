package replicat

import (
	"context"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/trail"
)

// Nothing is folded for a stream, so larger batches would only take memory, and bring its
// transactions closer to their time limit.
const (
	streamBatch = 8 << 20
	// StreamPool is the most of its pool that a Replicat uses for a stream.
	StreamPool = 3 * streamBatch
)

// streamOf returns nil for a database.
func streamOf(t Target) Stream {
	if s, ok := t.(*streamTarget); ok {
		return s.Stream
	}
	return nil
}

func (w *worker) streams() bool { return streamOf(w.target) != nil }

// suitStream fits the run to a stream, before anything is read.
func (r *Replicat) suitStream() {
	r.mu.Lock()
	r.streaming = true
	r.setRules(r.latestRules.Load().orders)
	r.mu.Unlock()
	r.tuner = tuner{workers: 1, fewest: 1, most: 1}
	r.Tuning.BatchBytes, r.Tuning.Pool = min(r.Tuning.BatchBytes, streamBatch), min(r.Tuning.Pool, StreamPool)
	r.gauges.update(func(a *control.Apply) { a.MostWorkers, a.PoolSize = 1, int64(r.Tuning.Pool) })
}

// send returns how many of the entries the stream has taken.
func (w *worker) send(ctx context.Context, stream Stream, entries []*trail.Entry) (int, error) {
	var ending *trail.Entry
	for i, e := range entries {
		if i == 0 || e.Table != entries[i-1].Table {
			w.warnOfSharedKeys(e.Table)
		}
		if ending == nil || ending.Serial != e.Serial {
			ending = w.endingOf(e.Serial)
		}
		if err := stream.Send(ctx, e, ending); err != nil {
			return i, err
		}
	}
	return len(entries), nil
}

// warnOfSharedKeys does so when a second table is sent under one name, unless both rules have chosen their keys.
func (w *worker) warnOfSharedKeys(t *change.Table) {
	s := w.target.(*streamTarget)
	first := s.firsts[t.Name]
	if first == nil {
		s.firsts[t.Name] = t
		return
	}
	chosen := func(t *change.Table) bool { return len(t.Key) == 0 || len(s.maps[t.Rule].Shape.Key) > 0 }
	if first.Source.Family() == t.Source.Family() || chosen(first) && chosen(t) {
		return
	}
	if _, logged := w.noted.LoadOrStore(t.Name, nil); !logged {
		w.Log.Warn(event.Parameter, "Tables %s and %s are both sent to %s, and rows with the same key in each are one row to consumers. To tell them apart, "+
			"put a constant into each MAP's key, as in COLMAP (USEDEFAULTS, region = 'eu'), KEYCOLS (region, id). If keys never repeat, KEYCOLS alone ends this warning.",
			first.From, t.From, t.Name)
	}
}

// sendBarrier passes on what consumers can use of a record that is no row change.
func (w *worker) sendBarrier(ctx context.Context, stream Stream, e *trail.Entry) error {
	switch e.Op {
	case change.OpTruncate, change.OpLoadBegin, change.OpLoadEnd:
		_, err := w.send(ctx, stream, []*trail.Entry{e})
		return err
	case change.OpAlter:
		a, err := e.Alteration()
		if err != nil {
			return err
		}
		if a.Drop || a.Name() != a.Table {
			stream.Retire(a.Table)
		}
		if len(w.targetsOf(&change.Table{Name: a.Table})) > 0 {
			w.warnOfUnsent(a)
		}
	}
	return nil
}

// warnOfUnsent names the changes of schema that leave consumers with rows that the source no longer has there.
func (w *worker) warnOfUnsent(a *change.Alteration) {
	switch {
	case a.Drop:
		w.Log.Warn(event.DDL, "Table %s has been dropped. No event says so, and consumers keep its rows.", a.Table)
	case a.Name() != a.Table:
		w.Log.Warn(event.DDL, "Table %s is now %s. No event says so, and consumers keep its rows under the old name. To send them under the new one: strait reload %[2]s", a.Table, a.Name())
	case len(a.Removed) > 0:
		w.Log.Warn(event.DDL, "Table %s has lost a partition. No event says so, and consumers keep its rows.", a.Table)
	}
}
