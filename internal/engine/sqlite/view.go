package sqlite

import (
	"context"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/replicat"
)

func (t *Target) Attend(_ context.Context, claim replicat.Claim) error {
	t.claim = claim
	return nil
}

// OpenView takes its snapshot with the SELECT. In WAL mode that keeps no writer waiting, and covers definitions too.
func (t *Target) OpenView(ctx context.Context) error {
	if err := t.run(ctx, "BEGIN"); err != nil {
		return err
	}
	_, err := value[int64](ctx, t.conn, "SELECT count(*) FROM sqlite_schema")
	return err
}

// Storage finds every column exact, as the dialect writes each value in the class that the column keeps it in.
func (t *Target) Storage(ctx context.Context, given *change.Table, _ []bool) (s adapt.Storage, err error) {
	b, err := t.bound(ctx, given)
	if err != nil {
		return s, err
	}
	s.Place = change.TableName{Schema: defaultSchema, Name: b.name}
	s.Root, s.Columns = s.Place, make([]adapt.Stored, len(b.columns))
	for i := range s.Columns {
		s.Columns[i].Exact = true
	}
	return s, nil
}

func (t *Target) Scan(ctx context.Context, held *change.Table, emit func(change.Row) error) error {
	b, err := t.bound(ctx, held)
	if err != nil {
		return err
	}
	rows, err := t.sql.QueryContext(ctx, "SELECT "+list(b.columns, func(c column) string { return raw(c.name) })+" FROM "+b.sql())
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	values, fields := make([]change.Value, len(b.columns)), make([]any, len(b.columns))
	for i := range values {
		fields[i] = (*stored)(&values[i])
	}
	var row change.Row
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return classify(err)
		}
		row = row[:0]
		for _, v := range values {
			row = row.Append(v)
		}
		if err := emit(row); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}
