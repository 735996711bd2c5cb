package topictrail

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"strait/internal/change"
	"strait/internal/engine/kafka/broker"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A copier fills a mirror's files from one starting point, over any number of connections.
type copier struct {
	*Mirror
	id      trail.ID
	writer  *trail.Writer
	backlog backlog
	// filled is closed when the files first hold all that they can for now.
	filled     chan struct{}
	markFilled func()
	stop       func()
	// kept is a transaction after which the files hold everything.
	kept atomic.Uint64

	// next is the offset to read, or unplaced. horizon is the topic's end when the copier began.
	next, horizon int64
	previous      *label
	decoder       trail.Decoder
	// current is the transaction in hand, and repeated says that the files have it.
	current          change.Serial
	repeated         bool
	lastBreach       breachPlace
	troubled, warned bool
	purged           trail.Seqno
}

const unplaced = -1

func newCopier(m *Mirror, id trail.ID) *copier {
	c := &copier{Mirror: m, id: id, backlog: backlog{moved: make(chan struct{}, 1)}, filled: make(chan struct{}), lastBreach: breachPlace{offset: unplaced}}
	c.markFilled = sync.OnceFunc(func() { close(c.filled) })
	return c
}

// begin starts the files and the copying, and returns the place from which to read.
func (c *copier) begin(ctx context.Context, d replicat.Demand, formerEnd trail.Seqno) (trail.Commit, error) {
	client, err := c.topic.connect(ctx)
	if err != nil {
		return d.Applied, err
	}
	defer client.Close()
	v, err := c.viewOwn(ctx, client)
	if err != nil {
		return d.Applied, err
	}
	place := d.Applied
	if place.Serial == 0 && place.Beyond == 0 { // a new reader begins where the Pump did
		place.Serial = v.newest.Begins
	}
	entrance, err := v.find(ctx, place.Serial, d.Passed)
	if err != nil {
		return d.Applied, err
	}
	if entrance.Entered.Serial > place.Serial {
		place = entrance.Entered.commit()
	}
	// New numbers keep a position in a report or a discard file from meaning another record.
	place.End = trail.Position{Seqno: max(d.Applied.End.Seqno, formerEnd) + 1}
	if err := c.files.BeginMirror(c.id, v.newest.Copy, place, place.End.Seqno); err != nil {
		return d.Applied, err
	}
	if c.writer, err = c.files.OpenWriter(v.newest.Origin, c.limits.fileSize); err != nil {
		return d.Applied, err
	}
	c.next, c.horizon = entrance.offset, v.end
	c.kept.Store(uint64(place.Serial))
	c.backlog.advance(c.next)
	c.backlog.release(place)

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var copying sync.WaitGroup
	copying.Go(func() { c.run(ctx) })
	c.stop = func() { cancel(); copying.Wait() }
	return place, nil
}

// holds reports whether the files have everything after a transaction.
func (c *copier) holds(applied trail.Commit) bool {
	return uint64(applied.Serial) >= c.kept.Load() && applied.Serial <= c.writer.Durable().Commit.Serial
}

func (c *copier) viewOwn(ctx context.Context, client *broker.Client) (view, error) {
	v, err := c.topic.view(ctx, client)
	if err == nil && v.newest.Trail != c.id {
		err = fmt.Errorf("topic %s now holds another trail than the one that this group reads. "+
			"To read that from its start: ALTER REPLICAT %s, EXTSEQNO 0, EXTRBA 0", c.topic, c.reporter.group())
	}
	return v, err
}

// find returns the entrance from which to read what follows a transaction, or what has been passed, if that is set.
func (v view) find(ctx context.Context, after change.Serial, passed func(trail.Commit) bool) (*message, error) {
	found, err := v.entrance(ctx, v.newest, func(c trail.Commit) bool { return c.Serial <= after || passed != nil && passed(c) })
	if found != nil || err != nil {
		return found, err
	}
	oldest, err := v.oldest(ctx)
	through := v.newest.Last
	if oldest != nil {
		through = oldest.Entered
	}
	switch {
	case err != nil:
		return nil, err
	case through.Serial <= after || passed != nil && passed(through.commit()):
		return nil, retry.Transient(fmt.Errorf("what retention has left of topic %s has no message to begin with. Its Pump writes one every minute", v.topic))
	}
	return nil, fmt.Errorf("transactions %d to %d are not in topic %s: retention has removed them, or the topic was made anew. %s",
		after+1, through.Serial, v.topic, waysBack(v.newest))
}

