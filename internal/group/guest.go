package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/retry"
)

// A guest is a stopped group that this process runs for a while.
type guest struct {
	Group
	// before is its status file as it was, and is zero if there was none.
	before control.Status
	unlock func()
	stop   context.CancelFunc
	ended  chan struct{}
	err    error // of the run, once it has ended
}

// isUp reports whether the group answers. If not, it returns the group's lock.
func (g Group) isUp(ctx context.Context) (up bool, unlock func(), err error) {
	if _, err := g.Socket().Status(ctx); !errors.Is(err, control.ErrDown) {
		return true, nil, err
	}
	if unlock, err = g.Lock(); errors.Is(err, home.ErrLocked) {
		err = retry.Transient(fmt.Errorf("%s is starting or stopping, or another command is using it", g))
	}
	return false, unlock, err
}

// invite takes over the group's lock, and returns once the group answers or has ended.
func (g Group) invite(ctx context.Context, unlock func(), o RunOptions) *guest {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	v := &guest{Group: g, unlock: unlock, stop: stop, ended: make(chan struct{})}
	v.before, _ = g.StatusFile().Load() // then there is nothing to put back
	go func() {
		defer close(v.ended)
		v.err = g.Run(running, o)
	}()
	for v.failure() == nil && retry.Sleep(ctx, 2*time.Millisecond) == nil {
		if _, err := g.Socket().Status(ctx); err == nil {
			break
		}
	}
	return v
}

// failure says why a guest, if there is one, no longer runs.
func (v *guest) failure() error {
	if v == nil {
		return nil
	}
	select {
	case <-v.ended:
		if v.err == nil {
			return fmt.Errorf("%s was told to stop", v.Group)
		}
		return v.err
	default:
		return nil
	}
}

// hadFailed reports whether the group had abended, or been killed.
func (v *guest) hadFailed() bool { return v.before.State != "" && v.before.State != control.Stopped }

// dismiss ends the run. Unless cured says otherwise then, a group that had failed still shows as such, for Manager to restart it.
func (v *guest) dismiss(cured func() bool) error {
	defer v.unlock()
	v.stop()
	if <-v.ended; v.err != nil || cured != nil && cured() || !v.hadFailed() {
		return nil
	}
	return v.StatusFile().Save(v.before)
}

// WhileRunning calls do with the groups running. Any that is not runs in this process until do
// returns, and if it fails meanwhile, that is the error.
func WhileRunning(ctx context.Context, groups []Group, do func(context.Context) error) (err error) {
	running, stop := context.WithCancelCause(ctx)
	var guests []*guest
	defer func() {
		for _, v := range guests {
			err = errors.Join(err, v.dismiss(nil))
		}
		stop(nil)
	}()
	for _, g := range groups {
		up, unlock, err := g.isUp(ctx)
		if up || retry.IsTransient(err) { // it is starting
			continue
		} else if err != nil {
			return err
		}
		v := g.invite(ctx, unlock, RunOptions{})
		guests = append(guests, v)
		go func() {
			<-v.ended
			stop(v.failure())
		}()
	}
	if err = do(running); err != nil && ctx.Err() == nil && running.Err() != nil {
		return context.Cause(running)
	}
	return err
}
