package transform

import (
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// Where a log omits what foreign keys do, Replicat does it again on the target: from the
// parent's record, and by the names that the columns have on the source.

// CheckRoutes refuses what is wrong with a table's rules taken together, plain ones included.
func CheckRoutes(source *change.Table, site Site) error {
	maps, schema := site.Maps, site.Source.DefaultSchema
	if err := maps.Check(maps.Targets(schema, source)); err != nil {
		return err
	}
	return checkCascades(source, site, func(name change.TableName) (routes []route) {
		for _, t := range maps.Targets(schema, &change.Table{Name: name}) {
			routes = append(routes, route{maps.Maps[t.Rule].Shape, t.Merged})
		}
		return routes
	})
}

// A route is one way that a table's rows go.
type route struct {
	mapping.Shape
	merged bool
}

// copiesByName reports whether a shape leaves some columns as they are.
func copiesByName(s mapping.Shape, columns []string) bool {
	for _, name := range columns {
		listed := slices.ContainsFunc(s.Columns, func(n mapping.ColumnName) bool { return n.Matches(name) })
		kept := len(s.Columns) == 0 || listed != s.Except
		copied := kept && (s.UseDefaults || !s.MapsColumns())
		for _, a := range s.Assignments {
			if strings.EqualFold(a.Column.Name, name) {
				from, err := mapping.ParseColumnName(a.Expression)
				copied = err == nil && from.Matches(name)
			}
		}
		if !copied {
			return false
		}
	}
	return true
}

// carries reports whether a parent's every delete, or update, arrives with the columns that its children refer to.
func carries(s mapping.Shape, parent change.TableName, keys []change.ForeignKey, op change.Op) bool {
	tests := func(f mapping.Filter) bool { return f.Raise == 0 && !f.Exempt.Has(op) }
	return !s.Ignored.Has(op) && s.Becomes(op) == op && !slices.ContainsFunc(s.Filters, tests) &&
		!slices.ContainsFunc(keys, func(k change.ForeignKey) bool { return k.Parent == parent && !copiesByName(s, k.ParentColumns) })
}

// planCascades leaves a table's cascades to its other targets, unless this one can carry them.
func (l *Leg) planCascades() {
	for _, op := range []change.Op{change.OpUpdate, change.OpDelete} {
		l.cascades = l.cascades.With(op, carries(l.shape, l.sourceName(), l.source.Cascades, op))
	}
	l.table.Cascades = slices.Clone(l.source.Cascades)
	for i := range l.table.Cascades {
		k := &l.table.Cascades[i]
		if k.Parent != l.sourceName() {
			continue
		}
		k.ParentColumns = slices.Clone(k.ParentColumns)
		for n, name := range k.ParentColumns {
			if at, err := expr.FindColumn(l.table, name, false); err == nil {
				k.ParentColumns[n] = l.table.Columns[at].Name
			}
		}
	}
}

// A cascadeWalk follows all that one kind of change to a table can set off.
type cascadeWalk struct {
	site    Site
	keys    []change.ForeignKey
	routes  func(change.TableName) []route
	root    change.TableName
	carried bool
	seen    map[cascadeStep]bool
}

type cascadeStep struct {
	key int
	op  change.Op
}

func checkCascades(table *change.Table, site Site, routes func(change.TableName) []route) error {
	if len(table.Cascades) == 0 {
		return nil
	}
	parents := routes(table.Name)
	if len(parents) == 0 { // mapping.LostCascade sees to that
		return nil
	}
	for _, op := range []change.Op{change.OpDelete, change.OpUpdate} {
		carried := slices.ContainsFunc(parents, func(r route) bool { return carries(r.Shape, table.Name, table.Cascades, op) })
		walk := cascadeWalk{site, table.Cascades, routes, table.Name, carried, map[cascadeStep]bool{}}
		if err := walk.from(table.Name, op, nil); err != nil {
			return err
		}
	}
	return nil
}

// onward returns the keys that act when a table's rows are deleted or updated. changed is nil if any column may be.
func (w *cascadeWalk) onward(parent change.TableName, op change.Op, changed []string) (keys []int) {
	for i, k := range w.keys {
		moves := changed == nil || slices.ContainsFunc(k.ParentColumns, func(c string) bool { return slices.Contains(changed, c) })
		if k.Parent == parent && (op == change.OpDelete && k.OnDelete != "" || op == change.OpUpdate && k.OnUpdate != "" && moves) {
			keys = append(keys, i)
		}
	}
	return keys
}

func (w *cascadeWalk) from(parent change.TableName, op change.Op, changed []string) error {
	for _, i := range w.onward(parent, op, changed) {
		if w.seen[cascadeStep{i, op}] {
			continue
		}
		w.seen[cascadeStep{i, op}] = true
		k, effect := w.keys[i], change.OpUpdate
		if op == change.OpDelete && k.OnDelete == change.Cascade {
			effect = change.OpDelete
		}
		for _, child := range w.routes(k.Child) {
			if why := w.obstacle(k, effect, child); why != "" {
				return fmt.Errorf("foreign key %s changes rows of table %s without the source's log showing it, and that cannot be done on the target, as %s. "+
					"Change the rule, or take the action off the foreign key so that the application makes those changes", k.Name, k.Child, why)
			}
		}
		if err := w.from(k.Child, effect, k.Columns); err != nil {
			return err
		}
	}
	return nil
}

// obstacle says why a cascade would miss a child's rows, or hit the wrong ones.
func (w *cascadeWalk) obstacle(k change.ForeignKey, effect change.Op, child route) string {
	columns, onward := k.Columns, w.onward(k.Child, effect, k.Columns)
	for _, i := range onward {
		columns = slices.Concat(columns, w.keys[i].ParentColumns)
	}
	switch {
	case child.Ignored.Has(effect) && !w.carried:
		return ""
	case !w.carried:
		return fmt.Sprintf("no rule passes on every such change to table %s as it is, with the columns that the key refers to", w.root)
	case child.Ignored.Has(effect):
		return "its rule ignores them, and that of table " + w.root.String() + " does not"
	case child.Becomes(effect) != effect || child.History():
		return "its rule keeps a history, or turns them into something else"
	case !copiesByName(child.Shape, columns):
		return "its rule renames, computes or leaves out one of the columns " + strings.Join(columns, ", ")
	case len(child.Filters) > 0 && len(onward) > 0:
		return "its rule filters rows through which the cascade goes on"
	case effect == change.OpUpdate && mentions(child.Shape, k.Columns):
		return "its rule has an expression that reads one of the columns " + strings.Join(k.Columns, ", ")
	case child.OnReload != mapping.ReloadTruncates && !child.Plain() && (child.merged || w.marksRows(child.Shape)):
		return "its target may hold other sources' rows too (if it does not, say so with ONRELOAD TRUNCATE)"
	}
	return ""
}

// mentions reports whether an expression may read one of the columns, other than to copy it.
// It goes by the text, as the child's definition may not have been met yet.
func mentions(s mapping.Shape, columns []string) bool {
	var texts []string
	for _, f := range s.Filters {
		texts = append(texts, f.Expression)
	}
	for _, a := range s.Assignments {
		if !slices.ContainsFunc(columns, func(c string) bool { return strings.EqualFold(a.Column.Name, c) }) {
			texts = append(texts, a.Expression)
		}
	}
	all := strings.ToLower(strings.ReplaceAll(strings.Join(texts, " "), `""`, `"`))
	return strings.Contains(all, "@range") || slices.ContainsFunc(columns, func(c string) bool { return strings.Contains(all, strings.ToLower(c)) })
}

// marksRows reports whether a rule has the signs of one among several that fill a table: a constant, a token or @RANGE.
func (w *cascadeWalk) marksRows(s mapping.Shape) bool {
	return slices.ContainsFunc(s.Filters, func(f mapping.Filter) bool { return strings.Contains(strings.ToLower(f.Expression), "@range") }) ||
		slices.ContainsFunc(s.Assignments, func(a mapping.Assignment) bool {
			p, err := w.site.compileValue(a.Expression, &change.Table{})
			return err == nil && p.Facts&^expr.FactTokens == 0
		})
}
