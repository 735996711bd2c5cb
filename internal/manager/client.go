package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/home"
)

// ErrRunning means that Manager, or a group, was to be started but runs already.
var ErrRunning = errors.New("already running")

// Launch starts Manager as a detached process, and waits until it answers.
func Launch(ctx context.Context, h home.Home) (control.Status, error) {
	h, err := createHome(h)
	if err != nil {
		return control.Status{}, err
	}
	status, err := Status(ctx, h)
	if err != nil {
		return status, err
	}
	if status.State == control.Running {
		return status, ErrRunning
	}
	p, err := spawn(h, name, "manager", "paramfile", h.ParamFile(name))
	if err == nil {
		status, err = p.await(ctx, group.ManagerSocket(h))
	}
	if err == nil && status.State != control.Running {
		err = errors.New("it was told to stop")
	}
	if err != nil && !errors.Is(err, ErrRunning) {
		err = fmt.Errorf("%s did not start: %w", control.Manager, err)
	}
	return status, err
}

// Status says whether Manager is Running, with its PID and Port, or Stopped.
func Status(ctx context.Context, h home.Home) (control.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status, err := group.ManagerSocket(h).Status(ctx)
	switch {
	case errors.Is(err, control.ErrDown):
		return control.Status{Name: name, Kind: control.Manager, State: control.Stopped}, nil
	case err != nil:
		return status, fmt.Errorf("%s does not answer on %s: %w", control.Manager, group.ManagerSocket(h), err)
	}
	return status, nil
}

// Stop ends Manager, but not its groups, and waits until it is gone. If it is not
// running, the error is control.ErrDown.
func Stop(ctx context.Context, h home.Home) error {
	before, err := Status(ctx, h)
	if err != nil {
		return err
	}
	if before.State != control.Running {
		return control.ErrDown
	}
	// Manager can be gone before its answer to this is on its way.
	if err := group.ManagerSocket(h).Send(ctx, control.Stop, ""); err != nil && !errors.Is(err, control.ErrDown) {
		return err
	}
	for ctx.Err() == nil {
		unlock, err := h.Lock(name)
		if err == nil {
			unlock()
		}
		if !errors.Is(err, home.ErrLocked) {
			return err
		}
		if now, _ := group.ManagerSocket(h).Status(ctx); now.PID != 0 && now.PID != before.PID {
			return nil // the lock is its successor's
		}
	}
	return fmt.Errorf("%s (process %d) has not stopped yet: %w", control.Manager, before.PID, ctx.Err())
}

// StartGroup asks Manager to start a group, and returns once the group answers or
// its process has ended. An abend is left to the group's status to tell. The error
// is control.ErrDown if Manager is down, and ErrRunning if the group runs already.
func StartGroup(ctx context.Context, g group.Group) error {
	err := group.ManagerSocket(g.Home).Send(ctx, control.Start, g.Name)
	if err != nil && err.Error() == ErrRunning.Error() { // only its text crosses the socket
		return ErrRunning
	}
	return err
}
