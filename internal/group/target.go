package group

import (
	"context"
	"errors"
	"fmt"

	"strait/internal/change"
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
