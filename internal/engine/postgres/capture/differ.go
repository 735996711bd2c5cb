package capture

import (
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// A differ writes the statements that turn one definition of a family into another. Tables, columns
// and items are the same ones if their numbers are, whatever their names.
type differ struct {
	before, after *family
	// stale says that the rows will be loaded again.
	stale bool
	// pairs are the members on both sides, parents first.
	pairs []pair
	script
}

type pair struct{ was, now *description }

func newDiffer(before, after *family) *differ {
	d := &differ{before: before, after: after}
	for _, now := range after.members {
		if was := before.member(now.OID); was != nil && (!now.isPartition() || d.stays(was, now)) {
			d.pairs = append(d.pairs, pair{was, now})
		}
	}
	return d
}

// stays is false for a partition that has been attached elsewhere, which counts as another.
func (d *differ) stays(was, now *description) bool {
	return slices.Equal(was.Parents, now.Parents) && d.paired(now.Parents[0]) != nil &&
		(was.Bound == now.Bound || d.relabelled())
}

func (d *differ) paired(oid pgdb.OID) *pair {
	return find(d.pairs, func(p pair) bool { return p.now.OID == oid })
}

// removed returns the topmost of the members that are gone.
func (d *differ) removed() []*description {
	return slices.DeleteFunc(slices.Clone(d.before.members), func(m *description) bool { return d.paired(m.OID) != nil || d.paired(m.Parents[0]) == nil })
}

func (d *differ) added() []*description {
	return slices.DeleteFunc(slices.Clone(d.after.members), func(m *description) bool { return d.paired(m.OID) != nil })
}

func (d *differ) statements() []change.Statement {
	for _, m := range d.removed() {
		// A foreign key to the family keeps an attached partition from being dropped.
		d.must("ALTER TABLE %s DETACH PARTITION %s", d.before.member(m.Parents[0]).sql(), m.sql())
		d.must("DROP TABLE %s", m.sql())
	}
	d.each(d.renameTable)
	d.alterNeeds()
	d.each(func(p pair) { d.dropItems(p, func(i item) bool { return i.Kind == kindForeign }) })
	d.each(func(p pair) { d.dropItems(p, func(i item) bool { return i.Kind != kindForeign && !i.isSequence() }) })
	d.alterColumns()
	d.each(d.alterItems)
	d.each(func(p pair) { d.addItems(p, func(i item) bool { return i.Kind != kindForeign }) })
	d.each(d.attachIndexes)
	d.addPartitions()
	d.each(func(p pair) { d.addItems(p, func(i item) bool { return i.Kind == kindForeign }) })
	d.each(d.alterTable)
	return d.script
}

func (d *differ) each(do func(pair)) {
	for _, p := range d.pairs {
		do(p)
	}
}

// renameTable is for partitions. A root has its new name already.
func (d *differ) renameTable(p pair) {
	if p.was.Name != p.now.Name {
		d.must("ALTER TABLE %s RENAME TO %s", p.was.sql(), p.now.Ident)
	}
	if p.was.Schema != p.now.Schema {
		d.must("ALTER TABLE %s.%s SET SCHEMA %s", p.was.SchemaIdent, p.now.Ident, p.now.SchemaIdent)
	}
}

// counterpart finds an item on the other side. A new type for a column, or REINDEX
// CONCURRENTLY, makes the same item again under another OID.
func counterpart(i item, other *description) *item {
	if same := find(other.Items, func(o item) bool { return o.OID == i.OID && o.Kind == i.Kind }); same != nil {
		return same
	}
	return find(other.Items, func(o item) bool {
		plainly := i.Plain && o.Plain && i.Kind != kindIndex && i.Deferrable == o.Deferrable
		return o.Name == i.Name && o.Kind == i.Kind && !i.isSequence() && slices.Equal(o.Columns, i.Columns) &&
			(o.Definition == i.Definition || plainly && strings.Count(o.Definition, "(") == 1 && strings.Count(i.Definition, "(") == 1)
	})
}

// comesFromParent reports whether an item is made and dropped with that of a captured parent.
func (d *differ) comesFromParent(m *description, i item) bool {
	return i.Inherited && slices.ContainsFunc(m.Parents, func(parent pgdb.OID) bool { return d.after.table(parent) != nil })
}

func (d *differ) dropItems(p pair, chosen func(item) bool) {
	for _, i := range p.was.Items {
		switch what := "removal of " + i.label(p.now); {
		case !chosen(i) || counterpart(i, p.now) != nil || i.ParentIndex != 0 || d.comesFromParent(p.was, i):
		case i.Kind == kindIndex:
			d.may(what, "DROP INDEX %s", i.sql(p.now))
		case i.Kind == kindPrimary || i.Kind == kindUnique:
			d.must("ALTER TABLE %s DROP CONSTRAINT %s", p.now.sql(), i.Ident)
		default:
			d.may(what, "ALTER TABLE %s DROP CONSTRAINT %s", p.now.sql(), i.Ident)
		}
	}
}

func (d *differ) alterItems(p pair) {
	for _, i := range p.now.Items {
		was := counterpart(i, p.was)
		if was == nil || d.comesFromParent(p.now, i) {
			continue
		}
		switch what := "new name of " + i.label(p.now); {
		case was.Name == i.Name || i.isSequence():
		case i.Kind == kindIndex:
			d.may(what, "ALTER INDEX %s RENAME TO %s", was.sql(p.now), i.Ident)
		default:
			d.may(what, "ALTER TABLE %s RENAME CONSTRAINT %s TO %s", p.now.sql(), was.Ident, i.Ident)
		}
		if i.Kind == kindForeign && (was.Deferrable != i.Deferrable || was.Deferred != i.Deferred) {
			timing := "NOT DEFERRABLE"
			if i.Deferred {
				timing = "DEFERRABLE INITIALLY DEFERRED"
			} else if i.Deferrable {
				timing = "DEFERRABLE INITIALLY IMMEDIATE"
			}
			d.may("timing of "+i.label(p.now), "ALTER TABLE %s ALTER CONSTRAINT %s %s", p.now.sql(), i.Ident, timing)
		}
		if was.Invalid && !i.Invalid && i.Index == 0 && !strings.HasSuffix(i.Definition, "NOT ENFORCED") {
			d.may("validation of "+i.label(p.now), "ALTER TABLE %s VALIDATE CONSTRAINT %s", p.now.sql(), i.Ident)
		}
	}
}

func (d *differ) addItems(p pair, chosen func(item) bool) {
	for _, i := range p.now.Items {
		if chosen(i) && counterpart(i, p.was) == nil && !d.comesFromParent(p.now, i) {
			d.addItem(p.now, i)
		}
	}
}

func (d *differ) attachIndexes(p pair) {
	for _, i := range p.now.Items {
		if was := counterpart(i, p.was); was == nil || was.ParentIndex == 0 {
			d.attachIndex(d.after, p.now, i)
		}
	}
}

// addPartitions makes each whole before it is attached, so that its indexes keep their names.
func (d *differ) addPartitions() {
	added := d.added()
	for _, m := range added {
		d.createTable(m)
		d.addDetails(m, nil)
		for _, i := range m.Items {
			if !i.isSequence() {
				d.addItem(m, i)
			}
		}
	}
	for _, m := range slices.Backward(added) {
		d.attach(d.after, m)
	}
}

func (d *differ) alterTable(p pair) {
	if p.was.Comment != p.now.Comment {
		d.comment("TABLE "+p.now.sql(), p.now.Comment)
	}
	for _, option := range p.was.Options {
		if name, _, _ := strings.Cut(option, "="); !slices.ContainsFunc(p.now.Options, func(o string) bool { return strings.HasPrefix(o, name+"=") }) {
			d.may("storage options of "+p.now.sql(), "ALTER TABLE %s RESET (%s)", p.now.sql(), name)
		}
	}
	if !slices.Equal(p.was.Options, p.now.Options) {
		d.setOptions(p.now)
	}
	if p.now.isPartition() {
		return
	}
	for _, oid := range p.was.Parents {
		if parent := d.before.others[oid]; parent != nil && !slices.Contains(p.now.Parents, oid) {
			d.may("end of the inheritance of "+p.now.sql(), "ALTER TABLE %s NO INHERIT %s", p.now.sql(), parent.sql())
		}
	}
	for _, oid := range p.now.Parents {
		if d.before.others[oid] == nil || !slices.Contains(p.was.Parents, oid) {
			d.inherit(p.now, d.after.others[oid])
		}
	}
}
