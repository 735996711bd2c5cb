package broker

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"strait/internal/retry"
)

func TestOnlyAnEarlierOpenTransactionOfTheSameProducerHangs(t *testing.T) {
	cluster, client, first := newProducer(t)
	must(t, first.Produce(t.Context(), record(1)))
	must(t, first.drainTo(t.Context(), 0))
	p, err := client.NewProducer(t.Context(), "id")
	must(t, err)
	defer p.Close()
	found, err := client.Topic(t.Context(), topic)
	must(t, err)
	must(t, p.CheckNoneHangs(t.Context(), found)) // fencing has ended the first one's

	type active = kmsg.DescribeProducersResponseTopicPartitionActiveProducer
	epoch := int32(p.firstEpoch)
	for _, c := range []struct {
		name   string
		active active
		hangs  bool
	}{
		{"open", active{ProducerID: p.id, ProducerEpoch: epoch - 1, CurrentTxnStartOffset: 7}, true},
		{"ended", active{ProducerID: p.id, ProducerEpoch: epoch - 1, CurrentTxnStartOffset: -1}, false},
		{"a successor's", active{ProducerID: p.id, ProducerEpoch: epoch + 1, CurrentTxnStartOffset: 7}, false},
		{"a stranger's", active{ProducerID: p.id + 1, ProducerEpoch: epoch - 1, CurrentTxnStartOffset: 7}, false},
	} {
		cluster.ControlKey(int16(kmsg.DescribeProducers), func(request kmsg.Request) (kmsg.Response, error, bool) {
			response := request.ResponseKind().(*kmsg.DescribeProducersResponse)
			response.Topics = []kmsg.DescribeProducersResponseTopic{{Topic: topic,
				Partitions: []kmsg.DescribeProducersResponseTopicPartition{{ActiveProducers: []active{c.active}}}}}
			return response, nil, true
		})
		err := p.CheckNoneHangs(t.Context(), found)
		if !c.hangs {
			must(t, err)
		} else if !errors.Is(err, ErrHanging) || retry.IsTransient(err) || !strings.HasSuffix(err.Error(), "abort --topic t --partition 0 --start-offset 7") {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

func TestABrokerThatCannotListProducersIsStillWrittenTo(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_7_0()))
	must(t, err)
	defer cluster.Close()
	client, err := parse(t, "kafka://"+cluster.ListenAddrs()[0]+"/x").Connect(t.Context())
	must(t, err)
	defer client.Close()
	found, err := client.EnsureTopic(t.Context(), topic, 1, nil)
	must(t, err)
	p, err := client.NewProducer(t.Context(), "id")
	must(t, err)
	defer p.Close()
	must(t, p.CheckNoneHangs(t.Context(), found))
}
