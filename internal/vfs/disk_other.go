//go:build !linux

package vfs

import "syscall"

// blockSize is the unit of a disk's figures.
func blockSize(s *syscall.Statfs_t) int64 { return int64(s.Bsize) }
