package replicat

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/trail"
)

// A Skip is a threshold up to which transactions are passed over. It is kept in
// the target's checkpoint until the trail reaches it, so it outlives a crash.
// At most one field is set.
type Skip struct {
	AtCSN    change.CSN       `json:"at_csn,omitempty"`    // the first to apply
	AfterCSN change.CSN       `json:"after_csn,omitempty"` // the last to pass over
	Before   change.Timestamp `json:"before,omitempty"`
	// Retries is no threshold, and is set only on the way to and from a Target. It counts
	// the commits that have applied discards again, and is stored by each of them.
	Retries int64 `json:"retries,omitempty"`
}

func (s Skip) String() string {
	switch {
	case s.AtCSN != "":
		return "transactions before CSN " + string(s.AtCSN)
	case s.AfterCSN != "":
		return "transactions up to and including CSN " + string(s.AfterCSN)
	case s.Before != 0:
		return "transactions committed before " + s.Before.Time().Format(time.DateTime)
	}
	return ""
}

// Lookup returns the point before the first transaction, after from, that a
// threshold lets through. If the trail has none yet, it returns the trail's end.
func (c Config) Lookup(source change.Database, from trail.Position, skip Skip) (at trail.Commit, found bool, err error) {
	var compareErr error
	at, found, err = c.Trail.Find(from, func(t trail.Transaction) bool {
		var wanted bool
		wanted, compareErr = c.lets(source, skip, t.Commit)
		return wanted || compareErr != nil
	})
	if compareErr != nil {
		return at, false, fmt.Errorf("cannot find where to start: %w", compareErr)
	}
	return at, found, err
}

// lets reports whether a threshold lets a transaction through.
func (c Config) lets(source change.Database, skip Skip, t trail.Commit) (bool, error) {
	switch {
	case skip.AtCSN != "":
		order, err := c.CompareCSN(source, t.CSN, skip.AtCSN)
		return order >= 0, err
	case skip.AfterCSN != "":
		order, err := c.CompareCSN(source, t.CSN, skip.AfterCSN)
		return order > 0, err
	}
	return t.Time >= skip.Before, nil
}

// skip moves the checkpoint along the trail until its threshold is passed.
func (a *Attachment) skip(ctx context.Context) error {
	r, threshold := a.r, a.Skip
	if threshold == (Skip{}) {
		return nil
	}
	r.Log.Info(event.Skipped, "Passing over %s.", threshold)
	r.Monitor.Update(func(s *control.Status) { s.Skipping = threshold.String() })
	growth, err := r.Trail.OpenReader(a.Applied.End)
	if err != nil {
		return err
	}
	defer growth.Close()
	for {
		at, found, err := a.scanToThreshold()
		if at.Serial == a.Applied.Serial {
			at = a.Applied
		}
		if err != nil {
			return cmp.Or(a.Move(ctx, at, threshold), meetBreak(r.Trail, at.Serial+1, err))
		}
		if found {
			r.Monitor.Update(func(s *control.Status) { s.Skipping = "" })
			r.Log.Info(event.Skipped, "Applying from %s.", r.Trail.Describe(at.End))
			return a.Move(ctx, at, Skip{})
		}
		if at != a.Applied {
			err = a.Move(ctx, at, threshold)
		}
		if err == nil {
			err = growth.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// scanToThreshold is Lookup from the checkpoint. With an error, it returns the last transaction that it has passed over.
// A gap is one too if the threshold may lie in it.
func (a *Attachment) scanToThreshold() (at trail.Commit, found bool, err error) {
	r, at := a.r, a.Applied
	scanErr := r.Trail.Scan(at.End, nil, func(next trail.Transaction) bool {
		switch found, err = r.lets(a.Source, a.Skip, next.Commit); {
		case err != nil:
			err = fmt.Errorf("cannot find where to start: %w", err)
		case next.Serial <= at.Serial: // sent again
			found = false
		case !found:
			at = next.Commit
		case next.Serial-next.Passed > at.Serial+1 && r.Trail.Original == nil:
			err = &trail.GapError{First: at.Serial + 1, Last: next.Serial - next.Passed - 1, Before: r.Trail.Describe(next.Start)}
		default:
			at = trail.Commit{Serial: next.Serial - 1, CSN: at.CSN, Time: at.Time, End: next.Start}
		}
		return !found && err == nil
	})
	return at, found, cmp.Or(err, scanErr)
}
