package capture

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/postgres/dialect"
	"strait/internal/neutral"
)

// outline has the root's defaults, indexes and foreign keys, and the names of all else.
func (f *family) outline(at positions) change.Outline {
	root := f.root
	o := change.Outline{Name: root.name()}
	var tables []*change.Table
	for _, d := range f.leaves() {
		tables = append(tables, define(descriptions{}, d, 0, f.charset).Definition)
	}
	sharing := tables
	if len(tables) == 0 {
		sharing = []*change.Table{define(descriptions{}, root, 0, f.charset).Definition}
	}
	var defaults []string
	leaveOut := func(when bool, what string) {
		if when {
			o.LeftOut = append(o.LeftOut, what)
		}
	}
	for _, own := range root.Columns {
		leaveOut(own.Generated, "generated column "+own.Name)
		leaveOut(own.Domain, "domain "+own.Declared+" of column "+own.Name)
		if c, carried := sharedColumn(sharing, own.Name); carried {
			if !fill(&c, own, at) {
				defaults = append(defaults, "default of column "+c.Name)
			}
			o.Columns = append(o.Columns, c)
		}
	}
	for _, i := range root.Items {
		switch names := root.carried(i.Columns); {
		case i.Kind == kindForeign:
			key, plain := f.foreignKey(i)
			if leaveOut(!plain, "foreign key "+i.Name); plain {
				o.ForeignKeys = append(o.ForeignKeys, key)
			}
		case i.Index == 0 || i.Invalid:
			leaveOut(i.Kind == kindCheck, "check "+i.Name)
		case !i.Plain || names == nil:
			leaveOut(true, "index "+i.Name)
		case i.Kind == kindPrimary && !i.Deferrable:
			o.PrimaryKey = names
		default: // a deferrable key passes through duplicates, which other engines would refuse at once
			o.Indexes = append(o.Indexes, change.Index{Name: i.Name, Columns: names, Unique: i.Unique && !i.Deferrable})
			leaveOut(i.Deferrable, "uniqueness of deferrable key "+i.Name)
		}
	}
	for _, parent := range root.Parents {
		if d := f.others[parent]; d != nil {
			leaveOut(true, "inheritance from "+d.sql())
		}
	}
	leaveOut(!root.isLeaf(), "partitions, with their own indexes and constraints")
	leaveOut(root.Comment != "" || slices.ContainsFunc(root.Columns, func(c column) bool { return c.Comment != "" }), "comments")
	slices.Sort(o.LeftOut)
	o.LeftOut = append(o.LeftOut, defaults...)
	for _, t := range tables {
		indexKey(&o, t)
	}
	return o
}

var (
	actions       = map[string]change.Action{"c": change.Cascade, "n": change.SetNull, "d": change.SetDefault}
	unusualAction = regexp.MustCompile(`ON DELETE SET \w+ \(|[(,] ?PERIOD `)
)

// foreignKey reports whether every engine can express one of the root's.
func (f *family) foreignKey(i item) (key change.ForeignKey, plain bool) {
	parent := f.table(i.Parent)
	key = change.ForeignKey{
		Name: i.Name, Child: f.root.name(), Columns: f.root.carried(i.Columns), Parent: parent.name(), ParentColumns: parent.carried(i.ParentColumns),
		OnUpdate: actions[i.OnUpdate], OnDelete: actions[i.OnDelete],
	}
	return key, !parent.isPartition() && key.Columns != nil && key.ParentColumns != nil && !unusualAction.MatchString(i.Definition)
}

// sharedColumn returns a column that holds the values of every partition's.
func sharedColumn(tables []*change.Table, name string) (c change.OutlineColumn, carried bool) {
	for _, t := range tables {
		if i := slices.IndexFunc(t.Columns, func(c change.Column) bool { return c.Name == name }); i >= 0 {
			notNull := t.Columns[i].NotNull && (c.NotNull || !carried)
			c.Column, carried = t.Columns[i], true
			c.NotNull, c.Detail = notNull, change.Detail{}
		}
	}
	return c, carried
}

// indexKey makes sure that an index finds a table's rows. A key that only a partition
// has is unique only there.
func indexKey(o *change.Outline, t *change.Table) {
	key := t.KeyNames()
	serves := func(columns []string) bool {
		return len(columns) >= len(key) && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(columns[:len(key)], name) })
	}
	if !serves(o.PrimaryKey) && !slices.ContainsFunc(o.Indexes, func(index change.Index) bool { return serves(index.Columns) }) {
		o.Indexes = append(o.Indexes, change.Index{Name: t.Name.Name + "_key", Columns: key})
	}
}

// These read expressions as the server prints them.
var (
	constant    = regexp.MustCompile(`(?s)^\(?('(?:[^']|'')*'|[0-9.]+|true|false|NULL)\)?(?:::(?:"(?:[^"]|"")*"|[\w .\[\]])+)?$`)
	presentTime = regexp.MustCompile(`^(?:(?:now|(?:transaction|statement|clock)_timestamp)\(\)|(?:CURRENT_TIMESTAMP|LOCALTIMESTAMP)(?:\(\d\))?)$`)
)

// fill reports whether the outline can express what a column gets when an insert leaves it out.
func fill(c *change.OutlineColumn, f column, at positions) bool {
	switch kind := c.Type.Kind; {
	case f.Counter != nil:
		if kind == change.Integer && f.Counter.Increment > 0 {
			c.NextValue = f.Counter.nextValue(at)
		}
		return c.NextValue != ""
	case presentTime.MatchString(f.Expression):
		c.DefaultNow = kind == change.DateTime || kind == change.Instant
		return c.DefaultNow
	}
	parts := constant.FindStringSubmatch(f.Expression)
	if parts == nil || parts[1] == "NULL" {
		return parts != nil || f.Expression == ""
	}
	c.Default = neutralLiteral(c.Column, parts[1])
	return c.Default != nil
}

// neutralLiteral takes a constant as the server prints it.
func neutralLiteral(c change.Column, text string) *string {
	switch {
	case text == "true" || text == "false":
		text = text[:1]
	case text[0] == '\'':
		text = strings.ReplaceAll(text[1:len(text)-1], "''", "'")
	}
	return neutralConstant(c, []byte(text))
}

// neutralConstant returns nil for a constant that is not written as the column's values
// are, as one of another type may not be.
func neutralConstant(c change.Column, value []byte) *string {
	read, err := dialect.Dialect{}.ToNeutral(c)
	if read != nil && err == nil {
		value, err = read(nil, value)
	}
	if fitting, _ := neutral.Fit(change.Column{Type: change.Type{Kind: change.String}}, c); fitting.Convert != nil && c.Type.Kind != change.Interval && err == nil {
		value, err = fitting.Convert(nil, value)
	}
	if err != nil || !utf8.Valid(value) { // a blueprint is JSON
		return nil
	}
	return new(string(value))
}

func (c *counter) nextValue(at positions) string {
	last, called, _ := strings.Cut(at[c.Name], ", ")
	next, known := new(big.Int).SetString(last, 10)
	if !known {
		return big.NewInt(c.Start).String()
	}
	if called != "false" {
		next.Add(next, big.NewInt(c.Increment))
	}
	return next.String()
}
