package apply

import (
	"context"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// onChildren begins a statement on the table of a match.
func (t *Target) onChildren(ctx context.Context, in adapt.Match) (*statement, error) {
	r, err := t.relationNamed(ctx, in.Table)
	if err != nil {
		return nil, err
	}
	return t.newStatement(r, anyCount), t.checkWritable(r)
}

// columnOf returns nil, and fails the statement, if the table lacks the field's column.
func (s *statement) columnOf(f adapt.Field) *column {
	i := indexOfColumn(s.on.columns, f.Column)
	if i < 0 {
		s.err = adapt.Mismatch("target table "+s.on.Name.String()+" has no column "+f.Column, "add it")
		return nil
	}
	c := ownColumn(s.on.columns[i])
	if f.Charset != "" {
		c.arrivesIn = f.Charset
	}
	return c
}

func (s *statement) matching(in adapt.Match) *statement {
	s.add(" WHERE TRUE")
	for _, f := range in.Where {
		if c := s.columnOf(f); c != nil && in.Exact {
			s.add(" AND ").same(c, f.Value)
		} else if c != nil {
			s.add(" AND ").equal(c, f.Value.Data)
		}
	}
	return s
}

func (t *Target) Distinct(ctx context.Context, in adapt.Match, columns []string, limit int) ([][]change.Value, error) {
	s, err := t.onChildren(ctx, in)
	if err != nil {
		return nil, err
	}
	present := ""
	s.add("SELECT DISTINCT ")
	for i, name := range columns {
		if c := s.columnOf(adapt.Field{Column: name}); c != nil {
			s.separate(i, ", ")
			s.add(c.selection())
			present += " AND " + c.quoted + " IS NOT NULL"
		}
	}
	return s.add(" FROM ", s.on.quoted).matching(in).add(present, " LIMIT ", itoa(limit)).query(ctx)
}

func (t *Target) DeleteAll(ctx context.Context, in adapt.Match) error {
	s, err := t.onChildren(ctx, in)
	if err != nil {
		return err
	}
	t.parked.drop(s.on, in.Where)
	return t.change(ctx, s.add("DELETE FROM ", s.on.quoted).matching(in))
}

func (t *Target) UpdateAll(ctx context.Context, in adapt.Match, set []adapt.Field) error {
	s, err := t.onChildren(ctx, in)
	if err != nil {
		return err
	}
	var assigned []string
	s.add("UPDATE ", s.on.quoted, " SET ")
	for i, f := range set {
		if c := s.columnOf(f); c != nil {
			s.separate(i, ", ")
			s.add(c.quoted, " = ").value(c, f.Value)
			assigned = append(assigned, c.Name)
		}
	}
	for _, c := range s.on.columns {
		if c.OnUpdate && !slices.Contains(assigned, c.Name) {
			s.add(", ", mydb.Ident(c.Name), " = ", mydb.Ident(c.Name))
		}
	}
	return t.change(ctx, s.matching(in))
}
