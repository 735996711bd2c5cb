package capture

import (
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// A rewrite is what a statement did to a table's file.
type rewrite struct {
	Table  pgdb.OID
	Reason int
	// Using says that the statement may have had a USING clause.
	Using bool
}

// Bits of a rewrite's Reason. The others leave the values alone.
const (
	filledColumn  = 2
	retypedColumn = 4
)

// evidence is what is known of rows beside their tables' descriptions.
type evidence struct {
	rewrites map[pgdb.OID]rewrite
	// empty are leaves that have no rows, and that nobody else can be writing to.
	empty map[pgdb.OID]bool
	// missed are leaves whose rows may have changed in any way.
	missed map[pgdb.OID]bool
}

func (e evidence) mayHaveRows(members []*description) bool {
	return slices.ContainsFunc(members, func(d *description) bool { return d.isLeaf() && !e.empty[d.OID] })
}

// alteration returns nil if no target has anything to do.
func alteration(before, after *family, e evidence) (*change.Alteration, error) {
	d := newDiffer(before, after)
	a := &change.Alteration{Table: after.root.name(), Before: new(before.outline(nil)), After: new(after.outline(nil))}
	if name := d.reshapedType(); name != "" {
		return nil, changedError(a.Table, "its type "+name+" has other fields")
	}
	filled, removed := d.noteColumns(a), d.noteRemoved(a)
	d.stale = d.changedUnseen(e) || !filled || !removed
	a.Stale, a.Statements, a.Needs = d.stale, d.statements(), d.newNeeds()
	if difference := a.Difference(); len(a.Statements) > 0 || !difference.Empty() {
		a.Parts = sortParts(slices.Concat(before.parts(), after.parts(), d.interimParts()))
		return a, nil
	}
	if a.Stale {
		return &change.Alteration{Table: a.Table, Stale: true}, nil
	}
	return nil, nil
}

// interimParts are the names that a partition and its items have while it is being moved.
func (d *differ) interimParts() (parts []change.Part) {
	for _, p := range d.pairs {
		if p.was.name() == p.now.name() {
			continue
		}
		halfway, moved := *p.now, *p.now
		halfway.Schema, halfway.Items, moved.Items = p.was.Schema, nil, p.was.Items
		parts = append(parts, (&family{root: d.after.root, members: []*description{&halfway, &moved}}).parts()...)
	}
	return parts
}

// changedUnseen reports whether some rows are not what the log and the statements make of them.
func (d *differ) changedUnseen(e evidence) bool {
	relabelled := d.relabelled()
	return e.mayHaveRows(d.added()) || slices.ContainsFunc(d.pairs, func(p pair) bool {
		return e.missed[p.now.OID] || p.now.isLeaf() && !e.empty[p.now.OID] && (relabelled || valuesChanged(p, e.rewrites[p.now.OID]))
	})
}

func valuesChanged(p pair, r rewrite) bool {
	return r.Reason&retypedColumn != 0 && r.Using || slices.ContainsFunc(p.now.Columns, func(now column) bool {
		switch was := p.was.column(now.Number); {
		case now.Generated:
			return false
		case was == nil: // a rewrite wipes out the record of what old rows got
			return r.Reason&filledColumn != 0 || r.Reason != 0 && (now.HasDefault || now.Domain)
		default:
			return was.Generated || retyped(was, &now) && !widened(was, &now)
		}
	})
}

// noteColumns fills in Was and Filled. It reports whether old rows' values could be expressed.
func (d *differ) noteColumns(a *change.Alteration) (expressed bool) {
	root, expressed := d.pairs[0], true
	a.Was, a.Filled = map[string]string{}, map[string]string{}
	for i := range root.now.Columns {
		now := &root.now.Columns[i]
		switch was := root.was.column(now.Number); {
		case now.Generated:
		case was != nil && !was.Generated:
			if was.Name != now.Name {
				a.Was[now.Name] = was.Name
			}
		default:
			if slices.ContainsFunc(a.Before.Columns, func(c change.OutlineColumn) bool { return c.Name == now.Name }) {
				a.Was[now.Name] = ""
			}
			if filling := d.filling(now); filling != nil {
				value := neutralConstant(now.describe(d.after.charset), []byte(*filling))
				if expressed = expressed && value != nil; value != nil {
					a.Filled[now.Name] = *value
				}
			}
		}
	}
	return expressed
}

var (
	oneColumnKey = regexp.MustCompile(`^(?:RANGE|LIST) \(` + identPattern + `\)$`)
	boundToken   = regexp.MustCompile(`'(?:[^']|'')*'|[^\s(),]+`)
)

// noteRemoved fills in Removed. It reports whether that covers every partition that is gone.
func (d *differ) noteRemoved(a *change.Alteration) bool {
	for _, m := range d.removed() {
		bounds, expressed := d.bounds(m)
		if !expressed {
			a.Removed = nil
			return false
		}
		a.Removed = append(a.Removed, bounds)
	}
	return true
}

func (d *differ) bounds(m *description) (b change.Bounds, expressed bool) {
	root := d.after.root
	key := oneColumnKey.FindStringSubmatch(root.PartitionBy)
	if key == nil || m.Parents[0] != root.OID {
		return b, false
	}
	own := find(root.Columns, func(c column) bool { return c.Ident == key[1] })
	if own == nil {
		return b, false
	}
	c := own.describe(d.after.charset)
	b.Column, expressed = c.Name, !c.Type.Array && c.Equality == change.Equality{}
	value := func(token string) *string {
		v := neutralLiteral(c, token)
		expressed = expressed && v != nil
		return v
	}
	// Engines agree on the order of these kinds, and on the equality of a few more.
	ordered := slices.Contains([]change.Kind{change.Integer, change.Decimal, change.Date, change.DateTime, change.Instant}, c.Type.Kind)
	listed := ordered || slices.Contains([]change.Kind{change.Boolean, change.String, change.Enum, change.UUID}, c.Type.Kind)
	switch tokens := boundToken.FindAllString(m.Bound, -1); {
	case ordered && strings.HasPrefix(m.Bound, "FOR VALUES FROM ") && len(tokens) == 6:
		if tokens[3] != "MINVALUE" {
			b.From = value(tokens[3])
		}
		if tokens[5] != "MAXVALUE" {
			b.Below = value(tokens[5])
		}
		return b, expressed
	case listed && strings.HasPrefix(m.Bound, "FOR VALUES IN "):
		for _, token := range tokens[3:] {
			if token == "NULL" {
				b.Null = true
			} else if v := value(token); v != nil {
				b.In = append(b.In, *v)
			}
		}
		return b, expressed && len(b.In) > 0 // an empty list would be read as an open range
	}
	return b, false
}
