package binlog

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/rows"
	"strait/internal/engine/mysql/binlog/scan"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/extract"
)

// A stream follows the events of one dump.
type stream struct {
	progress
	sink    extract.Sink
	until   *position.Position
	markers *Markers
	catalog *catalog
	parser  wire.Parser
	decoder *rows.Decoder

	group    group
	prepared []prepared // oldest first
	// accepted says that the server has begun to send a file, and so has the position.
	accepted bool
	// quietSince is when the sink last learnt the position, give or take a read.
	quietSince time.Time
	committed  bool // since the last read
	lastTime   change.Timestamp
	csn        []byte
}

func newStream(c *catalog, from position.Position, sink extract.Sink) *stream {
	return &stream{
		progress: newProgress(from), sink: sink, markers: cmp.Or(c.Markers, new(Markers)), catalog: c,
		decoder: rows.NewDecoder(c.server, c.table), quietSince: time.Now(),
	}
}

func (s *stream) finished() bool {
	return s.until != nil && !s.group.open && s.has(*s.until, s.catalog.server.MariaDB)
}

// follow reads events until the stream is finished.
func (s *stream) follow(events *wire.Reader) error {
	for !s.finished() {
		e, err := events.Next()
		if err != nil {
			return err
		}
		s.advance(e, s.group.open || e.Type == wire.DomainGTID)
		if err := s.handle(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) discard() {
	s.group.held.discard()
	for _, p := range s.prepared {
		p.held.discard()
	}
}

func (s *stream) handle(e *wire.Event) error {
	switch e.Type {
	case wire.GTID, wire.AnonymousGTID, wire.TaggedGTID, wire.DomainGTID:
		return s.open(e)
	case wire.Rotate:
		return s.nextFile(e)
	case wire.PreviousGTIDs:
		return s.checkPrevious(e)
	case wire.FormatDescription:
		s.accepted = true
		fallthrough
	case wire.Heartbeat, wire.Stop, wire.Checkpoint, wire.GTIDList, wire.StartEncryption:
		s.between()
		return nil
	case wire.RowsQuery, wire.AnnotateRows, wire.Ignorable, wire.TransactionContext, wire.ViewChange,
		wire.IntVar, wire.Rand, wire.UserVar, wire.BeginLoad, wire.AppendBlock, wire.DeleteFile:
		return nil // comments, and the context of a statement that is judged when it comes
	case wire.Incident:
		return s.incident()
	}
	if !s.group.open {
		return unreadable{fmt.Errorf("an event of type %d is outside any transaction", e.Type)}
	}
	switch {
	case e.Type == wire.XID:
		return s.commit()
	case e.Type == wire.XAPrepare:
		return s.prepare(e)
	case e.Type == wire.Query, e.Type == wire.CompressedQuery, e.Type == wire.ExecuteLoad:
		return s.statement(e)
	case e.Type != wire.TableMap && !rows.HasRows(e.Type):
		return unreadable{fmt.Errorf("an event has type %d, which this version of Strait does not know", e.Type)}
	case s.group.ignored():
		return nil
	case e.Type == wire.TableMap:
		s.group.signed = s.group.signed || s.catalog.isSignature(rows.MappedName(e.Body))
		return s.mapTable(e.Body)
	}
	return blameLog(s.decoder.Decode(e, s.emit))
}

func (s *stream) between() {
	if !s.group.open && s.accepted {
		s.settle(false)
	}
}

func (s *stream) nextFile(e *wire.Event) error {
	next, err := wire.NextFile(e)
	if err != nil {
		return err
	}
	// A transaction never spans files. One that a crash cut short did not commit.
	if err := cmp.Or(s.undo(), s.rotate(next)); err != nil {
		return err
	}
	s.group = group{}
	s.between()
	return nil
}

// checkPrevious notices GTIDs that were declared executed while the stream ran, as by restoring a dump.
func (s *stream) checkPrevious(e *wire.Event) error {
	if s.byGTID() {
		previous, err := wire.Previous(e)
		if err != nil {
			return err
		}
		if !s.captured.GTIDs.Contains(previous) {
			return fmt.Errorf("%w: file %s starts after the GTIDs %s, and the log does not have them all", ErrPurged, s.live.File, previous)
		}
	}
	s.between()
	return nil
}

func (s *stream) incident() error {
	if s.group.open && !s.group.repeated || !s.behind() {
		return unreadable{errors.New("the server reports an incident: it made changes that it could not log")}
	}
	if s.group.open && !s.group.Begins {
		return s.commit()
	}
	return nil
}

// idle runs before each wait for the network.
func (s *stream) idle() error {
	if s.committed {
		s.committed, s.quietSince = false, time.Now()
	}
	err := s.mark()
	s.sink.Flush()
	return err
}

// mark gives the sink the markers that have been passed.
func (s *stream) mark() error {
	if s.group.open || !s.accepted {
		return nil
	}
	for m := s.markers.first.Load(); m != nil && s.passed(m.at); m = s.markers.first.Load() {
		if due, err := s.review(m.time); !due || err != nil {
			return err
		}
		s.markers.dropFirst()
		if err := s.writeMarker(m.token, m.time); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) passed(at position.Position) bool {
	return s.passedFile(at) || s.has(at, s.catalog.server.MariaDB)
}

// keepUp saves the position in a backlog that has nothing to capture, where no marker is near.
func (s *stream) keepUp() error {
	if s.committed || s.until != nil || time.Since(s.quietSince) < 2*control.Heartbeat {
		return nil
	}
	return s.writeMarker("", s.lastTime)
}

func (s *stream) writeMarker(token string, time change.Timestamp) error {
	if err := s.sink.Marker(token, time); err != nil {
		return err
	}
	return s.commitSink()
}

// commitSink ends the sink's transaction with a CSN from which nothing is lost.
func (s *stream) commitSink() error {
	at := s.captured
	if len(s.prepared) > 0 {
		at.Prepared = &s.prepared[0].after
	} else if s.behind() {
		at.Prepared = &s.read
	}
	s.csn, s.committed = at.Append(s.csn[:0]), true
	return s.sink.Commit(change.CSN(s.csn))
}

// blameLog marks a decoder's own errors, leaving alone those that only passed through it.
func blameLog(err error) error {
	if err == nil || errors.Is(err, scan.ErrMalformed) {
		return err
	}
	if passed, ok := errors.AsType[foreign](err); ok {
		return passed.error
	}
	if _, ok := errors.AsType[rows.Mismatch](err); ok {
		return fmt.Errorf("%w: %w", ErrTableChanged, err)
	}
	return unreadable{err}
}
