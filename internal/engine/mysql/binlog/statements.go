package binlog

import (
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/binlog/wire"
)

// statement follows an event that holds SQL.
func (s *stream) statement(e *wire.Event) error {
	logged, err := s.parser.Statement(e)
	if err != nil {
		return err
	}
	g := &s.group
	if string(logged.Text) == "BEGIN" { // nearly all are
		g.Begins = true
		return nil
	}
	switch st := s.catalog.parse(logged); st.Kind {
	case statement.Begin:
		g.Begins = true
	case statement.XAStart:
		g.Begins, g.XA = true, true
	case statement.Commit:
		return s.commit()
	case statement.Rollback:
		if err := s.undo(); err != nil {
			return err
		}
		return s.commit()
	case statement.XACommit, statement.XARollback:
		return s.decide(st.Name, st.Kind == statement.XACommit)
	case statement.Savepoint:
		if !g.ignored() {
			return s.hold().save(st.Name)
		}
	case statement.RollbackTo:
		if !g.ignored() {
			return g.held.rollBackTo(st.Name)
		}
	default:
		switch {
		case g.ignored():
		case s.catalog.Follower == nil, st.Kind == statement.Writes, st.Kind == statement.Truncate && !logged.Failed:
			err = s.judge(&st, logged.Failed)
		default:
			err = s.followStatement(&st, logged, e)
		}
		if err == nil && !g.Begins {
			return s.commit()
		}
	}
	return err
}

// judge captures a truncation, and stops at any other statement that may have changed a captured table.
func (s *stream) judge(st *statement.Statement, failed bool) error {
	switch st.Kind {
	case statement.Harmless:
	case statement.Writes:
		reached, err := s.catalog.reach(st)
		if reached == "" {
			return err
		}
		return unreadable{fmt.Errorf("a change (%.20s) was logged as a statement, not as rows, and it %s. "+
			"Keep binlog_format at ROW on the source, in every session", st.Verb, reached)}
	case statement.DropsDatabase:
		if s.catalog.schemas[s.catalog.fold(st.Name)] {
			return fmt.Errorf("%w: %s removed the tables of %s", ErrTableChanged, st.Verb, st.Name)
		}
	default:
		for _, name := range st.Tables {
			switch table := s.catalog.table(name); {
			case table != nil && st.Kind == statement.Truncate && !failed:
				return blameLog(s.emit(&change.Record{Op: change.OpTruncate, Table: table}))
			case table != nil || s.catalog.mayBeCaptured(name):
				return fmt.Errorf("%w: %s was run on table %s", ErrTableChanged, st.Verb, name)
			}
		}
	}
	if !s.group.Begins {
		s.catalog.forgetRelays()
	}
	return nil
}
