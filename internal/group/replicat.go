package group

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"sync"

	"strait/internal/adapt"
	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/neutral"
	"strait/internal/replicat"
)

// Replicat prepares the group to apply, or to have its checkpoint moved. The
// caller holds its lock.
func (s Setup) Replicat(log event.Log, monitor *control.Monitor) (*replicat.Replicat, error) {
	checkpoint, err := s.ReplicatCheckpoint().Load()
	if err := cmp.Or(err, s.CheckBar()); err != nil {
		return nil, err
	}
	p := s.Params.Replicat
	rules, warned := &neutral.Rulebook{Rules: p.Unfit}, new(sync.Map)
	config := replicat.Config{
		Group: s.Name, Trail: s.input(checkpoint.Trail), Checkpoint: s.ReplicatCheckpoint(),
		Maps: p.Maps, Tuning: p.Tuning, Task: checkpoint.Task, CompareCSN: engine.CompareCSN, Log: log, Monitor: monitor,
		Dialect: engine.Dialect, Env: s.Params.Process.Env, Definitions: s.definitions(), Owed: s.owed(), Discards: s.Discards(),
		Connect: func(ctx context.Context) (replicat.Target, error) {
			// Resolving it each time lets a reconnection use a changed password.
			at, err := s.Endpoint(ctx)
			if err != nil {
				return nil, err
			}
			if streamer, ok := at.(engine.Streamer); ok {
				return s.openStream(ctx, streamer, warned, log)
			}
			target, err := at.OpenTarget(ctx, s.targetOptions(checkpoint.Table), log)
			if err != nil {
				return nil, err
			}
			return adapt.Wrap(target, adapt.Options{Dialect: engine.Dialect, Maps: p.Maps, CreateTables: p.CreateTables, DDL: s.Params.Process.DDLRules, Rules: rules, Warned: warned, Log: log}), nil
		},
	}
	if err := s.supply(&config, checkpoint); err != nil {
		return nil, err
	}
	return replicat.New(config)
}

func (r *run) prepareReplicat() (work func(context.Context) error, err error) {
	checkpoint, err := r.ReplicatCheckpoint().Load()
	if err != nil {
		return nil, err
	}
	if checkpoint.Task {
		// A task follows its file to a new load. The target's tables must then be empty.
		named := r.Home.Store(r.Params.Process.Trail)
		mark, err := r.Home.Trail(named).Mark()
		if named != checkpoint.Trail || err == nil && checkpoint.Claimed && mark.Trail != checkpoint.TrailID {
			if err := r.ReplicatCheckpoint().Save(replicat.Checkpoint{Trail: named, Task: true, Table: checkpoint.Table, FormerTrails: checkpoint.Trails()}); err != nil {
				return nil, err
			}
		}
	}
	if err := r.JoinTrail(); err != nil {
		return nil, err
	}
	apply, err := r.Replicat(r.log, r.monitor)
	if err != nil {
		return nil, err
	}
	r.takeCollisionOrders(apply)
	r.handlers.Orders[control.Discards] = decoding(apply.Order)
	limitHeap(r.Params.Replicat.Tuning.Pool)
	if r.handlers.Hold = apply.Hold; r.options.prepare != nil {
		err = r.options.prepare(apply)
	}
	run := r.withHeartbeats(apply, checkpoint)
	return func(ctx context.Context) error { return r.outlastFullDisk(ctx, run) }, err
}

func (r *run) takeCollisionOrders(apply *replicat.Replicat) {
	r.handlers.Orders[control.HandleCollisions] = func(_ context.Context, tables string) error { return apply.HandleCollisions(tables, true) }
	r.handlers.Orders[control.NoHandleCollisions] = func(_ context.Context, tables string) error { return apply.HandleCollisions(tables, false) }
}

// limitHeap lets garbage pile up as far as the pool's size suggests, and no further.
// That keeps the process's memory level, and spares most collections. The user's own
// settings of the Go runtime stand.
func limitHeap(pool int) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(2*int64(pool) + 48<<20)
	}
}
