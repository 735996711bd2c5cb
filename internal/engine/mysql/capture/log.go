package capture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
)

var errNoLog = extract.LogLost(errors.New("the source keeps no binary log: log_bin is off. Whatever it has committed since then cannot be captured. Turn it on"))

// A logStatus is the end of the log, and the databases that it is limited to or leaves out.
type logStatus struct {
	File          string
	Offset        uint64
	Only, Ignored string
}

type mySQLStatus struct {
	File                    string
	Offset                  uint64
	Only, Ignored, Executed string
}

func readMySQLStatus(ctx context.Context, conn *mydb.Conn) (mySQLStatus, error) {
	query := "SHOW BINARY LOG STATUS"
	if conn.Facts.Release < 80200 {
		query = "SHOW MASTER STATUS"
	}
	return orNoLog(mydb.Row[mySQLStatus](ctx, conn, query))
}

func readStatus(ctx context.Context, conn *mydb.Conn) (logStatus, error) {
	if conn.Facts.IsMariaDB() {
		return orNoLog(mydb.Row[logStatus](ctx, conn, "SHOW MASTER STATUS"))
	}
	s, err := readMySQLStatus(ctx, conn)
	return logStatus{s.File, s.Offset, s.Only, s.Ignored}, err
}

func orNoLog[T any](found T, err error) (T, error) {
	const noBinaryLogging = 1381
	if errors.Is(err, sql.ErrNoRows) || mydb.Is(err, noBinaryLogging) {
		err = errNoLog
	}
	return found, err
}

// roughEnd returns a position that is past every commit that has returned. While others
// are committing, its offset may be ahead of its GTIDs.
func roughEnd(ctx context.Context, conn *mydb.Conn) (position.Position, error) {
	if conn.Facts.IsMariaDB() {
		gtids, err := mydb.Value[string](ctx, conn, "SELECT @@gtid_binlog_pos")
		if err != nil {
			return position.Position{}, err
		}
		status, err := readStatus(ctx, conn)
		if err != nil {
			return position.Position{}, err
		}
		return position.WithGTIDs(status.File, status.Offset, gtids)
	}
	mode, err := mydb.Value[string](ctx, conn, "SELECT @@gtid_mode")
	if err != nil {
		return position.Position{}, err
	}
	status, err := readMySQLStatus(ctx, conn)
	if err != nil || mode != "ON" {
		return position.At(status.File, status.Offset), err
	}
	return position.WithGTIDs(status.File, status.Offset, status.Executed)
}

// logEnd is roughEnd, but on MariaDB its offset and its GTIDs agree. MySQL cannot tell
// the GTIDs at an offset, and there the GTIDs alone say what comes next.
func logEnd(ctx context.Context, conn *mydb.Conn) (position.Position, error) {
	end, err := roughEnd(ctx, conn)
	if err != nil || !conn.Facts.IsMariaDB() {
		return end, err
	}
	return mariaDBPosition(ctx, conn, end.File, end.Offset)
}

var errNoSuchPlace = errors.New("no transaction ends there")

// mariaDBPosition finds the GTIDs at an offset, for which the server reads the file up to there.
func mariaDBPosition(ctx context.Context, conn *mydb.Conn, file string, offset uint64) (position.Position, error) {
	gtids, err := mydb.Value[sql.NullString](ctx, conn, fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", mydb.Literal(file), offset))
	if err == nil && !gtids.Valid {
		// The function also gives up at an event above max_allowed_packet, which an update of one large row makes.
		var read *position.GTIDs
		if read, err = wire.GTIDsAt(ctx, conn.Server(), conn.Facts, file, offset); err == nil && read == nil {
			err = errNoSuchPlace
		} else if err == nil {
			gtids.String = read.String()
		}
	}
	if err != nil {
		return position.Position{}, fmt.Errorf("find the GTIDs at %s:%d in the source's log: %w", file, offset, err)
	}
	return position.WithGTIDs(file, offset, gtids.String)
}

func serverTime(ctx context.Context, conn *mydb.Conn) (change.Timestamp, error) {
	return mydb.Value[change.Timestamp](ctx, conn, "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))")
}

type logFile struct {
	Name string
	Size uint64
}

// logFiles are those that the server has, oldest first. There is always one.
type logFiles []logFile

func listFiles(ctx context.Context, conn *mydb.Conn) (logFiles, error) {
	files, err := orNoLog(mydb.Rows[logFile](ctx, conn, "SHOW BINARY LOGS"))
	if err == nil && len(files) == 0 {
		err = errNoLog
	}
	return files, err
}

func (files logFiles) index(name string) int {
	return slices.IndexFunc(files, func(f logFile) bool { return f.Name == name })
}

// purged reports whether a file is older than all of them.
func (files logFiles) purged(name string) bool {
	order, ordered := position.CompareFiles(position.At(name, 0), position.At(files[0].Name, 0))
	return ordered && order < 0
}

// around returns the bytes before and after a position. One that is not in the files has them all after it.
func (files logFiles) around(p position.Position) (before, after int64) {
	at := files.index(p.File)
	for i, f := range files {
		passed := uint64(0)
		if i < at {
			passed = f.Size
		} else if i == at {
			passed = min(p.Offset, f.Size)
		}
		before, after = before+int64(passed), after+int64(f.Size-passed)
	}
	return before, after
}
