package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/retry"
	"strait/internal/space"
	"strait/internal/trail"
	"strait/internal/vfs"
)

const (
	longestRoomPause = 250 * time.Millisecond
	// sideStride is how much a side trail takes between two looks at its disk.
	sideStride = 1 << 20
)

// heldPatience is how long a load waits for a full disk while the source's writers wait for the load.
var heldPatience = 10 * time.Second

// awaitRoom returns when there is room, if err is a shortage, and otherwise returns err. First, and again
// while that finds the disk full, it calls letGo, which must let purging have all that readers are past.
// Look says whether the shortage lasts.
func (x *Extract) awaitRoom(ctx context.Context, err error, letGo, look func() error) error {
	if !space.IsShortage(err) {
		return err
	}
	defer x.Monitor.Update(func(s *control.Status) { s.AwaitingSpace = "" })
	holding, shown := true, time.Time{}
	for pause := time.Millisecond; space.IsShortage(err); pause = min(2*pause, longestRoomPause) {
		if holding {
			x.guard.Release()
			failure := letGo()
			if holding = vfs.IsFull(failure); failure != nil && !holding {
				return failure
			}
		}
		if time.Since(shown) >= time.Second {
			x.showShortage(ctx, err)
			shown = time.Now()
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
		err = look()
	}
	if err == nil && x.warned.End() {
		x.Log.Info(event.Space, "There is room for the trail again. Going on.")
	}
	return err
}

// awaitRoomApart is awaitRoom without the source and the trail. It takes orders for a reload
// meanwhile, and writes them in spite of the shortage, since a Replicat may need one to go on.
func (x *Extract) awaitRoomApart(ctx context.Context, shortage error) error {
	var next time.Time
	pass := func() error {
		// A side trail would be appended first, which a short disk has no room for.
		if c := x.current(); !c.reloadIsDue() || c.Side != nil && space.IsDiskShort(shortage) || time.Now().Before(next) {
			return nil
		}
		err := x.writeOrders(ctx)
		if retry.IsTransient(err) || vfs.IsFull(err) {
			next = time.Now().Add(control.Heartbeat)
			return x.startAfresh()
		}
		return err
	}
	letGo := func() error {
		if err := x.tidy(); err != nil {
			return err
		}
		return pass()
	}
	return x.awaitRoom(ctx, shortage, letGo, func() error {
		if err := x.takeReloadApart(); err != nil {
			return err
		}
		if err := pass(); err != nil {
			return err
		}
		shortage = x.guard.Check()
		return shortage
	})
}

// awaitRoomFor makes a load wait where it is, as it would otherwise lose its snapshot. But writers wait
// for a held family: so that one passes the limit, and soon gives up the snapshot if the disk stays full.
func (l *loader) awaitRoomFor(ctx context.Context, held bool) error {
	shortage := l.guard.Admit(l.writer)
	if !held {
		return l.awaitRoom(ctx, shortage, l.keepUp, l.guard.Check)
	}
	butLimit := func(err error) error {
		if space.IsShortage(err) && !space.IsDiskShort(err) {
			return nil
		}
		return err
	}
	patience, end := context.WithTimeout(ctx, heldPatience)
	defer end()
	err := l.awaitRoom(patience, butLimit(shortage), l.keepUp, func() error { return butLimit(l.guard.Check()) })
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		l.Log.Warn(event.Load, "The load will start again when there is room, since the source's writers wait for it.")
		return shortage
	}
	return err
}

func (x *Extract) showShortage(ctx context.Context, shortage error) {
	text := shortage.Error()
	if x.Obstacle != nil {
		text += ". " + x.Obstacle(ctx)
	}
	if x.writer != nil && x.current().Reload != nil {
		text += ". The reload that is ordered waits for this load: if a Replicat needs it to go on, restart Extract"
	}
	x.Monitor.Update(func(s *control.Status) { s.AwaitingSpace, s.Retrying = text, "" })
	if x.warned.Due(text) {
		x.Log.Warn(event.Space, "Waiting, as %s. Extract goes on by itself once there is room. Until then new changes are only in the source's log: "+
			"a slot holds that, so the source's disk fills, and a binary log must not be purged.", text)
	}
}

// tidy recovers the trail without the source, and brings the checkpoint to its end. If an
// abandoned transaction has left files there, it adds a marker, so that readers can pass them.
func (x *Extract) tidy() (err error) {
	header, err := x.Trail.Header()
	if errors.Is(err, trail.ErrCaughtUp) || trail.IsLost(err) {
		return nil // it has not been begun, or else the next run says what is wrong
	} else if err != nil {
		return err
	}
	if err := x.startAfresh(); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, x.closeTrails()) }()
	if err := x.openTrail(header.Database); err != nil {
		return err
	}
	c, mark := &x.checkpoint, x.writer.Durable()
	if c.Side == nil { // the marker must not be taken for the transaction that was to redefine
		c.resolve(mark.Commit.Serial)
	}
	if err := x.keepUp(); err != nil || c.Task || mark.Commit.Serial == 0 || mark.End.Seqno == mark.Commit.End.Seqno {
		return err
	}
	if err := x.pauseAppending(); err != nil {
		return err
	}
	out := x.newOutlet()
	if err := out.fill(); err != nil {
		return err
	}
	if err := out.commit(mark.Commit.CSN); err != nil {
		return err
	}
	return x.keepUp()
}

// keepUp makes the trail durable, and stores the checkpoint as of its end.
func (x *Extract) keepUp() error { return x.update(func(*Checkpoint) {}) }

// admit comes before each record. Between transactions it may return a shortage, which ends the
// stream as a lost connection would: one that is not read would keep the source from shutting down.
func (s *sink) admit() error {
	switch {
	case s.out.open:
		return nil
	case !s.out.side:
		return s.guard.Admit(s.out.writer)
	}
	written := s.out.writer.Written()
	if s.TrailLimit > 0 && written >= space.SideShare(s.TrailLimit) {
		return fmt.Errorf("the side trail has taken its quarter of the trail's limit of %s", human.Size(s.TrailLimit))
	}
	if written >= s.sideRoom {
		return fmt.Errorf("the side trail has taken %s, half of the room that its disk had, and the load needs the rest", human.Size(s.sideRoom))
	}
	if written >= s.sideDue {
		if _, err := s.guard.Room(); err != nil {
			return err
		}
		s.sideDue = written + sideStride
	}
	return nil
}
