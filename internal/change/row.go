package change

import (
	"bytes"
	"encoding/binary"
)

// A State tells a value from NULL, and both from a column that was not sent.
type State uint8

// The states. An absent column keeps whatever the target holds.
const (
	Absent State = iota
	Null
	Present
)

// A Value is one column of a row, in the source's exact text form.
type Value struct {
	State State
	Data  []byte
}

// Text returns a present value.
func Text(s string) Value { return Value{Present, []byte(s)} }

// Equal reports whether two values have the same state and the same bytes.
func (v Value) Equal(other Value) bool {
	return v.State == other.State && bytes.Equal(v.Data, other.Data)
}

// A Row holds a value for each column of its table, packed as in the trail so
// that rows pass from the log to the target without being taken apart. Each
// value is a varint (0 absent, 1 NULL, otherwise length+2) and then its bytes.
type Row []byte

// NewRow packs values.
func NewRow(values ...Value) Row {
	var r Row
	for _, v := range values {
		r = r.Append(v)
	}
	return r
}

// Append adds v as the next column.
func (r Row) Append(v Value) Row {
	if v.State != Present {
		return append(r, byte(v.State))
	}
	return append(binary.AppendUvarint(r, uint64(len(v.Data))+uint64(Present)), v.Data...)
}

// Next splits off the first value, which borrows r's memory. The row must be
// valid and not empty.
func (r Row) Next() (Value, Row) {
	tag, n := uint64(r[0]), 1
	if tag >= 0x80 {
		tag, n = binary.Uvarint(r)
	}
	if tag < uint64(Present) {
		return Value{State: State(tag)}, r[n:]
	}
	end := n + int(tag) - int(Present)
	return Value{Present, r[n:end:end]}, r[end:]
}

// Values unpacks r into scratch, which it overwrites.
func (r Row) Values(scratch []Value) []Value {
	scratch = scratch[:0]
	for len(r) > 0 {
		var v Value
		v, r = r.Next()
		scratch = append(scratch, v)
	}
	return scratch
}

// Valid reports whether r is exactly the given number of well-formed values.
func (r Row) Valid(columns int) bool {
	for ; len(r) > 0; columns-- {
		tag, n := binary.Uvarint(r)
		size := max(tag, uint64(Present)) - uint64(Present)
		if n <= 0 || size > uint64(len(r)-n) {
			return false
		}
		r = r[n+int(size):]
	}
	return columns == 0
}

// Complete reports whether no column is absent.
func (r Row) Complete() bool {
	for len(r) > 0 {
		var v Value
		if v, r = r.Next(); v.State == Absent {
			return false
		}
	}
	return true
}

// Over returns r with its absent columns taken from older, which may be empty.
// The result is r itself when there is nothing to take.
func (r Row) Over(older Row) Row {
	if len(older) == 0 || r.Complete() {
		return r
	}
	merged := make(Row, 0, len(r)+len(older))
	for len(r) > 0 {
		var v, old Value
		v, r = r.Next()
		old, older = older.Next()
		if v.State == Absent {
			v = old
		}
		merged = merged.Append(v)
	}
	return merged
}

// AppendKey appends the given columns, in ascending order, to dst. Two keys are
// equal only if every column is: lengths keep ('ab','c') from ('a','bc').
func (r Row) AppendKey(dst []byte, columns []int) []byte {
	for i := 0; len(columns) > 0; i++ {
		_, rest := r.Next()
		if i == columns[0] {
			dst = append(dst, r[:len(r)-len(rest)]...)
			columns = columns[1:]
		}
		r = rest
	}
	return dst
}

// AppendShape appends one byte for each column: 1 if it was sent, else 0.
func (r Row) AppendShape(dst []byte) []byte {
	for len(r) > 0 {
		var v Value
		v, r = r.Next()
		dst = append(dst, byte(min(v.State, Null)))
	}
	return dst
}