// waysBack names the Pump that wrote a message.
func waysBack(m *message) string {
	return fmt.Sprintf("Have the Pump on %.100q send them again (ALTER EXTRACT %.8s, EXTSEQNO n, EXTRBA 0, where n is its trail's oldest file) "+
		"and start this group again, or tear replication down and load the target again", m.Origin.Host, event.OneLine(m.Copy.Sender))
}

// run copies until ctx ends. If it cannot go on, it lets Replicat apply what it has before it says so.
func (c *copier) run(ctx context.Context) {
	err := retry.Loop(ctx, func(err error) {
		c.markFilled()
		c.troubled = true
		c.showTrouble(err)
	}, c.session)
	if err != nil {
		_ = c.writer.Abandon() // if the disk is at fault, err says so
	}
	_ = c.writer.Close() // the same
	c.markFilled()
	if err != nil && c.backlog.await(ctx, c.drained) == nil {
		c.failed <- err
	}
}

// drained reports whether every whole transaction in the files has been applied.
func (c *copier) drained() bool {
	return c.backlog.reached().Serial >= c.writer.Durable().Commit.Serial
}

// A breach is a message that cannot follow what the mirror holds.
type breach struct{ error }

// A breachPlace is the offset of a breach, and the last transaction that the mirror held then.
type breachPlace struct {
	offset int64
	held   change.Serial
}

// session copies for as long as one connection lasts.
func (c *copier) session(ctx context.Context) error {
	client, err := c.topic.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	if c.next == unplaced {
		v, err := c.viewOwn(ctx, client)
		if err != nil {
			return err
		}
		entrance, err := v.find(ctx, c.writer.Committed().Serial, nil)
		if err != nil {
			return err
		}
		c.next, c.previous = entrance.offset, nil
	}
	from := c.next
	err = c.read(ctx, client)
	// The brokers may have lost their tail, or the Pump have sent it all again. Only a second breach at the same place is final.
	here := breachPlace{c.next, c.writer.Committed().Serial}
	if broken := errors.As(err, new(breach)); errors.Is(err, broker.ErrOffsetGone) || broken && here != c.lastBreach {
		if broken {
			c.lastBreach, err = here, fmt.Errorf("the message at offset %d of %s does not follow on, so the topic is searched anew", c.next, c.topic)
		}
		c.next = unplaced
		return retry.Transient(err)
	}
	if c.next != from {
		return retry.AfterProgress(err)
	}
	return err
}

func (c *copier) read(ctx context.Context, client *broker.Client) error {
	reader, err := client.NewReader(c.topic.address.Name, 0, c.next)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		records, err := reader.Poll(ctx)
		if err != nil {
			return err
		}
		if c.troubled {
			c.troubled = false
			c.showTrouble(nil)
		}
		for _, r := range records {
			c.next = r.Offset
			if err := c.makeRoom(ctx); err != nil {
				return err
			}
			if err := c.copyMessage(r); err != nil {
				return err
			}
		}
		c.next = reader.Next()
		if c.backlog.advance(c.next); c.next >= c.horizon {
			c.markFilled()
		}
	}
}

// makeRoom waits while the files are far ahead of Replicat, and purges those that are far behind it.
func (c *copier) makeRoom(ctx context.Context) error {
	roomy := func() bool { return !c.backlog.exceeds(c.limits.ahead) || c.drained() }
	if !roomy() {
		c.markFilled()
		if err := c.backlog.await(ctx, roomy); err != nil {
			return err
		}
	}
	applied := c.backlog.reached()
	if applied.End.Seqno <= c.purged+c.limits.spare {
		return nil
	}
	c.kept.Store(uint64(applied.Serial))
	c.purged = applied.End.Seqno - c.limits.spare
	_, err := c.files.Purge(c.purged)
	return err
}
