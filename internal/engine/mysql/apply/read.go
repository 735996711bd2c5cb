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

func (t *Target) Current(ctx context.Context, source *change.Table, locators []change.Row) ([]change.Row, error) {
	b, err := t.bound(ctx, source)
	if err != nil {
		return nil, err
	}
	found, err := t.lock(ctx, b, b.columns, locators...)
	if err != nil {
		return nil, err
	}
	for i, locator := range locators {
		if parked := t.parked.rows[placeOf(source, locator)]; len(parked) > 0 {
			found[i] = [][]change.Value{parked[0].row.Values(nil)}
		}
	}
	return adapt.OnlyRows(source, found)
}

// lock returns, for each locator, some columns of the row with its key, and of a second if there is one.
// Many statements share a round trip, so each row comes with its locator's number.
func (t *Target) lock(ctx context.Context, b *table, columns []*column, locators ...change.Row) ([][][]change.Value, error) {
	found, selection := make([][][]change.Value, len(locators)), ""
	for _, c := range columns {
		selection += ", " + c.selection()
	}
	for next := 0; next < len(locators); {
		s := t.newStatement(b.relation, 1)
		for first := next; next < len(locators) && (next == first || len(s.sql)+len(locators[next]) < t.packetBytes()); next++ {
			s.separate(next-first, ";")
			s.add("SELECT ", itoa(next), selection, " FROM ", b.quoted, b.hint).where(b, locators[next].Values(nil)).add(" FOR UPDATE")
		}
		rows, err := s.query(ctx)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			n, err := strconv.Atoi(string(row[0].Data))
			if err != nil {
				return nil, err
			}
			for i, c := range columns {
				row[i+1].Data = c.asLogged(row[i+1].Data)
			}
			found[n] = append(found[n], row[1:])
		}
	}
	return found, nil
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
