package transform

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/mapping"
)

// familyShape prefers the shape of a partition that leaves columns out, as a family has one definition.
func (t *Tables) familyShape(family change.TableName, parts []change.Part) (mapping.Shape, error) {
	schema := t.site.Source.DefaultSchema
	shape, err := t.rules.ShapeOf(schema, family)
	for _, part := range parts {
		if part.Role == change.Leaf && err == nil && len(shape.Columns) == 0 {
			shape, err = t.rules.ShapeOf(schema, part.Name, family)
		}
	}
	return shape, err
}

// narrow returns what a shape leaves of an outline, and whether that lacks columns or foreign keys.
func (t *Tables) narrow(shape mapping.Shape, whole change.Outline) (o change.Outline, narrower bool, err error) {
	if o, err = Outline(shape, whole); err != nil {
		return o, false, fmt.Errorf("the TABLE statement for %s: %w", whole.Name, err)
	}
	leaveOutForeignKeys(&o, func(k change.ForeignKey) bool {
		return slices.ContainsFunc(t.routes(k.Parent), func(parent route) bool { return !CanBeReferred(parent.Shape, k.ParentColumns) })
	})
	for _, c := range withheld(shape, whole) {
		o.LeftOut = slices.DeleteFunc(o.LeftOut, func(note string) bool { return hasWord(note, c.Name) })
	}
	return o, len(o.Columns) < len(whole.Columns) || len(o.ForeignKeys) < len(whole.ForeignKeys), nil
}

func keeps(shape mapping.Shape, column string) bool { return copiesByName(shape, []string{column}) }

func withheld(shape mapping.Shape, o change.Outline) []change.OutlineColumn {
	return slices.DeleteFunc(slices.Clone(o.Columns), func(c change.OutlineColumn) bool { return keeps(shape, c.Name) })
}

// hasWord finds a name by itself, or as a part of one like people_ssn_check.
func hasWord(text, name string) bool {
	return regexp.MustCompile(`(?i)(^|[^\pL\pN])` + regexp.QuoteMeta(strings.ToValidUTF8(name, "\uFFFD")) + `($|[^\pL\pN])`).MatchString(text)
}

// keptNeeds leaves out the objects that only withheld columns need, such as an enum with its labels.
func keptNeeds(needs []change.Object, kept, withheld []change.OutlineColumn) (left []change.Object) {
	for _, need := range slices.Backward(needs) {
		name := strings.Trim(need.Name[strings.LastIndexByte(need.Name, '.')+1:], `"`)
		hasIt := func(c change.OutlineColumn) bool { return hasWord(c.Native+" "+c.Collation, name) }
		usesIt := func(o change.Object) bool {
			return slices.ContainsFunc(o.Create, func(s change.Statement) bool { return hasWord(s.SQL, name) })
		}
		if !slices.ContainsFunc(withheld, func(c change.OutlineColumn) bool { return hasIt(c) || hasWord(name, c.Name) }) ||
			slices.ContainsFunc(kept, hasIt) || slices.ContainsFunc(left, usesIt) {
			left = slices.Insert(left, 0, need)
		}
	}
	return left
}

func isOwned(p change.Part) bool { return p.Role == change.Owned }

// narrowBlueprint leaves only an outline of a table whose own statements would create too much.
func (t *Tables) narrowBlueprint(b *change.Blueprint) (changed bool, err error) {
	shape, err := t.familyShape(b.Table, b.Parts)
	if err != nil {
		return false, err
	}
	outline, narrower, err := t.narrow(shape, b.Outline)
	if narrower {
		b.Needs, b.Parts = keptNeeds(b.Needs, outline.Columns, withheld(shape, b.Outline)), slices.DeleteFunc(b.Parts, isOwned)
		b.Outline, b.BeforeRows, b.AfterRows, b.AfterLoad = outline, nil, nil, nil
	}
	return narrower, err
}

func (t *Tables) create(r *change.Record) (*change.Record, error) {
	var b change.Blueprint
	if err := json.Unmarshal(r.Attrs.Get(change.AttrBody), &b); err != nil {
		return nil, fmt.Errorf("read how to create a table: %w", err)
	}
	if changed, err := t.narrowBlueprint(&b); err != nil {
		return nil, err
	} else if !changed {
		return r, nil
	}
	body, err := json.Marshal(b)
	return withBody(r, body), err
}

func withBody(r *change.Record, body []byte) *change.Record {
	result := *r
	result.Attrs = change.Attrs{}.With(change.AttrBody, body)
	for tag, data := range r.Attrs.All() {
		if tag != change.AttrBody {
			result.Attrs = result.Attrs.With(tag, data)
		}
	}
	return &result
}

// alter never leaves the record out, even if nothing is left of its change, as readers follow names by it.
func (t *Tables) alter(r *change.Record) (*change.Record, error) {
	a, err := r.Alteration()
	switch {
	case err != nil:
	case a.Create != nil:
		_, err = t.narrowBlueprint(a.Create)
	case a.After != nil:
		err = t.narrowDifference(a)
	case a.Defines():
		err = t.narrowNaming(a)
	}
	if err != nil {
		return nil, err
	}
	a.Partial = a.Partial || t.holdsBack(a)
	return withBody(r, a.Record(r.Time).Attrs.Get(change.AttrBody)), nil
}

