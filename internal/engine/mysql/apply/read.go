package apply

import (
	"context"
	"strconv"

	"strait/internal/adapt"
	"strait/internal/change"
)

func (t *Target) Describe(ctx context.Context, named *change.Table) (*change.Table, error) {
	r, err := t.relationFor(ctx, named)
	if err != nil {
		return nil, err
	}
	var columns []change.Column
	for _, c := range r.columns {
		if !c.Generated {
			columns = append(columns, c.Column)
		}
	}
	var keys [][]string
	for _, index := range r.indexes {
		if index.Unique {
			keys = append(keys, index.Columns())
		}
	}
	return adapt.Described(named, columns, r.generated, keys), nil
}

func (t *Target) Current(ctx context.Context, source *change.Table, locator change.Row) (change.Row, bool, error) {
	b, err := t.bound(ctx, source)
	if err != nil {
		return nil, false, err
	}
	if parked := t.parked.rows[placeOf(source, locator)]; len(parked) > 0 {
		return parked[0].row, true, nil
	}
	rows, err := t.lock(ctx, b, b.columns, locator.Values(nil))
	if err != nil {
		return nil, false, err
	}
	return adapt.OnlyRow(source, rows)
}

// lock returns some columns of the row with a key, and of a second if there is one.
func (t *Target) lock(ctx context.Context, b *table, columns []*column, locator []change.Value) ([][]change.Value, error) {
	s := t.newStatement(b.relation, 1, "SELECT ")
	for i, c := range columns {
		s.separate(i, ", ")
		s.add(c.selection())
	}
	rows, err := s.add(" FROM ", b.quoted, b.hint).where(b, locator).add(" FOR UPDATE").query(ctx)
	for _, row := range rows {
		for i, c := range columns {
			row[i].Data = c.asLogged(row[i].Data)
		}
	}
	return rows, err
}

// asLogged respells a number that selection has read, where a source's log would show it otherwise.
func (c *column) asLogged(data []byte) []byte {
	switch c.Type.Kind {
	case change.Float:
		if number, err := strconv.ParseFloat(string(data), 64); err == nil {
			return strconv.AppendFloat(nil, number, 'g', -1, 64)
		}
	case change.Integer, change.Decimal:
		for len(data) > 1 && data[0] == '0' && data[1] != '.' { // ZEROFILL
			data = data[1:]
		}
	}
	return data
}
