package pump

import (
	"context"

	"strait/internal/human"
	"strait/internal/space"
	"strait/internal/trail"
)

// takeGuard returns a trail's guard, which remembers a shortage that ended the last connection.
// The caller is the trail's one writer.
func (c *Collector) takeGuard(t trail.Trail, limit int64) (guard *space.Guard, waited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	guard, waited = c.guards[t.Path]
	if delete(c.guards, t.Path); guard == nil || guard.Limit != limit {
		guard = &space.Guard{Trail: t, Limit: limit}
	}
	return guard, waited
}

// holdBack words the refusal for a trail that has no room. The Pump keeps trying.
func (c *Collector) holdBack(ctx context.Context, guard *space.Guard, shortage *space.Shortage) *refusal {
	obstacle := c.Site.Obstacle(ctx, guard.Trail)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.guards == nil {
		c.guards = map[string]*space.Guard{}
	}
	if c.guards[guard.Trail.Path] = guard; shortage.AtLimit {
		return refuse(reasonLimit, "it has reached its limit of %s. %s. %s", human.Size(guard.Limit), obstacle, goesOn)
	}
	return refuse(reasonDiskFull, "the remote disk is full. %s. %s", obstacle, goesOn)
}

// checkRoom comes before the welcome. A Pump that is refused still learns how far the
// readers are, since purging at its end may wait for that.
func (r *receiver) checkRoom(ctx context.Context) error {
	mark, err := r.trail.Mark()
	if err != nil {
		return err
	}
	check := r.guard.Check
	if mark.Open {
		check = r.guard.CheckInside
	}
	if err = check(); space.IsShortage(err) {
		_, _ = r.sendChain(ctx, mark.Commit.Serial) // the Pump may be gone
	}
	return err
}

// copy adds an entry to the trail, unless it begins a transaction for which there is no room.
func (r *receiver) copy(e *trail.Entry) error {
	if e.First {
		if err := r.guard.Admit(r.writer); err != nil {
			return err
		}
	}
	return r.writer.Copy(e)
}
