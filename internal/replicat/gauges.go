package replicat

import (
	"maps"
	"slices"
	"sync"
	"time"

	"strait/internal/control"
)

// gauges keep the figures that a running Replicat shows.
type gauges struct {
	mu          sync.Mutex
	figures     control.Apply
	readerSince time.Time
}

func (g *gauges) update(change func(*control.Apply)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.figures)
}

func spend(a *control.Apply, on control.Activity, since, now time.Time) {
	if on != "" {
		a.Spent[on] += now.Sub(since)
	}
}

// reader records what the reader turns to, and returns what it was doing.
func (g *gauges) reader(doing control.Activity) (was control.Activity) {
	g.update(func(a *control.Apply) {
		now := time.Now()
		spend(a, a.Receiver.Doing, g.readerSince, now)
		was, a.Receiver.Doing, g.readerSince = a.Receiver.Doing, doing, now
	})
	return was
}

// worker is the same for a worker.
func (g *gauges) worker(id int, doing control.Activity) (was control.Activity) {
	g.update(func(a *control.Apply) {
		w, now := &a.Workers[id], time.Now()
		spend(a, w.Doing, w.Since, now)
		was, w.Doing, w.Since = w.Doing, doing, now
	})
	return was
}

// allow shows that many workers as active.
func (g *gauges) allow(workers int) {
	g.update(func(a *control.Apply) {
		a.Workers = append(a.Workers, make([]control.Worker, max(0, workers-len(a.Workers)))...)
		for i := range a.Workers {
			a.Workers[i].Inactive = i >= workers
		}
	})
}

// received shows a batch as in flight.
func (g *gauges) received(b *batch) {
	g.update(func(a *control.Apply) {
		a.PoolUsed += int64(b.bytes)
		a.Receiver.Received += b.changes
		a.Receiver.Available += b.changes
		if len(b.entries) > 0 && b.last().Last {
			a.Receiver.CSN = b.last().CSN
		}
	})
}

func (g *gauges) released(changes int64, bytes int) {
	g.update(func(a *control.Apply) {
		a.PoolUsed -= int64(bytes)
		a.Receiver.Available -= changes
	})
}

// disconnected forgets the work that a session left in flight.
func (g *gauges) disconnected() {
	g.reader("")
	g.update(func(a *control.Apply) { a.PoolUsed, a.Receiver.Available, a.LargeRecords = 0, 0, 0 })
}

// applied returns the changes that all workers have committed.
func (g *gauges) applied() (changes int64) {
	g.update(func(a *control.Apply) {
		for _, w := range a.Workers {
			changes += w.Applied
		}
	})
	return changes
}

// read returns a copy, whose times include the activities under way.
func (g *gauges) read() *control.Apply {
	g.mu.Lock()
	defer g.mu.Unlock()
	a, now := g.figures, time.Now()
	a.Workers, a.Spent = slices.Clone(a.Workers), maps.Clone(a.Spent)
	spend(&a, a.Receiver.Doing, g.readerSince, now)
	for _, w := range a.Workers {
		spend(&a, w.Doing, w.Since, now)
	}
	return &a
}
