package adapt

import (
	"errors"
	"fmt"
	"slices"

	"strait/internal/preflight"
)

// A MismatchError is a target table that cannot take its source's changes. It stops a
// Replicat, and in a survey it is one problem among others.
type MismatchError struct{ problem, fix string }

// Mismatch takes a problem that can follow "The", and what mends it.
func Mismatch(problem, fix string) *MismatchError { return &MismatchError{problem, fix} }

func (e *MismatchError) Error() string { return e.problem + "; to mend that: " + e.fix }

// Report adds it to a survey's problems, unless it is among them.
func (e *MismatchError) Report(to *preflight.Report) {
	text := "The " + e.problem + "."
	if !slices.ContainsFunc(to.Problems, func(p preflight.Problem) bool { return p.Text == text }) {
		to.Problem(e.fix, "%s", text)
	}
}

// SurveyMismatch reports an error that is a mismatch, and returns any other.
func SurveyMismatch(report *preflight.Report, err error) error {
	if m, mismatched := errors.AsType[*MismatchError](err); mismatched {
		m.Report(report)
		return nil
	}
	return err
}

// Occupied refuses to load a table that has rows of another origin. Emptying is the statement that removes them.
func Occupied(table, emptying string) *MismatchError {
	return Mismatch("target table "+table+" already holds rows, which a load would mix with the source's",
		emptying+"; or leave the table out, or use --no-load if it is a copy of the source's as it is now")
}

// OrFireTriggers follows the statements that keep triggers from firing, where only dropping them does.
const OrFireTriggers = "or, to let triggers fire, add DBOPTIONS NOSUPPRESSTRIGGERS to Replicat's parameter file"

// Triggered refuses a table whose triggers stay on. Drops are the statements that remove them.
func Triggered(table, drops string) *MismatchError {
	return Mismatch("target table "+table+" has triggers, which would repeat what the source's did, and which Strait cannot switch off",
		drops+OrFireTriggers+". The first strait sync writes that file, so drop them for that run, and create them again afterwards")
}

// OrCreateTables adds a remedy to the error of a missing table, for a Replicat that creates none.
func OrCreateTables(missing error) error {
	return fmt.Errorf("%w; or add CREATETABLES to the parameter file, and go back with ALTER REPLICAT to the table's definition, earlier in the trail", missing)
}
