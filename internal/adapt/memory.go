package adapt

import (
	"slices"

	"strait/internal/change"
)

// blockSize is how much memory converted rows are given at a time.
const blockSize = 64 << 10

// scratch is one connection's memory for converting.
type scratch struct {
	// steps hold one value after each step of its conversion.
	steps [4][]byte
	// free is what is left of a block. Blocks are never reused, so a target may keep rows.
	free change.Row
}

// room returns an empty row that will probably hold the conversion of one of this size.
func (s *scratch) room(size int) change.Row {
	if size += size/2 + 16; cap(s.free) < size {
		s.free = make(change.Row, 0, max(size, blockSize))
	}
	return s.free
}

// keep takes a row that was built from room out of the free memory.
func (s *scratch) keep(row change.Row) change.Row {
	if s.free = row[len(row):]; cap(row) > blockSize {
		s.free = nil // or it would hold on to a huge row
	}
	return slices.Clip(row)
}

// release lets go of what one huge value made large.
func (s *scratch) release() {
	for i, step := range s.steps {
		if cap(step) > blockSize {
			s.steps[i] = nil
		}
	}
}

// copyOnWrite is a caller's slice until one of its items is replaced.
type copyOnWrite[T any] struct {
	items  []T
	copied bool
}

func (c *copyOnWrite[T]) set(i int, item T) {
	if !c.copied {
		c.items, c.copied = slices.Clone(c.items), true
	}
	c.items[i] = item
}
