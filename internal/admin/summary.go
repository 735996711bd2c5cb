package admin

import (
	"maps"
	"slices"

	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// A summary counts the changes in a stretch of a trail. Markers do not count.
type summary struct {
	transactions int
	rows         map[string]int // by table
	gap          bool           // the trail lacks some of the stretch
	err          error          // why the count is incomplete
}

func (s summary) empty() bool { return s.transactions == 0 && !s.gap && s.err == nil }

// resumed returns a checkpoint with its place in a trail that may have been sent again.
// If that cannot be found it stays as it is, so that a group can be moved off a damaged trail.
func resumed(t trail.Trail, at trail.Commit) trail.Commit {
	if now, err := t.Resume(at); err == nil {
		return now
	}
	return at
}

// summarize counts the transactions after from, up to and including the serial.
func summarize(t trail.Trail, from trail.Commit, through change.Serial) summary {
	s := summary{rows: map[string]int{}}
	if through <= from.Serial {
		return s
	}
	if from.End == (trail.Position{}) && from.Serial > 0 {
		from, _ = t.After(from) // the scan meets an error
	}
	from = resumed(t, from)
	open := map[*change.Table]int{}
	s.err = t.Scan(from.End, func(e *trail.Entry) {
		if e.First {
			clear(open)
			s.gap = s.gap || e.Serial-e.Passed > from.Serial+1
		}
		if e.Op.ChangesRow() || e.Op == change.OpTruncate {
			open[e.Table]++
		}
	}, func(done trail.Transaction) bool {
		if done.Serial <= from.Serial || done.Serial > through { // a copy may repeat transactions, and pass over others
			return done.Serial < through
		}
		from.Serial = done.Serial
		for table, rows := range open {
			s.rows[table.Name.String()] += rows
		}
		s.transactions += min(len(open), 1)
		return done.Serial < through
	})
	return s
}

func (o Operator) saySummary(verb string, s summary, consequence string) {
	if s.empty() {
		o.say("This %s no changes.", verb)
		return
	}
	o.say("This %s %s, %s:", verb, human.Count(s.transactions, "transaction"), consequence)
	for _, table := range slices.Sorted(maps.Keys(s.rows)) {
		o.say("    %-40s %s", table, human.Count(s.rows[table], "row"))
	}
	if s.gap {
		o.say("    and the transactions that are missing from the trail")
	}
	if s.err != nil {
		o.say("    and whatever more cannot be read: %v", s.err)
	}
}

// warnOfGap says so if a trail begins after the CSN to apply from, as when a load
// was taken before capture began. It says nothing where it cannot tell.
func (o Operator) warnOfGap(h home.Home, path string, csn change.CSN) {
	_, writer, _ := Writer(h, path)
	source, first := writer.Source, writer.Begin
	if header, err := h.Trail(path).Header(); err == nil {
		source, first = header.Database, ""
		_ = h.Trail(path).Scan(trail.Position{}, nil, func(t trail.Transaction) bool { first = t.CSN; return false }) // it may be purged
	}
	if first == "" {
		return
	}
	if order, err := engine.CompareCSN(source, first, csn); err == nil && order > 0 {
		o.say("WARNING: Trail %s begins at CSN %s, so any changes between %s and there are not in it. "+
			"If that is a load's CSN, load again while the Extract is capturing.", path, first, csn)
	}
}

// describeMove says what moving a Replicat skips or repeats.
func (o Operator) describeMove(g group.Group, from, to replicat.Checkpoint) {
	old, next := g.Home.Trail(from.Trail), g.Home.Trail(to.Trail)
	const never = "which will never be applied"
	o.say("%s moves from %s to %s.", g, old.Describe(from.At.End), next.Describe(to.At.End))
	switch {
	case from.Trail != to.Trail || from.TrailID != "" && from.TrailID != to.TrailID:
		if mark, err := old.Mark(); err == nil && from.Trail != to.Trail {
			o.saySummary("leaves behind", summarize(old, from.At, mark.Commit.Serial), never)
		}
		o.say("That is another trail, so Strait cannot tell which of its changes the target already has.")
	case to.At.Serial >= from.At.Serial:
		o.saySummary("skips", summarize(old, from.At, to.At.Serial), never)
	case from.Claimed:
		o.saySummary("repeats", summarize(old, to.At, from.At.Serial), "which the checkpoint has already passed")
	default:
		o.saySummary("adds", summarize(old, to.At, from.At.Serial), "as the group has not applied anything yet")
	}
	o.describeRest(from, to)
}

// describeRest says what a move leaves half done, and what it is yet to skip.
func (o Operator) describeRest(from, to replicat.Checkpoint) {
	switch {
	case to.At.Beyond > 0:
		o.say("The first %d records of the next transaction are committed already, and will not be applied again.", to.At.Beyond)
	case from.At.Beyond > 0:
		o.say("The first %d records of the transaction at the old position are committed already. Applying it again would repeat them.", from.At.Beyond)
	}
	if to.Skip != (replicat.Skip{}) {
		o.say("The trail has not reached that point yet. Any %s that arrive later are skipped too.", to.Skip)
	}
}
