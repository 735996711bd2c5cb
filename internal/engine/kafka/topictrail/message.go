package topictrail

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/change"
	"strait/internal/trail"
)

// FormatVersion is the newest format of messages that this code reads, and the one it writes.
const FormatVersion = 1

// labelHeader is the key of the header that holds a message's label.
const labelHeader = "strait-trail"

// A label says what a message is a part of.
type label struct {
	Format int          `json:"format"`
	Trail  trail.ID     `json:"trail"`
	Origin trail.Origin `json:"origin"`
	Copy   trail.Copy   `json:"copy"`
	// Home is the identity of the Pump's home.
	Home string `json:"home"`
	// Ordinal counts the topic's editions. Within one, Entered never goes back.
	Ordinal int `json:"ordinal"`
	// Begins is the earliest transaction after which an edition has begun.
	Begins change.Serial `json:"begins_after"`
	// Run is the same in all messages of one run of a Pump, and Link in those of one connection.
	Run  string `json:"run"`
	Link string `json:"link"`
	// Index counts the link's messages. A stretch of them begins with an entrance, which is at the start
	// of a transaction and needs no earlier definition. Entrance is the index of this message's.
	Index    int64 `json:"index"`
	Entrance int64 `json:"entrance"`
	// Entered is the last transaction before that entrance, and Last one that is whole by this message's end.
	Entered point  `json:"entered"`
	Last    point  `json:"last"`
	CRC     uint32 `json:"crc32c"`
}

// A point is a commit without its place in a file.
type point struct {
	Serial change.Serial    `json:"serial"`
	CSN    change.CSN       `json:"csn,omitempty"`
	Time   change.Timestamp `json:"time,omitempty"`
}

func pointOf(c trail.Commit) point { return point{c.Serial, c.CSN, c.Time} }

func (p point) commit() trail.Commit { return trail.Commit{Serial: p.Serial, CSN: p.CSN, Time: p.Time} }

func (l *label) isEntrance() bool { return l.Index == l.Entrance }

func (l *label) sharesStretch(other *label) bool {
	return l.Link == other.Link && l.Entrance == other.Entrance
}

func (l *label) follows(previous *label) bool {
	return previous != nil && l.sharesStretch(previous) && l.Index == previous.Index+1
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// record returns a message with this label.
func (l label) record(topic string, value []byte) *kgo.Record {
	l.CRC = crc32.Checksum(value, castagnoli)
	text, _ := json.Marshal(l) // it always encodes
	return &kgo.Record{Topic: topic, Value: value, Headers: []kgo.RecordHeader{{Key: labelHeader, Value: text}}}
}

// A message is one of a Pump's, as it was read.
type message struct {
	label
	offset int64
}

// identify returns nil for a record without a label that can be read. If that was one of the
// trail's, the next does not follow.
func (t *Topic) identify(r *kgo.Record) (*message, error) {
	i := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == labelHeader })
	if i < 0 {
		return nil, nil
	}
	m := &message{offset: r.Offset}
	err := json.Unmarshal(r.Headers[i].Value, &m.label) // it goes on after a field of another type
	if m.Format > FormatVersion {
		return nil, fmt.Errorf("the message at offset %d of %s has format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", r.Offset, t, m.Format, FormatVersion)
	}
	if readable := err == nil && m.Format > 0 && m.Trail != "" && m.Link != ""; !readable {
		m = nil
	}
	return m, nil
}
