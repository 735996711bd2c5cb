package space

import (
	"strings"
	"syscall"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

const limit = 1 << 20

type rig struct {
	*testing.T
	*Guard
	disk   *crashfs.FS
	writer *trail.Writer
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T, limit int64) rig {
	r := rig{T: t, disk: crashfs.New()}
	r.Guard = &Guard{Trail: trail.Trail{FS: r.disk, Path: "aa"}, Side: trail.Trail{FS: r.disk, Path: "aa.side"}, Limit: limit, SpoolDir: "."}
	r.writer = r.open(r.Trail)
	return r
}

func (r rig) open(t trail.Trail) *trail.Writer {
	r.must(t.Create(trail.NewID(), trail.NineDigits))
	w, err := t.OpenWriter(trail.Origin{}, FileSize(trail.DefaultFileSize, r.Limit))
	r.must(err)
	return w
}

var table = &change.Table{Columns: []change.Column{{Name: "v"}}}

func (r rig) append(w *trail.Writer, rows, size int) {
	for range rows {
		r.must(w.Append(&change.Record{Op: change.OpInsert, Table: table, After: change.NewRow(change.Text(strings.Repeat("x", size)))}, 0))
	}
}

func (r rig) commit(w *trail.Writer, rows, size int) {
	r.append(w, rows, size)
	r.must(w.Commit("c"))
	r.must(w.Sync())
}

func (r rig) keep(files trail.Seqno) {
	_, err := r.Trail.Purge(r.writer.Committed().End.Seqno + 1 - files)
	r.must(err)
}

func (r rig) expectShort(short bool, when string) {
	r.Helper()
	if err := r.Check(); IsShortage(err) != short || !short && err != nil {
		r.Fatalf("%s: got %v", when, err)
	}
}

func TestLimitStopsWithinOneStrideAndLiftsAtThreeQuarters(t *testing.T) {
	r := newRig(t, limit)
	for r.Admit(r.writer) == nil && r.writer.Written() < 2*limit {
		r.commit(r.writer, 1, 4000)
	}
	if size := r.writer.Written(); size < limit || size > limit+shortestStride+16<<10 {
		t.Fatalf("stopped at %d bytes", size)
	}
	r.keep(8)
	r.expectShort(true, "just under the limit")
	r.keep(5)
	r.expectShort(false, "with five files")
}

func TestLimitNeverWaitsForWhatPurgingSpares(t *testing.T) {
	r := newRig(t, limit)
	r.commit(r.open(r.Side), 20, limit/10)
	for range 9 {
		r.commit(r.writer, 1, limit)
	}
	r.expectShort(true, "after huge rows")
	r.keep(sparedFiles)
	r.expectShort(false, "with a huge side trail, and a huge row in each spared file")
	r.append(r.writer, 30, limit/10)
	r.must(r.writer.Abandon())
	r.must(r.writer.Sync())
	r.expectShort(false, "after an abandoned transaction")
}

func TestSideTrailCounts(t *testing.T) {
	r := newRig(t, limit)
	r.commit(r.writer, 200, 4000)
	r.expectShort(false, "without a side trail")
	r.commit(r.open(r.Side), 70, 4000)
	r.expectShort(true, "with one")
}

func TestDiskKeepsAReserve(t *testing.T) {
	r := newRig(t, 0)
	r.disk.SetCapacity(2 << 20)
	for r.Admit(r.writer) == nil {
		r.commit(r.writer, 1, 4000)
	}
	if d, _ := r.disk.Disk("."); d.Free > reserve(d) || d.Free < reserve(d)/2 {
		t.Fatalf("stopped with %d bytes free", d.Free)
	}
	r.disk.SetCapacity(2<<20 + 64<<10)
	r.expectShort(true, "with little more than the reserve")
	r.disk.SetCapacity(3 << 20)
	r.expectShort(false, "with room")
}

func TestFailureAsksForMoreRoomThanTheSpoolTook(t *testing.T) {
	r := newRig(t, 0)
	r.disk.SetCapacity(16 << 20)
	if err := r.Failed(syscall.ENOSPC, 14<<20); !strings.Contains(err.Error(), "needs 19.5 MB free") {
		t.Errorf("got %v", err)
	}
	r.expectShort(true, "in the same room")
	r.disk.SetCapacity(24 << 20)
	r.expectShort(false, "in more")
}

func TestRepeatedFailureUnderAQuotaIsFollowedByAPause(t *testing.T) {
	r := newRig(t, 0)
	r.disk.SetCapacity(16 << 20)
	for n, pauses := range []bool{false, true} {
		if err := r.Failed(syscall.EDQUOT, 0); !strings.Contains(err.Error(), "quota") || (r.failure.pause > firstPause) != pauses {
			t.Fatalf("failure %d: got %v, and a next pause of %v", n, err, r.failure.pause)
		}
	}
	r.failure.until = r.failure.until.Add(longestPause) // however slow this machine is
	r.expectShort(true, "during the pause")
}

type unmeasurable struct{ vfs.FS }

func (unmeasurable) Disk(string) (vfs.Disk, error) { return vfs.Disk{}, syscall.ENOSYS }

func TestDiskThatCannotBeMeasuredHasRoom(t *testing.T) {
	r := newRig(t, 0)
	r.Trail.FS = unmeasurable{r.disk}
	r.expectShort(false, "without figures")
	if r.must(r.Admit(r.writer)); r.writer.FileSize() != trail.DefaultFileSize {
		t.Errorf("files roll over at %d bytes", r.writer.FileSize())
	}
}

func TestPurgingFreesADiskThatIsSmallerThanAFile(t *testing.T) {
	r := newRig(t, 0)
	r.disk.SetCapacity(12 << 20)
	for r.Admit(r.writer) == nil {
		r.commit(r.writer, 1, 100<<10)
	}
	r.keep(sparedFiles)
	r.expectShort(false, "with only the spared files")
	r.disk.SetCapacity(8 * trail.DefaultFileSize)
	if r.must(r.Admit(r.writer)); r.writer.FileSize() != trail.DefaultFileSize {
		t.Errorf("with room again, files roll over at %d bytes", r.writer.FileSize())
	}
}
