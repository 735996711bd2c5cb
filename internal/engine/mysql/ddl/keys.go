package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

func indexOn(kind string, columns ...string) index {
	x := index{kind: kind}
	for _, name := range columns {
		x.parts = append(x.parts, indexPart{IndexPart: mydb.IndexPart{Column: name}})
	}
	return x
}

// atConstraint reports whether a key or a constraint comes next, and not a column.
func (p *parser) atConstraint() bool {
	return p.is("CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "KEY", "INDEX", "FULLTEXT", "SPATIAL")
}

func (p *parser) constraintName() string {
	if p.accept("CONSTRAINT") && !p.is("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "REFERENCES") {
		return p.name()
	}
	return ""
}

// constraint reads a key or a constraint, and adds it unless it is only wanted IF NOT EXISTS and t has it.
func (p *parser) constraint(t *Table, adds *additions) {
	ifNew := p.is("CONSTRAINT") && p.peek(1).Is("IF")
	var name string
	if ifNew {
		p.expect("CONSTRAINT", "IF", "NOT", "EXISTS")
		name = p.name()
	} else {
		name = p.constraintName()
	}
	switch {
	case p.is("CHECK"):
		if c := p.checkSpec(name); !ifNew || t.check(name) == nil {
			adds.checks = append(adds.checks, c)
		}
	case p.accept("FOREIGN", "KEY"):
		ifNew = p.accept("IF", "NOT", "EXISTS")
		indexName := name
		if !p.is("(") {
			indexName = cmp.Or(name, p.name())
		}
		if p.MariaDB {
			name = indexName
		}
		if key := p.references(foreignKey{name: name, columns: p.names()}, t.name); ifNew && name == "" {
			p.fail("a foreign key without a name is added IF NOT EXISTS")
		} else if !ifNew || t.foreignKey(name) == nil {
			adds.refer(key, indexName)
		}
	default:
		x := index{name: name}
		if p.is(primary, unique, "FULLTEXT", "SPATIAL") {
			x.kind = p.keyword()
		}
		p.acceptAny("KEY", "INDEX")
		ifNew = p.accept("IF", "NOT", "EXISTS")
		if !p.is("(", "USING") {
			x.name = p.name()
		}
		if p.indexBody(&x); p.err == nil && (!ifNew || t.index(cmp.Or(x.name, x.parts[0].Column)) == nil) {
			adds.indexes = append(adds.indexes, x)
		}
	}
}

// refer adds a foreign key, and the index that the server makes in case none can serve it.
func (a *additions) refer(key foreignKey, indexName string) {
	x := indexOn("", key.columns...)
	x.name, x.implicit = indexName, true
	a.foreignKeys, a.indexes = append(a.foreignKeys, key), append(a.indexes, x)
}

func (p *parser) checkSpec(name string) check {
	p.expect("CHECK")
	c := check{name: name, condition: p.parenthesized()}
	if c.unenforced = p.accept("NOT", "ENFORCED"); !c.unenforced {
		p.accept("ENFORCED")
	}
	return c
}

func (p *parser) references(key foreignKey, child change.TableName) foreignKey {
	p.expect("REFERENCES")
	key.parent, key.parentColumns = p.tableName(child.Schema), p.names()
	action := func() string {
		if p.is("SET", "NO") {
			return p.keyword() + " " + p.keyword()
		}
		return p.keyword()
	}
	for {
		switch {
		case p.accept("ON", "DELETE"):
			key.onDelete = action()
		case p.is("ON") && !p.peek(2).Is("CURRENT_TIMESTAMP", "NOW") && p.accept("ON", "UPDATE"):
			key.onUpdate = action()
		case p.accept("MATCH"):
			p.take()
		default:
			return key
		}
	}
}

// indexBody reads what follows an index's name.
func (p *parser) indexBody(x *index) {
	p.indexOptions(x)
	p.list(func() {
		var part indexPart
		if p.is("(") {
			part.expression = p.parenthesized()
		} else if part.Column = p.name(); p.accept("(") {
			part.Prefix = int(p.number())
			p.expect(")")
		}
		if part.descending = p.accept("DESC"); !part.descending {
			p.accept("ASC")
		}
		x.parts = append(x.parts, part)
	})
	if p.indexOptions(x); x.kind == primary {
		x.name = primary
	}
}

func (p *parser) indexOptions(x *index) {
	for {
		switch {
		case p.acceptAny("USING", "TYPE"):
			x.using = p.keyword()
		case p.accept("WITH", "PARSER"):
			x.parser = p.name()
		case p.accept("COMMENT"):
			x.commented = p.text()
		case p.accept("KEY_BLOCK_SIZE"):
			p.accept("=")
			p.number()
		case p.acceptAny("INVISIBLE", "IGNORED"):
			x.invisible = true
		case p.accept("VISIBLE"), p.accept("NOT", "IGNORED"):
			x.invisible = false
		default:
			return
		}
	}
}

// mostKeys is above what any server allows, and bounds the work of naming them.
const mostKeys = 1024

// add gives a table, whose columns are settled, its new keys and constraints.
func (p *parser) add(t *Table, adds additions) {
	if len(adds.indexes) > mostKeys || len(adds.checks) > 4*mostKeys {
		p.fail("it has more than %d keys or %d checks", mostKeys, 4*mostKeys)
		return
	}
	p.addIndexes(t, adds.indexes)
	for _, key := range adds.foreignKeys {
		if t.engine != innoDB { // the others keep only the index
			break
		}
		for i, name := range key.columns {
			key.columns[i] = p.columnIn(t, name).Name
		}
		if key.name == "" {
			key.name = nextName(t.name.Name+"_ibfk_", t.foreignKeys, func(k foreignKey) string { return k.name })
		}
		t.foreignKeys = append(t.foreignKeys, key)
	}
	for _, c := range adds.checks {
		if c.name == "" && !p.MariaDB {
			c.name = nextName(t.name.Name+"_chk_", t.checks, func(c check) string { return c.name })
		}
		for n := 1; c.name == ""; n++ {
			if name := fmt.Sprint("CONSTRAINT_", n); t.check(name) == nil {
				c.name = name
			}
		}
		t.checks = append(t.checks, c)
	}
}

// nextName follows the highest number among the names that have a prefix.
func nextName[T any](prefix string, all []T, nameOf func(T) string) string {
	highest := 0
	for _, one := range all {
		if digits, ok := strings.CutPrefix(nameOf(one), prefix); ok {
			n, _ := strconv.Atoi(digits)
			highest = max(highest, n)
		}
	}
	return fmt.Sprint(prefix, highest+1)
}

func (p *parser) columnIn(t *Table, name string) *column {
	c := t.column(name)
	if c == nil {
		p.fail("it names a column %s, which Strait did not know of", name)
		return new(column)
	}
	return c
}

func (p *parser) addIndexes(t *Table, added []index) {
	var kept []index
	for _, x := range slices.Concat(t.indexes, added) {
		x.parts = slices.Clone(x.parts)
		p.fit(t, &x)
		rival := slices.IndexFunc(kept, func(earlier index) bool { return earlier.serves(x) || x.serves(earlier) })
		if rival >= 0 && (!kept[rival].implicit || x.implicit && len(x.parts) < len(kept[rival].parts)) {
			continue
		} else if rival >= 0 {
			kept = slices.Delete(kept, rival, rival+1)
		}
		kept = append(kept, x)
	}
	t.indexes = nil
	for _, x := range kept {
		if x.kind == primary {
			x.name = primary
		} else if x.name == "" {
			x.name = t.freeName(cmp.Or(x.parts[0].Column, "functional_index"))
		}
		if t.index(x.name) != nil {
			p.fail("it adds an index %s, which Strait took the table to have", x.name)
		}
		t.indexes = append(t.indexes, x)
	}
}

func (t *Table) freeName(base string) string {
	name := base
	for n := 2; t.index(name) != nil || strings.EqualFold(name, primary); n++ {
		name = fmt.Sprint(base, "_", n)
	}
	return name
}

// serves reports whether x makes an implicit index needless.
func (x index) serves(other index) bool {
	return other.implicit && x.kind != "FULLTEXT" && x.kind != "SPATIAL" && len(other.parts) <= len(x.parts) &&
		slices.EqualFunc(other.parts, x.parts[:len(other.parts)], func(a, b indexPart) bool { return a.IndexPart == b.IndexPart })
}

// fit holds an index to its columns, as the server does.
func (p *parser) fit(t *Table, x *index) {
	longest, size := int64(1000), int64(0)
	if t.engine == innoDB || t.engine == "MEMORY" {
		longest = 3072
	}
	for i := range x.parts {
		part := &x.parts[i]
		if part.expression != nil {
			continue
		}
		c := p.columnIn(t, part.Column)
		if part.Column = c.Name; x.kind == primary {
			c.NotNull = true
		}
		if x.kind == "FULLTEXT" || !isLong(c.DataType) && (c.MaxBytes == 0 || part.Prefix >= c.Type.Size) {
			part.Prefix = 0
		}
		if part.Prefix > 0 {
			size += int64(part.Prefix) * max(p.charsets[c.Charset].widest, 1)
		} else if size += c.MaxBytes; isLong(c.DataType) {
			size += longest
		}
	}
	switch {
	case size <= longest || x.kind == "FULLTEXT":
	case p.MariaDB && x.kind == unique:
		x.using = "HASH"
	default:
		p.fail("the server may have shortened an index")
	}
}
