package topictrail

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/change"
	"strait/internal/engine/kafka/broker"
	"strait/internal/pump"
	"strait/internal/trail"
)

const (
	// messageBytes is the most of the stream that one message holds, and leastBytes what it must have room for.
	messageBytes, leastBytes = 256 << 10, 256
	// queued messages wait while as many again are being committed: 16 MB in all.
	queued = 32
	// stretchTime bounds how much of a quiet topic is of no use once retention has taken an entrance.
	stretchTime = time.Minute
)

// A writer is a Pump's connection to its topic.
type writer struct {
	topic    *Topic
	client   *broker.Client
	producer *broker.Producer
	id       trail.ID
	limit    int // of a message
	end      pump.Receipt
	queue    chan parcel

	// next is the label of the next message, and Last in it that of the one before.
	next    label
	encoder trail.Encoder
	buffer  []byte
	inside  bool // a transaction
	// These are of the present stretch.
	stretched int
	entered   time.Time
}

// A parcel is a message on its way, with a transaction that is whole by its end, or zero.
type parcel struct {
	*kgo.Record
	last trail.Commit
}

// Open implements pump.Depot.
func (t *Topic) Open(ctx context.Context, c pump.Consignment) (pump.Outlet, error) {
	client, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{topic: t, client: client, id: c.Trail, queue: make(chan parcel, queued)}
	if err := w.open(ctx, c); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *writer) open(ctx context.Context, c pump.Consignment) error {
	t, name := w.topic, w.topic.address.Name
	found, err := w.client.EnsureTopic(ctx, name, 1, map[string]string{"cleanup.policy": "delete"})
	if err == nil {
		err = t.checkShape(found)
	}
	if err != nil {
		return err
	}
	w.limit = found.MaxMessageBytes
	// A Pump that has no right to the topic must find that out without fencing the one that has.
	if _, err := w.inspect(ctx, c); err != nil {
		return err
	}
	if w.producer, err = w.client.NewProducer(ctx, "strait:"+name); err != nil {
		return err
	}
	if err := w.producer.CheckNoneHangs(ctx, found); err != nil {
		return err
	}
	if _, err := w.client.Settle(ctx, name, 0); err != nil {
		return err
	}
	last, err := w.inspect(ctx, c)
	if err != nil {
		return err
	}
	w.next = continuing(last, c)
	w.next.Run, w.next.Link = t.run, rand.Text()
	if t.predecessor == "" {
		if t.predecessor = t.run; last != nil {
			t.predecessor = last.Run
		}
	}
	// An empty entrance records the edition, and ends a transaction that the last link left open.
	w.enter()
	opening := w.next.record(name, nil)
	if _, err := w.room(w.next.Last); err != nil {
		return err
	}
	if err := w.producer.Produce(ctx, opening); err != nil {
		return err
	}
	if err := w.producer.Commit(ctx); err != nil {
		return err
	}
	w.next.Index++
	w.end = pump.Receipt{Last: w.next.Last.commit(), Offset: after(opening)}
	return nil
}

// inspect returns the topic's last message, or nil, if the Pump may go on from it.
func (w *writer) inspect(ctx context.Context, c pump.Consignment) (*message, error) {
	t := w.topic
	s, err := t.search(ctx, w.client)
	if err != nil {
		return nil, err
	}
	last, err := s.last(ctx)
	switch {
	case err != nil:
	case last == nil && s.foreign > 0:
		err = t.occupied()
	case last == nil:
	case last.Trail != c.Trail:
		err = fmt.Errorf("topic %s holds another trail than the one the Pump reads, from %s on %.100q. Choose another, or delete the topic", t, sender(last), last.Origin.Host)
	case last.Copy.Sender != c.Copy.Sender:
		err = fmt.Errorf("topic %s belongs to %s on %.100q. Choose another, or delete the topic", t, sender(last), last.Origin.Host)
	case last.Home != c.Home && !c.TakeOver:
		err = fmt.Errorf("topic %s belongs to %s of another home, on %.100q. Choose another, or stop that Pump and take the topic over: "+
			"ALTER EXTRACT %s, EXTSEQNO n, EXTRBA 0, where n is the trail's oldest file", t, sender(last), last.Origin.Host, c.Copy.Sender)
	case t.predecessor != "" && last.Run != t.run && last.Run != t.predecessor:
		err = fmt.Errorf("another copy of this group, on %.100q, has taken over topic %s, so this one stops", last.Origin.Host, t)
	case c.Begun && last.Copy.Edition != c.Copy.Edition:
		err = fmt.Errorf("cannot go on in topic %s: %w", t, pump.ErrEditionGone)
	}
	return last, err
}

