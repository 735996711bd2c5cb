package pipeline

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// recoverDelivery writes Replicat's lost checkpoint file again. That is only a copy, and a
// database with a checkpoint of this very trail is the target, or one restored from it.
func (p *Pipeline) recoverDelivery(ctx context.Context, at End, id trail.ID) (c replicat.Checkpoint, err error) {
	file := p.Replicat.ReplicatCheckpoint()
	target, err := at.Identify(ctx)
	if err != nil {
		return c, fmt.Errorf("the target: %w", err)
	}
	table, _ := at.CheckpointTable(ctx, change.TableName{}) // it may have none
	i := slices.IndexFunc(table.Groups, func(g replicat.GroupProgress) bool { return g.Group == p.Replicat.Name && g.Trail == id })
	if i < 0 {
		return c, fmt.Errorf(`%s is missing, and %s has no checkpoint to make it from. Restore it, or finish with "strait teardown"`, file.Path, at)
	}
	c = replicat.Checkpoint{Trail: trailPath, TrailID: id, Target: target, At: table.Groups[i].Applied, Claimed: true}
	p.Replicat.Log(p.Echo).Warn(event.Repositioning, "%s was missing. Made it again from the target's checkpoint, after transaction %d.", file.Path, c.At.Serial)
	return c, file.Save(c)
}

// checkTrail gives Extract's advice for a trail that has lost its end, where Replicat might fail first and have none.
func (p *Pipeline) checkTrail(capture extract.Checkpoint) error {
	if _, err := p.Home.Trail(trailPath).Header(); capture.At.Serial > 0 && trail.IsLost(err) {
		return extract.ExplainLostTrail(p.Extract.Name, err)
	}
	return nil
}

// appliesTo reports whether an address is the one that Replicat has already.
func (p *Pipeline) appliesTo(ctx context.Context, at End) bool {
	setup, err := p.Replicat.Setup("")
	if err != nil {
		return false
	}
	stored, err := setup.Endpoint(ctx)
	return err == nil && stored.String() == at.String()
}
