// Package pgdb is what PostgreSQL's capture and apply share: connections with
// pinned settings, the meaning of errors, quoting, and columns' types.
package pgdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// Engine is the name that trails and blueprints know this engine by.
const Engine = "PostgreSQL"

// DefaultSchema is where a table is if its name has no schema.
const DefaultSchema = "public"

// OwnSchema holds Strait's tables, and is never replicated.
const OwnSchema = "strait"

// OwnComment begins the comment on each of Strait's tables. Such a table is never
// replicated, whichever schema it is in.
const OwnComment = "Kept by Strait: "

// Settings are run-time parameters, with names in lower case.
type Settings map[string]string

// pinned makes a value's text the same on every connection, and switches off
// the time limits that a database or role may set for its applications.
var pinned = Settings{
	"client_encoding": "UTF8", "datestyle": "ISO, YMD", "timezone": "UTC", "intervalstyle": "postgres",
	"extra_float_digits": "3", "bytea_output": "hex", "lc_monetary": "C", "array_nulls": "on", "xmloption": "content",
	"search_path": "pg_catalog", "standard_conforming_strings": "on", "quote_all_identifiers": "off",
	"row_security": "off", "default_transaction_isolation": "read committed", "client_min_messages": "warning",
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "jit": "off",
	"application_name": "strait",
	// The server frees the locks and snapshots of a host that has died within a minute, and not after two hours.
	"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "6",
}

// OutputSettings returns those of the pinned settings that decide how values and definitions print.
func OutputSettings() Settings {
	settings := Settings{}
	for _, name := range strings.Fields("datestyle timezone intervalstyle extra_float_digits bytea_output lc_monetary standard_conforming_strings quote_all_identifiers") {
		settings[name] = pinned[name]
	}
	return settings
}

// newerLimits are switched off after connecting, as not every version has them.
const newerLimits = `SELECT set_config(name, '0', false) FROM unnest('{idle_session_timeout,transaction_timeout}'::text[]) name
	WHERE current_setting(name, true) <> '0'`

// A Server is where a database is and how to log in to it.
type Server struct {
	config *pgx.ConnConfig
	query  string // the URL's options
	// DeclaredCharset is the URL's client_encoding, which says what the bytes in
	// a SQL_ASCII database mean.
	DeclaredCharset string
}

var (
	passwordInUser  = regexp.MustCompile(`(?s)^(\w+://[^:@]*):.*@`)
	passwordInQuery = regexp.MustCompile(`(?is)password=.*`)
)

// Parse reads a URL, with libpq's environment and files for what it leaves out.
func Parse(url string) (*Server, error) {
	// The driver's errors quote the URL, and its masking relies on the URL being
	// well formed. So only errors about a copy without the password are shown.
	public, err := pgx.ParseConfig(passwordInQuery.ReplaceAllString(passwordInUser.ReplaceAllString(url, "$1@"), "password="))
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(url)
	if err != nil || passwordInUser.MatchString(url) && !passwordInQuery.MatchString(url) &&
		(config.Host != public.Host || config.Port != public.Port || config.Database != public.Database) {
		return nil, errors.New("the URL is malformed, in or after its password. Write @ / ? # % in a password or option as %40 %2F %3F %23 %25")
	}
	s := &Server{config: config, DeclaredCharset: config.RuntimeParams["client_encoding"]}
	_, s.query, _ = strings.Cut(url, "?")
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool {
		return pinned[strings.ToLower(name)] != "" || name == "replication"
	})
	maps.Copy(config.RuntimeParams, pinned)
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: net.KeepAliveConfig{
		Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 4,
	}}).DialContext
	// Without a cancel request, a statement would outlive a stopped Strait.
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: time.Second}
	}
	return s, nil
}

// String names the server without its password.
func (s *Server) String() string {
	return fmt.Sprintf("%s@%s/%s", s.config.User, net.JoinHostPort(s.config.Host, strconv.Itoa(int(s.config.Port))), s.config.Database)
}

// Connect opens a connection with the pinned settings and the given ones.
func (s *Server) Connect(ctx context.Context, settings Settings) (*pgx.Conn, error) {
	return s.ConnectThrough(ctx, settings, func(c net.Conn) net.Conn { return c })
}

// ConnectThrough is Connect with a wrapper around the socket, beneath any TLS.
func (s *Server) ConnectThrough(ctx context.Context, settings Settings, wrap func(net.Conn) net.Conn) (*pgx.Conn, error) {
	config := s.config.Copy()
	maps.Copy(config.RuntimeParams, settings)
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := s.config.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return wrap(c), nil
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if Is(err, invalidPassword) && config.Password == "" {
		return nil, fmt.Errorf("connect to %s: %w. No password was given: set PGPASSWORD, or put it in ~/.pgpass", s, connectError(err))
	} else if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", s, connectError(err))
	}
	if err := Run(ctx, conn, newerLimits); err != nil {
		Close(conn)
		return nil, err
	}
	return conn, nil
}

// Close says goodbye to the server, without waiting long for one that is gone.
func Close(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever happens
}
