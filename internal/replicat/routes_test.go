package replicat_test

import (
	"context"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/replicat"
	"strait/internal/retry"
)

// A watchedTarget shows a test each set before it is applied.
type watchedTarget struct {
	replicat.Target
	see func(replicat.Set)
}

func (w watchedTarget) ApplySets(ctx context.Context, sets []replicat.Set) error {
	for _, set := range sets {
		w.see(set)
	}
	return w.Target.ApplySets(ctx, sets)
}

// The first batch is held until the reader has met a second source of its table.
func TestATableIsNotMarkedAsMergedUnderAWorker(t *testing.T) {
	r, other := newRig(t), *plain
	r.template, r.diverges, other.Name.Schema = "s.*", true, "other"
	for i, table := range []*change.Table{plain, &other, plain} {
		r.commit(nil, &change.Record{Op: change.OpInsert, Table: table, After: texts(string(rune('1'+i)), "", "")})
	}
	merged := map[string]bool{}
	see := func(set replicat.Set) {
		for len(merged) == 0 && retry.Sleep(t.Context(), time.Millisecond) == nil {
			if reader := r.monitor.Status().Apply.Receiver; reader.Doing == control.AwaitingFlush || reader.Received > 1 {
				break
			}
		}
		merged[string(set.Rows[0].Values(nil)[0].Data)] = set.Table.Merged
	}
	r.connect = func(ctx context.Context) (replicat.Target, error) {
		target, err := r.target.connect(ctx)
		return watchedTarget{target, see}, err
	}
	serial := tuning(1)
	serial.Workers, serial.FewestWorkers, serial.MostWorkers = 1, 1, 1
	if must(t, r.run(serial)); len(merged) != 3 || merged["1"] || !merged["3"] {
		t.Errorf("by row, the table was merged: %v", merged)
	}
}
