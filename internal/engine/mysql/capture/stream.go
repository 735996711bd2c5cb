package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/extract"
	"strait/internal/retry"
)

// Stream reads in stages, if tables joined after from: each is left out until it did.
func (s *Source) Stream(ctx context.Context, from, until change.CSN, sink extract.Sink) error {
	s.progress.note(from, 0)
	for {
		tables, next, err := s.stage(from, until)
		if err == nil && (len(tables) > 0 || next == "" || s.followsDDL) {
			err = s.streamStage(ctx, tables, from, next, sink)
		}
		if next != until && errors.Is(err, binlog.ErrBypassed) {
			joining := slices.IndexFunc(s.state.Tables, func(t *table) bool { return t.Since == next })
			return fmt.Errorf("table %s was added at CSN %s, which the source's log does not pass through, as after a failover. "+
				"Take it out of the Extract's TABLE parameters, start the Extract, and then add it again", s.state.Tables[joining].name(), next)
		}
		if err != nil || next == until {
			return err
		}
		from = next
	}
}

func (s *Source) streamStage(ctx context.Context, tables []*table, from, until change.CSN, sink extract.Sink) error {
	if err := s.checkStage(ctx, from, until); err != nil {
		return err
	}
	config := binlog.Config{Server: s.server, ServerID: s.state.ServerID, Tables: withCascades(tables, s.conn.Facts.FoldsNames), Markers: &s.markers, Log: s.log}
	watched := &watchedSink{Sink: sink, source: s}
	if s.followsDDL {
		watched.follower = s.newFollower(ctx, tables)
		config.Follower, config.Tables = watched.follower, watched.follower.captured()
	}
	return binlog.Stream(ctx, config, from, until, watched)
}

// checkStage looks for what a dump would not notice. A whole load may have passed since Resume.
func (s *Source) checkStage(ctx context.Context, from, until change.CSN) error {
	start, err := position.Parse(from)
	if err != nil {
		return err
	}
	conn, err := s.another(ctx, time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	if end, err := position.Parse(until); err == nil && end.GTIDs != nil {
		if lacking, err := missingGTIDs(ctx, conn, end.GTIDs); err != nil {
			return err
		} else if lacking != "" {
			return retry.Transient(fmt.Errorf("%w %s", binlog.ErrBypassed, until))
		}
	}
	if conn.Facts.IsMariaDB() || start.GTIDs == nil || !s.state.History.owns(start) {
		return nil
	}
	return refuseAnonymous(ctx, conn, start)
}

// stage returns the tables that are captured after from, and where that next changes, or until.
func (s *Source) stage(from, until change.CSN) (tables []*table, next change.CSN, _ error) {
	start, err := position.Parse(from)
	if err != nil {
		return nil, "", err
	}
	next = until
	for _, t := range s.state.Tables {
		if s.loading[t.name()] && !s.followsDDL {
			continue
		}
		since, err := position.Parse(t.Since)
		if t.Since == "" || err == nil && start.Contains(since) {
			tables = append(tables, t)
			continue
		}
		if err != nil {
			return nil, "", err
		}
		if end, err := position.Parse(next); next == "" || err == nil && !since.Contains(end) {
			next = t.Since
		}
	}
	return tables, next, nil
}

// progress is how far the stream has come, for State.
type progress struct {
	mu               sync.Mutex
	previous, latest change.CSN
	time             change.Timestamp
}

func (p *progress) note(csn change.CSN, time change.Timestamp) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.time = max(p.time, time); csn != p.latest {
		p.previous, p.latest = p.latest, csn
	}
}

func (p *progress) read() (previous, latest change.CSN, time change.Timestamp) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.previous, p.latest, p.time
}

// A watchedSink notes the stream's progress, and ends it where Inspect found drift.
type watchedSink struct {
	extract.Sink
	source   *Source
	follower *follower // nil unless DDL is followed
	time     change.Timestamp
}

func (w *watchedSink) Append(r *change.Record, xid change.XID) error {
	w.time = r.Time
	return w.Sink.Append(r, xid)
}

func (w *watchedSink) Marker(token string, time change.Timestamp) error {
	if token == haltToken {
		return *w.source.drift.Load()
	}
	w.time = time
	return w.Sink.Marker(token, time)
}

func (w *watchedSink) Commit(csn change.CSN) error {
	var err error
	if w.follower != nil && w.follower.changed {
		err = w.follower.commit(w.Sink, csn)
	} else {
		err = w.Sink.Commit(csn)
	}
	if err != nil {
		return err
	}
	w.source.progress.note(csn, w.time)
	return nil
}
