package extract

import (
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
			err = x.save()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// save stores the checkpoint as of the trail's last commit.
func (x *Extract) save() error {
	x.saving.Lock()
	defer x.saving.Unlock()
	if err := x.sync(); err != nil {
		return err
	}
	if x.checkpoint.At = x.writer.Durable().Commit; x.checkpoint.At.Time > x.checkpoint.SkipBefore && x.passedSkip.Load() {
		x.checkpoint.SkipBefore = 0
	}
	return x.Checkpoint.Save(x.checkpoint)
}
