package crashfs

import (
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
)

// piece is the unit in which unsynced bytes are kept or lost. It is smaller than any real sector.
const piece = 16

// A file is a page cache in front of a disk.
type file struct {
	data, disk []byte
	// dirty is what the next sync writes. After a failed one, data and disk may differ elsewhere too.
	dirty []extent
	// valid is how much of disk no truncation has cut off.
	valid int
}

type extent struct{ from, to int }

func resized(data []byte, size int) []byte {
	return append(data, make([]byte, max(0, size-len(data)))...)[:size]
}

func (f *file) write(p []byte, at int) int {
	f.data = resized(f.data, max(len(f.data), at+len(p)))
	f.dirty = append(f.dirty, extent{at, at + len(p)})
	return copy(f.data[at:], p)
}

func (f *file) truncate(size int) { f.data, f.valid = resized(f.data, size), min(f.valid, size) }

// writeBack copies extents of the cache onto an image of the disk.
func (f *file) writeBack(image []byte, extents []extent) []byte {
	for _, e := range extents {
		if end := min(e.to, len(image), len(f.data)); e.from < end {
			copy(image[e.from:end], f.data[e.from:])
		}
	}
	return image
}

func (f *file) sync() {
	f.disk = f.writeBack(resized(f.disk[:f.valid], len(f.data)), f.dirty)
	f.dirty, f.valid = nil, len(f.disk)
}

// someDirty returns none, some or all of what is dirty.
func (f *file) someDirty(rng *rand.Rand) (some []extent) {
	share := 1.6*rng.Float64() - 0.2
	for _, e := range f.dirty {
		for at := e.from; at < e.to; at += piece - at%piece {
			if rng.Float64() < share {
				some = append(some, extent{at, min(at+piece-at%piece, e.to)})
			}
		}
	}
	return some
}

func (f *file) clone() *file {
	return &file{slices.Clone(f.data), slices.Clone(f.disk), slices.Clone(f.dirty), f.valid}
}

// A handle is an open file.
type handle struct {
	fs     *FS
	file   *file
	name   string
	closed bool
}

func (h *handle) do(kind kind, op string, do func() error) error {
	return h.fs.do(kind, op, h.name, func() error {
		if h.closed {
			return os.ErrClosed
		}
		return do()
	})
}

func (h *handle) ReadAt(p []byte, at int64) (n int, err error) {
	err = h.do(looks, "read", func() error {
		if n = copy(p, h.file.data[min(int(at), len(h.file.data)):]); n < len(p) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

// WriteAt writes a part of p if the disk fails, or has no room for all.
func (h *handle) WriteAt(p []byte, at int64) (n int, err error) {
	m, f := h.fs, h.file
	err = h.do(changes, "write", func() error {
		if m.capacity > 0 {
			if room := len(f.data) + m.free() - int(at); room < len(p) {
				n = f.write(p[:max(0, room)], int(at))
				return syscall.ENOSPC
			}
		}
		n = f.write(p, int(at))
		return nil
	})
	m.afterFailure(err, func() { n = f.write(p[:len(p)/2], int(at)) })
	return n, err
}

func (h *handle) Size() (size int64, err error) {
	err = h.do(looks, "measure", func() error { size = int64(len(h.file.data)); return nil })
	return size, err
}

func (h *handle) Truncate(size int64) error {
	return h.do(changes, "truncate", func() error { h.file.truncate(int(size)); return nil })
}

// Sync fails as on Linux: what it could not write stays readable, but counts as clean,
// so the next sync succeeds without it.
func (h *handle) Sync() error {
	err := h.do(changes, "sync", func() error { h.file.sync(); return nil })
	h.fs.afterFailure(err, func() { h.file.dirty = h.file.someDirty(h.fs.rng) })
	return err
}

// Close releases the file even if it fails.
func (h *handle) Close() error {
	err := h.do(looks, "close", func() error { return nil })
	h.fs.mu.Lock()
	defer h.fs.mu.Unlock()
	if !h.closed {
		h.closed = true
		h.fs.handles--
	}
	return err
}
