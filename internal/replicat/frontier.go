package replicat

import (
	"cmp"
	"maps"

	"strait/internal/change"
	"strait/internal/trail"
)

// frontierStride is how many transactions are looked at before Replicat may apply them.
const frontierStride = 50_000

// A Frontier moves along a trail to the last transaction that a snapshot has.
type Frontier struct {
	At trail.Commit
	// Final says that no later transaction is in the snapshot.
	Final bool
	// Changed, if set, gets the families that the transactions on the way change.
	Changed map[change.TableName]bool

	trail trail.Trail
	// order compares a position with the snapshot's.
	order func(change.CSN) (int, error)
	// old is the trail's last transaction when the snapshot's position became known.
	old change.Serial
}

// Frontier starts one after a transaction, for a snapshot that has just been taken.
func (c Config) Frontier(from trail.Commit, snapshot change.CSN) (*Frontier, error) {
	header, err := c.Trail.Header()
	if err != nil {
		return nil, err
	}
	mark, err := c.Trail.Mark()
	order := func(csn change.CSN) (int, error) { return c.CompareCSN(header.Database, csn, snapshot) }
	return &Frontier{At: from, trail: c.Trail, order: order, old: mark.Commit.Serial}, err
}

// Overshot reports whether it stands beyond the snapshot, as it can from the start: a source's log may
// have a commit a moment before a snapshot can see it.
func (f *Frontier) Overshot() (bool, error) {
	if f.At.CSN == "" {
		return false, nil
	}
	order, err := f.order(f.At.CSN)
	return order > 0, err
}

// Advance moves as far as the trail allows, or by a stride. It never waits.
func (f *Frontier) Advance() error {
	mark, err := f.trail.Mark()
	if err != nil || f.Final || mark.Commit.Serial <= f.At.Serial {
		return err
	}
	var failure error
	var loads bool
	changed, limit := map[change.TableName]bool{}, min(mark.Commit.Serial, f.At.Serial+frontierStride)
	err = f.trail.Scan(f.At.End, func(e *trail.Entry) {
		if loads = e.Loaded || e.Op >= change.OpCreate && e.Op <= change.OpLoadDone; e.First {
			clear(changed)
		}
		if f.Changed != nil {
			noteChanged(changed, e)
		}
	}, func(t trail.Transaction) bool {
		if t.Serial <= f.At.Serial {
			return true
		}
		var order int
		if order, failure = f.order(t.CSN); failure == nil && order <= 0 {
			f.At = t.Commit
			maps.Copy(f.Changed, changed)
		}
		// Where a marker leaves no trace in the log, an idle source gives none beyond the snapshot.
		f.Final = failure == nil && (order > 0 || order == 0 && t.Serial > f.old && !loads)
		return failure == nil && !f.Final && t.Serial < limit
	})
	return cmp.Or(err, failure)
}

func noteChanged(families map[change.TableName]bool, e *trail.Entry) {
	if e.Op == change.OpAlter {
		if a, err := e.Alteration(); err == nil { // Replicat stops at one that cannot be read
			families[a.Table], families[a.Name()] = true, true
		}
	} else if e.Table != nil && e.Op != change.OpMarker {
		for _, family := range reach(&e.Record, e.Table) {
			families[family] = true
		}
	}
}

// reach returns the families whose rows a record of a source's table changes.
func reach(r *change.Record, source *change.Table) []change.TableName {
	families := []change.TableName{source.Family()}
	if r.Attrs.Has(change.AttrCascades) {
		for _, k := range source.Cascades {
			families = append(families, k.Child)
		}
	}
	return families
}
