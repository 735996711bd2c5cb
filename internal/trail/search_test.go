package trail_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

// memoryFile is a file system of one file, which counts the bytes read from it.
type memoryFile struct {
	vfs.FS
	vfs.File
	data []byte
	read int
}

func (m *memoryFile) Open(string, int) (vfs.File, error) { return m, nil }
func (m *memoryFile) Size() (int64, error)               { return int64(len(m.data)), nil }
func (m *memoryFile) Close() error                       { return nil }

func (m *memoryFile) ReadAt(dst []byte, at int64) (int, error) {
	m.read += len(dst)
	return bytes.NewReader(m.data).ReadAt(dst, at)
}

func inspect(t testing.TB, file *memoryFile) *trail.Inspector {
	in, err := trail.Inspect(file, "f", keys)
	must(t, err)
	return in
}

// fileOfRows returns a finished file with a value of each size, and its frames.
func fileOfRows(t testing.TB, sizes ...int) (data []byte, frames []trail.Frame) {
	tr, w := create(t, crashfs.New(), "d", 1<<30)
	for _, size := range sizes {
		must(t, w.Append(&change.Record{Op: change.OpInsert, Table: tables[0], Time: change.Now(), After: change.NewRow(change.Text(strings.Repeat("v", size)))}, 7))
	}
	must(t, w.Commit("csn"))
	must(t, w.Roll())
	data = contents(t, tr.FS, tr.File(0))
	in := inspect(t, &memoryFile{data: data})
	for at := trail.RBA(0); at < in.Size(); at = frames[len(frames)-1].End().RBA {
		frame, err := in.Read(at)
		must(t, err)
		frames = append(frames, frame)
	}
	return data, frames
}

func TestSearchFindsFramesOfAnyLengthInBothDirections(t *testing.T) {
	data, frames := fileOfRows(t, 0, 900, 1010, 1024, 5000, 65_536, 3, 700_001, 1)
	in := inspect(t, &memoryFile{data: data})
	for i, want := range frames {
		if got, err := in.Preceding(want.End().RBA); err != nil || got.At != want.At {
			t.Errorf("before %d is %v (%v), want %v", want.End().RBA, got.At, err, want.At)
		}
		if i > 0 {
			if got, err := in.Following(frames[i-1].At.RBA + 9); err != nil || got.At != want.At || got.Length != want.Length {
				t.Errorf("after frame %d is %v (%v), want %v", i-1, got.At, err, want.At)
			}
		}
	}
	if _, err := in.Preceding(0); !errors.Is(err, io.EOF) {
		t.Errorf("before the start: %v", err)
	}
}

func TestSearchThroughGarbageIsLinear(t *testing.T) {
	const size = 8 << 20
	for name, spoil := range map[string]func([]byte){
		"random": func(b []byte) { _, _ = rand.NewChaCha8([32]byte{}).Read(b) },
		"zeros":  func(b []byte) { clear(b) },
		"frames that claim half the file": func(b []byte) {
			for clear(b); len(b) > 4096; b = b[4096:] {
				copy(b, append(binary.LittleEndian.AppendUint32(nil, size/2), "crc?\x81{"...))
			}
		},
	} {
		data, frames := fileOfRows(t, size, 1)
		spoil(data[:frames[3].At.RBA])
		file := &memoryFile{data: data}
		got, err := inspect(t, file).Following(0)
		if err != nil || got.At.RBA != frames[3].At.RBA || got.Undefined == nil || len(got.Table.Columns) != 1 {
			t.Errorf("%s: found %+v (%v), want the last record, without its definition", name, got.At, err)
		}
		if file.read > 4*size {
			t.Errorf("%s: read %d bytes of a file of %d", name, file.read, size)
		}
	}
}

func TestDamagedLengthCostsNoMemory(t *testing.T) {
	const size = 16 << 20
	data, frames := fileOfRows(t, 1, size)
	binary.LittleEndian.PutUint32(data[frames[2].At.RBA:], size)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := inspect(t, &memoryFile{data: data}).Read(frames[2].At.RBA)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; !errors.As(err, new(*trail.CorruptError)) || spent > size/8 {
		t.Errorf("got %v after allocating %d bytes", err, spent)
	}
}
