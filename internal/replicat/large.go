package replicat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A largeTransaction is applied piece by piece as it is read, so its size does not
// matter. It is committed whole, unless SplitRecords says otherwise, its DDL commits, or it goes to a stream.
type largeTransaction struct {
	*worker
	feed *feed

	first, latest trail.Entry
	records       int64 // read from the trail, whether they are mapped or not
	announced     bool
	uncommitted   int64 // changes
	// sample has a row change, whose rules stand for the whole transaction's.
	sample []*trail.Entry
}

// applyLarge applies the feed's next transaction. A bulky one is large in bytes.
func (w *worker) applyLarge(ctx context.Context, f *feed, bulky bool) error {
	w.gauges.reader(control.FeedingLarge)
	defer func() { w.doomed, w.ending = nil, trail.Entry{} }()
	var l *largeTransaction
	var err error
	for tries := 0; ; tries++ {
		l = &largeTransaction{worker: w, feed: f}
		err = l.apply(ctx)
		w.gauges.released(l.uncommitted, 0)
		if w.streams() && retry.IsTransient(err) && !errors.Is(err, ErrOutdated) {
			err = l.noteLoss(err)
		}
		if !errors.As(err, new(*control.RecordError)) || !w.reconsider(ctx, err, l.sample, tries) {
			break
		}
		if w.doomed != nil && w.applied.Beyond > 0 {
			w.Log.Warn(event.Discarded, "The transaction at %s cannot be set aside whole, since its first %s records are committed. Only the rest are set aside.",
				w.Trail.Describe(l.first.At), withCommas(w.applied.Beyond))
		}
		if err := f.reader.Rewind(); err != nil {
			return err
		}
	}
	w.gauges.update(func(a *control.Apply) {
		if a.LargeRecords = 0; bulky && !l.announced {
			a.Bulky++
		}
	})
	switch {
	case errors.Is(err, errAbandoned):
		if l.announced {
			w.Log.Info(event.Abandoned, "The large transaction (XID: %d) has no commit in the trail, and is rolled back. "+
				"If it committed on the source, it follows again.", l.first.XID)
		}
		return w.rollback(ctx)
	case err == nil:
		if w.pace = (pace{}); l.announced {
			w.Log.Info(event.LargeCompleted, "Large transaction completed. Total records: %s.", withCommas(l.records))
		}
	}
	return err
}

// noteLoss is for a stream's transaction that has been lost, perhaps to its time limit. It returns
// the cause, unless another try would be no shorter and there have been enough.
func (l *largeTransaction) noteLoss(cause error) error {
	if l.doomed == nil {
		l.pace.failed(l.records - l.applied.Beyond)
		return cause
	}
	if l.doomed.response.Action != mapping.TransException {
		return cause
	}
	if l.pace.undividedLosses++; l.pace.undividedLosses < mostUndividedLosses {
		return cause
	}
	return fmt.Errorf("the exceptions of the transaction at %s must be sent together, and the target has dropped them %d times, "+
		"as it does if they take too long: %s. Use TRANSDISCARD or EXCEPTION in place of TRANSEXCEPTION, and start again",
		l.Trail.Describe(l.first.At), mostUndividedLosses, cause.Error())
}

