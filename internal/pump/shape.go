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
	ahead    Lookahead
	header   expr.Header // stays empty: a commit's facts come only with its last record
}

// A Lookahead reports whether a definition of a table that suits is further on in the trail.
type Lookahead func(table change.TableName, suits func(*change.Table) bool) bool

// Shaped is Tables for statements with clauses.
func Shaped(rules mapping.TableRules, tables mapping.Selection, site transform.Site, ahead Lookahead) Filter {
	return &shapeFilter{selected: Tables(tables, site.Source), shapes: transform.NewTables(rules, tables, site, 0), ahead: ahead}
}

func (f *shapeFilter) Pass(r *change.Record) (bool, error) {
	if wanted, err := f.selected.Pass(r); !wanted {
		return false, err
	}
	shaped, err := f.shapes.Apply(r, &f.header)
	// The source may have been told to log whole rows since, as the error says.
	if err != nil && r.Table != nil && !r.Table.FullBefore &&
		f.ahead(r.Table.Name, func(newer *change.Table) bool { return newer.FullBefore && f.shapes.Check(newer) == nil }) {
		shaped, err = f.shapes.Apply(r, &f.header)
	}
	if shaped == nil {
		return false, err
	}
	*r = *shaped
	return true, nil
}
