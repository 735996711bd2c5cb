package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/change"
	"strait/internal/engine/eventtarget"
	"strait/internal/engine/kafka/broker"
	"strait/internal/envelope"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/trail"
)

const (
	// checkpointVersion is the newest layout of a note that this code knows.
	checkpointVersion = 1
	checkpointStem    = "__strait-checkpoint"
	// silentWait is how long a start waits for the checkpoint topic before it says so.
	silentWait = 5 * time.Second
	// LongestPrefix leaves room in a topic's name for what goes with the prefix.
	LongestPrefix = 200
)

// Each start reads the whole topic, and only closed segments are compacted.
var checkpointConfigs = map[string]string{"cleanup.policy": "compact", "segment.bytes": "2097152", "min.compaction.lag.ms": "0"}

// An owner is a group on one trail.
type owner struct {
	Group string   `json:"group"`
	Trail trail.ID `json:"trail"`
}

func (o owner) key() string { return o.Group + "/" + string(o.Trail) }

// A note is a record of the checkpoint topic. It holds a checkpoint, under its owner's key, or
// one of the owner's feeds, under a longer one.
type note struct {
	Version int `json:"version"`
	owner
	Checkpoint *eventtarget.Checkpoint `json:"checkpoint,omitempty"`
	Feed       *eventtarget.Feed       `json:"feed,omitempty"`
	// feedState goes with a feed.
	feedState
	// Keys goes with a checkpoint; see keyStyle.
	Keys *keyStyle `json:"keys,omitempty"`
}

// A keyStyle is the part of a format that decides the bytes of a key, and with them its partition.
type keyStyle struct {
	Layout          envelope.Layout   `json:"layout"`
	Schemas         bool              `json:"schemas"`
	Decimals        envelope.Decimals `json:"decimals"`
	PreciseUnsigned bool              `json:"precise_unsigned"`
}

func (s *Stream) keyStyle() keyStyle {
	return keyStyle{s.format.Layout, s.format.Schemas, s.format.Decimals, s.format.PreciseUnsigned}
}

// notes are the latest value of each key.
type notes map[string][]byte

func (n notes) keysOf(o owner) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(key string) bool { return key != o.key() && !strings.HasPrefix(key, o.key()+"/") })
}

func (s *Stream) checkpointTopic() string { return checkpointStem + "." + s.format.Prefix }

func keepsCheckpoints(t broker.Topic) bool {
	return !t.Expires || t.Configs["retention.ms"] == "-1" && t.Configs["retention.bytes"] == "-1"
}

// readNotes misses nothing that was committed before the call. The topic exists.
func (s *Stream) readNotes(ctx context.Context) (notes, error) {
	warning := time.AfterFunc(s.silentWait, func() {
		s.log.Warn(event.DatabaseError, "Waiting for an open transaction in topic %s to end. If another group under this prefix was killed, "+
			"that takes until it starts again, or about a minute.", s.checkpointTopic())
	})
	offsets, err := s.client.Settle(ctx, s.checkpointTopic(), 0)
	warning.Stop()
	if err != nil {
		return nil, err
	}
	return s.scanNotes(ctx, offsets)
}

func (s *Stream) scanNotes(ctx context.Context, offsets broker.Offsets) (notes, error) {
	found := notes{}
	return found, s.client.Scan(ctx, s.checkpointTopic(), 0, offsets.Start, offsets.Stable, func(r *kgo.Record) bool {
		if found[string(r.Key)] = slices.Clone(r.Value); r.Value == nil {
			delete(found, string(r.Key))
		}
		return true
	})
}

func (s *Stream) decode(key string, value []byte, claim replicat.Claim) (n note, err error) {
	// A newer layout need not fit this one's fields.
	err = json.Unmarshal(value, &n)
	if err := claim.Check(s.checkpointTopic(), 0, n.Version, checkpointVersion); err != nil {
		return n, err
	}
	if err != nil || n.Version < 1 || (n.Checkpoint == nil) == (n.Feed == nil) {
		return n, fmt.Errorf("the record with key %.200q in topic %s is damaged. Write the one before it again, or tear replication down and sync again", key, s.checkpointTopic())
	}
	return n, nil
}

