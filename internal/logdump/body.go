package logdump

import (
	"cmp"
	"strings"

	"strait/internal/change"
	"strait/internal/trail"
)

// body words a schema change or sequences. Any other body, or one that cannot be read, is shown as it is.
func (d *display) body(f *trail.Frame) {
	worded := false
	switch f.Op {
	case change.OpAlter:
		a, err := f.Alteration()
		if worded = err == nil; worded {
			d.alteration(a)
		}
	case change.OpSequences:
		s, err := f.Sequences()
		if worded = err == nil; worded && d.columns > off {
			for _, c := range s.Counters {
				d.line("Next of %s: %s, step %d", c, c.Next, c.Step)
			}
		}
	}
	if body := f.Attrs.Get(change.AttrBody); body != nil && (d.columns == full || d.columns == on && !worded) {
		d.line("Body: %s", d.quote(body))
	}
}

func (d *display) alteration(a *change.Alteration) {
	notes := ""
	if a.Stale && a.Defines() {
		notes += "  (to be loaded again)"
	}
	if a.Excluded {
		notes += "  (excluded)"
	}
	if d.line("%s%s", a, notes); d.columns == off {
		return
	}
	statements := a.Statements
	switch {
	case a.Create != nil:
		d.difference((&change.Alteration{Before: &change.Outline{}, After: &a.Create.Outline}).Difference())
		statements = append(append(a.Create.BeforeRows, a.Create.AfterRows...), a.Create.AfterLoad...)
	case a.After != nil:
		d.difference(a.Difference())
	}
	for _, s := range statements {
		d.field("Statement", s.SQL)
	}
}

func (d *display) difference(diff change.Difference) {
	for _, b := range diff.Removed {
		d.field("Remove rows", d.bounds(b))
	}
	for _, k := range diff.DroppedForeignKeys {
		d.field("Drop foreign key", k.Name)
	}
	for _, index := range diff.DroppedIndexes {
		d.field("Drop index", index.Name)
	}
	for _, c := range diff.DroppedColumns {
		d.field("Drop column", c.Name)
	}
	for _, c := range diff.ChangedColumns {
		d.field("Change column", d.column(c.From)+" -> "+d.column(c.To))
	}
	for _, c := range diff.AddedColumns {
		text := d.column(c.OutlineColumn)
		if c.Filled != nil {
			text += ", existing rows get " + d.quote([]byte(*c.Filled))
		}
		d.field("Add column", text)
	}
	if diff.NewPrimaryKey {
		d.field("Primary key", names(diff.Before.PrimaryKey)+" -> "+names(diff.After.PrimaryKey))
	}
	for _, index := range diff.AddedIndexes {
		text := index.Name + " " + names(index.Columns)
		if index.Unique {
			text += ", unique"
		}
		d.field("Add index", text)
	}
	for _, k := range diff.AddedForeignKeys {
		d.field("Add foreign key", k.Name+" "+names(k.Columns)+" to "+k.Parent.String()+" "+names(k.ParentColumns))
	}
}

func names(list []string) string { return "(" + strings.Join(list, ", ") + ")" }

func (d *display) column(c change.OutlineColumn) string {
	text := c.Name + " " + c.Native
	if len(c.Labels) > 0 && !strings.HasSuffix(c.Native, ")") {
		text += " " + names(c.Labels)
	}
	if c.Collation != "" {
		text += " collate " + c.Collation
	}
	if c.NotNull {
		text += " not null"
	}
	switch {
	case c.Default != nil:
		text += " default " + d.quote([]byte(*c.Default))
	case c.DefaultNow:
		text += " default now"
	case c.NextValue != "":
		text += " numbered"
	}
	return text
}

func (d *display) bounds(b change.Bounds) string {
	var text string
	for _, value := range b.In {
		text = cmp.Or(text, " in") + " " + d.quote([]byte(value))
	}
	if b.From != nil {
		text += " from " + d.quote([]byte(*b.From))
	}
	if b.Below != nil {
		text += " below " + d.quote([]byte(*b.Below))
	}
	if b.Null {
		text += " NULL"
	}
	return b.Column + text
}
