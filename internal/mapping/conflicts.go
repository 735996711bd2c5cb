package mapping

import (
	"slices"

	"strait/internal/change"
)

// Conflicts are a MAP's COMPARECOLS and RESOLVECONFLICT. Their columns are the target's.
// Package conflict carries them out.
type Conflicts struct {
	Compared    ColumnChoices
	Resolutions map[ConflictType][]Resolution
}

// Any reports whether there is either clause.
func (c Conflicts) Any() bool { return c.Compared.Any() || len(c.Resolutions) > 0 }

// Plain reports whether the rule's records go to the target as they are, unexamined.
func (m *Map) Plain() bool { return m.Shape.Plain() && !m.Conflicts.Any() }

// ColumnChoices are a COMPARECOLS or a GETBEFORECOLS.
type ColumnChoices struct{ Update, Delete ColumnChoice }

// Any reports whether the clause was given.
func (c ColumnChoices) Any() bool { return c.Update.Scope != "" || c.Delete.Scope != "" }

// A ColumnChoice says which of an old row's values matter. Without a Scope, that is the key.
type ColumnChoice struct {
	Scope   Scope
	Columns []ColumnName // for KeyIncluding and AllExcluding
}

// OnlyKey reports whether no other column is chosen, whatever the table.
func (c ColumnChoice) OnlyKey() bool { return c.Scope == "" || c.Scope == KeyOnly }

// Resolve says of each of a table's columns whether it is chosen, and is not in the key.
// find returns the index of a named one.
func (c ColumnChoice) Resolve(table *change.Table, find func(ColumnName) (int, error)) ([]bool, error) {
	chosen := slices.Repeat([]bool{!c.OnlyKey() && c.Scope != KeyIncluding}, len(table.Columns))
	for _, name := range c.Columns {
		i, err := find(name)
		if err != nil {
			return nil, err
		}
		chosen[i] = c.Scope == KeyIncluding
	}
	for _, k := range table.Key {
		chosen[k] = false
	}
	return chosen, nil
}

// A Scope is a way to choose columns.
type Scope string

// The scopes, as the clauses spell them.
const (
	AllColumns     Scope = "ALL"
	KeyOnly        Scope = "KEY"
	KeyAndModified Scope = "KEYANDMOD"
	KeyIncluding   Scope = "KEYINCLUDING"
	AllExcluding   Scope = "ALLEXCLUDING"
)

// A ConflictType is a way in which the target's row is not what a change expects.
type ConflictType string

// The types, as RESOLVECONFLICT spells them.
const (
	InsertRowExists  ConflictType = "INSERTROWEXISTS"
	UpdateRowExists  ConflictType = "UPDATEROWEXISTS"
	UpdateRowMissing ConflictType = "UPDATEROWMISSING"
	DeleteRowExists  ConflictType = "DELETEROWEXISTS"
	DeleteRowMissing ConflictType = "DELETEROWMISSING"
)

// ConflictTypes lists them all.
var ConflictTypes = []ConflictType{InsertRowExists, UpdateRowExists, UpdateRowMissing, DeleteRowExists, DeleteRowMissing}

// HasTwoRows reports whether there is an incoming row and one on the target, to choose between column by column.
func (t ConflictType) HasTwoRows() bool { return t == InsertRowExists || t == UpdateRowExists }

// Methods returns those that can resolve a conflict of this type.
func (t ConflictType) Methods() (methods []Method) {
	if t != DeleteRowMissing {
		methods = append(methods, Overwrite)
	}
	if methods = append(methods, IgnoreChange, DiscardChange); t.HasTwoRows() {
		methods = append(methods, UseMax, UseMaxEq, UseMin, UseMinEq)
	}
	if t == UpdateRowExists {
		methods = append(methods, UseDelta)
	}
	return methods
}

// A Method is a way to resolve a conflict.
type Method string

// The methods, as RESOLVECONFLICT spells them.
const (
	Overwrite     Method = "OVERWRITE"
	IgnoreChange  Method = "IGNORE"
	DiscardChange Method = "DISCARD"
	UseMax        Method = "USEMAX"
	UseMaxEq      Method = "USEMAXEQ"
	UseMin        Method = "USEMIN"
	UseMinEq      Method = "USEMINEQ"
	UseDelta      Method = "USEDELTA"
)

// Ranks reports whether the method lets a column's values decide.
func (m Method) Ranks() bool { return m == UseMax || m == UseMaxEq || m == UseMin || m == UseMinEq }

// A Resolution is the method for a group of columns.
type Resolution struct {
	Method Method
	// By is the column that decides, if the method Ranks.
	By ColumnName
	// Columns is COLS. Without it, the group has every column that no other has.
	Columns []ColumnName
}

func (r Resolution) String() string {
	if r.Method.Ranks() {
		return string(r.Method) + " (" + r.By.String() + ")"
	}
	return string(r.Method)
}
