package topictrail

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/change"
	"strait/internal/engine/kafka/broker"
	"strait/internal/pump"
	"strait/internal/replicat"
	"strait/internal/trail"
)

func (r *rig) client() *broker.Client {
	client, err := r.topic().connect(r.t.Context())
	must(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

// intrude writes as another producer would.
func (r *rig) intrude(record *kgo.Record) {
	record.Topic = topicName
	must(r.t, r.client().ProduceSync(r.t.Context(), record).FirstErr())
}

// nextLabel returns one that follows on from the topic's last.
func (r *rig) nextLabel() label {
	v, err := r.topic().view(r.t.Context(), r.client())
	must(r.t, err)
	v.newest.Index++
	return v.newest.label
}

func (r *rig) expire() {
	must(r.t, r.cluster.DeleteRecords(topicName, 0, -1))
}

func TestDamageStopsAReaderUntilThePumpSendsAgain(t *testing.T) {
	for why, damage := range map[string]func(label) *kgo.Record{
		"its checksum is wrong": func(l label) *kgo.Record {
			record := l.record("", nil)
			record.Value = []byte("changed")
			return record
		},
		"the one before it is missing":       func(l label) *kgo.Record { l.Index++; return l.record("", nil) },
		"the stream of records is malformed": func(l label) *kgo.Record { return l.record("", []byte{1, 0, 0, 0, 0x7f}) },
	} {
		t.Run(why, func(t *testing.T) {
			r := newRig(t, 1)
			r.deliver(3)
			whole := r.end()
			r.intrude(damage(r.nextLabel()))
			c := &consumer{rig: r}
			requireFinal(t, c.read(whole.Serial+1), "is damaged: "+why, fmt.Sprintf("from %d on", whole.Serial+1), "ALTER EXTRACT P,")
			if c.applied.Serial != whole.Serial {
				t.Fatalf("it stopped after transaction %d, and %d were whole", c.applied.Serial, whole.Serial)
			}
			r.sendFrom(trail.Commit{})
			r.deliver(3)
			c.requireAll()
		})
	}
}

func TestForeignMessagesArePassedOver(t *testing.T) {
	r := newRig(t, 1)
	for _, headers := range [][]kgo.RecordHeader{nil, {{Key: labelHeader, Value: []byte("{")}}} {
		r.deliver(5)
		r.intrude(&kgo.Record{Value: []byte("hello"), Headers: headers})
	}
	r.deliver(5)
	(&consumer{rig: r}).requireAll()
}

func TestTopicOfOthersIsRefused(t *testing.T) {
	r := newRig(t, 1)
	r.intrude(&kgo.Record{Value: []byte("hello")})
	r.write(1)
	requireFinal(t, r.send(t.Context()), "needs a topic of its own")
	requireFinal(t, (&consumer{rig: r}).read(1), "needs a topic of its own")

	for want, create := range map[string]func() error{
		"has 2 partitions": func() error { return r.cluster.CreateTopic(topicName, 2, nil) },
		"is compacted": func() error {
			return r.cluster.CreateTopic(topicName, 1, map[string]string{"cleanup.policy": "compact"})
		},
		"Raise its max.message.bytes": func() error {
			return r.cluster.CreateTopic(topicName, 1, map[string]string{"max.message.bytes": "520"})
		},
	} {
		must(t, r.cluster.DeleteTopic(topicName))
		must(t, create())
		requireFinal(t, r.send(t.Context()), want)
	}
}

func TestTopicHasOneWriter(t *testing.T) {
	r := newRig(t, 1)
	r.deliver(1)
	c, err := r.Checkpoint.Load()
	must(t, err)
	consignment := pump.Consignment{Trail: "id", Copy: trail.Copy{Sender: "P", Edition: c.Edition}, Begun: true}
	open := func(topic *Topic) error {
		out, err := topic.Open(t.Context(), consignment)
		if err == nil {
			out.Close()
		}
		return err
	}
	older := r.topic()
	must(t, open(older))
	must(t, open(older))
	must(t, open(r.topic()))
	requireFinal(t, open(older), "another copy of this group")

	first := r.Home
	r.Home = "another"
	requireFinal(t, r.send(t.Context()), "of another home", "ALTER EXTRACT P,")
	c.SendFrom(trail.Commit{})
	c.Moved = true
	must(t, r.Checkpoint.Save(c))
	r.deliver(1)
	r.Home = first
	requireFinal(t, r.send(t.Context()), "of another home")

	r.Group = "Q"
	requireFinal(t, r.send(t.Context()), `belongs to the Pump "P"`)
	r.beginTrail("other")
	r.write(1)
	requireFinal(t, r.send(t.Context()), "holds another trail")
	must(t, r.cluster.DeleteTopic(topicName))
	r.deliver(1)
	requireFinal(t, (&consumer{rig: r}).read(1), "now holds another trail", "ALTER REPLICAT R,")
}

func TestSupersededReaderLeavesItsSuccessorsReport(t *testing.T) {
	r := newRig(t, 1)
	topic, client := r.topic(), r.client()
	old := replicat.Reader{Group: "R", Home: "old", Trail: "id", Target: "db", Epoch: 1}
	successor := old
	successor.Home, successor.Epoch = "new", 2
	must(t, topic.publish(t.Context(), client, old, report{Trail: "id"}, 3))
	must(t, topic.publish(t.Context(), client, successor, report{Trail: "id"}, 5))
	requireFinal(t, topic.publish(t.Context(), client, old, report{Trail: "id"}, 4), "a later copy")
	requireFinal(t, topic.Enlist(t.Context(), old), "a later copy")
	must(t, topic.Withdraw(t.Context(), old))
	reports, err := topic.fetch(t.Context(), client, topic.groupOf(old))
	if must(t, err); len(reports) != 1 || reports[0].Home != "new" || *reports[0].Hop.Offset != 5 {
		t.Fatalf("the reports are %+v", reports)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	r := newRig(t, 1)
	r.deliver(1)
	r.intrude(&kgo.Record{Headers: []kgo.RecordHeader{{Key: labelHeader, Value: []byte(`{"trail":[],"format":2}`)}}})
	requireFinal(t, (&consumer{rig: r}).read(1), "has format 2", "Upgrade Strait")
	requireFinal(t, r.send(t.Context()), "has format 2", "Upgrade Strait")
}

func TestLostMessagesStopOnlyTheReadersThatNeedThem(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"retention":     (*rig).expire,
		"a new topic":   func(r *rig) { must(r.t, r.cluster.DeleteTopic(topicName)) },
		"a Pump's skip": func(r *rig) { r.write(3); r.sendFrom(r.end()) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.deliver(5)
			behind, current := &consumer{rig: r}, &consumer{rig: r}
			behind.requireAll()
			r.deliver(5)
			current.requireAll()
			lose(r)
			lastLost := r.end().Serial
			r.deliver(5)
			if current.applied.Serial == lastLost {
				current.requireAll()
			}
			for _, c := range []*consumer{behind, {rig: r}} {
				err := c.read(r.end().Serial)
				requireFinal(t, err, fmt.Sprintf("transactions %d to %d are not in topic", c.applied.Serial+1, lastLost))
			}
			r.sendFrom(trail.Commit{})
			r.deliver(1)
			behind.requireAll()
		})
	}
}

func TestRetentionOvertakesARunningReader(t *testing.T) {
	r := newRig(t, 1)
	// More than the reader fetches ahead.
	for range 12 {
		value := make([]byte, 1<<20)
		for i := range value {
			value[i] = byte(r.rng.Uint32())
		}
		must(t, r.writer.Append(&change.Record{Op: change.OpInsert, Time: 1, Table: sentTable, After: change.NewRow(change.Text(string(value)))}, 7))
		must(t, r.writer.Commit("csn"))
	}
	must(t, r.cluster.DeleteTopic(topicName))
	r.deliver(0)
	c := &consumer{rig: r, placed: func() { r.expire(); r.deliver(1) }}
	err := c.read(r.end().Serial)
	if requireFinal(t, err, fmt.Sprintf("transactions %d to 13 are not in topic", c.applied.Serial+1), "retention"); len(c.rows) == 0 {
		t.Error("it applied nothing of what it had")
	}
}

func TestParseRefusesWithoutQuotingASecret(t *testing.T) {
	for url, want := range map[string]string{
		"kafka://u:hunter2@h:1/t?sasl=plain": "takes no login",
		"kafka://h:1/t?password=hunter2":     "takes no login",
		"kafka://h:1/t?format=hunter2":       `no option "format"`,
		"kafka://h:1/t?sasl=plain":           "sasl and alias together",
		"kafka://h:1/t?alias=bus":            "sasl and alias together",
	} {
		_, err := Parse(url, "", nil)
		if requireFinal(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s is quoted: %v", url, err)
		}
	}
}

// Each later edition ends sooner than the one before, and only the first has everything.
func TestAReaderFindsWhatOnlyAnEarlierEditionHas(t *testing.T) {
	r := newRig(t, 1)
	r.deliver(2)
	behind := &consumer{rig: r}
	behind.requireAll()
	var ends []trail.Commit
	for range 3 {
		r.deliver(2)
		ends = append(ends, r.end())
	}
	for _, end := range []trail.Commit{ends[1], ends[0]} {
		r.sendAgainUpTo(end)
	}
	r.sendFrom(r.end())
	r.deliver(2)
	behind.requireAll()
}

// sendAgainUpTo adds an edition that begins with the trail, and breaks off after a transaction.
func (r *rig) sendAgainUpTo(end trail.Commit) {
	out, err := r.topic().Open(r.t.Context(), pump.Consignment{Trail: "id", Copy: trail.Copy{Sender: "P", Edition: trail.Edition(end.CSN)}})
	must(r.t, err)
	defer out.Close()
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	stored := make(chan error)
	go func() {
		stored <- out.Store(ctx, func(receipt pump.Receipt) {
			if receipt.Last.Serial == end.Serial {
				stop()
			}
		})
	}()
	reader, err := r.Source.Follow(trail.Commit{})
	must(r.t, err)
	defer reader.Close()
	for e := (trail.Entry{}); !e.Last || e.Serial < end.Serial; out.Add(&e) {
		must(r.t, reader.Next(&e))
	}
	must(r.t, out.Flush(r.t.Context(), end))
	if err := <-stored; !errors.Is(err, context.Canceled) {
		r.t.Fatal(err)
	}
}