// holdsBack reports whether a statement makes any table of an alteration's family Partial.
func (t *Tables) holdsBack(a *change.Alteration) bool {
	isPartial := func(names ...change.TableName) bool {
		shape, err := t.rules.ShapeOf(t.site.Source.DefaultSchema, names...)
		return err != nil || partial(shape) // statements that disagree are refused with the table
	}
	return isPartial(a.Table) || slices.ContainsFunc(a.AllParts(), func(p change.Part) bool { return p.Role == change.Leaf && isPartial(p.Name, a.Table) })
}

// narrowNaming is for a rename or a drop.
func (t *Tables) narrowNaming(a *change.Alteration) error {
	before, err := t.familyShape(a.Table, a.Parts)
	if err != nil {
		return err
	}
	if len(before.Columns) > 0 {
		a.Statements, a.Needs, a.Parts = nil, nil, slices.DeleteFunc(a.Parts, isOwned)
	}
	if a.Drop || !t.selected.Has(t.site.Source.DefaultSchema, a.Rename) {
		return nil
	}
	after, err := t.familyShape(a.Rename, a.Parts)
	if err == nil && !letThroughAlike(before, after) {
		return fmt.Errorf("table %s was renamed to %s, for which the TABLE statements leave out other columns, rows or operations. "+
			"Give each of the two names a statement with the same clauses, and start again", a.Table, a.Rename)
	}
	return err
}

func letThroughAlike(a, b mapping.Shape) bool {
	sameName := func(x, y mapping.ColumnName) bool { return x.Matches(y.Name) && y.Matches(x.Name) }
	return a.Except == b.Except && slices.EqualFunc(a.Columns, b.Columns, sameName) && slices.Equal(a.Filters, b.Filters) && a.Switches == b.Switches
}

func (t *Tables) narrowDifference(a *change.Alteration) error {
	shape, err := t.familyShape(a.Table, a.Parts)
	if err != nil {
		return err
	}
	for _, c := range a.Difference().ChangedColumns {
		if from, to := c.From.Name, c.To.Name; keeps(shape, from) != keeps(shape, to) {
			return fmt.Errorf("column %s of table %s was renamed to %s, and its TABLE statement leaves out only one of the two. "+
				"List both there, as (%s?, %s?), and start again", from, a.Table, to, spelled(from), spelled(to))
		}
	}
	if len(a.Removed) > 0 && (shape.Ignored.Has(change.OpDelete) || shape.Ignored.Has(change.OpTruncate)) {
		a.Removed, a.Statements = nil, nil
	}
	if i := slices.IndexFunc(a.Removed, func(b change.Bounds) bool { return !keeps(shape, b.Column) }); i >= 0 {
		if !a.Stale && !a.Excluded {
			return fmt.Errorf("table %s has lost a partition, whose rows can be found only by column %s, which its TABLE statement leaves out. "+
				"Leave the change out with Extract's DDL EXCLUDE, start again, and run strait reload %[1]s", a.Table, a.Removed[i].Column)
		}
		a.Removed = nil
	}
	before, wasNarrower, err := t.narrow(shape, *a.Before)
	if err != nil {
		return err
	}
	after, isNarrower, err := t.narrow(shape, *a.After)
	if err != nil || !wasNarrower && !isNarrower {
		return err
	}
	for _, c := range withheld(shape, *a.After) {
		delete(a.Was, c.Name)
		delete(a.Filled, c.Name)
	}
	a.Needs = keptNeeds(a.Needs, after.Columns, append(withheld(shape, *a.Before), withheld(shape, *a.After)...))
	a.Before, a.After, a.Statements, a.Parts = &before, &after, nil, slices.DeleteFunc(a.Parts, isOwned)
	return nil
}

// spelled writes a column's name for a parameter file.
func spelled(column string) mapping.ColumnName {
	name, err := mapping.ParseColumnName(column)
	return mapping.ColumnName{Name: column, Quoted: err != nil || name.Quoted}
}

// sequences leaves out the counters that belong to withheld columns.
func (t *Tables) sequences(r *change.Record) (*change.Record, error) {
	s, err := r.Sequences()
	if err != nil {
		return nil, err
	}
	all := s.Counters
	s.Counters = nil
	for _, counter := range all {
		had := len(counter.Columns)
		counter.Columns = slices.DeleteFunc(counter.Columns, func(c change.CounterColumn) bool {
			shape, err := t.rules.ShapeOf(t.site.Source.DefaultSchema, c.Table, c.In().Family())
			return err == nil && c.Name != "" && !keeps(shape, c.Name) // statements that disagree are refused with the table
		})
		if len(counter.Columns) > 0 || had == 0 || !counter.Owned && counter.Sequence != (change.TableName{}) {
			s.Counters = append(s.Counters, counter)
		}
	}
	return withBody(r, s.Record(r.Time).Attrs.Get(change.AttrBody)), nil
}
