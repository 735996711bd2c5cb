package extract

import (
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
)

// withFilterTables returns what the source must capture: the tables that only give a
// transaction away are among them.
func (x *Extract) withFilterTables() mapping.Selection {
	return mapping.Selection{Include: slices.Concat(x.Tables.Include, x.FilterTables), Exclude: x.Tables.Exclude}
}

// setFilterTablesAside notes the FILTERTABLE tables among the families, and returns the others.
func (x *Extract) setFilterTablesAside(source change.Database, families []Family) ([]Family, error) {
	x.filterTables = nil
	for _, pattern := range x.FilterTables {
		found := false
		for _, f := range families {
			if pattern.Match(f.Name, source.DefaultSchema) {
				found, x.filterTables = true, append(x.filterTables, f.Name)
			}
		}
		switch {
		case found:
		case x.GetReplicates:
			return nil, fmt.Errorf("FILTERTABLE %s names no table that can be captured. If it is Strait's checkpoint table, remove GETREPLICATES; otherwise mend the name, or TABLEEXCLUDE", pattern)
		default:
			x.Log.Warn(event.Echo, "FILTERTABLE %s names no table that can be captured. If it is Strait's checkpoint table, all is well, as Replicat's transactions are left out anyway.", pattern)
		}
	}
	return slices.DeleteFunc(families, func(f Family) bool { return slices.Contains(x.filterTables, f.Name) }), nil
}

func (s *sink) Replicated() {
	if !s.GetReplicates {
		s.leftOut, s.echo = true, true
	}
}

// leavesOut reports whether a record belongs to a transaction that is not to be captured.
// One that turns out to be so part-way is taken back.
func (s *sink) leavesOut(r *change.Record) (bool, error) {
	if s.filterTables != nil && slices.Contains(s.filterTables, r.Table.Family()) {
		if r.Op == change.OpMarker || s.leftOut {
			return true, nil
		}
		alterations := s.alterations
		err := s.Abandon()
		s.leftOut = true
		for i := 0; i < len(alterations) && err == nil; i++ {
			err = s.alter(&alterations[i], 0)
		}
		return true, err
	}
	if !s.leftOut {
		return false, nil
	}
	s.tally.Of(r.Table).Ignored++
	if s.echo {
		s.echoNoted.Do(func() {
			s.Log.Warn(event.Echo, "Leaving out changes that a Replicat made, first to %s, as two-way replication needs. To pass them on, use GETREPLICATES.", r.Table.Name)
		})
	}
	return true, nil
}
