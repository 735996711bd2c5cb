package extract

import (
	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/spool"
)

// sink puts one stream's transactions into the trail.
type sink struct {
	*Extract
	unloaded   map[change.TableName]bool // families whose changes are left out
	skipBefore change.Timestamp
	spools     *spool.Dir
	tally      control.Tally
	token      string // of the open transaction's marker
	leftOut    bool   // the open transaction is not to be captured
	echo       bool   // because it is a Replicat's
}

func (x *Extract) newSink(unloaded map[change.TableName]bool) *sink {
	x.saving.Lock()
	defer x.saving.Unlock()
	spools := spool.In(x.SpoolDir)
	if x.Trail.Encrypts() {
		spools.Encrypt()
	}
	return &sink{Extract: x, unloaded: unloaded, skipBefore: x.checkpoint.SkipBefore, spools: spools}
}

// wanted reports whether a transaction's time is past the one to begin at.
func (s *sink) wanted(time change.Timestamp) bool {
	if s.skipBefore != 0 && time >= s.skipBefore {
		s.skipBefore = 0
		s.passedSkip.Store(true)
	}
	return s.skipBefore == 0
}

func (s *sink) Append(r *change.Record, xid change.XID) error {
	if leftOut, err := s.leavesOut(r); leftOut {
		return err
	}
	if !s.wanted(r.Time) || s.unloaded != nil && s.unloaded[r.Table.Family()] {
		return nil
	}
	r, err := s.shape(r, xid)
	if r == nil {
		return err
	}
	s.tally.Add(r)
	return s.writer.Append(r, xid)
}

func (s *sink) Marker(token string, time change.Timestamp) error {
	if time == 0 {
		time = s.writer.Committed().Time // no news of the source's clock
	}
	if s.wanted(time); s.rollSoon.Swap(false) {
		s.writer.RollSoon()
	}
	s.token = token
	for _, table := range s.markers.takeNews() {
		if err := s.Append(&change.Record{Op: change.OpMarker, Time: time, Table: table}, 0); err != nil {
			return err
		}
	}
	return s.writer.Append(&change.Record{Op: change.OpMarker, Time: time}, 0)
}

func (s *sink) NeedsTime() bool { return s.skipBefore != 0 || s.evaluates }

func (s *sink) Date(time change.Timestamp) { s.writer.Date(time) }

func (s *sink) Commit(csn change.CSN) error {
	s.leftOut, s.echo = false, false
	if err := s.writer.Commit(csn); err != nil {
		return err
	}
	if s.token != "" {
		s.markers.written(s.token, s.writer.Committed().Serial)
		s.token = ""
		s.flush()
	}
	s.tally.EndTransaction()
	s.Monitor.Count(&s.tally)
	return nil
}

func (s *sink) Abandon() error {
	s.leftOut, s.echo = false, false
	s.tally.Reset()
	return s.writer.Abandon()
}

func (s *sink) NewSpool() *spool.Spool { return s.spools.New() }

func (s *sink) Flush() { s.flush() }

func (s *sink) Durable() change.CSN { return s.writer.Durable().Commit.CSN }

func (s *sink) Redefine(State) error { return nil }
