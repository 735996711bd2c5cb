package adapt

import (
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/neutral"
)

// A column converts the values of one of a table's columns.
type column struct {
	index    int
	table    change.TableName
	from, to change.Column
	inKey    bool
	// locates says that an old row's value is needed, to find the row or its children.
	locates bool

	// The steps, any of which may be nil: to the neutral form, into the target's type,
	// and to the target's dialect.
	read, fit, write neutral.Convert
	round            neutral.Convert
	// checksOnly is for a target of the source's dialect. Values go to it as they are,
	// unless a rule mends them.
	checksOnly bool

	remedies map[neutral.Case]*remedy
	log      event.Log
}

// bindColumn returns nil for a column that needs nothing.
func (b *bridge) bindColumn(table *change.Table, i int, to change.Column) (_ *column, err error) {
	from := table.Columns[i]
	same := b.same && !from.Neutral
	if same && alike(from, to) {
		return nil, nil
	}
	c := &column{index: i, table: table.Name, from: from, to: to, inKey: slices.Contains(table.Key, i), checksOnly: same, log: b.Log}
	if from.Neutral {
		c.from, c.read = neutral.Computed(from, to)
	}
	c.locates = c.inKey || len(table.Key) == 0 || cascadesFrom(table, from.Name)
	fitting, err := neutral.Fit(c.from, to)
	if same && !fitting.Narrower {
		return nil, nil // the target reads its own dialect, and refuses what it cannot
	}
	if err != nil {
		return nil, fmt.Errorf("%w; give the target's column another type", err)
	}
	if same { // a mended value must be written as the source's are
		c.to.Charset = from.Charset
	}
	c.fit, c.round = fitting.Convert, fitting.Round
	if !from.Neutral {
		c.read, err = b.from.ToNeutral(from)
	}
	if err == nil {
		c.write, err = b.to.FromNeutral(fitting.Type, c.to)
	}
	switch {
	case err != nil && same:
		return nil, nil
	case err != nil:
		return nil, err
	case c.read == nil && c.fit == nil && c.write == nil:
		return nil, nil
	}
	return c, b.bindRules(table, c)
}

// cascadesFrom reports whether a cascade that the log omits goes by one of a mapped table's columns.
func cascadesFrom(table *change.Table, column string) bool {
	return slices.ContainsFunc(table.Cascades, func(k change.ForeignKey) bool {
		return k.Parent == table.From && slices.Contains(k.ParentColumns, column)
	})
}

// alike leaves padding to the native type, which already shows it.
func alike(from, to change.Column) bool {
	from.Type.Fixed = to.Type.Fixed
	return from.Native == to.Native && from.Type == to.Type && slices.Equal(from.Labels, to.Labels)
}

// step runs a Convert in a buffer that is kept for the next value.
func step(convert neutral.Convert, buffer *[]byte, value []byte) (_ []byte, err error) {
	if convert == nil {
		return value, nil
	}
	if value, err = convert((*buffer)[:0], value); err == nil {
		*buffer = value
	}
	return value, err
}

// convert returns a value that is good until the next call.
func (c *column) convert(s *scratch, data []byte, old bool) (change.Value, error) {
	value, err := step(c.read, &s.steps[0], data)
	unread := err != nil
	if !unread {
		value, err = step(c.fit, &s.steps[1], value)
	}
	switch {
	case c.checksOnly && (err == nil || unread || errors.Is(err, neutral.ErrMalformed)):
		// The target knows more spellings than the neutral one.
		return present(data), nil
	case err == nil:
		if value, err = step(c.write, &s.steps[2], value); err == nil {
			return present(value), nil
		}
	}
	mended, err := c.mend(data, old)
	if _, unfit := errors.AsType[*neutral.Unfit](err); unfit && old && !c.locates {
		return change.Value{State: change.Absent}, nil // as if the source logged only keys
	}
	return mended, RefuseValue(err, c.to.Type)
}

func present(data []byte) change.Value { return change.Value{State: change.Present, Data: data} }
