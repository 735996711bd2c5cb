package extract

import (
	"cmp"

	"strait/internal/change"
	"strait/internal/trail"
)

// A Checkpoint is Extract's state as of a place in its trail. The trail itself
// says where capture resumes, so this may be somewhat behind.
type Checkpoint struct {
	// Trail is the trail's path, relative to the home if it is inside.
	Trail    string          `json:"trail"`
	TrailID  trail.ID        `json:"trail_id"`
	At       trail.Commit    `json:"at"`
	Source   change.Database `json:"source"`
	FileSize int64           `json:"file_size"`
	Digits   int             `json:"digits"`
	// Task marks a group that only loads, each time it is run.
	Task bool `json:"task,omitempty"`
	// Begin, if set, is where capture goes on instead of at the trail's end.
	Begin     change.CSN       `json:"begin,omitempty"`
	BeginTime change.Timestamp `json:"begin_time,omitempty"`
	// SkipBefore leaves out older transactions, until a later one has been seen.
	SkipBefore change.Timestamp `json:"skip_before,omitempty"`
	Roster
	// Admitted are new families that the user has allowed the source to alter, until they are captured.
	Admitted []change.TableName `json:"admitted,omitempty"`
	// Reload is what an operator has asked for, until that is in the trail.
	Reload *Reload `json:"reload,omitempty"`
	// Side is set while the side trail holds changes that the trail lacks.
	Side *Side `json:"side,omitempty"`
	// Engine is empty until the group is registered with its source. It goes with the
	// end of the side trail, if there is one.
	Engine State `json:"engine,omitempty"`
	// Next is stored ahead of a transaction that changes Engine.
	Next *Redefinition `json:"next,omitempty"`
}

// A Redefinition is the engine's state after a transaction, if that has reached its trail.
type Redefinition struct {
	// Serial is in the side trail, if there is one.
	Serial change.Serial `json:"serial"`
	Engine State         `json:"engine"`
}

// Loading reports whether a load, or what was captured during one, has yet to reach the trail.
func (c *Checkpoint) Loading() bool { return c.Load != nil || c.Side != nil }

// resolve settles Next, given where its trail ends, and reports whether Engine has changed.
func (c *Checkpoint) resolve(last change.Serial) (changed bool) {
	if changed = c.Next != nil && c.Next.Serial <= last; changed {
		c.Engine = c.Next.Engine
	}
	c.Next = nil
	return changed
}

// catchUp brings the checkpoint to the trail's last commit.
func (c *Checkpoint) catchUp(t trail.Trail, last trail.Commit) error {
	var noteErr error
	if last.Serial > c.At.Serial {
		open := c.Roster
		err := t.Scan(c.At.End, func(e *trail.Entry) {
			if e.First {
				open = c.Roster
			}
			noteErr = cmp.Or(noteErr, open.note(&e.Record))
		}, func(trail.Transaction) bool {
			c.Roster = open
			return noteErr == nil
		})
		if err != nil {
			return err
		}
	}
	c.At = last
	return noteErr
}
