// Package publish writes events to Kafka exactly once: they commit in one Kafka transaction with
// the group's checkpoint, which is a record in a compacted topic.
package publish

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/change"
	"strait/internal/engine/eventtarget"
	"strait/internal/engine/kafka/broker"
	"strait/internal/envelope"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// Engine is the name that checkpoints know this target by.
const Engine = "Kafka"

// tooLarge is what rules know an oversized event by: Kafka's number, and SQL's "program limit exceeded".
var tooLarge = mapping.ErrorCode{Number: int(kerr.MessageTooLarge.Code), SQLState: "54000"}

// A Stream implements replicat.Stream.
type Stream struct {
	client       *broker.Client
	format       envelope.Format
	vocabularies eventtarget.Vocabularies
	log          event.Log
	deference    time.Duration
	silentWait   time.Duration

	// These are set by Claim.
	owner      owner
	producer   *broker.Producer
	composer   *eventtarget.Composer
	checkpoint eventtarget.Checkpoint
	feeds      *feeds
	topics     map[string]*broker.Topic
	rekeyed    map[rekeying]bool

	// skip goes into the next checkpoint.
	skip replicat.Skip
	// ready are the messages of one record, and spare those whose memory is free again.
	ready []*kgo.Record
	spare sync.Pool
}

// New takes over the client, whose address names the prefix.
func New(client *broker.Client, format envelope.Format, vocabularies eventtarget.Vocabularies, log event.Log) *Stream {
	s := &Stream{client: client, format: format, vocabularies: vocabularies, log: log, topics: map[string]*broker.Topic{}, rekeyed: map[rekeying]bool{},
		deference: deference, silentWait: silentWait}
	s.spare.New = func() any { return new(kgo.Record) }
	return s
}

func (s *Stream) Database() change.Database {
	identity := s.client.ClusterID + "/" + s.format.Prefix
	return change.Database{Engine: Engine, Name: s.format.Prefix, Identity: identity, Instance: identity}
}

// Begin has nothing to do, as the first message begins the transaction.
func (*Stream) Begin(context.Context) error { return nil }

func (s *Stream) SetSkip(_ context.Context, skip replicat.Skip) error {
	s.skip = skip
	return nil
}

func (s *Stream) Send(ctx context.Context, e, ending *trail.Entry) error {
	topic, err := s.topicOf(ctx, e.Table)
	if err != nil {
		return err
	}
	events, err := s.composer.Compose(e, ending, func() (bool, error) { return s.hasHadEvents(ctx, topic) })
	if err != nil {
		return err
	}
	s.ready = s.ready[:0]
	for _, event := range events {
		if e.Op.ChangesRow() {
			s.prepare(topic, topic.PartitionOf(event.Key), event)
			continue
		}
		if topic.Compacted {
			event.Key = s.nullKey() // it takes no message without a key
		}
		for partition := range topic.Partitions { // so that the truncate is in order with every key
			s.prepare(topic, partition, event)
		}
	}
	for _, r := range s.ready {
		if size := broker.Size(r); size > topic.MaxMessageBytes {
			return s.refuse(ctx, topic, size)
		}
	}
	for _, r := range s.ready {
		if err := s.producer.Produce(ctx, r); err != nil {
			return s.giveWay(ctx, s.checkpoint.Epoch, err)
		}
	}
	if len(events) > 0 {
		s.warnOfNewKey(e, topic.Name)
	}
	return nil
}

// nullKey is what Kafka Connect's JsonConverter reads as no key. With schemas it refuses a bare null.
func (s *Stream) nullKey() []byte {
	if s.format.Schemas {
		return []byte(`{"schema":null,"payload":null}`)
	}
	return []byte("null")
}

// refuse answers an event that is too large for its topic as that was looked up. If the limit has been
// raised since, only a new producer can go by it.
func (s *Stream) refuse(ctx context.Context, topic *broker.Topic, size int) error {
	now, err := s.client.Topic(ctx, topic.Name)
	switch {
	case errors.Is(err, broker.ErrNoTopic):
		return fmt.Errorf("topic %s has been deleted, so %w", topic.Name, replicat.ErrOutdated)
	case err != nil:
		return err
	case now.MaxMessageBytes != topic.MaxMessageBytes:
		return fmt.Errorf("max.message.bytes of topic %s has changed, so %w", topic.Name, replicat.ErrOutdated)
	}
	return &replicat.Refusal{Code: tooLarge, Err: errTooLarge(topic, size)}
}

func errTooLarge(topic *broker.Topic, size int) error {
	if size > broker.LargestMessage {
		return fmt.Errorf("its event has %d bytes, and Strait sends none over %d, whatever max.message.bytes allows. Leave its largest column out with COLSEXCEPT, or skip it", size, broker.LargestMessage)
	}
	return fmt.Errorf("its event has %d bytes, and topic %s takes up to %d. Raise that and start again: "+
		"kafka-configs --alter --topic %[2]s --add-config max.message.bytes=%[4]d", size, topic.Name, topic.MaxMessageBytes, (size>>20+1)<<20)
}

// prepare adds a copy of an event to s.ready.
func (s *Stream) prepare(topic *broker.Topic, partition int32, event envelope.Event) {
	r := s.spare.Get().(*kgo.Record)
	*r = kgo.Record{Topic: topic.Name, Partition: partition, Key: refill(r.Key, event.Key), Value: refill(r.Value, event.Value)}
	for _, h := range event.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: refill(nil, h.Value)})
	}
	s.ready = append(s.ready, r)
}

// refill copies text, and keeps nil as it is. It drops a buffer that is far too large, since the producer counts only lengths.
func refill(buffer, text []byte) []byte {
	const slack = 512
	if text == nil {
		return nil
	}
	if cap(buffer) > 2*len(text)+slack {
		buffer = nil
	}
	return append(buffer[:0], text...)
}

func (s *Stream) Commit(ctx context.Context, from, to trail.Commit) error {
	moved, err := s.checkpoint.Moved(from, to)
	if err != nil {
		return err
	}
	moved.Skip = s.skip
	return s.giveWay(ctx, moved.Epoch, s.commit(ctx, moved))
}

func (s *Stream) Rollback(ctx context.Context) error {
	s.skip = s.checkpoint.Skip
	s.composer.Rollback()
	s.feeds.rollback()
	return s.giveWay(ctx, s.checkpoint.Epoch, s.producer.Abort(ctx))
}

func (s *Stream) Close() {
	if s.producer != nil {
		s.producer.Close()
	}
	s.client.Close()
}
