package pump

import (
	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/transform"
)

// shapeFilter carries out the clauses of TABLE statements, on the records that their names select.
type shapeFilter struct {
	selected Filter
	shapes   *transform.Tables
	header   expr.Header // stays empty: a commit's facts come only with its last record
}

// Shaped is Tables for statements that may have clauses.
func Shaped(rules mapping.TableRules, tables mapping.Selection, site transform.Site) Filter {
	selected := Tables(tables, site.Source)
	if rules.Plain() {
		return selected
	}
	return &shapeFilter{selected: selected, shapes: transform.NewTables(rules, tables, site, 0)}
}

func (f *shapeFilter) Pass(r *change.Record) (bool, error) {
	if wanted, err := f.selected.Pass(r); !wanted {
		return false, err
	}
	shaped, err := f.shapes.Apply(r, &f.header)
	if shaped == nil {
		return false, err
	}
	*r = *shaped
	return true, nil
}
