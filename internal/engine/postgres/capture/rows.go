package capture

import (
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// layout returns nil for changes that are to be passed over.
func (d *decoder) layout(oid pgdb.OID) (*layout, error) {
	l := d.layouts[oid]
	switch {
	case l == nil || !d.inTransaction:
		return nil, fmt.Errorf("the source sent a change to table %d out of place, after CSN %s", oid, d.position)
	case d.duplicate:
		return nil, nil
	case l.generation == d.generation:
		return l, nil
	}
	return d.bind(oid, l)
}

func (d *decoder) rowChange(c *cursor, op change.Op) error {
	l, err := d.layout(c.uint32())
	if l == nil {
		return err
	}
	d.before, d.after, d.old = d.before[:0], d.after[:0], d.old[:0]
	part := c.byte()
	if part == 'K' || part == 'O' {
		d.oldRow(c, l, part == 'K')
		if op == change.OpUpdate {
			part = c.byte()
		}
	}
	if part == 'N' {
		d.newRow(c, l)
	}
	if c.short {
		return nil // decode reports it
	}
	d.record.Op, d.record.Table, d.record.Before, d.record.After = op, l.table, d.before, d.after
	return d.sink.Append(&d.record, d.xid)
}

func (d *decoder) oldRow(c *cursor, l *layout, keyOnly bool) {
	expectColumns(c, l)
	for _, column := range l.columns {
		v := readValue(c)
		if keyOnly && !column.identity {
			v = change.Value{}
		}
		if d.old = append(d.old, v); column.carried {
			d.before = d.before.Append(v)
		}
	}
}

func (d *decoder) newRow(c *cursor, l *layout) {
	expectColumns(c, l)
	for i, column := range l.columns {
		v := readValue(c)
		if v.State == change.Absent && column.key && len(d.old) > 0 {
			v = d.old[i] // a large key that did not change is only in the old row
		}
		if column.carried {
			d.after = d.after.Append(v)
		}
	}
}

func expectColumns(c *cursor, l *layout) {
	if int(c.uint16()) != len(l.columns) {
		c.short = true
	}
}

func readValue(c *cursor) change.Value {
	switch c.byte() {
	case 't':
		return change.Value{State: change.Present, Data: c.take(int(c.uint32()))}
	case 'n':
		return change.Value{State: change.Null}
	case 'u': // stored out of line, and unchanged
	default:
		c.short = true
	}
	return change.Value{State: change.Absent}
}

func (d *decoder) truncate(c *cursor) error {
	count := c.uint32()
	c.byte() // CASCADE is already in the list, and sequences are not replicated
	for ; count > 0 && !c.short; count-- {
		l, err := d.layout(c.uint32())
		if l != nil {
			err = d.sink.Append(&change.Record{Op: change.OpTruncate, Time: d.record.Time, Table: l.table, Attrs: d.record.Attrs}, d.xid)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
