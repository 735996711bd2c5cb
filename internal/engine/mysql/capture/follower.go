package capture

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/ddl"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/preflight"
)

// A follower keeps the definitions up with one stream. It works out from each statement what that
// did. Where it cannot, the table is lost: its log is passed over until the catalog's definition can be adopted.
type follower struct {
	*Source
	ctx     context.Context // the stream's
	dialect *ddl.Server     // read when first needed
	// hidden are the tables that join later in the log, by their folded names.
	hidden map[change.TableName]bool

	// definitions include the open transaction's changes, if it has changed any.
	definitions
	changed bool
	// These are of the present call.
	dirty       bool
	alterations []change.Alteration

	look *look
}

func (s *Source) newFollower(ctx context.Context, staged []*table) *follower {
	f := &follower{Source: s, ctx: ctx, definitions: s.defined(), hidden: map[change.TableName]bool{}}
	for _, t := range f.Tables {
		if t.Since != "" && !slices.Contains(staged, t) {
			f.hidden[s.fold(t.name())] = true
		}
	}
	return f
}

// captured returns the definitions of the tables whose rows are read.
func (f *follower) captured() (captured []*change.Table) {
	staged := slices.DeleteFunc(slices.Clone(f.Tables), func(t *table) bool { return f.hidden[f.fold(t.name())] })
	for i, d := range withCascades(staged, f.conn.Facts.FoldsNames) {
		if !staged[i].Lost {
			captured = append(captured, d)
		}
	}
	return captured
}

// commit switches to the open transaction's definitions, in one step with the sink.
func (f *follower) commit(sink extract.Sink, csn change.CSN) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := *f.state
	next.definitions = f.definitions
	stored, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := sink.Redefine(stored); err != nil {
		return err
	}
	if err := sink.Commit(csn); err != nil {
		return err
	}
	f.state.definitions, f.changed = f.definitions, false
	return nil
}

func (f *follower) Undo() []*change.Table {
	f.definitions, f.changed = f.defined(), false
	return f.captured()
}

func (f *follower) Lose(names []change.TableName) *binlog.Redefinition {
	for _, name := range names {
		f.lose(name, "its rows were logged with other columns than Strait knew of")
	}
	return f.outcome()
}

// outcome ends a call, with the cascades put right.
func (f *follower) outcome() *binlog.Redefinition {
	if !f.dirty {
		return nil
	}
	for _, t := range f.Tables {
		if report := new(preflight.Report); !t.Lost && !f.cascadesFit(t, report) {
			f.lose(t.name(), "it has a foreign key whose effects Strait cannot work out")
		}
	}
	for i, d := range withCascades(f.Tables, f.conn.Facts.FoldsNames) {
		if t := f.Tables[i]; d != t.Definition {
			t = new(*t)
			t.Definition, d.Version = d, f.nextVersion()
			f.Tables = slices.Clone(f.Tables)
			f.Tables[i] = t
		}
	}
	r := &binlog.Redefinition{Alterations: f.alterations, Tables: f.captured()}
	f.alterations, f.dirty, f.changed = nil, false, true
	return r
}

// cascadesFit lets a parent pass that is selected: it does not exist, or its children are reloaded when it joins.
func (f *follower) cascadesFit(t *table, report *preflight.Report) bool {
	t.checkActions(f.Tables, f.selects, f.conn.Facts.FoldsNames, report)
	return len(report.Problems) == 0
}

func (f *follower) nextVersion() int {
	for _, t := range f.Tables {
		f.Version = max(f.Version, t.Definition.Version)
	}
	f.Version++
	return f.Version
}

// find returns nil for a table that is not captured at this place in the log.
func (f *follower) find(name change.TableName) *table {
	name = f.fold(name)
	if i := slices.IndexFunc(f.Tables, func(t *table) bool { return f.fold(t.name()) == name }); i >= 0 && !f.hidden[name] {
		return f.Tables[i]
	}
	return nil
}

// wants reports whether a table of this name is to be captured at this place in the log.
func (f *follower) wants(name change.TableName) bool {
	return f.selects(name) && !f.hidden[f.fold(name)]
}

// replace puts a new table, or none, in the place of an old one, or of none.
func (f *follower) replace(old, t *table) {
	tables := slices.Clone(f.Tables)
	if t != nil && (old == nil || t.Definition != old.Definition) {
		if old != nil {
			t.Definition.Version, t.Definition.Cascades = old.Definition.Version, old.Definition.Cascades
		}
		if old == nil || !reflect.DeepEqual(t.Definition, old.Definition) {
			t.Definition.Version = f.nextVersion()
		} else {
			t.Definition = old.Definition
		}
	}
	switch at := slices.Index(tables, old); {
	case old == nil:
		tables = append(tables, t)
	case t == nil:
		f.Version, tables = max(f.Version, old.Definition.Version), slices.Delete(tables, at, at+1)
	default:
		tables[at] = t
	}
	for _, touched := range []*table{old, t} {
		if touched != nil {
			f.look.spoil(f.fold(touched.name()))
		}
	}
	f.Tables, f.dirty = tables, true
}

