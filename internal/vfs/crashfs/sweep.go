package crashfs

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"strait/internal/vfs"
)

// A Subject is durable code, with a memory of what that has promised. An error of its methods
// breaks Just START, unless it names another Promise, or is the one that Run's disk has returned.
type Subject interface {
	// Run is one life of a process: it recovers, works, and closes its files.
	Run(disk *FS) error
	// Check looks for all that has been promised, on a scratch copy of what a power cut has left.
	Check(disk *FS) error
}

// A Sweep tries each kind of failure at each operation of a Subject's first life. The second life
// is ended by a power cut, mostly during its recovery, and the third must succeed. Each is followed by a Check.
//
// If the test's package has a flag -all and that is set, a Sweep runs in its long form.
type Sweep struct {
	// Start prepares a disk that does not fail yet. Subjects run side by side.
	Start func(rng *rand.Rand, disk *FS) Subject
	// Recovery is about how many changes to the disk the Subject's recovery and first steps take.
	Recovery    int
	Short, Long Effort
}

// An Effort says how much of a Sweep is run.
type Effort struct {
	// Seeds counts the workloads. The least is one.
	Seeds int
	// Stride, if set, tries only one operation in so many.
	Stride int
	// Pairs ends the second life at each change of Recovery in turn, and not at a random one.
	Pairs bool
}

// A failure is a fault, and how its process ends.
type failure struct {
	name  string
	fault fault
	end   func(*FS, *rand.Rand) *FS
}

var failures = []failure{
	{"a power cut", fault{times: -1, err: ErrInjected, stops: true}, (*FS).PowerCut},
	{"a kill", fault{times: -1, err: ErrInjected, stops: true}, (*FS).Kill},
	{"one error", fault{times: 1, err: ErrInjected, anyKind: true}, (*FS).Kill},
	{"lasting errors", fault{times: -1, err: ErrInjected, anyKind: true}, (*FS).PowerCut},
	{"a full disk", fault{times: 2, err: syscall.ENOSPC}, (*FS).Kill},
}

// A trial is one crash point.
type trial struct {
	failure
	seed, first int
	second      int // negative for a random one
}

// Run fails the test at the first broken promise, and logs how many crash points it has tried.
func (s Sweep) Run(t *testing.T) {
	t.Helper()
	effort := s.Short
	if all := flag.Lookup("all"); all != nil && all.Value.String() == "true" {
		effort = s.Long
	}
	trials, err := s.plan(effort)
	if err != nil {
		t.Fatalf("without any failure: %v", err)
	}
	var tried atomic.Int64
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(16) // some subjects mostly sleep
	for _, tr := range trials {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			struck, err := s.try(tr)
			if struck {
				tried.Add(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	// A subject with several goroutines does not take the same number of operations each time.
	if t.Logf("%d crash points", tried.Load()); tried.Load() <= int64(len(trials)/2) {
		t.Errorf("most of the %d failures came after the work was done", len(trials))
	}
}

func (s Sweep) start(seed int) (Subject, *FS) {
	disk := New()
	return s.Start(rand.New(rand.NewPCG(uint64(seed), 0)), disk), disk
}

// plan counts each workload's operations in a life without failures.
func (s Sweep) plan(effort Effort) (trials []trial, err error) {
	stride := max(1, effort.Stride)
	for seed := range max(1, effort.Seeds) {
		subject, disk := s.start(seed)
		if err := live(subject, disk, fault{}); err != nil {
			return nil, err
		}
		for i, f := range failures {
			operations := disk.counts.changes
			if f.fault.anyKind {
				operations = disk.counts.all
			}
			for n := (seed + i) % stride; n < operations; n += stride {
				if !effort.Pairs {
					trials = append(trials, trial{f, seed, n, -1})
					continue
				}
				for second := range s.Recovery {
					trials = append(trials, trial{f, seed, n, second})
				}
			}
		}
	}
	return trials, nil
}

// try reports whether the first life lasted until its failure.
func (s Sweep) try(tr trial) (struck bool, err error) {
	rng := rand.New(rand.NewPCG(uint64(tr.seed), uint64(tr.first<<16+tr.second+1)))
	subject, disk := s.start(tr.seed)
	disk.rng, tr.fault.after = rand.New(rand.NewPCG(rng.Uint64(), 0)), tr.first
	err = live(subject, disk, tr.fault)
	struck = disk.fault.struck != ""
	story := fmt.Sprintf("seed %d, %s at operation %d (%s)", tr.seed, tr.name, tr.first, disk.fault.struck)
	if err == nil {
		err = check(subject, disk.Synced())
	}
	if err == nil {
		if tr.second < 0 {
			tr.second = rng.IntN(s.Recovery)
		}
		disk = tr.end(disk, rng)
		err = live(subject, disk, fault{after: tr.second, times: -1, err: ErrInjected, stops: true})
		story += fmt.Sprintf(", then a power cut at operation %d (%s)", tr.second, disk.fault.struck)
	}
	if err == nil {
		disk = disk.PowerCut(rng)
		err = check(subject, disk.Cached())
	}
	if err == nil {
		story += ", then a run without failures"
		if err = live(subject, disk, fault{}); err == nil {
			err = check(subject, disk.Synced())
		}
	}
	if err != nil {
		return struck, fmt.Errorf("%w\nafter %s", err, story)
	}
	return struck, nil
}

// live runs one life, and returns a broken promise.
func live(subject Subject, disk *FS, f fault) error {
	disk.inject(f)
	held := disk.handles
	err := subject.Run(disk)
	if err != nil && (disk.fault.struck == "" || !errors.Is(err, ErrInjected) && !vfs.IsFull(err)) {
		return named(err)
	}
	if disk.handles > held {
		return Bounded.Broken("%d files are left open, after the error %v", disk.handles-held, err)
	}
	return nil
}

func check(subject Subject, disk *FS) error { return named(subject.Check(disk)) }

func named(err error) error {
	if err == nil || errors.As(err, new(breach)) {
		return err
	}
	return JustStart.Broken("%v", err)
}
