package transform

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
)

// images is the record at hand, taken apart.
type images struct {
	in expr.Input
	// sent is the new row as it came. in.After has its gaps filled from the old one.
	sent, before, filled []change.Value
}

// Apply appends what becomes of a row change, a truncate, or a load's begin or end: none, one or
// several records, which are good for as long as r is. Errors about this one record are *expr.Fault.
func (l *Leg) Apply(dst []change.Record, r *change.Record, header *expr.Header) ([]change.Record, error) {
	if r.Op <= change.OpTruncate && l.shape.Ignored.Has(r.Op) {
		return dst, nil
	}
	l.in = expr.Input{Op: r.Op, Attrs: r.Attrs, Header: header}
	if !r.Op.ChangesRow() {
		return l.applyToTable(dst, r)
	}
	l.unpack(r)
	if len(l.rowFilters) > 0 {
		op, err := l.admit(r.Op)
		if op == 0 || l.shape.Ignored.Has(op) {
			return dst, err
		}
		l.in.Op, l.in.KeyChanged = op, l.in.KeyChanged && op == change.OpUpdate
	}
	results := dst
	var err error
	if l.in.Op == change.OpUpdate && l.shape.UpdateBefores {
		results, err = l.emit(results, r, true)
	}
	if err == nil {
		results, err = l.emit(results, r, l.in.Op == change.OpDelete)
	}
	if err != nil {
		return dst, err
	}
	return results, nil
}

func (l *Leg) applyToTable(dst []change.Record, r *change.Record) (_ []change.Record, err error) {
	result := *r
	if result.Table = l.table; r.Op != change.OpTruncate {
		return append(dst, result), nil
	}
	if l.keepsDeleted() {
		if !l.recordsTruncates {
			return dst, nil
		}
		result.Op = change.OpInsert
		result.After, err = l.newRow(true)
	}
	if err == nil {
		result.Attrs, err = l.attributes(r)
	}
	if err != nil {
		return dst, err
	}
	return append(dst, result), nil
}

func (l *Leg) unpack(r *change.Record) {
	l.before, l.sent = r.Before.Values(l.before), r.After.Values(l.sent)
	l.in.Before, l.in.After = l.before, l.sent
	if r.Op != change.OpUpdate {
		return
	}
	if len(l.before) == 0 { // then the key has not changed
		l.before = append(l.before, make([]change.Value, len(l.sent))...)
		for _, k := range l.source.Key {
			l.before[k] = l.sent[k]
		}
		l.in.Before = l.before
		return
	}
	for i := range l.sent {
		if l.sent[i].State != change.Absent {
			continue
		}
		if &l.in.After[0] == &l.sent[0] {
			l.filled = append(l.filled[:0], l.sent...)
			l.in.After = l.filled
		}
		l.filled[i] = l.before[i]
	}
	if l.SkipsUpdates() { // the target may lack a value that this update leaves as it is
		copy(l.sent, l.in.After)
	}
	for _, k := range l.source.Key {
		l.in.KeyChanged = l.in.KeyChanged || !bytes.Equal(l.before[k].Data, l.in.After[k].Data)
	}
}

// emit appends the result for the record's old row or its new one.
func (l *Leg) emit(dst []change.Record, r *change.Record, old bool) (_ []change.Record, err error) {
	l.read(old)
	if len(l.recordFilters) > 0 {
		if passes, err := l.passes(); !passes {
			return dst, err
		}
	}
	result := change.Record{Op: l.shape.Becomes(l.in.Op), Loaded: r.Loaded, Time: r.Time, Table: l.table}
	if result.Attrs, err = l.attributes(r); err != nil {
		return dst, err
	}
	switch {
	case l.sameRows && result.Op == r.Op && l.in.Op == r.Op:
		result.Before, result.After = r.Before, r.After
	case result.Op == change.OpInsert:
		result.After, err = l.newRow(true)
	case result.Op == change.OpDelete:
		result.Before, err = l.oldRow()
	default:
		result.After, err = l.newRow(false)
		if err == nil && !old && (len(r.Before) > 0 || !l.keyFollows) {
			l.read(true)
			result.Before, err = l.oldRow()
		}
	}
	return append(dst, result), err
}

// read makes bare names stand for the old row's values, or the new one's.
func (l *Leg) read(old bool) {
	if l.in.Row, l.in.IsBefore = l.in.After, old; old {
		l.in.Row = l.in.Before
	}
}

func (l *Leg) image(which expr.Image) []change.Value {
	switch which {
	case expr.BeforeImage:
		return l.in.Before
	case expr.AfterImage:
		return l.in.After
	}
	return l.in.Row
}

// unsent returns a column that is used and that the log left out, or -1. Unless
// strict, it passes over those whose absence the expression provides for.
func (l *Leg) unsent(uses []expr.Use, strict bool) int {
	for _, u := range uses {
		if row := l.image(u.Image); len(row) > 0 && row[u.Column].State == change.Absent && (strict || !u.Tested) {
			return u.Column
		}
	}
	return -1
}

