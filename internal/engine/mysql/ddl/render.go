package ddl

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// Create returns the table in the form of SHOW CREATE TABLE.
func (t *Table) Create() mydb.Create {
	create := mydb.Create{Table: t.name, Head: "CREATE TABLE " + mydb.Ident(t.name.Name) + " "}
	for _, c := range t.columns {
		create.Items = append(create.Items, mydb.Ident(c.Name)+" "+t.columnSQL(&c))
	}
	// InnoDB orders a table's rows by the first key that it can.
	for _, kind := range []string{primary, unique, "", "SPATIAL", "FULLTEXT"} {
		for _, x := range t.indexes {
			if x.kind == kind {
				create.Items = append(create.Items, t.indexSQL(x))
			}
		}
	}
	for _, k := range slices.SortedFunc(slices.Values(t.foreignKeys), func(a, b foreignKey) int { return strings.Compare(a.name, b.name) }) {
		create.Items = append(create.Items, t.foreignKeySQL(k))
	}
	for _, c := range t.checks {
		create.Items = append(create.Items, c.sql())
	}
	create.Tail = " ENGINE=" + t.engine + " " + t.collationSQL()
	for _, name := range slices.Sorted(maps.Keys(t.options)) {
		create.Tail += " " + name + "=" + t.options[name]
	}
	if t.partitioning != nil {
		create.Tail += "\n" + t.partitioning.sql()
	}
	return create
}

func (t *Table) collationSQL() string {
	return "DEFAULT CHARSET=" + t.server.charsetOf[t.collation] + " COLLATE=" + t.collation
}

// when returns text if a condition holds.
func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// columnSQL is what follows the name. It inherits nothing from the table.
func (t *Table) columnSQL(c *column) string {
	sql := c.Native + when(c.Collation != "", " CHARACTER SET "+c.Charset+" COLLATE "+c.Collation)
	if c.Generated {
		sql += " GENERATED ALWAYS AS (" + c.generation.String() + ")" + when(c.stored, " STORED") + when(!c.stored, " VIRTUAL")
	}
	sql += when(c.NotNull, " NOT NULL") + when(!c.NotNull && c.Type.Kind == change.Instant && !c.Generated, " NULL") + when(c.srid != "", " SRID "+c.srid)
	switch {
	case c.Default != nil:
		sql += " DEFAULT " + defaultSQL(c)
	case c.formula != nil:
		sql += " DEFAULT (" + c.formula.String() + ")"
	case c.DefaultExpression != "":
		sql += " DEFAULT " + c.DefaultExpression
	}
	return sql + when(c.OnUpdate, " ON UPDATE "+presentTime(c)) + when(c.AutoIncrement, " AUTO_INCREMENT") + when(c.invisible, " INVISIBLE") +
		when(c.comment != "", " COMMENT "+mydb.Literal(c.comment)) + when(c.check != nil, " CHECK ("+c.check.String()+")")
}

func (t *Table) indexSQL(x index) string {
	parts := make([]string, len(x.parts))
	for i, part := range x.parts {
		if parts[i] = mydb.Ident(part.Column); part.expression != nil {
			parts[i] = "(" + part.expression.String() + ")"
		}
		parts[i] += when(part.Prefix > 0, "("+strconv.Itoa(part.Prefix)+")") + when(part.descending, " DESC")
	}
	return when(x.kind != "", x.kind+" ") + "KEY " + when(x.kind != primary, mydb.Ident(x.name)+" ") + "(" + strings.Join(parts, ",") + ")" +
		when(x.using != "", " USING "+x.using) + when(x.parser != "", " WITH PARSER "+mydb.Ident(x.parser)) +
		when(x.commented != "", " COMMENT "+mydb.Literal(x.commented)) + when(x.invisible, " "+t.invisibleSQL(true))
}

func (t *Table) invisibleSQL(invisible bool) string {
	if t.server.MariaDB {
		return when(!invisible, "NOT ") + "IGNORED"
	}
	return when(invisible, "IN") + "VISIBLE"
}

func (t *Table) foreignKeySQL(k foreignKey) string {
	return "CONSTRAINT " + mydb.Ident(k.name) + " FOREIGN KEY (" + joined(k.columns, mydb.Ident, ", ") + ") REFERENCES " +
		when(k.parent.Schema != t.name.Schema, mydb.Ident(k.parent.Schema)+".") + mydb.Ident(k.parent.Name) +
		" (" + joined(k.parentColumns, mydb.Ident, ", ") + ")" + when(k.onDelete != "", " ON DELETE "+k.onDelete) + when(k.onUpdate != "", " ON UPDATE "+k.onUpdate)
}

func (c check) sql() string {
	return "CONSTRAINT " + mydb.Ident(c.name) + " CHECK (" + c.condition.String() + ")" + when(c.unenforced, " NOT ENFORCED")
}
