package extract

import (
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/transform"
)

// prepareShapes checks the TABLE statements against the tables that are captured.
func (x *Extract) prepareShapes(source change.Database, families []Family) error {
	if x.Rules.Plain() {
		return nil
	}
	dialect, err := x.Dialect(source)
	if err != nil {
		return err
	}
	site := transform.Site{Source: source, Dialect: dialect, Group: x.Group, Env: x.Env}
	x.shapes = transform.NewTables(x.Rules, x.Tables, site, expr.FactTime|expr.FactXID)
	x.evaluates = x.shapes.Evaluates()
	for _, f := range families {
		for _, t := range f.Tables {
			if err := x.shapes.Check(t); err != nil && !slices.Contains(x.filterTables, f.Name) {
				return err
			}
		}
	}
	return nil
}

// shaping is what an Extract needs to carry out clauses. Only the trail's writer of the moment uses it.
type shaping struct {
	shapes *transform.Tables // nil if all the statements are plain
	// evaluates says that there are expressions. They are given only committed changes, so that
	// they know the commit's time, and a row that is rolled back cannot fail in one.
	evaluates bool
	header    expr.Header
}

// shape returns what the trail gets for a record, or nil.
func (s *shaping) shape(r *change.Record, xid change.XID) (*change.Record, error) {
	if s.shapes == nil {
		return r, nil
	}
	s.header.Time, s.header.XID = r.Time, xid
	return s.shapes.Apply(r, &s.header)
}
