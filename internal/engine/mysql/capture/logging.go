package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

// ListTables names the selected tables that hold rows.
func ListTables(ctx context.Context, conn *mydb.Conn, selection mapping.Selection) ([]change.TableName, error) {
	tables, err := selectTables(ctx, conn, selection)
	names := make([]change.TableName, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names, err
}

func selectTables(ctx context.Context, conn *mydb.Conn, selection mapping.Selection) ([]mydb.Table, error) {
	tables, unmatched, err := matchTables(ctx, conn, selection)
	if err == nil && len(unmatched) > 0 {
		return nil, fmt.Errorf("no table matches %s. Check its spelling and its database", unmatched[0])
	}
	return slices.DeleteFunc(tables, func(t mydb.Table) bool { return leftOutAs(t) != "" }), err
}

// Logging reports what the log carries for the selected tables, which the server's settings decide for all alike.
func Logging(ctx context.Context, conn *mydb.Conn, selection mapping.Selection) ([]extract.Logging, error) {
	tables, err := selectTables(ctx, conn, selection)
	if err != nil {
		return nil, err
	}
	settings, err := readSettings(ctx, conn)
	if err != nil {
		return nil, err
	}
	level, detail := extract.LogsAllColumns, "binlog_row_image "+settings["binlog_row_image"]
	switch {
	case settings["log_bin"] != "ON":
		level, detail = extract.LogsNothing, "log_bin OFF"
	case settings["binlog_format"] != "ROW":
		level, detail = extract.LogsNothing, "binlog_format "+settings["binlog_format"]
	case settings["binlog_row_image"] != "FULL":
		level = extract.LogsKey
	}
	found := make([]extract.Logging, len(tables))
	for i, t := range tables {
		r, err := describe(ctx, conn, t)
		if err != nil {
			return nil, fmt.Errorf("read the definition of table %s: %w", t.Name, err)
		}
		if found[i] = (extract.Logging{Table: t.Name, Level: level, Key: r.define().Definition.KeyNames(), Detail: detail}); level == extract.LogsKey && found[i].Key == nil {
			found[i].Level = extract.LogsAllColumns
		}
	}
	return found, nil
}

// SetLogging alters nothing, as there is no setting for one table. It succeeds if the server logs whole rows.
func SetLogging(ctx context.Context, conn *mydb.Conn, selection mapping.Selection, want extract.LoggingLevel) ([]extract.Logging, error) {
	found, err := Logging(ctx, conn, selection)
	if err != nil {
		return nil, err
	}
	if want == extract.LogsNothing {
		return nil, errors.New(conn.Facts.Engine + " logs all tables alike, as binlog_row_image says, so there is nothing to take back for one of them")
	}
	settings, err := readSettings(ctx, conn)
	if err != nil {
		return nil, err
	}
	survey := surveyor{conn, new(preflight.Report), true}
	if err := survey.checkSettings(ctx, settings); err != nil {
		return nil, err
	}
	if problems := survey.report.Problems; len(problems) > 0 {
		return nil, fmt.Errorf("logging is set for the whole server, which Strait leaves to you. %s Fix: %s", problems[0].Text, problems[0].Fix)
	}
	return found, nil
}
