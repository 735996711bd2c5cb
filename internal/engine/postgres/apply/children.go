package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// A childStatement is about the rows of a Match. Its table's columns are the Match's, and
// then the others that it names.
type childStatement struct {
	rowStatement
	table     *table
	values    values
	others    []int
	condition string
}

func (t *Target) match(ctx context.Context, in adapt.Match, others []adapt.Field) (*childStatement, error) {
	view := &change.Table{Name: in.Table}
	var names []string
	var row []change.Value
	for _, f := range slices.Concat(in.Where, others) {
		if row = append(row, f.Value); !slices.Contains(names, f.Column) {
			names, view.Columns = append(names, f.Column), append(view.Columns, change.Column{Name: f.Column})
		}
	}
	// The same view for the same columns keeps its binding.
	key := pgdb.Qualified(in.Table) + idents(names)
	if t.views[key] == nil {
		t.views[key] = view
	}
	bound, err := t.use(ctx, t.views[key])
	if err != nil {
		return nil, err
	}
	fields := *bound // with a column for each field, even if two name the same
	fields.columns = nil
	for _, f := range slices.Concat(in.Where, others) {
		fields.columns = append(fields.columns, bound.columns[slices.Index(names, f.Column)])
	}
	s := &childStatement{table: &fields, others: fields.all()[len(in.Where):]}
	s.values = s.bind(row)
	s.condition = list(fields.all()[:len(in.Where)], " AND ", func(i int) string {
		if !standsForPadding(fields.columns[i]) {
			return fields.equal([]int{i}, s.values)
		}
		// The range lets an index find the candidates.
		return fmt.Sprintf("t.%[1]s >= %[2]s AND t.%[1]s < %[2]s || '!' AND rtrim(t.%[1]s) = %[2]s", fields.name(i), "rtrim("+s.values(i)+")")
	})
	return s, nil
}

func (t *Target) Distinct(ctx context.Context, in adapt.Match, columns []string, limit int) ([][]change.Value, error) {
	wanted := make([]adapt.Field, len(columns))
	for i, name := range columns {
		wanted[i].Column = name
	}
	s, err := t.match(ctx, in, wanted)
	if err != nil {
		return nil, err
	}
	names := list(s.others, ", ", s.table.name)
	s.sql = fmt.Sprintf("SELECT DISTINCT %[1]s FROM %s AS t WHERE %s AND num_nulls(%[1]s) = 0 LIMIT %[4]d", names, s.table.only(), s.condition, limit)
	return t.query(ctx, &s.rowStatement)
}

func (t *Target) DeleteAll(ctx context.Context, in adapt.Match) error {
	s, err := t.match(ctx, in, nil)
	if err != nil {
		return err
	}
	s.sql = "DELETE FROM " + s.table.only() + " AS t WHERE " + s.condition
	_, err = t.runRows(ctx, []*rowStatement{&s.rowStatement})
	return t.advise(err)
}

func (t *Target) UpdateAll(ctx context.Context, in adapt.Match, set []adapt.Field) error {
	s, err := t.match(ctx, in, set)
	if err != nil {
		return err
	}
	s.sql = s.table.update(assignment{set: s.others}, s.values, "", s.condition)
	_, err = t.runRows(ctx, []*rowStatement{&s.rowStatement})
	return t.advise(err)
}

// The rest is for a user without the replica role and a source of another engine. The
// target's foreign keys then act by themselves, and the trail has no changes of theirs to
// follow a parent's. That is right only where the source's did the same.

// childless returns the condition that no foreign key will act on a change to a row. It
// is empty if none can, or if the source's acted too.
func (l *links) childless(b *table, r *change.Record) (condition string) {
	if !b.unit.cascades || r.Attrs.Has(change.AttrCascades) {
		return ""
	}
	before, after := r.Locator().Values(nil), r.After.Values(nil)
	moves := func(name string) bool {
		i := slices.IndexFunc(b.columns, func(c pgdb.Column) bool { return c.Name == name })
		return i >= 0 && after[i].State != change.Absent && before[i].State != change.Absent && !after[i].Equal(before[i])
	}
	for _, k := range l.foreignKeys {
		if k.Parent != b.Root || !k.acts(r.Op) || r.Op == change.OpUpdate && !slices.ContainsFunc(k.Referenced, moves) {
			continue
		}
		var own, referenced []string
		for i, name := range k.Columns {
			own, referenced = append(own, "c."+pgdb.Ident(name)), append(referenced, "t."+pgdb.Ident(k.Referenced[i]))
		}
		condition += fmt.Sprintf(" AND NOT EXISTS (SELECT FROM %s AS c WHERE (%s) = (%s) AND (c.tableoid, c.ctid) <> (t.tableoid, t.ctid))",
			pgdb.Qualified(k.ChildName), strings.Join(own, ", "), strings.Join(referenced, ", "))
	}
	return condition
}

func (k foreignKey) acts(op change.Op) bool {
	return op == change.OpDelete && k.OnDelete || op == change.OpUpdate && k.OnUpdate
}

func (l *links) errNotChildless() error {
	return adapt.Mismatch("the target has no such row, or has a foreign key that would cascade from it where the source's did not",
		l.fix+" or drop that foreign key")
}

// contradicts reports whether the key does something else to the rows on which the source's acts.
func (k foreignKey) contradicts(source change.ForeignKey) bool {
	differ := func(own, other change.Action) bool { return own != "" && other != "" && own != other }
	return slices.Equal(k.Columns, source.Columns) && (differ(k.DeleteAction, source.OnDelete) || differ(k.UpdateAction, source.OnUpdate))
}

// checkCascades refuses cascades that the target would carry out differently, or only part of
// the way. The rows that are left to mend would be gone before Strait could look for them.
func (t *Target) checkCascades(b *table) error {
	maps := t.options.Maps
	maps.TargetSchema = pgdb.DefaultSchema
	for _, k := range b.source.Cascades {
		children, parents := maps.Names(t.claim.Source.DefaultSchema, k.Child), maps.Names(t.claim.Source.DefaultSchema, k.Parent)
		reached := slices.ContainsFunc(t.links.foreignKeys, func(own foreignKey) bool {
			return (own.OnDelete || own.OnUpdate) && slices.Contains(parents, own.ChildName)
		})
		for _, child := range children {
			if slices.ContainsFunc(t.links.foreignKeys, func(own foreignKey) bool { return own.ChildName == child && own.contradicts(k) }) {
				return adapt.Mismatch(fmt.Sprintf("foreign key of target table %s has another action than the source's %s", child, k.Name),
					t.links.fix+" or give that foreign key the source's actions")
			}
			if reached && !slices.ContainsFunc(t.links.foreignKeys, func(own foreignKey) bool {
				return own.ChildName == child && slices.Equal(own.Columns, k.Columns) && own.OnDelete == (k.OnDelete != "") && own.OnUpdate == (k.OnUpdate != "")
			}) {
				return adapt.Mismatch(fmt.Sprintf("target's foreign keys cascade into table %s, but not on to %s as the source's %s does", parents[0], child, k.Name),
					t.links.fix+" or give the target all of those foreign keys, or none")
			}
		}
	}
	return nil
}
