package trail_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

var tables = []*change.Table{
	{Name: change.TableName{Schema: "s", Name: "one"}, Columns: make([]change.Column, 1), Key: []int{0}},
	{Name: change.TableName{Schema: "s", Name: "three"}, Columns: make([]change.Column, 3)},
}

var origin = trail.Origin{Group: "EXT", Host: "h", Database: change.Database{Engine: "test", ValueCharset: "UTF8"}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomRow(rng *rand.Rand, table *change.Table) (row change.Row) {
	for range table.Columns {
		value := change.Text(strings.Repeat("v", rng.IntN(4)*rng.IntN(70)))
		value.State = change.State(min(rng.IntN(6), 2))
		row = row.Append(value)
	}
	return row
}

func show(r *change.Record) string {
	return fmt.Sprintf("%v %v %d %x %x %x;", r.Op, r.Table.Name, r.Time, r.Before, r.After, r.Attrs)
}

// history is what a test has written: every transaction as text, and how many
// of them a Sync has promised.
type history struct {
	committed []string
	promised  int
}

// write appends random transactions until one of the writer's calls fails.
func (h *history) write(rng *rand.Rand, w *trail.Writer, transactions int, syncs bool) error {
	for range transactions {
		text := ""
		for range 1 + rng.IntN(4) {
			table := tables[rng.IntN(len(tables))]
			r := change.Record{Op: change.OpUpdate, Table: table, Time: change.Timestamp(1 + rng.IntN(1000)),
				Before: randomRow(rng, table), After: randomRow(rng, table)}
			if rng.IntN(4) == 0 {
				r.Attrs = r.Attrs.With(change.AttrUserToken, []byte("name\x00value"))
			}
			if err := w.Append(&r, 7); err != nil {
				return err
			}
			text += show(&r)
			if syncs && rng.IntN(4) == 0 {
				if err := w.Sync(); err != nil {
					return err
				}
				h.promised = len(h.committed)
			}
		}
		if rng.IntN(6) == 0 {
			if err := w.Abandon(); err != nil {
				return err
			}
			continue
		}
		csn := fmt.Sprint("csn", len(h.committed)+1)
		h.committed = append(h.committed, text+csn)
		if err := w.Commit(change.CSN(csn)); err != nil {
			return err
		}
	}
	return nil
}

// read returns the committed transactions from a position, and where each starts.
func read(tr trail.Trail, from trail.Position) (committed []string, starts []trail.Position, err error) {
	r, err := tr.OpenReader(from)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	var e, first trail.Entry
	var text string
	for err = r.Next(&e); err == nil; err = r.Next(&e) {
		if e.First != (text == "") {
			return nil, nil, fmt.Errorf("record at %v has First=%v", e.At, e.First)
		}
		if e.Op == change.OpAbandon {
			text = ""
			continue
		}
		if e.First {
			first = e
		}
		if text += show(&e.Record); e.Last {
			if string(e.CSN) != fmt.Sprint("csn", first.Serial) {
				return nil, nil, fmt.Errorf("transaction %s has serial %d", e.CSN, first.Serial)
			}
			committed, starts, text = append(committed, text+string(e.CSN)), append(starts, first.At), ""
		}
	}
	if errors.Is(err, trail.ErrCaughtUp) {
		err = nil
	}
	return committed, starts, err
}

func create(t testing.TB, fsys vfs.FS, dir string, fileSize int64) (trail.Trail, *trail.Writer) {
	return createWith(t, "", fsys, dir, fileSize)
}

func createWith(t testing.TB, keyName string, fsys vfs.FS, dir string, fileSize int64) (trail.Trail, *trail.Writer) {
	tr := trail.Trail{FS: fsys, Path: filepath.Join(dir, "aa"), Keys: keys}.EncryptedWith(keyName)
	must(t, tr.Create("id", trail.NineDigits))
	w, err := tr.OpenWriter(origin, fileSize)
	must(t, err)
	return tr, w
}

// requireRecovery checks that the trail reopens with a prefix of h that keeps
// every promise, and that writing can go on. It returns the prefix's length.
func requireRecovery(t *testing.T, tr trail.Trail, h history, rng *rand.Rand) int {
	t.Helper()
	w, err := tr.OpenWriter(origin, 1500)
	must(t, err)
	got, _, err := read(tr, trail.Position{})
	must(t, err)
	kept := len(got)
	if kept < h.promised || kept > len(h.committed) || !slices.Equal(got, h.committed[:kept]) {
		t.Fatalf("recovered %d transactions, not a prefix of the %d written with the %d promised", kept, len(h.committed), h.promised)
	}
	if serial := w.Durable().Commit.Serial; int(serial) != kept {
		t.Fatalf("the writer resumes after serial %d, but the trail holds %d", serial, kept)
	}
	h.committed = got
	must(t, h.write(rng, w, 2, true))
	must(t, w.Close())
	got, _, err = read(tr, trail.Position{})
	must(t, err)
	if !slices.Equal(got, h.committed) {
		t.Fatal("transactions written after recovery read back differently")
	}
	return kept
}

func contents(t testing.TB, fsys vfs.FS, name string) []byte {
	data, err := vfs.ReadFile(fsys, name)
	must(t, err)
	return data
}

// bothWays runs a test on a plain trail and on an encrypted one.
func bothWays(t *testing.T, test func(t *testing.T, keyName string)) {
	t.Run("plain", func(t *testing.T) { test(t, "") })
	t.Run("encrypted", func(t *testing.T) { test(t, "ONE") })
}

func TestCutAtAnyByteRecoversAPrefix(t *testing.T) { bothWays(t, cutAtAnyByte) }

func cutAtAnyByte(t *testing.T, keyName string) {
	const seed = 0
	rng := rand.New(rand.NewPCG(seed, 1))
	tr, w := createWith(t, keyName, crashfs.New(), "d", 1<<20)
	var h history
	must(t, h.write(rng, w, 3, true))
	mark, markBytes := w.Durable(), contents(t, tr.FS, tr.Path+".mark")
	promised := int(mark.Commit.Serial)
	must(t, h.write(rng, w, 6, false))
	must(t, w.Close())
	h.promised = promised
	data, kept := contents(t, tr.FS, tr.File(0)), 0
	for cut := range len(data) + 1 {
		torn := tr
		torn.FS = crashfs.New()
		must(t, vfs.Replace(torn.FS, tr.Path+".mark", markBytes))
		must(t, vfs.Replace(torn.FS, tr.File(0), data[:cut]))
		if trail.RBA(cut) < mark.End.RBA {
			if _, err := torn.OpenWriter(origin, 1<<20); !errors.As(err, new(*trail.CorruptError)) {
				t.Fatalf("seed %d: a cut at %d, before the mark, gave %v", seed, cut, err)
			}
			continue
		}
		h.promised = max(promised, kept) // a later cut never keeps less
		kept = requireRecovery(t, torn, h, rng)
	}
	if kept != len(h.committed) {
		t.Fatalf("seed %d: the whole file gave %d of %d transactions", seed, kept, len(h.committed))
	}
}

func TestFlippedBitIsReportedWithFileAndRBA(t *testing.T) { bothWays(t, flippedBit) }

func flippedBit(t *testing.T, keyName string) {
	rng := rand.New(rand.NewPCG(3, 3))
	tr, w := createWith(t, keyName, crashfs.New(), "d", 1500)
	var h history
	must(t, h.write(rng, w, 10, true))
	must(t, w.Close())
	files, err := tr.Files()
	must(t, err)
	for _, n := range files {
		data := contents(t, tr.FS, tr.File(n))
		frames := []int{0} // where each frame starts, by the documented layout
		for at := 8; at < len(data); at += 8 + int(data[at]) + int(data[at+1])<<8 {
			frames = append(frames, at)
		}
		for at := range data {
			damaged := slices.Clone(data)
			damaged[at] ^= 1 << rng.IntN(8)
			must(t, vfs.Replace(tr.FS, tr.File(n), damaged))
			_, _, err := read(tr, trail.Position{})
			next, _ := slices.BinarySearch(frames, at+1)
			want := fmt.Sprintf("%s is damaged at RBA %d:", tr.File(n), frames[next-1])
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("a flipped bit in byte %d gave %v, want %q", at, err, want)
			}
		}
		must(t, vfs.Replace(tr.FS, tr.File(n), data))
	}
}

