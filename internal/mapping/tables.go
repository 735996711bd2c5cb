package mapping

import (
	"fmt"
	"slices"

	"strait/internal/change"
)

// A TableRule is one TABLE statement.
type TableRule struct {
	Source Pattern
	Shape  Shape
}

// TableRules are a group's TABLE statements.
type TableRules []TableRule

// Plain reports whether all records pass as they are.
func (rules TableRules) Plain() bool {
	return !slices.ContainsFunc(rules, func(r TableRule) bool { return !r.Shape.Plain() })
}

// ShapeOf returns the one shape for a table, which is captured once however many statements
// cover it. One that names the table comes before a wildcard, unless that would let
// through columns which the wildcard leaves out. A partition is given with its root's name.
func (rules TableRules) ShapeOf(defaultSchema string, names ...change.TableName) (Shape, error) {
	var covering []TableRule
	for _, rule := range rules {
		if (Selection{Include: []Pattern{rule.Source}}).Has(defaultSchema, names...) {
			covering = append(covering, rule)
		}
	}
	if len(covering) == 0 {
		return Shape{}, nil
	}
	chosen := covering[max(0, slices.IndexFunc(covering, func(r TableRule) bool { return !r.Source.Wild() }))]
	for _, other := range covering {
		switch {
		case other.Shape.Equal(chosen.Shape):
		case other.Source.Wild() == chosen.Source.Wild():
			return Shape{}, fmt.Errorf("TABLE %s and TABLE %s both cover table %s, in different ways, and it is captured only once. Give it one statement of its own",
				chosen.Source, other.Source, names[0])
		case len(other.Shape.Columns) > 0 && len(chosen.Shape.Columns) == 0:
			return Shape{}, fmt.Errorf("TABLE %s leaves columns of table %s out, but TABLE %s comes before a wildcard and would capture them. Give it COLS or COLSEXCEPT too",
				other.Source, names[0], chosen.Source)
		}
	}
	return chosen.Shape, nil
}
