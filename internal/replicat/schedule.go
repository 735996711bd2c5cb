package replicat

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A scheduler applies a feed for as long as its connections last. One goroutine
// reads batches into the queue, and another gives each to a worker, in order.
type scheduler struct {
	*Replicat
	batches  *gatherer
	queue    *queue
	crew     *crew
	builders *builders
	read     trail.Commit // the end of the last batch taken from the feed
}

// caution is how a Replicat goes over the work that an error cut short. A deadlock
// may come again unless that is applied serially, and in ever smaller batches.
type caution struct {
	until   change.Serial
	records int
}

func (s *scheduler) run(ctx context.Context) error {
	defer s.gauges.disconnected()
	defer s.crew.close()
	tasks, ctx := errgroup.WithContext(ctx)
	s.builders = &builders{crew: s.crew, tasks: tasks}
	s.batches.routes.awaitWorkers = func() error {
		defer s.gauges.reader(s.gauges.reader(control.AwaitingFlush))
		return s.queue.drain(ctx)
	}
	tasks.Go(func() error { return s.readTrail(ctx) })
	tasks.Go(func() error { return s.dispatch(ctx, tasks) })
	tasks.Go(func() error { return s.tune(ctx) })
	err := tasks.Wait()
	if applied := s.checkpoint().At.Serial; applied < s.caution.until {
		s.caution.records = max(1, min(s.caution.records, s.batches.lastRecords)/4)
	} else {
		s.caution = caution{s.batches.reader.Expected() - 1, s.Tuning.BatchRecords}
	}
	return err
}

func (s *scheduler) readTrail(ctx context.Context) error {
	for {
		s.gauges.reader(control.Reading)
		cautious := s.read.Serial < s.caution.until
		// The pool holds a batch for each worker, and the next.
		limit := size{s.Tuning.BatchRecords, min(s.Tuning.BatchBytes, s.Tuning.Pool/(s.crew.size()+1))}
		if cautious {
			limit.records = s.caution.records
		}
		b, full, err := s.gather(ctx, limit)
		if err != nil || !b.last().Loaded && b.last().Op != change.OpLoadEnd {
			// Changes need their tables' indexes.
			if err := s.builders.awaitIdle(ctx); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, errLarge) || errors.Is(err, errOutgrown):
			err = s.alone(ctx, func(w *worker) error { return w.applyLarge(ctx, s.batches.feed, errors.Is(err, errOutgrown)) })
		case errors.Is(err, errGated):
			err = s.awaitGate(ctx)
		case errors.Is(err, errOrdered):
			err = s.takeOrder(ctx)
		case err != nil:
			// What precedes the fault is applied first.
			if drainErr := s.queue.drain(ctx); drainErr != nil {
				return drainErr
			}
		case b.barrier || cautious:
			err = s.applyAlone(ctx, b)
		default:
			from := s.read
			s.read = b.end()
			s.queue.add(b, from, full, limit)
		}
		if err != nil {
			return err
		}
	}
}

// gather reads a batch once the pool has room for it. One transaction may take more
// than a batch's share, up to half of the pool.
func (s *scheduler) gather(ctx context.Context, limit size) (b batch, full bool, err error) {
	if s.read.Beyond > 0 {
		return b, false, errLarge
	}
	for _, room := range []int{limit.bytes, s.Tuning.Pool / 2} {
		if err = s.queue.awaitRoom(ctx, room); err == nil {
			b, full, err = s.batches.gather(ctx, limit, room)
		}
		if !errors.Is(err, errOutgrown) {
			break
		}
	}
	return b, full, err
}

func (s *scheduler) applyAlone(ctx context.Context, b batch) error {
	s.gauges.received(&b)
	defer s.gauges.released(b.changes, b.bytes)
	if err := s.alone(ctx, func(w *worker) error { return w.applyWhole(ctx, b) }); err != nil {
		return err
	}
	if s.caution.records = min(2*s.caution.records, s.Tuning.BatchRecords); b.last().Op == change.OpLoadEnd {
		s.builders.wake(ctx)
	}
	return nil
}

// alone runs work on one worker, after everything before it has committed.
func (s *scheduler) alone(ctx context.Context, work func(*worker) error) error {
	if err := s.queue.drain(ctx); err != nil {
		return err
	}
	w, err := s.crew.acquire(ctx)
	if err != nil {
		return err
	}
	defer s.crew.release(w)
	w.applied, w.changedSchema = s.read, false
	w.doing(control.ApplyingAlone)
	if err := work(w); err != nil {
		return err
	}
	if s.read = w.applied; w.changedSchema {
		w.changedSchema = false
		s.crew.forgetCatalog()
	}
	return nil
}

// dispatch starts the jobs in order, so that none waits for one that has no worker.
func (s *scheduler) dispatch(ctx context.Context, tasks *errgroup.Group) error {
	for {
		if err := s.queue.awaitReady(ctx); err != nil {
			return err
		}
		w, err := s.crew.acquire(ctx)
		if err != nil {
			return err
		}
		j := s.queue.start()
		tasks.Go(func() error {
			if err := w.applyJob(ctx, j); err != nil {
				w.doing("") // it stays busy, as its transaction may be open
				return err
			}
			s.crew.release(w)
			s.queue.finish(j)
			return nil
		})
	}
}

// tune sets the number of workers anew after each interval.
func (s *scheduler) tune(ctx context.Context) error {
	const samples = 10
	for {
		began, applied, short := time.Now(), s.gauges.applied(), 0
		for range samples {
			if err := retry.Sleep(ctx, s.Tuning.Interval/samples); err != nil {
				return err
			}
			if s.crew.isShort() {
				short++
			}
		}
		had, rate := s.tuner.workers, float64(s.gauges.applied()-applied)/time.Since(began).Seconds()
		if s.tuner.observe(rate, short > samples/2); s.tuner.workers != had {
			s.Log.Info(event.Workers, "Going from %s to %d, at %.0f changes a second.", human.Count(had, "worker"), s.tuner.workers, rate)
		}
		s.crew.resize(s.tuner.workers)
	}
}
