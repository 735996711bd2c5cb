package replicat

import (
	"context"
	"errors"
	"slices"
	"sync"

	"strait/internal/control"
	"strait/internal/event"
)

// A crew is a session's workers. It connects one only when work waits for it.
type crew struct {
	guard
	r     *Replicat
	join  func(context.Context) (Target, error)
	joins sync.WaitGroup

	workers []*worker // those from wanted on are inactive
	wanted  int
	joining bool
	refused bool // no more are tried until the next resize
	short   bool // work is waiting for a worker
}

func newCrew(r *Replicat, first Target, join func(context.Context) (Target, error)) *crew {
	c := &crew{r: r, join: join}
	c.resize(r.tuner.workers)
	c.workers[0].target = first
	return c
}

func (c *crew) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wanted
}

// isShort reports whether work is waiting for a worker.
func (c *crew) isShort() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.short
}

// resize sets the number of active workers, and allows another try at a refused one.
func (c *crew) resize(workers int) {
	c.r.gauges.allow(workers)
	c.change(func() {
		for c.wanted, c.refused = workers, false; len(c.workers) < workers; {
			c.workers = append(c.workers, &worker{Replicat: c.r, id: len(c.workers)})
		}
	})
	c.dismiss()
}

// dismiss closes the connections of inactive workers that have finished their jobs.
func (c *crew) dismiss() {
	var spare []Target
	c.mu.Lock()
	for _, w := range c.workers[c.wanted:] {
		if !w.busy && w.target != nil {
			spare, w.target = append(spare, w.target), nil
		}
	}
	c.mu.Unlock()
	for _, target := range spare {
		target.Close()
	}
}

// acquire waits for a worker. It prefers the first, whose connection is the warmest.
func (c *crew) acquire(ctx context.Context) (found *worker, err error) {
	err = c.await(ctx, nil, func() bool {
		active := c.workers[:c.wanted]
		i := slices.IndexFunc(active, func(w *worker) bool { return w.target != nil && !w.busy })
		if c.short = i < 0; !c.short {
			if found, active[i].busy = active[i], true; found.outdated {
				found.outdated = false
				found.forgetCatalog()
			}
			return true
		}
		if i = slices.IndexFunc(active, func(w *worker) bool { return w.target == nil }); i >= 0 && !c.joining && !c.refused {
			c.joining = true
			c.joins.Go(func() { c.connect(ctx, active[i]) })
		}
		return false
	})
	return found, err
}

func (c *crew) release(w *worker) {
	w.doing("")
	c.change(func() { w.busy = false })
	c.dismiss()
}

func (c *crew) connect(ctx context.Context, w *worker) {
	target, err := c.join(ctx)
	c.change(func() { w.target, c.joining, c.refused = target, false, err != nil })
	if ctx.Err() != nil || errors.Is(err, ErrOneWriter) {
		return
	}
	news := false
	c.r.gauges.update(func(a *control.Apply) {
		if news, a.Refusal = a.Refusal == "", ""; err != nil {
			a.Refusal = err.Error()
		}
	})
	if news && err != nil {
		c.r.Log.Warn(event.Workers, "Worker %d has no connection, so the others go on without it: %v. "+
			"Allow more connections on the target, or lower PARALLELISM and MAX_PARALLELISM.", w.id+1, err)
	}
}

// forgetCatalog says that the target's tables have changed.
func (c *crew) forgetCatalog() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.workers {
		w.outdated = true
	}
}

// close ends every connection but the first, which is the attachment's. No job may be running.
func (c *crew) close() {
	c.joins.Wait()
	var closing sync.WaitGroup
	for _, w := range c.workers[1:] {
		if w.target != nil {
			closing.Go(w.target.Close)
		}
	}
	closing.Wait()
}
