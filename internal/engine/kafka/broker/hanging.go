package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"strait/internal/retry"
)

// ErrHanging means that a partition has not heard how an earlier transaction of this producer's id has ended. Kafka 4.4
// skips a partition that has no leader at that moment. The next commit or abort there would decide that transaction too.
var ErrHanging = errors.New("the broker has left an earlier transaction hanging")

// CheckNoneHangs must come before the Producer's first record for a topic.
func (p *Producer) CheckNoneHangs(ctx context.Context, topic Topic) error {
	var partitions []kmsg.DescribeProducersResponseTopicPartition
	err := p.client.Call(ctx, "list the producers of topic "+topic.Name, func(ctx context.Context) (err error) {
		// A new partition, or one whose leader has changed, is not ready at once.
		for deadline := time.Now().Add(retryFor); ; {
			partitions, err = p.client.describeProducers(ctx, topic)
			if !kerr.IsRetriable(err) || time.Now().After(deadline) || retry.Sleep(ctx, pollInterval) != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		for _, active := range partition.ActiveProducers {
			// A later epoch is that of a copy which has fenced this one.
			if active.ProducerID == p.id && active.ProducerEpoch < int32(p.firstEpoch) && active.CurrentTxnStartOffset >= 0 {
				return fmt.Errorf("%s: %w in topic %s. End it with: kafka-transactions --bootstrap-server %s abort --topic %[3]s --partition %[5]d --start-offset %d",
					p.client.Address, ErrHanging, topic.Name, p.client.Address.Hosts[0], partition.Partition, active.CurrentTxnStartOffset)
			}
		}
	}
	return nil
}

// describeProducers returns no partitions from a broker that does not know the request.
func (c *Client) describeProducers(ctx context.Context, topic Topic) (all []kmsg.DescribeProducersResponseTopicPartition, err error) {
	asked := kmsg.DescribeProducersRequestTopic{Topic: topic.Name}
	for partition := range topic.Partitions {
		asked.Partitions = append(asked.Partitions, partition)
	}
	request := kmsg.NewPtrDescribeProducersRequest()
	request.Topics = append(request.Topics, asked)
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		if strings.Contains(err.Error(), "broker is too old") { // franz-go has no type for it.
			return nil, nil
		}
		return nil, err
	}
	for _, answer := range response.Topics {
		for _, partition := range answer.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, err
			}
			all = append(all, partition)
		}
	}
	return all, nil
}
