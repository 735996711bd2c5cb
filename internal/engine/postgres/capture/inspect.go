package capture

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/retry"
)

const (
	// sightingSuffix follows the Extract's name in the prefix of a message that shows the stream when a sighting was made.
	sightingSuffix = ".sighting"
	sightingsKept  = 8
)

// Inspect compares the catalog with the definitions. Where those follow the stream, a difference
// counts only if it is still there once the stream has come this far.
func (s *Source) Inspect(ctx context.Context) (err error) {
	var drift error
	if s.state.Following == notFollowing {
		drift, err = s.findDrift(ctx)
	} else {
		drift, err = s.inspectAhead(ctx)
	}
	if drift != nil {
		s.drift.CompareAndSwap(nil, &drift)
	}
	return err
}

func (s *Source) inspectAhead(ctx context.Context) (drift, err error) {
	if s.state.Following == byTriggers {
		if found, err := s.readTriggers(ctx); err != nil {
			return nil, err
		} else if found.Revision != s.state.Triggers {
			return nil, retry.Transient(errors.New("the event triggers that follow schema changes were dropped, disabled or altered, and must be made again"))
		}
		if err := s.announce(ctx); err != nil {
			return nil, err
		}
	}
	seen, drift, err := s.sight(ctx)
	if err == nil && drift == nil && s.state.Following == byCatalog {
		seen.described, err = s.describeStamped(ctx)
	}
	if err != nil || drift != nil {
		return drift, err
	}
	if token := s.keepIfOdd(seen); token != "" {
		if _, err := pgdb.Exec(ctx, s.conn, `SELECT pg_logical_emit_message(true, $1, $2::text)`, s.state.Name+sightingSuffix, token); err != nil {
			return nil, fmt.Errorf("write a marker to the source's log: %w", err)
		}
	}
	return nil, nil
}

// keepIfOdd returns the token under which the stream is to judge a sighting, if need be.
func (s *Source) keepIfOdd(seen *sighting) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if unlisted, drift := s.judge(&s.state.definitions, seen); drift == nil && len(unlisted)+len(seen.described) == 0 {
		return ""
	}
	if token = rand.Text(); len(s.sightings) < sightingsKept {
		s.sightings[token] = seen
	}
	return token
}

// describeStamped returns the families that differ from their descriptions. It reads only those whose rows in the catalog are new.
func (s *Source) describeStamped(ctx context.Context) (descriptions, error) {
	defs := s.known()
	stamps, err := pgdb.Value[map[pgdb.OID]string](ctx, s.conn, `
		SELECT coalesce(json_object_agg(c.oid::text, encode(sha256(textsend(concat_ws(';', c.xmin,
			(SELECT string_agg(xmin::text, ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
			(SELECT string_agg(oid::text, ',' ORDER BY oid) FROM pg_attrdef WHERE adrelid = c.oid),
			(SELECT string_agg(xmin::text, ',' ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid),
			(SELECT string_agg(concat(i.xmin, ' ', x.xmin), ',' ORDER BY x.oid) FROM pg_index i JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = c.oid),
			(SELECT string_agg(xmin::text, ',' ORDER BY objsubid) FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass),
			types.stamp))), 'base64')), '{}')
		FROM pg_class c, (SELECT md.stamp FROM (SELECT concat_ws(';',
			(SELECT sum(xmin::text::int8) FROM pg_enum), (SELECT sum(xmin::text::int8) FROM pg_constraint WHERE contypid <> 0),
			(SELECT sum(xmin::text::int8) FROM pg_type WHERE typtype IN ('e', 'd')),
			(SELECT sum(a.xmin::text::int8) FROM pg_class JOIN pg_attribute a ON attrelid = oid WHERE relkind = 'c')) OFFSET 0) md (stamp)) types
		WHERE c.oid = ANY ($1)`, slices.Collect(maps.Keys(defs.Described)))
	if err != nil {
		return nil, err
	}
	roots := map[pgdb.OID]bool{}
	for oid, d := range defs.Described {
		roots[d.Root] = roots[d.Root] || stamps[oid] != s.stamps[oid]
	}
	members := slices.DeleteFunc(slices.Collect(maps.Keys(defs.Described)), func(oid pgdb.OID) bool { return !roots[defs.Described[oid].Root] })
	if len(members) == 0 {
		return nil, nil
	}
	live, err := describe(ctx, s.conn, members, defs.oids(), s.state.Name)
	if pgdb.Is(err, pgdb.LockNotAvailable) { // a change is under way, and the next look will see it
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	clear(roots)
	for _, oid := range members {
		if d := defs.Described[oid]; !reflect.DeepEqual(live[oid], d) {
			roots[d.Root] = true
			delete(stamps, oid)
		}
	}
	s.stamps = stamps
	return live.only(func(d *description) bool { return defs.Described[d.OID] != nil && roots[defs.Described[d.OID].Root] }), nil
}

// judge holds the definitions to a sighting, now that the stream has passed it.
func (d *decoder) judge(token string) error {
	s := d.source
	return d.revising(0, func(r *reviser) (descriptions, error) {
		seen := s.sightings[token]
		delete(s.sightings, token)
		if seen == nil || d.defs.Gap != 0 || len(d.defs.hiddenFrom(seen.view, 0)) > 0 {
			d.unjudged = seen == nil || s.state.Following != byTriggers
			return nil, nil
		}
		for oid, now := range seen.described {
			t, was := d.tables[oid], d.defs.Described[oid]
			if t == nil {
				continue
			}
			if seen.live[oid] = seen.described.relation(now); len(now.Columns) > len(was.Columns) && shapeOf(now.Columns[:len(was.Columns)]) == t.Shape {
				seen.live[oid].Shape, r.missed[oid] = t.Shape, now.File != t.File
			}
		}
		unlisted, drift := s.judge(&d.defs, seen)
		s.warnUnlisted(unlisted)
		// Inspect follows the files of the others, and may have come further.
		r.settled = maps.Collect(maps.All(seen.described))
		maps.DeleteFunc(r.settled, func(oid pgdb.OID, now *description) bool {
			return d.tables[oid] == nil || d.tables[oid].Shape == shapeOf(now.Columns)
		})
		return seen.described, drift
	})
}
