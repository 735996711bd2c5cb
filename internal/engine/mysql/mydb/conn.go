package mydb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
)

// SQLMode is the whole sql_mode of every connection. It lets through what any source
// can hold, alters nothing silently, and leaves quotes and backslashes their usual meaning.
const SQLMode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"

// pinned makes a value's text the same on every connection, and switches off the limits
// that a server may set for its applications. Each flavour skips the other's comments.
const pinned = `SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '` + SQLMode + `', autocommit = 1, completion_type = 0,
	sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
	sql_buffer_result = 0, sql_quote_show_create = 1, lc_messages = 'en_US',
	wait_timeout = 2147483, net_read_timeout = 86400, net_write_timeout = 86400
	/*!80000 , max_execution_time = 0, information_schema_stats_expiry = 0 */
	/*!80030 , show_gipk_in_create_table_and_information_schema = 1 */
	/*M! , max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */`

// Options adjust a connection.
type Options struct {
	// MultiStatements lets one call hold several statements.
	MultiStatements bool
	// Setup is run after the pinned settings, one statement each.
	Setup []string
}

// A Conn is one connection, under READ COMMITTED, whose updates count the rows that
// they find. Once lost it stays lost. Cancelling a call's context closes it, and ends
// its statement on the server. One goroutine uses it at a time.
type Conn struct {
	// Facts are as they were when the connection was made.
	Facts Facts

	server *Server
	pool   *sql.DB
	conn   *sql.Conn
	// tag names a lock that this connection alone holds, by which another can find it.
	tag     string
	aborted sync.Once
}

// Server is where the connection leads.
func (c *Conn) Server() *Server { return c.server }

// Connect opens a connection with the pinned settings.
func (s *Server) Connect(ctx context.Context, options Options) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.ConnectTimeout)
	defer cancel()
	c, err := s.open(ctx, options)
	if err == nil {
		if err = c.prepare(ctx, options); err != nil {
			c.Close()
		}
	}
	if Is(err, AccessDenied) && s.Password == "" {
		return nil, fmt.Errorf("connect to %s: %w. No password was given: set MYSQL_PWD", s, err)
	} else if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", s, err)
	}
	return c, nil
}

func (s *Server) open(ctx context.Context, options Options) (*Conn, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd, config.DBName = s.Network, s.Address, s.User, s.Password, s.Database
	config.TLS, config.AllowFallbackToPlaintext = s.TLS, s.TLSOptional
	config.ClientFoundRows, config.MultiStatements = true, options.MultiStatements
	config.MaxAllowedPacket = 0 // ask the server
	config.ConnectionAttributes = "program_name:strait"
	config.Logger = &mysql.NopLogger{}
	var dialled atomic.Bool
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if dialled.Swap(true) {
			return nil, errLost
		}
		return s.Dial(ctx)
	}
	if err := config.Apply(mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(ctx)
	if err != nil {
		_ = pool.Close() // it holds nothing
		return nil, Classify(err)
	}
	return &Conn{server: s, pool: pool, conn: conn}, nil
}

func (c *Conn) prepare(ctx context.Context, options Options) (err error) {
	if err := Run(ctx, c, pinned, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"); err != nil {
		return err
	}
	tag := "strait " + rand.Text()
	// Some Galera clusters have no named locks. There a cancelled statement runs to its end.
	if err := Run(ctx, c, "DO GET_LOCK("+Literal(tag)+", 0)"); err != nil && !Is(err, NotSupportedYet) {
		return err
	}
	c.tag = tag
	if c.Facts, err = identify(ctx, c); err != nil {
		return err
	}
	return Run(ctx, c, options.Setup...)
}

// SQL gives the connection itself, for prepared statements and streamed rows. Pass
// what fails there through Failed. Rows must be closed before the Conn is.
func (c *Conn) SQL() *sql.Conn { return c.conn }

// Failed classifies the outcome of a call. If the call was cancelled, it also ends
// the statement, which would otherwise run on, or wait for a lock, with nobody listening.
func (c *Conn) Failed(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		c.Abort()
	}
	return Classify(err)
}

// Abort ends the connection on the server, whatever it is doing, and so rolls back its
// transaction. Any goroutine may call it. A connection's number may belong to another
// client after a restart or a failover, so the server is asked who holds the tag.
func (c *Conn) Abort() {
	if c.tag == "" {
		return
	}
	c.aborted.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		other, err := c.server.open(ctx, Options{})
		if err != nil {
			return
		}
		defer other.Close()
		if id, err := Value[sql.Null[uint64]](ctx, other, "SELECT IS_USED_LOCK("+Literal(c.tag)+")"); err == nil && id.Valid {
			_ = Run(ctx, other, fmt.Sprint("KILL ", id.V)) // it may have ended meanwhile
		}
	})
}

// Close ends the connection. It is safe to repeat.
func (c *Conn) Close() {
	_ = c.conn.Close() // the socket is closed whatever happens
	_ = c.pool.Close()
}
