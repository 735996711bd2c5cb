package apply

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/trail"
)

const (
	pipelineDepth = 1000 // statements sent before their results are read
	mostPrepared  = 2000 // each set of absent columns makes another statement
)

// A rowStatement changes one row.
type rowStatement struct {
	sql        string
	parameters [][]byte
	err        error
}

// bind returns the values of a row, each of which becomes a parameter when used.
func (s *rowStatement) bind(row []change.Value) values {
	return func(column int) string {
		var data []byte
		switch v := row[column]; v.State {
		case change.Absent:
			s.err = errAbsent
		case change.Present:
			data = v.Data[:len(v.Data):len(v.Data)]
			if data == nil {
				data = []byte{} // nil is NULL
			}
		}
		s.parameters = append(s.parameters, data)
		return "$" + strconv.Itoa(len(s.parameters)) + "::text"
	}
}

// find is the condition for the row with a key, or for every copy of a row.
func (s *rowStatement) find(b *table, locator change.Row) string {
	row := locator.Values(nil)
	if len(b.source.Key) > 0 {
		return list(b.source.Key, " AND ", func(i int) string {
			if row[i].State == change.Null { // a mapping may choose any columns for its key
				return "t." + b.name(i) + " IS NULL"
			}
			return b.equal([]int{i}, s.bind(row))
		})
	}
	condition := b.storedImage() + " = " + b.givenImage(s.bind(row))
	if b.probe >= 0 && row[b.probe].State == change.Present {
		condition = b.equal([]int{b.probe}, s.bind(row)) + " AND " + condition
	}
	return condition
}

// locate is the condition for one row: the one with the key, or any one copy.
func (s *rowStatement) locate(b *table, locator change.Row) string {
	if len(b.source.Key) > 0 {
		return s.find(b, locator)
	}
	return "(t.tableoid, t.ctid) = (SELECT tableoid, ctid FROM " + b.only() + " AS t WHERE " + s.find(b, locator) + " LIMIT 1)"
}

func (b *table) insertRow(row change.Row) *rowStatement {
	s := new(rowStatement)
	values := row.Values(nil)
	v := s.bind(values)
	s.sql = b.insertInto() + "VALUES (" + list(b.all(), ", ", func(i int) string {
		if values[i].State == change.Absent {
			return "DEFAULT"
		}
		return b.cast(i, v)
	}) + ")"
	return s
}

func (b *table) deleteRow(locator change.Row) *rowStatement {
	s := new(rowStatement)
	s.sql = "DELETE FROM " + b.only() + " AS t WHERE " + s.locate(b, locator)
	return s
}

func (b *table) updateRow(locator, after change.Row, keyMoves bool) (s *rowStatement, guarded bool) {
	s = new(rowStatement)
	row := after.Values(nil)
	a := b.assignment(row, keyMoves)
	s.sql = b.update(a, s.bind(row), "", s.locate(b, locator))
	return s, len(a.guard) > 0
}

// replaceRow is an update as a delete and an insert, which may change an identity
// column. Columns that the source did not send are carried over.
func (b *table) replaceRow(locator, after change.Row) *rowStatement {
	s := b.deleteRow(locator)
	row := after.Values(nil)
	values := list(b.all(), ", ", func(i int) string {
		if row[i].State == change.Absent {
			return "gone." + b.name(i)
		}
		return b.cast(i, s.bind(row))
	})
	for _, c := range b.own {
		values += ", gone." + pgdb.Ident(c.Name)
	}
	s.sql = "WITH gone AS (" + s.sql + " RETURNING t.*) " + b.insertInto(b.own...) + "SELECT " + values + " FROM gone"
	return s
}

// A rowPlan is the statements that may apply a change. They are tried in turn
// until one finds its row.
type rowPlan struct {
	statements []*rowStatement
	record     *change.Record
	cascaded   cascade
	// ifChildless says that the statement passes over a row from which the target would cascade.
	ifChildless bool
}

