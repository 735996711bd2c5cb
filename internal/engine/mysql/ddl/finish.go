package ddl

import (
	"slices"
	"strings"

	"strait/internal/change"
)

// finish applies the clauses that had to wait for the others.
func (e *edit) finish() {
	t := e.t
	if e.converted != nil {
		if e.options.choice != (choice{}) || e.specs != nil {
			e.fail("it converts the table and gives other character sets too")
		}
		e.options.choice = *e.converted
	}
	e.setOptions(t, e.options)
	for i, origin := range e.origin {
		if l, set := e.defaults[origin]; set {
			e.setDefault(&t.columns[i], l)
		}
		if e.converted != nil {
			e.convert(&t.columns[i], t.collation)
			recognizeJSON(&t.columns[i])
		}
	}
	e.placeColumns()
	if e.err != nil {
		return
	}
	e.followColumns()
	if t.engine != innoDB {
		t.foreignKeys = nil
	}
	e.add(t, e.adds)
	// Any ALTER TABLE may then make such a column take the present time.
	if at := slices.IndexFunc(t.columns, func(c column) bool { return c.Type.Kind == change.Instant }); e.ImplicitTimestamps && at >= 0 && !t.columns[at].HasDefault() {
		e.fail("the default of column %s depends on explicit_defaults_for_timestamp", t.columns[at].Name)
	}
	seen := map[string]bool{}
	for _, c := range t.columns {
		if seen[strings.ToLower(c.Name)] {
			e.fail("it adds a column %s, which Strait took the table to have", c.Name)
		}
		seen[strings.ToLower(c.Name)] = true
	}
}

func (e *edit) placeColumns() {
	t := e.t
	for _, s := range e.specs {
		if s.was == "" {
			continue
		}
		if at := e.place(s.was, false); at >= 0 {
			if _, set := e.defaults[e.origin[at]]; set {
				e.fail("it changes column %s twice", s.was)
			}
			t.columns[at] = e.settle(s, t.collation)
		}
	}
	for _, s := range e.specs {
		if e.err != nil || s.was != "" && !s.first && s.after == "" {
			continue
		}
		var c column
		var origin string
		if s.was == "" {
			c = e.settle(s, t.collation)
		} else {
			at := e.place(s.was, false)
			c, origin = t.columns[at], e.origin[at]
			t.columns, e.origin = slices.Delete(t.columns, at, at+1), slices.Delete(e.origin, at, at+1)
		}
		to := len(t.columns)
		if s.first {
			to = 0
		} else if s.after != "" {
			after := e.columnIn(t, s.after).Name
			to = slices.IndexFunc(t.columns, func(c column) bool { return c.Name == after }) + 1
		}
		t.columns, e.origin = slices.Insert(t.columns, to, c), slices.Insert(e.origin, to, origin)
	}
}

// followColumns takes the renamed and the dropped columns through all that was there to name them.
func (e *edit) followColumns() {
	t := e.t
	now, renamed := map[string]string{}, map[string]string{}
	for i, origin := range e.origin {
		if now[origin] = t.columns[i].Name; origin != "" && origin != now[origin] {
			renamed[origin] = now[origin]
		}
	}
	for i := range t.columns {
		c := &t.columns[i]
		if slices.ContainsFunc(e.specs, func(s columnSpec) bool { return s.Name == c.Name }) {
			continue
		}
		c.generation, c.check = e.follow(c.generation, renamed), e.follow(c.check, renamed)
		if c.formula = e.follow(c.formula, renamed); c.formula != nil {
			c.DefaultExpression = c.formula.String()
		}
	}
	e.followInIndexes(now, renamed)
	for i := range t.foreignKeys {
		k := &t.foreignKeys[i]
		k.columns = slices.Clone(k.columns)
		for at, name := range k.columns {
			if k.columns[at] = now[name]; k.columns[at] == "" {
				e.fail("it drops column %s of a foreign key", name)
			}
		}
	}
	t.foreignKeys = t.Following(t.name, t.name, e.was()).foreignKeys
	// The server refuses to drop a column that a check shares with others.
	for _, c := range e.before.columns {
		if now[c.Name] == "" {
			t.checks = slices.DeleteFunc(t.checks, func(k check) bool { return k.condition.mentions(c.Name) })
		}
	}
	for i := range t.checks {
		t.checks[i].condition = e.follow(t.checks[i].condition, renamed)
	}
	if g := t.partitioning; g != nil && g == e.before.partitioning && len(renamed) > 0 {
		t.partitioning = new(*g)
		t.partitioning.by, t.partitioning.subdivided = e.follow(g.by, renamed), e.follow(g.subdivided, renamed)
	}
}

func (e *edit) followInIndexes(now, renamed map[string]string) {
	var kept []index
	for _, x := range e.t.indexes {
		parts := x.parts
		x.parts = nil
		for _, part := range parts {
			// A new column that has a dropped one's name takes its place in a key.
			if c := e.t.column(part.Column); part.expression == nil && now[part.Column] == "" && c != nil {
				e.fail("a column takes the name of one that was dropped from index %s", x.name)
			}
			if part.expression != nil {
				part.expression = e.follow(part.expression, renamed)
			} else if part.Column = now[part.Column]; part.Column == "" {
				continue
			}
			x.parts = append(x.parts, part)
		}
		// MariaDB decides anew whether a key needs a hash.
		if e.MariaDB && x.kind == unique && e.t.engine != "MEMORY" && x.using == "HASH" {
			x.using = ""
		}
		if x.parts != nil {
			kept = append(kept, x)
		}
	}
	e.t.indexes = kept
}

// was is as in an Alteration.
func (e *edit) was() map[string]string {
	was := map[string]string{}
	for i, origin := range e.origin {
		name := e.t.columns[i].Name
		if old := e.before.column(name); origin != name && (origin != "" || old != nil && old.Name == name) {
			was[name] = origin
		}
	}
	return was
}
