package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"strait/internal/change"
	"strait/internal/engine/kafka/broker"
	"strait/internal/engine/postgres/debezium"
	"strait/internal/envelope"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/testkit"
	"strait/internal/trail"
)

// These tests break kfake's cluster. What only a real broker can show is in test/kafka.

const notesTopic = "shop.public.notes"

func tableNamed(name string) *change.Table {
	return &change.Table{
		Name: change.TableName{Schema: "public", Name: name}, Key: []int{0},
		Columns: []change.Column{{Name: "id", Native: "text", Type: change.Type{Kind: change.String}, NotNull: true}},
	}
}

var notesTable = tableNamed("notes")

// A rig is a cluster whose topics have one partition. Its methods fail the test on any error.
type rig struct {
	*testing.T
	cluster *kfake.Cluster
	format  envelope.Format
	logged  []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	r := &rig{T: t, cluster: cluster, format: envelope.Format{Prefix: "shop"}}
	r.must(err)
	t.Cleanup(cluster.Close)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) open() *Stream {
	address, err := broker.Parse("kafka://" + r.cluster.ListenAddrs()[0] + "/shop")
	r.must(err)
	client, err := address.Connect(r.Context())
	r.must(err)
	log := event.Log{Echo: func(e event.Event) { r.logged = append(r.logged, e.Text) }}
	s := New(client, r.format, func(change.Database) (envelope.Vocabulary, error) { return debezium.Vocabulary{}, nil }, log)
	r.Cleanup(s.Close)
	return s
}

func claimOf(epoch replicat.Epoch) replicat.Claim {
	return replicat.Claim{Group: "PUB", Trail: "trail", Epoch: epoch, Fresh: epoch == 0}
}

// claim connects a new copy of the group, or with its epoch an old one.
func (r *rig) claim(epoch replicat.Epoch, want trail.Commit) *Stream {
	r.Helper()
	s := r.open()
	progress, err := s.Claim(r.Context(), claimOf(epoch))
	if r.must(err); progress.Applied != want {
		r.Fatalf("the checkpoint is at %+v, and should be at %+v", progress.Applied, want)
	}
	return s
}

func at(serial change.Serial) trail.Commit { return trail.Commit{Serial: serial} }

func (r *rig) try(s *Stream, record change.Record) error {
	e := &trail.Entry{Record: record}
	e.CSN = "0/1"
	return s.Send(r.Context(), e, e)
}

func insert(table *change.Table, id string) change.Record {
	return change.Record{Op: change.OpInsert, Table: table, After: change.NewRow(change.Text(id))}
}

func (r *rig) send(s *Stream, ids ...string) {
	r.Helper()
	for _, id := range ids {
		r.must(r.try(s, insert(notesTable, id)))
	}
}

// requireCommitted takes each event's op and id, as in "c1".
func (r *rig) requireCommitted(want ...string) {
	r.Helper()
	client := r.open().client
	offsets, err := client.Settle(r.Context(), notesTopic, 0)
	r.must(err)
	var got []string
	r.must(client.Scan(r.Context(), notesTopic, 0, offsets.Start, offsets.Stable, func(m *kgo.Record) bool {
		var e struct {
			Op    string
			After struct{ ID string }
		}
		r.must(json.Unmarshal(m.Value, &e))
		got = append(got, e.Op+e.After.ID)
		return true
	}))
	if !slices.Equal(got, want) {
		r.Fatalf("the topic has %q, and should have %q", got, want)
	}
}

func (r *rig) requireError(err error, phrase string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		r.Fatalf("want an error with %q, got %v", phrase, err)
	}
}

func TestEventsCountOnlyWithTheirCheckpoint(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	r.send(s, "1")
	r.must(s.Commit(t.Context(), at(0), at(1)))
	r.send(s, "2")
	r.must(s.Rollback(t.Context()))
	r.send(s, "3")
	part := trail.Commit{Serial: 1, Beyond: 1}
	r.must(s.Commit(t.Context(), at(1), part))
	r.send(s, "4")
	if err := s.Commit(t.Context(), at(1), at(2)); !errors.Is(err, replicat.ErrFenced) {
		t.Fatalf("a commit from another place gives %v", err)
	}
	r.claim(0, part)
	r.requireCommitted("c1", "c3")
}

