package replicat

import (
	"context"
	"errors"
	"fmt"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/trail"
)

// errAbandoned means that the open transaction will have no commit.
var errAbandoned = errors.New("the transaction was abandoned")

// A feed reads the records that are still to be applied.
type feed struct {
	trail  trail.Trail
	reader *trail.Follower
	routes *routes
	gauges *gauges
	xid    change.XID // of the open transaction
	// reloads has the families whose changes are of no use, and the transaction that says so.
	reloads map[change.TableName]change.Serial
}

// next reads a record, which has its transaction's Serial and XID. It never waits.
func (f *feed) next(e *trail.Entry) error {
	if err := f.reader.Next(e); err != nil {
		return meetBreak(f.trail, f.reader.Expected(), err)
	}
	if e.Op == change.OpAbandon {
		return errAbandoned
	}
	if e.First {
		f.xid = e.XID
	}
	e.XID = f.xid
	if f.reloads != nil && e.Op <= change.OpTruncate && e.Serial <= f.reloads[e.Table.Family()] {
		e.Record = change.Record{Op: change.OpMarker, Time: e.Time}
	}
	if err := f.routes.checkRecord(e); err != nil {
		return fmt.Errorf("cannot apply the record at %s: %w", f.trail.Describe(e.At), err)
	}
	return nil
}

// wait returns when the trail may have grown.
func (f *feed) wait(ctx context.Context) error {
	defer f.gauges.reader(f.gauges.reader(control.AwaitingTrail))
	return f.reader.Wait(ctx)
}

// awaitCommit looks ahead to the end of the open transaction, and waits for it if
// need be. If that is no commit, it passes over the transaction and returns errAbandoned.
func (f *feed) awaitCommit(ctx context.Context) (e trail.Entry, err error) {
	here := f.reader.Bookmark()
	for !e.Last {
		err := f.next(&e)
		if errors.Is(err, trail.ErrCaughtUp) {
			err = f.wait(ctx)
		}
		if err != nil {
			return trail.Entry{}, err
		}
	}
	return e, f.reader.Return(here)
}
