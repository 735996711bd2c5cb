package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/human"
	"strait/internal/replicat"
)

// AddReplicat adds an apply group. A zero table means the one in GLOBALS, or
// else the engine's default. A task takes its trail from its parameter file.
func (o Operator) AddReplicat(ctx context.Context, g group.Group, place Place, table change.TableName, task bool) error {
	release, err := lockNew(g)
	if err != nil {
		return err
	}
	defer release()
	globals, err := group.Globals(g.Home)
	if err != nil {
		return err
	}
	c := replicat.Checkpoint{Table: cmp.Or(table, globals.CheckpointTable), Task: task}
	if !task {
		if place.Trail == "" {
			return errors.New("a Replicat needs a trail to read: add EXTTRAIL ./dirdat/aa")
		}
		if engine.IsTopic(place.Trail) {
			return o.addTopicReader(ctx, g, place, c)
		}
		if err := place.resolve(g.Home, &c); err != nil {
			return err
		}
		if place.Position == nil && place.Begin == (Begin{}) && c.At.Serial > 0 {
			o.say("WARNING: Trail %s is a copy that begins after transaction %d of its source. Earlier changes are not in it.", place.Trail, c.At.Serial)
		}
	}
	if err := g.ReplicatCheckpoint().Save(c); err != nil {
		return err
	}
	if err := g.JoinTrail(); err != nil {
		return errors.Join(err, g.ReplicatCheckpoint().Remove())
	}
	return nil
}

// attach takes hold of a stopped Replicat's checkpoint on its target.
func (o Operator) attach(ctx context.Context, g group.Group) (*replicat.Attachment, error) {
	setup, err := g.Setup("")
	if err != nil {
		return nil, err
	}
	r, err := setup.Replicat(o.log(g), g.NewMonitor())
	if err != nil {
		return nil, err
	}
	return r.Attach(ctx, true)
}

// current returns the group's checkpoint as its target has it, since the file
// may be behind.
func (o Operator) current(ctx context.Context, g group.Group) (replicat.Checkpoint, error) {
	c, err := g.ReplicatCheckpoint().Load()
	if err != nil || !c.Claimed && c.Topic == "" { // with a topic, another home may have claimed it
		return c, err
	}
	if mark, err := g.Home.Trail(c.Trail).Mark(); c.Topic == "" && (err != nil || mark.Trail != c.TrailID) {
		return c, nil //nolint:nilerr // its trail is gone, which may be why it is being moved
	}
	a, err := o.attach(ctx, g)
	if errors.Is(err, replicat.ErrNoTrail) && !c.Claimed {
		return c, nil
	} else if err != nil {
		return c, fmt.Errorf("the checkpoint table must change too, and cannot be reached: %w", err)
	}
	a.Close()
	return g.ReplicatCheckpoint().Load() // attaching has brought it up to date
}

// move takes a group from one checkpoint to another, in its file and on its target.
func (o Operator) move(ctx context.Context, g group.Group, from, to replicat.Checkpoint) error {
	if !from.Claimed || from.Trail != to.Trail || from.Topic != to.Topic || from.TrailID != to.TrailID {
		to.Claimed, to.Epoch, to.FormerTrails = false, 0, from.Trails()
		if err := cmp.Or(g.LeaveTrail(), g.ReplicatCheckpoint().Save(to), g.JoinTrail()); err != nil {
			return err
		}
	}
	a, err := o.attach(ctx, g)
	if err == nil {
		defer a.Close()
		err = a.Move(ctx, to.At, to.Skip)
	} else if !from.Claimed || errors.Is(err, replicat.ErrNoTrail) {
		err = nil // the file says where to start, and the first run tells the target
	}
	if err == nil {
		g.Log(nil).Info(event.Repositioning, "%s repositioned from %s to %s.", g,
			g.Home.Trail(from.Trail).Describe(from.At.End), g.Home.Trail(to.Trail).Describe(to.At.End))
		err = g.ForgetStatusPosition()
	}
	return err
}

// reposition is move for a change that UNDO can take back.
func (o Operator) reposition(ctx context.Context, g group.Group, from, to replicat.Checkpoint) error {
	if err := undoFile(g).Save(undo{Replicat: &from, MovedTo: to.At}); err != nil {
		return err
	}
	return o.move(ctx, g, from, to)
}

