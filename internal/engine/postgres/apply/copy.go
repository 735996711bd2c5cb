package apply

import (
	"context"
	"encoding/binary"
	"io"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

func (t *Target) copyIn(ctx context.Context, s boundSet) error {
	b := s.target
	tag, err := t.conn.PgConn().CopyFrom(ctx, &copyText{rows: s.Rows}, t.afterDue("COPY "+b.Name+" ("+list(b.all(), ", ", b.name)+") FROM STDIN"))
	if err != nil {
		return pgdb.Classify(err)
	}
	return s.check(tag.RowsAffected())
}

// copyText writes rows in COPY's text format as the server asks for them.
type copyText struct {
	rows         []change.Row
	buffer, text []byte // text is the part of buffer not yet read
}

func (c *copyText) Read(p []byte) (int, error) {
	if len(c.text) == 0 {
		if len(c.rows) == 0 {
			return 0, io.EOF
		}
		for c.buffer = c.buffer[:0]; len(c.rows) > 0 && (len(c.buffer) == 0 || len(c.buffer)+len(c.rows[0]) < len(p)*7/8); c.rows = c.rows[1:] {
			if err := c.add(c.rows[0]); err != nil {
				return 0, err
			}
		}
		c.text = c.buffer
	}
	n := copy(p, c.text)
	c.text = c.text[n:]
	return n, nil
}

func (c *copyText) add(row change.Row) error {
	text := c.buffer
	for len(row) > 0 {
		var v change.Value
		switch v, row = row.Next(); v.State {
		case change.Absent:
			return errAbsent
		case change.Null:
			text = append(text, `\N`...)
		default:
			text = appendEscaped(text, v.Data)
		}
		text = append(text, '\t')
	}
	text[len(text)-1], c.buffer = '\n', text
	return nil
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendEscaped(text, value []byte) []byte {
	start := 0
	for i := plainPrefix(value); i < len(value); i++ {
		if escape := copyEscapes[value[i]]; escape != 0 {
			text, start = append(append(text, value[start:i]...), '\\', escape), i+1
		}
	}
	return append(text, value[start:]...)
}

// plainPrefix passes over words of eight bytes that hold no backslash, and nothing below a space.
func plainPrefix(value []byte) (n int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(value); n += 8 {
		word := binary.LittleEndian.Uint64(value[n:])
		// Subtracting borrows from the top bit of just those bytes that are too small.
		if other := word ^ '\\'*ones; ((word-' '*ones)&^word|(other-ones)&^other)&tops != 0 {
			break
		}
	}
	return n
}
