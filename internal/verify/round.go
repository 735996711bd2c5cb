package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/extract"
	"strait/internal/retry"
)

var errRedefinedSince = errors.New("a table's definition has changed since the snapshot")

// A round compares clusters under one snapshot of each side.
type round struct {
	*verifier
	snapshot extract.Snapshot
	point    Point
	header   expr.Header
	fixes    *fixes // nil unless it mends
}

// A lane compares one cluster after another.
type lane struct {
	*round
	number int
	target Target
}

func (v *verifier) round(ctx context.Context, mend bool) ([]*verdict, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	source, err := v.OpenSource(ctx)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if _, err := source.Select(ctx, v.Capture.Tables); err != nil {
		return nil, err
	}
	families, err := source.SizedFamilies(ctx)
	if err != nil {
		return nil, err
	}
	clusters, err := v.plan(families)
	if err != nil || len(clusters) == 0 {
		return nil, err
	}
	shares, clusterOf := divide(clusters)
	r := &round{verifier: v}
	lanes := make([]*lane, len(shares))
	for i := range lanes {
		lanes[i] = &lane{round: r, number: i}
		defer lanes[i].close()
	}
	if err := inEach(lanes, func(l *lane) (err error) { l.target, err = v.OpenTarget(ctx, 0); return err }); err != nil {
		return nil, err
	}

	hold, err := v.Arm(ctx, mend)
	if err != nil {
		return nil, err
	}
	defer hold.Release() //nolint:errcheck // whatever counts on the hold has checked it
	v.meter.wait("for a snapshot of the source")
	limit := time.AfterFunc(v.Patience, cancel)
	r.snapshot, err = source.Snapshot(ctx, shares)
	if err == nil {
		defer r.snapshot.Close()
	}
	switch {
	case !limit.Stop():
		return nil, hopeless{fmt.Errorf("the source gave no snapshot within %v. It waits for the transactions that are open there: end a long one, or allow more with --timeout", v.Patience)}
	case errors.Is(err, extract.ErrRedefined):
		return nil, retry.Transient(err)
	case err != nil:
		return nil, err
	}
	v.meter.wait("for Replicat to reach CSN " + string(r.snapshot.CSN()))
	if r.point, err = hold.Reach(ctx, r.snapshot.CSN()); err != nil {
		return nil, err
	}
	if v.Repair {
		if err := v.checkBasis(slices.Concat(shares...)); err != nil {
			return nil, err
		}
	}
	if err := inEach(lanes, func(l *lane) error { return l.target.OpenView(ctx) }); err != nil {
		return nil, err
	}
	if mend {
		r.fixes = newFixes(v.SpoolDir)
		defer r.fixes.discard()
	} else if err := hold.Release(); err != nil {
		return nil, err
	}
	verdicts := r.compareAll(ctx, lanes, shares, clusterOf)
	if mend {
		return verdicts, r.mend(ctx)
	}
	r.doubtDifferences(ctx, verdicts)
	return verdicts, nil
}

func inEach(lanes []*lane, do func(*lane) error) error {
	var tasks errgroup.Group
	for _, l := range lanes {
		tasks.Go(func() error { return do(l) })
	}
	return tasks.Wait()
}

// close is safe to repeat.
func (l *lane) close() {
	if l.target != nil {
		l.target.Close()
		l.target = nil
	}
}

// compareAll takes each lane's families in the order that the snapshot has given them.
func (r *round) compareAll(ctx context.Context, lanes []*lane, shares [][]extract.Family, clusterOf map[change.TableName]*cluster) []*verdict {
	r.header = expr.Header{CSN: r.snapshot.CSN(), Time: change.Now(), Serial: r.point.Applied.Serial}
	start := Progress{Repairing: r.fixes != nil, Tables: len(clusterOf)}
	for _, f := range slices.Concat(shares...) {
		start.RowsEstimated += f.Rows
	}
	r.meter.update(func(p *Progress) { *p = start })
	verdicts := make([][]*verdict, len(lanes))
	var tasks sync.WaitGroup
	for i, l := range lanes {
		tasks.Go(func() {
			defer l.close()
			done := map[*cluster]bool{}
			for _, f := range shares[i] {
				if c := clusterOf[f.Name]; !done[c] {
					verdicts[i], done[c] = append(verdicts[i], l.judge(ctx, c)), true
				}
			}
		})
	}
	tasks.Wait()
	return slices.Concat(verdicts...)
}

// doubtDifferences is for engines whose views do not show every change of a definition.
func (r *round) doubtDifferences(ctx context.Context, verdicts []*verdict) {
	redefined := sync.OnceValue(func() bool { return r.Redefined(ctx, r.point) })
	for _, found := range verdicts {
		if found.doubt == nil && slices.ContainsFunc(found.parts, func(t Table) bool { return t.Outcome == Different }) && redefined() {
			found.doubt = errRedefinedSince
		}
	}
}

func (l *lane) judge(ctx context.Context, c *cluster) *verdict {
	found := &verdict{families: c.names(), asOf: l.point.Applied.Serial, owed: l.basis.owed}
	leaveOut := func(t Table, outcome Outcome, reason string) {
		found.parts = append(found.parts, Table{Name: t.Name, Sources: t.Sources, Outcome: outcome, Reason: reason})
	}
	fail := func(t Table, err error) {
		if errors.Is(err, extract.ErrRedefined) {
			err = retry.Transient(err)
		}
		found.doubt = cmp.Or(found.doubt, err)
		leaveOut(t, Unverified, err.Error())
	}
	behind := slices.ContainsFunc(found.families, func(name change.TableName) bool { return l.point.Behind[name] })
	var bound []*feed
	for _, f := range c.feeds {
		if f.omission != "" {
			found.unforeseen = append(found.unforeseen, f.live.Family())
		}
		if behind {
			leaveOut(f.heading(), Unverified, fmt.Sprintf("REPLICAT %s is not running, and has yet to apply changes to it. Start it, or use --repair", l.Site.Group))
		} else if omission, err := l.bind(ctx, f); err != nil {
			fail(f.heading(), err)
		} else if omission != "" {
			leaveOut(f.heading(), Omitted, omission)
		} else {
			bound, found.compared = append(bound, f), append(found.compared, f.live.Family())
		}
	}
	for _, tree := range wholeTrees(bound) {
		if err := l.coverTree(ctx, tree); err != nil {
			fail(tree[0].heading(), err)
		}
	}
	var finished []*pair
	for _, p := range pairUp(bound, c.feeds) {
		if err := l.compare(ctx, p); err != nil {
			fail(p.heading(), err)
			continue
		}
		p.finished, found.mendable = true, found.mendable || p.mendable
		finished = append(finished, p)
	}
	found.parts = append(found.parts, results(finished)...)
	c.feeds = nil // they hold buffers
	if keeper, keeps := l.snapshot.(Rereader); keeps {
		for _, name := range found.families {
			_ = keeper.Finish(ctx, l.number, name) // a lost connection fails the next table
		}
	}
	l.meter.update(func(p *Progress) { p.TablesDone += len(c.families) })
	return found
}

func (l *lane) read(ctx context.Context, table *change.Table, emit func(change.Row) error) error {
	if keeper, keeps := l.snapshot.(Rereader); keeps {
		return keeper.Reread(ctx, l.number, table, emit)
	}
	return l.snapshot.Read(ctx, l.number, table, emit)
}
