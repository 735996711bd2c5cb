package verify

import (
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
)

const (
	reportVersion = 1
	// mostListed is how many of a table's differences are named. All are counted.
	mostListed = 100
)

// A Report is the outcome of a verification. Its JSON form is that of "strait verify --json",
// so fields may be added but not changed.
type Report struct {
	Version  int     `json:"version"`
	Replicat string  `json:"replicat"`
	Tables   []Table `json:"tables"`
	// Owed are source tables of which an unfinished repair has passed over changes.
	Owed []string `json:"owed,omitempty"`
	// RepairFailure says why a repair was rolled back.
	RepairFailure string `json:"repair_failure,omitempty"`
	// Revived says that Replicat had stopped on an error, and can now be started.
	Revived bool    `json:"revived,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Equal reports whether something was compared, and all of that is equal now.
// Only what the rules themselves put beyond comparison may have been left out.
func (r Report) Equal() bool {
	return len(r.Owed) == 0 && slices.ContainsFunc(r.Tables, func(t Table) bool { return t.Outcome != Omitted }) &&
		!slices.ContainsFunc(r.Tables, func(t Table) bool { return t.Outcome == Different || t.Outcome == Unverified })
}

// An Outcome is the verdict on a table.
type Outcome string

// The outcomes.
const (
	Equal     Outcome = "equal"
	Different Outcome = "different"
	Repaired  Outcome = "repaired" // it was different, and has since been found equal
	// Omitted is for a table whose rules do not say which rows it should have.
	Omitted Outcome = "omitted"
	// Unverified is for one that should have been compared, and could not be.
	Unverified Outcome = "unverified"
)

// A Table is the result for one of the target's tables, with its partitions.
type Table struct {
	Name    string   `json:"table"`
	Sources []string `json:"sources"`
	Outcome Outcome  `json:"outcome"`
	// Reason explains Omitted and Unverified, or what a repair leaves of Different.
	Reason string     `json:"reason,omitempty"`
	CSN    change.CSN `json:"csn,omitempty"`
	Counts
	Differences []Difference `json:"differences,omitempty"`
	// NotCompared names the columns and rows that were left out, and why.
	NotCompared []string `json:"not_compared,omitempty"`

	omissions int // how many of its parts are Omitted
}

// Counts are numbers of rows.
type Counts struct {
	// Rows is how many the target should have.
	Rows      int64 `json:"rows"`
	Missing   int64 `json:"missing"`
	Extra     int64 `json:"extra"`
	Differing int64 `json:"differing"`
	Unfit     int64 `json:"unfit"`
	// Others are those of a shared table that this Replicat does not account for.
	Others int64 `json:"others"`
}

// Wrong returns how many rows are not as they should be.
func (c Counts) Wrong() int64 { return c.Missing + c.Extra + c.Differing + c.Unfit }

// A Kind is a way in which a row is wrong.
type Kind string

// The kinds.
const (
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Differing Kind = "differing"
	Unfit     Kind = "unfit" // the rules cannot make a target's row of the source's
)

// A Difference is a wrong row.
type Difference struct {
	Kind Kind `json:"kind"`
	// Key has all the columns, where there is no key.
	Key Key `json:"key"`
	// Copies is set for more than one of the same row.
	Copies  int64    `json:"copies,omitempty"`
	Columns []string `json:"columns,omitempty"` // those that differ
	Reason  string   `json:"reason,omitempty"`  // why it is Unfit
}

// A Key names a row.
type Key []Field

// A Field is a column's value in its neutral form, or nil for NULL. Bytes that are no text are
// in hex after \x, and a long value is cut and ends in "...".
type Field struct {
	Column string  `json:"column"`
	Value  *string `json:"value"`
	number bool
}

// String gives the form (id=7, region="eu").
func (k Key) String() string {
	parts := make([]string, len(k))
	for i, f := range k {
		switch {
		case f.Value == nil:
			parts[i] = f.Column + "=NULL"
		case f.number:
			parts[i] = f.Column + "=" + *f.Value
		default:
			parts[i] = f.Column + "=" + strconv.Quote(*f.Value)
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// note counts a difference, and lists it if there is room.
func (t *Table) note(kind Kind, copies int64, describe func() Difference) {
	switch kind {
	case Missing:
		t.Missing += copies
	case Extra:
		t.Extra += copies
	case Differing:
		t.Differing += copies
	case Unfit:
		t.Unfit += copies
	}
	if t.Outcome = Different; len(t.Differences) < mostListed {
		d := describe()
		if d.Kind = kind; copies > 1 {
			d.Copies = copies
		}
		t.Differences = append(t.Differences, d)
	}
}

// gravity orders the outcomes of a table's parts, of which the gravest is the table's.
var gravity = []Outcome{Equal, Omitted, Repaired, Different, Unverified}

// absorb adds the result of a further partition, or of a further rule for the table.
func (t *Table) absorb(part Table) {
	if slices.Index(gravity, part.Outcome) > slices.Index(gravity, t.Outcome) {
		t.Outcome, t.Reason = part.Outcome, part.Reason
	}
	if part.Outcome == Omitted {
		t.omissions++
	}
	t.Sources, t.NotCompared = union(t.Sources, part.Sources), union(t.NotCompared, part.NotCompared)
	t.Counts = Counts{t.Rows + part.Rows, t.Missing + part.Missing, t.Extra + part.Extra, t.Differing + part.Differing, t.Unfit + part.Unfit, t.Others + part.Others}
	t.Differences = append(t.Differences, part.Differences[:min(len(part.Differences), mostListed-len(t.Differences))]...)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
