package capture

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// A family is a table with its captured partitions, at one moment. It names other tables as
// they were at that moment, which may be later than its own descriptions.
type family struct {
	root *description
	// members begin with the root, and have parents before their partitions. Their
	// foreign keys are only those to captured tables.
	members []*description
	// others are the captured tables that the members refer to or inherit from, with their roots.
	others descriptions
	// omitted names the other foreign keys.
	omitted []string
	charset string
}

func (all descriptions) depth(d *description) (depth int) {
	for ; d != nil && len(d.Parents) > 0; d = all[d.Parents[0]] {
		depth++
	}
	return depth
}

func (all descriptions) family(root pgdb.OID, charset string) *family {
	f := &family{others: descriptions{}, charset: charset}
	if all[root].isLeaf() {
		f.members = []*description{all[root]}
	} else {
		f.members = slices.DeleteFunc(slices.Collect(maps.Values(all)), func(d *description) bool { return d.Root != root })
		slices.SortFunc(f.members, func(a, b *description) int {
			return cmp.Or(cmp.Compare(all.depth(a), all.depth(b)), cmp.Compare(a.sql(), b.sql()))
		})
	}
	note := func(oid pgdb.OID) {
		if d := all[oid]; d != nil && d.Root != root {
			f.others[oid], f.others[d.Root] = d, all[d.Root]
		}
	}
	for m, d := range f.members {
		own := *d
		own.Items, f.members[m] = nil, &own
		for _, i := range d.Items {
			if parent := all[i.Parent]; i.Kind == kindForeign {
				if parent == nil || parent.Partial {
					f.omitted = append(f.omitted, i.label(d))
					continue
				}
				note(i.Parent)
				i.Definition = referTo(parent, i)
			}
			own.Items = append(own.Items, i)
		}
		for _, parent := range d.Parents {
			note(parent)
		}
	}
	f.root = f.members[0]
	return f
}

const unbracketed = `(?:"[^"]*"|[^"()])*`

var reference = regexp.MustCompile(`(?s)^(FOREIGN KEY \(` + unbracketed + `\) REFERENCES )` + unbracketed + `\((` + unbracketed + `)\)(.*)$`)

// referTo words a foreign key with its parent's present names.
func referTo(parent *description, key item) string {
	parts := reference.FindStringSubmatch(key.Definition)
	var idents []string
	for _, number := range key.ParentColumns {
		if c := parent.column(number); c != nil {
			idents = append(idents, c.Ident)
		}
	}
	if parts == nil || len(idents) < len(key.ParentColumns) {
		return key.Definition
	}
	if strings.Contains(parts[2], ", PERIOD ") {
		idents[len(idents)-1] = "PERIOD " + idents[len(idents)-1]
	}
	return parts[1] + parent.sql() + "(" + strings.Join(idents, ", ") + ")" + parts[3]
}

// member returns nil for a table of another family.
func (f *family) member(oid pgdb.OID) *description {
	if d := find(f.members, func(d *description) bool { return d.OID == oid }); d != nil {
		return *d
	}
	return nil
}

func (f *family) table(oid pgdb.OID) *description { return cmp.Or(f.member(oid), f.others[oid]) }

func (f *family) leaves() []*description {
	return slices.DeleteFunc(slices.Clone(f.members), func(d *description) bool { return !d.isLeaf() })
}

// parts lists the relations that the family's statements name.
func (f *family) parts() (parts []change.Part) {
	for _, d := range f.members {
		role := change.Branch
		if d.isLeaf() {
			role = change.Leaf
		}
		parts = append(parts, change.Part{Role: role, Name: d.name(), Of: f.root.name()})
		for _, i := range d.Items {
			if i.Index != 0 || i.isSequence() {
				parts = append(parts, change.Part{Role: change.Owned, Name: change.TableName{Schema: d.Schema, Name: i.Name}, Of: d.name()})
			}
		}
	}
	for _, d := range f.others {
		parts = append(parts, change.Part{Role: change.Referenced, Name: d.name(), Of: f.others[d.Root].name()})
	}
	return sortParts(parts)
}

func sortParts(parts []change.Part) []change.Part {
	slices.SortStableFunc(parts, func(a, b change.Part) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name.Schema, b.Name.Schema), cmp.Compare(a.Name.Name, b.Name.Name))
	})
	return slices.Compact(parts)
}

// needs lists what the members depend on, dependencies first.
func (f *family) needs() (ordered []object) {
	waiting := map[address]object{}
	var visit func(address)
	visit = func(at address) {
		o, waits := waiting[at]
		delete(waiting, at)
		for _, reference := range o.References {
			visit(reference)
		}
		if waits && len(o.Create) > 0 {
			ordered = append(ordered, o)
		}
	}
	var all []address
	for _, d := range slices.Backward(f.members) {
		for _, o := range d.Needs {
			waiting[o.address], all = o, append(all, o.address)
		}
	}
	for _, at := range all {
		visit(at)
	}
	return ordered
}
