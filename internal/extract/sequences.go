package extract

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
)

// A Sequencer is the part of a Source that reads sequences, and tables' own numbering.
type Sequencer interface {
	// Counters returns the chosen ones as they are now, less any that a change to its definition keeps
	// out of reach. It need not offer one that the patterns cover neither by its name nor by a table's.
	// It is called where Inspect is.
	Counters(ctx context.Context, patterns []mapping.Pattern, choose Chooser) ([]change.Counter, []Denied, error)
}

// A Chooser judges a counter by its names, and takes out the columns that do not matter.
type Chooser func(*change.Counter) bool

// Denied is a sequence that the user may not read, with the statements that allow it.
type Denied struct {
	Sequence change.TableName
	Grant    string
}

const (
	// countersAtOnce is how many one transaction is meant to have, as a target may lock each until it commits.
	countersAtOnce = 1000
	// surplusToken is that of a marker which only carries some of many.
	surplusToken = "sequences"
	// restFactor is how many times as long as a reading took no heartbeat makes another.
	restFactor = 50
)

// counters reads the source's ahead of each marker's token, and puts those that have changed
// into the marker's transaction. It serves one stream, whose first marker has all. It may be nil.
type counters struct {
	x         *Extract
	source    Source
	restUntil time.Time

	mu sync.Mutex
	// latest is the reading for the token numbered readFor. Earlier markers make do with it, so no backlog holds more.
	latest  []reading
	readFor int
	written map[string]string // the text of each, by its name
	// altered says that a table has been redefined since the last marker, and again that a target may have missed a counter.
	altered, again bool
}

type reading struct {
	change.Counter
	name, text string
}

// followCounters makes the first reading, for a token of an earlier stream that is still on its way.
func (x *Extract) followCounters(ctx context.Context, source Source, out *outlet) (*counters, error) {
	if len(x.Sequences) == 0 || out.side {
		return nil, nil
	}
	c := &counters{x: x, source: source, written: map[string]string{}}
	return c, c.read(ctx, x.markers.count()+1)
}

func (c *counters) read(ctx context.Context, number int) error {
	began := time.Now()
	found, denied, err := c.source.Counters(ctx, c.x.Sequences, c.x.Tables.Chooser(c.x.Sequences, c.x.current().Source.DefaultSchema))
	if err != nil {
		return fmt.Errorf("read the source's sequences: %w", err)
	}
	c.restUntil = time.Now().Add(restFactor * time.Since(began))
	for _, d := range denied {
		if _, warned := c.x.deniedSequences.LoadOrStore(d.Sequence, true); !warned {
			c.x.Log.Warn(event.Sequences, "The target does not follow sequence %s, as the source's user may not read it. To mend that: %s", d.Sequence, d.Grant)
		}
	}
	readings := make([]reading, len(found))
	for i, counter := range found {
		name := counter.Sequence
		if name == (change.TableName{}) {
			name = counter.Columns[0].Table
		}
		text, _ := json.Marshal(counter) // it has no type that could fail
		readings[i] = reading{counter, name.Schema + "\x00" + name.Name, string(text)}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest, c.readFor = readings, number
	return nil
}

// prepare comes before a token is sent. Where reading is slow, only one that is awaited is sure to get it.
func (c *counters) prepare(ctx context.Context, number int, awaited bool) error {
	if c == nil || !awaited && time.Now().Before(c.restUntil) {
		return nil
	}
	if err := c.read(ctx, number); err != nil {
		return err
	}
	c.mu.Lock()
	surplus := (len(c.changed()) - 1) / countersAtOnce
	c.mu.Unlock()
	for range surplus {
		if err := c.source.Mark(ctx, surplusToken); err != nil {
			return err
		}
	}
	return nil
}

func (c *counters) changed() (changed []reading) {
	for _, r := range c.latest {
		if c.written[r.name] != r.text {
			changed = append(changed, r)
		}
	}
	return changed
}

// redefined says that the target's tables, and so its counters, may be others from here on.
func (c *counters) redefined() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.altered = true
		clear(c.written)
	}
}

// take returns what a marker is to carry.
func (c *counters) take(token string) (body change.Sequences) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.x.markers.number(token) >= c.readFor
	body.Early = c.altered || !own && token != surplusToken
	if c.again && own && !body.Early && c.latest != nil {
		c.again = false
		clear(c.written)
	}
	changed := c.changed()
	if token == surplusToken {
		changed = changed[:min(len(changed), countersAtOnce)]
	}
	for _, r := range changed {
		body.Counters, c.written[r.name] = append(body.Counters, r.Counter), r.text
	}
	if c.again = c.again || body.Early && len(changed) > 0; own {
		c.latest, c.altered = nil, false
	}
	return body
}

// appendCounters leaves a marker that vouches for nothing without any. All come after the load.
func (s *sink) appendCounters(token string, time change.Timestamp) error {
	if s.counters == nil || token == "" {
		return nil
	}
	s.saving.Lock()
	owesLoad := s.owesLoad()
	s.saving.Unlock()
	if owesLoad {
		return nil
	}
	if body := s.counters.take(token); len(body.Counters) > 0 {
		return s.out.append(body.Record(time), 0)
	}
	return nil
}
