package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/retry"
)

// mostParked is in bytes.
const mostParked = 32 << 20

// parking stands in for deferrable constraints, which another engine may have and this one
// has not. A row that a unique index refuses waits here, and takes any further changes,
// until the commit. The slices are never changed in place, so a savepoint can share them.
type parking struct {
	rows  map[parkingPlace][]parkedRow
	bytes int
}

type parkingPlace struct {
	table, from change.TableName
	rule        int
	key         string // the whole row, if there is no key
}

type parkedRow struct {
	table *table
	row   change.Row
	// own has the values of the columns that only the target has, unless the row is new.
	own change.Row
}

func (r parkedRow) size() int { return 2*len(r.row) + len(r.own) + 200 }

func placeOf(source *change.Table, row change.Row) parkingPlace {
	if len(source.Key) > 0 {
		row = row.AppendKey(nil, source.Key)
	}
	return parkingPlace{source.Name, source.From, source.Rule, string(row)}
}

func (p *parking) put(r parkedRow) {
	if p.rows == nil {
		p.rows = map[parkingPlace][]parkedRow{}
	}
	r.row = bytes.Clone(r.row)
	place := placeOf(r.table.source, r.row)
	p.rows[place], p.bytes = append(slices.Clip(p.rows[place]), r), p.bytes+r.size()
}

func (p *parking) take(place parkingPlace) parkedRow {
	r := p.rows[place][0]
	if p.rows[place], p.bytes = p.rows[place][1:], p.bytes-r.size(); len(p.rows[place]) == 0 {
		delete(p.rows, place)
	}
	return r
}

// has reports whether a record's row is here.
func (p *parking) has(r *change.Record) bool {
	return len(p.rows) > 0 && r.Op != change.OpInsert && len(p.rows[placeOf(r.Table, r.Locator())]) > 0
}

// change applies a record if its row is here.
func (p *parking) change(r *change.Record) bool {
	if !p.has(r) {
		return false
	}
	if old := p.take(placeOf(r.Table, r.Locator())); r.Op == change.OpUpdate {
		p.put(parkedRow{old.table, r.After.Over(old.row), old.own})
	}
	return true
}

// drop forgets a table's rows that have exactly some values.
func (p *parking) drop(r *relation, where []adapt.Field) {
	for place := range p.rows {
		for len(p.rows[place]) > 0 && p.rows[place][0].table.Name == r.Name && p.rows[place][0].has(where) {
			p.take(place)
		}
	}
}

func (r parkedRow) has(fields []adapt.Field) bool {
	values := r.row.Values(nil)
	return !slices.ContainsFunc(fields, func(f adapt.Field) bool {
		i := slices.IndexFunc(r.table.columns, func(c *column) bool { return strings.EqualFold(c.Name, f.Column) })
		return i < 0 || values[i].State != change.Present || !bytes.Equal(values[i].Data, f.Value.Data)
	})
}

// hasRuleFor reports whether the user has said what is to become of a row with this error.
// At the commit it would be too late for that.
func (t *Target) hasRuleFor(source *change.Table, err error) bool {
	code, _ := t.Objection(err, source)
	rules := t.options.Maps.Maps
	return source.Rule < len(rules) && rules[source.Rule].Errors.For(append(code.Codes(), mapping.DefaultCode)...).Action != mapping.Abend
}

// park takes over a record that met a duplicate, or returns that error if no deferred
// constraint can explain it. The key that finds rows is never deferred.
func (t *Target) park(ctx context.Context, r *change.Record, duplicate error) error {
	b := t.tables[r.Table]
	if speaksDialect(t.claim.Source) || !b.otherUnique || b.traits.KeepOrder || t.hasRuleFor(r.Table, duplicate) {
		return duplicate
	}
	parked := parkedRow{table: b, row: r.After.Over(r.Before)}
	if len(r.Table.Key) > 0 && (r.Op == change.OpInsert || placeOf(r.Table, r.Locator()) != placeOf(r.Table, parked.row)) {
		taken, err := t.newStatement(b.relation, 1, "SELECT 1 FROM ", b.quoted).where(b, parked.row.Values(nil)).query(ctx)
		if err != nil {
			return err
		} else if len(taken) > 0 {
			return duplicate
		}
	}
	if r.Op == change.OpUpdate {
		if err := t.lift(ctx, r.Locator().Values(nil), &parked); err != nil {
			return err
		}
	}
	if t.parked.put(parked); t.parked.bytes <= mostParked {
		return nil
	}
	// These errors are not this row's, so they wrap none that could be taken for its refusal.
	switch err := t.unpark(ctx, true); {
	case retry.IsTransient(err):
		return err
	case err != nil:
		return errors.New(err.Error())
	case t.parked.bytes <= mostParked/2:
		return nil
	}
	return errors.New(duplicate.Error() + ", and too many such rows wait for the end of the transaction. If the source's constraint is deferred, drop that unique index on the target")
}

// lift deletes a row, and keeps those of its values that the source did not send.
func (t *Target) lift(ctx context.Context, old []change.Value, into *parkedRow) error {
	b := into.table
	locked, err := t.lock(ctx, b, slices.Concat(b.columns, b.own), change.NewRow(old...))
	if err != nil {
		return err
	}
	found := locked[0]
	if len(found) == 0 {
		return replicat.ErrNoRow
	}
	into.row, into.own = into.row.Over(change.NewRow(found[0][:len(b.columns)]...)), change.NewRow(found[0][len(b.columns):]...)
	return t.change(ctx, t.delete(b, old, 1))
}

// unpark inserts the parked rows. If patient, it leaves those that are still refused.
func (t *Target) unpark(ctx context.Context, patient bool) error {
	for _, place := range slices.Collect(maps.Keys(t.parked.rows)) {
		for len(t.parked.rows[place]) > 0 {
			r := t.parked.rows[place][0]
			b, columns := r.table, r.table.columns
			if len(r.own) > 0 {
				columns = slices.Concat(columns, b.own)
			}
			err := t.change(ctx, t.insert(b, columns, slices.Concat(r.row, r.own).Values(nil)))
			if patient && mydb.Is(err, mydb.DuplicateKey) {
				break
			} else if err != nil {
				return fmt.Errorf("table %s, key %s: %w", b.Name, b.source.DescribeKey(r.row), err)
			}
			t.parked.take(place)
		}
	}
	return nil
}