// hang has the broker report, from now on, an open transaction of the stream's producer in a topic.
func (r *rig) hang(s *Stream, topic string) {
	described, err := s.client.Admin.DescribeTransactions(r.Context())
	r.must(err)
	producer := described.Sorted()[0].ProducerID
	r.cluster.ControlKey(int16(kmsg.DescribeProducers), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeProducersResponse)
		response.Topics = []kmsg.DescribeProducersResponseTopic{{Topic: topic, Partitions: []kmsg.DescribeProducersResponseTopicPartition{
			{ActiveProducers: []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{{ProducerID: producer}}}}}}
		return response, nil, request.(*kmsg.DescribeProducersRequest).Topics[0].Topic == topic
	})
}

func TestNothingIsWrittenBehindAHangingTransaction(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	r.send(s, "1")
	r.must(s.Commit(t.Context(), at(0), at(1)))

	r.hang(s, notesTopic)
	s = r.claim(0, at(1))
	err := r.try(s, insert(notesTable, "2"))
	r.requireError(err, "abort --topic "+notesTopic)
	r.requireError(err, "strait reload")
	r.must(s.Commit(t.Context(), at(1), at(2)))
	r.requireCommitted("c1")

	r.hang(s, s.checkpointTopic())
	_, err = r.open().Claim(t.Context(), claimOf(0))
	r.requireError(err, "abort --topic "+s.checkpointTopic())
	r.requireError(r.open().Remove(t.Context(), "PUB", "trail"), "abort --topic "+s.checkpointTopic())
}

func TestAStartSaysThatItWaitsForAnotherGroup(t *testing.T) {
	r := newRig(t)
	other := r.claim(0, at(0))
	r.must(other.producer.Produce(t.Context(), &kgo.Record{Topic: other.checkpointTopic(), Key: []byte("unfinished")}))
	r.must(testkit.Poll(t.Context(), time.Minute, func() (bool, error) {
		offsets, err := other.client.Offsets(t.Context(), other.checkpointTopic(), 0)
		return offsets.Stable < offsets.End, err
	}))

	s, warnings, claimed := r.open(), make(chan string, 1), make(chan error, 1)
	s.silentWait, s.log = 0, event.Log{Echo: func(e event.Event) { warnings <- e.Text }}
	go func() {
		_, err := s.Claim(t.Context(), replicat.Claim{Group: "NEXT", Trail: "trail", Fresh: true})
		claimed <- err
	}()
	select {
	case text := <-warnings:
		if !strings.Contains(text, "open transaction in topic __strait-checkpoint.shop") {
			t.Errorf("the warning is: %s", text)
		}
	case err := <-claimed:
		t.Fatalf("the claim has ended without a warning: %v", err)
	}
	r.must(other.Rollback(t.Context()))
	r.must(<-claimed)
}

func TestASecondCopyFencesTheFirstBeforeItReads(t *testing.T) {
	r := newRig(t)
	first := r.claim(0, at(0))
	r.send(first, "1")
	r.must(first.Commit(t.Context(), at(0), at(1)))
	r.send(first, "2")

	// The first copy tries to commit at the moment when the second fetches the checkpoint.
	first.deference = 0
	late := make(chan error, 1)
	r.cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.DropControl()
		r.cluster.SleepControl(func() { late <- first.Commit(t.Context(), at(1), at(2)) })
		return nil, nil, false
	})
	second := r.claim(0, at(1))
	if err := <-late; !retry.IsTransient(err) {
		t.Fatalf("the first copy's commit gives %v", err)
	}
	r.send(second, "2")
	if _, err := r.open().Claim(t.Context(), claimOf(first.checkpoint.Epoch)); !errors.Is(err, replicat.ErrFenced) {
		t.Fatalf("the first copy comes back with %v", err)
	}
	r.must(second.Commit(t.Context(), at(1), at(2))) // undisturbed by that
	r.requireCommitted("c1", "c2")
}

