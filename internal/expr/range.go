package expr

import (
	"bytes"

	"strait/internal/change"
)

const mostRanges = 1_000_000

func rangeOf(call *syntax) (n, total int64, err *Error) {
	if total, err = checkCount(call, call.args[1], mostRanges); err == nil {
		n, err = checkCount(call, call.args[0], total)
	}
	return n, total, err
}

func checkRange(call *syntax) *Error {
	for _, arg := range call.args[2:] {
		if !arg.isColumn() {
			return errorAt(arg.start, "after its two numbers, @RANGE takes only columns")
		}
	}
	_, _, err := rangeOf(call)
	return err
}

// inRange must never change its hash: rows would move between groups that are at different positions.
func (c *compiler) inRange(call *syntax) node {
	var parts []evaluator[[]byte]
	for _, arg := range call.args[2:] {
		parts = append(parts, c.asHashed(c.compile(arg)))
	}
	if len(parts) == 0 {
		for _, i := range identifying(c.table) {
			parts = append(parts, c.asHashed(c.read(call, Use{Column: i})))
		}
	}
	n, total, _ := rangeOf(call)
	return truthNode(func() (bool, change.State) {
		h := fnvOffset
		for _, part := range parts {
			switch data, state := part(); state {
			case change.Absent:
				return false, state
			case change.Null:
				h = h.add(0xFE)
			default:
				for _, b := range data {
					h = h.add(b)
				}
				h = h.add(0xFF)
			}
		}
		return h.mixed()%uint64(total) == uint64(n-1), change.Present
	})
}

// identifying returns the key, or every column of a table that has none.
func identifying(table *change.Table) (columns []int) {
	if len(table.Key) > 0 {
		return table.Key
	}
	for i := range table.Columns {
		columns = append(columns, i)
	}
	return columns
}

// asHashed drops what engines spell differently: 1.50 is 1.5, true is 1, and 12:00:00.000 is 12:00:00.
func (c *compiler) asHashed(n node) evaluator[[]byte] {
	switch class := n.class(); {
	case class == numberClass && !n.is(change.Integer):
		return c.asNeutral(numberNode(false, c.asTrimmed(n)))
	case class == momentClass || class == clockClass:
		return func() ([]byte, change.State) {
			data, state := n.text()
			if bytes.IndexByte(data, '.') >= 0 {
				data = bytes.TrimSuffix(bytes.TrimRight(data, "0"), []byte("."))
			}
			return data, state
		}
	}
	return c.asNeutral(n)
}

// A hash is 64-bit FNV-1a.
type hash uint64

const fnvOffset hash = 0xcbf29ce484222325

func (h hash) add(b byte) hash { return (h ^ hash(b)) * 0x100000001b3 }

// mixed applies SplitMix64's finalizer, without which the low bits would follow a pattern in the keys.
func (h hash) mixed() uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return uint64(h ^ h>>31)
}
