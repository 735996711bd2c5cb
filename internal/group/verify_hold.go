package group

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/verify"
)

func (r *replication) Arm(ctx context.Context, mending bool) (verify.Hold, error) {
	if err := cmp.Or(r.applying.failure(), r.capturing.failure()); err != nil {
		return nil, verify.Hopeless(err)
	}
	up, unlock, err := r.isUp(ctx)
	if err != nil {
		return nil, err
	}
	if !up && !r.options.Repair && r.file.Topic != "" {
		unlock()
		return nil, verify.Hopeless(fmt.Errorf("%s is not running, and only a running Replicat follows its topic. Start it, or verify with --repair", r.Group))
	}
	if err := r.ensureExtract(ctx); err != nil {
		if !up {
			unlock()
		}
		return nil, err
	}
	if !up && !r.options.Repair {
		return &stoppedHold{replication: r, unlock: sync.OnceFunc(unlock)}, nil
	}
	if !up {
		r.applying = r.invite(ctx, unlock, RunOptions{prepare: func(apply *replicat.Replicat) error {
			r.revived.Store(apply)
			return apply.Revive(r.capture.Compares)
		}})
	}
	h := &liveHold{replication: r, token: rand.Text()}
	if _, err := h.ask(ctx, control.HoldRequest{Arm: true, Patience: r.options.Patience, Mending: mending}); err != nil {
		return nil, err
	}
	ctx, h.stopRenewing = context.WithCancel(ctx)
	go h.renew(ctx)
	return h, nil
}

// ensureExtract runs the Extract, if it is in this home and stopped, and waits for no load.
func (r *replication) ensureExtract(ctx context.Context) error {
	if r.extract == nil {
		return nil
	}
	up, unlock, err := r.extract.isUp(ctx)
	if err != nil {
		return err
	}
	c, err := r.extract.ExtractCheckpoint().Load()
	switch loading := c.Load != nil || c.Reload != nil; {
	case err != nil:
	case loading && up:
		err = retry.Transient(errors.New("a load is under way, and its tables cannot be compared until it is applied"))
	case loading:
		err = verify.Hopeless(fmt.Errorf("%s is not running, and has a load to finish. Start it, and verify once that is applied", r.extract.Group))
	case !up:
		r.capturing = r.extract.invite(ctx, unlock, RunOptions{})
		return nil
	}
	if !up {
		unlock()
	}
	return err
}

func (r *replication) dismissExtract() error {
	guest := r.capturing
	if r.capturing = nil; guest == nil {
		return nil
	}
	return guest.dismiss(nil)
}

// await calls step until it is done. Meanwhile it asks the Extract for markers, to spare the wait for a heartbeat.
func (r *replication) await(ctx context.Context, step func() (done bool, err error)) error {
	done, err := step()
	if done || err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.extract != nil {
		go func() {
			var err error
			for err == nil {
				if _, err = r.extract.Socket().Mark(ctx); err == nil {
					err = retry.Sleep(ctx, time.Second)
				}
			}
			cancel(retry.Transient(fmt.Errorf("%s gives no marker: %w", r.extract.Group, err)))
		}()
	}
	for pause := time.Millisecond; !done && err == nil; pause = min(pause+time.Millisecond, 20*time.Millisecond) {
		if retry.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
		done, err = step()
	}
	return err
}

func (r *replication) Redefined(ctx context.Context, since verify.Point) bool {
	now, err := r.Socket().Hold(ctx, control.HoldRequest{})
	return err == nil && (replicat.Epoch(now.Epoch) != since.Epoch || now.Redefinitions != since.Redefinitions)
}

// A liveHold is on a running Replicat.
type liveHold struct {
	*replication
	token        string
	stopRenewing context.CancelFunc
	released     bool
}

func (h *liveHold) ask(ctx context.Context, request control.HoldRequest) (control.HoldState, error) {
	request.Token = h.token
	ctx, cancel := context.WithTimeout(ctx, max(h.options.Patience, control.HoldLease))
	defer cancel()
	state, err := h.Socket().Hold(ctx, request)
	switch {
	case errors.Is(err, control.ErrDown):
		err = retry.Transient(fmt.Errorf("%s has stopped", h.Group))
	case errors.Is(err, context.DeadlineExceeded):
		err = verify.Hopeless(fmt.Errorf("%s does not answer", h.Group))
	case err != nil:
		err = fmt.Errorf("hold %s: %w", h.Group, err)
	case state.Stall != "":
		err = verify.Hopeless(errors.New(state.Stall + ". To wait longer, use --timeout"))
	case state.Refusal != "":
		err = retry.Transient(errors.New(state.Refusal))
	}
	return state, err
}

// renew leaves it to the next step to notice that the hold is gone.
func (h *liveHold) renew(ctx context.Context) {
	for err := error(nil); err == nil; {
		if err = retry.Sleep(ctx, control.HoldLease/5); err == nil {
			_, err = h.ask(ctx, control.HoldRequest{})
		}
	}
}

func (h *liveHold) Reach(ctx context.Context, csn change.CSN) (verify.Point, error) {
	var state control.HoldState
	err := h.await(ctx, func() (_ bool, err error) {
		state, err = h.ask(ctx, control.HoldRequest{CSN: csn})
		return state.Held, err
	})
	return verify.Point{Applied: state.Applied, Epoch: replicat.Epoch(state.Epoch), Redefinitions: state.Redefinitions}, err
}

func (h *liveHold) Release() error {
	if h.stopRenewing(); h.released {
		return nil
	}
	h.released = true
	_, err := h.ask(context.Background(), control.HoldRequest{Release: true})
	if h.options.Repair {
		return err
	}
	return cmp.Or(err, h.dismissExtract())
}

// A stoppedHold has the lock of a Replicat that is not running. It applies nothing, and finds out
// from the trail which tables have had no change since.
type stoppedHold struct {
	*replication
	unlock func()
}

func (h *stoppedHold) Reach(ctx context.Context, csn change.CSN) (point verify.Point, err error) {
	if point.Applied, err = h.resumption(ctx); err != nil {
		return point, err
	}
	frontier, err := h.reading.Frontier(point.Applied, csn)
	if err != nil {
		return point, err
	}
	point.Behind = map[change.TableName]bool{}
	frontier.Changed = point.Behind
	progressed := time.Now()
	return point, h.await(ctx, func() (bool, error) {
		before := frontier.At
		err := frontier.Advance()
		if frontier.At != before {
			progressed = time.Now()
		} else if err == nil && !frontier.Final && time.Since(progressed) > h.options.Patience {
			err = verify.Hopeless(fmt.Errorf("the trail of %s has not reached the snapshot in %v. See that the Extract, and any Pump, is running, or allow more with --timeout",
				h.Group, h.options.Patience))
		}
		return frontier.Final, err
	})
}

// resumption returns where the Replicat would go on from, by its target's checkpoint.
func (h *stoppedHold) resumption(ctx context.Context) (at trail.Commit, err error) {
	file, err := h.ReplicatCheckpoint().Load()
	if err != nil {
		return at, err
	}
	switch at, err = h.applied(ctx, file.Table, file.TrailID); {
	case errors.Is(err, errNoCheckpoint):
		return at, verify.Hopeless(err)
	case err != nil:
		return at, err
	case file.Load.Covers(at.Serial):
		return at, verify.Hopeless(fmt.Errorf("%s is not running, and has a load to finish. Start it, and verify once that is applied", h.Group))
	}
	return h.reading.Trail.Resume(at)
}

func (h *stoppedHold) Release() error {
	defer h.unlock()
	return h.dismissExtract()
}
