package apply

import (
	"context"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/trail"
)

// locate writes the condition for the row with a key, or for every copy of a row.
func (s *statement) locate(b *table, row []change.Value) {
	if len(b.locating) == 0 {
		s.add("TRUE")
	}
	for n, i := range b.locating {
		s.separate(n, " AND ")
		s.same(b.columns[i], row[i])
	}
}

// where ends a statement for some copies of a row. With a key it looks for one more,
// so that a key which the target has twice is noticed.
func (s *statement) where(b *table, row []change.Value) *statement {
	s.add(" WHERE ").locate(b, row)
	return s.add(" LIMIT ", itoa(int(s.want)+min(len(b.source.Key), 1)))
}

// assign writes SET. A column that stamps itself does so only if it is left out.
func (s *statement) assign(b *table, changes func(i int) bool, value func(i int)) {
	n := 0
	s.add(" SET ")
	for i, c := range b.columns {
		if changed := changes(i); changed || c.OnUpdate || n == 0 && i == len(b.columns)-1 {
			s.separate(n, ", ")
			if s.add(c.quoted, " = "); changed {
				value(i)
			} else {
				s.add(c.quoted)
			}
			n++
		}
	}
}

func (t *Target) insert(b *table, columns []*column, rows ...[]change.Value) *statement {
	s := t.newStatement(b.relation, len(rows), "INSERT INTO ", b.quoted, " (")
	for i, c := range columns {
		s.separate(i, ",")
		s.add(c.quoted)
	}
	s.add(") VALUES (")
	for n, row := range rows {
		s.separate(n, "),(")
		for i, c := range columns {
			switch s.separate(i, ","); {
			case row[i].State != change.Absent:
				s.value(c, row[i])
			case c.AutoIncrement: // DEFAULT would store 0
				s.add("NULL")
			default:
				s.add("DEFAULT")
			}
		}
	}
	return s.add(")")
}

func (t *Target) update(b *table, old, row []change.Value) *statement {
	s := t.newStatement(b.relation, 1, "UPDATE ", b.quoted, b.hint)
	s.assign(b, func(i int) bool {
		found := slices.Contains(b.locating, i) && old[i].Equal(row[i])
		return row[i].State != change.Absent && !found
	}, func(i int) { s.value(b.columns[i], row[i]) })
	return s.where(b, old)
}

// deleteFrom begins a DELETE. That takes no hint, but safe updates also make the server use an index.
func (t *Target) deleteFrom(b *table, want int) *statement {
	s := t.newStatement(b.relation, want, "DELETE FROM ", b.quoted)
	s.setting = "sql_safe_updates = 1"
	return s
}

func (t *Target) delete(b *table, row []change.Value, copies int) *statement {
	return t.deleteFrom(b, copies).where(b, row)
}

func (t *Target) ApplyRows(ctx context.Context, entries []*trail.Entry) (int, error) {
	p := t.newPipeline()
	for {
		err := p.addRows(ctx, entries[p.done:])
		if err == nil {
			err = p.flush(ctx)
		}
		if err == nil {
			return len(entries), nil
		}
		// This error ends a round trip at its statement, and takes back no more than that.
		if p.done < len(entries) && mydb.Is(err, mydb.DuplicateKey) {
			err = t.park(ctx, &entries[p.done].Record, err)
		}
		if err != nil {
			return min(p.done, len(entries)-1), err
		}
		p.done, p.depth = p.done+1, 1 // such rows come in runs
	}
}

func (p *pipeline) addRows(ctx context.Context, entries []*trail.Entry) error {
	for _, e := range entries {
		b, err := p.bound(ctx, e.Table)
		if err != nil || p.parked.has(&e.Record) {
			if err := p.flush(ctx); err != nil {
				return err
			}
		}
		switch {
		case err != nil:
		case p.parked.change(&e.Record):
			p.done++
		case e.Op == change.OpInsert:
			err = p.add(ctx, p.insert(b, b.columns, e.After.Values(nil)))
		case e.Op == change.OpUpdate:
			err = p.add(ctx, p.update(b, e.Locator().Values(nil), e.After.Values(nil)))
		default:
			err = p.add(ctx, p.delete(b, e.Before.Values(nil), 1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
