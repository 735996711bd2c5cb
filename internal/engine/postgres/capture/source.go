// Package capture reads a PostgreSQL database's changes through a replication
// slot and the built-in pgoutput plug-in, and its rows through snapshots.
package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/retry"
)

// startAgain is the way back when the stream cannot be followed any further.
const startAgain = `To load the target again, run "strait teardown", drop or empty its tables, and sync; ` +
	`to go on without what is missing, use ALTER EXTRACT with BEGIN NOW`

// Source implements extract.Source.
type Source struct {
	server *pgdb.Server
	conn   *pgx.Conn // for SQL; Stream makes its own connections
	facts  pgdb.Facts
	state  *state
	log    event.Log
	drafts *drafter

	landmark atomic.Uint64         // state.Landmark, as Stream moves it
	drift    atomic.Pointer[error] // found by Inspect, and reported by Stream
	unlisted map[pgdb.OID]bool     // new tables that have been warned about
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
	s := &Source{server: server, conn: conn, state: state, log: log, drafts: newDrafter(conn, state), unlisted: map[pgdb.OID]bool{}}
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
	_, err = s.publicationAltered(ctx)
	return err
}

func (s *Source) State() (extract.State, error) {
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

func (s *Source) Families() []extract.Family { return s.state.families(nil) }

func (s *Source) SizedFamilies(ctx context.Context) ([]extract.Family, error) {
	live, err := readRelations(ctx, s.conn)
	return s.state.families(live), err
}

func (s *Source) Blueprint(ctx context.Context, family change.TableName) (change.Blueprint, error) {
	blueprint, _, err := s.drafts.blueprint(ctx, family)
	return blueprint, err
}
