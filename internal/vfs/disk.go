package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// A Disk is a file system's figures at one moment.
type Disk struct {
	// ID is the same for all of its directories.
	ID uint64
	// Free is what an ordinary user may still write, quotas aside. Both are 0 if it does not say.
	Free, Total int64
}

// Disk implements FS.
func (OS) Disk(dir string) (Disk, error) {
	var place syscall.Stat_t
	var blocks syscall.Statfs_t
	if err := errors.Join(syscall.Stat(dir, &place), syscall.Statfs(dir, &blocks)); err != nil {
		return Disk{}, &fs.PathError{Op: "measure the disk of", Path: dir, Err: err}
	}
	size := blockSize(&blocks)
	id := uint64(place.Dev) //nolint:unconvert // the type depends on the system
	return Disk{ID: id, Free: int64(blocks.Bavail) * size, Total: int64(blocks.Blocks) * size}, nil
}

// IsFull reports whether err says that a disk is full, or a quota used up.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
