package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/manager"
	"strait/internal/replicat"
)

// patience is how long a running group has to answer a request, or to stop.
const patience = time.Minute

var errManagerDown = errors.New("there is no Manager running. Use START MANAGER")

func (s *interpreter) startManager(ctx context.Context, _ call) error {
	_, err := manager.Launch(ctx, s.home)
	if errors.Is(err, manager.ErrRunning) {
		s.line("MGR is already running.")
		return nil
	}
	return s.acknowledge(err, "Manager started.")
}

func (s *interpreter) stopManager(ctx context.Context, c call) error {
	if status, err := manager.Status(ctx, s.home); err == nil && status.State != control.Running {
		s.line("Manager is already stopped.")
		return nil
	}
	if err := s.confirmUnlessForced(c, "Without Manager, no group is restarted and no trail is purged. Are you sure"); err != nil {
		return err
	}
	s.line("Sending STOP request to MANAGER ...")
	if err := manager.Stop(ctx, s.home); err != nil {
		return err
	}
	s.line("Request processed.")
	s.line("Manager stopped.")
	return nil
}

func (s *interpreter) infoManager(ctx context.Context, _ call) error {
	status, err := manager.Status(ctx, s.home)
	if status.State != control.Running {
		return s.acknowledge(err, "Manager is DOWN!")
	}
	return s.acknowledge(err, "Manager is running (IP port %s.%d, Process ID %d).", s.host, status.Port, status.PID)
}

func (s *interpreter) start(ctx context.Context, c call) error {
	switch moves := c.among("ATCSN", "AFTERCSN", "AFTERSCN", "SKIPTRANSACTION"); {
	case len(moves) > 1:
		return fmt.Errorf("give only one of %s and %s", moves[0], moves[1])
	case c.has("SKIPTRANSACTION") && c.wild():
		return errors.New("SKIPTRANSACTION takes one Replicat, by name")
	}
	return s.forEach(ctx, c, func(g group.Group) error { return s.startGroup(ctx, c, g) })
}

func (s *interpreter) startGroup(ctx context.Context, c call, g group.Group) error {
	// All that can be checked comes before the move, which a second try would repeat.
	setup, err := g.Setup("")
	if err != nil {
		return err
	}
	s.warnAbout(setup.Params)
	if err := setup.CheckEncryption(); err != nil {
		return err
	}
	if status, err := manager.Status(ctx, s.home); err != nil || status.State != control.Running {
		return cmp.Or(err, errManagerDown)
	}
	threshold := replicat.Skip{AtCSN: change.CSN(c.text("ATCSN")), AfterCSN: change.CSN(cmp.Or(c.text("AFTERCSN"), c.text("AFTERSCN")))}
	if c.has("SKIPTRANSACTION") {
		err = s.operator().SkipTransaction(ctx, g)
	} else if threshold != (replicat.Skip{}) {
		err = s.operator().SetThreshold(ctx, g, threshold)
	}
	if err != nil {
		return err
	}
	s.line("Sending START request to MANAGER ...")
	switch err = manager.StartGroup(ctx, g); {
	case errors.Is(err, manager.ErrRunning):
		s.line("%s is already running.", g)
		return nil
	case errors.Is(err, control.ErrDown):
		return errManagerDown
	}
	return s.acknowledge(err, "%s starting", g)
}

func (s *interpreter) stop(ctx context.Context, c call) error {
	return s.forEach(ctx, c, func(g group.Group) error { return s.stopGroup(ctx, g, "STOP") })
}

// stopGroup serves FORCESTOP too, as a group never waits for a transaction to end.
func (s *interpreter) stopGroup(ctx context.Context, g group.Group, request string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if status, err := g.Status(ctx); err == nil && status.State == control.Running {
		s.line("Sending %s request to %s ...", request, g)
	}
	switch err := g.Stop(ctx); {
	case errors.Is(err, control.ErrDown):
		s.line("%s is already stopped.", g)
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s has not stopped yet. KILL is safe too", g)
	default:
		return s.acknowledge(err, "Request processed.")
	}
}

func (s *interpreter) kill(ctx context.Context, c call) error {
	return s.forEach(ctx, c, func(g group.Group) error {
		err := g.Kill(ctx)
		if errors.Is(err, control.ErrDown) {
			s.line("%s is already stopped.", g)
			return nil
		}
		return s.acknowledge(err, "Killed process for %s.", g)
	})
}
