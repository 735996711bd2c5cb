package transform

import (
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// A filter is a compiled WHERE or FILTER.
type filter struct {
	mapping.Filter
	program *expr.Program
}

func (l *Leg) compileFilters() error {
	for _, f := range l.shape.Filters {
		parse := expr.Parse
		if f.Where {
			parse = expr.ParseWhere
		}
		e, err := parse(f.Expression)
		if err != nil {
			return fmt.Errorf("%s: %w", f, err)
		}
		p, err := expr.CompileCondition(e, l.keyedSource(), l.site.forExpressions())
		if err != nil {
			return fmt.Errorf("%s: %w", f, err)
		}
		l.facts |= p.Facts
		// One that lets all inserts or updates by does not describe the target's rows.
		if len(p.Uses) > 0 && readsOneImage(p.Uses) && p.Facts&expr.FactOperation == 0 && f.Raise == 0 && !f.Exempt.Has(change.OpInsert) && !f.Exempt.Has(change.OpUpdate) {
			l.rowFilters = append(l.rowFilters, filter{f, p})
		} else {
			l.recordFilters = append(l.recordFilters, filter{f, p})
		}
	}
	return nil
}

// keyedSource is the source with the key that @RANGE hashes by default: KEYCOLS, if the source has those columns.
func (l *Leg) keyedSource() *change.Table {
	keyed := *l.source
	keyed.Key = nil
	for _, name := range l.shape.Key {
		if i, err := find(l.source, name); err == nil {
			keyed.Key = append(keyed.Key, i)
		}
	}
	if slices.Sort(keyed.Key); len(keyed.Key) < max(1, len(l.shape.Key)) {
		return l.source
	}
	return &keyed
}

// admit returns what a change is to a target that has only some of the rows, or 0 if it is nothing.
func (l *Leg) admit(op change.Op) (_ change.Op, err error) {
	var was, is bool
	if op != change.OpInsert {
		if was, err = l.includes(l.in.Before, op); err != nil {
			return 0, err
		}
	}
	if op != change.OpDelete {
		if is, err = l.includes(l.in.After, op); err != nil {
			return 0, err
		}
	}
	switch {
	case was && is:
		return change.OpUpdate, nil
	case was:
		l.in.After = nil
		return change.OpDelete, nil
	case is:
		l.in.Before = nil
		return change.OpInsert, nil
	}
	return 0, nil
}

// includes reports whether the target has a row. Even a filter that provides for an
// absent value cannot tell that without it.
func (l *Leg) includes(row []change.Value, op change.Op) (bool, error) {
	l.in.Row = row
	for i := range l.rowFilters {
		f := &l.rowFilters[i]
		if f.Exempt.Has(op) {
			continue
		}
		if column := l.unsent(f.program.Uses, true); column >= 0 {
			return false, l.notCarried(f.String(), column)
		}
		if passes, err := l.test(f); !passes {
			return false, err
		}
	}
	return true, nil
}

// passes applies the filters that judge a record by itself.
func (l *Leg) passes() (bool, error) {
	for i := range l.recordFilters {
		f := &l.recordFilters[i]
		if f.Exempt.Has(l.in.Op) {
			continue
		}
		switch passes, err := l.test(f); {
		case err == nil && !passes && f.Raise != 0:
			return false, &expr.Fault{Number: f.Raise, Err: fmt.Errorf("the record fails %s, which raises error %d", f, f.Raise)}
		case !passes:
			return false, err
		}
	}
	return true, nil
}

func (l *Leg) test(f *filter) (bool, error) {
	truth, err := f.program.Test(&l.in)
	switch {
	case err != nil:
		return false, within(f.String(), err)
	case truth != expr.Undecided:
		return truth == expr.True, nil
	}
	if column := l.unsent(f.program.Uses, true); column >= 0 {
		return false, l.notCarried(f.String(), column)
	}
	return false, &expr.Fault{Err: fmt.Errorf("%s reads a value that this %s does not have. Limit it with ON or IGNORE", f, l.in.Op)}
}
