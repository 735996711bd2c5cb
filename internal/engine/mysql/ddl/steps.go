package ddl

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
)

// A Step is one ALTER TABLE for a target. Its fields are as in a change.Alteration.
type Step struct {
	Before, After *Table
	Was, Filled   map[string]string
	Removed       []change.Bounds
	// Clauses leave out foreign keys.
	Clauses []string
	Stale   bool
}

// steps says what the edit did, and what that meant for the rows.
func (e *edit) steps(stale bool) []Step {
	// A column that takes the present time is first added with that very time as its default.
	stamped, filled := e.t.clone(), map[string]string{}
	for i, origin := range e.origin {
		c, old := &stamped.columns[i], e.before.column(origin)
		switch {
		case c.Generated:
		case origin != "":
			stale = stale || !e.keepsValues(old, c)
		case c.NotNull || c.Default != nil || c.DefaultExpression != "":
			value, known := e.filling(c)
			if stale = stale || !known || !utf8.ValidString(value); !stale {
				filled[c.Name] = value
			}
			if !stale && c.formula == nil && c.DefaultExpression != "" {
				c.Default, c.DefaultExpression = &value, ""
			}
		}
	}
	if stale {
		return Between(e.before, e.t, e.was(), true)
	}
	stamped.partitioning = e.t.partitioning
	steps := Between(e.before, stamped, e.was(), false)
	for i := range steps {
		if steps[i].Was != nil {
			steps[i].Filled = filled
		}
	}
	if last := clauses(stamped, e.t, nil); last != nil {
		steps = append(steps, Step{Before: stamped, After: e.t, Clauses: last})
	}
	return steps
}

// keepsValues reports whether a column is sure to read as it did.
func (e *edit) keepsValues(old, c *column) bool {
	strict := e.strictFor(e.before) && e.strictFor(e.t)
	switch {
	case old.Generated, c.AutoIncrement && !old.AutoIncrement, !change.Widens(old.Column.Column, c.Column.Column):
		return false
	case c.NotNull && !old.NotNull && (!strict || c.Type.Kind == change.Instant): // a TIMESTAMP takes the present time
		return false
	case c.Type.Scale != old.Type.Scale && c.Type.Kind != change.Float: // a target that keeps it as text has too few zeros
		return false
	case c.Charset != old.Charset:
		return c.Charset == "utf8mb4" && (strict || !isLong(c.DataType) || strings.HasPrefix(old.Charset, "utf8"))
	case c.Type.Kind == change.Float:
		return c.Native == old.Native || !strings.Contains(c.Native, "(")
	case c.Type.Kind == change.Enum || c.Type.Kind == change.Set:
		return c.Equality == old.Equality || c.Equality == change.Equality{} // or labels may run together
	}
	return (c.DataType == "year") == (old.DataType == "year")
}

// filling returns what existing rows got in a new column.
func (e *edit) filling(c *column) (value string, known bool) {
	switch {
	case c.AutoIncrement:
		return "", false
	case c.Default != nil:
		value, known = *c.Default, true
	case c.formula != nil:
		value, known = e.evaluate(c)
	case c.DefaultExpression != "":
		at := e.Time.Time().UTC()
		if value, known = at.Format(time.DateTime), true; c.Type.Kind == change.DateTime {
			value, known = e.between(value, utc, e.Zone)
		}
		return value + fraction(fmt.Sprintf("%06d", at.Nanosecond()/1000), c.Type.Scale), known && (e.Exact || c.Type.Scale == 0)
	case c.Type.Kind == change.Enum:
		return c.Labels[0], true
	case c.Type.Kind == change.String || c.Type.Kind == change.Bytes || c.Type.Kind == change.Set:
		return e.constant(c, literal{form: textual})
	case c.DataType == "year":
		return "0", true
	default:
		value, known = e.constant(c, literal{form: numeric, text: "0"})
	}
	// A load takes a zero date through the target's rules, and only if a row has it.
	return value, known && !strings.HasPrefix(value, "0000-00-00") && (c.Type.Kind != change.JSON || c.HasDefault())
}

// evaluate knows a lone constant, which is how MySQL gives a TEXT or a JSON a default.
func (e *edit) evaluate(c *column) (string, bool) {
	l, plain := e.plainly(c.formula)
	if f := c.formula; len(f) == 3 && f[0].Is("JSON_ARRAY", "JSON_OBJECT") && f[0].Class == statement.Word {
		l, plain = literal{form: textual, text: map[bool]string{true: "[]", false: "{}"}[f[0].Is("JSON_ARRAY")]}, true
	}
	if c.DataType == "json" { // it would be stored parsed
		return l.text, plain && l.form == textual && (l.text == "[]" || l.text == "{}")
	}
	value, known := e.constant(c, l)
	return value, plain && known && c.Type.Kind != change.Instant
}

// Between returns the steps from one definition of a table to another. Partitioning is
// changed by itself: what was there goes first, and what is new comes last.
func Between(before, after *Table, was map[string]string, stale bool) (steps []Step) {
	was = maps.Collect(maps.All(was))
	from, to := before.clone(), after.clone()
	repartitions := !samePartitioning(before, after, was)
	middle := clauses(before, after, was)
	if repartitions && before.partitioning != nil && (after.partitioning == nil || middle != nil) {
		from.partitioning = nil
		steps = append(steps, Step{Before: before, After: from, Clauses: []string{"REMOVE PARTITIONING"}, Stale: stale})
	}
	if repartitions {
		to.partitioning = from.partitioning
	}
	steps = append(steps, Step{Before: from, After: to, Was: was, Clauses: middle, Stale: stale})
	if repartitions && after.partitioning != nil {
		steps = append(steps, Step{Before: to, After: after, Clauses: []string{after.partitioning.sql()}, Stale: stale})
	}
	return steps
}

// samePartitioning overlooks spelling, in which the server's text differs from a statement's.
func samePartitioning(before, after *Table, was map[string]string) bool {
	a, b := before.partitioning, after.partitioning
	if a == nil || b == nil {
		return a == b
	}
	return a.method == b.method && a.count == b.count && a.by.like(b.by, was) && a.subdivided.like(b.subdivided, was) &&
		slices.EqualFunc(a.parts, b.parts, func(x, y partition) bool { return x.name == y.name && x.values.like(y.values, nil) })
}
