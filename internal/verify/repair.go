package verify

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/spool"
	"strait/internal/trail"
)

// mendedAtOnce is how many bytes of rows go to the target together.
const mendedAtOnce = 4 << 20

// A fix is one kind of change to a pair. Rows are found by key, or else by all that is compared of them.
type fix struct {
	pair  *pair
	op    change.Op
	byKey bool
}

// fixes are the changes that make the target equal to a round's snapshot. Any goroutine may add to them.
type fixes struct {
	mu      sync.Mutex
	kinds   []fix
	numbers map[fix]int
	// A message is the number of its kind, and then a row.
	messages map[change.Op]*spool.Spool
	scratch  []byte
}

func newFixes(dir string) *fixes {
	return &fixes{numbers: map[fix]int{}, messages: map[change.Op]*spool.Spool{change.OpDelete: newSpool(dir), change.OpUpdate: newSpool(dir), change.OpInsert: newSpool(dir)}}
}

func (f *fixes) discard() {
	for _, messages := range f.messages {
		messages.Discard()
	}
}

func (f *fixes) add(kind fix, row change.Row, copies int64) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	number, known := f.numbers[kind]
	if !known {
		number, f.numbers[kind], f.kinds = len(f.kinds), len(f.kinds), append(f.kinds, kind)
	}
	f.scratch = append(binary.AppendUvarint(f.scratch[:0], uint64(number)), row...)
	for ; copies > 0 && err == nil; copies-- {
		err = f.messages[kind.op].Append(f.scratch)
	}
	return err
}

// each gives the rows for one operation, of the pairs whose comparison was finished.
func (f *fixes) each(op change.Op, do func(fix, change.Row) error) error {
	return f.messages[op].Replay(0, f.messages[op].End(), func(message []byte, _ spool.Offset) error {
		if number, size := binary.Uvarint(message); f.kinds[number].pair.finished {
			return do(f.kinds[number], message[size:])
		}
		return nil
	})
}

// A method is a way to mend.
type method struct {
	// Sets satisfy foreign keys that the target enforces in any order, but not every table takes them.
	rowByRow bool
	// replacing deletes and inserts the rows that differ, which lets them swap a unique value.
	replacing bool
}

// methods are each tried if the one before has failed. The last names the row that is at fault.
var methods = []method{{}, {rowByRow: true}, {replacing: true}, {rowByRow: true, replacing: true}}

