// Package adapt stands between Replicat and an engine's target, and bridges what
// differs between the source and that target: the forms of values, the language of
// table definitions, and cascades that the source's log leaves out.
package adapt

import (
	"context"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/replicat"
)

// A Target is what an engine supplies. It sees only values in its own dialect, and only
// blueprints from a source whose Engine is its own. If the source has another dialect,
// the tables that it is given have the columns that Columns returned. So do those that are Neutral.
type Target interface {
	replicat.Target
	// Columns returns the target's column for each of a table's, in the same order. It
	// is called only inside a transaction.
	Columns(ctx context.Context, table *change.Table) ([]change.Column, error)
	// CreateTable does for an outline, whose names are already the target's, what
	// ApplySchema does for OpCreate: nothing if the table exists. Indexes and foreign
	// keys may wait for OpLoadEnd and OpLoadDone, unless the table is Shared. Other groups may
	// be creating the same table.
	CreateTable(ctx context.Context, outline change.Outline) error
	// Objection judges an error of the server's. It is about one row if another could have passed:
	// not if the table, the user or the server is at fault. The table is nil for an error of Commit.
	Objection(err error, table *change.Table) (code mapping.ErrorCode, aboutRow bool)
	Alterer
	Children
	Counters
	Loads
}

// An Alterer changes tables, under their names on the target. It writes each statement to the log, as
// event.DDL. Where DDL commits by itself, the open transaction has nothing else in it, and the same
// call comes again after a crash, with the checkpoint where it was: it must then take effect only once.
// One record may lead to several calls, each about another table; Complete and ExpectReload follow the
// others. Whatever is already as the change would leave it is accepted, since the user or another
// group may have made it: a column or an index that is there, or gone, and a name that has been changed.
type Alterer interface {
	// AlterTable gets outlines as CreateTable does, and values in their neutral forms. If the table's
	// rows stand in the way and it is stale, it empties the table.
	AlterTable(ctx context.Context, d *change.Difference, stale bool) error
	// AlterNatively runs the Statements of an alteration from the target's own engine, on one of the
	// tables that it is mapped to. It declines, having changed nothing, if they do not suit that table.
	AlterNatively(ctx context.Context, a *change.Alteration, at *change.Table) (done bool, err error)
	// RenameTable and DropTable take along what the group has noted of the table. DropTable
	// accepts that there is none, and drops the foreign keys that refer to it.
	RenameTable(ctx context.Context, from, to change.TableName) error
	DropTable(ctx context.Context, name change.TableName) error
	// Complete builds at once whatever a new, empty table's creation left for a load's end. It notes that
	// all the table's rows will come from this group, and refuses one that is not new and holds rows.
	Complete(ctx context.Context, name change.TableName) error
	// ExpectReload keeps a table's foreign keys, and those that refer to it, from acting until OpLoadDone.
	ExpectReload(ctx context.Context, name change.TableName) error
}

// Loads is what it takes to load a table that is shared. An engine is never asked to empty a Merged
// table. At its OpLoadBegin it only records that the group has loaded it, and alters nothing.
type Loads interface {
	// Note keeps a line of text with the group's checkpoint, in the open transaction. It is safe to repeat.
	Note(ctx context.Context, note string) error
	Noted(ctx context.Context, note string) (bool, error)
	// Unnote takes one back, if it is there.
	Unnote(ctx context.Context, note string) error
	HoldsRows(ctx context.Context, table *change.Table) (bool, error)
}

// Children finds and changes rows by columns other than their key, inside the open
// transaction. Values compare as the target's columns do, and are in its dialect.
type Children interface {
	// Distinct returns up to limit distinct combinations of the columns, with no NULL among
	// them, from the matching rows.
	Distinct(ctx context.Context, in Match, columns []string, limit int) ([][]change.Value, error)
	// DeleteAll and UpdateAll change every matching row, which may be none. An update
	// leaves all other columns as they are, even those that stamp themselves.
	DeleteAll(ctx context.Context, in Match) error
	UpdateAll(ctx context.Context, in Match, set []Field) error
}

// A Match is the rows of a table that have all of some values, none of which is NULL.
type Match struct {
	Table change.TableName
	Where []Field
	// Exact tells apart texts that a column's collation does not.
	Exact bool
}

// A Field is a value for a column.
type Field struct {
	Column string
	Value  change.Value
	// Charset is that of text which comes from another column. Empty stands for this one's own.
	Charset string
}
