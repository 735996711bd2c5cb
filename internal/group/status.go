package group

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/vfs"
)

// errKilled is the error of a group that did not live to record one.
var errKilled = errors.New("the process ended without a word: it was killed, or the machine went down")

// Status asks a running group for its status, or pieces it together from files.
func (g Group) Status(ctx context.Context) (control.Status, error) { return g.status(ctx, g.standing) }

// status calls checkpoint only if the group cannot say where it is.
func (g Group) status(ctx context.Context, checkpoint func() (standing, error)) (control.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	status, err := g.Socket().Status(ctx)
	if err != nil {
		status, err = g.storedStatus(err, checkpoint)
	} else if status.TrailFile == "" { // it has yet to reach its database
		err = g.addPosition(&status, checkpoint)
	}
	if WasKilled(status) {
		// It may have started between the question and the reading of its file.
		if answer, silence := g.Socket().Status(ctx); silence == nil {
			status, err = answer, nil
		}
	}
	status.LagSeconds = status.Lag(time.Now()).Seconds()
	return status, err
}

// Hop returns the group as those upstream see it.
func (g Group) Hop(ctx context.Context) (control.Hop, error) {
	checkpoint := sync.OnceValues(g.standing)
	status, err := g.status(ctx, checkpoint)
	hop := status.Hop()
	if err != nil || g.Kind != control.Replicat {
		return hop, err
	}
	stands, err := checkpoint()
	hop.Target = control.TargetOf(stands.target)
	return hop, err
}

// storedStatus stands in for a group that did not answer, for the given reason.
func (g Group) storedStatus(silence error, checkpoint func() (standing, error)) (control.Status, error) {
	status, err := g.StatusFile().Load()
	switch {
	case home.Missing(err):
		status = control.Status{Name: g.Name, Kind: g.Kind, State: control.Stopped}
	case err != nil:
		return status, err
	case status.State != control.Running:
	case errors.Is(silence, control.ErrDown):
		g.end(&status, errKilled)
	default:
		status.Retrying = silent
	}
	err = g.addPosition(&status, checkpoint)
	return status, err
}

// ForgetStatusPosition makes a stopped group's status follow its checkpoint, even
// backwards. The caller holds its lock.
func (g Group) ForgetStatusPosition() error {
	status, err := g.StatusFile().Load()
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	status.TrailFile, status.Checkpointed = "", time.Now()
	return g.StatusFile().Save(status)
}

// addPosition brings a status up to the group's checkpoint, or to the end of an
// Extract's trail, which is further on after a kill.
func (g Group) addPosition(status *control.Status, checkpoint func() (standing, error)) error {
	stands, err := checkpoint()
	t, at := g.Home.Trail(stands.trail), stands.at
	status.Pump, status.Delivery = stands.pump, cmp.Or(status.Delivery, stands.delivery)
	if mark, markErr := t.Mark(); stands.captures && markErr == nil && mark.Commit.Serial > at.Serial {
		at = mark.Commit
	}
	if err == nil && (at.Serial > status.Serial || at.Serial == status.Serial && at.Beyond > status.Beyond || status.TrailFile == "") {
		status.Beyond = at.Beyond
		status.Position, status.Serial, status.CSN, status.SourceTime = at.End, at.Serial, at.CSN, at.Time.Time()
	}
	status.TrailFile = t.File(status.Position.Seqno)
	return err
}

// silent is what a group is said to be retrying while its process does not answer.
const silent = "the process does not answer"

// IsSilent reports whether a status comes from a running group's file, for want of an answer.
func IsSilent(s control.Status) bool { return s.Retrying == silent }

// WasKilled reports whether a group has abended for no reason of its own.
func WasKilled(s control.Status) bool { return s.Error == errKilled.Error() }
