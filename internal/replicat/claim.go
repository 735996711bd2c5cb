package replicat

import (
	"fmt"
	"strings"

	"strait/internal/change"
)

// Check judges the checkpoint that a target has found for the claim, in a table or topic. Newest
// is the latest format of its tables that the engine knows.
func (c Claim) Check(where string, epoch Epoch, format, newest int) error {
	switch {
	case format > newest:
		return fmt.Errorf("the target's checkpoint in %s has format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", where, format, newest)
	case c.Epoch != 0 && epoch > c.Epoch:
		return ErrFenced
	}
	return nil
}

// NotFoundIn is the error of a target that has no checkpoint for the claim.
func (c Claim) NotFoundIn(table change.TableName) error {
	return fmt.Errorf("%w for group %s in %s, so what it has applied is unknown. "+
		"That table was dropped, or the target was restored from a backup that lacks it", errNoCheckpoint, c.Group, table)
}

// CheckDrop refuses to drop a table that holds checkpoints, unless that is forced.
func (t CheckpointTable) CheckDrop(force bool) error {
	if len(t.Groups) == 0 || force {
		return nil
	}
	groups := make([]string, len(t.Groups))
	for i, g := range t.Groups {
		groups[i] = g.Group
	}
	return fmt.Errorf("%s holds the checkpoints of %s, without which what they have applied is unknown. "+
		"Delete those groups first, or end the command with ! to drop it anyway", t.Name, strings.Join(groups, ", "))
}
