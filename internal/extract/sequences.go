package extract

import (
	"context"

	"strait/internal/change"
	"strait/internal/mapping"
)

// A Sequencer is the part of a Source that reads sequences, and tables' own numbering.
type Sequencer interface {
	// Counters returns the chosen ones as they are now, less any that a change to its definition keeps
	// out of reach. It need not offer one that the patterns cover neither by its name nor by a table's.
	// It is called where Inspect is.
	Counters(ctx context.Context, patterns []mapping.Pattern, choose Chooser) ([]change.Counter, []Denied, error)
}

// A Chooser judges a counter by its names, and takes out the columns that do not matter.
type Chooser func(*change.Counter) bool

// Denied is a sequence that the user may not read, with the statements that allow it.
type Denied struct {
	Sequence change.TableName
	Grant    string
}
