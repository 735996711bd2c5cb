package replicat

import (
	"cmp"
	"context"
	"errors"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/transform"
)

// session applies for as long as its connections last. It starts from what the
// target says, never from memory: the last commit may or may not have happened.
func (r *Replicat) session(ctx context.Context) error {
	a, err := r.Attach(ctx, false)
	for errors.Is(err, ErrNoTrail) && retry.Sleep(ctx, 10*time.Millisecond) == nil {
		a, err = r.Attach(ctx, false)
	}
	if err != nil {
		return err
	}
	defer a.Close()
	r.Discards.Purge = false // once in a run
	if streamOf(a.target) != nil {
		r.suitStream()
	} else {
		r.watching.Do(func() { r.warnOfCollisions(ctx) })
	}
	r.Monitor.Update(func(s *control.Status) { s.Retrying, s.AwaitingSpace = "", "" })
	if err := a.skip(ctx); err != nil {
		return err
	}
	if done, err := a.taskIsDone(); err != nil {
		return err
	} else if done {
		r.Log.Warn(event.Load, "The load in %s was applied before, so there is nothing to do. If a new one has been started since, start this group again.", r.Trail.Path)
		return errTaskDone
	}
	if err := r.buildAll(ctx, a.target); err != nil { // an earlier session may have left some
		return err
	}
	routes := newRoutes(r.Maps, a.Source, a.target.Database(), r.met.meet)
	if err := r.findSite(a); err != nil {
		return err
	}
	if r.latestRules.Load().shapes { // plain rules cannot be at odds
		routes.check = func(source *change.Table) error { return transform.CheckRoutes(source, r.site) }
	}
	if err := (&worker{Replicat: r, target: a.target}).checkRules(ctx); err != nil {
		return err
	}
	for _, source := range r.met.all() { // a TRUNCATE must know who else feeds its table
		routes.targets(source)
	}
	reader, err := r.Trail.Follow(a.Applied)
	if err != nil {
		return err
	}
	defer reader.Close()
	f := &feed{trail: r.Trail, reader: reader, routes: routes, gauges: r.gauges, reloads: r.reloads}
	r.gauges.update(func(figures *control.Apply) { figures.Receiver.CSN = a.Applied.CSN })
	s := &scheduler{
		Replicat: r, read: a.Applied, crew: newCrew(r, a.target, a.join),
		batches: &gatherer{feed: f, orders: r.orders, gate: &r.gate, mostRecords: min(r.Tuning.EagerSize, cmp.Or(r.Tuning.SplitRecords, r.Tuning.EagerSize))},
		queue:   &queue{pool: r.Tuning.Pool, gauges: r.gauges},
	}
	r.gate.epoch.Store(int64(a.Epoch))
	if err = s.run(ctx); streamOf(a.target) != nil {
		return err // a reload replaces rows, but no events
	}
	return r.passOverReloaded(ctx, err)
}

// findSite tells the MAP statements where they run.
func (r *Replicat) findSite(a *Attachment) (err error) {
	r.site = transform.Site{Source: a.Source, Group: r.Group, Env: r.Env, Maps: r.Maps}
	if r.site.Maps.TargetSchema = a.target.Database().DefaultSchema; r.Dialect != nil {
		r.site.Dialect, err = r.Dialect(a.Source)
	}
	return err
}

// targetsOf returns a source's table under each name that it is sent to. Unlike routes, it remembers nothing.
func (r *Replicat) targetsOf(source *change.Table) []*change.Table {
	return r.site.Maps.Targets(r.site.Source.DefaultSchema, source)
}

// taskIsDone reports whether an earlier run finished the trail's last load.
func (a *Attachment) taskIsDone() (bool, error) {
	mark, err := a.r.Trail.Mark()
	if err != nil || !a.r.Task || mark.Open || mark.Commit.Serial != a.Applied.Serial {
		return false, err
	}
	var last change.Op
	err = a.r.Trail.Scan(trail.Position{Seqno: mark.Commit.End.Seqno}, func(e *trail.Entry) { last = e.Op },
		func(t trail.Transaction) bool { return t.Serial < a.Applied.Serial })
	return last == change.OpLoadDone, err
}
