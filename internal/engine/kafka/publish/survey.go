package publish

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"strait/internal/change"
	"strait/internal/engine/eventtarget"
	"strait/internal/engine/kafka/broker"
	"strait/internal/extract"
	"strait/internal/human"
	"strait/internal/preflight"
)

// Survey checks the topics that a source's tables would go to, and changes nothing.
func (s *Stream) Survey(ctx context.Context, source extract.Survey, load bool, report *preflight.Report) error {
	if warning := s.client.Address.Warning(); warning != "" {
		report.Warn("%s%s.", strings.ToUpper(warning[:1]), warning[1:])
	}
	if topic, err := s.client.Topic(ctx, s.checkpointTopic()); err == nil && !keepsCheckpoints(topic) {
		report.Problem("set its cleanup.policy to compact", "Retention would delete the checkpoint from topic %s.", topic.Name)
	} else if err != nil && !errors.Is(err, broker.ErrNoTopic) {
		return err
	}
	var existing kadm.TopicDetails
	err := s.client.Call(ctx, "list topics", func(ctx context.Context) (err error) {
		existing, err = s.client.Admin.ListTopics(ctx)
		return err
	})
	if err != nil {
		return err
	}
	names := topicNames{}
	var used []string
	for _, family := range source.Families {
		for _, t := range family.Tables {
			name, err := names.reserve(s.format, eventtarget.FeedOf(t))
			if err != nil {
				report.Problem("rename one, or leave it out with --exclude", "The %v.", err)
				continue
			}
			if len(name) == broker.LongestName {
				report.Warn("The topic of table %s has its name cut to Kafka's limit: %s.", t.Name, name)
			}
			if !existing.Has(name) {
				continue
			}
			if had, err := s.surveyTopic(ctx, t, name, report); err != nil {
				return err
			} else if had && load {
				used = append(used, name)
			}
		}
	}
	if len(used) > 0 {
		report.Risks = append(report.Risks, "The load begins with a truncate event, which tells consumers to forget a table's rows, in the topics that have had events before: "+
			human.Some(used)+". Another prefix avoids that.")
	}
	return nil
}

func (s *Stream) surveyTopic(ctx context.Context, t *change.Table, name string, report *preflight.Report) (hadEvents bool, err error) {
	topic, err := s.client.Topic(ctx, name)
	if err != nil {
		return false, err
	}
	if topic.Compacted && len(t.Key) == 0 {
		report.Problem("give the table a primary key, set the topic's cleanup.policy to delete, or leave the table out with --exclude", "The %v.", errNeedsKey(t.Name, name))
	}
	return s.hasHadEvents(ctx, &topic)
}
