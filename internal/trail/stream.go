package trail

import (
	"encoding/binary"
	"errors"
	"fmt"

	"strait/internal/change"
)

// A stream carries entries outside a file. Each of its items is a four-byte length and the
// body of a frame. Records refer to table definitions by number, counting from 1.
const (
	itemHead = 4
	// itemForget starts the numbering of definitions again.
	itemForget = 0x84
	// mostDefined bounds the bytes of the definitions that a stream's two ends remember.
	mostDefined = 16 << 20
	// largestDefinition is a hundred times that of a table with 1,600 columns.
	largestDefinition = 16 << 20
)

// An Encoder turns entries into a stream. The zero Encoder is ready.
type Encoder struct {
	tables  map[*change.Table]RBA
	defined int
}

// Append adds an entry, after its table's definition if that is new.
func (enc *Encoder) Append(dst []byte, e *Entry) []byte {
	number, known := enc.tables[e.Table]
	if !known && e.Table != nil {
		dst, number = enc.define(dst, e.Table)
	}
	head := len(dst)
	dst = appendEntry(append(dst, 0, 0, 0, 0), e, number)
	binary.LittleEndian.PutUint32(dst[head:], uint32(len(dst)-head-itemHead))
	return dst
}

func (enc *Encoder) define(dst []byte, t *change.Table) ([]byte, RBA) {
	if enc.tables == nil || enc.defined >= mostDefined {
		enc.tables, enc.defined = map[*change.Table]RBA{}, 0
		dst = appendItem(dst, []byte{itemForget})
	}
	body := jsonFrame(frameTable, t)[frameHead:]
	enc.defined += len(body)
	enc.tables[t] = RBA(len(enc.tables) + 1)
	return appendItem(dst, body), enc.tables[t]
}

func appendItem(dst, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(body))), body...)
}

// ErrMalformed means that bytes are not a stream of entries.
var ErrMalformed = errors.New("the stream of records is malformed")

// A Decoder takes a stream apart. The zero Decoder is ready.
type Decoder struct {
	tables  []*change.Table
	defined int
	partial []byte // the start of an item; it grows only as its bytes arrive
	entry   Entry
}

// Feed takes the stream's next bytes, which may end anywhere, and gives each entry that
// they complete to use. The entry and its rows are good only during that call.
func (d *Decoder) Feed(data []byte, use func(*Entry) error) error {
	for len(data) > 0 {
		if len(d.partial) == 0 && len(data) >= itemHead {
			if end := itemHead + int(binary.LittleEndian.Uint32(data)); end <= len(data) {
				if err := d.item(data[itemHead:end], use); err != nil {
					return err
				}
				data = data[end:]
				continue
			}
		}
		var err error
		if data, err = d.gather(data, use); err != nil {
			return err
		}
	}
	return nil
}

// Pending returns how many bytes of an unfinished item are held.
func (d *Decoder) Pending() int { return len(d.partial) }

// gather adds to an item that comes in pieces, and returns the bytes that are not its.
func (d *Decoder) gather(data []byte, use func(*Entry) error) (rest []byte, err error) {
	take := func(upTo int) bool {
		n := min(max(upTo-len(d.partial), 0), len(data))
		d.partial, data = append(d.partial, data[:n]...), data[n:]
		return len(d.partial) >= upTo
	}
	if !take(itemHead + 1) {
		return nil, nil
	}
	length, most := int(binary.LittleEndian.Uint32(d.partial)), maxBody+markSlot
	if d.partial[itemHead] >= frameHeader {
		most = largestDefinition
	}
	if length == 0 || length > most {
		return nil, fmt.Errorf("%w: an item has %d bytes, and the limit is %d", ErrMalformed, length, most)
	}
	if !take(itemHead + length) {
		return nil, nil
	}
	err = d.item(d.partial[itemHead:], use)
	if d.partial = d.partial[:0]; cap(d.partial) > 8*writeBehind {
		d.partial, d.entry = nil, Entry{} // one huge row must not keep its memory for good
	}
	return data, err
}

func (d *Decoder) item(body []byte, use func(*Entry) error) error {
	switch {
	case len(body) == 0:
		return fmt.Errorf("%w: an item is empty", ErrMalformed)
	case body[0] == itemForget:
		d.tables, d.defined = nil, 0
		return nil
	case body[0] == frameTable:
		t := decodeTable(body)
		if t == nil || d.defined >= mostDefined {
			return fmt.Errorf("%w: %s, or one too many", ErrMalformed, unreadableTable)
		}
		d.tables, d.defined = append(d.tables, t), d.defined+len(body)
		return nil
	}
	number, ok := decodeRecord(body, &d.entry)
	if ok = ok && uint64(number) <= uint64(len(d.tables)); ok && number > 0 {
		d.entry.Table = d.tables[number-1]
	}
	if !ok || !wellFormed(&d.entry.Record) {
		return fmt.Errorf("%w: %s", ErrMalformed, malformedRecord)
	}
	return use(&d.entry)
}
