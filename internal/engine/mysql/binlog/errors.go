package binlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/scan"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/retry"
)

// The reasons, for errors.Is, why a stream cannot go on. None is transient.
var (
	ErrPurged        = errors.New("the source has purged binary logs that were not yet captured")
	ErrOtherHistory  = errors.New("the source's binary log is not the one that was captured so far")
	ErrServerIDInUse = errors.New("another reader of the binary log has the same server id")
	ErrTableChanged  = errors.New("a captured table was changed in a way that Strait cannot follow")
)

// ErrBypassed says that the log goes on without the place at which a stream was to end. It
// is marked as transient, for a caller that will choose another.
var ErrBypassed = errors.New("the binary log does not pass through")

// StartAgain is the way back when the log cannot be followed any further.
const StartAgain = `To load every table again in place, run "` + extract.ReloadAll + `", then ALTER EXTRACT with BEGIN NOW, and start again`

// FollowChanges is the way on after a change to a table, for an Extract that does not follow those.
const FollowChanges = `To follow schema changes, give the Extract and the Replicat the DDL parameter. ` +
	`Or make the same change on the target, and run "strait reload" for the table`

// unreadable is something in the log that capture cannot get past, and foreign
// is an error of the sink on its way through a decoder.
type (
	unreadable struct{ error }
	foreign    struct{ error }
)

// The server's refusals of a dump. The first has many causes, which only its text tells apart.
const (
	cannotReadLog = 1236
	sameServerID  = 4052 // MariaDB
)

// explain adds to an error where it happened and how to go on.
func (s *stream) explain(ctx context.Context, err error) error {
	switch {
	case mydb.Is(err, cannotReadLog, sameServerID):
		err = s.diagnose(ctx, err)
	case mydb.IsDenied(err):
		return fmt.Errorf("read the binary log: %w. Run: GRANT REPLICATION SLAVE ON *.* TO the user", err)
	}
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	if is(ErrTableChanged) && s.catalog.Follower == nil {
		return fmt.Errorf("%w. %s. %s. %s", err, s.whereabouts(), FollowChanges, StartAgain)
	}
	if _, stuck := errors.AsType[unreadable](err); stuck || is(ErrPurged, ErrOtherHistory, ErrTableChanged, scan.ErrMalformed) {
		return fmt.Errorf("%w. %s. %s", err, s.whereabouts(), StartAgain)
	}
	if is(wire.ErrChecksum) {
		return fmt.Errorf("%w. %s. Start again, in case the network was at fault. If the file is damaged: %s", err, s.whereabouts(), StartAgain)
	}
	return err
}

// endsTorn reports whether MariaDB has stopped sending at an incomplete event, which a dump by GTID may get past.
func (s *stream) endsTorn(err error) bool {
	return s.catalog.server.MariaDB && s.byGTID() && s.accepted && mydb.Is(err, cannotReadLog) &&
		(strings.Contains(err.Error(), "truncated in the middle of event") || strings.Contains(err.Error(), "bogus data in log event"))
}

func (s *stream) whereabouts() string {
	text := fmt.Sprintf("Capture stopped after CSN %s", s.captured)
	if g := s.group; g.open && !g.Anonymous {
		text += fmt.Sprintf(", at GTID %s", g.GTID)
	}
	if len(s.prepared) == 0 && s.behind() {
		text += fmt.Sprintf(", and needs the log from %s on, where an undecided transaction or a large file starts", s.read)
	}
	return text
}

func (s *stream) diagnose(ctx context.Context, err error) error {
	refusal, _ := errors.AsType[*mydb.Error](err)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(refusal.Message, phrase) })
	}
	switch {
	case refusal.Number == sameServerID || says("same server_uuid/server_id"):
		return fmt.Errorf("%w, %d, and took this one's place. Stop that copy of this Extract, or give that replica another server_id, and start again",
			ErrServerIDInUse, s.catalog.ServerID)
	case says("purged"):
		return fmt.Errorf("%w: %w. Keep logs for longer, with binlog_expire_logs_seconds", ErrPurged, err)
	case says("Could not find first log file"):
		return s.diagnoseMissingFile(ctx)
	case says("more GTIDs than", "not in the master's binlog", "missing the GTID", "position > file size", "impossible position", "GTID_MODE", "anonymous"):
		return fmt.Errorf("%w: %w", ErrOtherHistory, err)
	case s.accepted && says("could not find next log", "Failed to read", "reading next log event"):
		// The log was reset or purged under the reader, and a new dump will be told which.
		return retry.Transient(err)
	}
	return unreadable{fmt.Errorf("the source cannot send its binary log: %w", err)}
}

// diagnoseMissingFile tells a file that is gone from one that this server never had.
func (s *stream) diagnoseMissingFile(ctx context.Context) error {
	conn, err := s.catalog.Server.Connect(ctx, mydb.Options{})
	if err != nil {
		return err
	}
	defer conn.Close()
	oldest, err := mydb.Value[string](ctx, conn, "SHOW BINARY LOGS")
	if err != nil {
		return err
	}
	if order, ordered := position.CompareFiles(s.read, position.At(oldest, 0)); ordered && order < 0 {
		return fmt.Errorf("%w: %s is gone, and the oldest is %s. Keep logs for longer, with binlog_expire_logs_seconds", ErrPurged, s.read.File, oldest)
	}
	return fmt.Errorf("%w: it has no file %s", ErrOtherHistory, s.read.File)
}
