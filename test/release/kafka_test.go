package release

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/engine/kafka/broker"
	"strait/internal/testkit/suite"
)

const (
	topicsFile      = "kafka/topics.json"
	kafkaGroups     = "kafka/east"
	trailTopic      = "shop-trail"
	checkpointTopic = "__strait-checkpoint.shop"
)

// topics gives each topic's committed messages, in order.
type topics map[string][]message

type message struct {
	Key     []byte            `json:"key,omitempty"`
	Value   []byte            `json:"value"`
	Headers map[string]string `json:"headers,omitempty"`
}

// A bus is a broker whose topics have one partition.
type bus struct {
	*broker.Client
	address string
}

func startBus(t *testing.T, stored topics) bus {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	b := bus{address: "kafka://" + cluster.ListenAddrs()[0] + "/"}
	address, err := broker.Parse(b.address + trailTopic)
	must(t, err)
	b.Client, err = address.Connect(t.Context())
	must(t, err)
	t.Cleanup(b.Close)

	for name, messages := range stored {
		_, err := b.EnsureTopic(t.Context(), name, 1, map[string]string{"retention.ms": "-1", "retention.bytes": "-1"})
		must(t, err)
		var records []*kgo.Record
		for _, m := range messages {
			record := &kgo.Record{Topic: name, Key: m.Key, Value: m.Value}
			for key, value := range m.Headers {
				record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
			}
			records = append(records, record)
		}
		must(t, b.ProduceSync(t.Context(), records...).FirstErr())
	}
	return b
}

func (b bus) dump(t *testing.T) topics {
	listed, err := b.Admin.ListTopics(t.Context())
	must(t, err)
	all := topics{}
	for _, name := range listed.Names() {
		offsets, err := b.Settle(t.Context(), name, 0)
		must(t, err)
		must(t, b.Scan(t.Context(), name, 0, offsets.Start, offsets.Stable, func(r *kgo.Record) bool {
			m := message{bytes.Clone(r.Key), bytes.Clone(r.Value), map[string]string{}}
			for _, header := range r.Headers {
				m.Headers[header.Key] = string(header.Value)
			}
			all[name] = append(all[name], m)
			return true
		}))
	}
	return all
}

// configure writes the parameters of two groups on a home's trail: BUS sends it to the topic, and PUB sends its events.
func (b bus) configure(t *testing.T, s site) {
	s.put(t, "dirprm/bus.prm", "EXTRACT bus\nRMTTRAIL "+b.address+trailTopic+"\nTABLE public.*;\nTABLEEXCLUDE public.bulk\n")
	s.put(t, "dirprm/pub.prm", "REPLICAT pub\nTARGETDB "+b.address+"shop?schemas=false\nMAP public.*, TARGET public.*;\nMAPEXCLUDE public.bulk\n")
}

func (s site) runKafkaGroups(t *testing.T) {
	end := s.end(t, "dirdat/aa")
	s.startGroup(t, "extract", "BUS").stopAt(t, end)
	s.startGroup(t, "replicat", "PUB").stopAt(t, end)
}

// sendAnew adds those groups, and runs them to the end of the trail.
func (s site) sendAnew(t *testing.T) bus {
	b := startBus(t, nil)
	b.configure(t, s)
	s.ggsci(t, "ADD EXTRACT bus, EXTTRAILSOURCE ./dirdat/aa", "ADD RMTTRAIL "+b.address+trailTopic+", EXTRACT bus", "ADD REPLICAT pub, EXTTRAIL ./dirdat/aa")
	s.runKafkaGroups(t)
	return b
}

// keepKafka works in a copy of east, so that the stored home has no group that would ask a broker.
func (w *writer) keepKafka(t *testing.T) {
	east, before := sitesIn(suite.NewHome(t)).east, readFiles(t, string(w.east.Home))
	before.write(t, string(east.Home))
	must(t, east.Create())
	b := east.sendAnew(t)
	for name, content := range readFiles(t, string(east.Home)) {
		if strings.HasPrefix(name, "dirchk/") && before[name] == nil && !notKept.MatchString(name) {
			w.fixture[kafkaGroups+"/"+name] = content
		}
	}
	var err error
	w.fixture[topicsFile], err = json.MarshalIndent(b.dump(t), "", " ")
	must(t, err)
	w.facts.Broker = b.address
}

