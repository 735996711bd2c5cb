package replicat

import (
	"context"
	"errors"

	"strait/internal/trail"
)

// Neither takes anything from the feed: the transaction is the next to be read.
var (
	errLarge    = errors.New("the next transaction has too many records for a batch, or must be applied step by step")
	errOutgrown = errors.New("the next transaction takes more memory than was set aside")
)

// A gatherer cuts a feed into batches of whole transactions.
type gatherer struct {
	*feed
	// mostRecords is what a transaction may have, unless it is part of a load.
	mostRecords int
	// orders are looked at between batches, and at least twice a second while there are none.
	orders chan queuedOrder
	gate   *gate
	// failure ended the last batch, and is reported in place of the next.
	failure error
	// lastRecords is the size of the last batch.
	lastRecords int
}

// gather returns as many transactions as are waiting, until they reach the limit, and
// waits only if there are none. The first may take up to room bytes. It reports
// whether the batch is full, or ended where the trail did.
func (g *gatherer) gather(ctx context.Context, limit size, room int) (whole batch, full bool, err error) {
	if g.failure != nil {
		return whole, false, g.failure
	}
	if len(g.orders) > 0 {
		return whole, false, errOrdered
	}
	var b batch
	var e trail.Entry
	records := 0 // of the open transaction
	// stop leaves the open transaction for the next call.
	stop := func(cause error) (batch, bool, error) {
		if records > 0 {
			if err := g.reader.Rewind(); err != nil {
				return batch{}, false, err
			}
		}
		if len(whole.entries) == 0 {
			return batch{}, false, cause
		}
		b.cutTo(whole)
		g.lastRecords = len(whole.entries)
		return whole, !errors.Is(cause, trail.ErrCaughtUp), nil
	}
	for {
		switch err := g.next(&e); {
		case errors.Is(err, errAbandoned):
			b.cutTo(whole)
			records = 0
			continue
		case errors.Is(err, trail.ErrCaughtUp) && len(whole.entries) > 0:
			return stop(err)
		case errors.Is(err, trail.ErrCaughtUp) && len(g.orders) > 0:
			return stop(errOrdered)
		case errors.Is(err, trail.ErrCaughtUp):
			if err := g.wait(ctx); err != nil {
				return batch{}, false, err
			}
			continue
		case err != nil:
			g.failure, records = err, 0
			return stop(err)
		}

		if records++; e.First && g.gate.bars(e.Serial) {
			return stop(errGated)
		}
		if records > g.mostRecords && !e.Loaded || isStepwise(&e.Record) {
			return stop(errLarge)
		}
		if e.First && e.Op.ChangesSchema() && len(whole.entries) > 0 {
			return stop(nil) // a change of schema is a batch by itself
		}
		if b.add(&e, g.routes); b.bytes > room || b.bytes > limit.bytes && len(whole.entries) > 0 {
			return stop(errOutgrown)
		}
		if e.Last {
			// If another transaction like this one would not fit, reading it is wasted.
			next := b.bytes + (b.bytes - whole.bytes)
			if whole, records = b, 0; len(b.entries) >= limit.records || next > limit.bytes || e.Op.ChangesSchema() {
				return stop(nil)
			}
		}
	}
}
