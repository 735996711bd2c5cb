package change

import (
	"cmp"
	"slices"
)

// An Outline describes a table in terms that every engine understands, so that one
// engine can create what another has. What it cannot express is named in LeftOut.
type Outline struct {
	Name    TableName       `json:"name"`
	Columns []OutlineColumn `json:"columns"`
	// PrimaryKey is in the key's own order, and empty if there is none.
	PrimaryKey  []string     `json:"primary_key,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// LeftOut words each thing that only its own engine can create: "generated column total".
	LeftOut []string `json:"left_out,omitempty"`

	// These are set for the target, and not stored. Shared says that other loads may fill the table
	// too. Needs are the Blueprint's, for a target of its engine.
	Shared bool     `json:"-"`
	Needs  []Object `json:"-"`
}

// Keys returns the columns of the primary key, of each unique index and of each foreign key.
func (o Outline) Keys() [][]string {
	keys := [][]string{o.PrimaryKey}
	for _, index := range o.Indexes {
		if index.Unique {
			keys = append(keys, index.Columns)
		}
	}
	for _, key := range o.ForeignKeys {
		keys = append(keys, key.Columns)
	}
	return keys
}

// InKey reports whether a column is in any of the Keys, where a target must compare its values as the source does.
func (o Outline) InKey(column string) bool {
	return slices.ContainsFunc(o.Keys(), func(key []string) bool { return slices.Contains(key, column) })
}

// Column returns the column of exactly that name, or nil.
func (o Outline) Column(name string) *OutlineColumn {
	if i := slices.IndexFunc(o.Columns, func(c OutlineColumn) bool { return c.Name == name }); i >= 0 {
		return &o.Columns[i]
	}
	return nil
}

// An OutlineColumn is a column that rows carry.
type OutlineColumn struct {
	Column
	// Default is a constant, in its neutral form. DefaultNow stands for the present time.
	Default    *string `json:"default,omitempty"`
	DefaultNow bool    `json:"default_now,omitempty"`
	// NextValue is set for a column that numbers new rows: the next number, in digits.
	NextValue string `json:"next_value,omitempty"`
}

// An Index covers whole columns, and all rows.
type Index struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Unique  bool     `json:"unique,omitempty"`
}

// A ForeignKey ties a child table's columns to a parent's.
type ForeignKey struct {
	Name          string    `json:"name"`
	Child         TableName `json:"child"`
	Columns       []string  `json:"columns"`
	Parent        TableName `json:"parent"`
	ParentColumns []string  `json:"parent_columns"`
	OnUpdate      Action    `json:"on_update,omitempty"`
	OnDelete      Action    `json:"on_delete,omitempty"`
}

// An Action is what a foreign key does to the children of a row that goes or changes.
// The zero Action refuses the change.
type Action string

// The actions, as SQL spells them.
const (
	Cascade    Action = "CASCADE"
	SetNull    Action = "SET NULL"
	SetDefault Action = "SET DEFAULT"
)

// SQL spells any action, the zero one too.
func (a Action) SQL() string { return cmp.Or(string(a), "NO ACTION") }
