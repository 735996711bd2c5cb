package control

import (
	"fmt"
	"strings"

	"strait/internal/change"
)

// AddCollision counts one that a change of this kind has met.
func (c *Counts) AddCollision(op change.Op) {
	switch c.Collisions++; op {
	case change.OpInsert:
		c.InsertCollisions++
	case change.OpDelete:
		c.DeleteCollisions++
	}
}

// UpdateCollisions returns the Collisions that updates have met.
func (c Counts) UpdateCollisions() int64 {
	return c.Collisions - c.InsertCollisions - c.DeleteCollisions
}

// Remedies words the counts of changes that rules kept from being applied as they were. It is empty if there are none.
func (c Counts) Remedies() string {
	var parts []string
	for _, count := range []struct {
		n    int64
		what string
	}{{c.Discards, "discarded"}, {c.Ignored, "ignored"}, {c.Exceptions, "exceptions"}, {c.Collisions, "collisions"}, {c.Conflicts, "conflicts"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.what))
		}
	}
	return strings.Join(parts, ", ")
}
