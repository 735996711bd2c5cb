package extract

import (
	"strait/internal/change"
	"strait/internal/event"
)

func (s *sink) IgnoresReplicates() bool { return s.IgnoreReplicates }

func (s *sink) LeaveOut() { s.leftOut = true }

// noteEcho says, once in a run, that a Replicat's change was left out.
func (s *sink) noteEcho(r *change.Record) {
	s.echoNoted.Do(func() {
		s.Log.Warn(event.Echo, "Leaving out changes that a Replicat made, first to %s. To pass them on, use GETREPLICATES.", r.Table.Name)
	})
}
