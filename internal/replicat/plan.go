package replicat

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"strait/internal/change"
	"strait/internal/trail"
)

// A plan applies a run of row changes: most as sets, the rest in source order.
type plan struct {
	sets []foldedSet
	// sifted has the changes to units in which rules may have to deal with a few.
	sifted  map[string][]*trail.Entry
	ordered []*trail.Entry
	tables  []*tableChanges
	byTable map[*change.Table]*tableChanges
	// cascades says that it sets off changes which are not among its records.
	cascades bool
}

// tableChanges is one table's share of a run.
type tableChanges struct {
	table       *change.Table
	traits      Traits
	entries     []*trail.Entry
	sets        []foldedSet
	onlyInserts bool
	// faulty says that an entry stands for an error. colliding says that the target may
	// have rows which the changes' net effect does not mention.
	faulty, colliding bool
	// keys returns every key that the entries touch. Any goroutine may call it.
	keys func() keySet
}

// makePlan folds what can be folded, but for the units that are to be sifted. A piece
// is part of a transaction.
func (w *worker) makePlan(ctx context.Context, entries []*trail.Entry, piece bool, sifts func(unit string) bool) (plan, error) {
	p, cascaded, err := w.groupByTable(ctx, entries)
	if err != nil {
		return p, err
	}
	methods := map[string]method{} // by unit
	seen := map[change.TableName]bool{}
	for _, t := range p.tables {
		unit, redefined := t.traits.Unit, seen[t.table.Name]
		seen[t.table.Name] = true
		switch {
		case t.traits.KeepOrder || redefined || cascaded[t.table.From] || piece && t.traits.Cascades && !t.onlyInserts:
			methods[unit] = ordered
		case !w.rules.lenient && (t.faulty || !t.fold()):
			methods[unit] = ordered
		case w.rules.lenient && (t.faulty || sifts(unit) || !t.fold()):
			methods[unit] = max(methods[unit], sifted)
		}
	}
	for _, op := range []change.Op{change.OpDelete, change.OpUpdate, change.OpInsert} {
		for _, t := range p.tables {
			for _, set := range t.sets {
				if set.Op == op && len(set.Rows) > 0 && methods[t.traits.Unit] == folded {
					p.sets = append(p.sets, set)
				}
			}
		}
	}
	if len(methods) == 0 {
		return p, nil
	}
	p.sifted = map[string][]*trail.Entry{}
	for _, e := range entries {
		switch unit := p.byTable[e.Table].traits.Unit; methods[unit] {
		case sifted:
			p.sifted[unit] = append(p.sifted[unit], e)
		case ordered:
			p.ordered = append(p.ordered, e)
		}
	}
	return p, nil
}

// groupByTable starts a plan. It also returns the source's names of the tables that cascades reach.
func (w *worker) groupByTable(ctx context.Context, entries []*trail.Entry) (p plan, cascaded map[change.TableName]bool, err error) {
	p.byTable, cascaded = map[*change.Table]*tableChanges{}, map[change.TableName]bool{}
	for _, e := range entries {
		if e.Attrs.Has(change.AttrCascades) {
			for _, k := range e.Table.Cascades {
				cascaded[k.Parent], cascaded[k.Child] = true, true
			}
		}
		t := p.byTable[e.Table]
		if t == nil {
			t = &tableChanges{table: e.Table, onlyInserts: true, colliding: w.handlesCollisions(e.Table) || w.rule(e).OverrideDuplicates}
			if t.traits, err = w.target.Traits(ctx, e.Table); err != nil {
				return plan{}, nil, err
			}
			t.keys = sync.OnceValue(t.hashKeys)
			p.byTable[e.Table], p.tables = t, append(p.tables, t)
		}
		t.entries, t.onlyInserts = append(t.entries, e), t.onlyInserts && e.Op == change.OpInsert
		t.faulty = t.faulty || w.faults != nil && w.faults[e] != nil
	}
	for _, t := range p.tables {
		if examiner := w.examiners[t.table]; examiner != nil {
			t.traits.KeepOrder, t.traits.Dependence = t.traits.KeepOrder || !t.onlyInserts || !examiner.InsertsMayGoFirst(), OnUnit
		}
		leg := w.legOf(t.table)
		if leg != nil && leg.KeepOrder() {
			// Rows go in as they came, so that a column which numbers them follows the source's order.
			beside := slices.ContainsFunc(p.tables, func(o *tableChanges) bool { return o != t && o.table.Family() == t.table.Family() })
			t.traits.KeepOrder, t.traits.Dependence = t.traits.KeepOrder || !t.onlyInserts || beside, OnUnit
		}
		// After an update that a filter has left out, the target lacks what the next one shows as unchanged.
		t.traits.Terse = t.traits.Terse && !t.table.Partial && (leg == nil || !leg.SkipsUpdates())
	}
	p.cascades = len(cascaded) > 0
	return p, cascaded, nil
}

// statements returns the sets, divided where they have more than so many rows, unless that is 0.
func (p plan) statements(mostRows int) (sets []Set) {
	for _, set := range p.sets {
		for rows := range slices.Chunk(set.Rows, cmp.Or(mostRows, len(set.Rows))) {
			sets = append(sets, Set{set.Table, set.Op, rows})
		}
	}
	return sets
}
