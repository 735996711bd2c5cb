package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

const tableOptions = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET = utf8mb4"

// InnoDB's limits, in bytes but for the last, with its usual page size.
const (
	longestKey    = 3072
	longestRow    = 65535
	longestOnPage = 8000 // of a row, without the values that can move to other pages
	mostKeyParts  = 16
)

// indexedPrefix is how many bytes of a long value are in an index that is not unique.
const indexedPrefix = 764

// An outliner turns an outline into a table.
type outliner struct {
	*draft
	columns []*newColumn
}

// draftOutline designs a table for a source of another engine or flavour.
func (r repertoire) draftOutline(o change.Outline, source change.Database) (*draft, error) {
	t, err := r.design(o, source)
	return t.draft, err
}

func (r repertoire) design(o change.Outline, source change.Database) (outliner, error) {
	if err := checkNames(o); err != nil {
		return outliner{}, err
	}
	t := outliner{draft: &draft{name: o.Name, options: tableOptions + " COLLATE = " + r.exactCollation()}}
	for _, c := range o.Columns {
		t.columns = append(t.columns, r.newColumn(c, source, o.InKey(c.Name)))
	}
	t.fitKeys(o.Keys())
	t.fitRow()
	items := t.defineColumns()
	if len(o.PrimaryKey) > 0 {
		items = append(items, "PRIMARY KEY "+identList(o.PrimaryKey))
	}
	t.divide(append(items, t.defineIndexes(o.Indexes)...))
	for _, key := range o.ForeignKeys {
		t.later.ForeignKeys = append(t.later.ForeignKeys, t.withActions(key))
		if speaksDialect(source) && cmp.Or(key.OnDelete, key.OnUpdate) != "" {
			for _, c := range t.named(key.Columns) {
				t.cautions = append(t.cautions, adapt.CascadeWarnings(o.Name, c.Column, mydb.EqualityOf(c.collation))...)
			}
		}
	}
	return t, nil
}

func checkNames(o change.Outline) error {
	err := cmp.Or(checkName("database", o.Name.Schema), checkName("table", o.Name.Name))
	seen := map[string]string{}
	for _, c := range o.Columns {
		if other, taken := seen[strings.ToLower(c.Name)]; taken && err == nil {
			err = adapt.Mismatch(fmt.Sprintf("columns %s and %s of table %s differ only in letter case, which the target overlooks", other, c.Name, o.Name), "rename one, or leave the table out")
		}
		seen[strings.ToLower(c.Name)], err = c.Name, cmp.Or(err, checkName("column", c.Name))
	}
	return err
}

func (t outliner) named(names []string) []*newColumn {
	var columns []*newColumn
	for _, name := range names {
		if i := slices.IndexFunc(t.columns, func(c *newColumn) bool { return c.Name == name }); i >= 0 {
			columns = append(columns, t.columns[i])
		}
	}
	return columns
}

// share returns the most bytes that an index has for each of its longer columns.
func share(columns []*newColumn) int {
	room, left := longestKey, len(columns)
	for _, c := range slices.SortedFunc(slices.Values(columns), func(a, b *newColumn) int { return cmp.Compare(a.size(), b.size()) }) {
		if c.size() > room/left {
			return room / left
		}
		room, left = room-c.size(), left-1
	}
	return longestKey
}

// fitKeys shortens the columns of keys until an index holds them whole. An index on
// their beginnings would refuse two values that begin alike.
func (t outliner) fitKeys(keys [][]string) {
	shortened := map[*newColumn]bool{}
	for _, key := range keys {
		columns := t.named(key)
		most := share(columns)
		for _, c := range columns {
			if c.width > 0 && c.size() > most {
				c.length, shortened[c] = most/c.width, true
			}
			if c.long {
				c.declared, c.long = "", false
			}
		}
	}
	for _, c := range t.columns {
		_, holdsAll := decimalType(c.Type, false)
		if shortened[c] || c.inKey && c.Type.Kind == change.Decimal && holdsAll == 0 && !c.Type.Array {
			t.cautions = append(t.cautions, fmt.Sprintf("Column %s of %s is in a key, so the source's %s becomes %s. A value that does not fit will stop replication.",
				c.Name, t.name, c.Native, c.sqlType()))
		}
	}
}

