package replicat

import (
	"context"
	"errors"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A tableFailure is an error that stops Replicat at a change to one of the target's tables.
type tableFailure struct {
	error
	table *change.Table
}

func (f *tableFailure) Unwrap() error { return f.error }

// passOverReloaded lets a Replicat that cannot apply a table's change reach a reload that is
// further on in the trail, and replaces those rows anyway. It then makes the failure transient.
// Nothing need be stored: after a crash, it finds the same again.
func (r *Replicat) passOverReloaded(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*tableFailure](err)
	if !ok || failure.table.Source == nil || !r.reloadReplaces(failure.table.Source) {
		return err
	}
	family := failure.table.Source.Family()
	serial := r.findReload(ctx, family)
	if serial <= r.reloads[family] {
		return err
	}
	if r.reloads == nil {
		r.reloads = map[change.TableName]change.Serial{}
	}
	r.reloads[family] = serial
	r.Log.Warn(event.Load, "Passing over the changes to table %s, as one fails and the trail has a reload of it further on.", family)
	return retry.AfterProgress(retry.Transient(err))
}

// reloadReplaces reports whether a reload leaves nothing of a table's earlier changes.
func (r *Replicat) reloadReplaces(source *change.Table) bool {
	return !slices.ContainsFunc(r.targetsOf(source), func(t *change.Table) bool {
		shape := r.Maps.Maps[t.Rule].Shape
		return shape.OnReload != mapping.ReloadTruncates && (t.Merged || shape.OnReload != "" || shape.KeepsOld())
	})
}

// findReload returns the next transaction in which the family turns stale under its present name, or 0.
func (r *Replicat) findReload(ctx context.Context, family change.TableName) (found change.Serial) {
	var stale, gone bool
	// A trail that cannot be read has no reload to reach.
	_ = r.Trail.Scan(r.checkpoint().At.End, func(e *trail.Entry) {
		if e.First {
			stale, gone = false, false
		}
		if e.Op != change.OpAlter {
			return
		}
		if a, err := e.Alteration(); err == nil && a.Table == family {
			stale, gone = stale || a.Stale, gone || a.Drop || a.Name() != family
		}
	}, func(t trail.Transaction) bool {
		if stale && !gone {
			found = t.Serial
		}
		return !stale && !gone && ctx.Err() == nil
	})
	return found
}
