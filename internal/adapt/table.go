package adapt

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/neutral"
)

// A table is a source table bound to the target's columns.
type table struct {
	// given is what the engine is told of.
	source, given *change.Table
	// columns are those that need work, in order.
	columns []*column
	// held are the target's columns, and ways lead back from them. Current finds those.
	held []change.Column
	ways []wayBack
	// mergesKeys says that two of the source's keys may become one. With respellsKeys
	// that is common enough for workers not to go by the source's.
	mergesKeys, respellsKeys bool
}

func (t *table) untouched() bool { return t.given == t.source && len(t.columns) == 0 }

func (b *bridge) bound(ctx context.Context, source *change.Table) (t *table, err error) {
	if t = b.tables[source]; t == nil {
		if t, err = b.bind(ctx, source); err != nil {
			return nil, err
		}
		b.tables[source] = t
		if source.Joins && b.Maps.SendsOthers(source.Rule, b.source.DefaultSchema, source) {
			b.merges = append(b.merges, source)
		}
	}
	return t, nil
}

// passes reports whether the engine can be told of a table as it is.
func (b *bridge) passes(source *change.Table) bool {
	return b.same && !slices.ContainsFunc(source.Columns, func(c change.Column) bool { return c.Neutral })
}

func (b *bridge) bind(ctx context.Context, source *change.Table) (*table, error) {
	columns, err := b.inner.Columns(ctx, source)
	if err != nil {
		return nil, err
	}
	t := &table{source: source, given: source, held: columns}
	if !b.passes(source) {
		given := *source
		t.given, given.Columns = &given, slices.Clone(source.Columns)
	}
	for i, from := range source.Columns {
		to := columns[i]
		if to.Name = from.Name; !b.same || from.Neutral {
			t.given.Columns[i] = to
		}
		c, err := b.bindColumn(source, i, to)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", from.Name, err)
		}
		if c == nil {
			continue
		}
		if t.columns = append(t.columns, c); c.inKey {
			// Several codes of a character set may stand for one character.
			t.respellsKeys = t.respellsKeys || len(c.remedies) > 0 || c.fit != nil && manySpellings(c.from.Type, to.Type)
			t.mergesKeys = t.mergesKeys || t.respellsKeys || c.read != nil && neutral.Character.Arises(from.Type)
		}
	}
	return t, nil
}

// manySpellings reports whether values that the source writes differently may be one on the target.
func manySpellings(from, to change.Type) bool {
	return from.Kind == change.String && to.Kind != change.String || from.Kind == change.Decimal && from.Precision == 0
}

// convert returns nil if the row stays as it is. An old row is one that only finds the target's.
func (t *table) convert(s *scratch, row change.Row, old bool) (converted change.Row, err error) {
	if len(row) == 0 {
		return nil, nil
	}
	rest, copied := row, 0 // converted stands for row[:copied]
	for i, columns := 0, t.columns; len(columns) > 0; i++ {
		var v change.Value
		start := len(row) - len(rest)
		if v, rest = rest.Next(); i != columns[0].index {
			continue
		}
		c := columns[0]
		if columns = columns[1:]; v.State != change.Present {
			continue
		}
		result, err := c.convert(s, v.Data, old)
		if err != nil {
			return nil, err
		}
		if result.State == change.Present && bytes.Equal(result.Data, v.Data) {
			continue
		}
		if converted == nil {
			converted = s.room(len(row))
		}
		converted, copied = append(converted, row[copied:start]...).Append(result), len(row)-len(rest)
	}
	if converted == nil {
		return nil, nil
	}
	return s.keep(append(converted, row[copied:]...)), nil
}

// checkDistinct keeps the promise that no key occurs twice in a set. An update would
// otherwise give a row either's values, and still count the rows that it should.
func (t *table) checkDistinct(rows []change.Row) error {
	seen := make(map[string]bool, len(rows))
	var key []byte
	for _, row := range rows {
		if key = row.AppendKey(key[:0], t.given.Key); seen[string(key)] {
			return fmt.Errorf("two rows of table %s have the key %s once it is converted", t.given.Name, t.given.DescribeKey(row))
		}
		seen[string(key)] = true
	}
	return nil
}