// withCurrent runs a change to a stopped Replicat.
func (o Operator) withCurrent(ctx context.Context, g group.Group, change func(replicat.Checkpoint) error) error {
	if g.Kind != control.Replicat {
		return fmt.Errorf("that applies only to a Replicat, and %s is not one", g.Name)
	}
	release, err := lockExisting(g)
	if err != nil {
		return err
	}
	defer release()
	from, err := o.current(ctx, g)
	if err != nil {
		return err
	}
	if mark, _ := g.Home.Trail(from.Trail).Mark(); mark.Trail == from.TrailID { // it may be gone, or another
		from.At = resumed(g.Home.Trail(from.Trail), from.At)
	}
	return change(from)
}

// AlterReplicat moves a Replicat, after saying what that skips or repeats.
func (o Operator) AlterReplicat(ctx context.Context, g group.Group, place Place) error {
	if c, _ := g.ReplicatCheckpoint().Load(); g.Kind == control.Replicat && (c.Topic != "" || engine.IsTopic(place.Trail)) { // either way meets an error
		return o.alterWithTopic(ctx, g, place)
	}
	return o.withCurrent(ctx, g, func(from replicat.Checkpoint) error {
		to := from
		if place.Position == nil && place.Begin == (Begin{}) && g.Home.Store(place.Trail) == from.Trail {
			return fmt.Errorf("%s reads that trail already. To move it there, give EXTSEQNO and EXTRBA, or BEGIN", g)
		}
		if err := place.resolve(g.Home, &to); err != nil {
			return err
		}
		to = keepingPart(from, to)
		o.describeMove(g, from, to)
		if err := o.Confirm(); err != nil {
			return err
		}
		return o.reposition(ctx, g, from, to)
	})
}

// keepingPart returns where a move leads. One that stays before a partly applied transaction does not repeat that part.
func keepingPart(from, to replicat.Checkpoint) replicat.Checkpoint {
	if to.TrailID == from.TrailID && to.At.Serial == from.At.Serial {
		to.At.Beyond = from.At.Beyond
	}
	return to
}

// SetThreshold makes a Replicat pass over transactions up to a CSN. It never
// moves it back.
func (o Operator) SetThreshold(ctx context.Context, g group.Group, skip replicat.Skip) error {
	return o.withCurrent(ctx, g, func(from replicat.Checkpoint) error {
		to := from
		to.Skip = skip
		if err := lookUp(g.Home, &to); err != nil {
			return err
		}
		if to.Topic != "" {
			o.describeTopicMove(g, from, to)
		} else {
			o.describeMove(g, from, to)
		}
		o.warnOfGap(g.Home, to.Trail, cmp.Or(skip.AtCSN, skip.AfterCSN))
		return o.reposition(ctx, g, from, to)
	})
}

// Delete removes a group. Its parameter file and its trail's files stay.
func (o Operator) Delete(ctx context.Context, g group.Group) error {
	release, err := lockExisting(g)
	if err != nil {
		return err
	}
	defer release()
	if g.Captures() && Sends(g) {
		if err := o.confirmUnsent(g); err != nil {
			return err
		}
	} else if _, c, _ := g.Sending(); c.Pump { // a damaged checkpoint must not keep the group from going
		if left := unsent(g, c); left.transactions > 0 {
			o.say("WARNING: Not yet sent: %s of trail %s, which this group no longer keeps from being purged.", human.Count(left.transactions, "transaction"), c.Source)
		}
	}
	if g.Kind == control.Replicat {
		if c, _ := g.ReplicatCheckpoint().Load(); c.Topic != "" { // RemoveCheckpoint meets an error
			return o.deleteTopicReader(ctx, g, c)
		}
		if err := g.RemoveCheckpoint(ctx, o.Login, o.log(g)); err != nil {
			o.say("WARNING: The group's row in the target's checkpoint table was left there: %v", err)
		}
	} else if _, err := g.Registration().Load(); err == nil {
		c, _ := g.ExtractCheckpoint().Load() // a damaged one must not keep the group from going
		if err := noteKeptSince(g, max(c.BeginTime, captured(g, c).Time)); err != nil {
			return err
		}
		o.say("WARNING: The source keeps its log for this group until you run UNREGISTER %s.", g)
	}
	return g.Delete()
}
