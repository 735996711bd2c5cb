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
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// mostDrawn is how far a sequence is moved by drawing its numbers. Unlike setval, that cannot undo
// what the target's application draws at the same moment.
const mostDrawn = 10_000

func (t *Target) Advance(ctx context.Context, places []*adapt.Place) error {
	// Numbers that this connection has cached would be drawn in vain.
	if err := t.run(ctx, "DISCARD SEQUENCES"); err != nil {
		return err
	}
	found, err := t.findSequences(ctx, places)
	if err != nil {
		return err
	}
	next := map[pgdb.OID]*big.Int{}
	for some := range slices.Chunk(slices.DeleteFunc(slices.Clone(found), func(q *pgdb.Sequence) bool { return q == nil }), pgdb.SequencesAtOnce) {
		// Going back releases the locks, for which the server has only so much room.
		if err := pgdb.ReadNext(ctx, t.conn, "SAVEPOINT reading", "ROLLBACK TO reading; RELEASE reading", some, next); err != nil {
			return err
		}
	}
	captured, err := pgdb.Value[bool](ctx, t.conn, `SELECT EXISTS (SELECT FROM pg_publication WHERE starts_with(pubname, 'strait_'))`)
	if err != nil {
		return err
	}
	for i, p := range places {
		if q := found[i]; q != nil && next[q.OID] != nil {
			if err := t.advance(ctx, p, q, next, captured); err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
		}
	}
	return nil
}

// findSequences returns each place's, or nil where it has been created or has a Problem.
func (t *Target) findSequences(ctx context.Context, places []*adapt.Place) ([]*pgdb.Sequence, error) {
	all, err := pgdb.Sequences(ctx, t.conn)
	if err != nil {
		return nil, err
	}
	if err := t.run(ctx, "SET LOCAL enable_nestloop TO DEFAULT; SET LOCAL enable_seqscan TO DEFAULT"); err != nil {
		return nil, err
	}
	named, numbering := map[change.TableName]*pgdb.Sequence{}, numberedColumns{}
	for i := range all {
		named[all[i].TableName()] = &all[i]
		for _, user := range all[i].Users {
			numbering[user.OID] = append(numbering[user.OID], numberedColumn{user.Name, &all[i]})
		}
	}
	found := make([]*pgdb.Sequence, len(places))
	for i, p := range places {
		q := named[p.Sequence]
		if p.Table != nil {
			r, err := t.relationFor(ctx, p.Table)
			if err != nil && !errors.Is(err, errNoTable) {
				return nil, err
			}
			q = numbering.find(r, p.Column)
		}
		switch {
		case q == nil && p.Create:
			if err := t.createSequence(ctx, p); err != nil {
				return nil, fmt.Errorf("create %s: %w", p, err)
			}
		case q == nil:
			p.Problem = adapt.ErrNoCounter
		case !q.InSight || !q.Readable || !q.Settable:
			p.Problem = errors.New("the user may not set it; to mend that: " + strings.TrimSuffix(q.Grant("SELECT, UPDATE", t.facts.User), ";"))
		default:
			found[i] = q
		}
	}
	return found, nil
}

type numberedColumn struct {
	name     string
	sequence *pgdb.Sequence
}

// numberedColumns are by their tables.
type numberedColumns map[pgdb.OID][]numberedColumn

// find takes a column in another letter case if there is none in this one.
func (all numberedColumns) find(r relation, column string) (alike *pgdb.Sequence) {
	for _, c := range slices.Concat(all[r.OID], all[r.Root]) {
		if c.name == column {
			return c.sequence
		} else if strings.EqualFold(c.name, column) {
			alike = c.sequence
		}
	}
	return alike
}

func (t *Target) advance(ctx context.Context, p *adapt.Place, q *pgdb.Sequence, next map[pgdb.OID]*big.Int, captured bool) (err error) {
	own := q.Series(next[q.OID])
	goal, problem := adapt.Goal(p.Source.Series, own, captured)
	if p.Problem = problem; problem != nil {
		return nil
	}
	steps, cycles := adapt.Steps(own, goal), adapt.SameCycle(p.Source.Series, own)
	if goal.Cmp(own.Next) == 0 || steps.Sign() < 0 && !cycles {
		return nil
	}
	if next[q.OID] = goal; cycles {
		return t.run(ctx, setval(q, goal))
	}
	// Whatever has been drawn since the reading counts. A draw takes a whole cache's worth.
	left := fmt.Sprintf("div(%s - %s, %d)", goal, q.NextValue(), q.Step)
	sql := fmt.Sprintf("%s FROM %s WHERE %s > 0", setval(q, goal), pgdb.Qualified(q.TableName()), left)
	if steps.Cmp(big.NewInt(mostDrawn)) <= 0 && steps.Int64()%q.Cache == 0 {
		sql = fmt.Sprintf("SELECT count(nextval(%d)) FROM %s, generate_series(1, greatest(0, %s)::int)", q.OID, pgdb.Qualified(q.TableName()), left)
	}
	if own.Holds(new(big.Int).Add(goal, new(big.Int).Mul(big.NewInt(q.Step), big.NewInt(mostDrawn)))) {
		return t.run(ctx, sql)
	}
	const usedUp = "2200H" // by the application, and so it is far enough
	_, err = t.attempt(ctx, []string{usedUp}, func() error { return t.run(ctx, sql) })
	return err
}

// setval leaves a sequence as drawing would have, if it can, since not every view shows a value that was only set.
func setval(q *pgdb.Sequence, next *big.Int) string {
	if series := q.Series(next); series.Holds(series.Last()) && next.Cmp(series.Start) != 0 {
		return fmt.Sprintf("SELECT setval(%d, %s, true)", q.OID, series.Last())
	}
	return fmt.Sprintf("SELECT setval(%d, %s, false)", q.OID, next)
}

func (t *Target) createSequence(ctx context.Context, p *adapt.Place) (err error) {
	c, name := p.Source, pgdb.Qualified(p.Sequence)
	if !slices.Contains([]string{"smallint", "integer", "bigint"}, c.Type) {
		return fmt.Errorf("its type, %.40q, is not one that a sequence can have", c.Type)
	}
	if p.Problem = checkLength(p.Sequence); p.Problem != nil {
		return nil
	}
	if _, err := t.reserve(ctx, p.Sequence); err != nil {
		return err
	}
	create := fmt.Sprintf("CREATE SEQUENCE %s AS %s START %s INCREMENT %d MINVALUE %s MAXVALUE %s CACHE %d", name, c.Type, c.Start, c.Step, c.Min, c.Max, c.Cache)
	if c.Cycles {
		create += " CYCLE"
	}
	p.Problem, err = t.attempt(ctx, []string{pgdb.InsufficientPrivilege, pgdb.DuplicateTable, pgdb.DuplicateObject}, func() error {
		if err := t.createObject(ctx, schemaObject(p.Sequence.Schema), t.warnLeftOut); err != nil {
			return err
		}
		if err := t.run(ctx, create); err != nil {
			return err
		}
		oid, err := pgdb.Value[pgdb.OID](ctx, t.conn, "SELECT $1::text::regclass::oid", name)
		if err != nil {
			return err
		}
		return t.run(ctx, setval(&pgdb.Sequence{OID: oid, Start: c.Start.Int64(), Step: c.Step, Min: c.Min.Int64(), Max: c.Max.Int64()}, c.Next))
	})
	if p.Problem == nil && err == nil {
		t.log.Info(event.Sequences, "Created sequence %s.", p.Sequence)
	}
	return err
}
