package replicat

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"strait/internal/change"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A dwindling counts events of which ever fewer are logged.
type dwindling struct{ atomic.Int64 }

func (d *dwindling) next() (n int64, logged bool) {
	n = d.Add(1)
	return n, n <= 10 || n&(n-1) == 0
}

// remedy does what the rules say about a refused change. An error means that its
// transaction cannot go on.
func (w *worker) remedy(ctx context.Context, e *trail.Entry, refusal error) (err error) {
	source, _ := w.origin(e)
	fault := w.faults[e] != nil
	for tries := 0; ; tries++ {
		if !fault && !errors.As(refusal, new(mismatch)) {
			if refusal, err = w.mend(ctx, e, refusal); refusal == nil {
				return err
			}
		}
		failure := &recordError{entry: *e, err: refusal, response: w.response(source, refusal)}
		if fault {
			failure.entry = *source
		}
		switch failure.response.Action {
		case mapping.Ignore, mapping.Discard, mapping.Exception:
			w.tally.Remove(&e.Record)
			return w.setAside(ctx, source, failure.response.Action, refusal)
		case mapping.RetryOp:
			if !fault && w.streams() { // its transaction would time out during the waits
				failure.response.Action = mapping.TransAbort
				return failure
			}
			if fault || tries >= failure.response.Retries || w.exhausted == source.At {
				w.exhausted = source.At
				return w.passOver(ctx, e, source, failure)
			}
		default:
			return w.passOver(ctx, e, source, failure)
		}
		if err := w.pause(ctx, failure, tries); err != nil {
			return err
		}
		if _, refusal, err = w.applyExamined(ctx, []*trail.Entry{e}); refusal == nil {
			return err
		}
	}
}

// response returns the rule for a source entry's refusal. Each row of a load counts as a transaction.
func (w *worker) response(source *trail.Entry, refusal error) mapping.ErrorRule {
	code, _ := codeOf(refusal)
	rules := w.rule(source).Errors
	response := rules.For(append(code.Codes(), mapping.DefaultCode)...)
	if (response.Action == mapping.Exception || response.Action == mapping.TransException) && len(w.exceptionsFor(source)) == 0 {
		if response = rules.For(mapping.FallbackCode); response.Action == mapping.Exception || response.Action == mapping.TransException {
			response.Action = mapping.Abend
		}
	}
	if source.Loaded {
		response.Action = forOneRecord(response.Action)
	}
	return response
}

func forOneRecord(action mapping.Action) mapping.Action {
	switch action {
	case mapping.TransDiscard:
		return mapping.Discard
	case mapping.TransException:
		return mapping.Exception
	}
	return action
}

func (w *worker) pause(ctx context.Context, failure *recordError, tries int) error {
	w.Log.Warn(event.DatabaseError, "Cannot %s, at %s: %v. Trying again in %v (%d of %d).",
		describe(&failure.entry), w.Trail.Describe(failure.entry.At), failure.err, failure.response.Delay, tries+1, failure.response.Retries)
	return retry.Sleep(ctx, failure.response.Delay)
}

// setAside ignores, discards or reroutes a source entry.
func (w *worker) setAside(ctx context.Context, source *trail.Entry, action mapping.Action, refusal error) error {
	_, ending := w.origin(source)
	code, _ := codeOf(refusal)
	switch counts := w.tally.Of(source.Table); {
	case action == mapping.Ignore:
		counts.Ignored++
		return nil
	case action == mapping.Exception && source.Op.ChangesRow() && len(w.exceptionsFor(source)) > 0:
		counts.Exceptions++
		return w.reroute(ctx, source, ending, refusal)
	default:
		counts.Discards++
	}
	d := discard.Entry{
		Serial: source.Serial, CSN: ending.CSN, XID: source.XID, First: source.First, Last: source.At == ending.At, File: w.Trail.File(source.At.Seqno), At: source.At,
		Index: source.Index, Target: source.Table.Name, Rule: source.Table.Rule, Code: code, Error: refusal.Error(), Record: source.Record, Whole: w.doomed != nil,
	}
	d.Record.Table, d.Record.Time, w.discarding = source.Table.Source, ending.Time, true
	if err := w.discards.Add(&d); err != nil {
		return &recordError{entry: *source, err: fmt.Errorf("%s; and it cannot be discarded: %w", d.Error, err)}
	}
	if n, logged := w.discarded.next(); logged {
		w.Log.Warn(event.Discarded, "Discarded (%d in this run): cannot %s, at %s: %v. See strait discards.", n, describe(source), w.Trail.Describe(source.At), refusal)
	}
	return nil
}

