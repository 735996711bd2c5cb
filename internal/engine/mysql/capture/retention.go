package capture

import (
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
)

// Now counts a position that the server does not have as the start of its log.
func (s *Source) Now(ctx context.Context, since change.CSN) (change.CSN, int64, error) {
	now, err := startingPoint(ctx, s.conn)
	if err != nil || since == "" {
		return now.CSN(), 0, err
	}
	from, err := position.Parse(since)
	if err != nil {
		return "", 0, err
	}
	files, err := listFiles(ctx, s.conn)
	_, after := files.around(from)
	return now.CSN(), after, err
}

// Retention's bytes are the log that is yet to be captured. The server does not
// hold it back for Strait, so the facts say how much margin there is.
func (s *Source) Retention(ctx context.Context) (kept extract.Retention, _ error) {
	files, err := listFiles(ctx, s.conn)
	if err != nil {
		return kept, err
	}
	settings, err := readSettings(ctx, s.conn)
	if err != nil {
		return kept, err
	}
	end, err := roughEnd(ctx, s.conn)
	if err != nil {
		return kept, err
	}
	now, err := serverTime(ctx, s.conn)
	if err != nil {
		return kept, err
	}
	add := func(label, format string, args ...any) {
		kept.Facts = append(kept.Facts, extract.Fact{Label: label, Value: fmt.Sprintf(format, args...)})
	}
	add("Binary Log", "%s to %s on %s", files[0].Name, files[len(files)-1].Name, serverName(s.conn.Facts))
	add("Reader's Server ID", "%d", s.state.ServerID)
	add("Current Log Position", "%s", end)
	reached, err := position.Parse(s.state.Reached)
	if err != nil || s.state.History.Server != serverName(s.conn.Facts) || !s.state.History.owns(reached) {
		return kept, nil // capture has no place in these files yet
	}
	err = s.checkKept(ctx, reached.Earliest(), files, true)
	if kept.Lost = errors.Is(err, binlog.ErrPurged); err != nil && !kept.Lost {
		return kept, err
	}
	var before int64
	before, kept.Bytes = files.around(reached.Earliest())
	add("Log Not Yet Captured", "%d bytes", kept.Bytes)
	switch left, expires := s.timeLeft(settings, now); {
	case files.purged(reached.Earliest().File):
		add("Purge Margin", "None: %s has been purged", reached.Earliest().File)
	case expires:
		add("Purge Margin", "%d bytes of older log, and at least %s", before, inWords(max(left, 0)))
	default:
		add("Purge Margin", "%d bytes of older log, and no time limit", before)
	}
	if limit := settings["max_binlog_total_size"]; limit != "" && limit != "0" {
		add("Log Size Limit", "%s bytes", limit)
	}
	return kept, nil
}

// timeLeft says how long the server will keep what capture reads next, at the least.
func (s *Source) timeLeft(settings mydb.Variables, now change.Timestamp) (left time.Duration, expires bool) {
	kept := expiry(settings)
	if s.state.ReachedTime == 0 {
		return kept, kept > 0
	}
	return kept - now.Time().Sub(s.state.ReachedTime.Time()), kept > 0
}

// warnOfExpiry speaks once when capture has used up three quarters of the time.
func (s *Source) warnOfExpiry(ctx context.Context, settings mydb.Variables) error {
	now, err := serverTime(ctx, s.conn)
	if err != nil {
		return err
	}
	left, expires := s.timeLeft(settings, now)
	near := expires && left < expiry(settings)/4
	if near && !s.warned {
		s.log.Warn(event.Source, "Capture is so far behind that the source may delete the log it needs in %s. Raise binlog_expire_logs_seconds.", inWords(max(left, 0)))
	}
	s.warned = near
	return nil
}
