package adapt

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/transform"
)

// Counters moves a target's sequences, and its tables' own numbering.
type Counters interface {
	// Advance brings the counter at each place as far as Goal says, and sets the Problem of those where
	// it cannot. It never takes one back, and is safe to repeat. It may commit where DDL does.
	Advance(ctx context.Context, places []*Place) error
}

// A Place is where a target may have its like of a source's counter.
type Place struct {
	Source *change.Counter
	// A place is a table's column, or else a sequence, which with Create is made if it is missing.
	Table    *change.Table
	Column   string
	Sequence change.TableName
	Create   bool
	Problem  error
}

// ErrNoCounter is the Problem of a place that has none.
var ErrNoCounter = errors.New("the target has no counter there")

func (p *Place) String() string {
	if p.Table == nil {
		return "sequence " + p.Sequence.String()
	}
	return fmt.Sprintf("column %s of %s", p.Column, p.Table.Name)
}

// Goal returns the number that a target's counter is to give next, unless it is further on already. That is the
// source's next, or the first after it that the target's own step leads to, so that interleaved series stay apart.
//
// If the target's counter may be followed in turn, two such series would push each other on for ever. With
// mutual, the goal is therefore only to pass the source's last.
func Goal(source, own change.Series, mutual bool) (*big.Int, error) {
	if source.Step < 0 != (own.Step < 0) {
		return nil, errors.New("one counts up and the other down")
	}
	if SameCycle(source, own) {
		return source.Next, nil
	}
	step := big.NewInt(own.Step)
	reach := func(n *big.Int) *big.Int {
		short := new(big.Int).Sub(own.Next, n)
		if own.Step > 0 {
			return short.Add(n, short.Mod(short, step))
		}
		return short.Sub(n, short.Mod(short.Neg(short), step))
	}
	goal := reach(source.Next)
	if mutual && goal.Cmp(source.Next) != 0 {
		goal = reach(new(big.Int).Add(source.Last(), big.NewInt(int64(step.Sign()))))
	}
	if last := new(big.Int).Sub(goal, step); Steps(own, goal).Sign() > 0 && !own.Holds(last) && !own.Holds(goal) {
		return nil, fmt.Errorf("its next value, %s, is beyond the range there. Widen that", source.Next)
	}
	return goal, nil
}

// Steps says how many numbers a series gives before it comes to one. It is negative if that is behind it.
func Steps(s change.Series, to *big.Int) *big.Int {
	n := new(big.Int).Sub(to, s.Next)
	return n.Quo(n, big.NewInt(s.Step))
}

// SameCycle reports whether two series go round alike. Every number is then ahead, and the target takes the source's place.
func SameCycle(a, b change.Series) bool {
	return a.Cycles && b.Cycles && a.Step == b.Step && a.Start.Cmp(b.Start) == 0 && a.Min.Cmp(b.Min) == 0 && a.Max.Cmp(b.Max) == 0
}

// advance carries out an OpSequences. A sequence is sought by its name only if none of its columns leads to it.
func (b *bridge) advance(ctx context.Context, r *change.Record) error {
	body, err := r.Sequences()
	if err != nil {
		return err
	}
	tried := make([][]*Place, len(body.Counters))
	placed := func(p *Place) bool { return !errors.Is(p.Problem, ErrNoCounter) }
	for _, find := range []func(*change.Counter) []*Place{b.columnPlaces, b.namedPlaces} {
		var round []*Place
		for i := range body.Counters {
			if !slices.ContainsFunc(tried[i], placed) {
				places := find(&body.Counters[i])
				round, tried[i] = append(round, places...), append(tried[i], places...)
			}
		}
		if len(round) == 0 {
			continue
		}
		if err := b.inner.Advance(ctx, round); err != nil {
			return fmt.Errorf("advance the target's sequences: %w", err)
		}
	}
	for _, places := range tried {
		if len(places) > 0 && !slices.ContainsFunc(places, placed) && !body.Early {
			b.warnOnce(places[0], "The target has no counter for %s, so it does not follow %s.", places[0], places[0].Source)
		}
		for _, p := range places {
			if p.Problem != nil && placed(p) {
				b.warnOnce(p, "The target's %s does not follow %s: %v.", p, p.Source, p.Problem)
			}
		}
	}
	return nil
}

func (b *bridge) warnOnce(at *Place, format string, args ...any) {
	if _, warned := b.Warned.LoadOrStore(format+at.String(), true); !warned {
		b.Log.Warn(event.Sequences, format, args...)
	}
}

func (b *bridge) columnPlaces(c *change.Counter) (places []*Place) {
	for _, column := range c.Columns {
		for _, at := range b.Maps.Targets(b.source.DefaultSchema, column.In()) {
			if name := numberedAs(shapeOf(b.Maps, at), column.Name); name != "" {
				places = append(places, &Place{Source: c, Table: at, Column: name})
			}
		}
	}
	return places
}

// numberedAs returns the column that a rule copies a numbered one to, or "". A table that keeps history numbers its own rows.
func numberedAs(shape mapping.Shape, column string) string {
	if column == "" || shape.History() {
		return ""
	}
	for _, a := range shape.Assignments {
		if from, err := mapping.ParseColumnName(a.Expression); err == nil && from.Matches(column) {
			return a.Column.Name
		}
	}
	if !transform.CanBeReferred(mapping.Shape{Columns: shape.Columns, Except: shape.Except, Assignments: shape.Assignments, UseDefaults: shape.UseDefaults}, []string{column}) {
		return ""
	}
	return column
}

// namedPlaces sends a sequence where MAP sends its name. One that no MAP covers goes with its tables.
func (b *bridge) namedPlaces(c *change.Counter) (places []*Place) {
	if c.Sequence == (change.TableName{}) {
		return nil
	}
	add := func(name change.TableName) {
		if !slices.ContainsFunc(places, func(p *Place) bool { return p.Sequence == name }) {
			places = append(places, &Place{Source: c, Sequence: name, Create: b.CreateTables && !c.Owned && b.source.Engine == b.target.Engine})
		}
	}
	var tables []*change.Table
	for _, column := range c.Columns {
		tables = append(tables, b.Maps.Targets(b.source.DefaultSchema, column.In())...)
	}
	if c.Owned && len(c.Columns) > 0 && !slices.ContainsFunc(tables, func(t *change.Table) bool { return !shapeOf(b.Maps, t).History() }) {
		return nil
	}
	for _, at := range b.Maps.Targets(b.source.DefaultSchema, &change.Table{Name: c.Sequence}) {
		if !at.Merged {
			add(at.Name)
		}
	}
	if len(places) > 0 || !(mapping.Selection{Exclude: b.Maps.Exclude}).Has(b.source.DefaultSchema, c.Sequence) {
		return places
	}
	for _, at := range tables {
		if at.From.Schema == c.Sequence.Schema {
			add(change.TableName{Schema: at.Name.Schema, Name: c.Sequence.Name})
		} else {
			add(c.Sequence)
		}
	}
	return places
}
