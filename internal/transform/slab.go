package transform

import (
	"slices"

	"strait/internal/change"
)

// Slabs start small, as a group may have thousands of quiet tables.
const (
	smallestSlab = 512
	largestSlab  = 16 << 10
)

// A slab gives rows their memory, with one allocation for many. It never reuses any.
type slab struct {
	free []byte // empty, with the room as its capacity
	size int
	// longest is the length of the longest recent row.
	longest int
	spare   []byte
}

// room returns an empty row to append to, which is then given to keep or forgotten.
func (s *slab) room() change.Row {
	if cap(s.free) <= s.longest {
		s.size = min(max(2*s.size, smallestSlab, 4*s.longest), largestSlab)
		s.free, s.longest = make([]byte, 0, s.size), s.longest/2
	}
	return s.free
}

func (s *slab) keep(row change.Row) change.Row {
	s.longest = min(max(s.longest, len(row)), largestSlab/4)
	if len(row) <= cap(s.free) { // otherwise append has given it memory of its own
		s.free = s.free[len(row):len(row)]
	}
	return slices.Clip(row)
}