// readMine returns what the topic has for a claim, or replicat.ErrFenced if a later copy of the group has it.
func (s *Stream) readMine(ctx context.Context, claim replicat.Claim) (checkpoint eventtarget.Checkpoint, feeds feedStates, err error) {
	all, err := s.readNotes(ctx)
	if err != nil {
		return checkpoint, nil, err
	}
	if all[s.owner.key()] == nil && !claim.Fresh {
		return checkpoint, nil, s.errLost()
	}
	feeds, restyled := feedStates{}, false
	for _, key := range all.keysOf(s.owner) {
		switch n, err := s.decode(key, all[key], claim); {
		case err != nil:
			return checkpoint, nil, err
		case n.Feed != nil:
			feeds[*n.Feed] = n.feedState
		default:
			checkpoint, restyled = *n.Checkpoint, n.Keys != nil && *n.Keys != s.keyStyle()
		}
	}
	if restyled && len(feeds) > 0 {
		s.log.Warn(event.Parameter, "The URL's format, schemas, decimals or unsigned has changed since the last events were sent. A row's key may now have other bytes "+
			"and another partition, so let consumers finish the old events first. In a compacted topic the old keys stay.")
	}
	return checkpoint, feeds, claim.Check(s.checkpointTopic(), checkpoint.Epoch, checkpointVersion, checkpointVersion)
}

func (s *Stream) errLost() error {
	return fmt.Errorf("%s has no checkpoint for group %s in topic %s, so what it has sent is unknown. "+
		"Restore that topic, or tear replication down and sync again", s.client.Address, s.owner.Group, s.checkpointTopic())
}

// fence ends whatever another copy of the owner has under way, and keeps it from committing.
func (s *Stream) fence(ctx context.Context) (err error) {
	if s.producer != nil {
		s.producer.Close()
	}
	if s.producer, err = s.client.NewProducer(ctx, fmt.Sprintf("strait.%s.%s.%s", s.format.Prefix, s.owner.Group, s.owner.Trail)); err == nil {
		s.producer.Done = func(r *kgo.Record) { s.spare.Put(r) }
	}
	return err
}

func (s *Stream) findCheckpointTopic(ctx context.Context, create bool) (topic broker.Topic, err error) {
	if create {
		topic, err = s.client.EnsureTopic(ctx, s.checkpointTopic(), 1, checkpointConfigs)
	} else if topic, err = s.client.Topic(ctx, s.checkpointTopic()); errors.Is(err, broker.ErrNoTopic) {
		return topic, s.errLost()
	}
	if err == nil && !keepsCheckpoints(topic) {
		return topic, fmt.Errorf("retention would delete the checkpoint from topic %s. Set its cleanup.policy to compact", topic.Name)
	}
	return topic, err
}

// Claim fences before it reads, so that no commit can follow the reading. Kafka's fence cannot tell a
// newer copy from an older one, so the epoch in the checkpoint decides which of them stops.
func (s *Stream) Claim(ctx context.Context, claim replicat.Claim) (progress replicat.Progress, err error) {
	s.owner = owner{claim.Group, claim.Trail}
	topic, err := s.findCheckpointTopic(ctx, claim.Fresh)
	if err != nil {
		return progress, err
	}
	if claim.Epoch != 0 { // a copy that has been replaced must not disturb its successor
		if err := s.checkStillMine(ctx, claim); err != nil {
			return progress, err
		}
	} else if warning := s.client.Address.Warning(); warning != "" {
		s.log.Warn(event.Parameter, "Unsafe login: %s.", warning)
	}
	if err := s.fence(ctx); err != nil {
		return progress, err
	}
	if err := s.checkNoneHangs(ctx, topic); err != nil {
		return progress, err
	}
	found, feeds, err := s.readMine(ctx, claim)
	if err != nil {
		return progress, err
	}
	if s.composer, err = eventtarget.NewComposer(s.format, claim.Source, s.vocabularies, slices.Collect(maps.Keys(feeds))); err != nil {
		return progress, err
	}
	s.feeds, s.skip = newFeeds(s.format, feeds), found.Skip
	err = s.commit(ctx, found.Claimed(claim))
	return s.checkpoint.Progress(), s.giveWay(ctx, claim.Epoch, err)
}

