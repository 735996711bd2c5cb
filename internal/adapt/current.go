package adapt

import (
	"context"
	"fmt"

	"strait/internal/change"
	"strait/internal/neutral"
)

// A wayBack converts one column's values from the target's form to the trail's. Its chains of steps
// are tried in turn: the first is for the source's type, and the second for a value that is beyond it.
// With no chain, the column cannot be converted.
type wayBack [][]neutral.Convert

var asItIs = wayBack{nil}

func (b *bridge) Current(ctx context.Context, source *change.Table, locators []change.Row) ([]change.Row, error) {
	defer b.scratch.release()
	t, err := b.bound(ctx, source)
	if err != nil {
		return nil, err
	}
	given := copyOnWrite[change.Row]{items: locators}
	for i, locator := range locators {
		if converted, err := t.convert(&b.scratch, locator, true); err != nil {
			return nil, err
		} else if converted != nil {
			given.set(i, converted)
		}
	}
	rows, err := b.inner.Current(ctx, t.given, given.items)
	if err != nil {
		return nil, b.judged(err, t.given)
	}
	for i := len(t.ways); i < len(t.held); i++ {
		t.ways = append(t.ways, b.findWayBack(t.held[i], source.Columns[i]))
	}
	for n := 0; n < len(rows) && err == nil; n++ {
		if rows[n] != nil {
			rows[n], err = t.convertBack(&b.scratch, rows[n])
		}
	}
	return rows, err
}

func (t *table) convertBack(s *scratch, held change.Row) (_ change.Row, err error) {
	row := make(change.Row, 0, len(held))
	for i, v := range held.Values(nil) {
		if v.State == change.Present {
			if v, err = t.ways[i].convert(s, v.Data); err != nil {
				c := t.source.Columns[i]
				return nil, RefuseValue(fmt.Errorf("the target's value of column %s is none that the source could have, as %w", c.Name, err), c.Type)
			}
		}
		row = row.Append(v)
	}
	return row, nil
}

func (b *bridge) findWayBack(held, source change.Column) (way wayBack) {
	same := b.same && !source.Neutral
	if same && held.Charset == "" { // text comes in the set in which it went
		held.Charset = source.Charset
	}
	isBytes := func(c change.Column) bool { return c.Type.Kind == change.Bytes }
	if same && (alike(source, held) && held.Charset == source.Charset || isBytes(source) || isBytes(held) && source.Type.Kind == change.String) {
		return asItIs
	}
	read, err := b.to.ToNeutral(held)
	if same && held.Type.Kind == change.String && !neutral.Character.Arises(source.Type) {
		return wayBack{{read}} // it has the source's own text
	}
	types := []change.Column{source, neutral.Unbounded(source, max(source.Type.Scale, held.Type.Scale))}
	if source.Neutral {
		types = types[1:]
	}
	for _, c := range types {
		if steps, possible := b.stepsBack(held, c); possible && err == nil {
			way = append(way, append([]neutral.Convert{read}, steps...))
		}
	}
	if same && way == nil {
		return asItIs
	}
	return way
}

// stepsBack returns those that follow the neutral form.
func (b *bridge) stepsBack(held, source change.Column) (steps []neutral.Convert, possible bool) {
	fitting, err := neutral.FitBack(held, source)
	if steps = append(steps, fitting.Convert); err != nil || source.Neutral {
		return steps, err == nil
	}
	write, err := b.from.FromNeutral(fitting.Type, source)
	steps = append(steps, write)
	if speller, spells := b.from.(neutral.Speller); spells {
		steps = append(steps, speller.Spell(source))
	}
	return steps, err == nil
}

func (way wayBack) convert(s *scratch, data []byte) (_ change.Value, err error) {
	for _, steps := range way {
		value := data
		err = nil
		for i := 0; i < len(steps) && err == nil; i++ {
			value, err = step(steps[i], &s.steps[i], value)
		}
		if err == nil {
			return present(value), nil
		}
	}
	return change.Value{State: change.Absent}, err
}
