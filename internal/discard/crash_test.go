package discard

import (
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs/crashfs"
)

var _ = flag.Bool("all", false, "run the long form of each crashfs.Sweep")

// A model of Replicat and its target discards, retries, forgets and purges. After any failure, the file must hold
// exactly what the target's checkpoint implies. Transactions that are discarded in one run may be applied in the next.
func TestCrashWhileDiscarding(t *testing.T) {
	crashfs.Sweep{
		Start: func(rng *rand.Rand, _ *crashfs.FS) crashfs.Subject {
			return &model{rng: rng, states: map[change.Serial]State{}, doubtful: map[change.Serial]bool{}}
		},
		Recovery: 30, Long: crashfs.Effort{Seeds: 20},
	}.Run(t)
}

type model struct {
	rng     *rand.Rand
	applied trail.Commit
	retries int64
	states  map[change.Serial]State
	// doubtful are those that may have been forgotten, by an order that has failed.
	doubtful map[change.Serial]bool
	purged   bool
}

func (m *model) open(disk *crashfs.FS, purge bool) (*File, error) {
	m.purged = m.purged || purge
	return Open(Config{FS: disk, Path: path, Retries: m.retries, Purge: purge}, "T", m.applied)
}

func (m *model) Run(disk *crashfs.FS) error {
	for _, purge := range []bool{false, true} {
		f, err := m.open(disk, purge)
		if err != nil {
			return err
		}
		if err := errors.Join(m.work(f), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (m *model) work(f *File) error {
	for range 5 {
		commit, err := m.prepare(f)
		if err != nil {
			return err
		}
		switch m.rng.IntN(16) {
		case 0:
			return nil // the connection is lost before the commit
		case 1:
			commit()
			return nil
		case 2, 3, 4:
			if err := f.TakeBack(); err != nil {
				return err
			}
		default:
			commit()
			f.Confirm()
		}
	}
	return f.broken
}

// prepare does the file's part of a transaction, and returns the target's.
func (m *model) prepare(f *File) (commit func(), err error) {
	x, err := f.Index()
	if err == nil {
		err = x.Close()
	}
	if err != nil {
		return nil, err
	}
	if waiting := x.Select(func(it *Item) bool { return it.State == Waiting }); len(waiting) > 0 && m.rng.IntN(2) == 0 {
		serial := x.Within(Span{waiting[0], waiting[0]})[0].serial
		if m.rng.IntN(2) == 0 {
			return func() { m.states[serial] = Retried; m.retries++ }, f.Intend(waiting[:1], m.retries+1)
		}
		m.doubtful[serial] = true
		if err := errors.Join(f.Note(waiting[:1], Forgotten, ""), f.Sync()); err != nil {
			return nil, err
		}
		m.states[serial] = Forgotten
	}
	to, failed := m.applied, []change.Serial{}
	for range 3 {
		if to.Serial++; m.rng.IntN(2) == 0 {
			if failed, err = append(failed, to.Serial), f.Add(entryOf(to.Serial)); err != nil {
				return nil, err
			}
		}
	}
	return func() {
		for _, serial := range failed {
			m.states[serial] = Waiting
		}
		m.applied = to
	}, f.Seal(to)
}

func (m *model) Check(disk *crashfs.FS) error {
	f, err := m.open(disk, false)
	if err != nil {
		return err
	}
	x, err := f.Index()
	if err != nil {
		return err
	}
	got, want := map[change.Serial]State{}, maps.Clone(m.states)
	for _, it := range x.Items {
		if got[it.serial] != "" || want[it.serial] == "" {
			return crashfs.NoDuplicates.Broken("transaction %d has an entry too many", it.serial)
		}
		got[it.serial] = it.State
	}
	for serial, state := range want {
		gone := got[serial] == "" && m.purged
		if state == Waiting && m.doubtful[serial] && (gone || got[serial] == Forgotten) || state != Waiting && gone {
			got[serial] = state
		}
	}
	if !maps.Equal(got, want) {
		return crashfs.NoLoss.Broken("the discard file has %v, and should have %v", got, want)
	}
	return nil
}
