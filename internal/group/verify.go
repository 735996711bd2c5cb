package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/neutral"
	"strait/internal/replicat"
	"strait/internal/trail"
	"strait/internal/transform"
	"strait/internal/verify"
	"strait/internal/vfs"
)

// ErrNoSource means that a verification must be given the source's address.
var ErrNoSource = errors.New("no Extract in this home captures its trail")

// replication implements verify.Replication, for the Replicat of its Setup.
type replication struct {
	Setup
	options verify.Options
	file    replicat.Checkpoint
	// reading has as much of the Replicat's configuration as it takes to look at its files.
	reading replicat.Config
	capture verify.Capture
	// extract is nil if that is in another home.
	extract *Setup
	address engine.Endpoint // the source's
	source  Registration

	// These are set while this process runs the groups.
	capturing, applying *guest
	revived             atomic.Pointer[replicat.Replicat]
}

// Verify compares a Replicat's target with the source, whose address may be nil if the Extract is in this home.
// It runs a stopped Extract for as long as it takes, and for a repair a stopped Replicat too.
func (g Group) Verify(ctx context.Context, o verify.Options, source engine.Endpoint) (report verify.Report, err error) {
	if o.Patience == 0 {
		o.Patience = verify.DefaultPatience
	}
	r := &replication{options: o, address: source}
	if r.Setup, err = g.Setup(""); err != nil {
		return report, err
	}
	site, err := r.locate(ctx)
	if err != nil {
		return report, err
	}
	target, err := r.OpenTarget(ctx, 0) // as later failures to connect are waited out
	if err != nil {
		return report, err
	}
	target.Close()
	report, err = verify.Run(ctx, verify.Config{
		Options: o, Replication: r, Capture: r.capture, Site: site, Target: r.file.Target, SpoolDir: g.Home.Path("dirtmp"), Log: g.Log(nil),
	})
	if r.applying != nil {
		failure := r.applying.dismiss(func() bool {
			owed, unknown := r.Owed()
			report.Revived = r.applying.hadFailed() && err == nil && unknown == nil && len(owed) == 0
			return report.Revived
		})
		err = errors.Join(err, failure)
	}
	owed, unknown := r.Owed()
	for _, name := range owed {
		report.Owed = append(report.Owed, name.String())
	}
	slices.Sort(report.Owed)
	return report, errors.Join(err, unknown, r.dismissExtract())
}

// locate finds the trail's source and the way from there, and returns Replicat's site.
func (r *replication) locate(ctx context.Context) (site transform.Site, err error) {
	if r.file, err = r.ReplicatCheckpoint().Load(); err != nil {
		return site, err
	}
	if r.file.Task {
		return site, fmt.Errorf("%s makes one-off runs, and does not follow its source. Verify the Replicat that does", r.Group)
	}
	if !r.file.Claimed {
		return site, fmt.Errorf("%s has not reached its target yet. Start it first", r.Group)
	}
	r.reading = replicat.Config{Trail: r.input(r.file.Trail), CompareCSN: engine.CompareCSN, Owed: r.owed()}
	header, err := r.header(ctx)
	if err != nil {
		return site, err
	}
	site = transform.Site{Source: header.Database, Group: r.Name, Env: r.Params.Process.Env, Maps: r.Params.Replicat.Maps}
	if site.Dialect, err = engine.Dialect(site.Source); err != nil {
		return site, err
	}
	r.source.Source = header.Database
	r.capture = verify.Capture{Site: transform.Site{Source: site.Source, Dialect: site.Dialect}, Met: func() ([]*change.Table, error) {
		if revived := r.revived.Load(); revived != nil {
			return revived.Met(), nil
		}
		met, err := r.definitions().Load()
		return met, vfs.IgnoreMissing(err)
	}}
	if err := r.findExtract(); err != nil {
		return site, err
	}
	if r.address == nil && r.extract == nil {
		return site, fmt.Errorf("the source of %s is unknown, as %w", r.Group, ErrNoSource)
	}
	if r.address == nil {
		if r.address, err = r.extract.Endpoint(ctx); err != nil {
			return site, err
		}
	}
	_, r.source.Engine, err = enroll(ctx, r.address, "")
	return site, err
}

// findExtract goes by the trail's identity, which Pumps keep.
func (r *replication) findExtract() error {
	groups, err := List(r.Home)
	if err != nil {
		return err
	}
	for _, g := range slices.DeleteFunc(groups, func(g Group) bool { return !g.Captures() }) {
		c, err := g.ExtractCheckpoint().Load()
		if err != nil || c.TrailID != r.file.TrailID {
			continue // another group's trouble
		}
		setup, err := g.Setup("")
		if err != nil {
			return err
		}
		p := setup.Params.Extract
		r.extract, r.capture.Tables = &setup, p.Tables
		r.capture.Tables.Exclude = slices.Concat(p.Tables.Exclude, p.FilterTables)
		if samePath(r.Home.Trail(c.Trail), r.reading.Trail) {
			r.capture.Rules, r.capture.Met = p.Rules, nil
			r.capture.Site.Group, r.capture.Site.Env = g.Name, setup.Params.Process.Env
		}
	}
	return nil
}

func (r *replication) OpenSource(ctx context.Context) (extract.Source, error) {
	return r.source.Open(ctx, r.address, event.Log{})
}

func (r *replication) OpenTarget(ctx context.Context, epoch replicat.Epoch) (_ verify.Target, err error) {
	at, err := r.Endpoint(ctx)
	if err != nil {
		return nil, err
	}
	p := r.Params.Replicat
	target, err := at.OpenTarget(ctx, r.targetOptions(r.file.Table), event.Log{})
	if err != nil {
		return nil, err
	}
	var view verify.Target
	if found, want := target.Database(), r.file.Target; found.Identity != want.Identity {
		err = fmt.Errorf("%s is missing, or is not the database that %s applies to, %s (%s)", at, r.Group, want.Name, want.Identity)
	} else {
		view, err = adapt.View(ctx, target, adapt.Options{Dialect: engine.Dialect, Maps: p.Maps, Rules: &neutral.Rulebook{Rules: p.Unfit}},
			replicat.Claim{Group: r.Name, Trail: r.file.TrailID, Source: r.source.Source, Epoch: epoch})
	}
	if err != nil {
		target.Close()
		return nil, err
	}
	return view, nil
}

func (r *replication) Owed() ([]change.TableName, error) { return r.reading.Owing() }

// Settle leaves it to a later run if the families are not this process's to strike off.
func (r *replication) Settle(families []change.TableName, asOf change.Serial) error {
	if revived := r.revived.Load(); revived != nil {
		return revived.Settle(families, asOf)
	}
	return nil
}

// header asks a topic itself, as the mirror may be in the making.
func (r *replication) header(ctx context.Context) (trail.Header, error) {
	if r.file.Topic == "" {
		return r.reading.Trail.Header()
	}
	mirror, _, err := r.Mirror(r.file, r.NewMonitor(), event.Log{})
	if err != nil {
		return trail.Header{}, err
	}
	return mirror.Header(ctx)
}
