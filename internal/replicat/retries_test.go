package replicat_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
)

// waits counts the pauses before another try.
func (r *rig) waits() (n int) {
	for _, e := range r.events {
		if strings.Contains(e.Text, "Trying again in") {
			n++
		}
	}
	return n
}

func poisoned() *change.Record {
	return &change.Record{Op: change.OpInsert, Table: plain, After: texts("4", "", poison)}
}

func TestRetryOpTriesAsOftenAsItIsTold(t *testing.T) {
	r := newRig(t)
	r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.RetryOp, Retries: 3}}
	r.commitInserts("1")
	r.commitInserts("1")
	r.commitInserts("2")
	if err := r.run(tuning(100)); !errors.Is(err, errDuplicate) || r.waits() != 3 || r.target.checkpoint.Serial != 1 {
		t.Errorf("stopped after transaction %d and %d waits: %v", r.target.checkpoint.Serial, r.waits(), err)
	}
}

// An impatientStream loses a transaction that is open while Replicat waits.
type impatientStream struct {
	*strictStream
	rig          *rig
	waitsAtBegin int
}

func (s *impatientStream) Begin(context.Context) error {
	s.waitsAtBegin = s.rig.waits()
	return nil
}

func (s *impatientStream) Rollback(ctx context.Context) error {
	if s.rig.waits() > s.waitsAtBegin {
		return errors.New("the transaction has timed out")
	}
	return s.strictStream.Rollback(ctx)
}

func TestRetryOpWaitsOutsideAStreamsTransaction(t *testing.T) {
	for _, before := range []int{1, 25} { // within a batch, and in pieces
		r := newRig(t)
		r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.RetryOp, Retries: 3}}
		r.commit(nil, insert("first"))
		r.commit(nil, append(inserts(before), poisoned())...)
		s, small := &impatientStream{strictStream: r.strictStream(100), rig: r}, tuning(20)
		small.EagerSize = 10
		r.streamTo(s)
		want := r.changesUpTo(2)[:1+before/20*20]
		if err := r.run(small); !strings.Contains(fmt.Sprint(err), "too large") || r.waits() != 3 || !slices.Equal(s.committed, want) {
			t.Errorf("stopped after %d waits, with %q sent: %v", r.waits(), s.committed, err)
		}
	}
}

// A slowStream takes any exception, and times out every transaction that has an event.
type slowStream struct{ *modelStream }

func (s slowStream) Send(ctx context.Context, e, ending *trail.Entry) error {
	if e.Table.Name.Name != "failed" {
		return s.modelStream.Send(ctx, e, ending)
	}
	s.open = append(s.open, e.Whole())
	return nil
}

func (s slowStream) Commit(ctx context.Context, from, to trail.Commit) error {
	if len(s.open) == 0 {
		return s.modelStream.Commit(ctx, from, to)
	}
	if s.faultsLeft--; s.faultsLeft < -5 {
		return errors.New("it is tried for ever")
	}
	return retry.AfterProgress(retry.Transient(errors.New("timed out")))
}

func TestExceptionsThatOutlastAStreamsTransactionStopReplicat(t *testing.T) {
	r := newRig(t)
	r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.TransException}}
	r.commit(nil, append([]*change.Record{poisoned()}, inserts(25)...)...)
	s, small := slowStream{r.strictStream(100).modelStream}, tuning(20)
	small.EagerSize = 10
	r.exceptions = true
	r.streamTo(s)
	if err := r.run(small); !strings.Contains(fmt.Sprint(err), "Use TRANSDISCARD") || len(s.committed) > 0 || s.checkpoint.Serial != 0 {
		t.Errorf("stopped with %q sent: %v", s.committed, err)
	}
}
