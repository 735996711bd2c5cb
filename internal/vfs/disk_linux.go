package vfs

import "syscall"

// blockSize is the unit of a disk's figures. Bsize is only the best size for a transfer.
func blockSize(s *syscall.Statfs_t) int64 {
	return int64(s.Frsize) //nolint:unconvert // the type depends on the processor
}
