package replicat

import (
	"bytes"
	"context"
	"fmt"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/trail"
)

// mend does what HANDLECOLLISIONS and INSERTMISSINGUPDATES ask about a refused change.
// It returns the refusal that still stands, if one does.
func (w *worker) mend(ctx context.Context, e *trail.Entry, refusal error) (standing, err error) {
	code, _ := codeOf(refusal)
	collides := w.handlesCollisions(e.Table) || w.rule(e).OverrideDuplicates && e.Op == change.OpInsert
	insertsMissing := w.rule(e).InsertMissingUpdates && e.Op == change.OpUpdate && code.NoRow
	if !insertsMissing && (!collides || !code.NoRow && !code.Duplicate) {
		return refusal, nil
	}
	row := e.After.Over(e.Before)
	insert, overwrite := recast(e, change.OpInsert, nil, row), recast(e, change.OpUpdate, nil, row)
	var attempts [][]*trail.Entry // the first that succeeds settles it
	switch keyed := len(e.Table.Key) > 0; {
	case code.Duplicate && keyed && e.Op == change.OpInsert:
		attempts = append(attempts, []*trail.Entry{overwrite})
	case code.Duplicate && movesKey(e):
		attempts = append(attempts, []*trail.Entry{recast(e, change.OpDelete, e.Before, nil), overwrite})
	case code.Duplicate:
		return refusal, nil // of some other unique value, whose row is not this one
	case insertsMissing || movesKey(e):
		if row.Complete() {
			attempts = append(attempts, []*trail.Entry{insert})
		} else {
			refusal = fmt.Errorf("%w, and the log does not have all of its columns to insert it from. For later changes: ADD TRANDATA %s ALLCOLS", refusal, e.Table.From)
		}
		if collides && movesKey(e) {
			attempts = append(attempts, []*trail.Entry{overwrite})
		}
	default:
		attempts = append(attempts, nil) // the row is gone already
	}
	for _, changes := range attempts {
		if standing, err = w.attempt(ctx, changes); standing == nil {
			w.noteCollision(e, refusal)
			return nil, err
		}
		// Any other objection is to the row's values, and says more than the collision.
		if code, _ := codeOf(standing); !code.NoRow && !code.Duplicate {
			return standing, nil
		}
	}
	return refusal, nil
}

func (w *worker) attempt(ctx context.Context, changes []*trail.Entry) (refusal, err error) {
	if len(changes) > 0 {
		_, refusal, err = w.try(ctx, changes...)
	}
	return refusal, err
}

func movesKey(e *trail.Entry) bool {
	key := e.Table.Key
	return e.Op == change.OpUpdate && len(key) > 0 && len(e.Before) > 0 &&
		!bytes.Equal(e.Before.AppendKey(nil, key), e.After.Over(e.Before).AppendKey(nil, key))
}

func (w *worker) noteCollision(e *trail.Entry, refusal error) {
	w.tally.Of(e.Table).AddCollision(e.Op)
	if n, logged := w.collisions.next(); logged {
		w.Log.Warn(event.Collision, "Collision %d, handled: cannot %s, at %s: %v.", n, describe(e), w.Trail.Describe(e.At), refusal)
	}
}
