package capture

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/retry"
)

// A sender is a replication connection, with where its server's log stands.
type sender struct {
	conn     *pgx.Conn
	socket   *pacedConn
	timeline uint32
	flushed  lsn
}

func (s *Source) connectSender(ctx context.Context) (_ *sender, err error) {
	settings := s.state.settings()
	settings["replication"] = "database"
	settings["wal_sender_timeout"] = "60s" // a short one would cut off large transactions again and again
	w := new(sender)
	w.conn, err = s.server.ConnectThrough(ctx, settings, func(c net.Conn) net.Conn {
		paced := &pacedConn{Conn: c}
		if w.conn == nil { // later ones carry cancel requests
			w.socket = paced
		}
		return paced
	})
	if err != nil {
		return nil, err
	}
	if err := w.identify(ctx, s.facts.SystemID); err != nil {
		pgdb.Close(w.conn)
		return nil, err
	}
	return w, nil
}

func (w *sender) identify(ctx context.Context, systemID string) error {
	row, err := w.command(ctx, "IDENTIFY_SYSTEM", 3)
	if err != nil {
		return err
	}
	if row[0] != systemID {
		return errServerChanged
	}
	timeline, err := strconv.ParseUint(row[1], 10, 32)
	if err != nil {
		return err
	}
	w.timeline = uint32(timeline)
	w.flushed, err = parseLSN(row[2])
	return err
}

var errServerChanged = retry.Transient(errors.New("the source's address now leads to another server"))

// connectKnownSender connects to the server whose history Resume checked.
func (s *Source) connectKnownSender(ctx context.Context) (*sender, error) {
	w, err := s.connectSender(ctx)
	if err == nil && s.state.Name != "" && w.timeline != s.state.Timeline {
		pgdb.Close(w.conn)
		return nil, errServerChanged
	}
	return w, err
}

// chunkMemory lowers the size from which the sender streams a transaction, unless
// the URL sets it. Smaller chunks let the target start sooner, and cost the source
// no more.
const chunkMemory = `SELECT set_config(name, '8192', false) FROM pg_settings
	WHERE name = 'logical_decoding_work_mem' AND source <> 'client' AND setting::int8 > 8192`

// takeOver readies the connection for streaming, and takes it from the driver.
func (w *sender) takeOver(ctx context.Context) (*pgconn.HijackedConn, error) {
	if err := pgdb.Run(ctx, w.conn, chunkMemory); err != nil {
		return nil, err
	}
	if err := w.conn.PgConn().SyncConn(ctx); err != nil {
		return nil, pgdb.Classify(err)
	}
	return w.conn.PgConn().Hijack()
}

// command runs a replication command that answers with one row.
func (w *sender) command(ctx context.Context, command string, columns int) ([]string, error) {
	results, err := w.conn.PgConn().Exec(ctx, command).ReadAll()
	if err != nil {
		return nil, pgdb.Classify(err)
	}
	if len(results) != 1 || len(results[0].Rows) != 1 || len(results[0].Rows[0]) < columns {
		return nil, fmt.Errorf("the source gave an unexpected answer to %s", command)
	}
	row := make([]string, columns)
	for i := range row {
		row[i] = string(results[0].Rows[0][i])
	}
	return row, nil
}

// checkHistory makes sure that the server has everything captured so far. After
// a failover or restore it may not, and would then reuse those positions.
func (s *Source) checkHistory(ctx context.Context, position lsn) error {
	w, err := s.connectSender(ctx)
	if err != nil {
		return err
	}
	defer pgdb.Close(w.conn)
	shared, known := w.flushed, s.state.Timeline
	if known != 0 && known != w.timeline {
		if shared, err = w.forkFrom(ctx, known); err != nil {
			return err
		}
	}
	if shared < position {
		return extract.LogLost(fmt.Errorf("the source's history is not the one captured: the trail reaches CSN %s on timeline %d, but the source, "+
			"on timeline %d, has that history only up to %s. It was restored, or failed over to a standby that was behind",
			position, known, w.timeline, shared))
	}
	if known != 0 && known != w.timeline {
		s.log.Info(event.Source, "The source has moved from timeline %d to %d, and has everything captured so far.", known, w.timeline)
	}
	s.state.Timeline = w.timeline
	return nil
}

// forkFrom returns where the server's history left a timeline, or 0 if that is
// not among its ancestors.
func (w *sender) forkFrom(ctx context.Context, timeline uint32) (lsn, error) {
	if w.timeline < timeline {
		return 0, nil
	}
	row, err := w.command(ctx, fmt.Sprintf("TIMELINE_HISTORY %d", w.timeline), 2)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(row[1]) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == strconv.Itoa(int(timeline)) {
			return parseLSN(fields[1])
		}
	}
	return 0, nil
}
