// Package crashfs is an in-memory file system for tests of durable code. It can fail any
// operation, and show what a killed process or a power cut would have left. A Sweep does
// that at each operation in turn.
package crashfs

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"strait/internal/vfs"
)

// FS implements vfs.FS. Every directory exists.
type FS struct {
	mu      sync.Mutex
	names   map[string]*file // as processes see them
	durable map[string]*file
	pending []move // what leads from durable to names
	handles int    // that are open

	fault    fault
	counts   counts
	rng      *rand.Rand // for what a failed sync drops
	capacity int        // in bytes; 0 for no limit
}

// A move is a change to a directory. A new file comes from "", and a removed one goes there.
type move struct {
	from, to string
	file     *file
}

func (v move) apply(names map[string]*file) {
	if delete(names, v.from); v.to != "" {
		names[v.to] = v.file
	}
}

func (v move) in(dir string) bool {
	return v.from != "" && filepath.Dir(v.from) == dir || v.to != "" && filepath.Dir(v.to) == dir
}

// New returns an empty file system.
func New() *FS {
	return &FS{names: map[string]*file{}, durable: map[string]*file{}, rng: rand.New(rand.NewPCG(0, 0))}
}

// SetCapacity limits the bytes of the files that have names.
func (m *FS) SetCapacity(bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

func (m *FS) free() int {
	free := m.capacity
	for _, f := range m.names {
		free -= len(f.data)
	}
	return max(0, free)
}

// Disk says nothing unless there is a capacity.
func (m *FS) Disk(dir string) (d vfs.Disk, err error) {
	err = m.do(looks, "measure", dir, func() error {
		d = vfs.Disk{Free: int64(m.free()), Total: int64(m.capacity)}
		return nil
	})
	return d, err
}

func (m *FS) move(v move) {
	v.apply(m.names)
	m.pending = append(m.pending, v)
}

func missing(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

func (m *FS) Open(name string, flag int) (opened vfs.File, err error) {
	kind := looks
	if flag&(os.O_CREATE|os.O_TRUNC) != 0 {
		kind = changes
	}
	err = m.do(kind, "open", name, func() error {
		if m.names[name] == nil && flag&os.O_CREATE != 0 {
			m.move(move{to: name, file: new(file)})
		}
		f := m.names[name]
		if f == nil {
			return missing(name)
		}
		if flag&os.O_TRUNC != 0 {
			f.truncate(0)
		}
		m.handles++
		opened = &handle{fs: m, file: f, name: name}
		return nil
	})
	return opened, err
}

func (m *FS) Remove(name string) error     { return m.rename("remove", name, "") }
func (m *FS) Rename(from, to string) error { return m.rename("rename", from, to) }

func (m *FS) rename(op, from, to string) error {
	return m.do(changes, op, from, func() error {
		if m.names[from] == nil {
			return missing(from)
		}
		m.move(move{from, to, m.names[from]})
		return nil
	})
}

func (m *FS) List(dir string) (names []string, err error) {
	err = m.do(looks, "list", dir, func() error {
		for name := range m.names {
			if filepath.Dir(name) == filepath.Clean(dir) {
				names = append(names, filepath.Base(name))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// SyncDir makes the names in one directory durable, and nothing of their files.
func (m *FS) SyncDir(dir string) error {
	return m.do(changes, "sync", dir, func() error {
		var others []move
		for _, v := range m.pending {
			if v.in(filepath.Clean(dir)) {
				v.apply(m.durable)
			} else {
				others = append(others, v)
			}
		}
		m.pending = others
		return nil
	})
}

// Watch never reports: tests on this file system drive their readers themselves.
func (m *FS) Watch(string, func()) (io.Closer, error) { return io.NopCloser(nil), nil }
