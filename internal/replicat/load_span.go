package replicat

import (
	"strait/internal/change"
	"strait/internal/trail"
)

// A LoadSpan has the transactions that began and ended the latest load. Each is saved before it is committed.
type LoadSpan struct {
	Begun change.Serial `json:"begun,omitempty"`
	Done  change.Serial `json:"done,omitempty"`
}

// Covers reports whether some table may be waiting for its rows, just after a transaction.
func (s LoadSpan) Covers(applied change.Serial) bool { return s.Begun > s.Done || applied < s.Done }

// noteSchemaChange comes before a record is applied for which Op.ChangesSchema holds.
func (r *Replicat) noteSchemaChange(e *trail.Entry) error {
	if e.Op == change.OpSequences {
		return nil
	}
	r.gate.redefinitions.Add(1)
	if e.Op == change.OpAlter {
		if a, err := e.Alteration(); err != nil || !a.Stale {
			return err
		}
	}
	switch span := r.checkpoint().Load; {
	case e.Op == change.OpLoadDone && e.Serial > span.Done:
		return r.save(func(c *Checkpoint) { c.Load.Done = e.Serial })
	case e.Serial > span.Done && span.Begun <= span.Done:
		return r.save(func(c *Checkpoint) { c.Load.Begun = e.Serial })
	}
	return nil
}
