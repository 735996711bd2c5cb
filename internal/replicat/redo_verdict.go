package replicat

import (
	"fmt"
	"slices"

	"strait/internal/discard"
)

// overtaker says what has changed an entry's row since, if anything has.
func (v *rivals) overtaker(e *retryable) string {
	for _, key := range e.fears {
		if n := v.settled[discard.Retried][key]; n > e.Number {
			return fmt.Sprintf("entry %d, which has been retried", n)
		}
		if later := v.latest[key]; later.follows(e) {
			return "the transaction with CSN " + string(later.csn)
		}
	}
	return ""
}

func (p place) follows(e *retryable) bool {
	if e.doubt != "" { // its position means nothing; a serial of 0 is from before the oldest file's first transaction
		return p != place{} && (p.serial == 0 || p.serial >= e.place.serial)
	}
	return p.at.Compare(e.place.at) > 0
}

// A verdict is a lot's state, and whether it stays in it. An empty note leaves the file as it is.
type verdict struct {
	stays bool
	state discard.State
	note  string
}

func (r *redo) judge(l lot) verdict {
	if !slices.ContainsFunc(l, func(e *retryable) bool { return e.chosen }) {
		return verdict{stays: true}
	}
	state, doubt, holder := discard.Waiting, "", discard.Number(0)
	for _, e := range l {
		if by := r.overtaker(e); by != "" && len(l) == 1 {
			return verdict{true, discard.Overtaken, "its row has been changed since, by " + by}
		} else if by != "" {
			return verdict{true, discard.Overtaken, fmt.Sprintf("the row of entry %d, of its transaction, has been changed since, by %s", e.Number, by)}
		}
		for _, key := range e.fears {
			if n, found := r.held[key]; found && n < l[0].Number {
				holder = n
			}
			if n := r.settled[discard.Forgotten][key]; n > e.Number {
				doubt = fmt.Sprintf("entry %d, a later one for its row, has been forgotten, and may have been applied by hand", n)
			}
		}
		switch {
		case e.State == discard.Undone:
			state, doubt = discard.Undone, "it was retried before, and the target may or may not have that"
		case r.unread != nil && len(e.fears) > 0:
			doubt = "the trail cannot be searched for a later change to its row: " + r.unread.Error()
		case e.doubt != "":
			doubt = e.doubt + ", so a later change to its row would not be seen"
		case len(e.fears) > 0 && r.latest[rowKey{e.fears[0].lane, unseenRows, ""}].follows(e):
			doubt = "a cascade or a change of its table's key has followed, so a later change to its row would not be seen"
		}
	}
	switch {
	case holder != 0:
		return verdict{true, state, fmt.Sprintf("it is held back by entry %d, for the same row", holder)}
	case doubt != "" && !r.order.Unchecked:
		return verdict{true, state, doubt + ". To retry it all the same, add --yes"}
	}
	return verdict{state: state}
}

// hold keeps later entries behind a lot that stays. One that is overtaken will never go, and holds nothing.
func (v *rivals) hold(l lot) {
	for _, e := range l {
		if v.overtaker(e) != "" {
			continue
		}
		for _, key := range e.marks {
			if first, found := v.held[key]; !found || e.Number < first {
				v.held[key] = e.Number
			}
		}
	}
}