func (t *Target) planRow(ctx context.Context, e *trail.Entry) (rowPlan, error) {
	b, err := t.use(ctx, e.Table)
	if err != nil {
		return rowPlan{}, err
	}
	if e.Op == change.OpInsert {
		return rowPlan{statements: []*rowStatement{b.insertRow(e.After)}, record: &e.Record}, nil
	}
	key := b.source.Key
	keyMoves := e.Op == change.OpUpdate && !bytes.Equal(e.Locator().AppendKey(nil, key), e.After.AppendKey(nil, key))
	cascaded := t.cascades.into(e.Serial, b)
	if b.unit.cascades && !t.foreign() {
		t.cascades.note(t.links, b, e.Op, keyMoves)
	}
	p := rowPlan{record: &e.Record, cascaded: cascaded}
	var childless string
	if t.foreign() {
		childless = t.links.childless(b, &e.Record)
		p.ifChildless = childless != ""
	}
	if e.Op == change.OpDelete {
		p.statements = append(p.statements, b.deleteRow(e.Before))
		p.statements[0].sql += childless
		return p, nil
	}
	if cascaded.updated && keyMoves {
		// If a row has the new key already, a cascade moved it there. The old key
		// proves nothing, as the same cascade may have given it to another row.
		inPlace, _ := b.updateRow(e.After, e.After, false)
		p.statements = append(p.statements, inPlace)
	}
	update, guarded := b.updateRow(e.Locator(), e.After, keyMoves)
	update.sql += childless
	p.statements = append(p.statements, update)
	if cascaded.updated && len(key) == 0 { // SET NULL may have made the new row already
		inPlace, _ := b.updateRow(e.After.Over(e.Before), e.After, false)
		p.statements = append(p.statements, inPlace)
	}
	if guarded && !slices.ContainsFunc(t.links.foreignKeys, func(k foreignKey) bool { return k.Parent == b.Root && k.OnDelete }) {
		p.statements = append(p.statements, b.replaceRow(e.Locator(), e.After))
	} else if guarded && keyMoves {
		return p, adapt.Mismatch("the key of target table "+b.Name+" is GENERATED ALWAYS, so it can change only by a delete, which a foreign key would cascade",
			t.links.fix+" or make the column GENERATED BY DEFAULT")
	}
	return p, nil
}

func (t *Target) ApplyRows(ctx context.Context, entries []*trail.Entry) (done int, err error) {
	var queue []rowPlan
	for i, e := range entries {
		p, err := t.planRow(ctx, e)
		if err != nil {
			return i, err // running the queue now could only hide this error
		}
		queue = append(queue, p)
		// Whether a second statement is needed is known only from the first's result.
		if len(p.statements) > 1 || len(queue) == pipelineDepth || i == len(entries)-1 {
			n, err := t.runPlans(ctx, queue)
			if done += n; err != nil {
				return done, t.advise(err)
			}
			queue = queue[:0]
		}
	}
	return done, nil
}

// runPlans returns how many plans succeeded. Only the last may have alternatives.
func (t *Target) runPlans(ctx context.Context, plans []rowPlan) (int, error) {
	statements := make([]*rowStatement, len(plans))
	for i, p := range plans {
		statements[i] = p.statements[0]
	}
	counts, err := t.runRows(ctx, statements)
	for i, affected := range counts {
		for _, next := range plans[i].statements[1:] {
			if affected == 0 {
				again, err := t.runRows(ctx, []*rowStatement{next})
				if err != nil {
					return i, err
				}
				affected = again[0]
			}
		}
		if affected > 1 {
			return i, adapt.ErrManyRows
		}
		if affected == 0 && plans[i].ifChildless {
			return i, t.links.errNotChildless()
		}
		if plans[i].record.Op != change.OpInsert {
			if err := t.account(plans[i].record, plans[i].cascaded, affected == 1); err != nil {
				return i, err
			}
		} else if affected == 0 {
			return i, adapt.ErrDiscarded
		}
	}
	if err != nil {
		return min(len(counts), len(plans)-1), err
	}
	return len(plans), nil
}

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