// commit ends the open transaction with a checkpoint.
func (s *Stream) commit(ctx context.Context, checkpoint eventtarget.Checkpoint) error {
	write := func(key string, n note) error {
		n.Version, n.owner = checkpointVersion, s.owner
		value, err := json.Marshal(n)
		if err != nil {
			return err
		}
		return s.producer.Produce(ctx, &kgo.Record{Topic: s.checkpointTopic(), Key: []byte(key), Value: value})
	}
	for f, state := range s.feeds.changed {
		if err := write(fmt.Sprintf("%s/%q.%q/%q.%q", s.owner.key(), f.From.Schema, f.From.Name, f.To.Schema, f.To.Name), note{Feed: &f, feedState: state}); err != nil {
			return err
		}
	}
	if err := write(s.owner.key(), note{Checkpoint: &checkpoint, Keys: new(s.keyStyle())}); err != nil {
		return err
	}
	if err := s.producer.Commit(ctx); err != nil {
		return err
	}
	s.checkpoint = checkpoint
	s.composer.Commit()
	s.feeds.commit()
	return nil
}

// Remove deletes a group's notes. The topic stays, as another group may be about to use it.
func (s *Stream) Remove(ctx context.Context, group string, id trail.ID) error {
	s.owner = owner{group, id}
	topic, err := s.client.Topic(ctx, s.checkpointTopic())
	if errors.Is(err, broker.ErrNoTopic) {
		return nil
	} else if err != nil {
		return err
	}
	if err := s.fence(ctx); err != nil {
		return err
	}
	if err := s.producer.CheckNoneHangs(ctx, topic); err != nil {
		return err
	}
	all, err := s.readNotes(ctx)
	if err != nil {
		return err
	}
	for _, key := range all.keysOf(s.owner) {
		if err := s.producer.Produce(ctx, &kgo.Record{Topic: s.checkpointTopic(), Key: []byte(key)}); err != nil {
			return err
		}
	}
	if err := s.producer.Commit(ctx); err != nil {
		return err
	}
	s.log.Info(event.Schema, "Removed the checkpoint from topic %s. That topic stays, and so do the topics of events, %s.*.", s.checkpointTopic(), s.format.Prefix)
	return nil
}

// Checkpoints lists those of every group under the prefix.
func (s *Stream) Checkpoints(ctx context.Context) (replicat.CheckpointTable, error) {
	table := replicat.CheckpointTable{Name: change.TableName{Schema: checkpointStem, Name: s.format.Prefix}}
	if _, err := s.client.Topic(ctx, s.checkpointTopic()); errors.Is(err, broker.ErrNoTopic) {
		return table, fmt.Errorf("%s needs no checkpoint table. Topic %s stands in for one, and the first Replicat to start creates it", s.client.Address, s.checkpointTopic())
	} else if err != nil {
		return table, err
	}
	all, err := s.readNotes(ctx)
	if err != nil {
		return table, err
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		n, err := s.decode(key, all[key], replicat.Claim{})
		if err != nil {
			return table, err
		}
		if c := n.Checkpoint; c != nil {
			table.Groups = append(table.Groups, replicat.GroupProgress{Group: n.Group, Trail: n.Trail, Applied: c.Applied, Updated: c.Updated})
		}
	}
	return table, nil
}
