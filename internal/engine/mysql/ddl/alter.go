package ddl

import (
	"cmp"
	"slices"
	"strings"

	"strait/internal/engine/mysql/binlog/statement"
)

// An edit is an ALTER TABLE under way. Its clauses name columns as the table had them before,
// apart from the keys that they add and the places that they give.
type edit struct {
	*parser
	before, t *Table
	// origin has, for each of t's columns, its name before. A new column has none.
	origin    []string
	specs     []columnSpec
	defaults  map[string]literal
	adds      additions
	options   tableOptions
	converted *choice
	// droppedKeys says that a clause so far has dropped a key or a constraint.
	droppedKeys bool
}

// Alter returns what the command does to a table, apart from renaming it.
func (c *Command) Alter(before *Table) ([]Step, error) {
	e := &edit{parser: c.parser(), before: before, t: before.clone(), defaults: map[string]literal{}}
	for _, col := range before.columns {
		e.origin = append(e.origin, col.Name)
	}
	switch {
	case c.droppedIndex != "":
		e.dropIndex(c.droppedIndex, c.ifExists)
	case c.createdIndex != nil:
		e.createIndex(c)
	}
	for e.more() {
		if step := e.alterPartitions(before); step != nil {
			if e.more() {
				e.stumble()
			}
			step.Stale = step.Stale || c.ignores
			return []Step{*step}, e.err
		}
		e.clause()
	}
	if e.err == nil {
		e.finish()
	}
	if e.err != nil {
		return nil, e.err
	}
	return e.steps(c.ignores), nil
}

func (e *edit) createIndex(c *Command) {
	x := *c.createdIndex
	if e.indexBody(&x); x.kind == "VECTOR" {
		e.fail("it makes a vector index")
	}
	if c.Replaces {
		e.dropIndex(x.name, true)
	}
	if !c.IfNew || e.before.index(x.name) == nil {
		e.adds.indexes = append(e.adds.indexes, x)
	}
}

func (e *edit) clause() {
	switch {
	case e.accept(","), e.accept("FORCE"), e.accept("ENABLE", "KEYS"), e.accept("DISABLE", "KEYS"), e.tableOption(&e.options):
	case e.accept("WITH", "VALIDATION"), e.accept("WITHOUT", "VALIDATION"):
	case e.acceptAny("ALGORITHM", "LOCK"):
		e.setting()
	case e.accept("ORDER", "BY"):
		e.until("PARTITION", "REMOVE")
	case e.accept("ADD"):
		e.addClause()
	case e.accept("DROP"):
		e.dropClause()
	case e.is("CHANGE", "MODIFY"):
		e.changeClause()
	case e.accept("ALTER"):
		e.alterClause()
	case e.accept("RENAME"):
		e.renameClause()
	case e.accept("CONVERT", "TO"):
		for e.converted = new(choice); e.choose(e.converted); {
			continue
		}
	case e.accept("REMOVE", "PARTITIONING"):
		e.t.partitioning = nil
	case e.accept("PARTITION", "BY"):
		e.t.partitioning = e.partitioning()
	default:
		e.stumble()
	}
}

func (e *edit) addClause() {
	if e.atConstraint() {
		// The server then has rules of its own for what exists.
		if e.droppedKeys && slices.ContainsFunc(e.rest[:min(len(e.rest), 6)], func(t statement.Token) bool { return t.Is("IF") }) {
			e.fail("it both drops a key and adds one IF NOT EXISTS")
		}
		e.constraint(e.before, &e.adds)
		return
	}
	e.accept("COLUMN")
	ifNew := e.accept("IF", "NOT", "EXISTS")
	one := func() {
		if e.atConstraint() {
			e.constraint(e.before, &e.adds)
		} else {
			e.column("", ifNew && e.before.column(e.peek(0).Text) != nil)
		}
	}
	if e.is("(") {
		e.list(one)
	} else {
		one()
	}
}

// column reads one with its place, and keeps it unless it is to be skipped.
func (e *edit) column(was string, skip bool) {
	adds := &e.adds
	if skip {
		adds = new(additions)
	}
	s := e.columnSpec(e.t.name, adds)
	if s.was, s.first = was, e.accept("FIRST"); e.accept("AFTER") {
		s.after = e.name()
	}
	switch {
	case skip && adds.indexes != nil:
		e.fail("a column that is passed over has a key")
	case len(e.specs) >= mostColumns:
		e.fail("it has more than %d columns", mostColumns)
	case !skip:
		e.specs = append(e.specs, s)
	}
}

// place finds a column by its name before, and returns -1 for one that is absent.
func (e *edit) place(name string, mayLack bool) int {
	at := slices.IndexFunc(e.origin, func(origin string) bool { return strings.EqualFold(origin, name) })
	if at < 0 && !mayLack {
		e.fail("it names a column %s, which Strait did not know of", name)
	}
	return at
}

