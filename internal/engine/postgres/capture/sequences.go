package capture

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/mapping"
)

// Counters holds a shared lock on a few sequences at a time, which only dropping or renaming them waits for.
func (s *Source) Counters(ctx context.Context, _ []mapping.Pattern, choose extract.Chooser) (counters []change.Counter, denied []extract.Denied, err error) {
	all, err := pgdb.Sequences(ctx, s.conn)
	if err != nil {
		return nil, nil, err
	}
	var readable []*pgdb.Sequence
	for i := range all {
		q := &all[i]
		c := change.Counter{Sequence: q.TableName(), Owned: q.Owned, Cache: q.Cache, Type: q.Type}
		for _, user := range q.Users {
			c.Columns = append(c.Columns, user.CounterColumn)
		}
		switch {
		case q.Extension || q.Locked || !choose(&c):
		case !q.InSight || !q.Readable:
			denied = append(denied, extract.Denied{Sequence: c.Sequence, Grant: q.Grant("SELECT", s.facts.User)})
		default:
			readable, counters = append(readable, q), append(counters, c)
		}
	}
	next := map[pgdb.OID]*big.Int{}
	for some := range slices.Chunk(readable, pgdb.SequencesAtOnce) {
		if err := s.readNext(ctx, some, next); err != nil {
			return nil, nil, fmt.Errorf("read sequence %s: %w", some[0].TableName(), err)
		}
	}
	for i, q := range readable {
		counters[i].Series = q.Series(next[q.OID])
	}
	return slices.DeleteFunc(counters, func(c change.Counter) bool { return c.Next == nil }), denied, nil
}

// readNext passes over a sequence that has been locked, dropped, renamed or withheld since it was listed.
func (s *Source) readNext(ctx context.Context, sequences []*pgdb.Sequence, next map[pgdb.OID]*big.Int) error {
	const wrongName = "42"
	err := pgdb.ReadNext(ctx, s.conn, "SET LOCAL lock_timeout = '10ms'", "", sequences, next)
	if !pgdb.Is(err, pgdb.LockNotAvailable, pgdb.Deadlock, pgdb.InvalidSchemaName, wrongName) {
		return err
	}
	if half := len(sequences) / 2; half > 0 {
		if err := s.readNext(ctx, sequences[:half], next); err != nil {
			return err
		}
		return s.readNext(ctx, sequences[half:], next)
	}
	return nil
}
