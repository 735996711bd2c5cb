package apply

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"strait/internal/change"
	"strait/internal/replicat"
)

// The most rows in a statement. Where each row is tested against a list one by one, as in
// a CASE, longer lists cost more than the statements that they save.
const (
	rowsInserted = 2000
	rowsListed   = 500
	rowsTested   = 48
)

func (t *Target) ApplySets(ctx context.Context, sets []replicat.Set) error {
	p := t.newPipeline()
	for _, set := range sets {
		b, err := t.bound(ctx, set.Table)
		if err != nil {
			return err
		}
		switch set.Op {
		case change.OpInsert:
			err = p.insertSet(ctx, b, set.Rows)
		case change.OpUpdate:
			err = p.updateSet(ctx, b, set.Rows)
		default:
			err = p.deleteSet(ctx, b, set.Rows)
		}
		if err != nil {
			return err
		}
	}
	return p.flush(ctx)
}

// chunks unpacks rows for statements of a bounded size. A row's key is written repeats
// times. With alone set, a row with an ENUM's error value gets a statement to itself.
func (p *pipeline) chunks(b *table, rows []change.Row, most, repeats int, alone bool) iter.Seq[[][]change.Value] {
	const perValue = 64 // about the most SQL that goes around a value, beside the column's name
	return func(yield func([][]change.Value) bool) {
		scratch := make([][]change.Value, min(most, len(rows)))
		for len(rows) > 0 {
			n, size := 0, 0
			for n < min(most, len(rows)) {
				row := rows[n].Values(scratch[n])
				scratch[n], size = row, size+len(rows[n])+16*len(row)
				for _, i := range b.locating {
					size += repeats * 2 * (len(row[i].Data) + len(b.columns[i].quoted) + perValue)
				}
				lax := alone && slices.ContainsFunc(b.enums, func(i int) bool { return b.columns[i].isEnumError(row[i].Data) })
				if n > 0 && (lax || size > p.packetBytes()) {
					break
				}
				if n++; lax {
					break
				}
			}
			if !yield(scratch[:n]) {
				return
			}
			rows = rows[n:]
		}
	}
}

func (p *pipeline) insertSet(ctx context.Context, b *table, rows []change.Row) error {
	for chunk := range p.chunks(b, rows, rowsInserted, 0, false) {
		if err := p.add(ctx, p.insert(b, b.columns, chunk...)); err != nil {
			return err
		}
	}
	return nil
}

// listed returns the key's one column if IN and CASE can compare it exactly, else nil.
func (b *table) listed() *column {
	if len(b.source.Key) != 1 {
		return nil
	}
	c := b.columns[b.source.Key[0]]
	if kind := c.Type.Kind; !c.NotNull || !c.oneSpelling() || kind != change.Integer && (kind != change.String && kind != change.Bytes || c.MaxBytes > longestKey) {
		return nil
	}
	return c
}

// anyOf writes the condition for all of the rows.
func (s *statement) anyOf(b *table, rows [][]change.Value) {
	c := b.listed()
	if c != nil {
		s.add(c.quoted, " IN ")
	}
	s.add("(")
	for i, row := range rows {
		if c != nil {
			s.separate(i, ",")
			s.literal(c, s.data(c, row[b.source.Key[0]]))
		} else {
			s.separate(i, " OR ")
			s.locate(b, row)
		}
	}
	s.add(")")
}

// choice writes the expression that has, for each of the rows, what result writes.
func (s *statement) choice(b *table, rows [][]change.Value, result func(n int)) {
	c := b.listed()
	if s.add("CASE"); c != nil {
		s.add(" ", c.quoted)
	}
	for n, row := range rows {
		if s.add(" WHEN "); c != nil {
			s.literal(c, s.data(c, row[b.source.Key[0]]))
		} else {
			s.locate(b, row)
		}
		s.add(" THEN ")
		result(n)
	}
	s.add(" END")
}

