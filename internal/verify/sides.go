package verify

import (
	"context"

	"strait/internal/change"
	"strait/internal/extract"
	"strait/internal/neutral"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// A Replication is a Replicat, and the databases at its two ends. Errors after
// which it is worth starting over with a new snapshot are marked with retry.Transient.
type Replication interface {
	// OpenSource opens the source as for a one-off load.
	OpenSource(ctx context.Context) (extract.Source, error)
	// OpenTarget connects without taking the checkpoint. Only with Replicat's epoch can the result commit.
	OpenTarget(ctx context.Context, epoch replicat.Epoch) (Target, error)
	// Arm keeps Replicat from passing any snapshot that is taken after the call.
	// A hold for mending may last as long as the caller lives.
	Arm(ctx context.Context, mending bool) (Hold, error)
	// Redefined reports whether Replicat may have changed a table's definition since a point.
	Redefined(ctx context.Context, since Point) bool
	// Owed returns the families of which a repair has passed over changes. Settle
	// strikes some off, unless that has happened again since the given transaction.
	Owed() ([]change.TableName, error)
	Settle(families []change.TableName, asOf change.Serial) error
}

// A Hold keeps the target at a snapshot's position.
type Hold interface {
	// Reach returns once exactly the transactions up to a CSN are applied.
	Reach(ctx context.Context, csn change.CSN) (Point, error)
	// Release fails unless the target has stayed at that point. It is safe to repeat.
	Release() error
}

// A Point is where a Replicat has been held.
type Point struct {
	Applied trail.Commit
	Epoch   replicat.Epoch
	// Redefinitions is the Replication's own, for Redefined.
	Redefinitions int64
	// Behind are the families with changes up to the CSN that a stopped Replicat has yet to apply.
	Behind map[change.TableName]bool
}

// A Rereader is an extract.Snapshot whose Read gives up a table.
type Rereader interface {
	// Reread is a Read that keeps the table, until Finish.
	Reread(ctx context.Context, lane int, table *change.Table, emit func(change.Row) error) error
	Finish(ctx context.Context, lane int, family change.TableName) error
}

// A Target is a connection that either reads under a view, or mends. Its rows are
// in the target's own dialect, and its tables are those of a Binding, or some columns of one.
type Target interface {
	// OpenView freezes what the connection sees. It locks nothing.
	OpenView(ctx context.Context) error
	Describe(ctx context.Context, named *change.Table) (*change.Table, error)
	// Bind takes a table as a MAP has shaped it.
	Bind(ctx context.Context, shaped *change.Table) (*Binding, error)
	// Scan gives each row to emit, which must not keep it. It fails with extract.ErrRedefined
	// if the view cannot show the table as it was.
	Scan(ctx context.Context, held *change.Table, emit func(change.Row) error) error
	// Unreached returns a partition tree without some of its relations, and without all that is under those.
	Unreached(ctx context.Context, root change.TableName, places []change.TableName) ([]Branch, error)

	// These are as in replicat.Target.
	Begin(ctx context.Context) error
	Traits(ctx context.Context, held *change.Table) (replicat.Traits, error)
	ApplySets(ctx context.Context, sets []replicat.Set) error
	ApplyRows(ctx context.Context, entries []*trail.Entry) (int, error)
	Commit(ctx context.Context, from, to trail.Commit) error
	Rollback(ctx context.Context) error
	Close()
}

// A Branch is a relation in one of the target's partition trees.
type Branch struct {
	Table change.TableName
	// LoadedByAnother says that another group of the checkpoint table has loaded it.
	Leaf, LoadedByAnother bool
}

// A Binding says how the target holds a table's rows.
type Binding struct {
	// Held is the table with the target's columns in place of the source's.
	Held *change.Table
	// Place is the relation that takes the rows, and Root the top of its partition tree, or the same.
	Place, Root change.TableName
	// Shared says that the relation may rightly have rows from elsewhere.
	Shared bool
	Forms  []Form
	// Convert returns a row as Replicat would write it. That is good for as long as the argument is.
	// It fails with a *replicat.Refusal for one that the target cannot hold.
	Convert func(change.Row) (change.Row, error)
	// Respell, if set, must follow. It replaces rows with what the server makes of them, and cannot run beside Scan.
	Respell func(context.Context, []change.Row) error
}

// A Form says how a column's values compare. Neither Convert fails.
type Form struct {
	// Canonical gives the same bytes for a value as it is written and as it is read back, and
	// other bytes for any other. It is nil where those are the same anyway.
	Canonical neutral.Convert
	// Neutral is for showing a value.
	Neutral neutral.Convert
}
