package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/eventtarget"
	"strait/internal/engine/kafka/broker"
	"strait/internal/envelope"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/human"
	"strait/internal/trail"
)

// topicNames has the table that each topic belongs to. Kafka lets no two topics differ only
// in dots against underscores, so the keys have underscores for both.
type topicNames map[string]eventtarget.Feed

// reserve returns a feed's topic, unless that is another table's.
func (n topicNames) reserve(format envelope.Format, feed eventtarget.Feed) (string, error) {
	name := format.Topic(feed.To)
	key := strings.ReplaceAll(name, ".", "_")
	if other, taken := n[key]; taken && other.To != feed.To && other.From != feed.From {
		return "", fmt.Errorf("tables %s and %s would share topic %s, as far as Kafka can tell names apart", other.To, feed.To, name)
	}
	n[key] = feed
	return name, nil
}

func errNeedsKey(table change.TableName, topic string) error {
	return fmt.Errorf("table %s has no key, and its topic %s is compacted, so it takes no event without one", table, topic)
}

// topicOf creates a table's topic if it is missing.
func (s *Stream) topicOf(ctx context.Context, t *change.Table) (*broker.Topic, error) {
	feed := eventtarget.FeedOf(t)
	topic := s.feeds.open[feed]
	if topic == nil {
		name, err := s.feeds.names.reserve(s.format, feed)
		if err != nil {
			return nil, fmt.Errorf("%w. Give the second another name with a MAP's TARGET, or leave it out", err)
		}
		if topic = s.topics[name]; topic == nil {
			found, err := s.client.EnsureTopic(ctx, name, 0, nil)
			if err == nil {
				err = s.checkNoneHangs(ctx, found)
			}
			if err != nil {
				return nil, err
			}
			topic, s.topics[name] = &found, &found
		}
		s.warnOfChange(t, topic, s.feeds.use(feed, topic))
	}
	if topic.Compacted && len(t.Key) == 0 {
		return nil, fmt.Errorf("%w. Give the MAP KEYCOLS, or set the topic's cleanup.policy to delete", errNeedsKey(t.Name, topic.Name))
	}
	return topic, nil
}

// checkNoneHangs cannot tell how a hanging transaction ended in the other topics, so the way back ends with a reload.
func (s *Stream) checkNoneHangs(ctx context.Context, topic broker.Topic) error {
	err := s.producer.CheckNoneHangs(ctx, topic)
	if errors.Is(err, broker.ErrHanging) {
		return fmt.Errorf(`%w. Its events may then be missing or repeated, so run "%s" to put consumers right, and start again`, err, extract.ReloadAll)
	}
	return err
}

// warnOfChange compares a topic with what it was at its table's last event.
func (s *Stream) warnOfChange(t *change.Table, topic *broker.Topic, was feedState) {
	switch source := cmp.Or(t.Source, t).Family(); {
	case was.Partitions == 0: // it has had none
	case was.TopicID != stateOf(topic).TopicID:
		s.log.Warn(event.Schema, "Topic %s has been deleted and created again, so it lacks the earlier events. To send the table's rows again: strait reload %s", topic.Name, source)
	case was.Partitions != topic.Partitions:
		s.log.Warn(event.Schema, "Topic %s has gone from %s to %d, so a key's next events may be in another one, and be read before its earlier ones. "+
			"To put consumers right: strait reload %s", topic.Name, human.Count(int(was.Partitions), "partition"), topic.Partitions, source)
	}
}

// Retire frees the names of a table's topics for other tables.
func (s *Stream) Retire(source change.TableName) { s.feeds.retire(source) }

// Expect creates many topics in few requests. One by one, they could outlast the transaction.
func (s *Stream) Expect(ctx context.Context, entries []*trail.Entry) error {
	const perRequest = 200
	wanted, seen := map[string]bool{}, map[*change.Table]bool{}
	for _, e := range entries {
		if e.Table == nil || seen[e.Table] || !e.Op.ChangesRow() && e.Op != change.OpTruncate && e.Op != change.OpLoadBegin {
			continue
		}
		seen[e.Table] = true
		if feed := eventtarget.FeedOf(e.Table); s.feeds.open[feed] == nil {
			if name, err := s.feeds.names.reserve(s.format, feed); err == nil && s.topics[name] == nil { // Send reports the others
				wanted[name] = true
			}
		}
	}
	if len(wanted) < 2 {
		return nil
	}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(wanted)), perRequest) {
		err := s.client.Call(ctx, "create topics", func(ctx context.Context) error {
			const brokersDefault = -1
			existing, err := s.client.Admin.ListTopics(ctx)
			if names = slices.DeleteFunc(names, existing.Has); err != nil || len(names) == 0 {
				return err
			}
			// Send looks each up, and reports why one is still missing.
			_, err = s.client.Admin.CreateTopics(ctx, brokersDefault, cmp.Or(s.client.Address.Replicas, brokersDefault), nil, names...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasHadEvents counts those that retention has deleted too, since a consumer may have kept their rows.
func (s *Stream) hasHadEvents(ctx context.Context, topic *broker.Topic) (bool, error) {
	for partition := range topic.Partitions {
		if offsets, err := s.client.Offsets(ctx, topic.Name, partition); err != nil || offsets.End > 0 {
			return true, err
		}
	}
	return false, nil
}
