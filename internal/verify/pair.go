package verify

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/neutral"
)

// longestField is how many bytes of a value a report shows.
const longestField = 200

// A pair is one of the target's relations, and the feeds whose rows it should have.
type pair struct {
	// The first feed's binding gives the columns and their order.
	*feed
	feeds     []*feed
	signature string
	// open says that rows which no feed accounts for may be right.
	open bool
	// skipped marks the columns that are not compared, and unsent names those for which a row had no value.
	skipped []bool
	unsent  []string

	result  Table
	scanned int64 // all the relation's rows
	// mendable says that a repair would change something.
	finished, mendable bool
}

// pairUp groups the feeds that are bound, which are some of all.
func pairUp(bound, all []*feed) (pairs []*pair) {
	// Where a root takes some partitions' rows, it is read whole, and so stands for the others too.
	for _, f := range bound {
		if f.Place != f.Root && slices.ContainsFunc(bound, func(other *feed) bool { return other.Place == f.Root }) {
			f.readThroughRoot()
		}
	}
	bySignature, byPlace := map[string]*pair{}, map[change.TableName]int{}
	for _, f := range bound {
		signature := f.signature()
		p := bySignature[signature]
		if p == nil {
			p = &pair{feed: f, signature: signature}
			pairs, bySignature[signature] = append(pairs, p), p
			if f.owned == nil {
				byPlace[f.Place]++
			}
		}
		p.add(f)
	}
	for _, p := range pairs {
		partlyBound := slices.ContainsFunc(all, func(f *feed) bool { return f.Binding == nil && f.named.Family() == p.named.Family() })
		p.open = p.open || p.owned == nil && (byPlace[p.Place] > 1 || partlyBound)
		for _, c := range p.Held.Columns {
			p.skipped = append(p.skipped, slices.Contains(p.fleeting, c.Name))
		}
	}
	return pairs
}

func (p *pair) add(f *feed) {
	p.feeds, p.open = append(p.feeds, f), p.open || f.Shared && f.owned == nil
	for _, c := range p.Held.Columns {
		f.order = append(f.order, slices.IndexFunc(f.Held.Columns, func(own change.Column) bool { return own.Name == c.Name }))
	}
	if slices.IsSorted(f.order) {
		f.order = nil
	}
}

// heading returns a result without any rows.
func (p *pair) heading() Table {
	t := Table{Name: p.named.Family().String(), Outcome: Equal}
	note := func(columns []string, why string) {
		if len(columns) > 0 {
			t.NotCompared = union(t.NotCompared, []string{"column " + strings.Join(columns, ", ") + ", " + why})
		}
	}
	for _, f := range p.feeds {
		t.Sources = union(t.Sources, f.heading().Sources)
		note(f.unknown, "which the trail does not carry")
		if len(f.unreached) > 0 {
			t.NotCompared = union(t.NotCompared, []string{"partition " + strings.Join(f.unreached, ", ") + ", which the source lacks"})
		}
	}
	note(p.fleeting, "which the MAP does not fill from the row alone")
	note(p.unsent, "which the MAP leaves to the target in some rows")
	return t
}

// key returns the columns that tell rows apart, or nil if that takes all that are compared.
func (p *pair) key() []int {
	if slices.ContainsFunc(p.Held.Key, func(i int) bool { return p.skipped[i] }) {
		return nil
	}
	return p.Held.Key
}

// spares says why a repair does without an operation, if it does.
func (p *pair) spares(op change.Op) string {
	switch {
	case slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.contested }):
		return "a repair leaves it alone, as its MAP resolves conflicts, and the target's rows may be the newer"
	case op == change.OpDelete && p.result.Unfit > 0:
		return "a repair deletes nothing here, as an extra row may be an earlier version of one that is unfit"
	}
	return ""
}

// An imager makes rows into images: the same bytes for rows that are equal. It is for one goroutine.
type imager struct {
	forms      []Form
	skipped    []bool
	keyColumns []int
	verbatim   bool
	// owned is the image of the pair's constants.
	owned []change.Value

	image      change.Row
	key, value []byte
}

func (p *pair) newImager() *imager {
	m := &imager{forms: p.Forms, skipped: p.skipped, keyColumns: p.key()}
	m.verbatim = !slices.Contains(p.skipped, true) && !slices.ContainsFunc(p.Forms, func(f Form) bool { return f.Canonical != nil })
	if p.owned != nil {
		image, _ := m.of(p.owned)
		m.owned = slices.Clone(image).Values(nil)
	}
	return m
}

// of returns a row's image and its key's, which are good until the next call, and while the row is.
func (m *imager) of(row change.Row) (image change.Row, key []byte) {
	if image = row; !m.verbatim {
		image = m.image[:0]
		for i, form := range m.forms {
			var v change.Value
			if v, row = row.Next(); m.skipped[i] {
				v = change.Value{}
			} else if v.State == change.Present && form.Canonical != nil {
				m.value, _ = form.Canonical(m.value[:0], v.Data)
				v.Data = m.value
			}
			image = image.Append(v)
		}
		m.image = image
	}
	if len(m.keyColumns) == 0 {
		return image, image
	}
	m.key = image.AppendKey(m.key[:0], m.keyColumns)
	return image, m.key
}

// owns reports whether an image has the pair's constants, if there are any.
func (m *imager) owns(image change.Row) bool {
	for _, constant := range m.owned {
		var v change.Value
		if v, image = image.Next(); constant.State != change.Absent && !constant.Equal(v) {
			return false
		}
	}
	return true
}

// name returns the key of one of the pair's rows.
func (p *pair) name(row change.Row) Key {
	return nameRow(p.Held, p.key(), row, func(i int) (neutral.Convert, bool) { return p.Forms[i].Neutral, !p.skipped[i] })
}

// nameRow shows the key's columns, or without one all that are shown.
func nameRow(table *change.Table, key []int, row change.Row, form func(column int) (_ neutral.Convert, shown bool)) (name Key) {
	for i, v := range row.Values(nil) {
		read, shown := form(i)
		if !shown || len(key) > 0 && !slices.Contains(key, i) {
			continue
		}
		c := table.Columns[i]
		f := Field{Column: c.Name, number: !c.Type.Array && (c.Type.Kind == change.Integer || c.Type.Kind == change.Decimal)}
		if name = append(name, f); v.State != change.Present {
			continue
		}
		if read != nil {
			if data, err := read(nil, v.Data); err == nil {
				v.Data = data
			}
		}
		text := strings.ToValidUTF8(string(v.Data[:min(len(v.Data), longestField)]), "")
		if c.Type.Kind == change.Bytes && !c.Type.Array || !utf8.Valid(v.Data) {
			text = `\x` + hex.EncodeToString(v.Data[:min(len(v.Data), longestField)])
		}
		if len(v.Data) > longestField {
			text += "..."
		}
		name[len(name)-1].Value = &text
	}
	return name
}
