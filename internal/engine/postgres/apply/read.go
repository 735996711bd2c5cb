package apply

import (
	"bytes"
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

func (t *Target) Describe(ctx context.Context, named *change.Table) (*change.Table, error) {
	r, err := t.relationFor(ctx, named)
	if err != nil {
		return nil, err
	}
	all, err := pgdb.Columns(ctx, t.conn, r.OID)
	if err != nil {
		return nil, err
	}
	var columns []change.Column
	var computed []string
	for _, c := range all[r.OID] {
		if c.Generated {
			computed = append(computed, c.Name)
		} else {
			columns = append(columns, c.Describe())
		}
	}
	indexes, err := t.readIndexes(ctx, r)
	var keys [][]string
	for _, index := range slices.Backward(indexes) {
		if index.Unique && index.Usable {
			keys = append(keys, index.Columns)
		}
	}
	return adapt.Described(named, columns, computed, keys), err
}

func (t *Target) Current(ctx context.Context, source *change.Table, locator change.Row) (change.Row, bool, error) {
	b, err := t.bound(ctx, source)
	if err != nil {
		return nil, false, err
	}
	s, limit := new(rowStatement), " LIMIT 2"
	if len(source.Key) == 0 {
		limit = " LIMIT 1"
	}
	s.sql = "SELECT " + list(b.all(), ", ", b.name) + " FROM " + b.only() + " AS t WHERE " + s.find(b, locator) + limit + " FOR UPDATE"
	rows, err := t.query(ctx, s)
	if err != nil {
		return nil, false, err
	}
	return adapt.OnlyRow(source, rows)
}

// query runs a statement that returns rows.
func (t *Target) query(ctx context.Context, s *rowStatement) (rows [][]change.Value, err error) {
	if s.err != nil {
		return nil, s.err
	}
	var batch pgconn.Batch
	t.queueDue(&batch)
	batch.ExecParams(s.sql, s.parameters, slices.Repeat([]pgdb.OID{pgtype.TextOID}, len(s.parameters)), nil, nil)
	results := t.conn.PgConn().ExecBatch(ctx, &batch)
	for results.NextResult() {
		for result := results.ResultReader(); result.NextRow(); {
			row := make([]change.Value, len(result.Values()))
			for i, data := range result.Values() {
				if row[i].State = change.Null; data != nil {
					row[i] = change.Value{State: change.Present, Data: bytes.Clone(data)}
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, pgdb.Classify(results.Close())
}
