package torture

import (
	"context"
	"crypto/md5"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"strait/internal/testkit"
)

const databaseName = "shop"

// An engine is what differs between the kinds of database, apart from their servers.
type engine struct {
	name  string
	start func(ctx context.Context) (server, error)
	// schema holds the tables.
	schema string
	// tables lists the application's, and traces whatever Strait has put there or changed.
	tables, traces string
	// retype changes the column note of a table in a way that makes Strait load it again, and dropIndex drops one of archive.
	retype, dropIndex string
	isCommit          func(request []byte) bool
}

// A server runs one engine, and has the database.
type server interface {
	address() string
	// url is the superuser's, by way of another address.
	url(via string) string
	open() (*sql.DB, error)
	crash(ctx context.Context) error
	start(ctx context.Context) error
	// addStandby returns once the standby could take over.
	addStandby(e *episode) standby
	log() string
	Close() error
}

type standby interface {
	server
	// crashPrimary may lose commits that Strait has not been sent over its link.
	crashPrimary(ctx context.Context, link *testkit.Proxy) error
	Promote(ctx context.Context) error
}

// A database is the source or the target. Strait reaches it over the link, and the tests directly.
type database struct {
	engine
	role   string
	server server
	// servers are those that have yet to be closed: that one, and any standby.
	servers []server
	link    *testkit.Proxy
	pool    atomic.Pointer[sql.DB]
	// outages is odd while the test has taken the server away.
	outages atomic.Int64
}

func (e *episode) newDatabase(role string, kind engine) *database {
	first, err := kind.start(e.ctx)
	must(e.t, err)
	d := &database{engine: kind, role: role, servers: []server{first}, link: e.newLink(first.address())}
	e.t.Cleanup(func() {
		d.pool.Load().Close()
		for _, s := range d.servers {
			must(e.t, s.Close())
		}
	})
	must(e.t, d.use(first))
	return d
}

func (e *episode) newLink(to string) *testkit.Proxy {
	link, err := testkit.StartProxy(to, 0)
	must(e.t, err)
	e.t.Cleanup(func() { must(e.t, link.Close()) })
	return link
}

// use sends all new connections to a server.
func (d *database) use(s server) error {
	pool, err := s.open()
	if err != nil {
		return err
	}
	pool.SetMaxIdleConns(8)
	d.server = s
	d.link.Redirect(s.address())
	if old := d.pool.Swap(pool); old != nil {
		return old.Close()
	}
	return nil
}

func (d *database) exec(ctx context.Context, statements string) error {
	if _, err := d.pool.Load().ExecContext(ctx, statements); err != nil {
		return fmt.Errorf("%.100s: %w", statements, err)
	}
	return nil
}

// query returns each row's values as text, by their columns' names.
func (d *database) query(ctx context.Context, query string, visit func(columns []string, values []sql.RawBytes)) error {
	rows, err := d.pool.Load().QueryContext(ctx, query)
	if err != nil {
		return fmt.Errorf("the %s: %s: %w", d.role, query, err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	values, into := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(into...); err == nil {
			visit(columns, values)
		}
	}
	if err != nil {
		return err
	}
	return rows.Err()
}

func (d *database) list(ctx context.Context, query string) (list []string, err error) {
	err = d.query(ctx, query, func(_ []string, values []sql.RawBytes) { list = append(list, string(values[0])) })
	return list, err
}

// contents has a line for each table and for each row, which is the same on every engine. Long values appear as their digests.
func (d *database) contents(ctx context.Context) (lines []string, err error) {
	tables, err := d.list(ctx, d.tables)
	for i := 0; err == nil && i < len(tables); i++ {
		lines = append(lines, tables[i])
		err = d.query(ctx, "SELECT * FROM "+tables[i], func(columns []string, values []sql.RawBytes) {
			fields := make([]string, len(columns))
			for j, value := range values {
				switch fields[j] = columns[j]; {
				case len(value) > 2*md5.Size:
					fields[j] += fmt.Sprintf("#%x", md5.Sum(value))
				case value != nil:
					fields[j] += "=" + string(value)
				}
			}
			slices.Sort(fields)
			lines = append(lines, tables[i]+": "+strings.Join(fields, " "))
		})
	}
	return lines, err
}

// ticket returns the number of the last transaction that the database has.
func (d *database) ticket(ctx context.Context) (n int64, err error) {
	err = d.pool.Load().QueryRowContext(ctx, `SELECT n FROM clock`).Scan(&n)
	return n, err
}
