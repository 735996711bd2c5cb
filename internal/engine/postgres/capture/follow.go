package capture

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// A following is how an Extract learns of schema changes.
type following string

const (
	notFollowing following = ""
	byTriggers   following = "triggers"
	// byCatalog sees only added columns in their place, and whatever leaves the rows alone a little late.
	byCatalog following = "catalog"
)

func (s *Source) FollowDDL(on bool) { s.follow = &on }

// chooseFollowing settles how, and removes triggers that are no longer wanted.
func (s *Source) chooseFollowing(ctx context.Context) error {
	if s.follow == nil || s.state.Name == "" {
		return nil
	}
	if s.state.Following = notFollowing; *s.follow {
		may, err := mayCreateTriggers(ctx, s.conn)
		if s.state.Following = byTriggers; may || err != nil {
			return err
		}
		s.state.Following = byCatalog
		s.log.Warn(event.DDL, withoutTriggers, s.facts.User)
	} else if err := s.retireTriggers(ctx); err != nil {
		return err
	}
	s.state.Triggers, s.state.Gap, s.state.Lost = "", 0, nil
	for _, t := range s.state.Tables {
		t.Rewritten, t.doubts = t.Rewritten || t.Missed || t.Blind, doubts{}
	}
	return nil
}

// retireTriggers also undoes what they did to tables that the stream has not brought yet, and now never will.
func (s *Source) retireTriggers(ctx context.Context) error {
	replaced, err := s.silenceTriggers(ctx)
	if err != nil {
		return err
	} else if replaced == nil {
		return s.dropTriggers(ctx)
	}
	if _, err := s.capture(ctx, nil, true); err != nil {
		return err
	}
	captured := s.state.byOID()
	for oid, former := range replaced {
		if t := captured[oid]; t != nil {
			t.FormerIdentity = former
		} else if err := s.restoreIdentity(ctx, oid, former); err != nil {
			return err
		}
	}
	return s.dropTriggers(ctx)
}

// revising takes news into the open transaction's definitions, and gives the sink what they
// mean. The transaction's ID is zero if the news is as old as the stream.
func (d *decoder) revising(transaction uint64, read func(*reviser) (descriptions, error)) error {
	s := d.source
	r := &reviser{
		definitions: &d.defs, selection: s.state.Selection, charset: s.state.Charset, log: s.log,
		evidence: evidence{map[pgdb.OID]rewrite{}, map[pgdb.OID]bool{}, map[pgdb.OID]bool{}},
	}
	if err := d.revise(r, transaction, read); err != nil {
		return err
	}
	for _, a := range r.alterations {
		if err := d.give(a); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) revise(r *reviser, transaction uint64, read func(*reviser) (descriptions, error)) error {
	d.source.mu.Lock()
	defer d.source.mu.Unlock()
	news, err := read(r)
	if err != nil {
		return err
	}
	changed, err := r.revise(news)
	if err != nil {
		return err
	}
	if d.edited = d.edited || len(changed) > 0; len(changed) > 0 && transaction != 0 {
		d.defs.noteEdit(transaction, changed)
	}
	d.defs.amend(func(t *table) bool { return r.settled[t.OID] != nil }, func(t *table) {
		m := r.settled[t.OID]
		t.File, t.Backfilled, t.Published, t.Rewritten = m.File, m.backfilled(), m.Published, false
		if t.doubts = (doubts{Unsure: t.Unsure && d.commitsAt.before(d.defs.Gap)}); d.source.state.Following == byTriggers {
			t.FormerIdentity = r.former[t.OID]
		}
	})
	d.reindex()
	return nil
}

func (d *decoder) reindex() {
	d.tables = d.defs.byOID()
	d.generation++
}

func (d *decoder) give(a change.Alteration) error {
	record := a.Record(d.record.Time)
	record.Attrs = append(record.Attrs, d.record.Attrs...)
	return d.sink.Append(record, d.xid)
}

// miss notes that a table's changes are being passed over, so that it is loaded again once it is described.
func (d *decoder) miss(t *table) {
	if !t.Missed {
		d.source.mu.Lock()
		defer d.source.mu.Unlock()
		d.edited = true
		d.defs.amend(func(other *table) bool { return other.OID == t.OID }, func(t *table) { t.Missed = true })
		d.reindex()
	}
}

// giveRewrites is for those that no description has followed.
func (d *decoder) giveRewrites() error {
	for _, oid := range slices.Sorted(maps.Keys(d.rewrites)) {
		if t := d.tables[oid]; t != nil && !d.passes(oid) {
			if err := d.give(change.Alteration{Engine: pgdb.Engine, Table: t.Definition.Family(), Stale: true}); err != nil {
				return err
			}
		}
	}
	clear(d.rewrites)
	return nil
}

// commitEdits commits a transaction that changed the definitions, and only then shows them.
func (d *decoder) commitEdits(end lsn) error {
	s := d.source
	s.mu.Lock()
	defer s.mu.Unlock()
	d.defs.Passed = maps.Collect(maps.All(d.defs.Passed))
	maps.DeleteFunc(d.defs.Passed, func(_ pgdb.OID, upTo lsn) bool { return upTo <= end })
	next := *s.state
	next.definitions, next.Landmark = d.defs, commitStart(s.landmark.Load())
	stored, err := json.Marshal(&next)
	if err == nil {
		err = d.sink.Redefine(stored)
	}
	if err == nil {
		err = d.sink.Commit(end.csn())
	}
	if err == nil {
		s.state.definitions, d.edited = d.defs, false
	}
	return err
}

// known returns the definitions as of the last commit given.
func (s *Source) known() definitions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.definitions
}

// explain completes an error about a changed table, and notes that Relearn must read that anew.
func (s *Source) explain(err error) error {
	if changed, ok := errors.AsType[*definitionError](err); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		changed.following = s.state.Following
		if s.state.Following == byTriggers && !slices.Contains(s.state.Lost, changed.family) {
			s.state.Lost = append(slices.Clone(s.state.Lost), changed.family)
		}
	}
	return err
}
