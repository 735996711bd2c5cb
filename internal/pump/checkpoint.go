package pump

import (
	"crypto/rand"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// A Checkpoint is a Pump's state. The remote trail says where sending resumes, so At
// may be somewhat behind; it is never ahead of what was durable there.
type Checkpoint struct {
	// Pump is always true. It tells this from a capture group's checkpoint.
	Pump bool `json:"pump"`
	// Source is the path of the trail that is read, relative to the home if it is inside.
	Source string `json:"source_trail"`
	// TrailID is empty until that trail has been seen.
	TrailID trail.ID     `json:"source_trail_id"`
	At      trail.Commit `json:"at"`
	// Output is the path of the trail that is written, and empty until one is added.
	Output string `json:"output_trail"`
	// Local says that Output is in this home.
	Local    bool          `json:"local,omitempty"`
	FileSize int64         `json:"file_size"`
	Edition  trail.Edition `json:"edition"`
	// Begun says that the remote trail has this edition, and Again that it had another.
	Begun    bool             `json:"begun,omitempty"`
	Again    bool             `json:"again,omitempty"`
	Delivery control.Delivery `json:"delivery,omitzero"`
	// Moved says that this edition comes of repositioning the group.
	Moved bool `json:"moved,omitempty"`
}

// SendFrom makes the Pump send everything after a commit, whatever the remote trail holds.
func (c *Checkpoint) SendFrom(at trail.Commit) {
	c.Pump, c.At, c.Edition = true, at, trail.Edition(rand.Text())
	c.Begun, c.Again, c.Moved = false, c.Again || c.Begun, false
}

func (p *Pump) checkpoint() Checkpoint {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.file
}

// update changes the checkpoint in memory, and shows it.
func (p *Pump) update(change func(*Checkpoint)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if change(&p.file); !p.Beside {
		p.Monitor.Reached(p.Source, p.file.At)
	}
	p.Monitor.Update(func(s *control.Status) {
		if s.Delivery = new(p.file.Delivery); p.Beside {
			return
		}
		if s.AwaitingSpace = ""; p.noRoom {
			s.AwaitingSpace = s.Delivery.Trouble
		}
	})
}

func (p *Pump) save() error {
	p.saving.Lock()
	defer p.saving.Unlock()
	c := p.checkpoint()
	c.Delivery.Connected, c.Delivery.Trouble = false, ""
	err := p.Checkpoint.Save(c)
	if vfs.IsFull(err) {
		return retry.Transient(noRoom{fmt.Errorf("the disk is full, and sending goes on once there is room: %w", err)})
	}
	return err
}

// keepCheckpoint keeps the file close behind what has been delivered and applied.
func (p *Pump) keepCheckpoint(stopped <-chan struct{}) error {
	type state struct {
		at      trail.Commit
		applied change.Serial
	}
	var saved state
	for running := true; running; {
		select {
		case _, running = <-stopped:
		case <-time.After(250 * time.Millisecond):
		}
		c := p.checkpoint()
		applied, _ := c.Delivery.Applied()
		if now := (state{c.At, applied}); now != saved || !running {
			if err := p.save(); err == nil {
				saved = now
			} else if !retry.IsTransient(err) { // the file may fall behind while the disk is full
				return err
			}
		}
	}
	return nil
}
