package extract

import (
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/transform"
)

// shaping carries out the clauses of TABLE statements, for one goroutine at a time. It is nil if there are none.
type shaping struct {
	shapes *transform.Tables
	header expr.Header
}

// newShaping checks the TABLE statements against the tables that are captured.
func (x *Extract) newShaping(source Source) (*shaping, error) {
	if x.Rules.Plain() {
		return nil, nil
	}
	dialect, err := x.Dialect(source.Database())
	if err != nil {
		return nil, err
	}
	site := transform.Site{Source: source.Database(), Dialect: dialect, Group: x.Group, Env: x.Env}
	shapes := transform.NewTables(x.Rules, x.Tables, site, expr.FactTime|expr.FactXID)
	for _, f := range source.Families() {
		for _, t := range f.Tables {
			if err := shapes.Check(t); err != nil && !slices.Contains(x.filterTables, f.Name) {
				return nil, err
			}
		}
	}
	return &shaping{shapes: shapes}, nil
}

// evaluates reports whether there are expressions. They are given only committed changes, so that
// they know the commit's time, and a row that is rolled back cannot fail in one.
func (s *shaping) evaluates() bool { return s != nil && s.shapes.Evaluates() }

// shape returns what the trail gets for a record, or nil.
func (s *shaping) shape(r *change.Record, xid change.XID) (*change.Record, error) {
	if s == nil {
		return r, nil
	}
	s.header.Time, s.header.XID = r.Time, xid
	return s.shapes.Apply(r, &s.header)
}
