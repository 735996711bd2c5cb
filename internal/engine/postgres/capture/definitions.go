package capture

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// editsKept bounds how many transactions' changes of definition are remembered.
const editsKept = 256

// definitions are the captured tables as of one commit. A change replaces their maps and slices, never
// their elements, so a copy stays good.
type definitions struct {
	Tables []*table `json:"tables"`
	// Described has those tables, and the ones that they are partitions of.
	Described descriptions `json:"described,omitempty"`
	// Version is the highest that a changed table has been given.
	Version int `json:"version,omitempty"`
	// Passed has the tables that were read from the catalog, and the position before which their log is of no use.
	Passed map[pgdb.OID]lsn `json:"passed,omitempty"`
	// Gap is set if changes before this position may have gone undescribed. A description of every table ends it.
	Gap    lsn    `json:"gap,omitempty"`
	Recent []edit `json:"recent,omitempty"`
}

// An edit is a transaction that changed some descriptions.
type edit struct {
	XID    uint64     `json:"xid"`
	Tables []pgdb.OID `json:"tables"`
}

// A view is a snapshot as pg_current_snapshot prints it.
type view string

func (v view) sees(transaction uint64) bool {
	fields := strings.FieldsFunc(string(v), func(r rune) bool { return r == ':' || r == ',' })
	return transaction < v.next() && !slices.Contains(fields[2:], strconv.FormatUint(transaction, 10))
}

// next returns the first transaction that had not ended, of those after the last that had.
func (v view) next() uint64 {
	_, rest, _ := strings.Cut(string(v), ":")
	digits, _, _ := strings.Cut(rest, ":")
	next, _ := strconv.ParseUint(digits, 10, 64) // a damaged view sees nothing
	return next
}

// hiddenFrom returns the tables whose latest descriptions are newer than a transaction's view.
func (d *definitions) hiddenFrom(v view, own uint64) map[pgdb.OID]bool {
	hidden := map[pgdb.OID]bool{}
	for _, e := range d.Recent {
		if e.XID != own && !v.sees(e.XID) {
			for _, oid := range e.Tables {
				hidden[oid] = true
			}
		}
	}
	return hidden
}

func (d *definitions) noteEdit(transaction uint64, tables []pgdb.OID) {
	earlier := d.Recent[max(0, len(d.Recent)-editsKept+1):]
	if last := len(earlier) - 1; last >= 0 && earlier[last].XID == transaction {
		tables, earlier = slices.Concat(earlier[last].Tables, tables), earlier[:last]
	}
	slices.Sort(tables)
	d.Recent = append(slices.Clone(earlier), edit{transaction, slices.Compact(tables)})
}

func (d *definitions) oids() []pgdb.OID {
	oids := make([]pgdb.OID, len(d.Tables))
	for i, t := range d.Tables {
		oids[i] = t.OID
	}
	return oids
}

func (d *definitions) byOID() map[pgdb.OID]*table {
	tables := make(map[pgdb.OID]*table, len(d.Tables))
	for _, t := range d.Tables {
		tables[t.OID] = t
	}
	return tables
}

func (d *definitions) leavesOf(family change.TableName) (oids []pgdb.OID) {
	for _, t := range d.Tables {
		if t.Definition.Family() == family {
			oids = append(oids, t.OID)
		}
	}
	return oids
}

// amend replaces the chosen tables with altered copies.
func (d *definitions) amend(chosen func(*table) bool, alter func(*table)) {
	d.Tables = slices.Clone(d.Tables)
	for i, t := range d.Tables {
		if chosen(t) {
			d.Tables[i] = new(*t)
			alter(d.Tables[i])
		}
	}
}

// pass makes the stream pass over tables up to a position.
func (d *definitions) pass(tables []pgdb.OID, upTo lsn) {
	passed := maps.Collect(maps.All(d.Passed))
	for _, oid := range tables {
		passed[oid] = upTo
	}
	d.Passed = passed
}

// nextVersion leaves room for a table's twin with whole before images.
func (d *definitions) nextVersion() int {
	d.Version = max(d.Version, 1) + 2
	return d.Version
}

// redefine brings the tables of some families into line with their descriptions, and forgets those that have none.
func (d *definitions) redefine(roots map[pgdb.OID]bool, charset string) {
	known, leaves := d.byOID(), map[pgdb.OID]int{}
	var tables []*table
	for _, m := range d.Described {
		if m.isLeaf() {
			leaves[m.Root]++
		}
	}
	for _, m := range d.Described {
		old := known[m.OID]
		if !m.isLeaf() {
			continue
		} else if old != nil && !roots[m.Root] {
			tables = append(tables, old)
			continue
		}
		t := define(d.Described, m, leaves[m.Root], charset)
		if t.Published, t.FormerIdentity = m.Published, ""; old != nil {
			t.Published, t.FormerIdentity, t.doubts, t.Definition.Version = old.Published, old.FormerIdentity, old.doubts, old.Definition.Version
			t.File, t.Backfilled, t.Rewritten = old.File, old.Backfilled, old.Rewritten
		}
		if old != nil && reflect.DeepEqual(t.Definition, old.Definition) {
			t.Definition, t.whole = old.Definition, old.whole
		} else {
			t.Definition.Version = d.nextVersion()
		}
		tables = append(tables, t)
	}
	sortTables(tables)
	d.Tables = tables
}

func sortTables(tables []*table) {
	slices.SortFunc(tables, func(a, b *table) int {
		return cmp.Or(cmp.Compare(a.Definition.Name.Schema, b.Definition.Name.Schema), cmp.Compare(a.Definition.Name.Name, b.Definition.Name.Name))
	})
}

// lineage returns a table and those that it is a partition of, or nil if one is missing.
func (all descriptions) lineage(d *description) (line []*description) {
	for ; d != nil; d = all[d.Parents[0]] {
		if line = append(line, d); !d.isPartition() {
			return line
		}
	}
	return nil
}

// only returns the chosen tables, with those that they are partitions of.
func (all descriptions) only(chosen func(*description) bool) descriptions {
	kept := make(descriptions, len(all))
	for _, d := range all {
		if chosen(d) {
			for _, m := range all.lineage(d) {
				kept[m.OID] = m
			}
		}
	}
	return kept
}

// sameRows reports whether a leaf's rows would be read and placed alike under two descriptions.
func sameRows(these, those descriptions, oid pgdb.OID) bool {
	if these[oid] == nil || those[oid] == nil {
		return false
	}
	a, b := these.relation(these[oid]), those.relation(those[oid])
	return a.name() == b.name() && a.family() == b.family() && a.Shape == b.Shape
}

// withLinked adds, from among others, the tables that these refer to or inherit from.
func (all descriptions) withLinked(others descriptions) descriptions {
	linked := descriptions{}
	for _, d := range all {
		oids := slices.Clone(d.Parents)
		for _, i := range d.Items {
			oids = append(oids, i.Parent)
		}
		for _, oid := range oids {
			maps.Copy(linked, index(others.lineage(others[oid])))
		}
	}
	maps.Copy(linked, all)
	return linked
}
