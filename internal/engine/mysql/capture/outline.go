package capture

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
)

var (
	presentTime = regexp.MustCompile(`(?i)^(current_timestamp|now)(\(\d?\))?$`)
	tableCheck  = regexp.MustCompile("^CONSTRAINT `(?:[^`]|``)+` CHECK ")
)

// outline describes the table for other engines.
func (d *drafter) outline() change.Outline {
	o := change.Outline{Name: d.Name}
	for _, c := range d.columns {
		d.outlineColumn(&o, c)
	}
	for _, x := range d.indexes {
		d.outlineIndex(&o, x)
	}
	for _, k := range d.foreignKeys {
		if d.carries(k.Columns) {
			o.ForeignKeys = append(o.ForeignKeys, k)
		} else {
			o.LeftOut = append(o.LeftOut, "foreign key "+k.Name)
		}
	}
	for _, item := range d.create.Items {
		if tableCheck.MatchString(item) {
			name, _ := mydb.Unquote(strings.TrimPrefix(item, "CONSTRAINT "))
			o.LeftOut = append(o.LeftOut, "check "+name)
		}
	}
	if d.Partitioned {
		o.LeftOut = append(o.LeftOut, "partitioning")
	}
	return o
}

func (d *drafter) outlineColumn(o *change.Outline, c mydb.Column) {
	if c.Generated {
		o.LeftOut = append(o.LeftOut, "generated column "+c.Name)
		return
	}
	column := change.OutlineColumn{Column: c.Column}
	value, constant := d.defaults[c.Name]
	switch {
	case c.AutoIncrement:
		column.NextValue = cmp.Or(d.NextValue, "1")
	case constant && utf8.ValidString(value): // a blueprint travels as JSON
		column.Default = &value
	case presentTime.MatchString(c.DefaultExpression) && (c.Type.Kind == change.DateTime || c.Type.Kind == change.Instant):
		column.DefaultNow = true
	case constant || c.DefaultExpression != "" && !usesSequence(c):
		o.LeftOut = append(o.LeftOut, "default of column "+c.Name)
	}
	if c.OnUpdate {
		o.LeftOut = append(o.LeftOut, "ON UPDATE of column "+c.Name)
	}
	if c.Type.Kind != change.JSON && slices.ContainsFunc(d.create.Items, func(item string) bool {
		return strings.HasPrefix(item, mydb.Ident(c.Name)+" ") && strings.Contains(item, " CHECK (") && strings.HasSuffix(item, ")")
	}) {
		o.LeftOut = append(o.LeftOut, "check of column "+c.Name)
	}
	o.Columns = append(o.Columns, column)
}

// outlineIndex widens the key's prefixes to whole columns, which are unique if their prefixes
// are. Other indexes on long values are left out, as they might not fit another engine's.
func (d *drafter) outlineIndex(o *change.Outline, x mydb.Index) {
	keys := d.keys()
	isKey := len(keys) > 0 && keys[0].Name == x.Name
	ordinary := x.Whole() && d.carries(x.Columns()) && (x.Method == "BTREE" || x.Method == "HASH" && !d.hashesLongValues(x))
	switch {
	case isKey && x.Primary():
		o.PrimaryKey = x.Columns()
	case isKey || ordinary:
		o.Indexes = append(o.Indexes, change.Index{Name: x.Name, Columns: x.Columns(), Unique: x.Unique})
	default:
		o.LeftOut = append(o.LeftOut, "index "+x.Name)
	}
}

// addDetail gives the definition what the schemas of events show: defaults, and the order of the key.
func (d *drafter) addDetail(t *table) {
	var key []string
	if keys := d.keys(); len(keys) > 0 && !slices.Equal(keys[0].Columns(), t.Definition.KeyNames()) {
		key = keys[0].Columns()
	}
	for i, c := range t.Outline.Columns {
		detail := change.Detail{Default: c.Default, KeyRank: 1 + slices.Index(key, c.Name)}
		if c.DefaultNow {
			detail.Default = new(dialect.PresentTime)
		}
		t.Definition.Columns[i].Detail = detail
	}
}

// carries reports whether rows have all these columns.
func (r *relation) carries(columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool {
		c := r.column(name)
		return c == nil || c.Generated
	})
}
