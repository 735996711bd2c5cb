package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace writes a file durably. After a crash it holds the old or the new data.
func Replace(fsys FS, name string, data []byte) error {
	temp := name + ".new"
	f, err := fsys.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fsys.Rename(temp, name); err != nil {
		return err
	}
	return SyncName(fsys, name)
}

// Delete removes a file durably. It may already be gone, and so may its directory.
func Delete(fsys FS, name string) error {
	if err := RemoveIfPresent(fsys, name); err != nil {
		return err
	}
	return IgnoreMissing(SyncName(fsys, name))
}

// SyncName makes it durable which file has a name, or that none has. A process that was
// killed may have left that undone, so the next calls it before it builds on what it finds.
func SyncName(fsys FS, name string) error { return fsys.SyncDir(filepath.Dir(name)) }

// Rewrite writes a part of a file over itself. After a failed sync, the system may hold bytes
// in memory that it believes are on disk. This makes the next sync mean what it says.
func Rewrite(f File, from, to int64) error {
	_, err := io.Copy(io.NewOffsetWriter(f, from), io.NewSectionReader(f, from, to-from))
	return err
}

// MakeDir is os.MkdirAll for directories that are durable, and private to their owner.
func MakeDir(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, 0o700)
	}
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// One may be allowed to add to a directory, and not to open it.
	if err := (OS{}).SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}
