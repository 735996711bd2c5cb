package crashfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// Cached returns a copy of the file system as it is, unsynced writes and names included, without its fault.
func (m *FS) Cached() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	after, copies := New(), map[*file]*file{}
	copyOf := func(f *file) *file {
		if copies[f] == nil {
			copies[f] = f.clone()
		}
		return copies[f]
	}
	for name, f := range m.names {
		after.names[name] = copyOf(f)
	}
	for name, f := range m.durable {
		after.durable[name] = copyOf(f)
	}
	for _, v := range m.pending {
		after.pending = append(after.pending, move{v.from, v.to, copyOf(v.file)})
	}
	return after
}

// Kill returns the file system as the next process finds it: what was unsynced is there, and is
// still unsynced. Only what a failed sync has dropped may have left the cache.
func (m *FS) Kill(rng *rand.Rand) *FS {
	after := m.Cached()
	if rng.IntN(3) == 0 {
		for _, f := range after.names {
			evicted := f.clone()
			evicted.sync()
			f.data = evicted.disk
		}
	}
	return after
}

// Synced returns what was synced, and nothing else.
func (m *FS) Synced() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	return restarted(m.durable, func(f *file) []byte { return slices.Clone(f.disk) })
}

// PowerCut returns the disk as it might be found afterwards: what was synced, and a random part of the rest.
func (m *FS) PowerCut(rng *rand.Rand) *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	return restarted(m.survivingNames(rng), func(f *file) []byte {
		image := slices.Clone(f.disk)
		if rng.IntN(2) == 0 {
			image = image[:f.valid]
		}
		short, long := min(len(image), len(f.data)), max(len(image), len(f.data))
		size := []int{short, long, long, short + rng.IntN(long-short+1)}[rng.IntN(4)]
		return f.writeBack(resized(image, max(size, f.valid)), f.someDirty(rng))
	})
}

// survivingNames keeps the unsynced moves either in order up to some point, as a journal does, or each
// by itself. Even then, those that concern one name keep their order.
func (m *FS) survivingNames(rng *rand.Rand) map[string]*file {
	names, lost := maps.Clone(m.durable), map[string]bool{}
	inOrder, upTo := rng.IntN(3) == 0, rng.IntN(len(m.pending)+1)
	for i, v := range m.pending {
		if inOrder && i < upTo || !inOrder && !lost[v.from] && !lost[v.to] && rng.IntN(3) > 0 {
			v.apply(names)
		} else {
			lost[v.from], lost[v.to] = true, true
			delete(lost, "")
		}
	}
	return names
}

func restarted(names map[string]*file, image func(*file) []byte) *FS {
	after := New()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		data := image(names[name])
		after.names[name] = &file{data: data, disk: slices.Clone(data), valid: len(data)}
	}
	after.durable = maps.Clone(after.names)
	return after
}
