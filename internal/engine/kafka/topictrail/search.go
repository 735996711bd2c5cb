package topictrail

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/engine/kafka/broker"
	"strait/internal/retry"
	"strait/internal/trail"
)

// mostForeign is how many messages of other producers one look passes over.
const mostForeign = 1000

// A search looks through a topic's committed messages, between two offsets.
type search struct {
	topic      *Topic
	client     *broker.Client
	start, end int64
	// foreign counts the messages of other producers that it has met.
	foreign int
}

// search covers what has been committed. It does not wait for open transactions.
func (t *Topic) search(ctx context.Context, client *broker.Client) (*search, error) {
	bounds, err := client.Offsets(ctx, t.address.Name, 0)
	return &search{topic: t, client: client, start: bounds.Start, end: bounds.Stable}, err
}

// scan visits the trail's messages in a range.
func (s *search) scan(ctx context.Context, from, end int64, visit func(*message) bool) (failure error) {
	foreign := 0
	err := s.client.Scan(ctx, s.topic.address.Name, 0, from, end, func(r *kgo.Record) bool {
		var m *message
		if m, failure = s.topic.identify(r); m != nil {
			return visit(m)
		}
		if s.foreign, foreign = s.foreign+1, foreign+1; foreign > mostForeign {
			failure = s.topic.occupied()
		}
		return failure == nil
	})
	if errors.Is(err, broker.ErrOffsetGone) { // retention has moved on meanwhile
		err = retry.Transient(err)
	}
	return cmp.Or(failure, err)
}

func (t *Topic) occupied() error {
	return fmt.Errorf("topic %s holds messages that are no part of a trail. A trail needs a topic of its own", t)
}

// first returns the first message in a range, or nil.
func (s *search) first(ctx context.Context, from, end int64) (found *message, err error) {
	err = s.scan(ctx, from, end, func(m *message) bool { found = m; return false })
	return found, err
}

// last returns the topic's last message, or nil. The offsets at the end may all be of aborted transactions.
func (s *search) last(ctx context.Context) (found *message, err error) {
	for end, width := s.end, int64(2); found == nil && err == nil && end > s.start; end, width = end-width, 2*width {
		err = s.scan(ctx, max(end-width, s.start), end, func(m *message) bool { found = m; return true })
	}
	return found, err
}

// lastWhere returns the last message before an offset that passes a test, or nil. Those that pass must come first.
func (s *search) lastWhere(ctx context.Context, end int64, passes func(*message) bool) (found *message, err error) {
	for from := s.start; from < end; {
		middle := from + (end-from)/2
		m, err := s.first(ctx, middle, end)
		switch {
		case err != nil:
			return nil, err
		case m != nil && passes(m):
			found, from = m, m.offset+1
		default:
			end = middle
		}
	}
	return found, nil
}

// entrance returns the latest one that suits, or nil. Within an edition, those that suit must come first.
// It takes the newest edition that has one. An edition that broke off before anything that is wanted
// comes last, since an earlier one may go further.
func (s *search) entrance(ctx context.Context, newest *message, suits func(trail.Commit) bool) (_ *message, err error) {
	var short *message
	for last := newest; last != nil; {
		if last != newest && suits(last.Last.commit()) {
			short = cmp.Or(short, last)
		} else if found, err := s.entranceIn(ctx, last, suits); found != nil || err != nil {
			return found, err
		}
		edition := last.Ordinal
		if last, err = s.lastWhere(ctx, last.offset, func(other *message) bool { return other.Ordinal < edition }); err != nil {
			return nil, err
		}
	}
	if short == nil {
		return nil, nil
	}
	return s.entranceIn(ctx, short, suits)
}

// entranceIn looks only in the edition that a message ends.
func (s *search) entranceIn(ctx context.Context, last *message, suits func(trail.Commit) bool) (m *message, err error) {
	if m = last; !suits(m.Entered.commit()) {
		m, err = s.lastWhere(ctx, last.offset, func(other *message) bool { return other.Ordinal < last.Ordinal || suits(other.Entered.commit()) })
	}
	if m == nil || m.Ordinal != last.Ordinal {
		return nil, err
	}
	if m.isEntrance() {
		return m, nil
	}
	earlier, err := s.lastWhere(ctx, m.offset, func(other *message) bool { return !other.sharesStretch(&m.label) })
	if err != nil {
		return nil, err
	}
	from := s.start
	if earlier != nil {
		from = earlier.offset + 1
	}
	if m, err = s.first(ctx, from, m.offset); m != nil && !m.isEntrance() { // retention has taken it
		m = nil
	}
	return m, err
}

// oldest returns the first entrance that is left, or nil.
func (s *search) oldest(ctx context.Context) (*message, error) {
	m, err := s.first(ctx, s.start, s.end)
	if err != nil || m == nil || m.isEntrance() {
		return m, err
	}
	rest, err := s.lastWhere(ctx, s.end, func(other *message) bool { return other.sharesStretch(&m.label) })
	if err != nil || rest == nil {
		return nil, err
	}
	return s.first(ctx, rest.offset+1, s.end)
}