func TestAFailedRecordAbortsItsTransaction(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	r.send(s, "1")
	r.must(s.Commit(t.Context(), at(0), at(1)))
	r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: notesTopic, Err: kerr.InvalidRecord})
	r.send(s, "2")
	r.requireError(s.Commit(t.Context(), at(1), at(2)), notesTopic)
	s.Close()
	s = r.claim(s.checkpoint.Epoch, at(1))
	r.send(s, "2")
	r.must(s.Commit(t.Context(), at(1), at(2)))
	r.requireCommitted("c1", "c2")
}

func TestOnlyALoadThatStartsAgainSendsATruncate(t *testing.T) {
	r := newRig(t)
	load := func(s *Stream, id string) {
		r.must(r.try(s, change.Record{Op: change.OpLoadBegin, Table: notesTable}))
		row := insert(notesTable, id)
		row.Loaded = true
		r.must(r.try(s, row))
	}
	s := r.claim(0, at(0))
	load(s, "1")
	r.must(s.Commit(t.Context(), at(0), at(1)))
	s = r.claim(0, at(1))
	load(s, "2")
	r.must(s.Commit(t.Context(), at(1), at(2)))
	r.requireCommitted("r1", "t", "r2")

	// Consumers still have the rows when the group is gone.
	r.must(r.open().Remove(t.Context(), "PUB", "trail"))
	s = r.claim(0, at(0))
	load(s, "3")
	r.must(s.Commit(t.Context(), at(0), at(1)))
	r.requireCommitted("r1", "t", "r2", "t", "r3")
}

func TestARefusedRecordLeavesTheTransactionOpen(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	_, err := s.client.EnsureTopic(t.Context(), notesTopic, 1, map[string]string{"max.message.bytes": "2000"})
	r.must(err)
	r.send(s, "1")
	if refusal, ok := errors.AsType[*replicat.Refusal](r.try(s, insert(notesTable, strings.Repeat("x", 2000)))); !ok || refusal.Code != tooLarge {
		t.Fatalf("the refusal is %v", refusal)
	}
	r.send(s, "2")
	r.must(s.Commit(t.Context(), at(0), at(1)))
	r.requireCommitted("c1", "c2")
}

func TestALostOrUnreadableCheckpointStops(t *testing.T) {
	r := newRig(t)
	_, err := r.open().Claim(t.Context(), claimOf(1))
	r.requireError(err, "has no checkpoint")
	s := r.claim(0, at(0))
	for value, phrase := range map[string]string{"": "has no checkpoint", "{": "is damaged", `{"version": 99, "checkpoint": 1}`: "Upgrade Strait"} {
		record := &kgo.Record{Topic: s.checkpointTopic(), Key: []byte(s.owner.key())}
		if value != "" {
			record.Value = []byte(value)
		}
		r.must(s.client.ProduceSync(t.Context(), record).FirstErr())
		_, err := r.open().Claim(t.Context(), claimOf(1))
		r.requireError(err, phrase)
	}
}

func TestACheckpointTopicMustNotExpire(t *testing.T) {
	r := newRig(t)
	s := r.open()
	_, err := s.client.EnsureTopic(t.Context(), s.checkpointTopic(), 1, map[string]string{"cleanup.policy": "delete", "retention.ms": "60000"})
	r.must(err)
	_, err = s.Claim(t.Context(), claimOf(0))
	r.requireError(err, "cleanup.policy")
}

func TestManyTopicsAreCreatedAtOnce(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	var entries []*trail.Entry
	for i := range 30 {
		entries = append(entries, &trail.Entry{Record: insert(tableNamed(fmt.Sprint("t", i)), "1")})
	}
	r.must(s.Expect(t.Context(), entries))
	r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation})
	for _, e := range entries {
		r.must(r.try(s, e.Record))
	}
	r.requireError(r.try(s, insert(notesTable, "1")), "Create the topic yourself")
}

func TestAChangeOfKeysIsWarnedOfOnce(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	r.send(s, "1")
	r.must(s.Commit(t.Context(), at(0), at(1)))
	r.claim(0, at(1))
	r.format.Schemas = true
	r.claim(0, at(1))
	r.claim(0, at(1))
	if len(r.logged) != 1 || !strings.Contains(r.logged[0], "another partition") {
		t.Errorf("the log has %q", r.logged)
	}
}
