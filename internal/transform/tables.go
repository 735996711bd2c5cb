package transform

import (
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// Tables carries out the TABLE statements of an Extract or a Pump. It is for one goroutine at a time.
type Tables struct {
	rules    mapping.TableRules
	selected mapping.Selection
	site     Site
	known    expr.Facts

	legs    map[change.TableName]compiled
	results []change.Record
}

type compiled struct {
	source *change.Table
	leg    *Leg // nil if the table's rule is plain
	whole  bool // some version of the table has had whole before images
}

// NewTables prepares the rules. known are the parts of a Header that Apply will be given.
func NewTables(rules mapping.TableRules, selected mapping.Selection, site Site, known expr.Facts) *Tables {
	known |= expr.FactOperation | expr.FactTokens | expr.FactClock
	return &Tables{rules: rules, selected: selected, site: site, known: known, legs: map[change.TableName]compiled{}}
}

// Evaluates reports whether any rule has an expression.
func (t *Tables) Evaluates() bool {
	return slices.ContainsFunc(t.rules, func(r mapping.TableRule) bool { return len(r.Shape.Filters)+len(r.Shape.Tokens) > 0 })
}

// Check refuses a table that its rule does not fit.
func (t *Tables) Check(table *change.Table) error {
	_, err := t.leg(table)
	return err
}

func (t *Tables) leg(table *change.Table) (*Leg, error) {
	if known := t.legs[table.Name]; known.source == table {
		return known.leg, nil
	}
	leg, err := t.compile(table)
	if known := t.legs[table.Name]; err != nil && known.whole && !table.FullBefore {
		// These changes are from before the source was told to log whole rows. Only those that lack a value fail.
		mended := *table
		mended.FullBefore = true
		if leg, err = t.compile(&mended); leg != nil {
			leg.table.FullBefore = len(leg.table.Key) == 0
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the TABLE statement for %s: %w", table.Name, err)
	}
	t.legs[table.Name] = compiled{table, leg, table.FullBefore || t.legs[table.Name].whole}
	return leg, nil
}

func (t *Tables) compile(table *change.Table) (*Leg, error) {
	shape, err := t.rules.ShapeOf(t.site.Source.DefaultSchema, table.Name, table.Family())
	if err == nil {
		err = checkCascades(table, t.site, t.routes)
	}
	if err != nil || shape.Plain() {
		return nil, err
	}
	kept, err := keptColumns(shape, table)
	if err != nil {
		return nil, err
	}
	for _, k := range table.Key {
		if !kept[k] && len(shape.Key) == 0 {
			return nil, fmt.Errorf("it leaves out column %s, which is in the table's key. Keep that, or name another key with KEYCOLS", table.Columns[k].Name)
		}
	}
	l := &Leg{site: t.site, shape: shape, source: table}
	if err := l.compile(nil); err != nil {
		return nil, err
	}
	if l.facts&^t.known != 0 {
		return nil, errors.New("@GETENV asks for something that is not known at this stage, such as a commit's CSN or a place in the trail. Ask for it in Replicat's COLMAP or FILTER")
	}
	l.table.Partial = table.Partial || partial(shape)
	return l, nil
}

// routes leaves a table whose statements disagree to be refused when that table is met.
func (t *Tables) routes(name change.TableName) []route {
	shape, err := t.rules.ShapeOf(t.site.Source.DefaultSchema, name)
	if err != nil || !t.selected.Has(t.site.Source.DefaultSchema, name) {
		return nil
	}
	return []route{{Shape: shape}}
}

// Apply returns what becomes of any record, which is good until the next call, or nil if it is left out.
func (t *Tables) Apply(r *change.Record, header *expr.Header) (*change.Record, error) {
	switch r.Op {
	case change.OpCreate:
		return t.create(r)
	case change.OpAlter:
		return t.alter(r)
	case change.OpSequences:
		return t.sequences(r)
	}
	if r.Table == nil {
		return r, nil
	}
	leg, err := t.leg(r.Table)
	if err != nil {
		return nil, err
	}
	if leg == nil {
		return r, nil
	}
	if t.results, err = leg.Apply(t.results[:0], r, header); err != nil {
		return nil, fmt.Errorf("the TABLE statement for %s fails on a record (%s): %w", r.Table.Name, r.Op, err)
	}
	if len(t.results) == 0 {
		return nil, nil
	}
	return &t.results[0], nil
}
