package capture

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

// A surveyor checks a source. It changes nothing there.
type surveyor struct {
	conn   *mydb.Conn
	report *preflight.Report
	// follows is false for a one-off load, which reads no log.
	follows bool
}

// chooseTables defines the selected tables that can be captured, and reports on the others.
// It also returns all that is selected, as the catalog lists it. A pattern may instead match a
// captured table, whose rename or drop the stream may have yet to show.
func (s surveyor) chooseTables(ctx context.Context, selection mapping.Selection, captured ...*table) (fit []*table, live []mydb.Table, _ error) {
	live, unmatched, err := matchTables(ctx, s.conn, selection)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range unmatched {
		only := mapping.Selection{Include: []mapping.Pattern{p}}
		if slices.ContainsFunc(captured, func(t *table) bool { return selects(only, s.conn.Facts.Name, t.name()) }) {
			continue
		}
		s.report.Problem("check its spelling and its database, and that the user has SELECT on it", "No table on the source matches %s.", p)
	}
	candidates := 0
	for _, t := range live {
		if kind := leftOutAs(t); kind != "" {
			s.report.LeaveOut(kind, t.Name.String())
			continue
		}
		candidates++
		if recorded, err := s.learn(ctx, t); err != nil {
			return nil, nil, err
		} else if recorded != nil {
			fit = append(fit, recorded)
		}
	}
	if candidates == 0 {
		s.report.Problem("check the database in the URL, the table patterns, and that the user has SELECT on the tables", "The source has no tables to replicate.")
	}
	return fit, live, nil
}

// learn reads a table's definition. If the table cannot be captured, it reports why and returns nil.
func (s surveyor) learn(ctx context.Context, t mydb.Table) (*table, error) {
	problems := len(s.report.Problems)
	r, err := s.checkTable(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("read the definition of table %s: %w", t.Name, err)
	}
	if len(s.report.Problems) > problems {
		return nil, nil
	}
	return r.record(ctx, s.conn)
}

const orExclude = ", or exclude the table"

func (s surveyor) checkTable(ctx context.Context, t mydb.Table) (*relation, error) {
	name, account := mydb.Qualified(t.Name), s.conn.Facts.Account()
	if t.Engine == "" {
		s.report.Problem("repair it"+orExclude, "The source cannot open table %s: %s.", t.Name, t.Comment)
		return nil, nil
	}
	var r *relation
	err := mydb.Run(ctx, s.conn, "SELECT * FROM "+name+" LIMIT 0")
	if err == nil {
		r, err = describe(ctx, s.conn, t)
	}
	if mydb.IsDenied(err) {
		s.report.Problem(fmt.Sprintf("GRANT SELECT ON %s TO %s;", name, account), "User %s may not read all of source table %s.", s.conn.Facts.User, t.Name)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	switch {
	case t.Kind == mydb.Versioned:
		s.report.Problem("exclude the table, or give up its history: SET system_versioning_alter_history = KEEP; ALTER TABLE "+name+" DROP SYSTEM VERSIONING;",
			"Source table %s is system-versioned, and the log mixes its history with its rows.", t.Name)
	case !slices.ContainsFunc(r.columns, func(c mydb.Column) bool { return !c.Generated }):
		s.report.Problem("exclude the table", "Source table %s has only generated columns.", t.Name)
	}
	for _, c := range r.columns {
		s.checkColumn(t.Name, c)
	}
	return r, nil
}

func (s surveyor) checkColumn(table change.TableName, c mydb.Column) {
	switch {
	case s.follows && strings.Contains(c.Native, "mariadb-5.3"):
		s.report.Problem("SET GLOBAL mysql56_temporal_format = ON; ALTER TABLE "+mydb.Qualified(table)+" FORCE;"+orExclude,
			"Column %s of source table %s keeps times in MariaDB 5.3's format, which the log does not describe.", c.Name, table)
	case c.Generated:
	case c.Type.Kind == change.Other && c.DataType != "inet4" && c.DataType != "inet6":
		s.report.Problem("exclude the table", "Column %s of source table %s has the type %s, which Strait does not know.", c.Name, table, c.Native)
	case c.LabelsInDoubt:
		s.report.Problem(fmt.Sprintf("GRANT CREATE TEMPORARY TABLES ON %s.* TO %s;", mydb.Ident(table.Schema), s.conn.Facts.Account()),
			"The catalog shows a ? in a label of column %s of source table %s, as it does for an emoji. Reading the true label takes a temporary table.", c.Name, table)
	case slices.ContainsFunc(c.Labels, func(label string) bool { return !utf8.ValidString(label) }):
		s.report.Problem("make it a VARBINARY column"+orExclude, "Column %s of source table %s has a label that is not text.", c.Name, table)
	}
}

// risk words what the user accepts with a table that has no transactions.
func risk(name change.TableName) string {
	return fmt.Sprintf("Source table %s has no transactions. Writes to it wait while it is loaded, and a crash of the source can leave it "+
		"different from the log. ALTER TABLE %s ENGINE = InnoDB; avoids both.", name, mydb.Qualified(name))
}

// listLeftOut names what lives in the captured tables' databases and is not copied. The
// catalog shows each kind only to a user with some privilege on it.
func (s surveyor) listLeftOut(ctx context.Context, tables []*table) error {
	names := make([]change.TableName, len(tables))
	for i, t := range tables {
		names[i] = t.name()
	}
	for _, database := range databasesOf(names) {
		found, err := mydb.Rows[struct{ Kind, Name, Table string }](ctx, s.conn, strings.ReplaceAll(`
			SELECT 'triggers', CAST(TRIGGER_NAME AS BINARY), CAST(EVENT_OBJECT_TABLE AS BINARY) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = @
			UNION ALL SELECT 'routines', CAST(ROUTINE_NAME AS BINARY), '' FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = @
			UNION ALL SELECT 'events', CAST(EVENT_NAME AS BINARY), '' FROM information_schema.EVENTS WHERE EVENT_SCHEMA = @
			ORDER BY 1, 2`, "@", mydb.Literal(database)))
		if err != nil {
			return err
		}
		for _, f := range found {
			if on := (change.TableName{Schema: database, Name: f.Table}); f.Table == "" {
				s.report.LeaveOut(f.Kind, database+"."+f.Name)
			} else if slices.Contains(names, on) {
				s.report.LeaveOut(f.Kind, f.Name+" on "+on.String())
			}
		}
	}
	return nil
}
