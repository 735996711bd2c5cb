// Package capture is MySQL and MariaDB as a source: the checks, the tables' definitions,
// the proof of history and the snapshots around package binlog. It stores nothing on the server.
package capture

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/retry"
)

const startAgain = binlog.StartAgain

// Source implements extract.Source.
type Source struct {
	server *mydb.Server
	conn   *mydb.Conn // for SQL; streams and snapshots make their own connections
	log    event.Log
	// followsDDL says that streams change the state's definitions.
	followsDDL bool

	// mu guards the state while a stream runs, and doubted.
	mu    sync.Mutex
	state *state
	// doubted are the names for which Inspect found something else in the catalog than in the state.
	doubted map[change.TableName]bool

	markers  binlog.Markers
	progress progress
	// loading are the tables of the open snapshot, whose changes before it are of no use.
	loading map[change.TableName]bool

	drift    atomic.Pointer[error] // found by Inspect, and reported by Stream
	vetted   map[change.TableName]vetting
	unlisted map[change.TableName]bool // new tables that have been looked at
	warned   bool                      // of a log that is about to expire
}

// connect opens a connection that waits only so long for a table's lock.
func connect(ctx context.Context, server *mydb.Server, wait time.Duration, setup ...string) (*mydb.Conn, error) {
	return server.Connect(ctx, mydb.Options{Setup: append(setup, fmt.Sprintf("SET lock_wait_timeout = %.0f", wait.Seconds()))})
}

// Open connects to a source that Survey or Enroll planned for.
func Open(ctx context.Context, server *mydb.Server, stored extract.State, log event.Log) (*Source, error) {
	state, err := parseState(stored)
	if err != nil {
		return nil, err
	}
	// MariaDB holds up commits while it sends a landmark's events, so it must soon give up on a Strait that hangs.
	conn, err := connect(ctx, server, 2*time.Second, "SET net_write_timeout = 3")
	if err != nil {
		return nil, err
	}
	return &Source{
		server: server, conn: conn, state: state, log: log,
		vetted: map[change.TableName]vetting{}, doubted: map[change.TableName]bool{}, unlisted: map[change.TableName]bool{},
	}, nil
}

// another opens a further connection, to the very server whose history was proved.
func (s *Source) another(ctx context.Context, wait time.Duration, setup ...string) (*mydb.Conn, error) {
	conn, err := connect(ctx, s.server, wait, setup...)
	if err == nil && conn.Facts.Process != s.conn.Facts.Process {
		conn.Close()
		return nil, retry.Transient(fmt.Errorf("%s now leads to another server, or the server has restarted", s.server))
	}
	return conn, err
}

func (s *Source) Close() { s.conn.Close() }

func (s *Source) Database() change.Database { return s.conn.Facts.Database() }

// CompareCSN orders two positions of one source.
func CompareCSN(a, b change.CSN) (int, error) { return position.CompareCSN(a, b) }

// Register has no way to make the server keep its log. It only says where capture starts.
func (s *Source) Register(ctx context.Context) (change.CSN, error) {
	if s.state.Start != "" {
		return s.state.Start, nil
	}
	start, err := startingPoint(ctx, s.conn)
	return start.CSN(), err
}

// Remove has nothing to undo.
func (s *Source) Remove(context.Context) error { return nil }

func (s *Source) State() (extract.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if previous, latest, when := s.progress.read(); latest != "" {
		if latest != s.state.Reached {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			s.noteLandmark(ctx, previous, latest)
		}
		s.state.Reached, s.state.ReachedTime = latest, max(when, s.state.ReachedTime)
	}
	return json.Marshal(s.state)
}

// haltToken takes the place of a marker's token once Inspect has found drift.
const haltToken = "halt"

// Mark writes nothing. The stream hands the token back when it has passed the log's present end.
func (s *Source) Mark(ctx context.Context, token string) error {
	if s.drift.Load() != nil {
		token = haltToken
	}
	now, err := serverTime(ctx, s.conn)
	if err != nil {
		return err
	}
	end, err := roughEnd(ctx, s.conn)
	if err != nil {
		return fmt.Errorf("read the end of the source's log: %w", err)
	}
	s.markers.Add(token, end, now)
	return nil
}

func (s *Source) defined() definitions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.definitions
}

func (s *Source) Families() []extract.Family { return s.defined().families(nil) }

func (s *Source) SizedFamilies(ctx context.Context) ([]extract.Family, error) {
	live, err := listTables(ctx, s.conn, s.state.Selection)
	return s.defined().families(live), err
}
