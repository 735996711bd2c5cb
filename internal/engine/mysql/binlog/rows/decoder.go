package rows

import (
	"bytes"
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/scan"
	"strait/internal/engine/mysql/binlog/value"
	"strait/internal/engine/mysql/binlog/wire"
)

// The flags of a row event.
const (
	flagEndsStatement  = 0x01
	flagNoForeignKeys  = 0x02
	flagCascadesLogged = 0x10 // from MySQL 9.6
)

// mostNames bounds the memory for the names of tables, most of which may be uncaptured.
const mostNames = 1 << 16

// A Decoder follows the table maps and row events of one stream.
type Decoder struct {
	server  Server
	lookUp  func(change.TableName) *change.Table
	layouts map[string]*layout // by the names as logged; nil for an uncaptured table
	// mapped is by table id, which means nothing outside the present statement.
	mapped  map[uint64]*layout
	deleted deletedKeys

	values        value.Decoder
	inflater      scan.Inflater
	inflated      []byte
	before, after []cell
	oldRow        change.Row
	newRow        change.Row
	record        change.Record
}

// NewDecoder makes a decoder. lookUp returns nil for a table that is not captured.
func NewDecoder(server Server, lookUp func(change.TableName) *change.Table) *Decoder {
	return &Decoder{server: server, lookUp: lookUp, layouts: map[string]*layout{}, mapped: map[uint64]*layout{}}
}

// Map takes in a table map. A difference from the definition is a Mismatch, after which the table's rows are passed over.
func (d *Decoder) Map(body []byte) error {
	c := scan.Over(body)
	id, _ := c.Uint(6), c.Uint(2)
	start := c.Rest()
	schema, _ := c.Counted(), c.Byte()
	name, _ := c.Counted(), c.Byte()
	if c.Err() != nil {
		return c.Err()
	}
	names := start[:len(start)-len(c.Rest())]
	l, known := d.layouts[string(names)]
	if !known || l != nil && !bytes.Equal(l.logged, c.Rest()) {
		table := d.lookUp(change.TableName{Schema: string(schema), Name: string(name)})
		if l = nil; table != nil {
			var err error
			if l, err = newLayout(d.server, table, c.Rest()); err != nil {
				d.mapped[id] = nil
				return fmt.Errorf("table %s: %w", table.Name, err)
			}
		}
		if len(d.layouts) >= mostNames {
			clear(d.layouts)
		}
		d.layouts[string(names)] = l
	}
	d.mapped[id] = l
	return nil
}

// Forget is for when lookUp has new answers.
func (d *Decoder) Forget() { clear(d.layouts) }

// MappedName returns the table that a table map is for. Map reports a malformed one.
func MappedName(body []byte) (schema, name []byte) {
	c := scan.Over(body)
	_, _ = c.Uint(6), c.Uint(2)
	schema, _ = c.Counted(), c.Byte()
	return schema, c.Counted()
}

// EndStatement forgets the table maps so far. A statement's last row event implies it.
func (d *Decoder) EndStatement() {
	clear(d.mapped)
	d.deleted.forget()
}

// An eventKind is how one type of row event is laid out.
type eventKind struct {
	op                            change.Op
	extraData, compressed, patchy bool
}

var eventKinds = [256]eventKind{
	wire.WriteRowsV1:            {op: change.OpInsert},
	wire.UpdateRowsV1:           {op: change.OpUpdate},
	wire.DeleteRowsV1:           {op: change.OpDelete},
	wire.WriteRows:              {op: change.OpInsert, extraData: true},
	wire.UpdateRows:             {op: change.OpUpdate, extraData: true},
	wire.DeleteRows:             {op: change.OpDelete, extraData: true},
	wire.PartialUpdateRows:      {op: change.OpUpdate, extraData: true, patchy: true},
	wire.CompressedWriteRowsV1:  {op: change.OpInsert, compressed: true},
	wire.CompressedUpdateRowsV1: {op: change.OpUpdate, compressed: true},
	wire.CompressedDeleteRowsV1: {op: change.OpDelete, compressed: true},
}

// HasRows reports whether Decode takes events of a type.
func HasRows(t wire.Type) bool { return eventKinds[t].op != 0 }

// Decode gives emit a record for each of an event's rows, if its table is captured.
// The record, which has no Time, lasts only for the call.
func (d *Decoder) Decode(e *wire.Event, emit func(*change.Record) error) error {
	c := scan.Over(e.Body)
	id, flags := c.Uint(6), c.Uint(2)
	l, mapped := d.mapped[id]
	if flags&flagEndsStatement != 0 {
		defer d.EndStatement()
	}
	if mapped && l == nil {
		return nil
	}
	event := rowEvent{eventKind: eventKinds[e.Type], layout: l}
	if event.extraData {
		c.Bytes(int(c.Uint(2)) - 2)
	}
	width := c.Packed()
	event.oldColumns = c.Bytes(int((width + 7) / 8))
	if event.newColumns = event.oldColumns; event.op == change.OpUpdate {
		event.newColumns = c.Bytes(len(event.oldColumns))
	}
	if c.Err() == nil && !mapped && !c.More() { // a server may end a statement with an event of no table
		return nil
	}
	if c.Err() != nil || !mapped || width != uint64(len(l.columns)) {
		return scan.ErrMalformed
	}
	if event.compressed {
		var err error
		if d.inflated, err = d.inflater.Append(scan.Reuse(d.inflated), c.Rest()); err != nil {
			return err
		}
		c = scan.Over(d.inflated)
	}
	cascadesLogged := !d.server.MariaDB && flags&flagCascadesLogged != 0
	event.cascading = flags&flagNoForeignKeys == 0 && !cascadesLogged
	mayRepeat := cascadesLogged && len(d.mapped) > 1 || d.deleted.size > 0
	for more := true; more; more = c.More() {
		if err := d.readRow(&c, &event); err != nil {
			return fmt.Errorf("table %s: %w", l.table.Name, err)
		}
		if mayRepeat && d.deleted.repeats(&d.record) {
			continue
		}
		if err := emit(&d.record); err != nil {
			return err
		}
	}
	return nil
}
