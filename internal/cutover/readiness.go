package cutover

import (
	"slices"

	"strait/internal/human"
	"strait/internal/preflight"
)

// Readiness is how a target stands to its source. Its JSON form is part of "strait cutover --json".
type Readiness struct {
	Lacks []Lack `json:"lacking,omitempty"`
	// Extras are triggers, grants and the like that only the target has.
	Extras []string `json:"only_on_target,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	// WayBack is nil if it was not checked.
	WayBack *WayBack `json:"way_back,omitempty"`
}

// NoteViews warns of the target's materialized views, as no refresh is replicated.
func (r *Readiness) NoteViews(target Inventory) {
	var names []string
	for _, o := range target.Objects {
		if o.Kind == MaterializedView && !o.Off {
			names = append(names, o.String())
		}
	}
	if names != nil {
		r.Notes = append(r.Notes, "These materialized views hold what they did when the target last refreshed them: "+human.Some(names)+".")
	}
}

// A WayBack says whether the target could be replicated to the source.
type WayBack struct {
	Possible bool      `json:"possible"`
	Problems []Barrier `json:"problems,omitempty"`
	// Consents are changes to the user's tables, and risks.
	Consents []string `json:"needs_consent,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Barrier comes with what removes it.
type Barrier struct {
	Text string `json:"text"`
	Fix  string `json:"fix"`
}

// WayBackFrom takes the findings of a survey with the ends swapped.
func WayBackFrom(report *preflight.Report) *WayBack {
	w := &WayBack{Possible: len(report.Problems) == 0}
	for _, p := range report.Problems {
		w.Problems = append(w.Problems, Barrier(p))
	}
	if w.Possible {
		w.Consents, w.Warnings = slices.Concat(report.Alterations, report.Risks), report.Warnings
	}
	return w
}
