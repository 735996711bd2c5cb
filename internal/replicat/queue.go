package replicat

import (
	"context"
	"slices"
	"time"

	"strait/internal/control"
	"strait/internal/trail"
)

// Few large batches cost the target less than many small ones. So a batch that is not
// full waits for more, up to linger, while an earlier one is being applied, or if its
// number and age show a backlog that Extract is still working through.
const (
	linger         = 250 * time.Millisecond
	backlogRecords = 1000
	backlogAge     = 2 * time.Second
)

// A job is a batch on its way to the target.
type job struct {
	batch
	from   trail.Commit // where the batch before it ends
	full   bool
	queued time.Time

	// earlier are the jobs that had not committed when this one got its worker.
	earlier []*job
	// footprint may be read once planned is closed.
	footprint          footprint
	planned, committed chan struct{}
}

func (j *job) isCommitted() bool {
	select {
	case <-j.committed:
		return true
	default:
		return false
	}
}

func (j *job) isBacklog() bool {
	return len(j.entries) >= backlogRecords && time.Since(j.last().Time.Time()) > backlogAge
}

// A queue holds the jobs that have been read and not yet committed, in order. Its
// bound is the memory pool.
type queue struct {
	guard
	pool   int
	gauges *gauges

	jobs    []*job
	started int // how many of jobs have a worker
	used    int
}

// awaitRoom returns when the pool has that many bytes free.
func (q *queue) awaitRoom(ctx context.Context, bytes int) error {
	defer q.gauges.reader(q.gauges.reader(control.AwaitingMemory))
	return q.await(ctx, nil, func() bool { return q.used+bytes <= q.pool })
}

// drain returns when every job has committed.
func (q *queue) drain(ctx context.Context) error {
	q.gauges.reader(control.AwaitingFlush)
	q.change(func() {
		if len(q.jobs) > 0 {
			q.jobs[len(q.jobs)-1].full = true // no more will join it
		}
	})
	return q.await(ctx, nil, func() bool { return len(q.jobs) == 0 })
}

// add queues a batch, as part of the last job if that has no worker and has room.
func (q *queue) add(b batch, from trail.Commit, full bool, limit size) {
	q.gauges.received(&b)
	q.change(func() {
		q.used += b.bytes
		if q.started < len(q.jobs) {
			last := q.jobs[len(q.jobs)-1]
			if last.size().plus(b.size()).fits(limit) {
				last.entries, last.bytes = append(last.entries, b.entries...), last.bytes+b.bytes
				last.changes, last.full = last.changes+b.changes, full
				return
			}
			last.full = true
		}
		q.jobs = append(q.jobs, &job{
			batch: b, from: from, full: full, queued: time.Now(),
			planned: make(chan struct{}), committed: make(chan struct{}),
		})
	})
}

// awaitReady returns when the first job without a worker should have one.
func (q *queue) awaitReady(ctx context.Context) error {
	var next *job
	err := q.await(ctx, nil, func() bool {
		if q.started < len(q.jobs) {
			next = q.jobs[q.started]
		}
		return next != nil
	})
	if err != nil {
		return err
	}
	lingered := time.NewTimer(linger - time.Since(next.queued))
	defer lingered.Stop()
	return q.await(ctx, lingered.C, func() bool { return next.full || q.started == 0 && !next.isBacklog() })
}

// start takes the first job that has no worker. Nothing is added to it afterwards.
func (q *queue) start() (j *job) {
	q.change(func() {
		j = q.jobs[q.started]
		j.earlier = slices.Clone(q.jobs[:q.started])
		q.started++
	})
	return j
}

// finish removes the first job, which has committed.
func (q *queue) finish(j *job) {
	q.gauges.released(j.changes, j.bytes)
	q.change(func() {
		q.jobs = slices.Delete(q.jobs, 0, 1)
		q.started--
		q.used -= j.bytes
		j.earlier = nil // or each job would keep all before it in memory
		close(j.committed)
	})
}
