package replicat

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"strait/internal/change"
	"strait/internal/trail"
)

// A foldedSet is a Set, with the hash of each row's key if folding needed that.
type foldedSet struct {
	Set
	keys []keyHash
}

func (s *foldedSet) add(row change.Row, key keyHash) {
	s.Rows, s.keys = append(s.Rows, row), append(s.keys, key)
}

// fold reduces one table's changes to their net effect. It reports false if
// that cannot be expressed as sets, or if the changes contradict each other;
// then they must be applied in order.
func (t *tableChanges) fold() (ok bool) {
	switch {
	case t.onlyInserts:
		rows := make([]change.Row, len(t.entries))
		for i, e := range t.entries {
			rows[i] = e.After
		}
		t.sets = []foldedSet{{Set: Set{t.table, change.OpInsert, rows}}}
		return true
	case len(t.table.Key) == 0:
		t.sets, ok = foldMultiset(t.table, t.entries, t.traits.KeepRows)
		return ok
	}
	f := folder{table: t.table, keepRows: t.traits.KeepRows, terse: t.traits.Terse && t.table.FullBefore && !t.colliding, index: make(keySet, len(t.entries)), nets: make([]net, 0, len(t.entries))}
	for _, e := range t.entries {
		if !f.add(&e.Record) || f.collided {
			return false
		}
	}
	if t.colliding && slices.ContainsFunc(f.nets, func(n net) bool { return n.before == nil && n.after == nil }) {
		return false // a load may have caught the row between its insert and its delete
	}
	t.sets, t.keys = f.sets(), func() keySet { return f.index }
	f.nets, f.keys = nil, nil
	return true
}

// net is what a batch does to one key.
type net struct {
	hash             keyHash
	keyStart, keyEnd int
	// before finds the row that had the key before the batch, and after is the
	// row that has it afterwards. Each is nil if there is no such row.
	before, after change.Row
	complete      bool // after has every column
}

// folder folds a table that has a key. Keys are compared as bytes. That is safe
// for types whose equal values can be spelt differently, such as 1.0 and 1.00,
// because the log shows a change of spelling as a change of key.
type folder struct {
	table    *change.Table
	keepRows bool
	terse    bool
	index    keySet // gives each key's place in nets
	nets     []net
	keys     []byte // those of nets, end to end
	collided bool   // two keys have one hash
	key, old []byte
	row      change.Row
}

func (f *folder) keyOf(n *net) []byte { return f.keys[n.keyStart:n.keyEnd] }

// at returns a key's net. If the batch has not touched the key before, locator
// says what it holds.
func (f *folder) at(key []byte, locator change.Row) *net {
	hash := hashKey(key)
	i, seen := f.index[hash]
	if !seen {
		i, f.index[hash] = int32(len(f.nets)), int32(len(f.nets))
		f.nets = append(f.nets, net{hash: hash, keyStart: len(f.keys), keyEnd: len(f.keys) + len(key), before: locator, after: locator})
		f.keys = append(f.keys, key...)
	}
	n := &f.nets[i]
	f.collided = f.collided || seen && !bytes.Equal(key, f.keyOf(n))
	return n
}

func (f *folder) add(r *change.Record) bool {
	if r.Op == change.OpInsert {
		return f.insert(r.After, r.After.Complete())
	}
	f.old = r.Locator().AppendKey(f.old[:0], f.table.Key)
	known := len(f.nets)
	n := f.at(f.old, r.Locator())
	if n.after == nil {
		return false
	}
	if r.Op == change.OpDelete {
		n.after = nil
		return true
	}
	row := r.After
	if f.terse && len(r.Before) > 0 {
		row = f.withoutUnchanged(r)
	}
	complete := row.Complete()
	if !complete && len(f.nets) == known {
		row = row.Over(n.after)
		complete = row.Complete()
	}
	if len(r.Before) == 0 || f.keepsKey(row) {
		n.after, n.complete = row, complete
		return true
	}
	// The key moves. A column that was not sent has its only copy on the target.
	n.after, row = nil, row.Over(r.Before)
	return !f.keepRows && row.Complete() && f.insert(row, true)
}

// shortValue is the most bytes that are cheaper to send again than to make an update of
// another shape for.
const shortValue = 24

