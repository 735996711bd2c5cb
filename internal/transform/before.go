package transform

import (
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// checkBeforeColumns holds GETBEFORECOLS against what the log carries.
func (l *Leg) checkBeforeColumns(*change.Table) error {
	for op, choice := range []mapping.ColumnChoice{change.OpUpdate: l.shape.Before.Update, change.OpDelete: l.shape.Before.Delete} {
		chosen, err := choice.Resolve(l.source, func(name mapping.ColumnName) (int, error) { return find(l.source, name) })
		if err != nil {
			return fmt.Errorf("GETBEFORECOLS: %w", err)
		}
		for i, wanted := range chosen {
			switch kept := slices.ContainsFunc(l.columns, func(c column) bool { return c.copies(i) }); {
			case !wanted || l.shape.Ignored.Has(change.Op(op)):
			case kept:
				if err := l.need("GETBEFORECOLS", reading{change.Op(op), true}, []expr.Use{{Column: i}}, true); err != nil {
					return err
				}
			case choice.Scope == mapping.KeyIncluding:
				return fmt.Errorf("GETBEFORECOLS names column %s, which COLS or COLSEXCEPT leaves out", l.source.Columns[i].Name)
			}
		}
	}
	return nil
}

// Find returns the index of one of the results' columns.
func (l *Leg) Find(name mapping.ColumnName) (int, error) { return find(l.table, name) }

// HasOldValue reports whether a result's column comes from the source's row and nothing else,
// so that a before image can show what the target should have.
func (l *Leg) HasOldValue(column int) bool {
	return l.columns[column].ofRow && len(l.columns[column].uses) > 0
}

// NeedOldValue fails, with the fix, unless the log carries what the old value of a result's column comes from.
func (l *Leg) NeedOldValue(who string, op change.Op, column int) error {
	if l.shape.Ignored.Has(op) {
		return nil
	}
	return l.need(who, reading{op, true}, l.columns[column].uses, true)
}

// NeedNewValue is NeedOldValue for the new row of an update.
func (l *Leg) NeedNewValue(who string, column int) error {
	if l.shape.Ignored.Has(change.OpUpdate) {
		return nil
	}
	return l.need(who, reading{change.OpUpdate, false}, l.columns[column].uses, false)
}

// LacksValue is the error for a result that is without a value which was to be there.
func (l *Leg) LacksValue(who string, column int) error {
	return &expr.Fault{Err: fmt.Errorf("%s needs column %s, for which this change lacks a value. %s. That holds for later changes",
		who, l.table.Columns[column].Name, l.logAllColumns())}
}
