package capture

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/preflight"
	"strait/internal/retry"
)

func changedError(name change.TableName, how string) error {
	return fmt.Errorf("the definition of source table %s has changed: %s. %s. %s", name, how, binlog.FollowChanges, startAgain)
}

// Inspect looks for settings that keep changes out of the log, and for definitions that were
// changed with sql_log_bin off. The catalog is ahead of the stream, so what it finds stops
// capture only at the next marker, when all that came before has been delivered. If DDL is followed, the
// stream judges the definitions there.
func (s *Source) Inspect(ctx context.Context) error {
	if s.drift.Load() != nil {
		return nil
	}
	drift, err := s.findUnfitSettings(ctx)
	if drift == nil && err == nil {
		drift, err = s.findDrift(ctx, s.defined().Tables)
	}
	if errors.Is(drift, extract.ErrRedefined) {
		drift = nil
	} else if drift != nil {
		s.drift.Store(&drift)
	}
	if drift != nil || err != nil {
		return err
	}
	return s.findNewTables(ctx)
}

func (s *Source) findUnfitSettings(ctx context.Context) (drift, err error) {
	settings, err := readSettings(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	survey := surveyor{s.conn, new(preflight.Report), true}
	if err := survey.checkSettings(ctx, settings); err != nil {
		return nil, err
	}
	if err := survey.checkFilters(ctx, s.defined().Tables); err != nil {
		return nil, err
	}
	if problems := survey.report.Problems; len(problems) > 0 {
		return fmt.Errorf("the source's settings have changed. %s Fix: %s. If captured tables were written to meanwhile, changes may be missing. %s",
			problems[0].Text, problems[0].Fix, startAgain), nil
	}
	return nil, s.warnOfExpiry(ctx, settings)
}

// A vetting is a definition, and the table's text when it last matched that.
type vetting struct{ create, shown string }

// findDrift returns an error for a table that is not as the stream has it. If DDL is
// followed, that is an extract.ErrRedefined, and every such table is doubted.
func (s *Source) findDrift(ctx context.Context, tables []*table) (drift, err error) {
	for _, t := range tables {
		switch differs, err := s.vet(ctx, t); {
		case err != nil:
			return nil, err
		case differs != nil && !s.followsDDL:
			return differs, nil
		case differs != nil:
			s.doubt(t.name())
			drift = fmt.Errorf("%w: capture has yet to reach a change to table %s", extract.ErrRedefined, t.name())
		}
	}
	return drift, nil
}

// vet holds a table to the catalog. Reading a definition takes several queries, so it is done only when the table's text is new.
func (s *Source) vet(ctx context.Context, t *table) (drift, err error) {
	if t.Lost {
		return changedError(t.name(), "Strait could not tell how"), nil
	}
	create, err := mydb.ShowCreate(ctx, s.conn, t.name())
	create.Tail = withoutNumber(create.Tail)
	now := vetting{t.Create, create.String()}
	var how string
	if err == nil && now != s.vetted[t.name()] && (!s.followsDDL || now.shown != t.Create) {
		how, err = s.compare(ctx, t)
	}
	switch {
	case mydb.Is(err, mydb.LockWaitTimeout): // it is being altered, which the log or the next look will show
	case mydb.Is(err, mydb.NoSuchTable, mydb.UnknownDatabase):
		return changedError(t.name(), "it was dropped or renamed"), nil
	case mydb.IsDenied(err):
		return s.unseen(t.name()), nil
	case err != nil && s.followsDDL && !retry.IsTransient(err): // it changed between two queries, or else the stream will meet the same
		return err, nil
	case err != nil:
		return nil, err
	case how != "":
		return changedError(t.name(), how), nil
	default:
		s.vetted[t.name()] = now
	}
	return nil, nil
}

func (s *Source) unseen(name change.TableName) error {
	return fmt.Errorf("source table %s was dropped, or user %s may no longer read it. If it is still there: GRANT SELECT ON %s TO %s",
		name, s.conn.Facts.User, mydb.Qualified(name), s.conn.Facts.Account())
}

// compare says how the catalog's table differs, or returns nothing.
func (s *Source) compare(ctx context.Context, t *table) (string, error) {
	r, err := describeNamed(ctx, s.conn, t.name())
	if r == nil {
		return "it was dropped or renamed", err
	}
	if how := t.differenceFrom(r); how != "" || !s.followsDDL {
		return how, nil
	}
	live, err := r.record(ctx, s.conn)
	if err != nil || t.agrees(live, s.conn.Facts.FoldsNames) {
		return "", err
	}
	return "a default, an index or a constraint differs", nil
}

// describeNamed returns nil if there is no such table.
func describeNamed(ctx context.Context, conn *mydb.Conn, name change.TableName) (*relation, error) {
	t, err := mydb.FindTable(ctx, conn, name)
	if t == nil {
		return nil, err
	}
	return describe(ctx, conn, *t)
}

// differenceFrom overlooks what does not bear on the rows: defaults, other indexes,
// and the spelling of types, which differs between versions.
func (t *table) differenceFrom(r *relation) string {
	live, key := r.define(), t.Definition.KeyNames()
	switch {
	case r.Kind != mydb.BaseTable || leftOutAs(r.Table) != "":
		return "it is no longer an ordinary table"
	case !t.sameColumns(live):
		return "a column was added, dropped, renamed or given another type"
	case key != nil && !slices.ContainsFunc(r.keys(), func(x mydb.Index) bool {
		return !slices.ContainsFunc(x.Columns(), func(column string) bool { return !slices.Contains(key, column) })
	}):
		return "its key, (" + strings.Join(key, ", ") + "), is no longer unique"
	case !sameKeys(t.Actions, live.Actions, true, unnamed):
		return "a foreign key that cascades was added, dropped or altered"
	case t.Transactional && !r.Transactional:
		return "its engine is now " + r.Engine + ", which has no transactions"
	}
	return ""
}

// findNewTables has the stream look at the selected tables that are not captured, or else warns of them.
func (s *Source) findNewTables(ctx context.Context) error {
	names, err := s.uncaptured(ctx)
	for _, name := range names {
		if s.unlisted[name] {
			continue
		}
		t, err := mydb.FindTable(ctx, s.conn, name)
		if err != nil {
			return err
		}
		switch s.unlisted[name] = true; {
		case t == nil || t.Own() || leftOutAs(*t) != "":
		case s.followsDDL:
			delete(s.unlisted, name)
			s.doubt(name)
		default:
			s.log.Warn(event.Unselected, "Source table %s is not replicated, because it was created after replication was set up.", name)
		}
	}
	return err
}

// uncaptured returns the selected names that the state lacks. It also forgets the vettings of tables that are gone.
func (s *Source) uncaptured(ctx context.Context) ([]change.TableName, error) {
	captured := map[change.TableName]bool{}
	for _, t := range s.defined().Tables {
		captured[s.fold(t.name())] = true
	}
	maps.DeleteFunc(s.vetted, func(name change.TableName, _ vetting) bool { return !captured[s.fold(name)] })
	names, err := selectedNames(ctx, s.conn, s.state.Selection)
	return slices.DeleteFunc(names, func(name change.TableName) bool { return captured[s.fold(name)] }), err
}
