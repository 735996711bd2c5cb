package sqlite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
)

func (t *Target) Advance(ctx context.Context, places []*adapt.Place) error {
	for _, p := range places {
		if err := t.advance(ctx, p); errors.Is(err, errNoTable) {
			p.Problem = adapt.ErrNoCounter
		} else if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return nil
}

// advance has nothing to do for a key without AUTOINCREMENT, which goes on from the table's highest.
func (t *Target) advance(ctx context.Context, p *adapt.Place) error {
	if p.Table == nil {
		return errNoTable
	}
	r, _, err := t.relationFor(ctx, p.Table)
	if err != nil {
		return err
	}
	if c, _ := r.column(p.Column); !c.isRowID {
		return errNoTable
	}
	own := change.Series{Next: big.NewInt(1), Step: 1, Max: big.NewInt(math.MaxInt64)}
	goal, problem := adapt.Goal(p.Source.Series, own, false)
	if p.Problem = problem; problem != nil || goal.Cmp(own.Next) <= 0 {
		return nil
	}
	definition, err := value[string](ctx, t.conn, `SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?`, r.name)
	if err != nil || !hasAutoincrement(tokenize(definition)) {
		return err
	}
	last := new(big.Int).Sub(goal, big.NewInt(1)).Int64()
	if found, err := t.change(ctx, `UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1`, r.name, last); found > 0 || err != nil {
		return err
	}
	return t.run(ctx, `INSERT INTO sqlite_sequence VALUES (?, ?)`, r.name, last)
}

func hasAutoincrement(p phrase) bool {
	return slices.ContainsFunc(p, func(t token) bool {
		return t.is("autoincrement") || t.isGroup() && hasAutoincrement(tokenize(t.text[1:len(t.text)-1]))
	})
}
