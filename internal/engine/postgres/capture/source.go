// Package capture reads a PostgreSQL database's changes through a replication
// slot and the built-in pgoutput plug-in, and its rows through snapshots.
package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/retry"
)

// Source implements extract.Source.
type Source struct {
	server   *pgdb.Server
	conn     *pgx.Conn // for SQL; Stream makes its own connections
	facts    pgdb.Facts
	state    *state
	log      event.Log
	admitted []change.TableName
	// follow is nil unless FollowDDL was called, and the source then stays as it is.
	follow *bool

	landmark atomic.Uint64         // state.Landmark, as Stream moves it
	drift    atomic.Pointer[error] // found by Inspect, and reported by Stream

	// announced is the Gap for which every table has been described.
	announced    lsn
	warnedOfLock bool
	stamps       map[pgdb.OID]string // of the tables that were last seen to be as described

	// mu guards what Stream shares with other methods: these, and all in state that can change beside it.
	mu        sync.Mutex
	unlisted  map[pgdb.OID]bool    // new tables that have been warned about
	sightings map[string]*sighting // by the token that the stream will show
}

// Open connects to a source that Survey planned for.
func Open(ctx context.Context, server *pgdb.Server, stored extract.State, log event.Log) (*Source, error) {
	state, err := parseState(stored)
	if err != nil {
		return nil, err
	}
	settings := state.settings()
	// Waiting for a lock makes the application queue behind Strait.
	settings["lock_timeout"] = "2s"
	// A marker must reach the disk to be decoded, but need not reach a standby.
	settings["synchronous_commit"] = "local"
	settings["default_transaction_read_only"] = "off"
	conn, err := server.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	s := &Source{server: server, conn: conn, state: state, log: log, unlisted: map[pgdb.OID]bool{}, sightings: map[string]*sighting{}}
	s.landmark.Store(uint64(state.Landmark))
	if s.facts, err = pgdb.Identify(ctx, conn); err == nil && s.facts.Standby {
		err = retry.Transient(errors.New("the source is a standby, not the primary"))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) Close() { pgdb.Close(s.conn) }

func (s *Source) Database() change.Database {
	d := s.facts.Database()
	d.ValueCharset = s.state.Charset
	return d
}

func (s *Source) Resume(ctx context.Context, from change.CSN) error {
	position, err := parseLSN(from)
	if err != nil {
		return err
	}
	if err := s.checkHistory(ctx, position); err != nil {
		return err
	}
	if _, err := s.checkSlot(ctx, s.conn, position); err != nil {
		return err
	}
	published, err := s.published(ctx)
	if err != nil {
		return err
	}
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return err
	}
	live := byOID(relations)
	for _, t := range s.state.Tables {
		if t.full = live[t.OID] != nil && live[t.OID].Identity == identityFull; t.Published == 0 {
			t.Published = published[t.OID]
		}
	}
	// The first call notes the publication's revision. Inspect reports a change.
	if _, err = s.publicationAltered(ctx); err != nil || s.state.Following != byTriggers {
		return err
	}
	if err := s.shareIdentities(ctx, live); err != nil {
		return err
	}
	return s.announce(ctx)
}

func (s *Source) State() (extract.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Landmark = commitStart(s.landmark.Load())
	return json.Marshal(s.state)
}

// haltToken takes the place of a marker's token once Inspect has found drift.
const haltToken = "halt"

func (s *Source) Mark(ctx context.Context, token string) error {
	if s.drift.Load() != nil {
		token = haltToken
	}
	if _, err := pgdb.Exec(ctx, s.conn, `SELECT pg_logical_emit_message(true, $1, $2::text)`, s.state.Name, token); err != nil {
		return fmt.Errorf("write a marker to the source's log: %w", err)
	}
	return nil
}

func (s *Source) Families() []extract.Family { return s.families(nil) }

func (s *Source) SizedFamilies(ctx context.Context) ([]extract.Family, error) {
	live, err := readRelations(ctx, s.conn)
	return s.families(live), err
}

func (s *Source) families(live []relation) []extract.Family {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.families(live)
}

func (s *Source) Blueprint(ctx context.Context, name change.TableName) (change.Blueprint, error) {
	defs := s.known()
	leaves, all := defs.leavesOf(name), defs.Described
	if len(leaves) == 0 || all[leaves[0]] == nil {
		return change.Blueprint{}, fmt.Errorf("%w: table %s is no longer captured", extract.ErrRedefined, name)
	}
	root := all[leaves[0]].Root
	if s.state.Following == notFollowing { // nothing has kept its indexes and the like up to date
		live, err := describe(ctx, s.conn, leaves, defs.oids(), s.state.Name)
		if err != nil {
			return change.Blueprint{}, err
		}
		if !slices.ContainsFunc(leaves, func(oid pgdb.OID) bool { return !sameRows(all, live, oid) }) {
			all = live.withLinked(all)
		}
	}
	f := all.family(root, s.state.Charset)
	at, err := readPositions(ctx, s.conn, f)
	return f.blueprint(at), err
}
