package replicat_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A strictStream wants to be told of each record before it gets it, and times out a transaction of more than most events.
type strictStream struct {
	*modelStream
	most, timeouts int
	expected       []*trail.Entry
}

func (r *rig) strictStream(most int) *strictStream {
	s := &strictStream{modelStream: r.stream(rand.New(rand.NewPCG(1, 1))), most: most}
	s.faultsLeft = 0
	r.streamTo(s)
	return s
}

func (s *strictStream) Expect(_ context.Context, entries []*trail.Entry) error {
	s.expected = entries
	return nil
}

func (s *strictStream) Send(ctx context.Context, e, ending *trail.Entry) error {
	if !slices.Contains(s.expected, e) {
		return errors.New("the record was not expected")
	}
	return s.modelStream.Send(ctx, e, ending)
}

func (s *strictStream) Commit(ctx context.Context, from, to trail.Commit) error {
	if len(s.open) <= s.most {
		return s.modelStream.Commit(ctx, from, to)
	}
	if s.timeouts++; s.timeouts > 5 {
		return fmt.Errorf("%d events are still tried at once", len(s.open))
	}
	return retry.AfterProgress(retry.Transient(errors.New("timed out")))
}

func inserts(n int) (records []*change.Record) {
	for i := range n {
		records = append(records, insert(fmt.Sprint(i)))
	}
	return records
}

func TestAStreamIsToldOfAnOrdinaryBatch(t *testing.T) {
	r := newRig(t)
	r.commit(nil, inserts(2)...)
	s := r.strictStream(100)
	if must(t, r.run(tuning(100))); len(s.committed) != 2 {
		t.Errorf("the stream has %q", s.committed)
	}
}

func TestAPieceThatTimesOutShrinks(t *testing.T) {
	r := newRig(t)
	r.commit(nil, inserts(24)...)
	s, small := r.strictStream(10), tuning(20)
	small.EagerSize = 10
	want := r.changesUpTo(1)
	if must(t, r.run(small)); !slices.Equal(s.committed, want) || s.timeouts == 0 {
		t.Errorf("after %d time-outs the stream has %q", s.timeouts, s.committed)
	}
}

func TestTransDiscardSaysWhatWasCommitted(t *testing.T) {
	r := newRig(t)
	r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.TransDiscard}}
	r.commit(nil, append(inserts(21), &change.Record{Op: change.OpInsert, Table: plain, After: texts("4", "", poison)})...)
	s, small := r.strictStream(100), tuning(20)
	small.EagerSize = 10
	must(t, r.run(small))
	if len(s.committed) != 20 || !slices.ContainsFunc(r.events, func(e event.Event) bool { return strings.Contains(e.Text, "first 20 records are committed") }) {
		t.Errorf("%d events are committed, and the log has %v", len(s.committed), r.events)
	}
	index, err := discard.Read(r.trail.FS, r.discardFile().Path)
	must(t, err)
	defer index.Close()
	var places []int
	for i := range index.Items {
		d, err := index.Load(&index.Items[i])
		must(t, err)
		places = append(places, d.Index)
	}
	if !slices.Equal(places, []int{20, 21}) {
		t.Errorf("the discards are records %v of their transaction", places)
	}
}
