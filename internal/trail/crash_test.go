package trail_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

var _ = flag.Bool("all", false, "run the long form of each crashfs.Sweep")

// A busyTrail is created, written and purged on a disk that fails, with a reader beside it.
type busyTrail struct {
	rng          *rand.Rand
	digits       int
	keyNames     []string // each life takes one of them
	transactions int      // in each half of a life

	history
	shown crashfs.Shown
	// The reader has dealt with so many transactions, and the next starts at from.
	applied int
	from    trail.Position
}

func on(disk vfs.FS) trail.Trail { return trail.Trail{FS: disk, Path: "d/aa", Keys: keys} }

func (b *busyTrail) Run(disk *crashfs.FS) error {
	err := b.live(disk)
	if broken := b.look(disk); broken != nil {
		return broken
	}
	return err
}

func (b *busyTrail) live(disk *crashfs.FS) (err error) {
	tr := on(disk).EncryptedWith(b.keyNames[b.rng.IntN(len(b.keyNames))])
	if err := b.purge(tr); err != nil { // Manager does not wait for the writer
		return err
	}
	if err := tr.Create("id", b.digits); err != nil {
		return err
	}
	w, err := tr.OpenWriter(origin, 1500)
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, w.Close())
		b.promised = max(b.promised, int(w.Durable().Commit.Serial))
	}()
	if err := b.resumeAfter(w); err != nil {
		return err
	}
	b.committed = b.committed[:w.Durable().Commit.Serial]
	for range 2 {
		if err := b.write(b.rng, w, b.transactions, true); err != nil {
			if w.Sync() == nil {
				return crashfs.NoLoss.Broken("the writer goes on after %v", err)
			}
			return err
		}
		if err := b.look(disk); err != nil {
			return err
		}
		if err := b.purge(tr); err != nil {
			return err
		}
	}
	return nil
}

func (b *busyTrail) resumeAfter(w *trail.Writer) error {
	switch kept := int(w.Durable().Commit.Serial); {
	case kept < b.promised:
		return crashfs.NoLoss.Broken("%d transactions were reported as durable, but the trail ends after %d", b.promised, kept)
	case kept > len(b.committed):
		return crashfs.NoDuplicates.Broken("%d transactions were committed, but the trail has %d", len(b.committed), kept)
	}
	return nil
}

func (b *busyTrail) purge(tr trail.Trail) error {
	for n := range b.from.Seqno {
		delete(b.shown, b.fileName(n))
	}
	_, err := tr.Purge(b.from.Seqno)
	return err
}

func (b *busyTrail) fileName(n trail.Seqno) string { return on(nil).FileOf(n, b.digits) }

// read returns where the transactions after those applied start, if they are as committed.
func (b *busyTrail) read(tr trail.Trail) ([]trail.Position, error) {
	got, starts, err := read(tr, b.from)
	if want := b.committed[b.applied:]; err == nil && (len(got) > len(want) || !slices.Equal(got, want[:len(got)])) {
		err = crashfs.Consistent.Broken("the %d transactions after number %d are not those that were committed", len(got), b.applied)
	}
	return starts, err
}

// look does as a reader in another process, whose own operations do not fail.
func (b *busyTrail) look(disk *crashfs.FS) error {
	tr := on(disk.Cached())
	mark, err := tr.Mark()
	if err != nil || mark.End.RBA == 0 {
		return vfs.IgnoreMissing(err)
	}
	starts, err := b.read(tr)
	if err != nil {
		return err
	}
	if b.promised = max(b.promised, b.applied+len(starts)); len(starts) > 0 {
		b.applied, b.from = b.applied+len(starts)-1, starts[len(starts)-1]
	}
	for n := b.from.Seqno; n <= mark.End.Seqno && err == nil; n++ {
		var data []byte
		if data, err = vfs.ReadFile(tr.FS, b.fileName(n)); n == mark.End.Seqno && err == nil {
			data = data[:mark.End.RBA]
		}
		if len(data) > len(b.shown[b.fileName(n)]) {
			b.shown[b.fileName(n)] = data
		}
	}
	return err
}

