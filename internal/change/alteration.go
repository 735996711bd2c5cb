package change

import (
	"encoding/json"
	"fmt"
	"slices"
)

// AlterationFormat is the version of an encoded Alteration.
const AlterationFormat = 1

// An Alteration is one change to the definition of a table, or of a family of partitions. It is
// a creation, a drop, a rename, or the difference between two outlines; never two of those.
// With none of them, it only says that the table is Stale.
type Alteration struct {
	Format int    `json:"format"`
	Engine string `json:"engine"`
	// Table is the family's name before the change.
	Table TableName `json:"table"`

	// Create makes the table, without rows and with all of its keys and indexes.
	Create *Blueprint `json:"create,omitempty"`
	Drop   bool       `json:"drop,omitempty"`
	Rename TableName  `json:"rename,omitzero"`

	// Before and After are both set, or neither. They are equal if only Statements can express the change.
	Before *Outline `json:"before,omitempty"`
	After  *Outline `json:"after,omitempty"`
	// Was has, for a column of After, its name in Before if that is another. The empty
	// name marks a new column that has the name of a dropped one.
	Was map[string]string `json:"was,omitempty"`
	// Filled has the value that existing rows received in a new column, in its neutral form.
	// Without one they received NULL, or the table is Stale.
	Filled map[string]string `json:"filled,omitempty"`
	// Removed are the rows that went with a partition.
	Removed []Bounds `json:"removed,omitempty"`

	// Parts, Needs and Statements do all that Before, After and Removed say, and whatever else
	// changed, in the engine's own language. Parts are as in a Blueprint, from before and after.
	Parts      []Part      `json:"parts,omitempty"`
	Needs      []Object    `json:"needs,omitempty"`
	Statements []Statement `json:"statements,omitempty"`

	// Stale says that the table will be loaded again, and that the trail lacks its changes until then.
	// A source sets it where rows changed without being logged. A target may empty such a table
	// if its rows stand in the way.
	Stale bool `json:"stale,omitempty"`
	// Excluded says that no target is to make the change. Stale still holds.
	Excluded bool `json:"excluded,omitempty"`
	// Partial is as in a Table, and holds if it does for any of the family.
	Partial bool `json:"partial,omitempty"`
}

// Bounds are the rows whose Column is in a list, or else in a range. Values are in their
// neutral forms, and a missing end is open. Null adds the rows in which it is NULL.
type Bounds struct {
	Column string   `json:"column"`
	In     []string `json:"in,omitempty"`
	From   *string  `json:"from,omitempty"`
	Below  *string  `json:"below,omitempty"`
	Null   bool     `json:"null,omitempty"`
}

// Name returns the table's name after the change.
func (a *Alteration) Name() TableName {
	if a.Rename != (TableName{}) {
		return a.Rename
	}
	return a.Table
}

// AllParts returns the Parts, or those of a creation's Blueprint.
func (a *Alteration) AllParts() []Part {
	if a.Create != nil {
		return a.Create.Parts
	}
	return a.Parts
}

// Defines reports whether the alteration says more than that the table is Stale.
func (a *Alteration) Defines() bool {
	return a.Create != nil || a.Drop || a.Name() != a.Table || a.After != nil
}

func (a *Alteration) String() string {
	switch {
	case a.Create != nil:
		return "CREATE TABLE " + a.Table.String()
	case a.Drop:
		return "DROP TABLE " + a.Table.String()
	case a.Name() != a.Table:
		return "RENAME TABLE " + a.Table.String() + " TO " + a.Rename.String()
	case a.After != nil:
		return "ALTER TABLE " + a.Table.String()
	}
	return "RELOAD TABLE " + a.Table.String()
}

// Record returns the OpAlter that carries the alteration.
func (a Alteration) Record(time Timestamp) *Record {
	a.Format = AlterationFormat
	body, _ := json.Marshal(a) // it has no type that could fail
	return &Record{Op: OpAlter, Time: time, Attrs: Attrs{}.With(AttrBody, body)}
}

// Alteration reads the body of an OpAlter.
func (r *Record) Alteration() (*Alteration, error) {
	a := new(Alteration)
	switch err := json.Unmarshal(r.Attrs.Get(AttrBody), a); {
	case err != nil:
		return nil, fmt.Errorf("the schema change is unreadable: %w", err)
	case a.Format != AlterationFormat:
		return nil, fmt.Errorf("the schema change has format %d, and this Strait reads %d. Upgrade Strait: a newer release wrote it", a.Format, AlterationFormat)
	case (a.Before == nil) != (a.After == nil):
		return nil, fmt.Errorf("the change to table %s lacks one of its two definitions", a.Table)
	}
	return a, nil
}

// Widens reports whether every value of a column reads the same, in its neutral form, once the
// column has another type. A change that does not widen leaves its table Stale.
func Widens(from, to Column) bool {
	f, t := from.Type, to.Type
	longer := t.Size == 0 || f.Size != 0 && t.Size >= f.Size
	switch {
	case f.Kind != t.Kind || f.Array != t.Array || f.Fixed != t.Fixed:
		return false
	case f.Kind == Enum:
		return !slices.ContainsFunc(from.Labels, func(label string) bool { return !slices.Contains(to.Labels, label) })
	case f.Kind == Set: // a value lists its members in their order
		return slices.Equal(from.Labels, slices.DeleteFunc(slices.Clone(to.Labels), func(label string) bool { return !slices.Contains(from.Labels, label) }))
	case f.Kind == Other || f.Kind == JSON || f.Kind == Interval: // two of an engine's may write one value differently
		return from.Native == to.Native
	case f == t:
		return true
	case f.Kind == Integer:
		return f.Unsigned == t.Unsigned && longer || f.Unsigned && longer && t.Size != f.Size
	case f.Kind == Decimal:
		return (f.Unsigned || !t.Unsigned) && (t.Precision == 0 || f.Precision != 0 && t.Scale == f.Scale && t.Precision >= f.Precision)
	case f.Kind == String || f.Kind == Bytes || f.Kind == Bits:
		return longer && !f.Fixed
	case f.Kind == Time || f.Kind == DateTime || f.Kind == Instant || f.Kind == Duration:
		return t.Scale >= f.Scale
	}
	return false
}