// existing reads a column's name, after the words that may come before it.
func (e *edit) existing() int {
	e.accept("COLUMN")
	mayLack := e.accept("IF", "EXISTS")
	return e.place(e.name(), mayLack)
}

func (e *edit) changeClause() {
	renames := e.keyword() == "CHANGE"
	e.accept("COLUMN")
	mayLack, name := e.accept("IF", "EXISTS"), e.peek(0).Text
	if renames {
		e.name()
	}
	e.column(name, e.place(name, mayLack) < 0)
}

func (e *edit) dropIndex(name string, mayLack bool) {
	if e.droppedKeys = true; e.t.index(name) == nil && !mayLack {
		e.fail("it drops an index %s, which Strait did not know of", name)
	}
	e.t.indexes = slices.DeleteFunc(e.t.indexes, func(x index) bool { return strings.EqualFold(x.name, name) })
}

func (e *edit) dropClause() {
	switch {
	case e.accept("PRIMARY", "KEY"):
		e.dropIndex(primary, false)
	case e.acceptAny("INDEX", "KEY"):
		mayLack := e.accept("IF", "EXISTS")
		e.dropIndex(e.name(), mayLack)
	case e.is("FOREIGN", "CHECK", "CONSTRAINT"):
		e.dropConstraint()
	default:
		if at := e.existing(); at >= 0 {
			e.t.columns, e.origin = slices.Delete(e.t.columns, at, at+1), slices.Delete(e.origin, at, at+1)
		}
		e.acceptAny("RESTRICT", "CASCADE")
	}
}

func (e *edit) dropConstraint() {
	what := e.keyword()
	e.accept("KEY")
	mayLack := e.accept("IF", "EXISTS")
	name := e.name()
	switch x := e.t.index(name); {
	case what != "FOREIGN" && e.t.check(name) != nil:
		e.t.checks = slices.DeleteFunc(e.t.checks, func(c check) bool { return strings.EqualFold(c.name, name) })
	case what != "CHECK" && e.t.foreignKey(name) != nil:
		e.t.foreignKeys = slices.DeleteFunc(e.t.foreignKeys, func(k foreignKey) bool { return strings.EqualFold(k.name, name) })
	case what == "CONSTRAINT" && x != nil && (x.kind == unique || x.kind == primary):
		e.dropIndex(name, false)
	case !mayLack:
		e.fail("it drops a constraint %s, which Strait did not know of", name)
	}
	e.droppedKeys = true
}

func (e *edit) existingIndex() *index {
	mayLack := e.accept("IF", "EXISTS")
	name := e.name()
	x := e.t.index(name)
	if x == nil && !mayLack {
		e.fail("it names an index %s, which Strait did not know of", name)
	}
	return cmp.Or(x, new(index))
}

func (e *edit) alterClause() {
	switch {
	case e.acceptAny("INDEX", "KEY"):
		e.indexOptions(e.existingIndex())
	case e.acceptAny("CHECK", "CONSTRAINT"):
		if c := e.t.check(e.name()); c != nil {
			c.unenforced = e.accept("NOT")
			e.expect("ENFORCED")
		} else {
			e.fail("it names a check that Strait did not know of")
		}
	default:
		c, origin := new(column), ""
		if at := e.existing(); at >= 0 {
			c, origin = &e.t.columns[at], e.origin[at]
		}
		switch {
		case e.accept("SET", "DEFAULT"):
			e.defaults[origin] = e.newDefault(c)
		case e.accept("DROP", "DEFAULT"):
			e.defaults[origin] = literal{}
		case e.accept("SET", "VISIBLE"):
			c.invisible = false
		default:
			e.expect("SET", "INVISIBLE")
			c.invisible = true
		}
	}
}

// newDefault reads that of SET DEFAULT, where MySQL too makes nothing of parentheses around a constant.
func (e *edit) newDefault(c *column) literal {
	l := e.defaultValue()
	if plain, ok := e.plainly(l.formula); ok && plain.form != present {
		l = plain
	}
	if c.Generated {
		e.fail("it gives the generated column %s a default", c.Name)
	}
	return l
}

func (e *edit) renameClause() {
	switch {
	case e.is("COLUMN"):
		at := e.existing()
		e.expect("TO")
		if name := e.name(); at >= 0 {
			e.t.columns[at].Name = name
		}
	case e.acceptAny("INDEX", "KEY"):
		x := e.existingIndex()
		e.expect("TO")
		if x.name, x.implicit = e.name(), false; e.before.index(x.name) != nil {
			e.fail("an index takes the name of another")
		}
	default:
		e.acceptAny("TO", "AS", "=")
		e.tableName("")
	}
}
