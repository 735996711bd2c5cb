package replicat

import (
	"hash/maphash"
	"slices"
	"strings"

	"strait/internal/change"
)

// A footprint says what a batch touches, by unit. It is nil if that is unknown.
//
// It only keeps workers out of each other's way. Were it to miss a dependency, the
// target's row locks would still keep the order, at the price of a rollback.
type footprint map[string]*touch

// A touch is what a batch does to one unit.
type touch struct {
	tables     []*tableChanges
	dependence Dependence // the widest of its tables'
	// key names the key's columns, where the dependence is OnKey.
	key         string
	onlyInserts bool
}

// A keyHash stands for a key. Two keys that share one merely wait for each other.
type keyHash uint64

func newFootprint(tables []*tableChanges) footprint {
	f := footprint{}
	for _, t := range tables {
		key, u := strings.Join(t.table.KeyNames(), "\x00"), f[t.traits.Unit]
		if u == nil {
			u = &touch{dependence: OnKey, key: key, onlyInserts: true}
			f[t.traits.Unit] = u
		}
		u.tables, u.onlyInserts = append(u.tables, t), u.onlyInserts && t.onlyInserts
		if u.dependence = min(u.dependence, t.traits.Dependence); key != u.key || key == "" {
			u.dependence = min(u.dependence, OnChanges)
		}
	}
	return f
}

var keySeed = maphash.MakeSeed()

func hashKey(key []byte) keyHash { return keyHash(maphash.Bytes(keySeed, key)) }

// A keySet's values matter only to the folder that built it.
type keySet map[keyHash]int32

// hashKeys is for a table whose keys folding has not collected.
func (t *tableChanges) hashKeys() keySet {
	keys := make(keySet, len(t.entries))
	var key []byte
	for _, e := range t.entries {
		for _, row := range [...]change.Row{e.Before, e.After} {
			if len(row) > 0 {
				key = row.AppendKey(key[:0], t.table.Key)
				keys[hashKey(key)] = 0
			}
		}
	}
	return keys
}

// divide parts a plan's sets into those that may be applied while the earlier
// batches are uncommitted, and the rest. Both keep their order.
func (f footprint) divide(p plan, earlier []footprint) (ahead, rest []foldedSet) {
	for _, set := range p.sets {
		unit := p.byTable[set.Table].traits.Unit
		var free, held []change.Row
		switch taken, byKey := f[unit].obstacles(unit, earlier); {
		case !byKey:
			held = set.Rows
		case len(taken) == 0:
			free = set.Rows
		default:
			free, held = set.avoid(taken)
		}
		if len(free) > 0 {
			ahead = append(ahead, foldedSet{Set: Set{set.Table, set.Op, free}})
		}
		if len(held) > 0 {
			rest = append(rest, foldedSet{Set: Set{set.Table, set.Op, held}})
		}
	}
	return ahead, rest
}

// avoid parts the set's rows into those whose keys are not taken, and those that are.
func (s foldedSet) avoid(taken []keySet) (free, held []change.Row) {
	free = make([]change.Row, 0, len(s.Rows))
	var key []byte
	for i, row := range s.Rows {
		var hash keyHash
		if s.keys != nil {
			hash = s.keys[i]
		} else {
			key = row.AppendKey(key[:0], s.Table.Key)
			hash = hashKey(key)
		}
		if slices.ContainsFunc(taken, func(keys keySet) bool { _, found := keys[hash]; return found }) {
			held = append(held, row)
		} else {
			free = append(free, row)
		}
	}
	return free, held
}

// obstacles returns the keys that this unit's rows must wait for, or false if all must.
func (u *touch) obstacles(unit string, earlier []footprint) (taken []keySet, byKey bool) {
	for _, f := range earlier {
		other := f[unit]
		switch {
		case f == nil:
			return nil, false
		case other == nil:
		case u.onlyInserts && other.onlyInserts && min(u.dependence, other.dependence) >= OnChanges:
		case min(u.dependence, other.dependence) == OnKey && u.key == other.key:
			for _, t := range other.tables {
				taken = append(taken, t.keys())
			}
		default:
			return nil, false
		}
	}
	return taken, true
}
