package sqlite

import (
	"context"
	"fmt"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
)

// match returns a Match's table, and its condition with the arguments for that.
func (t *Target) match(ctx context.Context, in adapt.Match) (r *relation, where string, args []any, err error) {
	if r, _, err = t.findRelation(ctx, in.Table); err == nil {
		err = t.checkTriggers(r)
	}
	if err != nil {
		return nil, "", nil, err
	}
	terms, args, err := r.equate(in.Where)
	for i := range terms {
		if in.Exact {
			terms[i] += " COLLATE BINARY"
		}
	}
	return r, " WHERE " + strings.Join(terms, " AND "), args, err
}

// equate writes "column = ?" for each field. The values were converted for the parent's
// columns, so it refuses one that the child's would hold as something else.
func (r *relation) equate(fields []adapt.Field) (terms []string, args []any, err error) {
	for _, f := range fields {
		arg, err := argument(f.Value)
		if err != nil {
			return nil, nil, err
		}
		if c, found := r.column(f.Column); found && !c.keeps(f.Value) {
			return nil, nil, adapt.Mismatch(fmt.Sprintf("column %s of target table %s holds its values in another form than its parent does", c.name, r.name), "give both columns the same type")
		}
		terms, args = append(terms, ident(f.Column)+" = ?"), append(args, arg)
	}
	return terms, args, nil
}

// keeps reports whether the column's affinity is sure to leave a value equal to what it was.
func (c column) keeps(v change.Value) bool {
	if v.State != change.Present {
		return true
	}
	switch a := affinityOf(c.declared); v.Data[0] {
	case textClass:
		return a < numericAffinity || !looksNumeric.Match(v.Data[1:])
	case realClass:
		return a != textAffinity
	case integerClass:
		const exactDigits = 15
		return a != realAffinity || len(v.Data[1:]) <= exactDigits
	}
	return true
}

func (t *Target) Distinct(ctx context.Context, in adapt.Match, columns []string, limit int) ([][]change.Value, error) {
	r, where, args, err := t.match(ctx, in)
	if err != nil {
		return nil, err
	}
	for _, name := range columns {
		where += " AND " + ident(name) + " IS NOT NULL"
	}
	return t.readRows(ctx, len(columns), "SELECT DISTINCT "+list(columns, raw)+" FROM "+r.sql()+where+" LIMIT ?", append(args, limit)...)
}

func (t *Target) DeleteAll(ctx context.Context, in adapt.Match) error {
	r, where, args, err := t.match(ctx, in)
	if err == nil {
		_, err = t.change(ctx, "DELETE FROM "+r.sql()+where, args...)
	}
	return err
}

func (t *Target) UpdateAll(ctx context.Context, in adapt.Match, set []adapt.Field) error {
	r, where, args, err := t.match(ctx, in)
	if err != nil {
		return err
	}
	assignments, assigned, err := r.equate(set)
	if err == nil {
		_, err = t.change(ctx, "UPDATE "+r.orAbort()+r.sql()+" SET "+strings.Join(assignments, ", ")+where, append(assigned, args...)...)
	}
	return err
}
