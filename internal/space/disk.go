package space

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"strait/internal/human"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// reserve is the room that a writer leaves on a disk, so that readers can still record their progress.
func reserve(d vfs.Disk) int64 { return min(32<<20, d.Total/16) }

// ballastSize is the room that it holds for the same purpose, since one transaction, a quota or
// another program can take the reserve.
func ballastSize(d vfs.Disk) int64 { return min(2<<20, d.Total/64) }

// unmeasured is the room on a disk that gives no figures.
const unmeasured = math.MaxInt64

// FileSizeIn returns where files roll over if they have so much room. Purging spares the newest
// files, so those shrink as a disk fills, or a trail that is all applied could keep it full.
func FileSizeIn(room int64) int64 { return max(room/4, SmallestLimit/filesInLimit) }

// Failures that a disk's figures do not explain, as under a quota, are followed by growing pauses.
const firstPause, longestPause = time.Second, 5 * time.Minute

// A failure is the last write that found no room.
type failure struct {
	// dir is empty once there has been room again. Needed is beyond the reserve.
	dir    string
	needed int64
	// It is not over before until. Pause is for the next that is unexplained.
	until time.Time
	pause time.Duration
}

// files are one on each disk that must not fill.
func (g *Guard) files() []string {
	return []string{g.Trail.Path, cmp.Or(g.Checkpoint, g.Trail.Path)}
}

func full(dir string, wanted int64) error {
	if wanted == 0 {
		return &Shortage{dir: dir, text: fmt.Sprintf("the disk of %s is full, or its quota is used up", dir)}
	}
	return &Shortage{dir: dir, text: fmt.Sprintf("the disk of %s is full, and needs %s free", dir, human.Size(wanted))}
}

// checkDisks returns how much may be written before the next look.
func (g *Guard) checkDisks() (allowance int64, err error) {
	defer func() {
		if g.diskLow = err != nil; g.diskLow {
			g.dropBallast()
		}
	}()
	if f := g.failure; f.dir != "" {
		if _, err := g.roomIn(f.dir, f.needed); err != nil {
			return 0, err
		} else if time.Now().Before(f.until) {
			return 0, full(f.dir, 0)
		}
	}
	allowance = longestStride
	for _, file := range g.files() {
		room, err := g.roomIn(filepath.Dir(file), 0)
		if err != nil {
			return 0, err
		}
		allowance = min(allowance, max(room/2, shortestStride))
	}
	if err := g.takeBallast(); err != nil {
		return 0, err
	}
	g.failure.dir = ""
	return allowance, nil
}

// roomIn returns what is free beyond the reserve, which must be at least what is needed. A disk
// that cannot be measured has room: if that is wrong, a write finds out.
func (g *Guard) roomIn(dir string, needed int64) (int64, error) {
	d, err := g.Trail.FS.Disk(dir)
	if err != nil || d.Total == 0 {
		return unmeasured, nil
	}
	toGoOn := 2*reserve(d) + needed
	if d.Free < reserve(d) || g.diskLow && d.Free < toGoOn {
		return 0, full(dir, toGoOn)
	}
	return d.Free - reserve(d), nil
}

// Room returns what the trail's disk has beyond its reserve, or a *Shortage if it is down to that.
func (g *Guard) Room() (int64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.roomIn(filepath.Dir(g.Trail.Path), 0)
}

// CheckInside is Check for a writer that goes on inside a transaction, which only a disk
// without room for the ballast holds up.
func (g *Guard) CheckInside() error {
	g.due.Store(0)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.takeBallast()
}

// takeBallast fills a file on each disk. They have no names, so they end with the process.
func (g *Guard) takeBallast() error {
	if g.ballast != nil {
		return nil
	}
	held := map[uint64]bool{}
	for _, file := range g.files() {
		d, err := g.Trail.FS.Disk(filepath.Dir(file))
		if err != nil || held[d.ID] {
			continue
		}
		held[d.ID] = true
		if err := g.addBallast(file+".reserve", ballastSize(d)); vfs.IsFull(err) {
			return full(filepath.Dir(file), 0)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) addBallast(name string, size int64) error {
	f, err := g.Trail.FS.Open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	g.ballast = append(g.ballast, f)
	if err := g.Trail.FS.Remove(name); err != nil {
		return err
	}
	noise := make([]byte, min(size, 128<<10)) // a disk that compresses would keep nothing of zeros
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for at := int64(0); at < size && err == nil; at += int64(len(noise)) {
		_, err = f.WriteAt(noise, at)
	}
	return err
}

func (g *Guard) dropBallast() {
	for _, f := range g.ballast {
		_ = f.Close() // nothing in it is wanted
	}
	g.ballast = nil
}

// Failed takes note of work that a short disk has ended while so many bytes were spooled, and returns the
// shortage. That lasts until the disk has clearly more room than the unfinished work had taken.
func (g *Guard) Failed(cause error, spooled int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dropBallast()
	g.diskLow = true
	f := &g.failure
	if f.dir = filepath.Dir(g.Trail.Path); time.Since(f.until) > 3*longestPause {
		f.pause = 0
	}
	if at, ok := errors.AsType[*fs.PathError](cause); ok {
		f.dir = filepath.Dir(at.Path)
	} else if s, ok := errors.AsType[*Shortage](cause); ok {
		f.dir = s.dir
	}
	if _, err := g.Trail.FS.Disk(f.dir); err != nil { // it was a directory that could not be made
		f.dir = filepath.Dir(g.Trail.Path)
	}
	var taken int64
	if g.sameDisk(f.dir, filepath.Dir(g.Trail.Path)) {
		taken = unfinished(g.Trail) + unfinished(g.Side)
	}
	if spooled > 0 && g.sameDisk(f.dir, g.SpoolDir) {
		taken += spooled
	}
	f.needed, f.until = taken+taken/4, time.Now()
	_, err := g.roomIn(f.dir, f.needed)
	if err == nil {
		f.until, f.pause = f.until.Add(f.pause), min(max(2*f.pause, firstPause), longestPause)
	}
	return cmp.Or(err, full(f.dir, 0))
}

func (g *Guard) sameDisk(a, b string) bool {
	first, firstErr := g.Trail.FS.Disk(a)
	second, secondErr := g.Trail.FS.Disk(b)
	return firstErr == nil && secondErr == nil && first.ID == second.ID
}

// unfinished returns the bytes after a trail's last durable commit, or 0 if there is no telling.
func unfinished(t trail.Trail) (bytes int64) {
	if t.Path == "" {
		return 0
	}
	mark, err := t.Mark()
	if err != nil {
		return 0
	}
	files, _ := t.Sizes()
	for _, f := range files {
		if end := mark.Commit.End; f.Seqno == end.Seqno {
			bytes += f.Bytes - int64(end.RBA)
		} else if f.Seqno > end.Seqno {
			bytes += f.Bytes
		}
	}
	return bytes
}