// untouched reports whether nothing that a column comes from was sent.
func (l *Leg) untouched(c *column) bool {
	for _, u := range c.uses {
		if !c.ofRow || l.in.Row[u.Column].State != change.Absent {
			return false
		}
	}
	return len(c.uses) > 0
}

// lacksInput reports whether a column reads a value that the record does not have.
func (l *Leg) lacksInput(c *column) bool {
	return l.unsent(c.uses, true) >= 0 || slices.ContainsFunc(c.uses, func(u expr.Use) bool { return len(l.image(u.Image)) == 0 })
}

func (l *Leg) value(c *column) (change.Value, error) {
	if c.program != nil {
		return c.program.Eval(&l.in)
	}
	if len(c.uses) == 0 {
		return c.constant, nil
	}
	if row := l.image(c.uses[0].Image); len(row) > 0 {
		return row[c.uses[0].Column], nil
	}
	return change.Value{}, nil
}

// newRow makes the row of an insert, which is whole, or the new row of an update.
func (l *Leg) newRow(whole bool) (change.Row, error) {
	row := l.slab.room()
	for i := range l.columns {
		c := &l.columns[i]
		if !whole && !c.locates {
			if c.program == nil && c.ofRow && len(c.uses) == 1 && !l.in.IsBefore {
				row = row.Append(l.sent[c.uses[0].Column])
				continue
			}
			if l.untouched(c) {
				row = row.Append(change.Value{})
				continue
			}
		}
		v, err := l.value(c)
		if err != nil {
			return nil, within(l.describe(i), err)
		}
		if v.State == change.Absent {
			if column := l.unsent(c.uses, false); column >= 0 && (!whole || !l.lenient) {
				return nil, l.notCarried(l.describe(i), column)
			}
			// What stays absent in an insert is left to the target's default, as the expression asks.
			if c.locates && !l.shape.History() || whole && l.lacksInput(c) {
				v.State = change.Null
			}
		}
		row = row.Append(v)
	}
	return l.slab.keep(row), nil
}

// oldRow makes a before image. Beside the columns that find the row, it has those that can be worked
// out. A value that cannot is no error, as the change may be the very one that mends it.
func (l *Leg) oldRow() (change.Row, error) {
	row := l.slab.room()
	for i := range l.columns {
		var v change.Value
		var err error
		switch c := &l.columns[i]; {
		case c.locates:
			if column := l.unsent(c.uses, true); column >= 0 {
				return nil, l.notCarried("finding the row", column)
			}
			if v, err = l.value(c); err != nil {
				return nil, within(l.describe(i), err)
			}
			v.State = max(v.State, change.Null)
		case c.ofRow && (c.program == nil || l.unsent(c.uses, true) < 0):
			if v, err = l.value(c); err != nil {
				v = change.Value{}
			}
		}
		row = row.Append(v)
	}
	return l.slab.keep(row), nil
}

// attributes returns a result's attributes. A token without a value is not stored.
func (l *Leg) attributes(r *change.Record) (change.Attrs, error) {
	dropsCascades := !l.cascades.Has(r.Op) && r.Attrs.Has(change.AttrCascades)
	if len(l.tokens) == 0 && !dropsCascades {
		return r.Attrs, nil
	}
	attrs := change.Attrs(l.slab.room())
	for _, t := range l.tokens {
		v, err := t.program.Eval(&l.in)
		if err != nil {
			return nil, within("token "+t.name, err)
		}
		if v.State == change.Present {
			l.slab.spare = append(append(append(l.slab.spare[:0], t.name...), 0), v.Data...)
			attrs = attrs.With(change.AttrUserToken, l.slab.spare)
		} else if column := l.unsent(t.program.Uses, false); column >= 0 && v.State == change.Absent {
			return nil, l.notCarried("token "+t.name, column)
		}
	}
	for tag, value := range r.Attrs.All() {
		if dropped := tag == change.AttrCascades && dropsCascades || tag == change.AttrUserToken && l.replaces(value); !dropped {
			attrs = attrs.With(tag, value)
		}
	}
	return change.Attrs(l.slab.keep(change.Row(attrs))), nil
}

// replaces reports whether the rule has a token of the same name as a stored one.
func (l *Leg) replaces(stored []byte) bool {
	name, _, _ := bytes.Cut(stored, []byte{0})
	for _, t := range l.tokens {
		if bytes.EqualFold(name, []byte(t.name)) {
			return true
		}
	}
	return false
}

// within says where in the rule a fault arose.
func within(place string, err error) error {
	if fault, found := errors.AsType[*expr.Fault](err); found {
		return &expr.Fault{Number: fault.Number, Err: fmt.Errorf("%s: %w", place, fault.Err)}
	}
	return fmt.Errorf("%s: %w", place, err)
}
