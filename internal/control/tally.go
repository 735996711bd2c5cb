package control

import "strait/internal/change"

// A Tally counts work that may yet be rolled back. It is for one goroutine.
type Tally struct {
	transactions int64
	open         bool // the current transaction has changed something
	tables       []tableTally
}

type tableTally struct {
	table *change.Table
	Counts
}

// Add counts a record.
func (t *Tally) Add(r *change.Record) { t.add(r, 1) }

// Remove makes up for counting a record that is not applied after all.
func (t *Tally) Remove(r *change.Record) { t.add(r, -1) }

func (t *Tally) add(r *change.Record, n int64) {
	if r.Op > change.OpTruncate {
		return
	}
	c := t.Of(r.Table)
	if r.Loaded {
		c.Loaded += n
		return
	}
	t.open = true
	switch r.Op {
	case change.OpInsert:
		c.Inserts += n
	case change.OpUpdate:
		c.Updates += n
	case change.OpDelete:
		c.Deletes += n
	default:
		c.Truncates += n
	}
}

// EndTransaction counts the transaction, unless it was a marker or load chunk.
func (t *Tally) EndTransaction() {
	if t.open {
		t.transactions++
	}
	t.open = false
}

// Of finds a table's counts. A transaction touches few tables, so a search from
// the newest beats a map.
func (t *Tally) Of(table *change.Table) *Counts {
	for i := len(t.tables) - 1; i >= 0; i-- {
		if t.tables[i].table == table {
			return &t.tables[i].Counts
		}
	}
	t.tables = append(t.tables, tableTally{table: table})
	return &t.tables[len(t.tables)-1].Counts
}

// Absorb moves another tally's counts into this one, which is cheaper than Monitor.Count.
// It reports whether this has so many tables that it should be counted now.
func (t *Tally) Absorb(other *Tally) (full bool) {
	t.transactions += other.transactions
	for _, c := range other.tables {
		t.Of(c.table).add(c.Counts, 1)
	}
	other.Reset()
	return len(t.tables) > 32
}

// Reset forgets what was counted.
func (t *Tally) Reset() { *t = Tally{tables: t.tables[:0]} }
