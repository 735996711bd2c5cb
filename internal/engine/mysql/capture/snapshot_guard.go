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
	"strait/internal/retry"
)

const (
	probePause  = 250 * time.Millisecond
	probeTables = 200 // in one statement
)

var errGaveWay = fmt.Errorf("%w: a statement of the application's needed the table to itself", extract.ErrRedefined)

// A guard holds the tables' metadata locks from before a snapshot, since a view does not notice
// every change: two tables that swap names would be read for each other. It gives up a table
// for which anyone waits. That shows in that a new reader must wait too, which takes no privilege to see.
type guard struct {
	// locked has the locks, in a transaction, until spare takes them over.
	locked, spare *mydb.Conn
	tables        []change.TableName
	stop          func()

	mu      sync.Mutex
	spoiled map[change.TableName]error
	readers map[change.TableName]*reader // that may hold a table's lock too
}

func (s *Source) guardTables(ctx context.Context, tables []change.TableName) (g *guard, err error) {
	g = &guard{tables: tables, stop: func() {}, spoiled: map[change.TableName]error{}, readers: map[change.TableName]*reader{}}
	patience := time.Second // MySQL's least
	if s.conn.Facts.IsMariaDB() {
		patience = 0
	}
	if g.locked, err = s.another(ctx, patience); err == nil {
		g.spare, err = s.another(ctx, patience)
	}
	if err == nil {
		err = g.lockAnew(ctx)
	}
	if err != nil {
		g.close()
		return nil, err
	}
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	g.stop = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		if err := g.watch(watching); watching.Err() == nil {
			g.locked.Close()
			g.giveUp(g.tables, retry.Transient(fmt.Errorf("lost the locks that keep the tables as they were: %w", err)))
		}
	}()
	return g, nil
}

func (g *guard) close() {
	g.stop()
	for _, conn := range []*mydb.Conn{g.locked, g.spare} {
		if conn != nil {
			conn.Close()
		}
	}
}

// touch takes the tables' locks, and returns those that it cannot have.
func touch(ctx context.Context, conn *mydb.Conn, tables []change.TableName) (refused []change.TableName, err error) {
	selects := make([]string, len(tables))
	for i, name := range tables {
		selects[i] = "SELECT 1 FROM " + mydb.Qualified(name) + " WHERE FALSE"
	}
	_, err = mydb.Values[int](ctx, conn, strings.Join(selects, " UNION ALL "))
	switch {
	case !mydb.Is(err, mydb.LockWaitTimeout, mydb.NoSuchTable, mydb.UnknownDatabase) && !mydb.IsDenied(err):
		return nil, err
	case len(tables) == 1:
		return tables, nil
	}
	for part := range slices.Chunk(tables, (len(tables)+15)/16) {
		more, err := touch(ctx, conn, part)
		if refused = append(refused, more...); err != nil {
			return nil, err
		}
	}
	return refused, nil
}

// lockAnew passes the locks that can still be had to the other connection.
func (g *guard) lockAnew(ctx context.Context) error {
	if err := mydb.Run(ctx, g.spare, "START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	var refused []change.TableName
	for part := range slices.Chunk(g.tables, probeTables) {
		more, err := touch(ctx, g.spare, part)
		if refused = append(refused, more...); err != nil {
			return err
		}
	}
	if len(refused) > 0 {
		g.giveUp(refused, errGaveWay)
	}
	g.locked, g.spare = g.spare, g.locked
	return mydb.Run(ctx, g.spare, "ROLLBACK")
}

func (g *guard) watch(ctx context.Context) error {
	for pause := probePause; ; {
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
		began := time.Now()
		// Locking them all again is the probe, and leaves no moment without the locks.
		if err := g.lockAnew(ctx); err != nil {
			return err
		}
		pause = min(max(probePause, 4*time.Since(began)), 8*probePause)
	}
}

// giveUp ends the readers that hold the tables.
func (g *guard) giveUp(tables []change.TableName, why error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range tables {
		if r := g.readers[name]; r != nil && r.ended == nil {
			r.ended = why
			r.Abort()
		}
		g.spoiled[name] = why
	}
	g.tables = slices.DeleteFunc(slices.Clone(g.tables), func(name change.TableName) bool { return g.spoiled[name] != nil })
}

// claim notes that a reader is about to lock a table, unless either has been given up.
func (g *guard) claim(table change.TableName, r *reader) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := cmp.Or(g.spoiled[table], r.ended); err != nil {
		return err
	}
	g.readers[table] = r
	return nil
}

// release is told of a read's outcome, and returns it as the load should see it.
func (g *guard) release(table change.TableName, r *reader, err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		return cmp.Or(r.ended, err)
	}
	if !r.Facts.IsMariaDB() { // which keeps the lock until the view ends
		delete(g.readers, table)
	}
	return nil
}
