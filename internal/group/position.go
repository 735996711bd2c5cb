package group

import (
	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/trail"
)

// A standing is where a group is in the trail that it captures into or else reads, whatever its kind.
type standing struct {
	captures, pump bool
	// trail is the path as the checkpoint has it, and empty if there is none yet.
	trail string
	at    trail.Commit
	// delivery is set for a group that sends, and target for a Replicat that has reached one.
	delivery *control.Delivery
	target   change.Database
}

// standing reads the group's checkpoint.
func (g Group) standing() (standing, error) {
	switch {
	case g.Kind == control.Replicat:
		c, err := g.ReplicatCheckpoint().Load()
		return standing{trail: c.Trail, at: c.At, target: c.Target}, err
	case g.IsPump():
		c, err := g.PumpCheckpoint().Load()
		return standing{pump: true, trail: c.Source, at: c.At, delivery: &c.Delivery}, err
	}
	c, err := g.ExtractCheckpoint().Load()
	stands := standing{captures: true, trail: c.Trail, at: c.At}
	if staged, _ := g.StagingCheckpoint().Load(); staged.Pump { // a run, and purging, report one that cannot be read
		stands.delivery = &staged.Delivery
	}
	return stands, err
}

// Position returns the trail that the group captures into or else reads, and its checkpoint there.
func (g Group) Position() (trail.Trail, trail.Commit, error) {
	stands, err := g.standing()
	return g.Home.Trail(stands.trail), stands.at, err
}
