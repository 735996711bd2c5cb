package capture

import (
	"context"
	"fmt"
	"slices"
	"time"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/retry"
)

func (s *Source) lookUp(ctx context.Context, leaves []pgdb.OID) (descriptions, view, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	settings := s.state.settings()
	settings["lock_timeout"] = "10s"
	conn, err := s.server.Connect(ctx, settings)
	if err != nil {
		return nil, "", err
	}
	defer pgdb.Close(conn)
	seen, err := currentView(ctx, conn)
	if err != nil {
		return nil, "", err
	}
	live, err := describe(ctx, conn, leaves, leaves, s.state.Name)
	return live, seen, err
}

// extend takes the columns that a layout adds from the catalog, where no trigger describes
// them. It reports false unless they are all that has changed, and are still there.
func (d *decoder) extend(t *table, l *layout) (bool, error) {
	live, seen, err := d.lookUp(d.defs.leavesOf(t.Definition.Family()))
	if err != nil {
		return false, err
	}
	transaction := seen.next() + uint64(int32(uint32(d.xid)-uint32(seen.next())))
	if !seen.sees(transaction) {
		return false, retry.Transient(fmt.Errorf("a change to table %s is in the log, but its transaction is not yet visible", t.Definition.Name))
	}
	was, now := d.defs.Described[t.OID], live[t.OID]
	if now == nil || now.Root != was.Root {
		return false, nil
	}
	var names []string
	for _, c := range newColumns(was, now) {
		if names = append(names, c.Name); l.fit(define(d.defs.Described, withColumns(was, now, names), 0, d.source.state.Charset)) != "" {
			continue
		}
		return true, d.revising(transaction, func(r *reviser) (descriptions, error) {
			r.settled = descriptions{}
			for oid, now := range live {
				was := d.defs.Described[oid]
				if was == nil {
					continue
				}
				extended := withColumns(was, now, names)
				if len(extended.Columns) != len(was.Columns)+len(names) {
					return nil, t.changed("its partitions do not have the same new columns")
				}
				// After a gap in their numbers, a column may have taken the name of the one that the layout has.
				gap := int(extended.Columns[len(extended.Columns)-1].Number-was.Columns[len(was.Columns)-1].Number) != len(names)
				if r.settled[oid] = extended; now.isLeaf() {
					r.missed[oid] = gap || now.File != d.tables[oid].File || d.tables[oid].Rewritten
				}
			}
			return r.settled, nil
		})
	}
	return false, nil
}

func newColumns(was, now *description) []column {
	last := was.Columns[len(was.Columns)-1].Number
	return slices.DeleteFunc(slices.Clone(now.Columns), func(c column) bool { return c.Number <= last })
}

// withColumns adds some of a later description's. They allow NULL, as they may have until later in the log.
func withColumns(was, now *description, names []string) *description {
	extended := *was
	extended.Columns, extended.Items, extended.Needs = slices.Clone(was.Columns), slices.Clone(was.Items), slices.Clone(was.Needs)
	extended.File, extended.Published = now.File, now.Published
	for _, c := range newColumns(was, now) {
		if !slices.Contains(names, c.Name) {
			continue
		}
		c.NotNull = c.Identity != ""
		extended.Columns = append(extended.Columns, c)
		if sequence := find(now.Items, func(i item) bool { return i.isSequence() && i.Columns[0] == c.Number }); sequence != nil {
			extended.Items = append(extended.Items, *sequence)
		}
	}
	for _, o := range now.Needs {
		if !slices.ContainsFunc(was.Needs, func(known object) bool { return known.address == o.address }) {
			extended.Needs = append(extended.Needs, o)
		}
	}
	return &extended
}
