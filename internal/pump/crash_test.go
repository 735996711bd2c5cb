package pump

import (
	"cmp"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"strait/internal/change"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

var _ = flag.Bool("all", false, "run the long form of each crashfs.Sweep")

// A remoteEnd is a Collector on a disk that fails. A real Pump feeds it, and a reader follows it.
type remoteEnd struct {
	*rig
	rng          *rand.Rand
	acknowledged change.Serial
	shown        crashfs.Shown
	// applied is the reader's checkpoint, and rows are what it has read up to there.
	applied trail.Commit
	rows    []string
}

// Run connects twice. The first connection ends inside a transaction, and the second goes on with that,
// or begins another edition.
func (e *remoteEnd) Run(disk *crashfs.FS) error {
	e.site.disk, e.collector = disk, &Collector{Site: e.site}
	for connection := range 2 {
		if connection == 1 && e.rng.IntN(2) == 0 {
			file, err := e.Source.FileAfter(e.applied.Serial)
			must(e.TB, err)
			e.sendAgain(file)
		}
		e.writeRandomly(e.rng, 3)
		e.commit(row(sentTable, "last"))
		e.append(row(sentTable, "open"), row(sentTable, "still open"))
		must(e.TB, e.writer.Sync())
		p, err := New(e.Config)
		must(e.TB, err)
		err = e.connect(p, e.writer.Durable().Commit.Serial)
		must(e.TB, p.save())
		e.acknowledged = p.checkpoint().Delivery.Serial
		if err := cmp.Or(e.look(disk.Cached()), asDiskError(err)); err != nil {
			return err
		}
	}
	return nil
}

// asDiskError finds the disk's error in a refusal, after which the Pump must try again by itself.
func asDiskError(err error) error {
	switch {
	case !retry.IsTransient(err):
		return err
	case errors.As(err, new(noRoom)):
		return syscall.ENOSPC
	case strings.Contains(err.Error(), crashfs.ErrInjected.Error()):
		return crashfs.ErrInjected
	}
	return err
}

func (e *remoteEnd) copyOn(disk *crashfs.FS) trail.Trail {
	copied := e.site.copy()
	copied.FS = disk
	return copied
}

// read returns all the rows that the reader has, if it goes on in a copy.
func (e *remoteEnd) read(copied trail.Trail) (rows []string, last trail.Commit, err error) {
	if rows, last, err = readRows(copied, e.applied, nil); err != nil {
		return nil, last, err
	}
	rows = slices.Concat(e.rows, rows)
	if want, _ := contents(e.TB, e.Source, trail.Commit{}, nil); len(rows) > len(want) || !slices.Equal(rows, want[:len(rows)]) {
		err = crashfs.NoDuplicates.Broken("the %d rows that a reader gets up to transaction %d are not the source's", len(rows), last.Serial)
	}
	return rows, last, err
}

func (e *remoteEnd) look(disk *crashfs.FS) error {
	copied := e.copyOn(disk)
	mark, err := copied.Mark()
	if err != nil || mark.End.RBA == 0 {
		return vfs.IgnoreMissing(err)
	}
	if e.rows, e.applied, err = e.read(copied); err != nil {
		return err
	}
	for n := range mark.End.Seqno + 1 {
		data, err := vfs.ReadFile(disk, copied.File(n))
		if err != nil {
			return err
		}
		if n == mark.End.Seqno {
			data = data[:mark.End.RBA]
		}
		if len(data) > len(e.shown[copied.File(n)]) {
			e.shown[copied.File(n)] = data
		}
	}
	return nil
}

func (e *remoteEnd) Check(disk *crashfs.FS) error {
	copied := e.copyOn(disk)
	if err := e.shown.Check(disk); err != nil {
		return err
	}
	var reached change.Serial
	if _, err := copied.Mark(); vfs.IgnoreMissing(err) != nil {
		return err
	} else if err == nil {
		w, err := copied.OpenWriter(trail.Origin{}, smallestFile)
		if err != nil {
			return err
		}
		_, last, err := e.read(copied)
		if err := errors.Join(err, w.Close(), e.shown.Check(disk)); err != nil {
			return err
		}
		reached = last.Serial
	}
	if reached < e.acknowledged {
		return crashfs.NoLoss.Broken("the Collector has acknowledged transaction %d, but its trail ends at %d", e.acknowledged, reached)
	}
	return nil
}

func TestCrashOfTheCollector(t *testing.T) {
	crashfs.Sweep{
		Start: func(rng *rand.Rand, disk *crashfs.FS) crashfs.Subject {
			r := newRigOn(t, crashfs.New(), disk)
			if r.site.digits = trail.SixDigits; rng.IntN(2) == 0 {
				r.KeyName, r.site.keys = "A", keyring(2)
			}
			return &remoteEnd{rig: r, rng: rng, shown: crashfs.Shown{}}
		},
		Recovery: 30, Short: crashfs.Effort{Seeds: 2, Stride: 5}, Long: crashfs.Effort{Seeds: 10},
	}.Run(t)
}

// A nearEnd is a Pump whose own disk fails, with its checkpoint and the trail that it reads.
type nearEnd struct {
	*rig
	last, saved change.Serial
}

func (e *nearEnd) Run(disk *crashfs.FS) error {
	e.Source.FS, e.Checkpoint.FS = disk, disk
	p, err := New(e.Config)
	if err != nil {
		return err
	}
	if err := errors.Join(e.connect(p, e.last), p.save()); errors.As(err, new(noRoom)) {
		return syscall.ENOSPC
	} else if err != nil {
		return err
	}
	e.saved = e.last
	return nil
}

func (e *nearEnd) Check(disk *crashfs.FS) error {
	e.Source.FS, e.Checkpoint.FS = disk, disk
	c, err := e.Checkpoint.Load()
	if err != nil {
		return err
	}
	mark, _ := e.site.copy().Mark() // there may be no copy yet
	if c.At.Serial > mark.Commit.Serial || c.At.Serial < e.saved {
		return crashfs.NoLoss.Broken("the checkpoint is at transaction %d. The copy has %d, and %d was saved", c.At.Serial, mark.Commit.Serial, e.saved)
	}
	if e.saved == e.last {
		want, _ := contents(e.TB, e.Source, trail.Commit{}, nil)
		if got, _, err := readRows(e.site.copy(), trail.Commit{}, nil); err != nil || !slices.Equal(got, want) {
			return crashfs.NoDuplicates.Broken("the copy has %d rows, which should be the source's %d (%v)", len(got), len(want), err)
		}
	}
	return nil
}

func TestCrashOfThePump(t *testing.T) {
	crashfs.Sweep{
		Start: func(rng *rand.Rand, disk *crashfs.FS) crashfs.Subject {
			r := newRigOn(t, disk, crashfs.New())
			r.writeRandomly(rng, 6)
			r.commit(row(sentTable, "last"))
			must(t, r.writer.Close())
			return &nearEnd{rig: r, last: r.writer.Durable().Commit.Serial}
		},
		Recovery: 12, Short: crashfs.Effort{Stride: 3}, Long: crashfs.Effort{Seeds: 10},
	}.Run(t)
}
