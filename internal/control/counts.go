package control

import (
	"fmt"
	"strings"

	"strait/internal/change"
)

// Counts totals committed work.
type Counts struct {
	Transactions int64 `json:"transactions"`
	Inserts      int64 `json:"inserts"`
	Updates      int64 `json:"updates"`
	Deletes      int64 `json:"deletes"`
	Truncates    int64 `json:"truncates"`
	Loaded       int64 `json:"loaded"`
	// These count changes that rules kept from being applied as they were. Discards are in the
	// discard file, and Exceptions went to an exceptions mapping.
	Collisions int64 `json:"collisions,omitempty"`
	Discards   int64 `json:"discards,omitempty"`
	Ignored    int64 `json:"ignored,omitempty"`
	Exceptions int64 `json:"exceptions,omitempty"`
	Conflicts  int64 `json:"conflicts,omitempty"`
	// These are among the Collisions, and the rest are of updates.
	InsertCollisions int64 `json:"insert_collisions,omitempty"`
	DeleteCollisions int64 `json:"delete_collisions,omitempty"`
	// Waited counts the rows that a Replicat held back until an earlier batch had
	// committed, and Scanned the changes whose rows no index on the target finds.
	Waited  int64 `json:"waited,omitempty"`
	Scanned int64 `json:"scanned,omitempty"`
}

// Changes returns the number of changes that came from the source's log.
func (c Counts) Changes() int64 { return c.Inserts + c.Updates + c.Deletes + c.Truncates }

// Rows returns the changes and the loaded rows together.
func (c Counts) Rows() int64 { return c.Changes() + c.Loaded }

// add adds d to c, or with the sign -1 takes it away.
func (c *Counts) add(d Counts, sign int64) {
	c.Transactions += sign * d.Transactions
	c.Inserts += sign * d.Inserts
	c.Updates += sign * d.Updates
	c.Deletes += sign * d.Deletes
	c.Truncates += sign * d.Truncates
	c.Loaded += sign * d.Loaded
	c.Collisions += sign * d.Collisions
	c.InsertCollisions += sign * d.InsertCollisions
	c.DeleteCollisions += sign * d.DeleteCollisions
	c.Discards += sign * d.Discards
	c.Ignored += sign * d.Ignored
	c.Exceptions += sign * d.Exceptions
	c.Conflicts += sign * d.Conflicts
	c.Waited += sign * d.Waited
	c.Scanned += sign * d.Scanned
}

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
