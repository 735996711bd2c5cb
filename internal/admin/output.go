package admin

import (
	"cmp"
	"fmt"
	"slices"

	"strait/internal/engine"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/pump"
	"strait/internal/trail"
)

// RemoteWriters returns the groups whose remote trail has a path. Each may send to another host.
func RemoteWriters(h home.Home, path string) ([]group.Group, error) {
	groups, err := group.List(h)
	groups = slices.DeleteFunc(groups, func(g group.Group) bool {
		_, c, unreadable := g.Sending()
		err = cmp.Or(err, unreadable)
		return c.Output == "" || c.Local || group.RemoteName(c.Output) != group.RemoteName(path)
	})
	return groups, err
}

// AddRemoteTrail gives a Pump or a capture group the trail that it writes on another
// host. Zero megabytes means the default.
func (o Operator) AddRemoteTrail(g group.Group, path string, megabytes int) (err error) {
	if engine.IsTopic(path) {
		_, err = group.Topic(g.Home, path)
	} else {
		_, err = trailPath(g.Home, path)
	}
	if err != nil {
		return err
	}
	if engine.IsTopic(path) && megabytes != 0 && g.IsPump() {
		o.say("WARNING: MEGABYTES does nothing here. A topic has no files, and its own settings say what it keeps.")
	}
	if !Sends(g) {
		return o.stage(g, path, megabytes)
	}
	if err := o.addOutput(g, path, false, megabytes); err != nil || g.IsPump() {
		return err
	}
	return o.AlterTrail(g, megabytes)
}

// addLocalCopy gives a Pump a trail in its own home.
func (o Operator) addLocalCopy(g group.Group, path string, megabytes int) error {
	stored, err := trailPath(g.Home, path)
	if err != nil {
		return err
	}
	if other, _, err := Writer(g.Home, path); err == nil {
		return fmt.Errorf("%s already writes trail %s", other, path)
	}
	if _, err := group.Site(g.Home).Trail(stored); err != nil {
		return err
	}
	return o.addOutput(g, stored, true, megabytes)
}

func (o Operator) addOutput(g group.Group, path string, local bool, megabytes int) error {
	return changeSending(g, func(c *pump.Checkpoint) (err error) {
		switch {
		case c.Output != "":
			return fmt.Errorf("%s already has its trail, %s. For another destination, add another Pump", g, c.Output)
		case local && path == c.Source:
			return errOwnTrail
		}
		if c.FileSize, err = fileSize(megabytes); err != nil {
			return err
		}
		c.Output, c.Local = path, local
		forgetOutput(c)
		o.sayWhereSendingBegins(g, *c)
		return nil
	})
}

func (o Operator) sayWhereSendingBegins(g group.Group, c pump.Checkpoint) {
	if c.At.Serial > 0 {
		o.say("Sending begins at %s, after transaction %d.", g.Home.Trail(c.Source).Describe(c.At.End), c.At.Serial)
	}
}

// stage makes a capture group write its staging trail, and send that.
func (o Operator) stage(g group.Group, path string, megabytes int) error {
	return changeExtract(g, func(c *extract.Checkpoint) error {
		if c.Trail != g.StagingTrail() { // it is, if the staging checkpoint has been lost
			if err := o.giveTrail(g, c, g.StagingTrail(), megabytes); err != nil {
				return err
			}
		}
		sending := pump.Checkpoint{Source: c.Trail, Output: path, FileSize: c.FileSize}
		// What an earlier group of this name left may not have been delivered.
		var oldest trail.Position
		if files, _ := g.Home.Trail(c.Trail).Files(); len(files) > 0 { // a new one has no directory
			oldest.Seqno = files[0]
		}
		if err := (Place{Position: &oldest}).aim(g.Home, &sending); err != nil {
			return err
		}
		o.sayWhereSendingBegins(g, sending)
		// If only this is saved, the group asks for its remote trail again.
		if err := g.ExtractCheckpoint().Save(*c); err != nil {
			return err
		}
		return g.StagingCheckpoint().Save(sending)
	})
}

// unstage ends a capture group's sending, so that it can take a local trail. The caller holds its lock.
func (o Operator) unstage(g group.Group, c *extract.Checkpoint) error {
	if _, sending, err := g.Sending(); err != nil || sending.Output != "" {
		return cmp.Or(err, fmt.Errorf("%s already has its trail, %s", g, sending.Output))
	}
	if err := o.confirmUnsent(g); err != nil {
		return err
	}
	return releaseTrail(g, c)
}

// confirmUnsent asks before a capture group gives up changes that it has staged, since
// its source has released them.
func (o Operator) confirmUnsent(g group.Group) error {
	_, c, err := g.Sending()
	left := summary{err: err}
	if c.Pump {
		left = unsent(g, c)
	}
	if left.empty() {
		return nil
	}
	o.saySummary("leaves behind", left, "captured but not delivered")
	o.say("To deliver them first, START the group with its RMTTRAIL. Otherwise they stay only in the files of %s.", g.StagingTrail())
	return o.Confirm()
}

// dropOutput takes away the trail that a group sends to. It keeps its place, for the next.
func (o Operator) dropOutput(g group.Group) error {
	return changeSending(g, func(c *pump.Checkpoint) error {
		if left := unsent(g, *c); left.transactions > 0 {
			o.say("Not yet sent: %s. The group keeps its place, for the trail that it is given next.", human.Count(left.transactions, "transaction"))
		}
		c.Output, c.Local = "", false
		forgetOutput(c)
		return nil
	})
}

// resizeOutput sets the size of the files that a group sends to.
func resizeOutput(g group.Group, megabytes int) error {
	return changeSending(g, func(c *pump.Checkpoint) (err error) {
		c.FileSize, err = fileSize(megabytes)
		return err
	})
}
