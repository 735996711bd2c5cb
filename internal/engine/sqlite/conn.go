package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"strait/internal/retry"
)

// settings change nothing in a file. FULL makes each commit durable, as the trail is
// purged behind it. With _dqs=0 a missing column is an error, and not a string.
// The cache lies outside the heap and its limit, and takes up to twice its size.
const settings = "_dqs=0&_pragma=busy_timeout(5000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(OFF)&_pragma=cache_size(-16384)"

// mostPrepared bounds the statements that are kept: each set of absent columns makes another.
const mostPrepared = 500

// A conn is one connection. One goroutine uses it at a time.
type conn struct {
	pool *sql.DB
	sql  *sql.Conn
	// file is nil for a database in memory.
	file     fs.FileInfo
	prepared map[string]*sql.Stmt
}

// connectFile never creates the file. Its error is fs.ErrNotExist if there is none.
func connectFile(ctx context.Context, path string) (*conn, error) {
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !file.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return connect(ctx, (&url.URL{Scheme: "file", Path: path}).String()+"?mode=rw&"+settings, file)
}

func connectMemory(ctx context.Context) (*conn, error) {
	return connect(ctx, ":memory:?"+settings, nil)
}

func connect(ctx context.Context, source string, file fs.FileInfo) (_ *conn, err error) {
	c := &conn{file: file, prepared: map[string]*sql.Stmt{}}
	if c.pool, err = sql.Open("sqlite", source); err != nil {
		return nil, err
	}
	if c.sql, err = c.pool.Conn(ctx); err != nil {
		_ = c.pool.Close() // it holds nothing
		return nil, classify(err)
	}
	return c, nil
}

// close rolls back what is uncommitted. It is safe to repeat.
func (c *conn) close() {
	c.forgetPrepared()
	_ = c.sql.Close() // every commit is durable already
	_ = c.pool.Close()
}

func (c *conn) forgetPrepared() {
	for _, s := range c.prepared {
		_ = s.Close() // it can only repeat the statement's last error
	}
	clear(c.prepared)
}

func (c *conn) run(ctx context.Context, statement string, args ...any) error {
	_, err := c.sql.ExecContext(ctx, statement, args...)
	return classify(err)
}

// change runs a statement that is likely to come again, and counts the rows that it changed.
func (c *conn) change(ctx context.Context, statement string, args ...any) (_ int64, err error) {
	s := c.prepared[statement]
	if s == nil {
		if len(c.prepared) == mostPrepared {
			c.forgetPrepared()
		}
		if s, err = c.sql.PrepareContext(ctx, statement); err != nil {
			return 0, classify(err)
		}
		c.prepared[statement] = s
	}
	if err := ctx.Err(); err != nil {
		return 0, classify(err)
	}
	// The driver would start a goroutine to watch the context, for each row.
	result, err := s.ExecContext(context.Background(), args...) //nolint:contextcheck // checked above
	if err != nil {
		return 0, classify(err)
	}
	return result.RowsAffected()
}

// query returns a T for each row. fields gives the places in it for the columns.
func query[T any](ctx context.Context, c *conn, fields func(*T) []any, statement string, args ...any) (all []T, err error) {
	rows, err := c.sql.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, classify(err)
		}
		all = append(all, item)
	}
	return all, classify(rows.Err())
}

// values is query for one column.
func values[T any](ctx context.Context, c *conn, statement string, args ...any) ([]T, error) {
	return query(ctx, c, func(v *T) []any { return []any{v} }, statement, args...)
}

// value is values for one row.
func value[T any](ctx context.Context, c *conn, statement string, args ...any) (v T, err error) {
	err = c.sql.QueryRowContext(ctx, statement, args...).Scan(&v)
	return v, classify(err)
}

// primaryCode masks what an extended result code adds.
const primaryCode = 0xff

// codeOf returns SQLite's extended result code, or zero for another's error.
func codeOf(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code()
	}
	return 0
}

// classify marks the errors that pass by themselves.
func classify(err error) error {
	switch codeOf(err) & primaryCode {
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_PROTOCOL:
		return retry.Transient(fmt.Errorf("another connection is keeping the file locked: %w", err))
	case codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_NOMEM, codes.SQLITE_INTERRUPT:
		return retry.Transient(err)
	case codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN:
		return fmt.Errorf("%w; Strait must be able to write both the file and its folder", err)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, sql.ErrConnDone) {
		return retry.Transient(err)
	}
	return err
}

func ident(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func idents(names []string) string { return list(names, ident) }

func list[T any](items []T, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return strings.Join(words, ", ")
}

// placeholders returns a row of n parameters.
func placeholders(n int) string { return "(?" + strings.Repeat(", ?", n-1) + ")" }

// fold gives one spelling to the names that SQLite takes for the same: it knows only ASCII's cases.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
