// Package conflict decides what becomes of a change whose row on the target is not as the
// source had it, by COMPARECOLS and RESOLVECONFLICT. A decision depends on nothing but the
// rule, the record and that row. docs/reference/two-way.md gives the rules.
package conflict

import (
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/transform"
)

// A Rule is one MAP's clauses, compiled for the results of its Leg. It is for one goroutine.
type Rule struct {
	leg     *transform.Leg
	table   *change.Table
	columns []*column
	// keyIsUnique says that the target itself refuses a second row with a key.
	keyIsUnique bool
	// compared has, for updates and for deletes, the columns whose old values the target must have.
	compared    map[change.Op][]comparison
	resolutions map[mapping.ConflictType]*resolution
}

type comparison struct {
	*column
	// ifModified is for KEYANDMOD.
	ifModified bool
}

// A resolution is a RESOLVECONFLICT.
type resolution struct {
	groups []group
	// groupOf has each column's index into groups. The key has that of the group without COLS, or -1.
	groupOf []int
}

type group struct {
	mapping.Resolution
	by *column
}

// Compile checks the clauses against a mapping's columns, and against what its source logs.
func Compile(clauses mapping.Conflicts, leg *transform.Leg, target *change.Table, dialect neutral.Dialect) (*Rule, error) {
	r := &Rule{leg: leg, table: leg.Table(), compared: map[change.Op][]comparison{}, resolutions: map[mapping.ConflictType]*resolution{}}
	if len(r.table.Key) == 0 {
		return nil, errors.New("COMPARECOLS and RESOLVECONFLICT need a key to find rows by. Give the table one, name one with KEYCOLS, or map the table without these clauses")
	}
	r.keyIsUnique = len(target.Key) == len(r.table.Key) && !slices.ContainsFunc(target.Key, func(t int) bool {
		return !slices.ContainsFunc(r.table.Key, func(k int) bool { return r.table.Columns[k].Name == target.Columns[t].Name })
	})
	for i, c := range r.table.Columns {
		r.columns = append(r.columns, &column{Column: c, index: i, inKey: slices.Contains(r.table.Key, i), hasOld: leg.HasOldValue(i), dialect: dialect})
	}
	for _, conflict := range mapping.ConflictTypes {
		if groups := clauses.Resolutions[conflict]; groups != nil {
			if err := r.compileResolution(conflict, groups); err != nil {
				return nil, fmt.Errorf("RESOLVECONFLICT for %s: %w", conflict, err)
			}
		}
	}
	if err := r.compileComparison(change.OpUpdate, clauses.Compared.Update); err != nil {
		return nil, err
	}
	if err := r.compileComparison(change.OpDelete, clauses.Compared.Delete); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rule) find(name mapping.ColumnName) (*column, error) {
	i, err := r.leg.Find(name)
	if err != nil {
		return nil, fmt.Errorf("among the target's columns that the MAP fills, %w", err)
	}
	return r.columns[i], nil
}

func (r *Rule) compileResolution(conflict mapping.ConflictType, groups []mapping.Resolution) (err error) {
	res := &resolution{groupOf: slices.Repeat([]int{-1}, len(r.columns))}
	r.resolutions[conflict] = res
	for n, clause := range groups {
		g := group{Resolution: clause}
		if g.Method.Ranks() {
			if g.by, err = r.find(g.By); err != nil {
				return err
			}
			if err := g.by.prepareOrder(); err != nil {
				return fmt.Errorf("%s: %w", g, err)
			}
		}
		for _, name := range g.Columns {
			switch c, err := r.find(name); {
			case err != nil:
				return err
			case res.groupOf[c.index] >= 0:
				return fmt.Errorf("column %s is in COLS twice. Give each column one method", c.Name)
			case c.inKey && g.Method == mapping.UseDelta:
				return fmt.Errorf("USEDELTA cannot add to column %s, which is in the key", c.Name)
			case !c.inKey:
				res.groupOf[c.index] = n
			}
		}
		res.groups = append(res.groups, g)
	}
	rest := slices.IndexFunc(groups, func(g mapping.Resolution) bool { return len(g.Columns) == 0 })
	for i, c := range r.columns {
		if res.groupOf[i] < 0 {
			res.groupOf[i] = rest
		}
		if c.inKey {
			continue
		}
		if res.groupOf[i] < 0 {
			return fmt.Errorf("no method covers column %s. Add one without COLS for the rest, such as (DEFAULT, IGNORE)", c.Name)
		}
		if err := r.prepareColumn(conflict, res.groups[res.groupOf[i]], c); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rule) prepareColumn(conflict mapping.ConflictType, g group, c *column) error {
	switch {
	case g.Method == mapping.UseDelta && !c.hasOld:
		return fmt.Errorf("USEDELTA needs the old value of column %s, which COLMAP does not work out from the row alone", c.Name)
	case g.Method == mapping.UseDelta:
		return c.prepareDelta()
	case g.Method != mapping.Overwrite && !g.Method.Ranks():
	case conflict == mapping.UpdateRowExists, conflict == mapping.UpdateRowMissing:
		return r.leg.NeedNewValue(g.String(), c.index)
	}
	return nil
}

// compileComparison adds the columns that the methods for updates go by. Were those
// left out, an update could overwrite another side's sum, or its later value.
func (r *Rule) compileComparison(op change.Op, choice mapping.ColumnChoice) error {
	chosen, err := choice.Resolve(r.table, r.leg.Find)
	if err != nil {
		return fmt.Errorf("COMPARECOLS: among the target's columns that the MAP fills, %w", err)
	}
	res := r.resolutions[mapping.UpdateRowExists]
	for i, c := range r.columns {
		who, ifModified := "COMPARECOLS", choice.Scope == mapping.KeyAndModified
		if op == change.OpUpdate && res != nil && res.goesBy(c) {
			who, ifModified = "RESOLVECONFLICT", false
		} else if !chosen[i] {
			continue
		}
		if !c.hasOld {
			if choice.Scope == mapping.KeyIncluding && who == "COMPARECOLS" {
				return fmt.Errorf("COMPARECOLS needs the old value of column %s, which COLMAP does not work out from the row alone", c.Name)
			}
			continue
		}
		if err := r.leg.NeedOldValue(who, op, i); err != nil {
			return err
		}
		r.compared[op] = append(r.compared[op], comparison{c, ifModified})
	}
	return nil
}

func (res *resolution) goesBy(c *column) bool {
	return !c.inKey && res.groups[res.groupOf[c.index]].Method == mapping.UseDelta || slices.ContainsFunc(res.groups, func(g group) bool { return g.by == c })
}

// InsertsMayGoFirst reports whether inserts may be tried without Decide, as any conflict would make them fail.
func (r *Rule) InsertsMayGoFirst() bool { return r.keyIsUnique || !r.Examines(change.OpInsert) }

// Examines reports whether a change needs Decide. Any other is applied as it is.
func (r *Rule) Examines(op change.Op) bool {
	switch op {
	case change.OpInsert:
		return r.resolutions[mapping.InsertRowExists] != nil
	case change.OpUpdate:
		return len(r.compared[op]) > 0 || r.resolutions[mapping.UpdateRowExists] != nil || r.resolutions[mapping.UpdateRowMissing] != nil
	}
	return len(r.compared[op]) > 0 || r.resolutions[mapping.DeleteRowMissing] != nil
}
