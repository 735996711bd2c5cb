package adapt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/retry"
)

// A sharing says why a target table is more than a copy of its source's.
type sharing struct {
	// merged says that other tables feed it, and divided that other groups may bring the rest of this one.
	merged, divided bool
	// history says that it keeps rows which the source no longer has.
	history bool
}

func (s sharing) fedByOthers() bool { return s.merged || s.divided }
func (s sharing) any() bool         { return s.fedByOthers() || s.history }

func (s sharing) String() string {
	switch {
	case s.merged:
		return "other tables feed it too"
	case s.divided:
		return "other groups may feed it too"
	}
	return "it keeps rows that the source no longer has"
}

// orOwnIt follows another remedy.
func (s sharing) orOwnIt() string {
	if s.merged || s.history {
		return ""
	}
	return "; or, if nothing else feeds the table, add ONRELOAD TRUNCATE to the MAP"
}

func (b *bridge) sharing(ctx context.Context, at *change.Table) (s sharing, err error) {
	shape := shapeOf(b.Maps, at)
	s.merged, s.history = at.Merged, shape.KeepsOld() || shape.Ignored.Has(change.OpTruncate)
	for rule := range b.Maps.Maps {
		s.merged = s.merged || rule != at.Rule && b.Maps.SendsOthers(rule, b.source.DefaultSchema, at)
	}
	if shape.OnReload == mapping.ReloadTruncates {
		return s, nil
	}
	s.divided = at.Partial || slices.ContainsFunc(shape.Filters, func(f mapping.Filter) bool { return f.Raise == 0 })
	if s.any() {
		return s, nil
	}
	if s.divided, err = b.marksKey(ctx, at, shape); s.divided || err != nil {
		return s, err
	}
	s.divided, err = b.MayShare(ctx, at) // its loads may have shown another source
	return s, err
}

// marksKey reports whether a rule puts into a target's key what it does not get from the row, which tells
// its rows from other sources'. Where the rule has no key of the target's to go by, any constant does that.
func (b *bridge) marksKey(ctx context.Context, at *change.Table, shape mapping.Shape) (bool, error) {
	for _, a := range shape.Assignments {
		e, err := expr.Parse(a.Expression)
		if err != nil {
			return false, err
		}
		p, err := expr.Compile(e, &change.Table{Name: at.Name, From: at.From}, expr.Site{Source: b.source})
		if err != nil {
			continue // it reads a column
		}
		if len(shape.Key) > 0 {
			if slices.ContainsFunc(shape.Key, func(k mapping.ColumnName) bool { return k.Matches(a.Column.Name) || a.Column.Matches(k.Name) }) {
				return true, nil
			}
			continue
		}
		held, err := b.inner.Describe(ctx, at)
		if retry.IsTransient(err) {
			return false, err
		} else if err != nil {
			break // there is no table
		}
		key := held.KeyNames()
		unfilled := func(column string) bool { return assignment(shape, column) == nil && !shape.UseDefaults }
		if slices.ContainsFunc(key, a.Column.Matches) || p.Constant() && (key == nil || slices.ContainsFunc(key, unfilled)) {
			return true, nil
		}
	}
	return false, nil
}

// A sparing takes out of an alteration whatever would harm a shared table's other rows, or those who feed it.
type sparing struct {
	*bridge
	sharing
	source string // the alteration, as the log names it
	held   *change.Table
}

func (s sparing) column(name string) *change.Column {
	if i, err := expr.FindColumn(s.held, name, true); err == nil {
		return &s.held.Columns[i]
	}
	return nil
}

// spareOthers takes an alteration whose outlines are the target's own.
func (b *bridge) spareOthers(ctx context.Context, a *change.Alteration, at, held *change.Table, why sharing) error {
	if len(a.Removed) > 0 && !b.keepsRows(at) {
		return Mismatch(fmt.Sprintf("rows of a partition were removed, but which of those in target table %s to delete is unknown, as %s", at.Family(), why),
			"delete them yourself, and add ONRELOAD KEEP to the MAP"+why.orOwnIt())
	}
	s, d, was := sparing{b, why, a.String(), held}, a.Difference(), formerNames(a)
	if err := s.sparePrimaryKey(&d); err != nil {
		return err
	}
	// The columns are written anew, as those that the target has and those that it is to have.
	var before, after []change.OutlineColumn
	renamed := map[string]string{}
	for _, c := range a.After.Columns {
		if was[c.Name] == "" {
			if s.column(c.Name) == nil || slices.Contains(slices.Collect(maps.Values(was)), c.Name) {
				_, fills := a.Filled[c.Name] // others' inserts will have no value for it
				c.NotNull, renamed[c.Name] = c.NotNull && fills && (c.Default != nil || c.DefaultNow || !why.fedByOthers()), ""
			} else if err := s.accept(ctx, c, at, a.Filled); err != nil {
				return err
			} else {
				before = append(before, c)
			}
			after = append(after, c)
			continue
		}
		changed := change.ColumnChange{From: a.Before.Columns[findColumn(a.Before, mapping.ColumnName{Name: was[c.Name], Quoted: true})], To: c}
		if err := s.spareChanged(&changed); err != nil {
			return err
		}
		if changed.From.Name != c.Name {
			renamed[c.Name] = changed.From.Name
		}
		before, after = append(before, changed.From), append(after, changed.To)
	}
	for _, c := range d.DroppedColumns {
		if s.column(c.Name) == nil || slices.ContainsFunc(after, func(other change.OutlineColumn) bool { return other.Name == c.Name }) {
			continue
		}
		if err := b.inner.Note(ctx, keptNote(at, c.Name)); err != nil {
			return err
		}
		b.Log.Warn(event.DDL, "%s: kept column %s of target table %s, as %s. Drop it yourself once it is of no more use.", a, c.Name, at.Family(), why)
		kept := c
		if !slices.Contains(held.KeyNames(), c.Name) {
			kept.NotNull = kept.NotNull && kept.NextValue != ""
		}
		before, after = append(before, c), append(after, kept)
	}
	a.Before.Columns, a.After.Columns, a.Was, a.Removed = before, after, renamed, nil
	a.Before.PrimaryKey = nil
	for _, name := range a.After.PrimaryKey { // so that it stays as it is
		a.Before.PrimaryKey = append(a.Before.PrimaryKey, cmp.Or(renamed[name], name))
	}
	s.spareIndexes(a, &d)
	return nil
}

