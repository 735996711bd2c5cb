package capture

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/mapping"
)

// A reviser takes new descriptions into the definitions, a family at a time, and
// words each step as an Alteration that works once the earlier ones are made.
type reviser struct {
	*definitions
	evidence
	selection mapping.Selection
	charset   string
	log       event.Log
	// whole says that every table is described, whether or not it has changed.
	whole bool
	// settled are the tables that the source itself has just described, and former the replica identities that Strait replaced.
	settled descriptions
	former  map[pgdb.OID]string

	// told is as the source has the tables, and kept has only those to capture.
	told, kept  descriptions
	alterations []change.Alteration
}

// revise takes nil for a table that was dropped, and returns those that have changed.
func (r *reviser) revise(news descriptions) (changed []pgdb.OID, err error) {
	r.told = maps.Collect(maps.All(r.Described))
	maps.Copy(r.told, news)
	maps.DeleteFunc(r.told, func(_ pgdb.OID, d *description) bool { return d == nil })
	r.kept = r.told.only(func(d *description) bool { return news[d.OID] == nil || r.wants(d) })
	roots := map[pgdb.OID]bool{}
	for oid, told := range news {
		was, now := r.Described[oid], r.kept[oid]
		if was != nil && told != nil && now == nil && told.isLeaf() && r.selects(told) {
			return nil, changedError(r.Described[was.Root].name(), "it is no longer published. It must have a column that the log carries, and a key if it has a virtual column")
		}
		if !reflect.DeepEqual(was, now) || now != nil && r.missed[oid] {
			changed = append(changed, oid)
			for _, d := range []*description{was, now} {
				if d != nil {
					roots[d.Root] = true
				}
			}
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	r.Described = maps.Collect(maps.All(r.Described))
	order := slices.Sorted(maps.Keys(roots))
	r.dropFamilies(order)
	r.renameFamilies(order)
	for _, root := range r.inOrder(order) {
		if err := r.reviseFamily(root); err != nil {
			return nil, err
		}
	}
	r.redefine(roots, r.charset)
	return changed, nil
}

func (r *reviser) selects(d *description) bool {
	root := r.told[d.Root]
	return root != nil && r.selection.Has(defaultSchema, d.name(), root.name())
}

// wants leaves out a table without partitions that is older than the Extract, as the survey does.
func (r *reviser) wants(d *description) bool {
	if d.isLeaf() {
		return r.selects(d) && d.Published != 0
	}
	return r.selects(d) && (!r.whole || r.Described[d.OID] != nil)
}

func (all descriptions) isRoot(oid pgdb.OID) bool { return all[oid] != nil && !all[oid].isPartition() }

func (r *reviser) give(a change.Alteration) {
	a.Engine = pgdb.Engine
	r.alterations = append(r.alterations, a)
}

// replace gives a family the members that it has among others, if any.
func (r *reviser) replace(root pgdb.OID, from descriptions) {
	if was, now := r.Described[root], from[root]; (was == nil || was.isLeaf()) && now != nil && now.isLeaf() {
		r.Described[root] = now
		return
	}
	maps.DeleteFunc(r.Described, func(_ pgdb.OID, d *description) bool { return d.Root == root })
	for _, d := range from {
		if d.Root == root {
			r.Described[d.OID] = d
		}
	}
}

// dropFamilies also drops one that has become a partition, whose rows come again with its new family's.
func (r *reviser) dropFamilies(roots []pgdb.OID) {
	dropped := slices.DeleteFunc(slices.Clone(roots), func(root pgdb.OID) bool {
		return !r.Described.isRoot(root) || r.told[root] != nil && (r.kept[root] == nil || r.kept.isRoot(root))
	})
	slices.SortStableFunc(dropped, func(a, b pgdb.OID) int { // heirs first
		return cmp.Compare(r.Described.depth(r.Described[b]), r.Described.depth(r.Described[a]))
	})
	for _, root := range dropped {
		f := r.Described.family(root, r.charset)
		r.give(change.Alteration{Table: f.root.name(), Drop: true, Parts: f.parts()})
		r.replace(root, nil)
	}
}

// renameFamilies goes through other names where tables have taken each other's.
func (r *reviser) renameFamilies(roots []pgdb.OID) {
	waiting := slices.DeleteFunc(slices.Clone(roots), func(root pgdb.OID) bool {
		return !r.Described.isRoot(root) || r.Described[root].name() == r.told[root].name()
	})
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, func(root pgdb.OID) bool {
			return !slices.ContainsFunc(waiting, func(other pgdb.OID) bool { return r.Described[other].name() == r.told[root].name() })
		})
		if next >= 0 {
			r.rename(waiting[next], r.told[waiting[next]].heading)
			waiting = slices.Delete(waiting, next, next+1)
			continue
		}
		aside := r.Described[waiting[0]].heading
		aside.Name = fmt.Sprint("strait_renamed_", aside.OID)
		aside.Ident = aside.Name
		r.rename(waiting[0], aside)
	}
}

