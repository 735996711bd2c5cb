package testkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"strait/internal/vfs"
)

// A Disk is a small file system in memory. It is mounted in the namespace of a child, through which it is reached,
// and so needs no privilege and goes with this process.
type Disk struct {
	Path   string
	holder *Process
}

// MountDisk fails where the system has no user namespaces. The disk lies over dir for its own users alone.
func MountDisk(ctx context.Context, dir string, megabytes int) (*Disk, error) {
	const script = `mount -t tmpfs -o size="$1"m none "$0" && echo mounted && exec sleep infinity`
	holder, err := Start(exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, dir, fmt.Sprint(megabytes)))
	if err != nil {
		return nil, err
	}
	err = Poll(ctx, time.Minute, func() (bool, error) {
		if holder.Exited() {
			return false, errors.New(holder.Output())
		}
		return strings.Contains(holder.Output(), "mounted\n"), nil
	})
	if err != nil {
		holder.Kill()
		return nil, fmt.Errorf("mount a small disk: %w", err)
	}
	return &Disk{fmt.Sprintf("/proc/%d/root%s", holder.Pid(), dir), holder}, nil
}

func (d *Disk) filler() string { return filepath.Join(d.Path, "filler") }

// Fill takes all the room that the disk has left. Calling it again takes what has been freed since.
func (d *Disk) Fill() error {
	// Most of it is quicker to reserve than to write. If others take some first, the reservation fails and the writing does it all.
	const rest = 16 << 20
	if disk, _ := (vfs.OS{}).Disk(d.Path); disk.Free > rest {
		_, _ = Run(exec.Command("fallocate", "--length", fmt.Sprint(disk.Free-rest), d.filler()))
	}
	f, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if vfs.IsFull(err) {
		return nil
	}
	return err
}

// Free gives back what Fill took.
func (d *Disk) Free() error { return os.Remove(d.filler()) }

// Close drops the disk and its files.
func (d *Disk) Close() { d.holder.Kill() }
