package apply

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// A statement is SQL in the making, with its values written into it. Its first failure
// stays in err, so that building need not be checked step by step.
type statement struct {
	target *Target
	on     *relation
	sql    []byte
	// want is how many rows it must find.
	want int64
	// spilled are pieces of large values, which go ahead of it into user variables.
	spilled [][]byte
	// setting holds for this statement alone.
	setting string
	// enumErrors are the columns that it gives an ENUM's error value.
	enumErrors []string
	err        error
}

func (t *Target) newStatement(on *relation, want int, text ...string) *statement {
	return (&statement{target: t, on: on, want: int64(want)}).add(text...)
}

func (s *statement) add(text ...string) *statement {
	for _, part := range text {
		s.sql = append(s.sql, part...)
	}
	return s
}

// separate adds a separator before every item but the first.
func (s *statement) separate(i int, separator string) {
	if i > 0 {
		s.add(separator)
	}
}

func (s *statement) fail(c *column, err error) {
	if s.err == nil {
		s.err = fmt.Errorf("column %s: %w", c.Name, err)
	}
}

func (s *statement) checkSize(size int) {
	const framing = 256 // the packet's header, and what appendTo adds
	if size+framing > s.target.facts.MaxPacket && s.err == nil {
		s.err = s.target.tooLarge("it takes %d bytes at once", size+framing)
	}
}

func (t *Target) tooLarge(format string, size int) error {
	return refusal(packetTooLarge, adapt.PastLimit,
		fmt.Errorf(format+", and the target's max_allowed_packet is %d. Raise that, with SET GLOBAL and in the server's option file", size, t.facts.MaxPacket))
}

// laxMode lets an ENUM take its error value. Whatever else it lets through draws a warning, which is refused.
var laxMode = "sql_mode = " + mydb.Literal(strings.TrimPrefix(mydb.SQLMode, "STRICT_ALL_TABLES,"))

// appendTo finishes the statement.
func (s *statement) appendTo(dst []byte) []byte {
	switch {
	case s.setting == "":
		return append(dst, s.sql...)
	case s.target.facts.IsMariaDB():
		return fmt.Appendf(dst, "SET STATEMENT %s FOR %s", s.setting, s.sql)
	}
	verb, rest, _ := bytes.Cut(s.sql, []byte(" "))
	return fmt.Appendf(dst, "%s /*+ SET_VAR(%s) */ %s", verb, s.setting, rest)
}

// appendQuoted writes any bytes as a string. The connection's character set is UTF-8,
// in which no character has a quote or a backslash among its bytes.
func appendQuoted(dst, data []byte) []byte {
	dst = append(dst, '\'')
	if bytes.IndexByte(data, '\'') < 0 && bytes.IndexByte(data, '\\') < 0 {
		return append(append(dst, data...), '\'')
	}
	for _, b := range data {
		if b == '\'' || b == '\\' {
			dst = append(dst, b)
		}
		dst = append(dst, b)
	}
	return append(dst, '\'')
}

func pieceName(i int) string { return "@strait_piece" + strconv.Itoa(i) }

// text writes bytes as a string in a character set, or in "binary". A value that would make
// the statement too long is spilled, so only its own size counts against the server's limit.
func (s *statement) text(c *column, charset string, data []byte) {
	if charset == "utf8mb3" { // which MySQL would warn of
		charset = "utf8mb4"
	}
	piece := 2 * s.target.packetBytes()
	if len(data) <= longestKey || len(s.sql)+len(data) <= piece {
		s.add("_", charset)
		s.sql = appendQuoted(s.sql, data)
		return
	}
	if len(data) > s.target.facts.MaxPacket {
		s.fail(c, s.target.tooLarge("the value has %d bytes", len(data)))
	}
	var names []string
	for part := range slices.Chunk(data, piece) {
		names, s.spilled = append(names, pieceName(len(s.spilled))), append(s.spilled, part)
	}
	s.add("CONVERT(CONCAT(", strings.Join(names, ","), ") USING ", charset, ")")
}

// query runs a statement that returns rows.
func (s *statement) query(ctx context.Context) (rows [][]change.Value, err error) {
	if s.checkSize(len(s.sql)); s.err != nil {
		return nil, s.err
	}
	conn := s.target.conn
	err = s.target.withSpilled(ctx, s, func() error {
		results, err := conn.SQL().QueryContext(ctx, s.target.afterDue(string(s.sql)))
		if err == nil {
			rows, err = readValues(results)
		}
		return conn.Failed(ctx, err)
	})
	return rows, err
}

// readValues returns the rows of all the results.
func readValues(results *sql.Rows) (rows [][]change.Value, err error) {
	defer results.Close()
	for more := true; more; more = results.NextResultSet() {
		if rows, err = appendValues(rows, results); err != nil {
			return nil, err
		}
	}
	return rows, results.Err()
}

func appendValues(rows [][]change.Value, results *sql.Rows) ([][]change.Value, error) {
	names, err := results.Columns()
	if err != nil {
		return nil, err
	}
	fields, into := make([]sql.Null[[]byte], len(names)), make([]any, len(names))
	for i := range fields {
		into[i] = &fields[i]
	}
	for results.Next() {
		if err := results.Scan(into...); err != nil {
			return nil, err
		}
		row := make([]change.Value, len(fields))
		for i, field := range fields {
			if row[i].State = change.Null; field.Valid {
				row[i] = change.Value{State: change.Present, Data: field.V}
			}
		}
		rows = append(rows, row)
	}
	return rows, results.Err()
}
