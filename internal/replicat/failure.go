package replicat

import (
	"errors"
	"fmt"
	"strconv"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// recordError ties a target's error to the record that met it.
type recordError struct {
	entry trail.Entry
	err   error
	// response is the rule that has been found for it, if it has come before them.
	response mapping.ErrorRule
}

// isRuling reports whether the rules have seen an error, so that no other method would avoid it.
func isRuling(err error) bool {
	failure, ok := errors.AsType[*recordError](err)
	return ok && failure.response.Action != ""
}

// describe completes "cannot ..." for a record.
func describe(e *trail.Entry) string {
	if e.Op == change.OpAlter {
		return "apply " + e.String()
	}
	what := "apply " + e.Op.String()
	if e.Table != nil {
		what += " to table " + e.Table.Name.String()
	}
	if e.Op.ChangesRow() {
		what += ", key " + e.Table.DescribeKey(e.Locator())
	}
	return what
}

func (e *recordError) Error() string { return e.err.Error() }
func (e *recordError) Unwrap() error { return e.err }

// explain words the error that stops Replicat, given the first record and the
// CSN of the transaction that failed.
func (w *worker) explain(err error, first *trail.Entry, csn change.CSN) error {
	what, at, row := "commit the transaction", first.At, ""
	failure, _ := errors.AsType[*recordError](err)
	if failure != nil {
		e := &failure.entry
		if what, at = describe(e), e.At; e.Op.ChangesRow() {
			row = e.String()
		}
	}
	part := "none"
	if w.applied.Beyond > 0 {
		part = "the first " + withCommas(w.applied.Beyond) + " records"
	}
	err = fmt.Errorf("cannot %s, CSN %s, %s: %w. Every earlier transaction is applied, and %s of this one. "+
		"Mend the target and start again", what, csn, w.Trail.Describe(at), err, part)
	if failure != nil && failure.entry.Table != nil && failure.entry.Op <= change.OpTruncate {
		err = &tableFailure{err, failure.entry.Table}
	}
	return &control.RecordError{Err: err, Row: row, File: w.Trail.File(at.Seqno), RBA: at.RBA}
}

func withCommas(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
