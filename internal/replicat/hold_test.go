package replicat_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/params"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// heldRig is a rig whose Replicat runs beside the test, on synctest's clock.
type heldRig struct {
	*rig
	group *replicat.Replicat
	rng   *rand.Rand
}

func startHeldRig(t *testing.T, seed uint64, tuning func(*rand.Rand) params.Tuning) *heldRig {
	r := &heldRig{rig: newRig(t), rng: rand.New(rand.NewPCG(seed, 0))}
	r.write(3)
	calls := 0
	r.target.onCommit, r.target.loss = func(trail.Commit, database) {}, func() bool { calls++; return seed%4 == 1 && calls%9 == 0 }
	checkpoint := home.Document[replicat.Checkpoint]{FS: r.trail.FS, Path: "d/R.cpr"}
	must(t, checkpoint.Save(replicat.Checkpoint{TrailID: "id", Claimed: true}))
	var err error
	r.rule.Source, err = mapping.ParsePattern("*.*")
	must(t, err)
	r.rule.Target, err = mapping.ParseTemplate("*.*")
	must(t, err)
	r.group, err = replicat.New(replicat.Config{
		Maps: mapping.Maps{Maps: []mapping.Map{r.rule}}, Discards: r.discardFile(), Trail: r.trail, Checkpoint: checkpoint,
		Tuning: tuning(r.rng), Monitor: control.NewMonitor(control.Status{}), Connect: r.target.connect,
		CompareCSN: func(_ change.Database, a, b change.CSN) (int, error) {
			return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)), nil
		},
	})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.group.Run(ctx) }()
	t.Cleanup(func() { stop(); must(t, <-ended) })
	return r
}

func (r *heldRig) write(transactions int) {
	for range transactions {
		r.writeRandomTransaction(r.rng)
	}
	must(r.T, r.writer.Sync())
}

// repeat sends a request until its answer is the one wanted.
func (r *heldRig) repeat(request control.HoldRequest, wanted func(control.HoldState) bool) control.HoldState {
	r.Helper()
	request.Token, request.Patience = cmp.Or(request.Token, "mine"), time.Minute
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		state, err := r.group.Hold(r.Context(), request)
		if must(r.T, err); wanted(state) {
			return state
		} else if time.Since(began) > 2*time.Minute {
			r.Fatalf("%+v is still answered with %+v", request, state)
		}
	}
}

func (r *heldRig) arm() {
	r.repeat(control.HoldRequest{Arm: true}, func(s control.HoldState) bool { return s.Refusal == "" })
}

// requireAt gives Replicat ample time to go further, but less than a lease.
func (r *heldRig) requireAt(serial change.Serial) {
	r.Helper()
	time.Sleep(control.HoldLease * 9 / 10)
	r.target.mu.Lock()
	defer r.target.mu.Unlock()
	if at := r.target.checkpoint; at.Serial != serial || at.Beyond > 0 || r.target.committed.String() != r.states[serial].String() {
		r.Fatalf("the target is at %+v, and should be at transaction %d", at, serial)
	}
}

func TestHoldStopsExactlyAtTheSnapshot(t *testing.T) {
	for seed := range uint64(12) {
		synctest.Test(t, func(t *testing.T) {
			r := startHeldRig(t, seed, func(rng *rand.Rand) params.Tuning {
				tuning := randomTuning(rng)
				tuning.Interval = time.Second
				return tuning
			})
			r.arm()
			r.write(20)
			snapshot := change.Serial(3 + r.rng.IntN(19))
			r.repeat(control.HoldRequest{CSN: change.CSN(fmt.Sprint("csn", snapshot))}, func(s control.HoldState) bool { return s.Held })
			r.requireAt(snapshot)
			r.repeat(control.HoldRequest{Release: true}, func(s control.HoldState) bool { return s.Refusal == "" })
			r.requireAt(23)
		})
	}
}

func TestHoldEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startHeldRig(t, 0, func(*rand.Rand) params.Tuning { return params.DefaultTuning })
		refused := func(phrase string) func(control.HoldState) bool {
			return func(s control.HoldState) bool { return strings.Contains(s.Refusal+s.Stall, phrase) }
		}
		r.arm()
		r.repeat(control.HoldRequest{Token: "other", Arm: true}, refused("another verification"))
		r.write(2)
		r.requireAt(3)
		r.requireAt(5) // the lease has run out
		r.repeat(control.HoldRequest{Release: true}, refused("let go"))

		r.arm()
		r.write(2)
		r.repeat(control.HoldRequest{}, refused("the source has given no snapshot"))
		r.requireAt(7)

		r.arm()
		r.repeat(control.HoldRequest{CSN: "csn6"}, refused("already passed"))
		r.arm()
		r.repeat(control.HoldRequest{CSN: "csn9"}, refused("its trail has not reached the snapshot"))
	})
}

func TestLoadSpanCoversOnlyAnUnfinishedLoad(t *testing.T) {
	for _, c := range []struct {
		span    replicat.LoadSpan
		applied change.Serial
		want    bool
	}{{replicat.LoadSpan{}, 5, false}, {replicat.LoadSpan{Begun: 7, Done: 3}, 9, true}, {replicat.LoadSpan{Begun: 2, Done: 6}, 5, true}, {replicat.LoadSpan{Begun: 2, Done: 6}, 6, false}} {
		if c.span.Covers(c.applied) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
