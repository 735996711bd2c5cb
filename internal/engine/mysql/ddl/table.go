// Package ddl works out what a logged statement did to a table's definition, since the catalog
// has moved on by the time that the log is read.
//
// The server has accepted each statement, so little here checks that it is valid. Whatever is not
// known for certain is an error, after which the caller must get the definition from the catalog.
// An error never quotes a statement's strings.
package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// A Table is a definition. Nothing modifies one that has been returned.
type Table struct {
	server      *Server
	name        change.TableName
	columns     []column
	indexes     []index
	foreignKeys []foreignKey
	checks      []check
	engine      string
	collation   string
	// options are the others, by their names in upper case, as SQL.
	options      map[string]string
	partitioning *partitioning
}

// A column's Default is exact, and in its neutral form.
type column struct {
	mydb.Column
	// generation is set for a Generated column, and formula for a DefaultExpression other than the present time.
	generation, formula expression
	check               expression // MariaDB's
	stored, invisible   bool
	srid, comment       string
}

type index struct {
	name string
	kind string // PRIMARY, UNIQUE, FULLTEXT, SPATIAL, or none
	// implicit says that the server made it for a foreign key, and drops it when another can serve.
	implicit, invisible      bool
	parts                    []indexPart
	using, parser, commented string
}

type indexPart struct {
	mydb.IndexPart
	expression expression
	descending bool
}

type foreignKey struct {
	name                   string
	columns, parentColumns []string
	parent                 change.TableName
	onDelete, onUpdate     string
}

type check struct {
	name       string
	condition  expression
	unenforced bool
}

const (
	primary = "PRIMARY"
	unique  = "UNIQUE"
	innoDB  = "InnoDB"
)

func (t *Table) clone() *Table {
	c := *t
	c.columns, c.indexes, c.foreignKeys, c.checks = slices.Clone(t.columns), slices.Clone(t.indexes), slices.Clone(t.foreignKeys), slices.Clone(t.checks)
	c.options = maps.Clone(t.options)
	return &c
}

func (t *Table) column(name string) *column {
	return findNamed(t.columns, name, func(c *column) string { return c.Name })
}

func (t *Table) index(name string) *index {
	return findNamed(t.indexes, name, func(x *index) string { return x.name })
}

func (t *Table) foreignKey(name string) *foreignKey {
	return findNamed(t.foreignKeys, name, func(k *foreignKey) string { return k.name })
}

func (t *Table) check(name string) *check {
	return findNamed(t.checks, name, func(c *check) string { return c.name })
}

func findNamed[T any](all []T, name string, nameOf func(*T) string) *T {
	for i := range all {
		if strings.EqualFold(nameOf(&all[i]), name) {
			return &all[i]
		}
	}
	return nil
}

// Listing returns what mydb.FindTable would, without sizes.
func (t *Table) Listing() mydb.Table {
	listed := mydb.Table{
		Name: t.name, Kind: mydb.BaseTable, Engine: t.engine, Transactional: t.engine == innoDB,
		Partitioned: t.partitioning != nil, NextValue: t.options["AUTO_INCREMENT"],
	}
	if comment := t.options["COMMENT"]; comment != "" {
		listed.Comment, _ = mydb.Unquote(comment)
	}
	return listed
}

// Columns returns what mydb.Columns would, but each Default is exact and in its neutral form.
func (t *Table) Columns() []mydb.Column {
	columns := make([]mydb.Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = c.Column
	}
	return columns
}

// Indexes returns what mydb.Indexes would.
func (t *Table) Indexes() []mydb.Index {
	var indexes []mydb.Index
	for _, x := range t.indexes {
		listed := mydb.Index{Name: x.name, Unique: x.kind == primary || x.kind == unique, Method: "BTREE"}
		switch {
		case x.kind != "" && !listed.Unique:
			listed.Method = x.kind
		case t.engine == "MEMORY":
			listed.Method = cmp.Or(x.using, "HASH")
		case t.server.MariaDB && x.kind == unique && x.using == "HASH":
			listed.Method = x.using
		}
		for _, p := range x.parts {
			listed.Parts = append(listed.Parts, p.IndexPart)
		}
		indexes = append(indexes, listed)
	}
	rank := func(x mydb.Index) string {
		if x.Primary() {
			return ""
		}
		return x.Name
	}
	slices.SortFunc(indexes, func(a, b mydb.Index) int { return strings.Compare(rank(a), rank(b)) })
	return indexes
}

// Implicit names the indexes that the server made for foreign keys, which a table's text does not show.
func (t *Table) Implicit() (names []string) {
	for _, x := range t.indexes {
		if x.implicit {
			names = append(names, x.name)
		}
	}
	return names
}

// Renamed returns the table under another name. The constraints that are named after it follow.
func (t *Table) Renamed(to change.TableName) *Table {
	r := t.Following(t.name, to, nil).clone()
	follow := func(name *string, infix string) {
		if rest, ok := strings.CutPrefix(*name, t.name.Name+infix); ok {
			*name = to.Name + infix + rest
		}
	}
	for i := range r.foreignKeys {
		follow(&r.foreignKeys[i].name, "_ibfk_")
	}
	for i := range r.checks {
		if !t.server.MariaDB {
			follow(&r.checks[i].name, "_chk_")
		}
	}
	r.name = to
	return r
}

// Following returns the table once a parent has another name, or its columns have. Was is as in an Alteration.
func (t *Table) Following(parent, to change.TableName, was map[string]string) *Table {
	r := t.clone()
	for i := range r.foreignKeys {
		k := &r.foreignKeys[i]
		if t.server.Fold(k.parent) != t.server.Fold(parent) {
			continue
		}
		before := k.parentColumns
		k.parent, k.parentColumns = to, slices.Clone(before)
		for now, old := range was {
			if at := slices.IndexFunc(before, func(name string) bool { return strings.EqualFold(name, old) }); at >= 0 {
				k.parentColumns[at] = now
			}
		}
	}
	return r
}