func sender(m *message) string { return fmt.Sprintf("the Pump %.8q", m.Copy.Sender) }

// continuing returns the label with which to go on after a topic's last message, which may be nil.
func continuing(last *message, c pump.Consignment) label {
	l := label{Format: FormatVersion, Trail: c.Trail, Origin: c.Origin, Copy: c.Copy, Home: c.Home, Ordinal: 1, Last: pointOf(c.From)}
	switch {
	case last == nil && (c.Begun || c.Copy.Again): // what it held is gone, and a new reader must miss that
		l.Copy.Again = true
	case last == nil:
		l.Begins = c.From.Serial
	case last.Copy.Edition == c.Copy.Edition:
		l.Copy, l.Ordinal, l.Begins, l.Last = last.Copy, last.Ordinal, last.Begins, last.Last
	default:
		l.Copy.Again, l.Ordinal, l.Begins = true, last.Ordinal+1, min(last.Begins, c.From.Serial)
	}
	return l
}

// enter makes the next message an entrance.
func (w *writer) enter() {
	w.next.Entrance, w.next.Entered = w.next.Index, w.next.Last
	w.encoder, w.stretched, w.entered = trail.Encoder{}, 0, time.Now()
}

func (w *writer) End() pump.Receipt { return w.end }

func (w *writer) Add(e *trail.Entry) (full bool) {
	w.buffer = w.encoder.Append(w.buffer, e)
	w.inside = !e.Last && e.Op != change.OpAbandon
	return len(w.buffer) >= messageBytes-messageBytes/16 || !w.inside && w.stretched+len(w.buffer) >= w.topic.stretchBytes
}

func (w *writer) Flush(ctx context.Context, last trail.Commit) error {
	if len(w.buffer) == 0 {
		return nil
	}
	room, err := w.room(pointOf(last))
	if err != nil {
		return err
	}
	for rest := w.buffer; len(rest) > 0; w.next.Index++ {
		part := rest[:min(room, len(rest))]
		var whole trail.Commit
		if rest = rest[len(part):]; len(rest) == 0 {
			w.next.Last, whole = pointOf(last), last
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case w.queue <- parcel{w.next.record(w.topic.address.Name, bytes.Clone(part)), whole}:
		}
	}
	if w.stretched += len(w.buffer); !w.inside && (w.stretched >= w.topic.stretchBytes || time.Since(w.entered) >= stretchTime) {
		w.enter()
	}
	if w.buffer = w.buffer[:0]; cap(w.buffer) > 4*messageBytes {
		w.buffer = nil // one huge row must not keep its memory for good
	}
	return nil
}

// room returns how much of the stream fits into each of the messages that lead up to a transaction.
func (w *writer) room(last point) (int, error) {
	const growth = 64 // of a label's numbers
	final := w.next
	final.Last = last
	taken := max(broker.Size(w.next.record("", nil)), broker.Size(final.record("", nil))) + growth
	if w.limit < taken+leastBytes {
		return 0, fmt.Errorf("topic %s takes messages of only %d bytes. Raise its max.message.bytes above %d", w.topic, w.limit, taken+leastBytes)
	}
	return min(w.limit-taken, messageBytes), nil
}

// Store commits whatever is waiting as one Kafka transaction, so that none stays open while the Pump reads.
func (w *writer) Store(ctx context.Context, stored func(pump.Receipt)) error {
	for {
		var receipt pump.Receipt
		var p parcel
		select {
		case <-ctx.Done():
			return ctx.Err()
		case p = <-w.queue:
		}
		for more := len(w.queue); ; more, p = more-1, <-w.queue {
			if receipt.Bytes += int64(len(p.Value)); p.last != (trail.Commit{}) {
				receipt.Last = p.last
			}
			if err := w.producer.Produce(ctx, p.Record); err != nil {
				return err
			}
			if more == 0 {
				break
			}
		}
		if err := w.producer.Commit(ctx); err != nil {
			return err
		}
		receipt.Offset = after(p.Record)
		stored(receipt)
	}
}

// after returns the offset that follows a Kafka transaction's last message, and the mark of its commit.
func after(last *kgo.Record) int64 { return last.Offset + 2 }

func (w *writer) Close() {
	if w.producer != nil {
		w.producer.Close()
	}
	w.client.Close()
}
