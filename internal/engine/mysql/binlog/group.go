package binlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/retry"
)

// A group is the events of one transaction or lone statement. Its records go straight
// to the sink, which can take them all back, until only some might be rolled back or the
// outcome might come in a later group. From then on they are held.
type group struct {
	wire.Opening
	open bool
	// repeated says that it was captured before this stream began.
	repeated bool
	xid      change.XID
	appended bool // the sink has some of it
	signed   bool // it is a Replicat's
	held     *held
	// redefined says that the Follower has changed something, and misfits are the tables that it is yet to be told of.
	redefined bool
	misfits   []change.TableName
}

// ignored reports whether the group's changes are of no interest.
func (g *group) ignored() bool { return g.repeated && !g.XA || g.Undecided }

// prepared is an XA transaction that awaits its outcome.
type prepared struct {
	id string
	// after is the place from which it can be read again.
	after   position.Position
	held    *held
	misfits []change.TableName
}

func (s *stream) open(e *wire.Event) error {
	if s.group.open {
		return unreadable{errors.New("a transaction starts before the one ahead of it has ended")}
	}
	opening, err := s.parser.Opening(e)
	if err != nil {
		return err
	}
	repeated, err := s.repeats(opening)
	if err != nil {
		return err
	}
	if !repeated && s.overshoots(opening.GTID) {
		return retry.Transient(fmt.Errorf("%w %s, as after a failover", ErrBypassed, s.until))
	}
	s.decoder.EndStatement()
	// Without a GTID, the offset is what finds a transaction in the log.
	xid := cmp.Or(opening.GTID.Number, s.read.Offset)
	s.group = group{Opening: opening, open: true, repeated: repeated, xid: change.XID(xid)}
	return nil
}

func (s *stream) overshoots(g position.GTID) bool {
	if s.until == nil || !s.byGTID() || s.until.GTIDs == nil {
		return false
	}
	return !s.until.GTIDs.Has(g) && (g.Source != "" || s.passedFile(*s.until)) // MariaDB's numbers may fall
}

// emit takes a record of the open group.
func (s *stream) emit(r *change.Record) error {
	var err error
	if g := &s.group; g.XA || g.held != nil {
		err = s.hold().add(r)
	} else {
		err = s.append(r)
	}
	if err != nil {
		return foreign{err}
	}
	return nil
}

func (s *stream) append(r *change.Record) error {
	if r.Time, s.group.appended = s.group.Time, true; s.group.signed {
		s.sink.Replicated()
	}
	return s.sink.Append(r, s.group.xid)
}

func (s *stream) hold() *held {
	if s.group.held == nil {
		s.group.held = &held{spool: s.sink.NewSpool()}
	}
	return s.group.held
}

// commit ends the group, and the sink's transaction if it has one.
func (s *stream) commit() error {
	g := &s.group
	if g.held != nil && !g.repeated {
		if err := g.held.replay(s.append); err != nil {
			return err
		}
	}
	if g.misfits != nil && !g.repeated {
		if err := s.redefine(s.catalog.Follower.Lose(g.misfits)); err != nil {
			return err
		}
	}
	if err := s.pass(g.GTID, g.repeated); err != nil {
		return err
	}
	g.held.discard()
	if err := s.conclude(!g.repeated); err != nil {
		return err
	}
	return s.mark()
}

// conclude forgets the group, and commits what the sink or the Follower has of it.
func (s *stream) conclude(novel bool) error {
	appended, redefined := s.group.appended, s.group.redefined
	switch s.lastTime, s.group = s.group.Time, (group{}); {
	case appended:
		return s.commitSink()
	case redefined:
		return s.writeMarker("", s.lastTime)
	case novel:
		return s.keepUp()
	}
	return nil
}

// undo takes back the group's records.
func (s *stream) undo() error {
	g, appended := &s.group, s.group.appended
	if g.held.discard(); g.redefined {
		s.adopt(s.catalog.Follower.Undo())
	}
	if g.held, g.appended, g.redefined, g.misfits = nil, false, false, nil; appended {
		return s.sink.Abandon()
	}
	return nil
}

func (s *stream) prepare(e *wire.Event) error {
	id, onePhase, err := wire.Prepared(e)
	if err != nil {
		return err
	}
	if !s.group.XA || s.group.appended {
		return unreadable{fmt.Errorf("XA transaction %s is prepared without having started", id)}
	}
	if !onePhase {
		after := s.read
		after.GTIDs = after.GTIDs.Clone()
		s.prepared = append(s.prepared, prepared{id, after, s.group.held, s.group.misfits})
		s.group.held, s.group.misfits = nil, nil
	}
	return s.commit()
}

// decide ends a prepared transaction. If it commits, its records are this group's.
func (s *stream) decide(id string, commits bool) error {
	at := slices.IndexFunc(s.prepared, func(p prepared) bool { return p.id == id })
	switch {
	case at >= 0 && commits:
		s.group.held.discard()
		s.group.held, s.group.misfits = s.prepared[at].held, s.prepared[at].misfits
	case at >= 0:
		s.prepared[at].held.discard()
	case commits && !s.group.repeated:
		return unreadable{fmt.Errorf("XA transaction %s commits, but it was prepared before capture began, so its changes are unknown", id)}
	}
	if at >= 0 {
		s.prepared = slices.Delete(s.prepared, at, at+1)
	}
	return s.commit()
}
