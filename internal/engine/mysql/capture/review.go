package capture

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/ddl"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/preflight"
	"strait/internal/retry"
)

// A look is what the catalog had under some names, before the log ended at a position. A statement is logged
// before the catalog shows it. So a finding holds there, unless the stream meets its name on the way.
type look struct {
	findings   map[change.TableName]finding // by folded name
	collations map[string]string
	at         position.Position
}

// A finding has the table, or why it cannot be captured, or neither if there is none.
type finding struct {
	table   *table
	trouble error
}

// spoil takes out a finding. l may be nil.
func (l *look) spoil(name change.TableName) {
	if l != nil {
		delete(l.findings, name)
	}
}

func (l *look) spoilDatabase(database string) {
	if l != nil {
		maps.DeleteFunc(l.findings, func(name change.TableName, _ finding) bool { return name.Schema == database })
	}
}

func (s *Source) doubt(name change.TableName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubted[s.fold(name)] = true
}

// unsure returns the folded names that need a look.
func (f *follower) unsure() []change.TableName {
	f.mu.Lock()
	names := slices.Collect(maps.Keys(f.doubted))
	clear(f.doubted)
	f.mu.Unlock()
	for _, name := range f.Awaited {
		names = append(names, f.fold(name))
	}
	for _, t := range f.Tables {
		if t.Lost {
			names = append(names, f.fold(t.name()))
		}
	}
	slices.SortFunc(names, byName)
	return slices.DeleteFunc(slices.Compact(names), func(name change.TableName) bool { return !f.wants(name) })
}

func byName(a, b change.TableName) int {
	return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
}

func (f *follower) Review(passed func(position.Position) bool) (_ *binlog.Redefinition, done bool, err error) {
	if f.look == nil {
		names := f.unsure()
		if len(names) == 0 {
			return nil, true, nil
		}
		if f.look, err = f.lookAt(names); err != nil {
			return nil, false, err
		}
	}
	if !passed(f.look.at) {
		return nil, false, nil
	}
	l := f.look
	f.look = nil
	names := slices.SortedFunc(maps.Keys(l.findings), byName)
	for _, name := range names {
		if err := f.settle(name, l.findings[name]); err != nil {
			return nil, false, err
		}
	}
	for _, name := range names {
		if t, report := f.find(name), new(preflight.Report); t != nil && !f.cascadesFit(t, report) {
			return nil, false, unfit(report)
		}
	}
	for database, collation := range l.collations {
		if _, tracked := f.Collations[database]; !tracked {
			f.Collations, f.dirty = maps.Clone(f.Collations), true
			f.Collations[database] = collation
		}
	}
	// No load is owed for a table that has yet to join, so only the marker can wait for it.
	unseen := slices.ContainsFunc(f.Awaited, func(name change.TableName) bool {
		_, seen := l.findings[f.fold(name)]
		return !seen && f.wants(f.fold(name))
	})
	return f.outcome(), !unseen, nil
}

func unfit(report *preflight.Report) error {
	return fmt.Errorf("a schema change has left a table that cannot be captured. %s Fix: %s. Then start again", report.Problems[0].Text, report.Problems[0].Fix)
}

func (f *follower) lookAt(names []change.TableName) (*look, error) {
	if err := f.readDialect(); err != nil {
		return nil, err
	}
	conn, err := f.another(f.ctx, time.Second)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	l := &look{findings: map[change.TableName]finding{}}
	for _, name := range names {
		t, err := f.lookUp(conn, name)
		// Lists of tables do not wait for a statement's lock, and so may show what it has yet to log.
		if _, barrier := mydb.ShowCreate(f.ctx, conn, name); mydb.Is(barrier, mydb.LockWaitTimeout) || retry.IsTransient(barrier) {
			err = barrier
		}
		switch {
		case mydb.Is(err, mydb.LockWaitTimeout), errors.Is(err, errLocked): // it is being altered
		case retry.IsTransient(err) || f.ctx.Err() != nil:
			return nil, cmp.Or(f.ctx.Err(), err)
		default:
			l.findings[name] = finding{t, err}
		}
	}
	if l.collations, err = f.withCollations(f.ctx, conn, f.Collations, databasesOf(names)); err != nil {
		return nil, err
	}
	l.at, err = roughEnd(f.ctx, conn)
	return l, err
}

var errLocked = errors.New("the table is locked")

// lookUp returns nil if the name has no table of the kind that is captured.
func (f *follower) lookUp(conn *mydb.Conn, name change.TableName) (*table, error) {
	listed, err := mydb.FindTable(f.ctx, conn, name)
	if listed == nil || listed.Own() || leftOutAs(*listed) != "" {
		return nil, err
	}
	if listed.Engine == "" && strings.HasPrefix(listed.Comment, "Lock wait timeout") {
		return nil, errLocked
	}
	if known := f.find(name); known != nil {
		listed.Name = known.name()
	}
	survey := surveyor{conn, new(preflight.Report), true}
	t, err := survey.learn(f.ctx, *listed)
	if t == nil && err == nil {
		err = unfit(survey.report)
	}
	return t, err
}

// settle adopts a finding that holds at the stream's position.
func (f *follower) settle(name change.TableName, found finding) error {
	old, live, foldsNames := f.find(name), found.table, f.conn.Facts.FoldsNames
	switch {
	case found.trouble != nil:
		return found.trouble
	case old == nil && live == nil:
		f.await(name, false)
	case old == nil:
		f.join(live, true)
	case live == nil: // a target's table is not dropped on a guess
		return fmt.Errorf("%w. If it is gone, though the log does not show that, exclude it", f.unseen(old.name()))
	case old.Lost || !old.sameRows(live, foldsNames):
		f.adoptLive(old, live, true)
		f.staleChildren(old.name())
	case !old.agrees(live, foldsNames):
		f.adoptLive(old, live, false)
	}
	return nil
}

func (f *follower) adoptLive(old, live *table, stale bool) {
	if !stale {
		f.log.Info(event.DDL, "Source table %s has other indexes or constraints than the log showed. Strait takes over its definition.", old.name())
	} else if !old.Lost {
		f.log.Warn(event.DDL, "Source table %s is not as the log has left it, as after a change with sql_log_bin off. Strait takes over its definition.", old.name())
	}
	// Without clauses, a target goes by the outlines.
	steps := []ddl.Step{{Was: map[string]string{}, Stale: stale}}
	if before, err := f.read(old); err == nil {
		if after, err := f.read(live); err == nil {
			steps = ddl.Between(before, after, nil, stale)
		}
	}
	t := old
	for _, step := range steps {
		if step.Was != nil { // the others only change partitions
			t = live
		}
		f.redefine(f.find(old.name()), t, step)
	}
}
