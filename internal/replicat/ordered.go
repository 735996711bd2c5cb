package replicat

import (
	"context"
	"errors"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// longestStride is the most rows that are applied again when the one after them is refused.
const longestStride = 1024

// applyInOrder applies changes one by one. This is the only path on which rules for errors act.
func (w *worker) applyInOrder(ctx context.Context, entries []*trail.Entry) error {
	stride := len(entries)
	if w.rules.lenient {
		stride = longestStride
	}
	for len(entries) > 0 {
		run := entries[:min(stride, len(entries))]
		if w.faults != nil {
			if i := slices.IndexFunc(run, func(e *trail.Entry) bool { return w.faults[e] != nil }); i >= 0 {
				run = run[:i]
			}
		}
		done, refusal, err := w.applyExamined(ctx, run)
		if err != nil {
			return err
		}
		if entries = entries[done:]; refusal == nil && len(entries) > 0 {
			refusal = w.faults[entries[0]]
		}
		if refusal == nil {
			stride = max(stride, min(2*stride, longestStride))
			continue
		}
		if err := w.remedy(ctx, entries[0], refusal); err != nil {
			return err
		}
		entries, stride = entries[1:], max(done, 1)
	}
	return nil
}

// applyRun applies changes up to one that is refused, after which the transaction can go on.
func (w *worker) applyRun(ctx context.Context, run []*trail.Entry) (done int, refusal, err error) {
	if len(run) == 0 {
		return 0, nil, nil
	}
	if done, refusal, err = w.try(ctx, run...); refusal == nil || done == 0 || w.streams() {
		return done, refusal, err
	}
	if n, err := w.target.ApplyRows(ctx, run[:done]); err != nil {
		return 0, nil, &recordError{entry: *run[n], err: err}
	}
	return done, refusal, nil
}

// try applies all of the changes. If rules may have a say about the one that fails, it
// applies none, and returns that one's index and refusal. A stream keeps those before it.
func (w *worker) try(ctx context.Context, entries ...*trail.Entry) (done int, refusal, err error) {
	if w.rules.lenient {
		if err := w.target.Savepoint(ctx); err != nil {
			return 0, nil, err
		}
	}
	if done, err = w.applyEach(ctx, entries); err == nil {
		return done, nil, nil
	}
	refusal, err = w.takeBack(ctx, entries[done], err)
	return done, refusal, err
}

// takeBack returns to the savepoint after an entry's failure, if that is one for the rules.
func (w *worker) takeBack(ctx context.Context, e *trail.Entry, failure error) (refusal, err error) {
	if _, ruled := codeOf(failure); ruled && w.rules.lenient && !final(ctx, failure) {
		if err = w.undo(ctx, failure); err == nil {
			return failure, nil
		}
		failure = err
	}
	return nil, &recordError{entry: *e, err: failure}
}

// codeOf reports whether an error is about one record, and so may come before the rules.
func codeOf(err error) (code mapping.ErrorCode, ruled bool) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code, true
	}
	if fault, ok := errors.AsType[*expr.Fault](err); ok {
		return mapping.ErrorCode{Number: fault.Number}, true
	}
	return mapping.ErrorCode{NoRow: true}, errors.Is(err, ErrNoRow)
}

// recast returns another change to an entry's table, from the same place in the trail.
func recast(e *trail.Entry, op change.Op, before, after change.Row) *trail.Entry {
	other := *e
	other.Op, other.Before, other.After, other.Attrs = op, before, after, nil
	return &other
}

// applyEach is Target.ApplyRows for any kind of target. The entries come from w.sources.
func (w *worker) applyEach(ctx context.Context, entries []*trail.Entry) (int, error) {
	if stream := streamOf(w.target); stream != nil {
		return w.send(ctx, stream, entries)
	}
	return w.target.ApplyRows(ctx, entries)
}
