package capture

import (
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

func retyped(was, now *column) bool {
	return was.TypeOID != now.TypeOID || was.Modifier != now.Modifier
}

func widened(was, now *column) bool { return change.Widens(was.Describe(), now.Describe()) }

// reworded is false for an expression that only prints differently, as after a rename.
func reworded(was, now *column) bool {
	return was.ExpressionOID != now.ExpressionOID && was.Expression != now.Expression
}

// converted says that a column's values must pass through text, which its default may not survive.
func converted(was, now *column) bool {
	return was.TypeOID != now.TypeOID && (!widened(was, now) || was.Builtin == "" || now.Builtin == "")
}

// alterColumns names the root for what its partitions share with it, and each member for the rest.
func (d *differ) alterColumns() {
	root := d.pairs[0]
	d.each(d.dropFillings)
	d.dropColumns(root)
	d.renameColumns(root)
	d.each(d.alterSequences)
	for i := range root.now.Columns {
		now := &root.now.Columns[i]
		if was := root.was.column(now.Number); was == nil && !d.byParent(now) {
			d.addColumn(now)
		} else if was != nil && !d.byParent(now) {
			d.retypeColumn(was, now)
		}
	}
	d.each(func(p pair) {
		for i := range p.now.Columns {
			d.alterColumn(p, &p.now.Columns[i])
		}
	})
}

// byParent reports whether a change to one of the root's columns comes with that of a table it inherits from.
func (d *differ) byParent(c *column) bool {
	return c.Inherited && d.comesFromParent(d.after.root, item{Inherited: true})
}

func (d *differ) dropFillings(p pair) {
	for i := range p.was.Columns {
		was := &p.was.Columns[i]
		now := p.now.column(was.Number)
		switch {
		case now == nil:
		case was.Identity != "" && !keepsIdentity(p, was):
			d.may("end of the identity of "+p.now.sql()+"."+was.Ident, "ALTER TABLE %s ALTER %s DROP IDENTITY IF EXISTS", p.now.sql(), was.Ident)
		case was.defaultExpression() != "" && (now.Expression == "" || converted(was, now)):
			d.must("ALTER TABLE ONLY %s ALTER %s DROP DEFAULT", p.now.sql(), was.Ident)
		case was.Generated && !now.Generated && !p.now.isPartition() && !d.byParent(now):
			d.must("ALTER TABLE %s ALTER %s DROP EXPRESSION", p.now.sql(), was.Ident)
		}
	}
}

func keepsIdentity(p pair, was *column) bool {
	own := find(p.was.Items, func(i item) bool { return i.Kind == kindIdentity && i.Columns[0] == was.Number })
	return own != nil && counterpart(*own, p.now) != nil
}

// dropColumns takes the generated ones first, which may depend on the others.
func (d *differ) dropColumns(root pair) {
	for _, generated := range []bool{true, false} {
		for _, c := range root.was.Columns {
			if c.Generated == generated && root.now.column(c.Number) == nil && !d.byParent(&c) {
				d.must("ALTER TABLE %s DROP COLUMN %s", root.now.sql(), c.Ident)
			}
		}
	}
}

// renameColumns goes through other names where one column takes that of another.
func (d *differ) renameColumns(root pair) {
	var last script
	for _, now := range root.now.Columns {
		was := root.was.column(now.Number)
		if was == nil || was.Name == now.Name || d.byParent(&now) {
			continue
		}
		const rename = "ALTER TABLE %s RENAME COLUMN %s TO %s"
		if slices.ContainsFunc(root.was.Columns, func(c column) bool { return c.Name == now.Name && root.now.column(c.Number) != nil }) {
			aside := fmt.Sprint("strait_renamed_", now.Number)
			d.must(rename, root.now.sql(), was.Ident, aside)
			last.must(rename, root.now.sql(), aside, now.Ident)
		} else {
			d.must(rename, root.now.sql(), was.Ident, now.Ident)
		}
	}
	d.script = append(d.script, last...)
}

// alterSequences is for those that a table owns. They follow it to another schema by themselves.
func (d *differ) alterSequences(p pair) {
	for _, was := range p.was.Items {
		if !was.isSequence() {
			continue
		}
		switch now := counterpart(was, p.now); {
		case now != nil && now.Name != was.Name:
			d.may("new name of sequence "+was.sql(p.now), "ALTER SEQUENCE IF EXISTS %s RENAME TO %s", was.sql(p.now), now.Ident)
		case now != nil || was.Kind == kindIdentity || p.now.column(was.Columns[0]) == nil:
		case slices.ContainsFunc(p.now.Needs, func(o object) bool { return o.OID == was.OID && o.Kind == "sequence" }):
			d.may(was.label(p.now), "ALTER SEQUENCE %s OWNED BY NONE", was.sql(p.now))
		default:
			d.may("removal of sequence "+was.sql(p.now), "DROP SEQUENCE IF EXISTS %s", was.sql(p.now))
		}
	}
}

// filling returns the value that a new column of the root has in older rows, or nil.
func (d *differ) filling(c *column) *string {
	for _, p := range d.pairs {
		if own := find(p.now.Columns, func(o column) bool { return o.Name == c.Name }); own != nil && own.Missing != nil {
			return own.Missing
		}
	}
	return nil
}

// addColumn leaves the column with the default that old rows got, for alterColumn to replace.
func (d *differ) addColumn(c *column) {
	filling := ""
	if value := d.filling(c); value != nil {
		filling = pgdb.Literal(*value)
	} else if d.stale && c.NotNull { // which spares the rows until they are loaded again
		filling = c.defaultExpression()
	}
	d.must("ALTER TABLE %s ADD COLUMN %s", d.after.root.sql(), c.definition(filling))
}

func (d *differ) retypeColumn(was, now *column) {
	alter := "ALTER TABLE " + d.after.root.sql() + " ALTER " + now.Ident
	switch {
	case converted(was, now) && !now.Generated:
		// A value that the new type refuses is no matter, since the table is stale or empty.
		d.must("%s TYPE %s%s USING %s::text::%s", alter, now.Declared, now.Collate, now.Ident, now.Plain)
	case retyped(was, now) || was.Collation != now.Collation:
		d.must("%s TYPE %s%s", alter, now.Declared, now.Collate)
	}
	if was.Generated && now.Generated && reworded(was, now) && !retyped(was, now) {
		d.must("%s SET EXPRESSION AS (%s)", alter, now.Expression)
	}
}

// alterColumn does what each member has of its own. Every step is harmless if the parent's has done it.
func (d *differ) alterColumn(p pair, now *column) {
	alter := "ALTER TABLE " + p.now.sql() + " ALTER " + now.Ident
	was := p.was.column(now.Number)
	isNew := was == nil
	if isNew {
		was = new(*now)
		if was.Comment = ""; p.now.isPartition() {
			if above := find(d.after.root.Columns, func(c column) bool { return c.Name == now.Name }); above != nil {
				was.NotNull = above.NotNull
			}
		}
	}
	switch {
	case isNew && now.Expression == "" && now.Identity == "" && d.filling(now) != nil:
		d.must("ALTER TABLE ONLY %s ALTER %s DROP DEFAULT", p.now.sql(), now.Ident)
	case isNew || reworded(was, now) || converted(was, now) || was.Generated:
		d.setDefault(p.now, now)
	}
	switch {
	case now.NotNull && !was.NotNull:
		d.must("%s SET NOT NULL", alter)
	case was.NotNull && !now.NotNull:
		d.must("%s DROP NOT NULL", alter)
	}
	switch what := "identity of " + p.now.sql() + "." + now.Ident; {
	case isNew || now.Identity == "":
	case was.Identity == "" || !keepsIdentity(p, was):
		d.may(what, "%s ADD %s", alter, now.identity())
	case was.Identity != now.Identity || !slices.Equal(was.Counter.options(), now.Counter.options()):
		d.may(what, "%s SET %s SET %s", alter, now.generated(), strings.Join(now.Counter.options(), " SET "))
	}
	if was.Comment != now.Comment {
		d.comment("COLUMN "+p.now.sql()+"."+now.Ident, now.Comment)
	}
}
