// Package vfs is the file system as durable code sees it, so that tests can
// put one in its place that fails or forgets.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/fsnotify/fsnotify"
)

// FS holds files. A new, renamed or removed name is durable only after SyncDir.
type FS interface {
	// Open takes the flags of os.OpenFile. New files are private to their owner.
	Open(name string, flag int) (File, error)
	Remove(name string) error
	Rename(from, to string) error
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	Disk(dir string) (Disk, error)
	// Watch calls written, from another goroutine, soon after each write to the
	// file by any process, until it is closed.
	Watch(name string, written func()) (io.Closer, error)
}

// File is an open file. Writes are durable only after Sync, which may run at
// the same time as WriteAt.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// OS is the real file system.
type OS struct{}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (OS) Open(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (OS) Remove(name string) error     { return os.Remove(name) }
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

func (OS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

func (OS) SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (OS) Watch(name string, written func()) (io.Closer, error) {
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := w.Add(name); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	go func() {
		for open := true; open; written() {
			select {
			case _, open = <-w.Events:
			case _, open = <-w.Errors: // events were dropped
			}
		}
	}()
	return w, nil
}

// ReadFile returns a whole file.
func ReadFile(fsys FS, name string) ([]byte, error) {
	f, err := fsys.Open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(f, 0, size))
}

// RemoveIfPresent removes a file that may already be gone, and may be back after a power cut.
func RemoveIfPresent(fsys FS, name string) error { return IgnoreMissing(fsys.Remove(name)) }

// IgnoreMissing returns err, unless it only says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
