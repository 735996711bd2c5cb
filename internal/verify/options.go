// Package verify compares a source and a target at the same CSN, through the TABLE and MAP
// statements, and mends the rows that differ. docs/reference/verify.md describes the method.
package verify

import (
	"time"

	"strait/internal/mapping"
)

// DefaultPatience is Options.Patience if that is zero.
const DefaultPatience = time.Minute

// Options are the caller's choices. The zero value compares everything, and changes nothing.
type Options struct {
	// Tables, if set, narrows the work to the source's tables that match.
	Tables []mapping.Pattern
	Repair bool
	// Patience is how long to wait for something that shows no progress, such as a snapshot or a load.
	Patience time.Duration
	// Progress, if set, is called twice a second, by one goroutine.
	Progress func(Progress)
}

// Progress says what a verification is doing.
type Progress struct {
	// Waiting says what for. While it is empty, rows are being read.
	Waiting            string
	Repairing          bool
	Tables, TablesDone int
	// RowsEstimated comes from the source's statistics, and may be too low.
	Rows, RowsEstimated int64
}
