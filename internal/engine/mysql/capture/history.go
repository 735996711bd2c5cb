package capture

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
)

// history is the evidence by which a log is known again. GTIDs are not enough: a server
// that is reset or restored gives the same ones to other transactions.
type history struct {
	// Server is the one whose files the trail's positions name.
	Server string `json:"server,omitempty"`
	// Inherited is the exception: the last position from the server before it.
	Inherited change.CSN `json:"inherited,omitempty"`
	// Early and Late are the first landmark that the server still has, and the latest.
	Early landmark `json:"early,omitzero"`
	Late  landmark `json:"late,omitzero"`
}

// owns reports whether a position's file and offset are Server's. It reads no
// landmark, so it may run beside State.
func (h *history) owns(p position.Position) bool {
	inherited, err := position.Parse(h.Inherited)
	return p.File != "" && (err != nil || p.File != inherited.File || p.Offset != inherited.Offset)
}

func serverName(f mydb.Facts) string {
	if f.IsMariaDB() {
		return fmt.Sprint("MariaDB server ", f.ServerID)
	}
	return "MySQL server " + f.ServerUUID
}

func otherHistory(format string, args ...any) error {
	return extract.LogLost(fmt.Errorf("%w: %s", binlog.ErrOtherHistory, fmt.Sprintf(format, args...)))
}

// Resume proves that the server's log goes on from a position: by its files and landmarks
// if it is the server that was captured so far, and by its GTIDs in any case.
func (s *Source) Resume(ctx context.Context, from change.CSN) error {
	p, err := position.Parse(from)
	if err != nil {
		return err
	}
	files, err := listFiles(ctx, s.conn)
	if err != nil {
		return err
	}
	h, here := s.state.History, serverName(s.conn.Facts)
	moved := h.Server != "" && h.Server != here
	if moved {
		if p.GTIDs == nil {
			return otherHistory("the source is now %s, not %s, and only GTIDs carry a position from one server to another. Connect to the first server", here, h.Server)
		}
		h = history{Inherited: from}
	}
	local := h.owns(p)
	if err := s.checkLandmarks(ctx, h, files); err != nil {
		return err
	}
	if local {
		if err := s.checkPlace(ctx, p, files); err != nil {
			return err
		}
	}
	if err := s.checkGTIDs(ctx, p); err != nil {
		return err
	}
	if err := s.checkKept(ctx, p.Earliest(), files, local); err != nil {
		return err
	}
	if moved {
		s.log.Info(event.Source, "The source is now %s instead of %s. It has every transaction captured so far.", here, s.state.History.Server)
	}
	if files.index(h.Early.File) < 0 {
		h.Early = landmark{}
	}
	h.Server = here
	s.state.History, s.state.Reached = h, from
	if local && h.Late.File != p.File {
		s.noteLandmark(ctx, "", from)
	}
	if !s.state.loadsOnly() && s.state.ServerID == s.conn.Facts.ServerID {
		s.state.ServerID, err = chooseServerID(ctx, s.conn)
	}
	return err
}

const wasRestored = "The server was restored to an earlier state, or lost the end of its log in a crash"

func (s *Source) checkLandmarks(ctx context.Context, h history, files logFiles) error {
	if stands, err := h.Early.stands(ctx, s.conn, files); err != nil {
		return err
	} else if !stands {
		return otherHistory("%s no longer holds what was read from it. The log was reset (RESET MASTER, RESET BINARY LOGS), or the server was rebuilt", h.Early.File)
	}
	stands, err := h.Late.stands(ctx, s.conn, files)
	if err == nil && !stands {
		return otherHistory("it begins as before, but lacks what was read at %s:%d. %s", h.Late.File, h.Late.From, wasRestored)
	}
	return err
}

// checkPlace checks a position against the server's own files. The landmarks are a little behind it.
func (s *Source) checkPlace(ctx context.Context, p position.Position, files logFiles) error {
	at := files.index(p.File)
	switch {
	case at < 0 && files.purged(p.File):
		return nil
	case at < 0 || files[at].Size < p.Offset:
		return otherHistory("it does not reach CSN %s. %s", p, wasRestored)
	case !s.conn.Facts.IsMariaDB() || p.GTIDs == nil || p.Offset >= 1<<32: // the function takes 32 bits
		return nil
	}
	found, err := mariaDBPosition(ctx, s.conn, p.File, p.Offset)
	if errors.Is(err, errNoSuchPlace) || err == nil && !p.Contains(found) {
		return otherHistory("it has other transactions at CSN %s. %s", p, wasRestored)
	}
	return err
}