// mend applies the fixes in one transaction, which commits only if the checkpoint is still where Replicat was held.
func (r *round) mend(ctx context.Context) error {
	var pairs []*pair
	for _, kind := range r.fixes.kinds {
		if kind.pair.finished && !slices.Contains(pairs, kind.pair) {
			pairs = append(pairs, kind.pair)
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	r.meter.wait("for the target to take the repair")
	target, err := r.OpenTarget(ctx, r.point.Epoch)
	if err != nil {
		return err
	}
	defer target.Close()
	for _, how := range methods {
		m := &mender{target: target, how: how, loose: map[*pair]*change.Table{}, replaced: map[*pair]bool{}}
		if err = m.apply(ctx, r.fixes, pairs); err == nil {
			err = target.Commit(ctx, r.point.Applied, r.point.Applied)
		}
		switch {
		case err == nil:
			for _, p := range pairs {
				r.Log.Warn(event.Verify, "Repaired table %s as of CSN %s: %s missing, %d extra and %d differing.",
					p.Place, r.snapshot.CSN(), human.Count(p.result.Missing, "row"), p.result.Extra, p.result.Differing)
			}
			return nil
		case errors.Is(err, replicat.ErrFenced):
			return retry.Transient(errors.New("the checkpoint moved on before the repair could commit"))
		case retry.IsTransient(err):
			return err
		}
		if err := target.Rollback(ctx); err != nil {
			return err
		}
	}
	r.repairFailure = err.Error()
	return nil
}

// A mender is one attempt at applying the fixes.
type mender struct {
	target Target
	how    method
	// loose are tables without a key, of just the columns that are compared.
	loose    map[*pair]*change.Table
	replaced map[*pair]bool

	sets []replicat.Set
	size int
}

// apply makes all the deletes, then the updates, and then the inserts.
func (m *mender) apply(ctx context.Context, all *fixes, pairs []*pair) error {
	if err := m.target.Begin(ctx); err != nil {
		return err
	}
	for _, p := range pairs {
		traits, err := m.target.Traits(ctx, p.Held)
		if err != nil {
			return fmt.Errorf("table %s: %w", p.Place, err)
		}
		if m.replaced[p] = m.how.replacing && !traits.KeepRows && !traits.Cascades; traits.KeepOrder {
			m.how.rowByRow = true
		}
	}
	for _, step := range [][2]change.Op{
		{change.OpDelete, change.OpDelete}, {change.OpUpdate, change.OpDelete}, {change.OpUpdate, change.OpUpdate},
		{change.OpUpdate, change.OpInsert}, {change.OpInsert, change.OpInsert},
	} {
		found, as := step[0], step[1]
		if found != as && !m.how.replacing {
			continue
		}
		err := all.each(found, func(kind fix, row change.Row) error {
			if found == change.OpUpdate && m.replaced[kind.pair] == (as == change.OpUpdate) {
				return nil
			}
			if m.queue(kind, as, row); m.size < mendedAtOnce {
				return nil
			}
			return m.flush(ctx)
		})
		if err != nil {
			return err
		}
	}
	return m.flush(ctx)
}

// queue sets the columns that are not compared only in a new row.
func (m *mender) queue(kind fix, op change.Op, row change.Row) {
	p, table := kind.pair, kind.pair.Held
	if !kind.byKey {
		table = m.looseTable(p)
	}
	var given change.Row
	for i, v := range row.Values(nil) {
		switch {
		case !p.skipped[i] || op == change.OpInsert:
			given = given.Append(v)
		case kind.byKey:
			given = given.Append(change.Value{})
		}
	}
	i := slices.IndexFunc(m.sets, func(s replicat.Set) bool { return s.Table == table && s.Op == op })
	if i < 0 {
		i, m.sets = len(m.sets), append(m.sets, replicat.Set{Table: table, Op: op})
	}
	m.sets[i].Rows, m.size = append(m.sets[i].Rows, given), m.size+len(given)+entryOverhead
}

func (m *mender) looseTable(p *pair) *change.Table {
	if m.loose[p] == nil {
		loose := *p.Held
		loose.Columns, loose.Key, loose.FullBefore = nil, nil, true
		for i, c := range p.Held.Columns {
			if !p.skipped[i] {
				loose.Columns = append(loose.Columns, c)
			}
		}
		m.loose[p] = &loose
	}
	return m.loose[p]
}

func (m *mender) flush(ctx context.Context) error {
	sets := m.sets
	if m.sets, m.size = nil, 0; len(sets) == 0 {
		return nil
	} else if !m.how.rowByRow {
		return m.target.ApplySets(ctx, sets)
	}
	var entries []*trail.Entry
	for _, set := range sets {
		for _, row := range set.Rows {
			e := &trail.Entry{Serial: 1, Record: change.Record{Op: set.Op, Table: set.Table, After: row}}
			if set.Op == change.OpDelete {
				e.Before, e.After = row, nil
			}
			entries = append(entries, e)
		}
	}
	done, err := m.target.ApplyRows(ctx, entries)
	if err != nil {
		e := entries[done]
		for p := range m.replaced {
			if p.Held == e.Table {
				return fmt.Errorf("cannot apply %s to table %s, key %s: %w", e.Op, p.Place, p.name(e.Locator()), err)
			}
		}
		return fmt.Errorf("cannot apply %s to table %s: %w", e.Op, e.Table.Family(), err)
	}
	return nil
}