// updateSet is a plain UPDATE, in which each column picks its value with a CASE. That costs the
// server about as much as an upsert or a join to the values, and unlike them serves every table.
func (p *pipeline) updateSet(ctx context.Context, b *table, rows []change.Row) error {
	for chunk := range p.chunks(b, rows, rowsTested, len(b.columns), true) {
		if len(chunk) == 1 {
			if err := p.add(ctx, p.update(b, chunk[0], chunk[0])); err != nil {
				return err
			}
			continue
		}
		if err := p.checkSingle(ctx, b, chunk); err != nil {
			return err
		}
		s := p.newStatement(b.relation, len(chunk), "UPDATE ", b.quoted, b.hint)
		s.assign(b, func(i int) bool { return chunk[0][i].State != change.Absent && !slices.Contains(b.source.Key, i) }, func(i int) {
			s.choice(b, chunk, func(n int) { s.value(b.columns[i], chunk[n][i]) })
		})
		s.add(" WHERE ").anyOf(b, chunk)
		if err := p.add(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// countCopies locks the rows, and returns how many copies the target has of each.
func (p *pipeline) countCopies(ctx context.Context, b *table, rows [][]change.Value) ([]int, error) {
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	s := p.newStatement(b.relation, anyCount, "SELECT ")
	s.choice(b, rows, func(n int) { s.add(itoa(n)) })
	s.add(", COUNT(*) FROM ", b.quoted, b.hint, " WHERE ").anyOf(b, rows)
	found, err := s.add(" GROUP BY 1 FOR UPDATE").query(ctx)
	copies := make([]int, len(rows))
	for _, pair := range found {
		var n, count int
		if _, err := fmt.Sscan(string(pair[0].Data)+" "+string(pair[1].Data), &n, &count); err != nil {
			return nil, err
		}
		copies[n] = count
	}
	return copies, err
}

// checkSingle keeps a key that the target has twice from making up for one that it lacks.
func (p *pipeline) checkSingle(ctx context.Context, b *table, rows [][]change.Value) error {
	if b.keyIsUnique {
		return nil
	}
	copies, err := p.countCopies(ctx, b, rows)
	if n := slices.IndexFunc(copies, func(count int) bool { return count != 1 }); n >= 0 && err == nil {
		return fmt.Errorf("table %s has %d rows with the key %s", b.Name, copies[n], b.source.DescribeKey(change.NewRow(rows[n]...)))
	}
	return err
}

func (p *pipeline) deleteSet(ctx context.Context, b *table, rows []change.Row) error {
	if len(b.source.Key) == 0 {
		return p.deleteCopies(ctx, b, rows)
	}
	most := rowsTested
	if b.listed() != nil && b.keyIsUnique {
		most = rowsListed
	}
	for chunk := range p.chunks(b, rows, most, 2, false) {
		if err := p.checkSingle(ctx, b, chunk); err != nil {
			return err
		}
		if err := p.add(ctx, p.deleteAny(b, chunk, len(chunk))); err != nil {
			return err
		}
	}
	return nil
}

// deleteAny has a limit that only a wrong count reaches, since safe updates need an index or a limit.
func (p *pipeline) deleteAny(b *table, rows [][]change.Value, want int) *statement {
	s := p.deleteFrom(b, want).add(" WHERE ")
	s.anyOf(b, rows)
	return s.add(" LIMIT ", itoa(want+1))
}

// deleteCopies deletes from a table without a key. The rows of which no copy is to stay share a scan.
func (p *pipeline) deleteCopies(ctx context.Context, b *table, rows []change.Row) error {
	going := map[string]int{}
	var distinct []change.Row
	for _, row := range rows {
		if going[string(row)]++; going[string(row)] == 1 {
			distinct = append(distinct, row)
		}
	}
	for chunk := range p.chunks(b, distinct, rowsTested, 2, false) {
		var err error
		copies := []int{0}
		if len(chunk) > 1 {
			copies, err = p.countCopies(ctx, b, chunk)
		}
		var gone [][]change.Value
		total := 0
		for n := 0; n < len(chunk) && err == nil; n++ {
			if count := going[string(distinct[n])]; count == copies[n] {
				gone, total = append(gone, chunk[n]), total+count
			} else {
				err = p.add(ctx, p.delete(b, chunk[n], count))
			}
		}
		if distinct = distinct[len(chunk):]; err == nil && total > 0 {
			err = p.add(ctx, p.deleteAny(b, gone, total))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
