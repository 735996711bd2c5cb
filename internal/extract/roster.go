package extract

import (
	"slices"

	"strait/internal/change"
)

// A Roster says which families are captured, and which of them are yet to be loaded. It follows
// from the trail's records, so it can be brought up to date after a crash. Its lists are
// replaced, never changed in place.
type Roster struct {
	Tables []change.TableName `json:"tables"`
	Load   *Load              `json:"load,omitempty"`
}

// A Load is work that must be in the trail before capture can run freely.
type Load struct {
	// Tables are the unfinished families. Their changes are left out.
	Tables []change.TableName `json:"tables"`
	// Whole are those of them whose old rows stay on a target until all the new ones are there.
	Whole []change.TableName `json:"whole,omitempty"`
	// Rows is false when missing tables are to be created, but not filled.
	Rows bool `json:"rows"`
}

func with(names []change.TableName, name change.TableName) []change.TableName {
	if slices.Contains(names, name) {
		return names
	}
	return append(slices.Clip(names), name)
}

func without(names []change.TableName, name change.TableName) []change.TableName {
	return slices.DeleteFunc(slices.Clone(names), func(n change.TableName) bool { return n == name })
}

func (r *Roster) isUnloaded(name change.TableName) bool {
	return r.Load != nil && slices.Contains(r.Load.Tables, name)
}

// want queues a family for a load, unless it is in one.
func (r *Roster) want(name change.TableName, rows, whole bool) {
	var l Load
	if r.Load != nil {
		l = *r.Load
	}
	if whole && !slices.Contains(l.Tables, name) {
		l.Whole = with(l.Whole, name)
	}
	l.Tables, l.Rows = with(l.Tables, name), l.Rows || rows
	r.Load = &l
}

// unwant takes a family out of the load, which still needs its end.
func (r *Roster) unwant(name change.TableName) {
	if r.isUnloaded(name) {
		r.Load = &Load{without(r.Load.Tables, name), without(r.Load.Whole, name), r.Load.Rows}
	}
}

// adopt takes in the families now captured, and queues the new ones for a load.
func (r *Roster) adopt(families []Family, rows bool) {
	gone := map[change.TableName]bool{}
	for _, name := range r.Tables {
		gone[name] = true
	}
	r.Tables = nil
	var added []change.TableName
	for _, f := range families {
		if r.Tables = append(r.Tables, f.Name); !gone[f.Name] {
			added = append(added, f.Name)
		}
		delete(gone, f.Name)
	}
	for name := range gone {
		r.unwant(name)
	}
	for _, name := range added {
		r.want(name, rows, false)
	}
	if r.Load != nil && r.Load.Rows {
		for _, child := range children(families, r.Load.Tables) {
			r.want(child, true, !slices.Contains(added, child))
		}
	}
}

// children returns the tables that the named ones cascade to. They need a load too: while a
// parent's changes are left out, so is the only trace of what those did to them.
func children(families []Family, parents []change.TableName) (names []change.TableName) {
	for _, f := range families {
		for _, t := range f.Tables {
			if len(t.Cascades) == 0 || !slices.Contains(parents, f.Name) {
				continue
			}
			for _, k := range t.Cascades {
				names = with(names, k.Child)
			}
		}
	}
	return names
}

// note takes account of one record of the trail.
func (r *Roster) note(record *change.Record) error {
	switch record.Op {
	case change.OpLoadDone:
		r.Load = nil
	case change.OpLoadEnd:
		r.unwant(record.Table.Family())
	case change.OpAlter:
		a, err := record.Alteration()
		if err != nil {
			return err
		}
		r.alter(a)
	}
	return nil
}

func (r *Roster) alter(a *change.Alteration) {
	unloaded := r.isUnloaded(a.Table)
	// A new table gets no whole load, which would replace the rows of one that a target already has.
	whole := a.Create == nil && (!unloaded || slices.Contains(r.Load.Whole, a.Table))
	if a.Drop || a.Create != nil || a.Name() != a.Table {
		r.unwant(a.Table)
		r.Tables = without(r.Tables, a.Table)
	}
	if a.Drop {
		return
	}
	if r.Tables = with(r.Tables, a.Name()); a.Stale || unloaded && a.Create == nil {
		r.want(a.Name(), true, whole)
	}
}
