package transform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// Without whole before images, a log has only the key of an old row, and may leave
// a long value out of a new row if the update did not change it.

// longValue is the size in bytes from which a value is likely to be left out. A shorter
// one is only in an unusually wide row, and is then an error when it happens.
const longValue = 2000

func mayBeLong(t change.Type) bool {
	switch t.Kind {
	case change.String:
		return t.Array || t.Size == 0 || 4*t.Size > longValue
	case change.Bytes, change.Bits:
		return t.Array || t.Size == 0 || t.Size > longValue
	case change.JSON, change.Geometry, change.Other:
		return true
	}
	return t.Array
}

func (l *Leg) firstOutsideKey(uses []expr.Use) int {
	return slices.IndexFunc(uses, func(u expr.Use) bool { return !slices.Contains(l.source.Key, u.Column) })
}

// A reading is one way in which Apply presents a record to expressions.
type reading struct {
	op  change.Op
	old bool // bare names read the old row
}

// mayLack reports whether a record may be without a value, although its image exists.
func (l *Leg) mayLack(r reading, u expr.Use) bool {
	old := u.Image == expr.BeforeImage || u.Image == expr.RowImage && r.old
	switch {
	case r.op == change.OpInsert, r.op == change.OpDelete && !old:
		return false
	case l.source.FullBefore || len(l.source.Key) == 0 || slices.Contains(l.source.Key, u.Column):
		return false
	}
	return old || mayBeLong(l.source.Columns[u.Column].Type)
}

// need refuses uses that a reading may not satisfy. Unless strict, it lets an expression provide for that itself.
func (l *Leg) need(who string, r reading, uses []expr.Use, strict bool) error {
	for _, u := range uses {
		if (strict || !u.Tested) && l.mayLack(r, u) {
			when := "for the old row of an update"
			if r.op == change.OpDelete {
				when = "for a delete"
			} else if !r.old && u.Image != expr.BeforeImage {
				when = "when it is long, and an update leaves it as it is"
			}
			return fmt.Errorf("%s needs column %s, which the source's log does not carry %s. %s", who, l.source.Columns[u.Column].Name, when, l.logAllColumns())
		}
	}
	return nil
}

func (l *Leg) logAllColumns() string {
	spell := func(part string) string {
		plain := strings.Trim(part, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
		return mapping.ColumnName{Name: part, Quoted: !plain}.String()
	}
	name := l.sourceName()
	return fmt.Sprintf("To log whole rows: ADD TRANDATA %s.%s ALLCOLS", spell(name.Schema), spell(name.Name))
}

// notCarried is the error for a record that lacks a value after all.
func (l *Leg) notCarried(who string, column int) error {
	return &expr.Fault{Err: fmt.Errorf("%s needs column %s, which the source's log did not carry for this change. %s. That holds for later changes; to make up for this one, load the table again",
		who, l.source.Columns[column].Name, l.logAllColumns())}
}

// checkNeeds refuses a rule that needs what the log may not carry. keyKnown says that the key is final.
func (l *Leg) checkNeeds(keyKnown bool) error {
	for op := change.OpInsert; op <= change.OpDelete; op++ {
		if l.shape.Ignored.Has(op) {
			continue
		}
		readings := []reading{{op, op == change.OpDelete}}
		if op == change.OpUpdate && l.shape.UpdateBefores {
			readings = append(readings, reading{op, true})
		}
		errs := []error{l.checkRowFilters(op)}
		for _, r := range readings {
			errs = append(errs, l.checkRecordFilters(r), l.checkValues(r))
		}
		if op == change.OpUpdate && l.shape.Becomes(op) == op && l.SkipsUpdates() {
			for _, c := range l.columns { // an update that passes must make up for those that did not
				errs = append(errs, l.need("a filter that leaves out some updates", readings[0], c.uses, false))
			}
		}
		if keyKnown && l.shape.Becomes(op) != change.OpInsert {
			errs = append(errs, l.checkLocating(op))
		}
		for _, err := range errs {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRowFilters asks about the old row only: a log that has that has the new one too.
func (l *Leg) checkRowFilters(op change.Op) error {
	for _, f := range l.rowFilters {
		if err := l.need(f.String(), reading{op, true}, f.program.Uses, true); err != nil && !f.Exempt.Has(op) {
			return err
		}
	}
	return nil
}

func (l *Leg) checkRecordFilters(r reading) error {
	for _, f := range l.recordFilters {
		if f.Exempt.Has(r.op) {
			continue
		}
		for _, u := range f.program.Uses {
			lacksImage := r.op == change.OpInsert && u.Image == expr.BeforeImage || r.op == change.OpDelete && u.Image == expr.AfterImage
			if lacksImage && !u.Tested && f.program.Facts&expr.FactOperation == 0 {
				return fmt.Errorf("%s reads a row that no %s has. Limit it, as in FILTER (ON UPDATE, ...)", f, r.op)
			}
		}
		if err := l.need(f.String(), r, f.program.Uses, false); err != nil {
			return err
		}
	}
	return nil
}

func (l *Leg) checkValues(r reading) error {
	for _, t := range l.tokens {
		if err := l.need("token "+t.name, r, t.program.Uses, false); err != nil {
			return err
		}
	}
	becomes := l.shape.Becomes(r.op)
	if becomes == change.OpDelete || l.lenient && becomes == change.OpInsert {
		return nil
	}
	for i, c := range l.columns {
		// An update can leave a column alone if all that it comes from goes missing together.
		together := len(c.uses) == 1 || r.op == change.OpDelete && !slices.ContainsFunc(c.uses, func(u expr.Use) bool { return !l.mayLack(r, u) })
		if becomes == change.OpUpdate && c.ofRow && together {
			continue
		}
		if err := l.need(l.describe(i), r, c.uses, false); err != nil {
			return err
		}
	}
	return nil
}

// checkLocating refuses a key whose old value cannot be worked out. A token may be part of one.
func (l *Leg) checkLocating(op change.Op) error {
	if len(l.table.Key) == 0 && op == change.OpDelete && l.shape.UpdateDeletes {
		return errors.New("UPDATEDELETES needs a key to find rows by. Give the target one, or name one with KEYCOLS")
	}
	for i, c := range l.columns {
		if !c.locates {
			continue
		}
		if c.facts&^expr.FactTokens != 0 || !readsOneImage(c.uses) {
			return fmt.Errorf("rows would be found by column %s, whose value comes from the change and not from the row. Name the columns that identify a row with KEYCOLS, or use INSERTALLRECORDS",
				l.table.Columns[i].Name)
		}
		who := "finding rows by their key"
		if len(l.table.Key) == 0 {
			who = "finding rows without a key"
		}
		if err := l.need(who, reading{op, true}, c.uses, true); err != nil {
			return err
		}
	}
	return nil
}

// describe names a result's column in a message.
func (l *Leg) describe(column int) string {
	return "the target's column " + l.table.Columns[column].Name
}
