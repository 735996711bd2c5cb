package apply

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/retry"
)

func (t *Target) Advance(ctx context.Context, places []*adapt.Place) error {
	if err := t.run(ctx); err != nil {
		return err
	}
	for _, p := range places {
		var err error
		if p.Table != nil {
			err = t.advanceColumn(ctx, p)
		} else {
			err = t.advanceSequence(ctx, p, p.Sequence)
		}
		switch {
		case errors.Is(err, errNoTable):
			p.Problem = adapt.ErrNoCounter
		case mydb.IsDenied(err):
			p.Problem = fmt.Errorf("%w; to mend that: %s", err, strings.TrimSuffix(t.grant(placeName(p), "SELECT", "INSERT", "CREATE", "ALTER"), ";"))
		case err != nil:
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return nil
}

func placeName(p *adapt.Place) change.TableName {
	if p.Table != nil {
		return p.Table.Name
	}
	return p.Sequence
}

func (t *Target) advanceColumn(ctx context.Context, p *adapt.Place) error {
	// The rows have mostly done it already.
	if reached, err := t.hasReached(ctx, p.Table.Name, p.Source.Next); err != nil || reached && p.Source.Step > 0 {
		return err
	}
	r, err := t.relationFor(ctx, p.Table)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(r.columns, func(c mydb.Column) bool { return strings.EqualFold(c.Name, p.Column) })
	if i < 0 {
		return errNoTable
	}
	column := r.columns[i]
	if sequences := mydb.SequencesIn(column.DefaultExpression); len(sequences) == 1 {
		return t.advanceSequence(ctx, p, sequences[0])
	} else if !column.AutoIncrement {
		return errNoTable
	}
	own := change.Series{Next: big.NewInt(1), Step: 1, Max: largest(column.Type)}
	goal, problem := adapt.Goal(p.Source.Series, own, false)
	if p.Problem = problem; problem != nil || goal.Cmp(own.Next) <= 0 {
		return nil
	}
	return t.raise(ctx, r, column.Name, goal)
}

// largest returns the highest number that a column can be given.
func largest(of change.Type) *big.Int {
	bits := uint(64)
	if of.Kind == change.Integer {
		bits = uint(of.Size) * 8
	}
	if !of.Unsigned {
		bits--
	}
	limit := new(big.Int).Lsh(big.NewInt(1), bits)
	return limit.Sub(limit, big.NewInt(1))
}

func (t *Target) hasReached(ctx context.Context, name change.TableName, goal *big.Int) (bool, error) {
	found, err := mydb.FindTable(ctx, t.conn, name)
	if found == nil {
		return false, err
	}
	next := mydb.Digits(found.NextValue)
	return next != nil && next.Cmp(goal) >= 0, nil
}

// raise first inserts a row and takes it back, which leaves the counter beyond it. Unlike ALTER TABLE, that
// waits for no reader, and cannot undo what the target's application draws at the same moment.
func (t *Target) raise(ctx context.Context, r *relation, column string, goal *big.Int) error {
	last := new(big.Int).Sub(goal, big.NewInt(1))
	if reached, err := t.hasReached(ctx, r.Name, goal); reached || err != nil {
		return err
	}
	if r.Transactional && len(r.triggers) == 0 && !r.blind {
		// A row of defaults may break a constraint, which is the reason for the second way.
		insert := fmt.Sprintf("/*M! SET STATEMENT check_constraint_checks = 0 FOR */ INSERT IGNORE INTO %s (%s) VALUES (%s)", r.quoted, mydb.Ident(column), last)
		if err := t.run(ctx, "SAVEPOINT counter", insert); retry.IsTransient(err) {
			return err
		}
		if err := t.run(ctx, "ROLLBACK TO SAVEPOINT counter"); err != nil {
			return err
		}
		if reached, err := t.hasReached(ctx, r.Name, goal); reached || err != nil {
			return err
		}
	}
	return t.alter(ctx, r.Name, func() error {
		if reached, err := t.hasReached(ctx, r.Name, goal); reached || err != nil {
			return err
		}
		// The target's application queues behind this wait. Running out of it is transient, so the record comes again.
		return t.defineWithin(ctx, briefLockWait, fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %s", r.quoted, goal))
	})
}

// advanceSequence relies on SETVAL, which ignores a value that the sequence has passed in the given round.
func (t *Target) advanceSequence(ctx context.Context, p *adapt.Place, name change.TableName) error {
	found, err := t.findTable(ctx, name)
	if errors.Is(err, errNoTable) && p.Create {
		if err = t.createSequence(ctx, p); err == nil && p.Problem == nil {
			found, err = t.findTable(ctx, name)
		}
	}
	if err != nil || p.Problem != nil {
		return err
	} else if found.Kind != mydb.Sequence {
		return errNoTable
	}
	own, err := mydb.ReadSequence(ctx, t.conn, found.Name)
	if err != nil {
		return err
	}
	// Nothing here shows whether the target is captured too.
	goal, problem := adapt.Goal(p.Source.Series, own.Series, true)
	if p.Problem = problem; problem != nil {
		return nil
	}
	if adapt.SameCycle(p.Source.Series, own.Series) && goal.Cmp(own.Next)*big.NewInt(own.Step).Sign() < 0 {
		own.Round++
	}
	value, used := goal, 0
	if !own.Holds(goal) {
		value, used = new(big.Int).Sub(goal, big.NewInt(own.Step)), 1
	}
	if !own.Holds(value) {
		return nil // it lies before the sequence's beginning
	}
	return t.run(ctx, fmt.Sprintf("DO SETVAL(%s, %s, %d, %d)", mydb.Qualified(found.Name), value, used, own.Round))
}

func (t *Target) createSequence(ctx context.Context, p *adapt.Place) error {
	if p.Problem = checkName("sequence", p.Sequence.Name); p.Problem != nil {
		return nil
	}
	c, step, cycle := p.Source, p.Source.Step, "NOCYCLE"
	if c.Varies {
		step = 0
	}
	if c.Cycles {
		cycle = "CYCLE"
	}
	return t.alter(ctx, p.Sequence, func() error {
		if err := t.createDatabase(ctx, p.Sequence.Schema); err != nil {
			return err
		}
		err := t.defineWithin(ctx, briefLockWait, fmt.Sprintf("CREATE SEQUENCE IF NOT EXISTS %s START WITH %s INCREMENT BY %d MINVALUE %s MAXVALUE %s CACHE %d %s",
			mydb.Qualified(p.Sequence), c.Start, step, c.Min, c.Max, c.Cache, cycle))
		if err == nil {
			t.log.Info(event.Sequences, "Created sequence %s.", p.Sequence)
		}
		return err
	})
}
