package replicat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A Replicat that lacks a part of its trail, or its checkpoint, gets past that by a reload of every
// table: whatever it has missed, the reload replaces. Until the trail has one, it stops and asks for it.

// errNoCheckpoint means that a target which had the group's checkpoint no longer does.
var errNoCheckpoint = errors.New("the target has no checkpoint")

// isBreak reports whether an error says that transactions are missing from a trail, or cannot be read.
func isBreak(err error) bool {
	return trail.IsLost(err) || errors.As(err, new(*trail.GapError))
}

// meetBreak has the next attachment judge a break, which it finds just ahead of it. A mirror has its own remedies.
func meetBreak(t trail.Trail, next change.Serial, err error) error {
	if errors.Is(err, trail.ErrCaughtUp) || t.Original != nil || !isBreak(err) {
		return err
	}
	return retry.AfterProgress(retry.Transient(fmt.Errorf("transaction %d cannot be read from trail %s", next, t.Path)))
}

// readNext returns what keeps the transaction after a commit from being read, as far as it has been written.
func readNext(ctx context.Context, t trail.Trail, after trail.Commit) error {
	reader, err := t.Follow(after)
	if err != nil {
		return err
	}
	defer reader.Close()
	var e trail.Entry
	for err == nil && !e.Last && ctx.Err() == nil {
		err = reader.Next(&e)
	}
	if errors.Is(err, trail.ErrCaughtUp) {
		return nil
	}
	return err
}

// passBreak moves the checkpoint over a break that lies just ahead of it, or says why it cannot.
func (a *Attachment) passBreak(ctx context.Context) error {
	r := a.r
	cause := readNext(ctx, r.Trail, a.Applied)
	if !isBreak(cause) {
		return nil // the feed meets any other error
	}
	if next, found := fileAfter(r.Trail, a.Applied); found {
		return a.Move(ctx, next, a.Skip)
	}
	cause = fmt.Errorf("the target has applied up to transaction %d, and the trail cannot give the next. "+
		"It was lost or damaged, or was purged before the target went back to an older state: %w", a.Applied.Serial, cause)
	reload, found := findFullReload(ctx, r.Trail, a.Applied, anyReload)
	if !found || !a.reloadMakesUp() {
		return a.askForReload(cause, reload, found)
	}
	r.Log.Warn(event.Load, "Passing over transactions %d to %d, as some cannot be read and a reload of every table follows them, at %s. "+
		"Any schema change among them must be made on the target by hand.", a.Applied.Serial+1, reload.Serial, r.Trail.Describe(reload.End))
	return a.Move(ctx, reload, a.Skip)
}

// fileAfter returns a commit's place at the start of a later file, if nothing but that file's transactions follows it.
func fileAfter(t trail.Trail, c trail.Commit) (trail.Commit, bool) {
	n, err := t.FileAfter(c.Serial)
	if err != nil || n <= c.End.Seqno {
		return c, false
	}
	f, err := trail.OpenFile(t.FS, t.File(n))
	if err != nil {
		return c, false
	}
	defer f.Close()
	c.End = trail.Position{Seqno: n}
	return c, f.Header.After == c.Serial && !f.Header.Inside
}

// forgetLostCheckpoint makes the group begin anew at a reload of every table, or says why it cannot.
func (a *Attachment) forgetLostCheckpoint(ctx context.Context, cause error, file Checkpoint) error {
	r := a.r
	reload, found := findFullReload(ctx, r.Trail, file.At, wholeReload)
	if !found || !a.reloadMakesUp() {
		return a.askForReload(cause, reload, false)
	}
	r.Log.Warn(event.Load, "The target has lost this group's checkpoint. Beginning anew with the reload of every table at %s. "+
		"Tables that the target has must be defined as the source's are.", r.Trail.Describe(reload.End))
	return r.save(func(c *Checkpoint) {
		c.At, c.Target, c.Claimed, c.Load = reload, a.target.Database(), false, LoadSpan{}
	})
}

// reloadMakesUp is false where a reload leaves earlier events or rows as they are, so that it would hide a loss.
func (a *Attachment) reloadMakesUp() bool {
	return streamOf(a.target) == nil && !slices.ContainsFunc(a.r.Maps.Maps, func(m mapping.Map) bool {
		return m.Shape.OnReload != mapping.ReloadTruncates && (m.Shape.OnReload != "" || m.Shape.KeepsOld())
	})
}

func (a *Attachment) askForReload(cause error, reload trail.Commit, found bool) error {
	const order = `run "strait reload --no-wait '*.*'" in the Extract's home`
	switch {
	case found:
		return fmt.Errorf(`%w. The trail has a reload of every table further on. To give up the changes before it, run in GGSCI "ALTER REPLICAT %s, EXTSEQNO %d, EXTRBA %d"`,
			cause, a.r.Group, reload.End.Seqno, reload.End.RBA)
	case a.reloadMakesUp():
		return fmt.Errorf("%w. To load every table again in place, %s, and start again once the reload is in the trail", cause, order)
	}
	return fmt.Errorf("%w. A reload does not bring back this group's events or history. To go on without them, %s, and start again to learn the position to move to", cause, order)
}

func anyReload(marker change.Attrs) bool { return marker.Has(change.AttrReloadAll) }

// wholeReload is what a target needs that has lost its record of earlier loads, or a shared table would keep their rows too.
func wholeReload(marker change.Attrs) bool {
	return anyReload(marker) && len(marker.Get(change.AttrReloadAll)) == 0
}

// findFullReload returns the point before the first suitable reload of every table that lies beyond a commit.
// It reads whatever it can of each file.
func findFullReload(ctx context.Context, t trail.Trail, beyond trail.Commit, suits func(marker change.Attrs) bool) (trail.Commit, bool) {
	files, _ := t.Files() // a trail that cannot be read has no reload to reach
	for _, n := range files {
		if n < beyond.End.Seqno {
			continue
		}
		reader, err := t.OpenReader(trail.Position{Seqno: n})
		if err != nil {
			break
		}
		var e trail.Entry
		found := false
		for !found && ctx.Err() == nil && reader.Next(&e) == nil && e.At.Seqno == n {
			found = e.First && e.Op == change.OpMarker && suits(e.Attrs) &&
				(e.Serial > beyond.Serial+1 || e.Serial > beyond.Serial && e.At != beyond.End) // one that is next may be the very break
		}
		if _ = reader.Close(); found { // it has only read
			return trail.Commit{Serial: e.Serial - 1, End: e.At}, true
		}
	}
	return trail.Commit{}, false
}
