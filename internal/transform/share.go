package transform

import (
	"bytes"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// partial reports whether a shape's target may rightly differ from the source in which rows it has.
func partial(s mapping.Shape) bool {
	return slices.ContainsFunc(s.Filters, func(f mapping.Filter) bool { return f.Raise == 0 }) || s.History() || s.UpdateDeletes ||
		s.Ignored.With(change.OpUpdate, false) != 0
}

// share settles what a load that starts again, or a TRUNCATE, may remove from the target table.
func (l *Leg) share() {
	t := l.table
	var constants []change.Constant
	for _, k := range t.Key {
		if c := l.columns[k]; c.isConstant() && c.constant.State == change.Present {
			constants = append(constants, change.Constant{Column: k, Value: c.constant})
		}
	}
	// Whatever else a key cannot get from the row tells it from other sources' too.
	marked := slices.ContainsFunc(t.Key, func(k int) bool { return len(l.columns[k].uses) == 0 })
	t.Merged = t.Merged || marked || partial(l.shape)
	switch {
	case l.shape.OnReload == mapping.ReloadTruncates:
		t.Merged = false
	case l.shape.OnReload == mapping.ReloadKeeps:
		t.Merged, t.KeepRows = true, true
	case len(constants) > 0 && !partial(l.shape) && !t.Partial && l.ownsAlone(constants):
		t.Owned = constants
	}
}

// ownsAlone reports whether the group gives the same constants to no other table's rows in the target.
func (l *Leg) ownsAlone(constants []change.Constant) bool {
	name, maps := l.sourceName(), l.site.Maps
	if l.source.Source != nil {
		name = l.source.Source.Family()
	}
	for i := range maps.Maps {
		for _, feeder := range maps.Feeders(i, l.site.Source.DefaultSchema, l.table.Family(), name) {
			if (i != l.source.Rule || feeder != name) && !l.differs(&maps.Maps[i], feeder, constants) {
				return false
			}
		}
	}
	return true
}

// differs reports whether a rule, applied to a table of some name, gives one of the columns another constant.
func (l *Leg) differs(rule *mapping.Map, source change.TableName, constants []change.Constant) bool {
	for _, a := range rule.Shape.Assignments {
		for _, own := range constants {
			if !a.Column.Matches(l.table.Columns[own.Column].Name) {
				continue
			}
			p, err := l.site.compileValue(a.Expression, &change.Table{Name: l.table.Name, From: source})
			if err != nil || !p.Constant() {
				continue
			}
			if v, err := p.Eval(&expr.Input{}); err == nil && !bytes.EqualFold(v.Data, own.Value.Data) {
				return true
			}
		}
	}
	return false
}
