package sqlite

import (
	"context"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
)

func (t *Target) Truncate(ctx context.Context, tables []*change.Table) error {
	bound, truncations := make([]*table, len(tables)), make([]adapt.Truncation, len(tables))
	for i, given := range tables {
		b, err := t.bound(ctx, given)
		if err != nil {
			return err
		}
		bound[i], truncations[i] = b, adapt.Truncation{Source: given, Target: b.name, Gathered: b.gathers}
	}
	if err := adapt.CheckTruncations(truncations); err != nil {
		return err
	}
	for _, b := range bound {
		if err := t.empty(ctx, b.relation); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) empty(ctx context.Context, r *relation) error {
	if err := t.run(ctx, "DELETE FROM "+r.sql()); err != nil {
		return err
	}
	left, err := t.holdsRows(ctx, r.name)
	if left {
		return fmt.Errorf("a trigger has left rows in target table %s, which should be empty", r.name)
	}
	return err
}
