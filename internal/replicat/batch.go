package replicat

import (
	"strait/internal/change"
	"strait/internal/trail"
)

// A size measures work in records, and in bytes of the pool.
type size struct{ records, bytes int }

func (s size) plus(o size) size { return size{s.records + o.records, s.bytes + o.bytes} }

func (s size) fits(limit size) bool { return s.records <= limit.records && s.bytes <= limit.bytes }

// entryOverhead is about what a record takes beside its values: its entry, and its
// place in a plan and in a footprint.
const entryOverhead = 300

// A batch is whole transactions, or one piece of a large one. Every entry has its
// transaction's Serial and its target's Table.
type batch struct {
	entries []*trail.Entry
	slab    []trail.Entry // where the next entries go
	bytes   int
	// changes counts the entries that change rows or empty tables.
	changes int64
	piece   bool
	// barrier says that it holds more than row changes, and must be applied alone.
	barrier bool
}

// batchOf makes a batch of some of another's transactions.
func batchOf(entries []*trail.Entry) batch {
	b := batch{entries: entries}
	for _, e := range entries {
		if e.Op <= change.OpTruncate {
			b.changes++
		}
	}
	return b
}

// isBarrier reports whether an operation must be applied alone.
func isBarrier(op change.Op) bool { return !op.ChangesRow() && op != change.OpMarker }

func (b *batch) size() size { return size{len(b.entries), b.bytes} }

func (b *batch) last() *trail.Entry { return b.entries[len(b.entries)-1] }

// end returns the point after a batch whose last record is a commit.
func (b *batch) end() trail.Commit { return endOf(b.last()) }

func endOf(last *trail.Entry) trail.Commit {
	return trail.Commit{Serial: last.Serial, CSN: last.CSN, Time: last.Time, End: last.End()}
}

// cutTo drops the entries that came after an earlier state of the batch.
func (b *batch) cutTo(earlier batch) {
	for _, e := range b.entries[len(earlier.entries):] {
		*e = trail.Entry{} // lets go of the trail's bytes
	}
	b.entries, b.bytes, b.changes, b.barrier = b.entries[:len(earlier.entries)], earlier.bytes, earlier.changes, earlier.barrier
}

// add appends an entry for each table that e is sent to. If there is none, the
// end of a transaction remains, as a marker, for the checkpoint to move by.
func (b *batch) add(e *trail.Entry, routes *routes) {
	b.bytes += e.Length // entries keep whole blocks of the trail in memory
	targets := routes.targets(e.Table)
	if e.Table != nil && len(targets) == 0 {
		if !e.Last {
			return
		}
		e.Record = change.Record{Op: change.OpMarker, Time: e.Time}
	}
	b.barrier = b.barrier || isBarrier(e.Op)
	for i := range max(len(targets), 1) {
		added := b.put(e)
		b.bytes += e.Length + entryOverhead // the values again, as they are sent
		if len(targets) > 0 {
			added.Table, added.Last = targets[i], e.Last && i == len(targets)-1
		}
		if e.Op <= change.OpTruncate {
			b.changes++
		}
	}
}

// put appends a copy of an entry, and returns it.
func (b *batch) put(e *trail.Entry) *trail.Entry {
	if len(b.slab) == 0 {
		b.slab = make([]trail.Entry, min(len(b.entries)+8, 512))
	}
	b.slab[0] = *e
	b.entries, b.slab = append(b.entries, &b.slab[0]), b.slab[1:]
	return b.last()
}