func (l *largeTransaction) apply(ctx context.Context) error {
	if err := l.passApplied(ctx); err != nil {
		return err
	}
	// Expressions, discards and events may need the CSN and the time, which only the commit is sure to have.
	if rules := l.latestRules.Load(); rules.shapes || rules.lenient || l.streams() {
		if err := l.awaitEnding(ctx); err != nil {
			return err
		}
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	for {
		piece, err := l.readPiece(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		if err := l.applyPiece(ctx, piece); err != nil {
			return l.fail(ctx, err)
		}
		if l.latest.Op.ChangesSchema() {
			if err := l.applyStep(ctx); err != nil {
				return err
			}
		}
		if l.latest.Last {
			return l.fail(ctx, l.commit(ctx, endOf(&l.latest)))
		}
		if l.splitsHere() {
			err = l.split(ctx, l.records, "MAXTRANSOPS or SPLIT_TRANS_RECS")
		} else if l.streams() && l.doomed == nil {
			err = l.split(ctx, l.records, "its size")
		}
		if err != nil {
			return err
		}
		l.pace.succeeded(time.Since(began))
	}
}

// awaitEnding sets ending, which says that the transaction's commit is in the trail.
func (l *largeTransaction) awaitEnding(ctx context.Context) (err error) {
	switch {
	case l.ending.Last:
	case l.latest.Last:
		l.ending = l.latest
	default:
		l.ending, err = l.feed.awaitCommit(ctx)
	}
	return err
}

// read takes the transaction's next record into latest. It waits for one only if told to.
func (l *largeTransaction) read(ctx context.Context, wait bool) error {
	err := l.feed.next(&l.latest)
	for wait && errors.Is(err, trail.ErrCaughtUp) {
		if err = l.feed.wait(ctx); err == nil {
			err = l.feed.next(&l.latest)
		}
	}
	if err != nil {
		return err
	}
	if l.records++; l.records == 1 {
		l.first = l.latest
	}
	if eager := int64(l.Tuning.EagerSize); l.records == eager+1 && !l.latest.Loaded {
		l.announced = true
		l.gauges.update(func(a *control.Apply) { a.Large++ })
		l.Log.Info(event.LargeTransaction, "Processing transaction (XID: %d, Seqno: %d, RBA: %d) larger than eager size (%s).",
			l.first.XID, l.first.At.Seqno, l.first.At.RBA, withCommas(eager))
	}
	return nil
}

// passApplied passes over the records that were committed before a restart. They are
// those of the copy that has a commit, which abandoned ones may precede.
func (l *largeTransaction) passApplied(ctx context.Context) (err error) {
	for l.records < l.applied.Beyond {
		if err := l.read(ctx, true); err != nil {
			return err
		}
		if l.latest.Last {
			return fmt.Errorf("the checkpoint says that %d records of the transaction at %s are applied, and more are to come, but it has %d. "+
				"Restore the trail that goes with the checkpoint", l.applied.Beyond, l.Trail.Describe(l.first.At), l.records)
		}
	}
	if l.records == 0 {
		return nil
	}
	if err = l.awaitEnding(ctx); err == nil {
		l.Log.Info(event.Repositioning, "Going on at record %s of the transaction at %s.", withCommas(l.records+1), l.Trail.Describe(l.first.At))
	}
	return err
}

// readPiece reads up to the limits of a batch, or as far as the trail goes if that is
// far enough to be worth applying. A change of schema ends the piece, and is left in latest.
func (l *largeTransaction) readPiece(ctx context.Context) (batch, error) {
	eager := l.Tuning.EagerSize
	limit := size{l.pace.limit(max(l.Tuning.BatchRecords, eager+1)), min(l.Tuning.BatchBytes, l.Tuning.Pool/4)}
	b := batch{piece: true}
	for {
		if err := l.read(ctx, len(b.entries) <= eager); errors.Is(err, trail.ErrCaughtUp) {
			return b, nil
		} else if err != nil {
			return b, err
		}
		if l.latest.Op.ChangesSchema() {
			return b, nil
		}
		b.add(&l.latest, l.feed.routes)
		// The tables of one TRUNCATE stay together.
		if l.latest.Last || l.latest.Op != change.OpTruncate && (l.splitsHere() || len(b.entries) >= limit.records || b.bytes >= limit.bytes) {
			return b, nil
		}
	}
}

func (l *largeTransaction) applyPiece(ctx context.Context, b batch) (err error) {
	l.gauges.received(&b)
	l.uncommitted += b.changes
	defer l.gauges.released(0, b.bytes)
	l.gauges.update(func(a *control.Apply) { a.LargeRecords = l.records })
	if len(b.entries) == 0 {
		return nil
	}
	if l.sample == nil && b.entries[0].Op.ChangesRow() {
		l.sample = []*trail.Entry{new(*b.entries[0])}
	}
	var shaped []*trail.Entry
	if l.rules.lenient || l.streams() { // sifting needs the one savepoint for itself, and a stream has none
		shaped, err = l.applyBatch(ctx, b, sifted)
	} else {
		shaped, err = l.applyFoldedOrNot(ctx, b)
	}
	l.count(b, shaped)
	return err
}

func (l *largeTransaction) applyFoldedOrNot(ctx context.Context, b batch) ([]*trail.Entry, error) {
	if err := l.target.Savepoint(ctx); err != nil {
		return nil, err
	}
	shaped, err := l.applyBatch(ctx, b, folded)
	if final(ctx, err) {
		return shaped, err
	}
	l.noteReplay(b, err)
	defer l.doing(l.doing(control.Replaying))
	if err := l.undo(ctx, err); err != nil {
		return nil, err
	}
	return l.applyBatch(ctx, b, ordered)
}

// splitsHere reports whether the records so far should be committed. Foreign keys that
// the target enforces may hold only at the transaction's end. A restart would
// not know that the rest of a doomed one is to be set aside too.
func (l *largeTransaction) splitsHere() bool {
	n := int64(l.Tuning.SplitRecords)
	return n > 0 && l.records-l.applied.Beyond >= n && !l.linked && l.doomed == nil && !l.latest.Loaded && l.latest.Op.ChangesRow()
}

// split commits the first records, once the rest are sure to follow.
func (l *largeTransaction) split(ctx context.Context, records int64, cause string) error {
	if err := l.awaitEnding(ctx); err != nil {
		return err
	}
	to := l.applied
	to.Beyond = records
	if err := l.commit(ctx, to); err != nil {
		return l.fail(ctx, fmt.Errorf("%w, after record %d, where %s splits it", err, records, cause))
	}
	l.gauges.released(l.uncommitted, 0)
	l.uncommitted = 0
	return l.begin(ctx)
}

// fail explains an error of the target's. The CSN is in the commit record, and if
// there turns out to be none, this was no failure.
func (l *largeTransaction) fail(ctx context.Context, err error) error {
	if final(ctx, err) {
		return err
	}
	if err := l.rollback(ctx); err != nil {
		return err
	}
	if readErr := l.awaitEnding(ctx); errors.Is(readErr, errAbandoned) {
		return readErr
	} else if readErr != nil {
		return errors.Join(l.explain(err, &l.first, "unknown"), readErr)
	}
	return l.explain(err, &l.first, l.ending.CSN)
}
