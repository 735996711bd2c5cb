package apply

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

const (
	pipelineDepth = 1000 // statements sent before their results are read
	mostPrepared  = 2000 // each set of absent columns makes another statement
)

// runRows returns the rows affected by each statement, up to one that fails.
func (t *Target) runRows(ctx context.Context, statements []*rowStatement) (counts []int64, err error) {
	var batch pgconn.Batch
	due := 0
	for i, s := range statements {
		prepared := t.prepared[s.sql]
		if isNew := prepared == nil && t.mayPrepare(s); i > 0 && (isNew || s.err != nil) {
			// What precedes runs first, so that an error is laid at the right row.
			if counts, err = t.runBatch(ctx, &batch, due); err != nil {
				return counts, err
			}
			rest, err := t.runRows(ctx, statements[i:])
			return append(counts, rest...), err
		} else if s.err != nil {
			return nil, s.err
		} else if isNew {
			if prepared, err = t.prepare(ctx, s); err != nil {
				return nil, err
			}
		}
		due += t.queueDue(&batch)
		s.queue(&batch, prepared)
	}
	return t.runBatch(ctx, &batch, due)
}

func (t *Target) mayPrepare(s *rowStatement) bool {
	return t.prepared[s.sql] == nil && len(t.prepared) < mostPrepared
}

func (t *Target) prepare(ctx context.Context, s *rowStatement) (*pgconn.StatementDescription, error) {
	if err := t.catchUp(ctx); err != nil {
		return nil, err
	}
	prepared, err := t.conn.PgConn().Prepare(ctx, "row"+strconv.Itoa(len(t.prepared)), s.sql, s.types())
	if err == nil {
		t.prepared[s.sql] = prepared
	}
	return prepared, pgdb.Classify(err)
}

func (s *rowStatement) types() []pgdb.OID {
	return slices.Repeat([]pgdb.OID{pgtype.TextOID}, len(s.parameters))
}

// queue is given the statement as it was prepared, or nil.
func (s *rowStatement) queue(batch *pgconn.Batch, prepared *pgconn.StatementDescription) {
	if prepared != nil {
		batch.ExecPrepared(prepared.Name, s.parameters, nil, nil)
	} else {
		batch.ExecParams(s.sql, s.parameters, s.types(), nil, nil)
	}
}

// runBatch leaves out the counts of the savepoint's statements.
func (t *Target) runBatch(ctx context.Context, batch *pgconn.Batch, due int) (counts []int64, err error) {
	results := t.conn.PgConn().ExecBatch(ctx, batch)
	for results.NextResult() {
		tag, err := results.ResultReader().Close()
		if err != nil {
			break
		}
		counts = append(counts, tag.RowsAffected())
	}
	return counts[min(due, len(counts)):], pgdb.Classify(results.Close())
}

// query runs a statement that returns rows.
func (t *Target) query(ctx context.Context, s *rowStatement) ([][]change.Value, error) {
	found, err := t.queryAll(ctx, []*rowStatement{s})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// queryAll returns the rows of each statement, in one round trip.
func (t *Target) queryAll(ctx context.Context, statements []*rowStatement) (found [][][]change.Value, err error) {
	if i := slices.IndexFunc(statements, func(s *rowStatement) bool { return s.err != nil }); i >= 0 {
		return nil, statements[i].err
	}
	var batch pgconn.Batch
	due := t.queueDue(&batch)
	for _, s := range statements {
		s.queue(&batch, t.prepared[s.sql])
	}
	results := t.conn.PgConn().ExecBatch(ctx, &batch)
	for results.NextResult() {
		var rows [][]change.Value
		for result := results.ResultReader(); result.NextRow(); {
			row := make([]change.Value, len(result.Values()))
			for i, data := range result.Values() {
				if row[i].State = change.Null; data != nil {
					row[i] = change.Value{State: change.Present, Data: bytes.Clone(data)}
				}
			}
			rows = append(rows, row)
		}
		found = append(found, rows)
	}
	return found[min(due, len(found)):], pgdb.Classify(results.Close())
}
