package conflict

import (
	"fmt"
	"strings"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// An Action is what is to be done about a change.
type Action uint8

// The actions.
const (
	Apply Action = iota // the verdict's Change
	Ignore
	Discard
	// Refuse is for a conflict that no rule resolves.
	Refuse
)

// A Verdict is the decision about one change.
type Verdict struct {
	// Conflict is empty if there is none.
	Conflict mapping.ConflictType
	Action   Action
	Change   change.Record
	// Account gives each method and its outcome, and none of the row's values.
	Account string
	// Tied says that two different rows ranked alike, so that the same method on the other side would choose otherwise.
	Tied bool
}

// rows are a change's values, and the target's. incoming has its gaps filled from old.
type rows struct{ old, sent, incoming, held []change.Value }

func (r *rows) modifies(c *column) bool {
	return !c.hasOld || !r.old[c.index].Equal(r.incoming[c.index])
}

// Decide judges a change of the rule's table, given the row that its key finds on the target, or nil.
// Its errors are *expr.Fault.
func (r *Rule) Decide(record *change.Record, current change.Row) (Verdict, error) {
	all := &rows{old: record.Before.Values(nil), sent: record.After.Values(nil), incoming: record.After.Over(record.Before).Values(nil), held: current.Values(nil)}
	if len(all.old) == 0 {
		all.old = make([]change.Value, len(r.columns))
		for _, k := range r.table.Key {
			all.old[k] = all.sent[k]
		}
	}
	switch found := current != nil; {
	case record.Op == change.OpInsert && !found:
		return Verdict{Change: *record}, nil
	case record.Op == change.OpInsert:
		return r.resolve(mapping.InsertRowExists, "", record, all)
	case record.Op == change.OpUpdate && !found:
		return r.resolve(mapping.UpdateRowMissing, "", record, all)
	case !found:
		return r.resolve(mapping.DeleteRowMissing, "", record, all)
	}
	switch differing, err := r.differing(record.Op, all); {
	case err != nil:
		return Verdict{}, err
	case differing != nil && record.Op == change.OpUpdate:
		return r.resolve(mapping.UpdateRowExists, differing.Name, record, all)
	case differing != nil:
		return r.resolve(mapping.DeleteRowExists, differing.Name, record, all)
	case record.Op == change.OpUpdate:
		return r.narrowed(record, all)
	}
	return Verdict{Change: *record}, nil
}

// differing returns the first column that shows a conflict, or nil.
func (r *Rule) differing(op change.Op, all *rows) (first *column, err error) {
	for _, c := range r.compared[op] {
		switch old, held := all.old[c.index], all.held[c.index]; {
		case old.State == change.Absent:
			return nil, r.leg.LacksValue("the comparison with the target's row", c.index)
		case first != nil, held.State == change.Absent, c.ifModified && !all.modifies(c.column):
		case !c.equal(old, held):
			first = c.column
		}
	}
	res := r.resolutions[mapping.UpdateRowExists]
	if first != nil || res == nil || op != change.OpUpdate {
		return first, nil
	}
	// With no old value to compare, only a target that outranks the change shows another writer.
	for _, g := range res.groups {
		if g.by != nil && !g.by.hasOld {
			if rank, err := r.rank(g, all); rank < 0 || err != nil {
				return g.by, err
			}
		}
	}
	return nil, nil
}

// rank is positive if the incoming value is the better one, and zero for a tie. Any value is better than NULL.
func (r *Rule) rank(g group, all *rows) (int, error) {
	incoming, held := all.incoming[g.by.index], all.held[g.by.index]
	switch {
	case incoming.State == change.Absent:
		return 0, r.leg.LacksValue(g.String(), g.by.index)
	case held.State == change.Absent:
		return 0, unreadable(g, g.by)
	case g.by.equal(incoming, held):
		return 0, nil
	case incoming.State != held.State:
		return int(incoming.State) - int(held.State), nil
	}
	greater, err := g.by.exceeds(incoming, held)
	if greater == (g.Method == mapping.UseMax || g.Method == mapping.UseMaxEq) {
		return 1, err
	}
	return -1, err
}

func unreadable(g group, c *column) error {
	return &expr.Fault{Err: fmt.Errorf("%s cannot read the target's column %s as the source's type. Give both the same type", g, c.Name)}
}

// narrowed is an update without a conflict. A log has the columns that the update left alone too, and
// writing those would undo what the other side has done to columns that are not compared. But a group
// whose deciding column is modified is a new version, and is written whole, as it would be in a conflict.
func (r *Rule) narrowed(record *change.Record, all *rows) (Verdict, error) {
	res := r.resolutions[mapping.UpdateRowExists]
	if res == nil && len(r.compared[change.OpUpdate]) == 0 {
		return Verdict{Change: *record}, nil
	}
	var row change.Row
	for i, c := range r.columns {
		takes := c.inKey || all.modifies(c)
		if !takes && res != nil {
			by := res.groups[res.groupOf[i]].by
			takes = by != nil && all.modifies(by)
		}
		if !c.inKey && res != nil && all.held[i].State == change.Absent {
			if g := res.groups[res.groupOf[i]]; res.goesBy(c) {
				return Verdict{}, unreadable(g, c)
			}
		}
		row = row.Append(all.written(c, takes))
	}
	v := Verdict{Change: *record}
	v.Change.After = row
	return v, nil
}

// written is a column's value in an update that takes the incoming one, or keeps the target's. Where
// those are the same it is as the source sent it, so that long values stay out and statements alike.
func (r *rows) written(c *column, takes bool) change.Value {
	switch i := c.index; {
	case c.inKey && !takes:
		return r.old[i]
	case !c.inKey && r.incoming[i].Equal(r.held[i]):
		return r.sent[i]
	case takes:
		return r.incoming[i]
	}
	return change.Value{}
}

// resolve is given the name of a column that differs, if that is the conflict.
func (r *Rule) resolve(conflict mapping.ConflictType, differing string, record *change.Record, all *rows) (Verdict, error) {
	v, res := Verdict{Conflict: conflict, Change: *record}, r.resolutions[conflict]
	if res == nil {
		if v.Action, v.Account = Refuse, "no RESOLVECONFLICT covers "+string(conflict); differing != "" {
			v.Account = "column " + differing + " differs, and " + v.Account
		}
		return v, nil
	}
	switch method := res.groups[0].Method; {
	case method == mapping.DiscardChange:
		v.Action, v.Account = Discard, "DISCARD sets the change aside"
	case conflict.HasTwoRows():
		return r.merge(v, res, all)
	case method == mapping.IgnoreChange:
		v.Action, v.Account = Ignore, "IGNORE drops the change"
	case conflict == mapping.DeleteRowExists:
		v.Account = "OVERWRITE deletes the row"
	default:
		for i, value := range all.incoming {
			if value.State == change.Absent && r.columns[i].hasOld {
				return Verdict{}, r.leg.LacksValue("OVERWRITE", i)
			}
		}
		v.Account = "OVERWRITE inserts the row"
		v.Change.Op, v.Change.Before, v.Change.After, v.Change.Attrs = change.OpInsert, nil, change.NewRow(all.incoming...), nil
	}
	return v, nil
}

// merge makes an update in which each group of columns has the values that its method chooses.
func (r *Rule) merge(v Verdict, res *resolution, all *rows) (Verdict, error) {
	wins, outcomes := make([]bool, len(res.groups)), make([]string, len(res.groups))
	for n, g := range res.groups {
		var tied bool
		if wins[n] = g.Method != mapping.IgnoreChange; g.by != nil {
			rank, err := r.rank(g, all)
			if err != nil {
				return Verdict{}, err
			}
			wins[n] = rank > 0 || rank == 0 && (g.Method == mapping.UseMaxEq || g.Method == mapping.UseMinEq)
			tied = rank == 0 && r.disagree(res, n, all)
		}
		outcomes[n], v.Tied = outcome(g, wins[n], tied), v.Tied || tied
	}
	var row change.Row
	v.Action, v.Account = Ignore, strings.Join(outcomes, "; ")
	for i, c := range r.columns {
		n := res.groupOf[i]
		takes := n < 0 || wins[n]
		value := all.written(c, takes)
		if !c.inKey && res.groups[n].Method == mapping.UseDelta {
			var err error
			if value, takes, err = all.added(res.groups[n], c); err != nil {
				return Verdict{}, err
			}
		}
		if takes && (!c.inKey || all.modifies(c) && v.Conflict == mapping.UpdateRowExists) {
			v.Action = Apply
		}
		row = row.Append(value)
	}
	v.Change.Op, v.Change.After, v.Change.Loaded = change.OpUpdate, row, false
	return v, nil
}

// added is a column's value under USEDELTA, and whether there is a difference to add.
func (r *rows) added(g group, c *column) (change.Value, bool, error) {
	i := c.index
	if c.equal(r.old[i], r.incoming[i]) {
		return r.written(c, false), false, nil
	}
	if r.held[i].State == change.Absent {
		return change.Value{}, false, unreadable(g, c)
	}
	sum, err := c.shifted(r.incoming[i], r.held[i], r.old[i])
	return sum, true, err
}

// disagree reports whether the two rows differ in one of a group's columns.
func (r *Rule) disagree(res *resolution, group int, all *rows) bool {
	for i, c := range r.columns {
		if res.groupOf[i] == group && all.held[i].State != change.Absent && !c.equal(all.incoming[i], all.held[i]) {
			return true
		}
	}
	return false
}

func outcome(g group, wins, tied bool) string {
	text := " keeps the target's values"
	if g.Method == mapping.UseDelta {
		text = " adds the difference"
	} else if wins {
		text = " takes the change's values"
	}
	if tied {
		text += " in a tie"
	}
	return g.String() + text
}
