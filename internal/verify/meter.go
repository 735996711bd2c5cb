package verify

import (
	"context"
	"sync"
	"time"

	"strait/internal/retry"
)

// A meter holds the Progress. Any goroutine may use it.
type meter struct {
	mu  sync.Mutex
	now Progress
}

func (m *meter) update(update func(*Progress)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	update(&m.now)
}

func (m *meter) wait(reason string) { m.update(func(p *Progress) { p.Waiting = reason }) }

// show reports to a function, which may be nil, until the result is called.
func (m *meter) show(report func(Progress)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var reporter sync.WaitGroup
	m.wait("for the databases")
	reporter.Go(func() {
		for report != nil && retry.Sleep(ctx, 500*time.Millisecond) == nil {
			var now Progress
			m.update(func(p *Progress) { now = *p })
			report(now)
		}
	})
	return func() { cancel(); reporter.Wait() }
}
