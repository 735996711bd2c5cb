// Package binlog turns the row binary log of MySQL and MariaDB into calls on an extract.Sink.
//
// This package follows transactions. Beneath it, wire fetches events, rows and value decode
// changes, statement recognises SQL, position names places in the log, and scan reads fields.
package binlog

import (
	"context"
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
)

// Config is all that a stream runs from.
type Config struct {
	Server *mydb.Server
	// ServerID is the reader's own. The server evicts any other reader that has it.
	ServerID uint32
	// Tables are the captured definitions, which without a Follower must hold for all of the log that is read.
	// Logged columns are matched to them by name. Columns must be in the catalogue's order, with
	// Native, Charset, NotNull and the true Labels; Computed must name every generated column.
	// Columns that the catalogue hides (hashes of long unique keys, functional indexes) need no mention.
	// Cascades decides which records get AttrCascades.
	Tables []*change.Table
	// Markers and Follower may be nil.
	Markers  *Markers
	Follower Follower
	Log      event.Log
}

// Stream gives sink each transaction that commits after from, in order, on a connection of
// its own. It returns nil when it has given exactly those up to until, if that is set.
// A lost connection is a retry.Transient error. Whatever the error, the caller
// must abandon the sink's open transaction.
//
// It resumes by GTID if from has them, and otherwise by file and offset, which the caller must
// know to be this server's. No XA transaction may be prepared at from, unless from came from
// a stream: the commit of one whose rows were not seen is an error.
func Stream(ctx context.Context, config Config, from, until change.CSN, sink extract.Sink) error {
	start, err := position.Parse(from)
	if err != nil {
		return err
	}
	catalog, err := openCatalog(ctx, config)
	if err != nil {
		return err
	}
	s := newStream(catalog, start, sink)
	if until != "" {
		s.until = new(position.Position)
		if *s.until, err = position.Parse(until); err != nil || s.finished() {
			return err
		}
	}
	defer s.discard()
	// After a crash MariaDB leaves half of a transaction at the end of a file, and will not send past it. A new dump
	// begins in the next file, provided that the file's own list of GTIDs shows nothing committed in between.
	for torn := ""; ; torn = s.live.File {
		err := s.dump(ctx, config)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !s.endsTorn(err) || s.live.File == torn {
			return s.explain(ctx, err)
		}
		if err := s.undo(); err != nil {
			return err
		}
		s.group, s.accepted = group{}, false
		config.Log.Warn(event.Source, "The source's %s ends in the middle of a transaction, as after a crash. Looking for the next commit in the file after it. "+
			"If the source lost power without sync_binlog = 1, its log may lack commits: run strait verify.", s.live.File)
	}
}

// dump follows the log over one connection.
func (s *stream) dump(ctx context.Context, config Config) error {
	dump, err := wire.Open(ctx, wire.Request{Server: config.Server, Facts: s.catalog.facts, ServerID: config.ServerID, From: s.read, Idle: s.idle})
	if err != nil {
		return fmt.Errorf("connect to %s for its binary log: %w", config.Server, err)
	}
	defer dump.Close()
	s.markers.onAdd(dump.Wake)
	defer s.markers.onAdd(nil)
	return s.follow(dump.Reader)
}