// withoutUnchanged returns an update's new row with its long, unchanged values absent.
func (f *folder) withoutUnchanged(r *change.Record) change.Row {
	f.row = f.row[:0]
	for i, before, after := 0, r.Before, r.After; len(after) > 0; i++ {
		var old, v change.Value
		old, before = before.Next()
		if v, after = after.Next(); len(v.Data) > shortValue && bytes.Equal(v.Data, old.Data) && !slices.Contains(f.table.Key, i) {
			v = change.Value{}
		}
		f.row = f.row.Append(v)
	}
	if len(f.row) == len(r.After) {
		return r.After
	}
	return slices.Clone(f.row)
}

func (f *folder) keepsKey(row change.Row) bool {
	f.key = row.AppendKey(f.key[:0], f.table.Key)
	return bytes.Equal(f.key, f.old)
}

func (f *folder) insert(row change.Row, complete bool) bool {
	f.key = row.AppendKey(f.key[:0], f.table.Key)
	n := f.at(f.key, nil)
	// An update could not give an absent column its default.
	if n.after != nil || n.before != nil && (f.keepRows || !complete) {
		return false
	}
	n.after, n.complete = row, complete
	return true
}

// sorted yields the nets by key, so that the target walks its index in order.
func (f *folder) sorted(yield func(*net) bool) {
	type place struct {
		prefix uint64 // of the key, which decides most comparisons
		net    int
	}
	order := make([]place, len(f.nets))
	for i := range f.nets {
		var prefix [8]byte
		copy(prefix[:], f.keyOf(&f.nets[i]))
		order[i] = place{binary.BigEndian.Uint64(prefix[:]), i}
	}
	slices.SortFunc(order, func(a, b place) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return bytes.Compare(f.keyOf(&f.nets[a.net]), f.keyOf(&f.nets[b.net]))
	})
	for _, p := range order {
		if !yield(&f.nets[p.net]) {
			return
		}
	}
}

func (f *folder) sets() []foldedSet {
	const deletes, inserts, wholeUpdates = 0, 1, 2
	var sets []foldedSet
	for _, op := range [...]change.Op{deletes: change.OpDelete, inserts: change.OpInsert, wholeUpdates: change.OpUpdate} {
		sets = append(sets, foldedSet{Set: Set{Table: f.table, Op: op}})
	}
	partialUpdates := map[string]int{} // by the columns present
	var shape []byte
	for n := range f.sorted {
		switch {
		case n.before == nil && n.after == nil:
		case n.after == nil:
			sets[deletes].add(n.before, n.hash)
		case n.before == nil:
			sets[inserts].add(n.after, n.hash)
		case n.complete:
			sets[wholeUpdates].add(n.after, n.hash)
		default:
			shape = n.after.AppendShape(shape[:0])
			i, found := partialUpdates[string(shape)]
			if !found {
				i, partialUpdates[string(shape)] = len(sets), len(sets)
				sets = append(sets, foldedSet{Set: Set{Table: f.table, Op: change.OpUpdate}})
			}
			sets[i].add(n.after, n.hash)
		}
	}
	return sets
}

// foldMultiset folds a table without a key by counting copies of each row. A
// delete cancels only an earlier insert, so a row missing on the target is
// still noticed.
func foldMultiset(table *change.Table, entries []*trail.Entry, keepRows bool) ([]foldedSet, bool) {
	var deletes, inserts []change.Row
	added := map[string]int{}
	for _, e := range entries {
		if e.Op == change.OpUpdate && keepRows {
			return nil, false
		}
		if e.Op != change.OpInsert {
			if added[string(e.Before)] > 0 {
				added[string(e.Before)]--
			} else {
				deletes = append(deletes, e.Before)
			}
		}
		if e.Op != change.OpDelete {
			row := e.After.Over(e.Before)
			inserts = append(inserts, row)
			added[string(row)]++
		}
	}
	inserts = slices.DeleteFunc(inserts, func(row change.Row) bool {
		added[string(row)]--
		return added[string(row)] < 0
	})
	return []foldedSet{{Set: Set{table, change.OpDelete, deletes}}, {Set: Set{table, change.OpInsert, inserts}}}, true
}
