package capture

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
)

// A reader is a connection that lanes take turns at.
type reader struct {
	*mydb.Conn
	turn sync.Mutex
	// unread counts the tables that it has yet to read. After the last, it gives up its view and its locks.
	unread int
	// ended is why the guard has ended it.
	ended error
}

// snapshot implements extract.Snapshot.
type snapshot struct {
	source *Source
	csn    change.CSN
	// views all show the same transactions. There may be fewer than lanes.
	views []*reader
	// holder keeps the tables without transactions locked until it has read them all.
	holder *reader
	held   []change.TableName
	guard  *guard
}

func (s *Source) openReader(ctx context.Context, wait time.Duration) (*reader, error) {
	// Under any other isolation level, WITH CONSISTENT SNAPSHOT is ignored.
	conn, err := s.another(ctx, wait, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SET character_set_results = binary")
	if err != nil {
		return nil, err
	}
	return &reader{Conn: conn}, nil
}

// Snapshot keeps no writer of an InnoDB table waiting, and DDL only for a moment.
func (s *Source) Snapshot(ctx context.Context, lanes [][]extract.Family) (_ extract.Snapshot, err error) {
	v := &snapshot{source: s}
	defer func() {
		if err != nil {
			v.Close()
		}
	}()
	s.loading = map[change.TableName]bool{}
	var tables []*table
	var guarded []change.TableName
	for _, families := range lanes {
		for i, f := range families {
			t := find(s.state.Tables, f.Name)
			if tables, s.loading[f.Name] = append(tables, t), true; !t.Transactional {
				v.held, families[i].Held = append(v.held, f.Name), true
			} else {
				guarded = append(guarded, f.Name)
			}
		}
		view, err := s.openReader(ctx, time.Minute)
		if err != nil {
			return nil, err
		}
		v.views = append(v.views, view)
	}
	if len(v.held) > 0 {
		if v.holder, err = s.openReader(ctx, lockPatience); err != nil {
			return nil, err
		}
	}
	horizon, err := awaitHorizon(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	if v.guard, err = s.guardTables(ctx, guarded); err != nil {
		return nil, fmt.Errorf("lock the tables' definitions for the load: %w", err)
	}
	at, err := v.align(ctx, tables)
	// Drift also explains a table that could not be locked.
	if drift, driftErr := s.findDrift(ctx, tables); drift != nil {
		return nil, drift
	} else if err = cmp.Or(err, driftErr); err != nil {
		return nil, fmt.Errorf("take a snapshot of the source: %w", err)
	}
	for lane, families := range lanes {
		for _, f := range families {
			v.readerOf(lane, f.Name).unread++
		}
	}
	at, err = horizon.secure(ctx, s.conn, at)
	v.csn = at.CSN()
	return v, err
}

// hold locks the tables that have no transactions, for which a view means nothing.
func (v *snapshot) hold(ctx context.Context) error {
	if v.holder == nil {
		return nil
	}
	locks := make([]string, len(v.held))
	for i, name := range v.held {
		locks[i] = mydb.Qualified(name) + " READ"
	}
	if err := mydb.Run(ctx, v.holder.Conn, "LOCK TABLES "+strings.Join(locks, ", ")); err != nil {
		return fmt.Errorf("lock the tables that have no transactions, such as %s: %w", v.held[0], err)
	}
	return nil
}

func (v *snapshot) letGo(ctx context.Context) error {
	if v.holder == nil {
		return nil
	}
	return mydb.Run(ctx, v.holder.Conn, "UNLOCK TABLES")
}

func (v *snapshot) CSN() change.CSN { return v.csn }

func (v *snapshot) Close() {
	if v.source.loading = nil; v.guard != nil {
		v.guard.close()
	}
	for _, r := range append(v.views, v.holder) {
		if r != nil {
			r.Close()
		}
	}
}

func (v *snapshot) readerOf(lane int, table change.TableName) *reader {
	if slices.Contains(v.held, table) {
		return v.holder
	}
	return v.views[lane%len(v.views)]
}

func (v *snapshot) Read(ctx context.Context, lane int, table *change.Table, emit func(change.Row) error) error {
	r := v.readerOf(lane, table.Name)
	r.turn.Lock()
	defer r.turn.Unlock()
	if err := v.guard.claim(table.Name, r); err != nil {
		return err
	}
	return v.guard.release(table.Name, r, v.read(ctx, r, table, emit))
}

func (v *snapshot) read(ctx context.Context, r *reader, table *change.Table, emit func(change.Row) error) error {
	// Going back to a savepoint keeps the view. On MySQL it also gives up the table's
	// metadata lock, behind which an ALTER, and then every writer, could queue.
	before, after := []string{"SAVEPOINT before_table"}, []string{"ROLLBACK TO before_table"}
	if r == v.holder {
		before, after = nil, nil
	}
	if err := mydb.Run(ctx, r.Conn, before...); err != nil {
		return err
	}
	err := readRows(ctx, r.Conn, table.Columns, mydb.Ident, mydb.Qualified(table.Name), emit)
	if mydb.Is(err, mydb.DefinitionChanged) {
		return fmt.Errorf("%w: it was truncated or rebuilt after the snapshot was taken", extract.ErrRedefined)
	}
	if err != nil {
		return err
	}
	if r.unread--; r.unread == 0 {
		after = []string{"ROLLBACK", "UNLOCK TABLES"}
	}
	return mydb.Run(ctx, r.Conn, after...)
}
