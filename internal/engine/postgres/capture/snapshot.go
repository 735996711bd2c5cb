package capture

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
)

// snapshot implements extract.Snapshot, with a connection for each lane.
type snapshot struct {
	csn   change.CSN
	lanes []*pgx.Conn
	guard *guard
}

// Snapshot takes its view from a temporary slot, which is the only way to get
// one that matches a log position exactly.
func (s *Source) Snapshot(ctx context.Context, lanes [][]extract.Family) (_ extract.Snapshot, err error) {
	w, err := s.connectKnownSender(ctx)
	if err != nil {
		return nil, err
	}
	defer pgdb.Close(w.conn)
	slot := "strait_load_" + strings.ToLower(rand.Text())
	stop := s.nameBlockers(ctx)
	row, err := w.command(ctx, "CREATE_REPLICATION_SLOT "+slot+" TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", 3)
	if stop(); err != nil {
		return nil, fmt.Errorf("take a snapshot of the source: %w", err)
	}
	view := &snapshot{csn: change.CSN(row[1])}
	for i := 0; i < len(lanes) && err == nil; i++ {
		err = s.openLane(ctx, view, row[2])
	}
	drift, driftErr := s.findDrift(ctx, lanes...)
	var watcher *pgx.Conn
	if err = cmp.Or(drift, err, driftErr); err == nil {
		watcher, err = s.server.Connect(ctx, s.state.settings())
	}
	if err != nil {
		view.Close()
		return nil, err
	}
	view.guard = newGuard(ctx, watcher, view.lanes)
	return view, nil
}

func (s *Source) openLane(ctx context.Context, view *snapshot, exported string) error {
	settings := s.state.settings()
	settings["lock_timeout"] = "2s"
	conn, err := s.server.Connect(ctx, settings)
	if err != nil {
		return err
	}
	view.lanes = append(view.lanes, conn)
	return pgdb.Run(ctx, conn, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+pgdb.Literal(exported)+"; SAVEPOINT unlocked")
}

// whileLocked holds a table's lock only for as long as it is read, so that DDL on the others need not wait.
func (v *snapshot) whileLocked(ctx context.Context, lane *pgx.Conn, table change.TableName, read func() error) error {
	err := pgdb.Run(ctx, lane, "LOCK ONLY "+pgdb.Qualified(table)+" IN ACCESS SHARE MODE")
	if pgdb.Is(err, pgdb.LockNotAvailable, pgdb.UndefinedTable, pgdb.InvalidSchemaName) {
		err = fmt.Errorf("%w: it is locked by another session, or is gone", extract.ErrRedefined)
	} else if err == nil {
		err = v.guard.checkUnchanged(ctx, lane, table)
	}
	if err == nil {
		err = read()
	}
	if err == nil || errors.Is(err, extract.ErrRedefined) {
		err = cmp.Or(pgdb.Run(ctx, lane, "ROLLBACK TO unlocked"), err)
	}
	return v.guard.explain(lane, err)
}

func (v *snapshot) CSN() change.CSN { return v.csn }

func (v *snapshot) Close() {
	if v.guard != nil {
		v.guard.stop()
	}
	for _, conn := range v.lanes {
		pgdb.Close(conn)
	}
}

func (v *snapshot) Read(ctx context.Context, lane int, table *change.Table, emit func(change.Row) error) error {
	return v.whileLocked(ctx, v.lanes[lane], table.Name, func() error { return v.readAll(ctx, lane, table, emit) })
}

// readAll uses a query, not COPY: its values come with lengths and need no unescaping.
func (v *snapshot) readAll(ctx context.Context, lane int, table *change.Table, emit func(change.Row) error) error {
	columns := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		columns[i] = pgdb.Ident(c.Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := v.lanes[lane].PgConn().ExecParams(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM ONLY "+pgdb.Qualified(table.Name), nil, nil, nil, nil)
	var row change.Row
	var emitErr error
	for emitErr == nil && result.NextRow() {
		row = pgdb.AppendRow(row[:0], result.Values())
		if emitErr = emit(row); emitErr != nil {
			cancel() // or Close would read the rest of the table
		}
	}
	_, err := result.Close()
	return cmp.Or(emitErr, pgdb.Classify(err))
}