func (r *restored) topics(t *testing.T) topics {
	return decode[topics](t, r.fixture.get(t, topicsFile))
}

// restoreKafka returns a broker with the topics, and a copy of east with the stored groups that write them.
func (r *restored) restoreKafka(t *testing.T, stored topics) (bus, site) {
	b, east := startBus(t, stored), r.copyHomes(t).east
	b.configure(t, east)
	for name, content := range r.fixture.below(kafkaGroups) {
		east.put(t, name, strings.ReplaceAll(string(content), r.facts.Broker, b.address))
	}
	return b, east
}

// events words each table's events, without what tells of the moment.
func (all topics) events(t *testing.T) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !strings.HasPrefix(name, "shop.") {
			continue
		}
		for _, m := range all[name] {
			words := []string{name, string(m.Key)}
			if m.Value != nil {
				e := decode[struct{ Op, Before, After json.RawMessage }](t, m.Value)
				words = append(words, string(e.Op), string(e.Before), string(e.After))
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func (r *restored) resumesOnKafka(t *testing.T) {
	stored := r.topics(t)
	resumed, east := r.restoreKafka(t, stored)
	east.runKafkaGroups(t)
	now, anew := resumed.dump(t), r.copyHomes(t).east.sendAnew(t)

	before, got, want := stored.events(t), now.events(t), anew.dump(t).events(t)
	if !slices.Equal(got, want) || len(before) == 0 || len(before) == len(got) {
		t.Errorf("from %d stored events, the topics have come to\n%.150q\nand the whole trail gives\n%.150q", len(before), got, want)
	}

	// The Pump has gone on from the stored messages, so a reader needs them.
	type label struct {
		Ordinal int
		Entered struct{ Serial int64 }
		Last    struct{ Serial int64 }
	}
	labelOf := func(m message) label { return decode[label](t, []byte(m.Headers["strait-trail"])) }
	count := len(stored[trailTopic])
	if last, next := labelOf(now[trailTopic][count-1]), labelOf(now[trailTopic][count]); next.Ordinal != last.Ordinal || next.Entered != last.Last {
		t.Errorf("the topic ended with %+v, and goes on with %+v", last, next)
	}
	target := r.createPostgres(t, "from_topic")
	east.put(t, "dirprm/sub.prm", "REPLICAT sub\nTARGETDB "+r.postgres.URL("from_topic")+"\nCREATETABLES\nMAP public.*, TARGET public.*;\n")
	east.ggsci(t, "ADD REPLICAT sub, EXTTRAIL "+resumed.address+trailTopic)
	east.startGroup(t, "replicat", "SUB").stopAt(t, east.end(t, "dirdat/aa"))
	target.requireRows(t, r.facts.Rows["origin"])
}

// refusesTopic raises the format in each message of a topic, and runs a group.
func (r *restored) refusesTopic(t *testing.T, topic, kind, group string) {
	stored := r.topics(t)
	for _, m := range stored[topic] {
		if label := []byte(m.Headers["strait-trail"]); len(label) > 0 {
			raiseFirst(label)
			m.Headers["strait-trail"] = string(label)
		} else {
			raiseFirst(m.Value)
		}
	}
	b, east := r.restoreKafka(t, stored)
	suite.Fail(t, east.start(t, "", east.groupCommand(kind, group)...), topic, "format "+newer, "Upgrade Strait")
	for name, messages := range b.dump(t) {
		if len(messages) != len(stored[name]) {
			t.Errorf("the refusal has taken topic %s from %d messages to %d", name, len(stored[name]), len(messages))
		}
	}
}