func (b *busyTrail) Check(disk *crashfs.FS) error {
	if err := b.shown.Check(disk); err != nil {
		return err
	}
	tr := on(disk)
	if err := tr.Create("id", b.digits); err != nil {
		return err
	}
	w, err := tr.OpenWriter(origin, 1500)
	if err != nil {
		return err
	}
	if err := errors.Join(b.resumeAfter(w), b.shown.Check(disk)); err != nil {
		return err
	}
	starts, err := b.read(tr)
	if kept := int(w.Durable().Commit.Serial); err == nil && b.applied+len(starts) != kept {
		return crashfs.NoLoss.Broken("the writer goes on after transaction %d, but readers find %d", kept, b.applied+len(starts))
	}
	files, listErr := tr.Files()
	if listErr == nil && int(files[len(files)-1]-files[0]) != len(files)-1 {
		return crashfs.JustStart.Broken("a reader that starts at the oldest file meets a gap: %v", files)
	}
	return errors.Join(err, listErr)
}

func busy(digits, transactions int, keyNames ...string) func(*rand.Rand, *crashfs.FS) crashfs.Subject {
	return func(rng *rand.Rand, _ *crashfs.FS) crashfs.Subject {
		return &busyTrail{rng: rng, digits: digits, transactions: transactions, keyNames: keyNames, shown: crashfs.Shown{}}
	}
}

// Transactions span files and are abandoned, while files roll over and are purged.
func TestCrashWhileWriting(t *testing.T) {
	crashfs.Sweep{Start: busy(trail.SixDigits, 4, ""), Recovery: 24, Long: crashfs.Effort{Seeds: 20}}.Run(t)
}

// Each life may choose another key, or none.
func TestCrashWhileWritingEncrypted(t *testing.T) {
	crashfs.Sweep{Start: busy(trail.NineDigits, 2, "ONE", "TWO", ""), Recovery: 30, Long: crashfs.Effort{Seeds: 20}}.Run(t)
}

// Recovery must sync what it builds on. That shows only if both crashes come at the right operations.
func TestCrashDuringRecovery(t *testing.T) {
	crashfs.Sweep{Start: busy(trail.NineDigits, 1, ""), Recovery: 20, Short: crashfs.Effort{Stride: 7, Pairs: true}, Long: crashfs.Effort{Seeds: 3, Pairs: true}}.Run(t)
}

// A reusedPath has its trail removed, and another put there, as a side trail's or a task's has.
type reusedPath struct {
	removed map[trail.ID]bool
	current trail.ID
}

func (p *reusedPath) Run(disk *crashfs.FS) error {
	tr := on(disk)
	if err := tr.Remove(); err != nil {
		return err
	}
	p.removed[p.current], p.current = true, trail.NewID()
	if err := tr.Create(p.current, trail.SixDigits); err != nil {
		return err
	}
	w, err := tr.OpenWriter(origin, 1500)
	if err != nil {
		return err
	}
	return errors.Join(w.Roll(), w.Close())
}

func (p *reusedPath) Check(disk *crashfs.FS) error {
	mark, err := on(disk).Mark()
	if err != nil {
		return on(disk).Create("next", trail.SixDigits)
	}
	if p.removed[mark.Trail] {
		return crashfs.NoDuplicates.Broken("a trail that was removed is back")
	}
	return nil
}

func TestCrashWhileRemoving(t *testing.T) {
	crashfs.Sweep{Recovery: 12, Long: crashfs.Effort{Pairs: true}, Start: func(_ *rand.Rand, disk *crashfs.FS) crashfs.Subject {
		p := &reusedPath{removed: map[trail.ID]bool{}}
		must(t, p.Run(disk))
		return p
	}}.Run(t)
}

// One writer dies before it has synced a mark, and the power fails while the next writes the other copy.
func TestBothMarksAreNeverTorn(t *testing.T) {
	// cutAtMark lets the records be written and synced, and the mark be written.
	cutAtMark := func(disk *crashfs.FS) {
		w, err := on(disk).OpenWriter(origin, 1<<20)
		must(t, err)
		must(t, errors.Join(w.Append(&change.Record{Op: change.OpMarker}, 0), w.Commit("c")))
		if disk.FailAfter(3); w.Sync() == nil {
			t.Fatal("the mark was synced")
		}
	}
	disk := crashfs.New()
	must(t, on(disk).Create("id", trail.NineDigits))
	cutAtMark(disk)
	disk = disk.Cached()
	cutAtMark(disk)
	rng := rand.New(rand.NewPCG(0, 0))
	for range 50 {
		if _, err := on(disk.PowerCut(rng)).Mark(); err != nil {
			t.Fatal(crashfs.JustStart.Broken("%v", err))
		}
	}
}
