// Package replicat applies a trail to a target, exactly once and in commit
// order. It defines what a target is; engines supply them.
package replicat

import (
	"context"
	"errors"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// An Epoch counts the times that a group has been started against a target. A
// copy of the group with an older one can no longer commit.
type Epoch int64

// A Claim identifies one group's checkpoint on a target.
type Claim struct {
	Group string
	Trail trail.ID
	// Source is the database that the trail's values come from.
	Source change.Database
	// Epoch is zero to take over from any other copy of the group. Otherwise it
	// is that of a running copy which has reconnected.
	Epoch Epoch
	// Fresh allows the checkpoint to be created, as nothing has been applied.
	Fresh bool
}

// Progress is what a target's checkpoint holds.
type Progress struct {
	Applied trail.Commit
	Skip    Skip
	Epoch   Epoch
}

// A CheckpointTable is a table on a target, with the checkpoints that it holds.
type CheckpointTable struct {
	Name   change.TableName
	Groups []GroupProgress
}

// GroupProgress is one row of a checkpoint table.
type GroupProgress struct {
	Group   string
	Trail   trail.ID
	Applied trail.Commit
	Updated change.Timestamp
}

// TargetOptions are a group's choices about its target.
type TargetOptions struct {
	// CheckpointTable is zero for the engine's default.
	CheckpointTable change.TableName
	// CreateTables creates missing tables, under the names that Maps gives them.
	CreateTables bool
	Maps         mapping.Maps
	// SuppressTriggers allows altering the target's tables, where there is no
	// other way to keep their triggers and foreign keys from acting.
	SuppressTriggers bool
	// FireTriggers accepts that the target's triggers fire, where they cannot be kept quiet.
	FireTriggers bool
}

// ErrFenced means that another copy of the group has taken over.
var ErrFenced = errors.New("another copy of this group has taken over the target's checkpoint, so this one stops. " +
	"If the target was restored in place instead, start again")

// ErrOneWriter is what Join returns where the target has no use for more connections.
var ErrOneWriter = errors.New("the target takes one writer at a time")

// ErrNoRow means that the row to update or delete is not on the target.
var ErrNoRow = errors.New("the target has no such row")

// A Refusal is a target's, or a mapping's, objection to one record. Only such errors, and
// ErrNoRow, come before the user's rules; one about the table as a whole always stops Replicat.
type Refusal struct {
	Code mapping.ErrorCode
	Err  error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// A Checkpointer is a connection that commits a group's checkpoint together with its work.
type Checkpointer interface {
	// Claim locks and returns the checkpoint, so it waits for the outcome of any
	// commit that is still under way.
	Claim(ctx context.Context, claim Claim) (Progress, error)
	Begin(ctx context.Context) error
	// Commit moves the checkpoint and commits durably, or returns ErrFenced if
	// the checkpoint is no longer at from, under this connection's epoch.
	Commit(ctx context.Context, from, to trail.Commit) error
	// SetSkip stores a threshold in the checkpoint, with the next Commit.
	SetSkip(ctx context.Context, skip Skip) error
	Rollback(ctx context.Context) error
	// Remove deletes a group's checkpoint, and needs no Claim. It is safe to repeat.
	Remove(ctx context.Context, group string, trail trail.ID) error
	Close()
}

// A Target is a connection to a database that changes are applied to. Errors
// that a new connection may cure, deadlocks and timeouts among them, are marked
// with retry.Transient. After any other, only Undo or Rollback may follow.
type Target interface {
	Database() change.Database
	Checkpointer
	// Join makes this a further connection of the copy that holds the claim.
	Join(ctx context.Context, claim Claim) error
	// Traits may be called only inside a transaction, and takes no locks.
	Traits(ctx context.Context, table *change.Table) (Traits, error)
	// Describe returns the target's own writable columns and key, for the table that takes the named
	// one's rows. It may be called only inside a transaction, and takes no locks.
	Describe(ctx context.Context, named *change.Table) (*change.Table, error)
	// Current locks and returns the row that each locator's key finds, or one copy of it in a table without
	// a key, or nil. Rows have the table's columns, in the forms that they have in the trail. One whose
	// type cannot be converted back is absent. A key that the target has twice is a *Refusal.
	Current(ctx context.Context, table *change.Table, locators []change.Row) ([]change.Row, error)
	// ForgetCatalog says that another connection has changed the target's tables.
	ForgetCatalog()
	// Blocking reports whether anyone may be waiting for the open transaction's locks.
	Blocking(ctx context.Context) (bool, error)

	// Savepoint replaces the transaction's one savepoint; Undo returns to it, and keeps it.
	// Both may wait to go with the next statement, which then has their errors.
	Savepoint(ctx context.Context) error
	Undo(ctx context.Context) error

	// ApplySets fails unless every row of every set affects exactly one row.
	ApplySets(ctx context.Context, sets []Set) error
	// ApplyRows applies changes one by one, and returns the index of the first that fails, or else
	// their number. After a failure, some that follow may have been applied too, until Undo.
	// Here and in sets, a column that an insert leaves absent takes its default.
	ApplyRows(ctx context.Context, entries []*trail.Entry) (int, error)
	// Truncate empties exactly these tables, and of a Merged one only the mapping's own rows.
	Truncate(ctx context.Context, tables []*change.Table) error
	// ApplySchema carries out a record for which Op.ChangesSchema holds. At an OpLoadBegin with AttrWhole, it
	// deletes the mapping's rows in the open transaction, whoever put them there, and keeps no reader waiting.
	ApplySchema(ctx context.Context, r *change.Record) error
	// Build finishes one table that OpLoadEnd has left unfinished, in a transaction of its
	// own, and reports whether it found one. Several connections may call it at once.
	// OpLoadDone finishes whatever is left.
	Build(ctx context.Context) (found bool, err error)
}

// Traits say how freely a table's changes may be folded and overlapped on a target.
type Traits struct {
	// Unit is shared by tables whose changes depend on each other's order. If one
	// keeps its order in a batch, all do. Every connection gives it the same name.
	Unit string
	// KeepOrder forbids folding.
	KeepOrder bool
	// KeepRows forbids turning an update into a delete and an insert.
	KeepRows bool
	// Cascades says that the target repeats cascades that the trail also holds.
	// Then only whole transactions, or nothing but inserts, may be folded.
	Cascades bool
	// Linked says that the target enforces foreign keys within the unit.
	Linked     bool
	Dependence Dependence
	// Terse says that the target pays for each byte of an update, so long values that
	// the log shows to be unchanged are better left absent.
	Terse bool
	// Scans says that no index finds the table's rows.
	Scans bool
}

// A Dependence says which changes in earlier, uncommitted batches a row must wait for.
type Dependence uint8

// The dependences, from the widest.
const (
	OnUnit    Dependence = iota // any change to its unit
	OnChanges                   // the same, but inserts need not wait for inserts
	OnKey                       // changes to the same key, which has only one spelling
)

// A Set is many rows of one table, for one statement. Sets come as all deletes,
// then all updates, then all inserts.
//
// The rows of an update keep their keys and have the same columns absent. In a
// table with a key, no key occurs twice; in one without, each row of a delete
// stands for one copy.
type Set struct {
	Table *change.Table
	Op    change.Op
	Rows  []change.Row
}