// checkGTIDs checks that the server has every transaction up to a position.
func (s *Source) checkGTIDs(ctx context.Context, p position.Position) error {
	if p.GTIDs == nil {
		return nil
	}
	facts := s.conn.Facts
	if facts.IsMariaDB() && len(p.GTIDs.Sources()) > 0 || !facts.IsMariaDB() && len(p.GTIDs.Domains()) > 0 {
		return otherHistory("the source is now %s, whose GTIDs are of another kind than those of CSN %s", facts.Engine, p)
	}
	lacking, err := missingGTIDs(ctx, s.conn, p.GTIDs)
	if err == nil && lacking != "" {
		return otherHistory("%s lacks transactions that were captured (%s). If it was promoted before it had them all, the target is ahead of it; "+
			"if it is a replica that is behind, start again once it has caught up", serverName(facts), lacking)
	}
	return err
}

// missingGTIDs words those that the server lacks, or returns "".
func missingGTIDs(ctx context.Context, conn *mydb.Conn, captured *position.GTIDs) (string, error) {
	if conn.Facts.IsMariaDB() {
		return missingOnMariaDB(ctx, conn, captured)
	}
	found, err := mydb.Row[struct{ Mode, Missing string }](ctx, conn,
		"SELECT @@gtid_mode, GTID_SUBTRACT("+mydb.Literal(captured.String())+", @@global.gtid_executed)")
	if err == nil && found.Mode != "ON" {
		err = extract.LogLost(fmt.Errorf("the source's gtid_mode is now %s, and capture goes by GTIDs. Whatever it commits without one cannot be followed. Set it to ON", found.Mode))
	}
	return strings.ReplaceAll(found.Missing, "\n", ""), err
}

// missingOnMariaDB goes by the last number that the log has from each server in each domain,
// since a promoted replica goes on to use the numbers of the transactions that it missed.
func missingOnMariaDB(ctx context.Context, conn *mydb.Conn, captured *position.GTIDs) (string, error) {
	has, err := mydb.Row[struct{ Logged, Replicated string }](ctx, conn, "SELECT @@gtid_binlog_state, @@gtid_slave_pos")
	var missing []string
	for _, g := range captured.Domains() {
		// A replica that was set up at this very transaction has it, though not in its log.
		found := strings.Contains(","+has.Replicated+",", ","+g.String()+",")
		for entry := range strings.SplitSeq(has.Logged, ",") {
			if logged, err := position.ParseGTIDs(entry); err == nil {
				last, known := logged.Last(g.Domain)
				found = found || known && last.Server == g.Server && last.Number >= g.Number
			}
		}
		if !found {
			missing = append(missing, "up to "+g.String())
		}
	}
	return strings.Join(missing, ", "), err
}

// checkKept checks that nothing after a position has been purged. With GTIDs,
// its own file may be gone if that held nothing more. local says that its file is one of this server's.
func (s *Source) checkKept(ctx context.Context, p position.Position, files logFiles, local bool) (err error) {
	var gone position.Position
	switch {
	case p.GTIDs == nil:
		if files.index(p.File) >= 0 {
			return nil
		}
	case s.conn.Facts.IsMariaDB():
		gone, err = mariaDBPosition(ctx, s.conn, files[0].Name, firstEvent)
	default:
		var purged string
		if purged, err = mydb.Value[string](ctx, s.conn, "SELECT @@global.gtid_purged"); err == nil {
			gone, err = position.WithGTIDs("", 0, purged)
		}
	}
	if err != nil || p.GTIDs != nil && p.Contains(gone) {
		return err
	}
	if local && files.index(p.File) >= 0 {
		return extract.LogLost(fmt.Errorf("%w: capture is at CSN %s, and no file since is gone, yet gtid_purged is %s. "+
			"A crash can take commits from the log unless sync_binlog = 1, and restoring a dump sets gtid_purged", binlog.ErrPurged, p, gone.GTIDs))
	}
	return extract.LogLost(fmt.Errorf("%w: capture is at CSN %s, and the log now begins with %s. Raise binlog_expire_logs_seconds so that it does not happen again",
		binlog.ErrPurged, p, files[0].Name))
}