func keptNote(at *change.Table, column string) string {
	return fmt.Sprintf("kept column %q of %s", column, sharedNote(at))
}

// sparePrimaryKey stops if the source gives up a key that the target has too.
func (s sparing) sparePrimaryKey(d *change.Difference) error {
	has := func(key []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(s.held.KeyNames())), slices.Sorted(slices.Values(key)))
	}
	switch {
	case !d.NewPrimaryKey || has(d.After.PrimaryKey):
	case len(d.Before.PrimaryKey) > 0 && has(d.Before.PrimaryKey):
		return Mismatch(fmt.Sprintf("primary key of target table %s is not changed, as %s", s.held.Name, s.sharing), "change it yourself, and start again"+s.orOwnIt())
	default:
		s.Log.Warn(event.DDL, "%s: the primary key of target table %s stays as it is, as %s.", s.source, s.held.Name, s.sharing)
	}
	return nil
}

// accept is for a new column that the target has already.
func (s sparing) accept(ctx context.Context, c change.OutlineColumn, at *change.Table, filled map[string]string) error {
	value, fills := filled[c.Name]
	kept, err := s.inner.Noted(ctx, keptNote(at, c.Name))
	if kept || fills && (c.Default == nil || *c.Default != value) {
		s.Log.Warn(event.DDL, "%s: target table %s has column %s already, and its rows may not have the value there that the source's got. To find out, run strait verify.", s.source, s.held.Name, c.Name)
	} else {
		s.Log.Info(event.DDL, "%s: target table %s has column %s already.", s.source, s.held.Name, c.Name)
	}
	return err
}

func (s sparing) spareChanged(c *change.ColumnChange) error {
	held := s.column(c.From.Name)
	switch {
	case c.From.Name == c.To.Name:
	case held == nil:
		c.From.Name, held = c.To.Name, s.column(c.To.Name)
	case s.fedByOthers():
		return Mismatch(fmt.Sprintf("column %s of target table %s is not renamed, as %s", c.From.Name, s.held.Name, s.sharing),
			fmt.Sprintf("once all that feed it have come this far, rename it to %s yourself, and start again; or keep its name with COLMAP (USEDEFAULTS, %s = %[1]s)%[3]s", c.To.Name, c.From.Name, s.orOwnIt()))
	}
	if c.To.NotNull && !c.From.NotNull {
		c.To.NotNull = false
		s.Log.Warn(event.DDL, "%s: column %s of target table %s still allows NULL, as %s.", s.source, c.To.Name, s.held.Name, s.sharing)
	}
	if !c.Retyped() || held == nil {
		return nil
	}
	fitting, err := neutral.Fit(c.To.Column, *held)
	suffices := err == nil && !fitting.Narrower && (held.Type.Kind != change.Other && !held.Type.Array || held.Native == c.To.Native)
	switch {
	case suffices && (held.Type.Kind == c.To.Type.Kind || !s.same): // another may have widened it further
		name, notNull := c.To.Name, c.To.NotNull
		c.To.Column = c.From.Column
		c.To.Name, c.To.NotNull = name, notNull
	case !change.Widens(c.From.Column, c.To.Column):
		return Mismatch(fmt.Sprintf("column %s of target table %s is not changed to %s, which might alter its values, as %s", c.To.Name, s.held.Name, c.To.Native, s.sharing),
			"give it a type that holds both the old values and the new, and start again"+s.orOwnIt())
	}
	return nil
}

// spareIndexes keeps a new index from being unique, as that holds only among the source's present rows.
func (s sparing) spareIndexes(a *change.Alteration, d *change.Difference) {
	a.After.Indexes = slices.Clone(a.After.Indexes)
	for i := range a.After.Indexes {
		index := &a.After.Indexes[i]
		renamed := slices.ContainsFunc(d.DroppedIndexes, func(old change.Index) bool { return old.Unique && slices.Equal(old.Columns, index.Columns) })
		if index.Unique && !renamed && slices.ContainsFunc(d.AddedIndexes, func(added change.Index) bool { return added.Name == index.Name }) {
			index.Unique, a.After.LeftOut = false, append(a.After.LeftOut, fmt.Sprintf("UNIQUE of index %s, as %s", index.Name, s.sharing))
		}
	}
}
