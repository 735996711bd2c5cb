package pump

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/retry"
	"strait/internal/trail"
)

const (
	// frameSize is the most bytes of records that a Pump puts into a frame.
	frameSize = 256 << 10
	// window is how many frames may be on their way, or not yet durable: 64 MB.
	window = 256
	// lastWord is how long a Collector's refusal is awaited after a write has failed.
	lastWord = time.Second
)

// A sender is a Pump's end of one connection.
type sender struct {
	*Pump
	link   *link
	header trail.Header
	near   trail.Commit // the checkpoint
	// keyName is the offer's.
	keyName string

	// unacknowledged has, for each frame, the last transaction that is whole by its end.
	unacknowledged chan trail.Commit
	acknowledged   int64

	encoder    trail.Encoder
	buffer     []byte
	compressed []byte
	flushed    trail.Commit
	// open counts the transaction in hand, and whole those since the last flush.
	open, whole control.Tally
}

func (s *sender) run(ctx context.Context, o offer) error {
	if err := sendMessage(s.link, kindOffer, &o); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { s.link.conn.Close() })()
	welcome := make(chan progress, 1)
	tasks.Go(func() error { s.link.ping(ctx); return nil })
	tasks.Go(func() error { return s.listen(welcome) })
	tasks.Go(func() error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case remote := <-welcome:
			return s.sendFrom(ctx, remote)
		}
	})
	err := tasks.Wait()
	if s.acknowledged > 0 && retry.IsTransient(err) {
		s.announced, s.loggedTrouble = false, ""
		return retry.AfterProgress(err)
	}
	return err
}

// listen takes the Collector's messages. The first progress is its welcome.
func (s *sender) listen(welcome chan<- progress) error {
	for {
		kind, payload, err := s.link.receive()
		if err != nil {
			return err
		}
		switch kind {
		case kindPing:
		case kindProgress:
			remote, err := parseMessage[progress](payload)
			if err == nil {
				err = s.acknowledge(remote, remote.Frames-s.acknowledged)
			}
			if err != nil {
				return err
			}
			if s.acknowledged = remote.Frames; welcome != nil {
				welcome <- remote
				welcome = nil
			}
		case kindChain:
			chain, err := parseMessage[control.Chain](payload)
			if err != nil {
				return err
			}
			s.update(func(c *Checkpoint) { c.Delivery.Chain, c.Delivery.Heard = chain, time.Now() })
		case kindRefusal:
			refused, err := parseMessage[refusal](payload)
			if err != nil {
				return err
			}
			return &refused
		default:
			return fmt.Errorf("%w: a frame of kind %q", errProtocol, kind)
		}
	}
}

// acknowledge moves the checkpoint over frames that have become durable.
func (s *sender) acknowledge(remote progress, frames int64) error {
	if frames < 0 || frames > int64(len(s.unacknowledged)) {
		return fmt.Errorf("%w: it acknowledged frames that were not sent", errProtocol)
	}
	var at trail.Commit
	for range frames {
		at = <-s.unacknowledged
	}
	if remote.Serial < at.Serial {
		return fmt.Errorf("%w: it acknowledged transaction %d, but its trail ends at %d", errProtocol, at.Serial, remote.Serial)
	}
	s.update(func(c *Checkpoint) {
		d := &c.Delivery
		d.Connected, d.Heard, d.TrailFile, d.Position, d.Serial = true, time.Now(), event.OneLine(remote.TrailFile), remote.Position, remote.Serial
		if frames > 0 {
			c.At = at
		}
	})
	return nil
}

// sendFrom goes on from the end of the remote trail.
func (s *sender) sendFrom(ctx context.Context, remote progress) error {
	from, err := locate(s.Source, s.near, s.located, remote)
	if err != nil {
		return err
	}
	if s.located = true; from.Serial < s.near.Serial {
		s.Log.Warn(event.Repositioning, "The remote trail has lost transactions %d to %d, as after a restore. Sending them again.", from.Serial+1, s.near.Serial)
	}
	s.update(func(c *Checkpoint) { c.At, c.TrailID, c.Begun = from, s.header.Trail, true })
	if err := s.save(); err != nil {
		return err
	}
	follower, err := s.Source.Follow(from)
	if err != nil {
		return err
	}
	defer follower.Close()
	in := &source{trail: s.Source, follower: follower, sourceState: sourceState{given: from}}
	if s.flushed = from; s.Filter != nil {
		ahead := func(table change.TableName, suits func(*change.Table) bool) bool {
			return s.Source.AwaitDefinition(ctx, in.given.End, table, control.NewsDelay, suits)
		}
		if in.filter, err = s.Filter(s.header.Database, ahead); err != nil {
			return err
		}
	}
	if remote.Unfinished != nil {
		if rejoined, err := in.rejoin(ctx, *remote.Unfinished); err != nil {
			return err
		} else if !rejoined {
			s.buffer = s.encoder.Append(s.buffer, &trail.Entry{Record: change.Record{Op: change.OpAbandon}})
		}
	}
	s.update(func(c *Checkpoint) { c.Delivery.Trouble = "" })
	if !s.announced {
		s.announced = true
		s.Log.Info(event.Link, "Sending from %s to %s, RBA %d.", s.Source.Describe(from.End), remote.TrailFile, remote.Position.RBA)
	}
	return s.stream(ctx, in)
}

func (s *sender) stream(ctx context.Context, in *source) error {
	var e trail.Entry
	for {
		err := in.next(ctx, &e)
		if err == nil {
			if err := s.checkInherited(in, e.At); err != nil {
				return err
			}
			s.buffer = s.encoder.Append(s.buffer, &e)
			if s.count(&e); len(s.buffer) < frameSize-frameSize/16 {
				continue
			}
		}
		if err := s.flush(ctx, in.given); err != nil {
			return err
		}
		if errors.Is(err, trail.ErrCaughtUp) {
			err = in.follower.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (s *sender) count(e *trail.Entry) {
	if s.Beside {
		return
	}
	if s.open.Add(&e.Record); e.Op == change.OpAbandon {
		s.open.Reset()
	} else if e.Last {
		if s.open.EndTransaction(); s.whole.Absorb(&s.open) {
			s.Monitor.Count(&s.whole)
		}
	}
}

// flush sends the buffer, by whose end the given transaction is whole.
func (s *sender) flush(ctx context.Context, last trail.Commit) error {
	s.Monitor.Count(&s.whole)
	left := len(s.buffer)
	for part := range slices.Chunk(s.buffer, frameSize) {
		if left -= len(part); left == 0 {
			s.flushed = last
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case s.unacknowledged <- s.flushed:
		}
		kind := kindRecords
		if s.Compress {
			s.compressed = compressor().EncodeAll(part, s.compressed[:0])
			kind, part = kindCompressed, s.compressed
		}
		if err := s.link.send(kind, part); err != nil {
			_ = retry.Sleep(ctx, lastWord) // if listen hears why, that ends ctx and is the error
			return err
		}
		s.update(func(c *Checkpoint) { c.Delivery.BytesSent += int64(len(part)) })
	}
	if s.buffer = s.buffer[:0]; cap(s.buffer) > 4*frameSize {
		s.buffer = nil // one huge row must not keep its memory for good
	}
	return nil
}
