package apply

import (
	"context"

	"strait/internal/adapt"
	"strait/internal/change"
)

// Truncate deletes, because TRUNCATE would commit.
func (t *Target) Truncate(ctx context.Context, sources []*change.Table) error {
	tables, truncations := make([]*table, len(sources)), make([]adapt.Truncation, len(sources))
	for i, source := range sources {
		b, err := t.bound(ctx, source)
		if err != nil {
			return err
		}
		tables[i], truncations[i] = b, adapt.Truncation{Source: source, Target: b.quoted, Gathered: b.takesFamily(source)}
	}
	if err := adapt.CheckTruncations(truncations); err != nil {
		return err
	}
	for _, b := range tables {
		if err := t.empty(ctx, b.relation); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) empty(ctx context.Context, r *relation) error {
	t.parked.drop(r, nil)
	return t.change(ctx, t.newStatement(r, anyCount, "DELETE FROM ", r.quoted))
}
