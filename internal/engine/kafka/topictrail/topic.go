// Package topictrail keeps a trail in a Kafka topic of one partition. A Pump writes the stream
// of trail.Encoder there, cut into labelled messages. Each Replicat copies what it needs into a
// disposable local trail, its mirror, and reports how far it is as a consumer group's offset.
//
// Exactly once rests on serial numbers, not on offsets: the topic may repeat transactions, and a
// reader passes over those that it has and stops where any are missing. The format is described
// in docs/internals/pump-protocol.md#messages-in-a-kafka-topic.
package topictrail

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"strait/internal/engine/kafka/broker"
)

// A Login returns the user and password that are stored under an alias.
type Login func(alias, domain string) (user, password string, err error)

// A Topic is the address of a trail. A Pump uses one for all the connections of a run.
type Topic struct {
	address       broker.Address
	alias, domain string
	login         Login

	// run marks this Pump's messages, and predecessor those that it found at the topic's end.
	run, predecessor string
	// A stretch ends with the first transaction after so many bytes, or after stretchTime.
	stretchBytes int
}

// Parse reads a topic's URL. Its files are taken from dir. Its errors do not quote it.
func Parse(url, dir string, login Login) (*Topic, error) {
	a, err := broker.Parse(url)
	if err != nil {
		return nil, err
	}
	t := &Topic{address: a.Anchored(dir), alias: a.Options.Get("alias"), domain: a.Options.Get("domain"), login: login, run: rand.Text(), stretchBytes: 4 << 20}
	a.Options.Del("alias")
	a.Options.Del("domain")
	switch {
	case a.User+a.Password != "" || a.Options.Has("password"):
		return nil, errors.New("a trail's URL is kept in plain files, so it takes no login. Store that in GGSCI, " +
			"with ALTER CREDENTIALSTORE ADD USER name, PASSWORD secret, ALIAS bus, and add the option alias=bus")
	case len(a.Options) > 0:
		return nil, fmt.Errorf("a trail's URL has no option %.40q. It takes tls, ca, cert, key, sasl, alias, domain, replicas and compression", slices.Min(slices.Collect(maps.Keys(a.Options))))
	case (a.SASL == "") != (t.alias == "") || t.domain != "" && t.alias == "":
		return nil, errors.New("a trail's URL needs sasl and alias together, as in ?sasl=scram-sha-512&alias=bus")
	}
	return t, nil
}

// String returns the hosts and the topic's name, without options.
func (t *Topic) String() string { return t.address.String() }

// Warning returns what is unsafe about the address, or nothing.
func (t *Topic) Warning() string { return t.address.Warning() }

// connect looks the login up each time, so that a reconnection uses a changed password.
func (t *Topic) connect(ctx context.Context) (_ *broker.Client, err error) {
	a := t.address
	if t.alias != "" {
		if a.User, a.Password, err = t.login(t.alias, t.domain); err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
	}
	return a.Connect(ctx)
}

// checkShape refuses a topic that cannot keep a trail whole and in order.
func (t *Topic) checkShape(found broker.Topic) error {
	switch {
	case found.Compacted:
		return fmt.Errorf("topic %s is compacted, and a trail needs all of its messages. Set its cleanup.policy to delete, or choose another", t)
	case found.Partitions != 1:
		return fmt.Errorf("topic %s has %d partitions, and a trail has one order, and so needs a topic with one. Choose another, which a Pump creates if it is missing", t, found.Partitions)
	}
	return nil
}
