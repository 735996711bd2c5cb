package capture

import (
	"context"
	"database/sql"
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/mapping"
)

// Counters goes by the catalog, which the pinned settings keep from answering out of its cache.
// That holds no table's lock while it asks for another's.
func (s *Source) Counters(ctx context.Context, patterns []mapping.Pattern, choose extract.Chooser) (counters []change.Counter, denied []extract.Denied, err error) {
	scope := mapping.Selection{Include: patterns}
	tables, err := listTables(ctx, s.conn, scope)
	var numbered map[change.TableName][]change.CounterColumn
	if err == nil {
		numbered, err = s.numberedColumns(ctx, tables)
	}
	if mydb.Is(err, mydb.LockWaitTimeout) { // the next marker's turn will come
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	for _, t := range tables {
		c := change.Counter{Columns: numbered[t.Name], Owned: true, Series: change.Series{Next: mydb.Digits(t.NextValue), Step: 1}}
		if leftOutAs(t) == "" && c.Next != nil && c.Columns != nil && choose(&c) {
			counters = append(counters, c)
		}
	}
	for _, name := range sequencesAmong(tables, numbered) {
		c := change.Counter{Sequence: name, Columns: numbered[name]}
		if !choose(&c) {
			continue
		}
		const noSuchSequence = 4091
		switch row, err := mydb.ReadSequence(ctx, s.conn, name); {
		case mydb.IsDenied(err):
			denied = append(denied, extract.Denied{Sequence: name, Grant: "GRANT SELECT ON " + mydb.Qualified(name) + " TO " + s.conn.Facts.Account() + ";"})
		case mydb.Is(err, mydb.NoSuchTable, mydb.UnknownDatabase, mydb.LockWaitTimeout, noSuchSequence):
		case err != nil:
			return nil, nil, fmt.Errorf("read sequence %s: %w", name, err)
		default:
			c.Series, c.Cache = row.Series, row.Cache
			counters = append(counters, c)
		}
	}
	return counters, denied, nil
}

// sequencesAmong names those that are listed, and those that a listed table draws on.
func sequencesAmong(tables []mydb.Table, numbered map[change.TableName][]change.CounterColumn) (names []change.TableName) {
	listed := map[change.TableName]bool{}
	for _, t := range tables {
		if listed[t.Name] = true; t.Kind == mydb.Sequence {
			names = append(names, t.Name)
		}
	}
	for name := range numbered {
		if !listed[name] {
			names = append(names, name)
		}
	}
	return names
}

// numberedColumns returns the columns that draw on each counter, by the name of its table or sequence.
func (s *Source) numberedColumns(ctx context.Context, tables []mydb.Table) (map[change.TableName][]change.CounterColumn, error) {
	names, listed := make([]change.TableName, len(tables)), map[change.TableName]bool{}
	for i, t := range tables {
		names[i], listed[t.Name] = t.Name, leftOutAs(t) == ""
	}
	numbered := map[change.TableName][]change.CounterColumn{}
	for _, database := range databasesOf(names) {
		columns, err := mydb.Rows[struct {
			Table, Name string
			Numbered    bool
			Default     sql.NullString
		}](ctx, s.conn, `SELECT TABLE_NAME, COLUMN_NAME, EXTRA LIKE '%auto_increment%', COLUMN_DEFAULT FROM information_schema.COLUMNS
			WHERE TABLE_SCHEMA = `+mydb.Literal(database)+` AND (EXTRA LIKE '%auto_increment%' OR COLUMN_DEFAULT LIKE '%nextval(%')`)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			column := change.CounterColumn{Table: change.TableName{Schema: database, Name: c.Table}, Name: c.Name}
			counters := []change.TableName{column.Table}
			if !listed[column.Table] || !c.Numbered && !s.conn.Facts.IsMariaDB() {
				continue
			} else if !c.Numbered {
				counters = mydb.SequencesIn(c.Default.String)
			}
			if len(counters) > 1 {
				column.Name = ""
			}
			for _, name := range counters {
				numbered[name] = append(numbered[name], column)
			}
		}
	}
	return numbered, nil
}