// exceptionsFor returns the tables that take a source entry if it fails.
func (w *worker) exceptionsFor(source *trail.Entry) []*change.Table {
	tables, known := w.exceptions[source.Table]
	if !known {
		if tables = w.site.Maps.Exceptions(w.site.Source.DefaultSchema, source.Table.Source, source.Table.Rule); w.exceptions == nil {
			w.exceptions = map[*change.Table][]*change.Table{}
		}
		w.exceptions[source.Table] = tables
	}
	return tables
}

// reroute applies a source entry through its exceptions mappings, whose own errors stop Replicat.
func (w *worker) reroute(ctx context.Context, source, ending *trail.Entry, refusal error) error {
	header := headerOf(source, ending)
	header.Failure = failureOf(refusal)
	for _, table := range w.exceptionsFor(source) {
		e := *source
		e.Table, e.Attrs = table, source.Attrs.Without(change.AttrCascades)
		var results []change.Record
		leg, err := w.leg(ctx, table)
		if err == nil {
			results, err = leg.Apply(nil, &e.Record, &header)
		}
		for i := 0; i < len(results) && err == nil; i++ {
			result := e
			result.Record = results[i]
			_, err = w.applyEach(ctx, []*trail.Entry{&result})
			w.tally.Add(&result.Record)
		}
		if err != nil {
			return &recordError{entry: e, err: fmt.Errorf("%w; it is the exception for table %s, where: %s", err, source.Table.Name, refusal.Error())}
		}
	}
	return nil
}

func failureOf(refusal error) *expr.Failure {
	code, _ := codeOf(refusal)
	f := &expr.Failure{Number: code.Number, SQLState: code.SQLState, Message: refusal.Error(), Type: "DB"}
	switch {
	case errors.As(refusal, new(*expr.Fault)):
		f.Type = "MAP"
	case code.NoRow:
		f.Number, f.SQLState = 1403, "02000"
	case code.Duplicate && f.Number == 0:
		f.Number = 1
	}
	return f
}

// reconsider says whether to apply a transaction again that has failed and been rolled back.
// If it is to be set aside whole, that is what the next attempt does. entries are some of it.
func (w *worker) reconsider(ctx context.Context, err error, entries []*trail.Entry, tries int) (again bool) {
	failure, named := errors.AsType[*recordError](err)
	if refusal, ruled := errors.AsType[*Refusal](err); !named && ruled { // a deferred constraint
		for _, e := range entries {
			if e.Op.ChangesRow() && !e.Loaded && failure == nil {
				failure = &recordError{entry: *e, err: refusal, response: w.response(e, refusal)}
			}
		}
	}
	if failure == nil || w.doomed != nil {
		return false
	}
	switch failure.response.Action {
	case mapping.TransAbort:
		return tries < failure.response.Retries && w.pause(ctx, failure, tries) == nil
	case mapping.TransDiscard, mapping.TransException:
		w.doomed = failure
		return true
	}
	return false
}

// setAllAside is how a doomed transaction's entries are applied. One without an
// exceptions mapping is discarded, so that none is lost.
func (w *worker) setAllAside(ctx context.Context, b batch) error {
	w.sources = b.entries
	for _, e := range b.entries {
		if !e.Op.ChangesRow() && e.Op != change.OpTruncate {
			continue
		}
		refusal := w.doomed.err
		if e.At != w.doomed.entry.At {
			refusal = fmt.Errorf("its transaction failed at %s: %w", w.Trail.Describe(w.doomed.entry.At), refusal)
		}
		if err := w.setAside(ctx, e, forOneRecord(w.doomed.response.Action), refusal); err != nil {
			return err
		}
	}
	return nil
}
