package verify

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"

	"strait/internal/change"
	"strait/internal/spool"
)

const (
	// matchRoom is how many bytes of rows a lane matches in memory. More are divided on disk first.
	matchRoom = 8 << 20
	partBits  = 4
	// keyedDepth is where so many rows must have one key that it is of no use in matching them.
	keyedDepth = 8
	// entryOverhead is about what a row takes beside its bytes.
	entryOverhead = 250
)

var errNoRoom = errors.New("too many rows to match in memory")

// sides are the expected rows, and then those that the target holds.
type sides [2]*spool.Spool

// A matcher names the differences between some of a pair's rows.
type matcher struct {
	*lane
	pair   *pair
	images *imager
}

// An entry is all the rows that have one image.
type entry struct {
	row        change.Row
	image, key string
	// short is how many copies the target lacks, and is negative if it has too many.
	short int64
}

// A keyEntry is what the target has under one key.
type keyEntry struct {
	rows int
	last *entry
}

func (m *matcher) match(ctx context.Context, rows sides, depth int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, keys, err := m.load(rows, depth < keyedDepth && len(m.images.keyColumns) > 0)
	if err == nil {
		return m.judge(entries, keys)
	} else if !errors.Is(err, errNoRoom) {
		return err
	}
	var parts [1 << partBits]sides
	for i := range parts {
		parts[i] = sides{newSpool(m.SpoolDir), newSpool(m.SpoolDir)}
		defer parts[i][0].Discard()
		defer parts[i][1].Discard()
	}
	seed := maphash.MakeSeed()
	for side, all := range rows {
		err := all.Replay(0, all.End(), func(row []byte, _ spool.Offset) error {
			image, key := m.images.of(row)
			if depth >= keyedDepth {
				key = image
			}
			return parts[maphash.Bytes(seed, key)%(1<<partBits)][side].Append(row)
		})
		if all.Discard(); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if err := m.match(ctx, part, depth+1); err != nil {
			return err
		}
		part[0].Discard()
		part[1].Discard()
	}
	return nil
}

// load lets equal rows cancel out. It returns no keys unless keyed.
func (m *matcher) load(rows sides, keyed bool) (entries []*entry, keys map[string]keyEntry, err error) {
	byImage, size := map[string]*entry{}, 0
	keys = map[string]keyEntry{}
	for side, all := range rows {
		err := all.Replay(0, all.End(), func(row []byte, _ spool.Offset) error {
			image, key := m.images.of(row)
			e := byImage[string(image)]
			if e == nil {
				if size += 2*len(row) + entryOverhead; size > matchRoom && len(entries) > len(rows) {
					return errNoRoom
				}
				if e = (&entry{row: bytes.Clone(row), image: string(image)}); keyed {
					e.key = string(key)
				}
				entries, byImage[e.image] = append(entries, e), e
			}
			if side == 0 {
				e.short++
			} else if e.short--; keyed {
				keys[e.key] = keyEntry{keys[e.key].rows + 1, e}
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return entries, keys, nil
}

// judge goes by a key only where the target has it once.
func (m *matcher) judge(entries []*entry, keys map[string]keyEntry) (err error) {
	p := m.pair
	for _, e := range entries {
		if held := keys[e.key]; e.short > 0 && held.rows == 1 && held.last.short < 0 {
			e.short, held.last.short = e.short-1, 0
			p.result.note(Differing, 1, func() Difference { return Difference{Key: p.name(e.row), Columns: p.differingColumns(e, held.last)} })
			err = m.prescribe(fix{p, change.OpUpdate, true}, e.row, 1)
		}
		if e.short > 0 && err == nil {
			p.result.note(Missing, e.short, func() Difference { return Difference{Key: p.name(e.row)} })
			err = m.prescribe(fix{p, change.OpInsert, true}, e.row, e.short)
		}
		if err != nil {
			return err
		}
	}
	for _, e := range entries {
		switch {
		case e.short >= 0:
		case p.open:
			p.result.Others -= e.short
		default:
			p.result.note(Extra, -e.short, func() Difference { return Difference{Key: p.name(e.row)} })
			if err := m.prescribe(fix{p, change.OpDelete, keys[e.key].rows == 1}, e.row, -e.short); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *matcher) prescribe(kind fix, row change.Row, copies int64) error {
	if reason := m.pair.spares(kind.op); reason != "" {
		m.pair.result.Reason = reason
		return nil
	}
	if m.pair.mendable = true; m.fixes == nil {
		return nil
	}
	return m.fixes.add(kind, row, copies)
}

func (p *pair) differingColumns(a, b *entry) (names []string) {
	others := change.Row(b.image).Values(nil)
	for i, v := range change.Row(a.image).Values(nil) {
		if !v.Equal(others[i]) {
			names = append(names, p.Held.Columns[i].Name)
		}
	}
	return names
}
