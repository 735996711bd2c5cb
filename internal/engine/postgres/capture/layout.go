package capture

import (
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// A layout is a table's columns as the stream sends them. It is held to the table's
// definition at the first change after either is new.
type layout struct {
	name    change.TableName
	full    bool
	columns []streamColumn

	table      *change.Table
	generation int // of the definitions that table is from
}

type streamColumn struct {
	name string
	columnType
	identity bool // in a key-only old row; the other columns there are padding

	carried bool // not generated
	key     bool
}

func (d *decoder) relation(c *cursor) (pgdb.OID, *layout) {
	oid := c.uint32()
	l := &layout{name: change.TableName{Schema: c.string(), Name: c.string()}, full: string(c.byte()) == identityFull}
	for range c.uint16() {
		identity := c.byte()&1 != 0
		l.columns = append(l.columns, streamColumn{identity: identity, name: c.string(), columnType: columnType{c.uint32(), int32(c.uint32())}})
	}
	d.layouts[oid] = l
	return oid, l
}

// undoneRelation takes a layout from a subtransaction that was rolled back. The source takes it as
// known, unless the definition was rolled back too, or has changed since.
func (d *decoder) undoneRelation(c *cursor) {
	earlier := d.layouts[new(*c).uint32()]
	oid, l := d.relation(c)
	if t := d.tables[oid]; t != nil && earlier != nil && d.source.state.Following == byTriggers && l.fit(t) != "" {
		d.layouts[oid] = earlier
	}
}

// fit says how a table's definition differs, if it does.
func (l *layout) fit(t *table) (how string) {
	l.table, l.generation = t.logged(l.full), 0
	carried, sameKey := 0, !l.table.FullBefore
	for i := range l.columns {
		column := &l.columns[i]
		if column.carried, column.key = !slices.Contains(l.table.Computed, column.name), false; column.carried {
			if carried == len(t.Types) || column.name != l.table.Columns[carried].Name || column.columnType != t.Types[carried] {
				return fmt.Sprintf("column %s is new, moved or of another type", column.name)
			}
			column.key = slices.Contains(l.table.Key, carried)
			carried++
		}
		sameKey = sameKey && column.key == column.identity
	}
	switch {
	case carried < len(t.Types):
		return fmt.Sprintf("column %s is gone", l.table.Columns[carried].Name)
	case !l.full && !sameKey:
		return identityChanged
	}
	return ""
}

// bind returns nil for a change that is to be passed over.
func (d *decoder) bind(oid pgdb.OID, l *layout) (*layout, error) {
	t, following := d.tables[oid], d.source.state.Following
	switch {
	case t == nil: // someone else added it to the publication, or it is yet to be described
		d.strays[oid] = true
		return nil, nil
	case d.commitsAt == 0 && d.defs.Passed[oid] > d.position:
		return nil, errTooEarly
	case d.commitsAt != 0 && d.passes(oid):
		return nil, nil
	}
	how := l.fit(t)
	// A schema's new name does not make the source send a layout again.
	if l.name != t.Definition.Name && following != byTriggers {
		how = "it was renamed to " + l.name.String()
	}
	switch {
	case how == "" && !t.Blind:
		l.generation = d.generation
		return l, nil
	case d.commitsAt == 0:
		return nil, errTooEarly
	case t.Unsure:
		d.miss(t)
		return nil, nil
	case following == byCatalog && l.name == t.Definition.Name:
		if extended, err := d.extend(t, l); err != nil {
			return nil, err
		} else if extended {
			return d.bind(oid, l)
		}
	}
	return nil, t.changed(fmt.Sprintf("after CSN %s, %s", d.position, how))
}