func TestDamagedMarkLosesNothing(t *testing.T) { bothWays(t, damagedMark) }

func damagedMark(t *testing.T, keyName string) {
	for _, slot := range []int{0, 64 << 10} {
		rng := rand.New(rand.NewPCG(4, 4))
		tr, w := createWith(t, keyName, crashfs.New(), "d", 1500)
		var h history
		must(t, h.write(rng, w, 10, false))
		must(t, w.Close())
		h.promised = len(h.committed)
		mark := contents(t, tr.FS, tr.Path+".mark")
		mark[slot+20] ^= 1
		must(t, vfs.Replace(tr.FS, tr.Path+".mark", mark))
		requireRecovery(t, tr, h, rng)
	}
}

func TestReaderStartsAtAnyTransactionAndFilesStandAlone(t *testing.T) { bothWays(t, startAnywhere) }

func startAnywhere(t *testing.T, keyName string) {
	tr, w := createWith(t, keyName, crashfs.New(), "d", 2000)
	var h history
	must(t, h.write(rand.New(rand.NewPCG(5, 5)), w, 40, true))
	must(t, w.Close())
	_, starts, err := read(tr, trail.Position{})
	must(t, err)
	for i, at := range starts {
		_, err := tr.Purge(at.Seqno)
		must(t, err)
		got, _, err := read(tr, at)
		must(t, err)
		if !slices.Equal(got, h.committed[i:]) {
			t.Fatalf("reading from %v gave %d transactions, want %d", at, len(got), len(h.committed)-i)
		}
	}
	if _, _, err := read(tr, trail.Position{}); err == nil || !strings.Contains(err.Error(), "aa000000000") {
		t.Fatalf("reading a purged file gave %v", err)
	}
}

