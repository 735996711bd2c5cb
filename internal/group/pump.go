package group

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/peer"
	"strait/internal/pump"
	"strait/internal/retry"
	"strait/internal/transform"
)

// StagingTrail is where a capture group with a remote trail keeps what it has yet to
// deliver, relative to the home.
func (g Group) StagingTrail() string { return "dirdat/" + g.Name + ".staged/aa" }

// Sending returns the checkpoint of a group that sends a trail, in either way. For any
// other group, it has Pump false.
func (g Group) Sending() (file home.Document[pump.Checkpoint], c pump.Checkpoint, err error) {
	if g.Kind != control.Extract {
		return file, c, nil
	}
	if file = g.StagingCheckpoint(); g.IsPump() {
		file = g.PumpCheckpoint()
	}
	if c, err = file.Load(); home.Missing(err) {
		err = nil
	}
	return file, c, err
}

func (r *run) preparePump() (work func(context.Context) error, err error) {
	if r.Params.Extract.JudgesOrigin {
		r.log.Warn(event.Parameter, "GETREPLICATES, IGNOREREPLICATES and FILTERTABLE do nothing in a Pump. Put them in the Extract that reads the database.")
	}
	if err := r.JoinTrail(); err != nil {
		return nil, err
	}
	if r.Params.Process.DDL {
		r.log.Warn(event.Parameter, "DDL does nothing in a Pump, which passes on the changes to all its tables. Put filters in the Extract that reads the database, or in Replicat.")
	}
	p, err := r.newPump()
	if err != nil {
		return nil, err
	}
	return p.Run, nil
}

func (r *run) newPump() (*pump.Pump, error) {
	file, c, err := r.Sending()
	if err != nil {
		return nil, err
	}
	remote, named := r.Params.Extract.Remote, r.Params.Process.Trail
	host, depot := remote.Address, engine.Topic(nil)
	if remote.Topic {
		if depot, err = r.depot(); err != nil {
			return nil, err
		}
		host = depot.String()
	}
	switch {
	case c.Output == "" && host == "":
		return nil, fmt.Errorf("the group has no trail. Add it: ADD EXTTRAIL %s, EXTRACT %s", named, r.Name)
	case c.Output == "":
		return nil, fmt.Errorf("the group has no remote trail. Add it: ADD RMTTRAIL %s, EXTRACT %s", named, r.Name)
	case c.Local != (host == ""):
		return nil, errors.New("of the group and its parameter file, one has an EXTTRAIL and the other a RMTTRAIL. Make them agree")
	case c.Local && c.Output != r.Home.Store(named) || !c.Local && RemoteName(c.Output) != RemoteName(named):
		return nil, fmt.Errorf("the parameter file names the trail %s, but the group writes %s. Make them agree", named, c.Output)
	}
	config := pump.Config{
		Group: r.Name, Home: r.Home.ID(), Source: r.input(c.Source), Checkpoint: file, Host: host, Depot: depot, Compress: remote.Compress, Timeout: remote.Timeout,
		Dial:    func(ctx context.Context) (net.Conn, error) { return peer.Dial(ctx, r.Home, remote.Address) },
		KeyName: r.Params.Process.Encryption.KeyName, Plain: r.Params.Process.Encryption.Plain,
		TrailLimit: r.Params.Extract.TrailLimit, Beside: !r.IsPump(), Log: r.log, Monitor: r.monitor,
	}
	if c.Local {
		config.Dial = (&pump.Collector{Site: Site(r.Home)}).Dial
	}
	if !config.Beside {
		config.Filter = func(source change.Database, ahead pump.Lookahead) (pump.Filter, error) {
			p := r.Params.Extract
			if p.Rules.Plain() { // then it may relay an engine that this version does not know
				return pump.Sequences(pump.Tables(p.Tables, source), p.Sequences, p.Tables, source), nil
			}
			dialect, err := engine.Dialect(source)
			site := transform.Site{Source: source, Dialect: dialect, Group: r.Name, Env: r.Params.Process.Env}
			return pump.Sequences(pump.Shaped(p.Rules, p.Tables, site, ahead), p.Sequences, p.Tables, source), err
		}
	}
	return pump.New(config)
}

// withDelivery adds, to a capture group's work, the sending and purging of its staging trail.
func (r *run) withDelivery(capture func(context.Context) error) (work func(context.Context) error, err error) {
	p, err := r.newPump()
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		tasks, ctx := errgroup.WithContext(ctx)
		tasks.Go(func() error { return capture(ctx) })
		tasks.Go(func() error { return p.Run(ctx) })
		tasks.Go(func() error {
			for troubled := false; retry.Sleep(ctx, control.Heartbeat) == nil; {
				// With no Replicat there yet, waiting for one would fill the disk.
				chain := r.monitor.Status().Delivery.Chain
				_, known := chain.Applied()
				err := r.Purge(Keep{UntilApplied: known || chain.Doubtful()}, r.log)
				if err != nil && !troubled {
					r.log.Warn(event.Purging, "Cannot purge the staging trail: %v", err)
				}
				troubled = err != nil
			}
			return nil
		})
		return tasks.Wait()
	}, nil
}