// fitRow makes the longest columns TEXT or BLOB until the rest fit into a row.
func (t outliner) fitRow() {
	const pointer, mostPointer = 12, 41 // what stays of a long value in the row, and on its page
	for {
		inRow, onPage := len(t.columns)/8+1, 0
		var longest, longestInline *newColumn
		for _, c := range t.columns {
			size, movable := c.size(), c.width > 0 && !c.inKey && !c.long
			if c.long {
				inRow, onPage = inRow+pointer, onPage+mostPointer
				continue
			}
			if inRow += size + min(c.width, 1)*2; movable && (longest == nil || size > longest.size()) {
				longest = c
			}
			if size > 255 && !c.inKey {
				onPage += mostPointer
			} else if onPage += size + min(c.width, 1); movable && size > mostPointer && (longestInline == nil || size > longestInline.size()) {
				longestInline = c
			}
		}
		switch {
		case inRow > longestRow && longest != nil:
			longest.long = true
		case onPage > longestOnPage && longestInline != nil:
			longestInline.long = true
		default:
			return
		}
	}
}

func (t outliner) defineColumns() (items []string) {
	numbered := false
	for _, c := range t.columns {
		switch value := c.defaultValue(); {
		case isNumber([]byte(c.NextValue)) && c.NotNull && !numbered && c.Type.Kind == change.Integer && c.width == 0:
			if c.fills, numbered = numbering, true; c.NextValue[0] != '-' {
				t.options += " AUTO_INCREMENT = " + c.NextValue
			}
		case value != "":
			c.fills = " DEFAULT " + value
		case c.NextValue != "" || c.Default != nil || c.DefaultNow:
			t.leftOut = append(t.leftOut, "default of column "+c.Name)
		}
		items = append(items, c.definition())
	}
	return items
}

func (t outliner) defineIndexes(indexes []change.Index) (items []string) {
	taken := map[string]bool{"primary": true}
	for _, index := range indexes {
		columns := t.named(index.Columns)
		unindexable := func(c *newColumn) bool { return c.declared == "json" || c.Type.Kind == change.Geometry }
		if len(columns) != len(index.Columns) || len(columns) > mostKeyParts || slices.ContainsFunc(columns, unindexable) {
			t.leftOut = append(t.leftOut, "index "+index.Name)
			continue
		}
		name := fitName(index.Name, "")
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fitName(index.Name, "_"+itoa(n))
		}
		taken[strings.ToLower(name)] = true
		parts, most := make([]string, len(columns)), share(columns)
		for i, c := range columns {
			if parts[i] = mydb.Ident(c.Name); c.long || c.width > 0 && c.size() > most {
				parts[i] += "(" + itoa(min(most, indexedPrefix, c.size())/c.width) + ")"
			}
		}
		item := "KEY " + mydb.Ident(name) + " (" + strings.Join(parts, ", ") + ")"
		if index.Unique {
			item = "UNIQUE " + item
		}
		items = append(items, item)
	}
	return items
}

func (d *draft) withActions(key change.ForeignKey) laterKey {
	return laterKey{ForeignKey: key, Actions: d.action(key, "DELETE", key.OnDelete) + d.action(key, "UPDATE", key.OnUpdate)}
}

func (d *draft) action(key change.ForeignKey, event string, action change.Action) string {
	if action == change.SetDefault {
		d.leftOut = append(d.leftOut, fmt.Sprintf("ON %s SET DEFAULT of foreign key %s", event, key.Name))
	}
	if action == "" || action == change.SetDefault {
		return ""
	}
	return " ON " + event + " " + string(action)
}
