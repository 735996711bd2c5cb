// Package preflight collects what the checks before a first start find, so
// that the user hears of everything at once.
package preflight

import (
	"fmt"
	"slices"
	"strings"
)

// A Report holds the findings about both ends.
type Report struct {
	// Problems prevent a start.
	Problems []Problem
	// Alterations are changes to the user's tables, which need consent.
	Alterations []string
	// AltersTarget says that some of them are on the target.
	AltersTarget bool
	// Risks are promises that cannot be kept for some table, and need consent too.
	Risks    []string
	Warnings []string
	// LeftOut names, by kind, what the source has and the target will not get.
	LeftOut []Omission
}

// A Problem comes with the statement or setting that mends it.
type Problem struct{ Text, Fix string }

// An Omission lists objects of one kind.
type Omission struct {
	Kind  string
	Names []string
}

// Problem records one; the format and arguments say what is wrong.
func (r *Report) Problem(fix, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{fmt.Sprintf(format, args...), fix})
}

// Warn records something that the user should know but need not mend.
func (r *Report) Warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// LeaveOut records an object that will not be copied.
func (r *Report) LeaveOut(kind, name string) {
	for i := range r.LeftOut {
		if r.LeftOut[i].Kind == kind {
			r.LeftOut[i].Names = append(r.LeftOut[i].Names, name)
			return
		}
	}
	r.LeftOut = append(r.LeftOut, Omission{kind, []string{name}})
}

// These kinds are left out unless sequences are followed.
const (
	SequenceValues = "values that sequences reach after they are created"
	LoneSequences  = "free-standing sequences"
)

// Carry takes back that objects of a kind will not be copied.
func (r *Report) Carry(kind string) {
	r.LeftOut = slices.DeleteFunc(r.LeftOut, func(o Omission) bool { return o.Kind == kind })
}

// Err lists the problems with their fixes, or is nil when there are none.
func (r *Report) Err() error {
	if len(r.Problems) == 0 {
		return nil
	}
	var list strings.Builder
	for i, p := range r.Problems {
		fmt.Fprintf(&list, "\n\n%d. %s\n   Fix: %s", i+1, p.Text, p.Fix)
	}
	return fmt.Errorf("cannot start, and nothing was changed:%s", list.String())
}
