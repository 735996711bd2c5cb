package ddl

import (
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
)

// A columnSpec is a column as it was written. Its table's options, which come later, complete it.
type columnSpec struct {
	column
	typeSpec typeSpec
	value    literal
	// saysNull and saysDefault tell what was written from what was left out.
	saysNull, saysDefault bool
	// was is the column that a CHANGE or MODIFY replaces.
	was, after string
	first      bool
}

// additions are the keys and constraints of a statement, in its order, some without names yet.
type additions struct {
	indexes     []index
	foreignKeys []foreignKey
	checks      []check
}

func (p *parser) columnSpec(table change.TableName, adds *additions) columnSpec {
	var s columnSpec
	s.Name = p.name()
	if p.accept("SERIAL") {
		s.typeSpec = typeSpec{name: "bigint", unsigned: true}
		s.serial(adds)
	} else {
		s.typeSpec = p.typeSpec()
	}
	for p.typeAttribute(&s.typeSpec) || p.valueAttribute(&s) || p.keyAttribute(&s, table, adds) || p.otherAttribute(&s) {
		continue
	}
	return s
}

func (s *columnSpec) serial(adds *additions) {
	s.NotNull, s.AutoIncrement = true, true
	adds.indexes = append(adds.indexes, indexOn(unique, s.Name))
}

func (p *parser) valueAttribute(s *columnSpec) bool {
	switch {
	case p.accept("NOT", "NULL"):
		s.NotNull = true
	case p.accept("NULL"):
		s.NotNull, s.saysNull = false, true
	case p.accept("DEFAULT"):
		s.value, s.saysDefault = p.defaultValue(), true
	case p.accept("ON", "UPDATE"):
		if l, _ := p.literal(); l.form != present {
			p.stumble()
		}
		s.OnUpdate = true
	case p.accept("AUTO_INCREMENT"):
		s.NotNull, s.AutoIncrement = true, true
	case p.accept("GENERATED", "ALWAYS", "AS"), p.accept("AS"):
		s.Generated, s.generation = true, p.parenthesized()
	case p.accept("VIRTUAL"):
	case p.acceptAny("STORED", "PERSISTENT"):
		s.stored = true
	default:
		return false
	}
	return true
}

func (p *parser) keyAttribute(s *columnSpec, table change.TableName, adds *additions) bool {
	switch {
	case p.accept("SERIAL", "DEFAULT", "VALUE"):
		s.serial(adds)
	case p.accept("PRIMARY", "KEY"), p.accept("KEY"):
		adds.indexes = append(adds.indexes, indexOn(primary, s.Name))
	case p.accept("UNIQUE"):
		p.accept("KEY")
		adds.indexes = append(adds.indexes, indexOn(unique, s.Name))
	case p.is("CONSTRAINT", "CHECK", "REFERENCES"):
		name := p.constraintName()
		switch {
		case p.is("REFERENCES"):
			key := p.references(foreignKey{name: name, columns: []string{s.Name}}, table)
			if p.MariaDB || p.Release >= 90000 { // earlier ones pass over it
				adds.refer(key, name)
			}
		case p.MariaDB:
			s.check = p.checkSpec(name).condition
		default:
			adds.checks = append(adds.checks, p.checkSpec(name))
		}
	default:
		return false
	}
	return true
}

func (p *parser) otherAttribute(s *columnSpec) bool {
	switch {
	case p.accept("COMMENT"):
		s.comment = p.text()
	case p.is("VISIBLE", "INVISIBLE"):
		s.invisible = p.keyword() == "INVISIBLE"
	case p.accept("SRID"):
		s.srid = fmt.Sprint(p.number())
	case p.acceptAny("COLUMN_FORMAT", "STORAGE"): // only NDB heeds these
		p.take()
	default:
		return false
	}
	return true
}

// settle completes a column, in a table with a default collation.
func (p *parser) settle(s columnSpec, inherited string) column {
	c := s.column
	if s.typeSpec.name == "json" && p.MariaDB {
		if s.typeSpec.name, s.typeSpec.collation = "longtext", "utf8mb4_bin"; c.check == nil {
			c.check = validJSON(c.Name)
		}
	}
	p.settleType(&c, s.typeSpec, inherited)
	recognizeJSON(&c)
	if p.ImplicitTimestamps && c.Type.Kind == change.Instant && !s.saysNull {
		if c.NotNull = true; !s.saysDefault || s.value.form == noValue {
			p.fail("the default of column %s depends on explicit_defaults_for_timestamp", c.Name)
		}
	}
	p.setDefault(&c, s.value)
	return c
}

func validJSON(column string) expression {
	return expression{
		{Class: statement.Word, Text: "json_valid"}, {Class: statement.Symbol, Text: "("},
		{Class: statement.Name, Text: column}, {Class: statement.Symbol, Text: ")"},
	}
}

// recognizeJSON tells MariaDB's JSON, which is LONGTEXT with a check.
func recognizeJSON(c *column) {
	if e := c.check; c.DataType == "longtext" && len(e) == 4 && e[0].Is("json_valid") && e.namesColumn(2, c.Name) {
		c.Type, c.check = change.Type{Kind: change.JSON}, validJSON(c.Name)
	}
}
