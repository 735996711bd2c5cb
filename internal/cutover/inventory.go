// Package cutover judges whether a target can take its source's place. It defines what
// engines must tell of a database for that, and how one carries a whole schema to another.
package cutover

import (
	"cmp"
	"context"
	"math/big"
	"strings"

	"strait/internal/change"
)

// A Database answers from its catalog, in a time that does not depend on how many rows it has.
type Database interface {
	// Inventory leaves out Strait's own objects. It covers the default schema and
	// the given ones, and any others that are part of the same database.
	Inventory(ctx context.Context, schemas []string) (Inventory, error)
	// Activity says who else is connected to those schemas' database.
	Activity(ctx context.Context, schemas []string) (Activity, error)
}

// Activity is what a database's other clients are doing.
type Activity struct {
	// Writers have an open transaction that has changed something, or a prepared one.
	Writers []string
	// Others are connected, and may write at any moment.
	Others []string
	// Unseen says what the user may not see, and how to allow it.
	Unseen []string
}

// An Inventory lists what a database has.
type Inventory struct {
	Database change.Database
	// Release is the same for servers that print definitions alike.
	Release string
	Objects []Object
	// Unseen says what the user may not see, and how to allow it.
	Unseen []string
	// Spell, if set, gives the form in which Objects have a name that Strait writes to.
	Spell func(change.TableName) change.TableName
}

// A Kind is a sort of object, as reports name it. Engines may have more than these.
type Kind string

// The kinds that are not compared by name alone, or that several engines have.
const (
	Table            Kind = "table"
	Column           Kind = "column"
	Default          Kind = "default"
	Index            Kind = "index"
	Constraint       Kind = "constraint"
	Sequence         Kind = "sequence"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	Routine          Kind = "routine"
	Trigger          Kind = "trigger"
	Rule             Kind = "rule"
	Policy           Kind = "policy"
	Grant            Kind = "grant"
)

// An ID names an object.
type ID struct {
	Kind Kind `json:"kind"`
	// Name is the object's, or that of the one which it is a part of.
	Name change.TableName `json:"name"`
	// Part tells it from the other parts, in the same words on every engine.
	Part string `json:"part,omitempty"`
}

// An Object is something that an application may rely on.
type Object struct {
	ID
	// Label, if set, is shown in the place of Part.
	Label string
	// Definition is compared between databases of one engine, and Printed within one Release,
	// if both users may see it.
	Definition, Printed string
	// Native objects mean nothing to another engine.
	Native bool
	// An Implied object is no more than a result of others. It stands for one with its ID, and is never missed.
	Implied bool
	// Off is a trigger that is disabled, a materialized view without rows, or a sequence that cannot be read.
	Off bool
	// Insistent is a trigger or a rule that fires for replicated rows too.
	Insistent bool

	// Root is set for a partition. Uncaptured says why the log lacks a table's changes.
	Root       change.TableName
	Uncaptured string

	// Next is the number that a sequence will give, Step beyond its last. A sequence that a column
	// draws on is a part of its table, under the column's name.
	Next *big.Int
	Step int64
}

// Family returns the name of a partition's root, or else the table's own.
func (o Object) Family() change.TableName { return cmp.Or(o.Root, o.Name) }

func (o Object) String() string {
	name := strings.TrimPrefix(o.Name.String(), ".")
	switch part := cmp.Or(o.Label, o.Part); {
	case part == "":
		return name
	case o.Kind == Routine:
		return name + part
	case o.Kind == Column || o.Kind == Default || o.Kind == Sequence && o.Label == "":
		return name + "." + part
	default:
		return part + " on " + name
	}
}

// IndexOn returns an index of whole rows. It is known by its columns, as engines name indexes in their own ways.
func IndexOn(table change.TableName, name string, columns []string, unique bool) []Object {
	plain := Object{ID: ID{Index, table, list(columns)}, Label: name}
	if !unique {
		return []Object{plain}
	}
	plain.Implied = true
	return []Object{plain, {ID: ID{Index, table, "unique " + plain.Part}, Label: name}}
}

// ForeignKeyOn returns a foreign key, which is known by its columns too.
func ForeignKeyOn(table change.TableName, name string, columns []string) Object {
	return Object{ID: ID{Constraint, table, "foreign key " + list(columns)}, Label: name}
}

// ColumnOf returns a column, with its constraint.
func ColumnOf(table change.TableName, name string, notNull bool) []Object {
	objects := []Object{{ID: ID{Column, table, name}}}
	if notNull {
		objects = append(objects, Object{ID: ID{Constraint, table, name + " NOT NULL"}})
	}
	return objects
}

func list(columns []string) string { return "(" + strings.Join(columns, ", ") + ")" }
