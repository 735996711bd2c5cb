package extract

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

var _ = flag.Bool("all", false, "run the long form of each crashfs.Sweep")

// A capturing is an Extract that loads, captures aside and follows schema changes, on a disk that fails.
type capturing struct {
	t      *testing.T
	server *modelServer
	quiet  bool // the last life has captured everything
}

func (c *capturing) config(disk *crashfs.FS) Config {
	config := configOn(disk, c.server)
	config.Trail.Path, config.Checkpoint.Path = "dirdat/aa", "dirchk/E.cpe"
	return config
}

func (c *capturing) Run(disk *crashfs.FS) error {
	err := runUntilQuiet(c.t.Context(), c.config(disk), c.server, false)
	c.quiet = err == nil
	return err
}

// recoveredEnd returns the step of the source's log with which a trail ends.
func recoveredEnd(of trail.Trail) (int, error) {
	if _, err := of.Mark(); err != nil {
		return 0, vfs.IgnoreMissing(err)
	}
	w, err := of.OpenWriter(trail.Origin{}, 2000)
	if err != nil {
		return 0, err
	}
	return indexOf(w.Durable().Commit.CSN), w.Close()
}

func (c *capturing) Check(disk *crashfs.FS) error {
	config := c.config(disk)
	checkpoint, err := config.Checkpoint.Load()
	if err != nil {
		return err
	}
	captured, err := recoveredEnd(config.Trail)
	if err == nil && checkpoint.Side != nil {
		var aside int
		aside, err = recoveredEnd(SideOf(config.Trail))
		captured = max(captured, aside)
	}
	if err != nil {
		return err
	}
	if captured < c.server.released {
		return crashfs.NoLoss.Broken("the source has released its log up to step %d, but the trail ends at %d", c.server.released, captured)
	}
	if !c.quiet {
		return nil
	}
	got, alterations := replay(c.t, config.Trail)
	if want := c.server.last(); fmt.Sprint(got) != fmt.Sprint(want.after) || alterations != want.version {
		return (crashfs.NoLoss + " or " + crashfs.NoDuplicates).Broken("the trail gives %v after %d alterations, want %v after %d", got, alterations, want.after, want.version)
	}
	return nil
}

func TestCrashWhileCapturing(t *testing.T) {
	sideDelay, setbackPause = 0, 0
	crashfs.Sweep{
		Start: func(rng *rand.Rand, disk *crashfs.FS) crashfs.Subject {
			c := &capturing{t: t, server: newModelServer(t, rng, 12)}
			must(t, c.config(disk).Checkpoint.Save(Checkpoint{TrailID: trail.NewID(), FileSize: 2000, Digits: trail.NineDigits, Engine: State("0")}))
			return c
		},
		Recovery: 50, Short: crashfs.Effort{Stride: 11}, Long: crashfs.Effort{Seeds: 3},
	}.Run(t)
}

// A run is killed between renaming its checkpoint and syncing that. If the next went by it, and a
// power cut then took it back, a side trail would be appended twice.
func TestCheckpointIsDurableBeforeTheTrailGrows(t *testing.T) {
	disk, c := crashfs.New(), &capturing{server: new(modelServer)}
	saved := Checkpoint{TrailID: trail.NewID(), FileSize: 2000, Digits: trail.NineDigits}
	if disk.FailAfter(4); c.config(disk).Checkpoint.Save(saved) == nil {
		t.Fatal("the checkpoint was synced")
	}
	disk = disk.Cached()
	x := New(c.config(disk))
	must(t, x.startAfresh())
	must(t, x.openTrail(change.Database{}))
	if _, err := c.config(disk.Synced()).Checkpoint.Load(); err != nil {
		t.Fatal(crashfs.NoDuplicates.Broken("Extract goes by a checkpoint that is not durable: %v", err))
	}
}
