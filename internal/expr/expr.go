// Package expr is the expression language of WHERE, FILTER, COLMAP and TOKENS, which
// docs/reference/functions.md describes. Text is parsed once into an Expr, which is compiled for
// each table into a Program, which runs for each row.
package expr

import (
	"fmt"

	"strait/internal/change"
	"strait/internal/neutral"
)

// An Expr is a parsed expression. It is never modified, so goroutines may share it.
type Expr struct {
	text string
	root *syntax
}

// String returns the text that was parsed.
func (e *Expr) String() string { return e.text }

// Mentions reports whether the expression has a name that may stand for a column's.
func (e *Expr) Mentions(column string) bool { return e.root.mentions(column) }

// An Error is a mistake in an expression, found by Parse or by Compile.
type Error struct {
	// Offset counts the bytes of the text before the mistake.
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{offset, fmt.Sprintf(format, args...)}
}

// A Fault is an error about one record's data, to which REPERROR applies.
type Fault struct {
	// Number is the one that RAISEERROR gives. It is 0 in the faults of this package.
	Number int
	Err    error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// A Site is what expressions know of the group in which they run.
type Site struct {
	Source change.Database
	// ToNeutral is that of the source's neutral.Dialect. It is not asked about a column
	// that is Neutral already.
	ToNeutral func(change.Column) (neutral.Convert, error)
	Group     string
	// Env holds the variables of SETENV, which come before those of the process.
	Env map[string]string
}

// An Input is the record that a Program reads. Each image has a value, in the source's
// dialect, for every column of the table, or is empty, and then all of them are absent.
type Input struct {
	// Row is the image that a column's bare name reads. It is usually After, or Before for a delete.
	Row []change.Value
	// Before and After are what @BEFORE and @AFTER read.
	Before, After []change.Value
	// IsBefore says that Row is a before image, for BEFOREAFTERINDICATOR.
	IsBefore bool
	// Op is the operation on the source. KeyChanged marks an update of the key.
	Op         change.Op
	KeyChanged bool
	Attrs      change.Attrs
	// Header may be nil if the Program has no Facts.
	Header *Header
}

// Header is what @GETENV can ask about a record.
type Header struct {
	CSN    change.CSN
	XID    change.XID
	Serial change.Serial
	Time   change.Timestamp
	Seqno  uint32
	RBA    int64
	// First and Last give the record's place in its transaction.
	First, Last bool
	// Failure is set for an exceptions mapping.
	Failure *Failure
}

// A Failure is the error that sent a record to an exceptions mapping.
type Failure struct {
	Number                  int
	SQLState, Message, Type string
}

// Facts is a set of things beside the columns that a Program reads.
type Facts uint16

// The facts.
const (
	FactTime      Facts = 1 << iota // Header.Time
	FactCSN                         // Header.CSN
	FactXID                         // Header.XID
	FactPosition                    // Header.Serial, Seqno or RBA
	FactPlace                       // Header.First and Last
	FactFailure                     // Header.Failure
	FactOperation                   // Input.Op, KeyChanged or IsBefore
	FactTokens                      // Input.Attrs
	FactClock                       // the present time, or something else that differs from run to run
)

// An Image names one of an Input's rows.
type Image uint8

// The images.
const (
	RowImage Image = iota
	BeforeImage
	AfterImage
)

// A Use is a column that a Program reads.
type Use struct {
	Column int
	Image  Image
	// Tested says that the expression asks whether the column is there (@COLTEST with
	// MISSING or PRESENT, @PRESENT, @ABSENT), and so provides for its absence.
	// Read says that it takes the value, or asks whether that is NULL. Both may be set.
	Tested, Read bool
}

// A Truth is what a condition comes to.
type Truth uint8

// The truths. A condition that is NULL is False.
const (
	False Truth = iota
	True
	// Undecided means that the answer depends on a column that is absent.
	Undecided
)
