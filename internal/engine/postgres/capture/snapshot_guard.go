package capture

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/retry"
)

const watchPause = 250 * time.Millisecond

var errGaveWay = fmt.Errorf("%w: a statement of the application's was waiting for the load", extract.ErrRedefined)

// A guard sees the catalog as it is now, beside lanes that see it as it was. It ends a
// lane that anyone waits for, as every later statement on that table would queue too.
type guard struct {
	stop func()

	mu    sync.Mutex
	conn  *pgx.Conn
	ended map[*pgx.Conn]error
}

func newGuard(ctx context.Context, conn *pgx.Conn, lanes []*pgx.Conn) *guard {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	g := &guard{conn: conn, ended: map[*pgx.Conn]error{}, stop: func() { cancel(); <-stopped; pgdb.Close(conn) }}
	go func() {
		defer close(stopped)
		for retry.Sleep(ctx, watchPause) == nil && g.giveWay(ctx, lanes) {
		}
	}()
	return g
}

// giveWay reports whether it can go on watching. If not, it ends every lane.
func (g *guard) giveWay(ctx context.Context, lanes []*pgx.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	// An index that is built concurrently waits for a snapshot, not for a table. Others, such
	// as a new slot, wait only for transactions that write.
	blockers, err := pgdb.Value[[]uint32](ctx, g.conn, `SELECT ARRAY(SELECT unnest(pg_blocking_pids(pid))::oid FROM pg_locks WHERE NOT granted AND locktype IN ('relation', 'virtualxid'))`)
	if ctx.Err() != nil {
		return false
	}
	for _, lane := range lanes {
		if g.ended[lane] != nil || err == nil && !slices.Contains(blockers, lane.PgConn().PID()) {
			continue
		}
		if g.ended[lane] = errGaveWay; err != nil {
			g.ended[lane] = retry.Transient(fmt.Errorf("look for statements that wait for the load: %w", err))
		}
		// A server that is waiting to send rows takes no notice of a request to cancel.
		_ = lane.PgConn().Conn().Close()
	}
	return err == nil
}

// explain returns why a lane was ended, or else its own error.
func (g *guard) explain(lane *pgx.Conn, err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil && g.ended[lane] != nil {
		return g.ended[lane]
	}
	return err
}

// checkUnchanged fails if a table that a lane has locked is not as its snapshot has it. One that
// has been rewritten would read as empty, and columns that have swapped names for each other.
func (g *guard) checkUnchanged(ctx context.Context, lane *pgx.Conn, table change.TableName) error {
	const layout = `SELECT coalesce(string_agg(concat_ws(' ', c.oid, relfilenode, attnum, quote_ident(attname), atttypid, atttypmod), ',' ORDER BY attnum), '')
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
		WHERE nspname = $1 AND relname = $2`
	then, err := pgdb.Value[string](ctx, lane, layout, table.Schema, table.Name)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	now, err := pgdb.Value[string](ctx, g.conn, layout, table.Schema, table.Name)
	if err == nil && now != then {
		return fmt.Errorf("%w: it was altered, truncated or rewritten after the snapshot was taken", extract.ErrRedefined)
	}
	return err
}
