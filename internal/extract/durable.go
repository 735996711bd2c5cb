package extract

import (
	"cmp"
	"context"
	"time"

	"strait/internal/control"
)

func (x *Extract) flush() {
	select {
	case x.flushes <- struct{}{}:
	default:
	}
}

func (x *Extract) sync() error {
	if side := x.side.Load(); side != nil {
		if err := side.Sync(); err != nil {
			return err
		}
	}
	if err := x.writer.Sync(); err != nil {
		return err
	}
	last := x.writer.Durable().Commit
	x.Monitor.Reached(x.Trail, last)
	x.markers.durable(last.Serial)
	return nil
}

// syncTrail syncs beside capture, so that commits which arrive during one sync
// share the next. Now and then it saves the checkpoint.
func (x *Extract) syncTrail(ctx context.Context) error {
	tick := time.NewTicker(control.Heartbeat)
	defer tick.Stop()
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case <-x.flushes:
			err = x.sync()
		case <-tick.C:
			err = cmp.Or(x.keepUp(), x.checkTrail())
		case order := <-x.reloads:
			err = x.takeReload(order)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// update changes the checkpoint, and stores it as of the trail's last commit.
func (x *Extract) update(change func(*Checkpoint)) error {
	x.saving.Lock()
	defer x.saving.Unlock()
	change(&x.checkpoint)
	return x.save()
}

// save needs the lock.
func (x *Extract) save() error {
	if err := x.sync(); err != nil {
		return err
	}
	if x.checkpoint.At = x.writer.Durable().Commit; x.checkpoint.At.Time > x.checkpoint.SkipBefore && x.passedSkip.Load() {
		x.checkpoint.SkipBefore = 0
	}
	return x.Checkpoint.Save(x.checkpoint)
}

// current returns a copy of the checkpoint.
func (x *Extract) current() Checkpoint {
	x.saving.Lock()
	defer x.saving.Unlock()
	return x.checkpoint
}

// keepState puts the engine's state into the next checkpoint, unless a newer one gets there meanwhile.
func (x *Extract) keepState(source Source) error {
	redefinitions := x.redefinitions.Load()
	state, err := source.State()
	if err != nil {
		return err
	}
	x.saving.Lock()
	defer x.saving.Unlock()
	if x.redefinitions.Load() == redefinitions && x.checkpoint.Next == nil {
		x.checkpoint.Engine = state
	}
	return nil
}