func (r *reviser) rename(root pgdb.OID, to heading) {
	d := *r.Described[root]
	r.give(change.Alteration{Table: d.name(), Rename: to.name()})
	d.Schema, d.Name, d.SchemaIdent, d.Ident = to.Schema, to.Name, to.SchemaIdent, to.Ident
	r.Described[root] = &d
}

// inOrder puts first what frees a name or a key, then parents before their heirs, and last what needs another's key.
func (r *reviser) inOrder(roots []pgdb.OID) []pgdb.OID {
	const leaving, shrinking, unlinking, other, linking, joining = 0, 1, 2, 3, 4, 5
	linkedOnlyIn := func(these, others *description) bool {
		return slices.ContainsFunc(these.Items, func(i item) bool { return i.Kind == kindForeign && counterpart(i, others) == nil })
	}
	ranks := map[pgdb.OID]int{}
	for _, root := range roots {
		switch was, now := r.Described[root], r.kept[root]; {
		case !r.Described.isRoot(root):
			ranks[root] = joining
		case now == nil:
			ranks[root] = leaving
		case linkedOnlyIn(was, now):
			ranks[root] = unlinking
		case linkedOnlyIn(now, was):
			ranks[root] = linking
		default:
			ranks[root] = other
		}
	}
	for _, was := range r.Described {
		if now := r.kept[was.OID]; was.isPartition() && (now == nil || now.Root != was.Root) {
			ranks[was.Root] = min(ranks[was.Root], shrinking)
		}
	}
	return slices.SortedStableFunc(slices.Values(roots), func(a, b pgdb.OID) int {
		return cmp.Or(cmp.Compare(ranks[a]/joining, ranks[b]/joining), cmp.Compare(r.told.depth(r.told[a]), r.told.depth(r.told[b])), cmp.Compare(ranks[a], ranks[b]))
	})
}

func (r *reviser) reviseFamily(root pgdb.OID) error {
	switch was, is := r.Described.isRoot(root), r.kept.isRoot(root); {
	case was && is:
		before := r.Described.family(root, r.charset)
		r.replace(root, r.kept)
		return r.compare(before, r.evidence)
	case was:
		r.log.Warn(event.Unselected, "Source table %s is no longer replicated, because the table patterns do not cover it any more. The target keeps it as it is.", r.told[root].name())
		return r.relinking(root, r.Described, func() { r.replace(root, nil) })
	case is:
		return r.relinking(root, r.kept, func() {
			r.replace(root, r.kept)
			f := r.Described.family(root, r.charset)
			for _, key := range f.omitted {
				r.log.Warn(event.DDL, "Left out the %s, which refers to a table that is not replicated.", key)
			}
			r.give(change.Alteration{Table: f.root.name(), Create: new(f.blueprint(nil)), Stale: r.mayHaveRows(f.members)})
		})
	}
	return nil
}

func (r *reviser) compare(before *family, e evidence) error {
	after := r.Described.family(before.root.OID, r.charset)
	a, err := alteration(before, after, e)
	if a != nil {
		r.give(*a)
	}
	return err
}

// relinking lets a family come or go, and then alters those that refer to it or inherit from it.
func (r *reviser) relinking(root pgdb.OID, among descriptions, do func()) error {
	inFamily := func(oid pgdb.OID) bool { return among[oid] != nil && among[oid].Root == root }
	linked := map[pgdb.OID]*family{}
	for _, d := range r.Described {
		if d.Root != root && (slices.ContainsFunc(d.Parents, inFamily) || slices.ContainsFunc(d.Items, func(i item) bool { return inFamily(i.Parent) })) {
			linked[d.Root] = r.Described.family(d.Root, r.charset)
		}
	}
	do()
	for _, other := range slices.Sorted(maps.Keys(linked)) {
		if err := r.compare(linked[other], evidence{}); err != nil {
			return err
		}
	}
	return nil
}