func TestFinishedFileSummarisesItself(t *testing.T) {
	tr, w := create(t, crashfs.New(), "d", 1<<20)
	for _, n := range []change.Timestamp{10, 20, 30} {
		must(t, w.Append(&change.Record{Op: change.OpMarker, Time: n}, 0))
		must(t, w.Commit(change.CSN(fmt.Sprint(n))))
	}
	must(t, w.Roll())
	finished, err := trail.Inspect(tr.FS, tr.File(0), keys)
	must(t, err)
	got, err := finished.Trailer()
	must(t, err)
	want := trail.Trailer{Size: int64(len(contents(t, tr.FS, tr.File(0)))),
		Span: trail.Span{FirstTime: 10, LastTime: 30, FirstCSN: "10", LastCSN: "30"}}
	if got == nil || *got != want {
		t.Fatalf("trailer %+v, want %+v", got, want)
	}
	current, err := trail.Inspect(tr.FS, "d/aa000000001", keys)
	must(t, err)
	if h := current.Header; h.Format != 1 || h.Seqno != 1 || h.After != 3 || h.Group != "EXT" || h.Charset != "UTF8" {
		t.Fatalf("header %+v", h)
	}
	if got, err := current.Trailer(); got != nil || err != nil {
		t.Fatalf("an unfinished file has trailer %v, error %v", got, err)
	}
}

func TestReaderFollowsALiveWriter(t *testing.T) {
	tr, w := create(t, vfs.OS{}, t.TempDir(), 4000)
	const transactions = 300
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < transactions && err == nil; i++ {
			err = errors.Join(w.Append(&change.Record{Op: change.OpMarker}, 0), w.Commit("c"), w.Sync())
		}
		written <- errors.Join(err, w.Close())
	}()
	r, err := tr.OpenReader(trail.Position{})
	must(t, err)
	defer r.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for want := change.Serial(1); want <= transactions; {
		var e trail.Entry
		if err := r.Next(&e); errors.Is(err, trail.ErrCaughtUp) {
			must(t, r.Wait(ctx))
		} else if err != nil || e.Serial != want {
			t.Fatalf("read serial %d, %v; want %d", e.Serial, err, want)
		} else {
			want++
		}
	}
	must(t, <-written)
}

func TestAnotherTrailsFilesAreRefused(t *testing.T) {
	tr, w := create(t, vfs.OS{}, t.TempDir(), 1<<20)
	must(t, w.Close())
	if err := tr.Create("other", trail.NineDigits); err == nil {
		t.Fatal("a second trail was created over the first")
	}
	must(t, os.Remove(tr.Path+".mark"))
	for _, name := range []string{"aa000000000", "aa000000"} {
		must(t, os.Rename(tr.File(0), filepath.Join(filepath.Dir(tr.Path), name)))
		if err := tr.Create("id", trail.SixDigits); err == nil || !strings.Contains(err.Error(), "has no mark") {
			t.Fatalf("creating over %s without a mark gave %v", name, err)
		}
	}
}

func FuzzFile(f *testing.F) {
	tr, w := create(f, crashfs.New(), "d", 1<<20)
	must(f, new(history).write(rand.New(rand.NewPCG(6, 6)), w, 3, false))
	must(f, w.Roll())
	f.Add(contents(f, tr.FS, tr.File(0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		disk := crashfs.New()
		must(t, vfs.Replace(disk, "f", trail.Reseal(data)))
		file, err := trail.OpenFile(disk, "f")
		if err != nil {
			return
		}
		var e trail.Entry
		for err = file.Next(&e); err == nil; err = file.Next(&e) {
			if e.Op.ChangesRow() {
				e.Table.DescribeKey(e.Locator())
			}
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, trail.ErrCaughtUp) && !errors.As(err, new(*trail.CorruptError)) {
			t.Fatalf("unexpected error %v", err)
		}
	})
}
