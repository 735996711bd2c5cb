package replicat

import (
	"fmt"

	"strait/internal/conflict"
	"strait/internal/event"
	"strait/internal/trail"
)

// conflictLogBytes bounds the lines that wait for one commit. Further conflicts are only counted.
const conflictLogBytes = 16 << 20

// A conflictLog holds the open transaction's conflicts, which are logged only if it commits.
type conflictLog struct {
	lines           []conflictLine
	bytes, unlisted int
	// last is the latest change to have met one. A retry of it is no further conflict.
	last *trail.Entry
}

type conflictLine struct {
	text string
	// worrying says that the two sides may now differ.
	worrying bool
}

// noteConflict counts a step's conflict, if it has one. A refusal goes on to REPERROR.
func (w *worker) noteConflict(s *step, refusal error) {
	v, log := s.verdict, &w.conflicts
	if v.Conflict == "" {
		return
	}
	if refusal != nil && v.Action != conflict.Refuse {
		v.Account += ", which the target refuses"
	}
	line := conflictLine{
		text:     fmt.Sprintf("Conflict %s in table %s, key %s, at %s: %s.", v.Conflict, s.Table.Name, s.Table.DescribeKey(s.Locator()), w.Trail.Describe(s.At), v.Account),
		worrying: v.Tied || refusal != nil,
	}
	if log.last == s.Entry {
		if log.unlisted == 0 {
			log.lines[len(log.lines)-1] = line
		}
		return
	}
	w.tally.Of(s.Table).Conflicts++
	if log.last, log.bytes = s.Entry, log.bytes+len(line.text); log.bytes > conflictLogBytes {
		log.unlisted++
	} else {
		log.lines = append(log.lines, line)
	}
}

// flush is for after the commit.
func (c *conflictLog) flush(to event.Log) {
	for _, line := range c.lines {
		if line.worrying {
			to.Warn(event.Conflict, "%s", line.text)
		} else {
			to.Info(event.Conflict, "%s", line.text)
		}
	}
	if c.unlisted > 0 {
		to.Warn(event.Conflict, "The same transaction had %s more conflicts, which are counted and not listed.", withCommas(int64(c.unlisted)))
	}
	*c = conflictLog{}
}
