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
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A modelStream keeps its events as text, and loses some commits, or their answers.
type modelStream struct {
	*modelServer
	rng             *rand.Rand
	committed, open []string
	largest, splits int
	faultsLeft      int
}

func (r *rig) stream(rng *rand.Rand) *modelStream {
	s := &modelStream{modelServer: r.target, rng: rng, faultsLeft: 2}
	r.diverges = true
	r.streamTo(s)
	return s
}

func (s *modelStream) Database() change.Database                      { return change.Database{} }
func (s *modelStream) Begin(context.Context) error                    { return nil }
func (s *modelStream) SetSkip(context.Context, replicat.Skip) error   { return nil }
func (s *modelStream) Remove(context.Context, string, trail.ID) error { return nil }
func (s *modelStream) Expect(context.Context, []*trail.Entry) error   { return nil }
func (s *modelStream) Rollback(context.Context) error                 { s.open = nil; return nil }
func (s *modelStream) Retire(change.TableName)                        {}
func (s *modelStream) Close()                                         { s.open = nil }

func (s *modelStream) Claim(context.Context, replicat.Claim) (replicat.Progress, error) {
	return replicat.Progress{Applied: s.checkpoint}, nil
}

func (s *modelStream) Send(_ context.Context, e, ending *trail.Entry) error {
	if strings.Contains(string(e.After), poison) {
		return &replicat.Refusal{Err: errors.New("too large")}
	}
	s.open = append(s.open, fmt.Sprint(ending.CSN, " ", e.Whole()))
	return nil
}

func (s *modelStream) Commit(_ context.Context, from, to trail.Commit) error {
	if from != s.checkpoint {
		return replicat.ErrFenced
	}
	var fault error
	if s.faultsLeft > 0 && s.rng.IntN(12) == 0 {
		if s.faultsLeft, fault = s.faultsLeft-1, retry.AfterProgress(retry.Transient(errors.New("cut"))); s.rng.IntN(2) == 0 {
			return fault
		}
	}
	if s.largest = max(s.largest, len(s.open)); to.Beyond > 0 {
		s.splits++
	}
	s.committed, s.open, s.checkpoint = append(s.committed, s.open...), nil, to
	s.onCommit(to, nil)
	return fault
}

// changesUpTo returns what a stream should get of the trail's first transactions.
func (r *rig) changesUpTo(last change.Serial) (want []string) {
	must(r.T, r.writer.Sync())
	var open []string
	must(r.T, r.trail.Scan(trail.Position{}, func(e *trail.Entry) {
		if e.First {
			open = nil
		}
		if e.Table != nil && !strings.Contains(string(e.After), poison) {
			open = append(open, e.Whole())
		}
	}, func(t trail.Transaction) bool {
		for _, text := range open {
			want = append(want, fmt.Sprint(t.CSN, " ", text))
		}
		return t.Serial < last
	}))
	return want
}

func TestAStreamGetsEveryChangeOnceAndInOrder(t *testing.T) {
	splits := 0
	for seed := range uint64(24) {
		rng := rand.New(rand.NewPCG(seed, 9))
		r := newRig(t)
		discards := seed%2 == 0
		if discards {
			r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.Discard}}
		}
		for i := range 60 {
			if r.writeRandomTransaction(rng); discards && i%20 == 0 {
				r.commit(r.states[len(r.states)-1], insert("90"), &change.Record{Op: change.OpInsert, Table: plain, After: texts("91", "", poison)}, insert("92"))
			}
		}
		s := r.stream(rng)
		want := r.changesUpTo(change.Serial(len(r.states) - 1))
		must(t, r.run(randomTuning(rng)))
		if splits += s.splits; !slices.Equal(s.committed, want) {
			t.Fatalf("seed %d: the stream has\n%s\nand should have\n%s", seed, strings.Join(s.committed, "\n"), strings.Join(want, "\n"))
		}
	}
	if splits == 0 {
		t.Error("no transaction was divided")
	}
}

func TestAReloadReachesAStreamInParts(t *testing.T) {
	r := newRig(t)
	records := []*change.Record{{Op: change.OpLoadBegin, Table: plain, Attrs: change.Attrs{}.With(change.AttrWhole, nil)}}
	for i := range 500 {
		records = append(records, &change.Record{Op: change.OpInsert, Loaded: true, Table: plain, After: texts(fmt.Sprint(i), "", "")})
	}
	r.commit(nil, append(records, &change.Record{Op: change.OpLoadEnd, Table: plain})...)
	s, small := r.stream(rand.New(rand.NewPCG(1, 1))), tuning(20)
	small.EagerSize = 10
	want := r.changesUpTo(1)
	must(t, r.run(small))
	if !slices.Equal(s.committed, want) || s.largest > 20 {
		t.Errorf("the stream has %d events of %d, and up to %d in one transaction", len(s.committed), len(want), s.largest)
	}
}

func TestARefusedEventStopsAfterTheEarlierTransactions(t *testing.T) {
	r := newRig(t)
	r.commitInserts("1", "2")
	last := change.Serial(len(r.states) - 1)
	r.commit(nil, insert("3"), &change.Record{Op: change.OpInsert, Table: plain, After: texts("4", "", poison)})
	r.commit(nil, insert("5"))
	s := r.stream(rand.New(rand.NewPCG(1, 1)))
	want := r.changesUpTo(last)
	if err := r.run(tuning(100)); err == nil || !strings.Contains(err.Error(), "table s.plain, key (id=4)") {
		t.Errorf("the error is %v", err)
	}
	if !slices.Equal(s.committed, want) {
		t.Errorf("the stream has %q, and should have %q", s.committed, want)
	}
}
