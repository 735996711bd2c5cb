package group

import (
	"context"
	"errors"
	"fmt"

	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// errNoCheckpoint means that a target's checkpoint table has no row for a Replicat and its trail.
var errNoCheckpoint = errors.New("has no checkpoint")

// Applied reads a Replicat's place in a trail from its target, without taking the checkpoint over.
func (g Group) Applied(ctx context.Context, table change.TableName, id trail.ID) (trail.Commit, error) {
	setup, err := g.Setup("")
	if err != nil {
		return trail.Commit{}, err
	}
	return setup.applied(ctx, table, id)
}

func (s Setup) applied(ctx context.Context, table change.TableName, id trail.ID) (at trail.Commit, err error) {
	target, err := s.Endpoint(ctx)
	if err != nil {
		return at, err
	}
	found, err := target.CheckpointTable(ctx, table)
	if err != nil {
		return at, err
	}
	for _, row := range found.Groups {
		if row.Group == s.Name && row.Trail == id {
			return row.Applied, nil
		}
	}
	return at, fmt.Errorf("the target's table %s %w of %s", found.Name, errNoCheckpoint, s.Group)
}

// targetOptions are the same for a Replicat and for a verification of its work.
func (s Setup) targetOptions(checkpointTable change.TableName) replicat.TargetOptions {
	p := s.Params.Replicat
	return replicat.TargetOptions{
		CheckpointTable: checkpointTable, CreateTables: p.CreateTables, Maps: p.Maps, SuppressTriggers: p.SuppressTriggers, FireTriggers: p.FireTriggers,
	}
}

// RemoveCheckpoint deletes a Replicat's bookkeeping from its target, which it
// reaches through fallback, if that is set, when the parameter file is of no use.
// The caller holds the group's lock.
func (g Group) RemoveCheckpoint(ctx context.Context, fallback engine.Endpoint, log event.Log) error {
	return g.leaveTarget(ctx, fallback, false, log)
}

// VacateTarget is RemoveCheckpoint that also drops the heartbeat tables, unless another Replicat uses them.
func (g Group) VacateTarget(ctx context.Context, log event.Log) error {
	return g.leaveTarget(ctx, nil, true, log)
}

func (g Group) leaveTarget(ctx context.Context, fallback engine.Endpoint, dropHeartbeats bool, log event.Log) error {
	c, err := g.ReplicatCheckpoint().Load()
	if err != nil || len(c.Trails()) == 0 || c.Target.Identity == "" {
		return err
	}
	at, err := g.endpoint(ctx)
	if err != nil {
		if at = fallback; at == nil {
			return err
		}
	}
	// The trail's identity is unique, so removing its checkpoint can do no harm to another database.
	var target replicat.Checkpointer
	if streamer, ok := at.(engine.Streamer); ok {
		target, err = streamer.OpenStream(ctx, g.streamOptions(), log)
	} else {
		target, err = at.OpenTarget(ctx, replicat.TargetOptions{CheckpointTable: c.Table}, log)
	}
	if err != nil {
		return err
	}
	defer target.Close()
	if !engine.TakesEvents(at) { // first, as a file's identity goes with its last checkpoint
		g.removeHeartbeats(ctx, at, c, dropHeartbeats, log)
	}
	for _, id := range c.Trails() {
		if err := target.Remove(ctx, g.Name, id); err != nil {
			return err
		}
	}
	return nil
}
