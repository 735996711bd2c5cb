package replicat

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"strait/internal/change"
	"strait/internal/control"
)

// errGated takes nothing from the feed.
var errGated = errors.New("a verification keeps the next transaction back")

// A gate keeps the trail's reader from starting on a transaction. It outlasts a lost connection.
type gate struct {
	guard
	// closedAt is the first transaction that must wait, or 0.
	closedAt atomic.Uint64
	// epoch is 0 until the target has been reached.
	epoch, redefinitions atomic.Int64

	turn sync.Mutex // for hold
	hold *hold
}

func (g *gate) bars(serial change.Serial) bool {
	at := g.closedAt.Load()
	return at != 0 && uint64(serial) >= at
}

func (g *gate) closeAt(serial change.Serial) { g.change(func() { g.closedAt.Store(uint64(serial)) }) }

// awaitGate commits what has been read, and waits until the gate has moved.
func (s *scheduler) awaitGate(ctx context.Context) error {
	if err := s.queue.drain(ctx); err != nil {
		return err
	}
	s.gauges.reader(control.AwaitingVerify)
	return s.gate.await(ctx, nil, func() bool { return !s.gate.bars(s.batches.reader.Expected()) })
}