func (f *follower) emit(a change.Alteration) {
	a.Engine = f.conn.Facts.Engine
	f.alterations, f.dirty = append(f.alterations, a), true
}

// lose is for a name whose table may have changed in any way.
func (f *follower) lose(name change.TableName, why string) {
	switch t := f.find(name); {
	case t == nil:
		f.await(name, f.wants(name))
	case !t.Lost:
		f.log.Info(event.DDL, "Source table %s will be loaded again, with its definition from the catalog, as %s.", t.name(), why)
		lost := *t
		lost.Lost = true
		f.replace(t, &lost)
		f.emit(change.Alteration{Table: t.name(), Stale: true})
		f.staleChildren(t.name())
	}
}

// staleChildren is for a parent whose log is passed over, and with it the only trace of its cascades.
func (f *follower) staleChildren(parent change.TableName) {
	stale := []change.TableName{parent}
	for _, d := range withCascades(f.Tables, f.conn.Facts.FoldsNames) {
		for _, k := range d.Cascades {
			if d.Name == parent && !slices.Contains(stale, k.Child) {
				stale = append(stale, k.Child)
				f.emit(change.Alteration{Table: k.Child, Stale: true})
			}
		}
	}
}

func (f *follower) awaits(name change.TableName) bool {
	return slices.ContainsFunc(f.Awaited, func(awaited change.TableName) bool { return f.fold(awaited) == f.fold(name) })
}

// await notes whether a name may have a table whose definition is unknown.
func (f *follower) await(name change.TableName, awaited bool) {
	if f.awaits(name) == awaited {
		return
	}
	f.Awaited, f.dirty = slices.DeleteFunc(slices.Clone(f.Awaited), func(other change.TableName) bool { return f.fold(other) == f.fold(name) }), true
	if awaited {
		f.Awaited = append(f.Awaited, name)
	}
}

func (f *follower) outline(t *table) *change.Outline {
	return new(t.outlineAmong(f.Tables, f.conn.Facts.FoldsNames))
}

// children returns the other tables that have a foreign key to a name.
func (f *follower) children(parent change.TableName) (children []*table) {
	for _, t := range f.Tables {
		if f.fold(t.name()) == f.fold(parent) || f.hidden[f.fold(t.name())] || !strings.Contains(t.Create, " REFERENCES ") {
			continue
		}
		keys, _ := mydb.SplitCreate(t.name(), t.Create).ForeignKeys() // they were read when the table was recorded
		if slices.ContainsFunc(keys, func(k change.ForeignKey) bool { return f.fold(k.Parent) == f.fold(parent) }) {
			children = append(children, t)
		}
	}
	return children
}

// relink makes a change by which a name gains or loses its captured table, and then
// gives the children their foreign keys to it, or takes those away.
func (f *follower) relink(parent change.TableName, do func()) {
	var before []*change.Outline
	for _, child := range f.children(parent) {
		before = append(before, f.outline(child))
	}
	do()
	for _, old := range before {
		if child := f.find(old.Name); child != nil && len(f.outline(child).ForeignKeys) != len(old.ForeignKeys) {
			f.emit(change.Alteration{Table: old.Name, Before: old, After: f.outline(child)})
		}
	}
}

// join starts to capture a table.
func (f *follower) join(t *table, stale bool) {
	if !t.Transactional {
		f.log.Warn(event.Source, "%s", risk(t.name()))
	}
	f.await(t.name(), false)
	f.relink(t.name(), func() {
		f.replace(nil, t)
		blueprint, _ := t.blueprint(f.conn.Facts, f.Tables)
		f.emit(change.Alteration{Table: t.name(), Create: &blueprint, Stale: stale})
	})
	if stale {
		f.staleChildren(t.name())
	}
}

// redefine takes a table through one step.
func (f *follower) redefine(old, t *table, step ddl.Step) {
	a := change.Alteration{Table: old.name(), Before: f.outline(old), Stale: step.Stale}
	f.replace(old, t)
	if a.After = f.outline(t); step.Clauses == nil && reflect.DeepEqual(a.Before, a.After) {
		a.Before, a.After = nil, nil
	} else {
		a.Was, a.Filled, a.Removed = step.Was, step.Filled, step.Removed
	}
	for _, clause := range step.Clauses {
		a.Statements = append(a.Statements, change.Statement{SQL: clause})
	}
	if a.Defines() || a.Stale {
		f.emit(a)
	}
	if old.Transactional && !t.Transactional {
		f.log.Warn(event.Source, "%s", risk(t.name()))
	}
}
