package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/extract"
	"strait/internal/home"
	"strait/internal/retry"
	"strait/internal/trail"
)

func (r *run) prepareExtract() (work func(context.Context) error, err error) {
	checkpoint, err := r.ExtractCheckpoint().Load()
	if err != nil {
		return nil, err
	}
	staged := r.Params.Extract.Remote.Given() || checkpoint.Trail == r.StagingTrail()
	switch named := r.Home.Store(r.Params.Process.Trail); {
	case r.Params.Extract.Passthru:
		return nil, errors.New("PASSTHRU is for a Pump, and this group reads a database. Remove the line, or add the group with EXTTRAILSOURCE")
	case checkpoint.Task:
		checkpoint.Trail = named
	case staged: // withDelivery checks
	case checkpoint.Trail == "":
		return nil, fmt.Errorf("the group has no trail. Add it: ADD EXTTRAIL %s, EXTRACT %s", r.Params.Process.Trail, r.Name)
	case checkpoint.Trail != named:
		return nil, fmt.Errorf("the parameter file names the trail %s, but the group writes %s. Make them agree", named, checkpoint.Trail)
	}
	t := r.Home.Trail(checkpoint.Trail).EncryptedWith(r.Params.Process.Encryption.KeyName)
	config := extract.Config{
		Group: r.Name, Trail: t, Checkpoint: r.ExtractCheckpoint(), Log: r.log, Monitor: r.monitor,
		Tables: r.Params.Extract.Tables, InitialLoad: r.Params.Extract.InitialLoad, SpoolDir: r.Home.Path("dirtmp"),
		Rules: r.Params.Extract.Rules, Dialect: engine.Dialect, Env: r.Params.Process.Env,
		DDL: r.Params.Process.DDL, DDLRules: r.Params.Process.DDLRules,
		Sequences: r.Params.Extract.Sequences, GetReplicates: r.Params.Extract.GetReplicates, FilterTables: r.Params.Extract.FilterTables,
		TrailLimit: r.Params.Extract.TrailLimit, Obstacle: func(ctx context.Context) string { return r.obstacle(ctx, t, staged) },
		Connect: func(ctx context.Context, state extract.State) (extract.Source, error) {
			// Resolving it each time lets a reconnection use a changed password.
			source, err := r.Endpoint(ctx)
			if err != nil {
				return nil, err
			}
			return source.OpenSource(ctx, state, r.log)
		},
	}
	if !checkpoint.Task { // a task's reader is usually started after it
		config.SlowestReader = func() (trail.Position, bool, error) { return r.slowestReader(t) }
	}
	x := extract.New(config)
	if !checkpoint.Task {
		r.handlers.Mark = x.Mark
		r.handlers.Orders[control.Rollover] = func(ctx context.Context, _ string) error { return x.Rollover(ctx) }
		r.handlers.Orders[control.Reload] = decoding(x.Reload)
	}
	work = func(ctx context.Context) error {
		release, err := LockTrail(t)
		if err != nil {
			return err
		}
		defer release()
		if checkpoint.Task || checkpoint.Engine == nil {
			err = r.outlastFullDisk(ctx, func(ctx context.Context) error {
				return retry.Loop(ctx, r.monitor.Retrying(r.log), func(ctx context.Context) error { return r.meetSource(ctx, checkpoint, t) })
			})
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
		return x.Run(ctx)
	}
	if staged {
		return r.withDelivery(work)
	}
	return work, nil
}

// meetSource completes the checkpoint of an Extract that has not seen its source.
func (r *run) meetSource(ctx context.Context, c extract.Checkpoint, t trail.Trail) error {
	at, err := r.Endpoint(ctx)
	if err != nil {
		return err
	}
	var found Registration
	if c.Task {
		if found.Source, found.Engine, err = enroll(ctx, at, ""); err == nil {
			err = r.prepareTaskTrail(&c, t)
		}
	} else {
		found, err = r.Enroll(ctx, at)
	}
	if err != nil {
		return err
	}
	if c.Engine = found.Engine; c.Source.Identity == "" {
		c.Source = found.Source
	}
	if c.BeginTime == 0 && c.SkipBefore == 0 { // capture begins where the log is kept from
		c.BeginTime = found.Since
	}
	return r.ExtractCheckpoint().Save(c)
}

// prepareTaskTrail starts a task's trail, or goes on with the one it wrote before.
func (r *run) prepareTaskTrail(c *extract.Checkpoint, t trail.Trail) (err error) {
	mark, err := t.Mark()
	if err == nil && mark.Trail != c.TrailID {
		return fmt.Errorf("trail %s was not written by this group. Move its files away, or choose another name", t.Path)
	}
	if err == nil && r.Params.Extract.Purge {
		err = t.Remove()
	} else if !home.Missing(err) {
		return err
	}
	if err != nil && !home.Missing(err) {
		return err
	}
	*c = extract.Checkpoint{Trail: c.Trail, TrailID: trail.NewID(), Task: true, FileSize: cmp.Or(r.Params.Extract.FileSize, trail.DefaultFileSize)}
	c.Digits, err = TrailDigits(r.Home)
	return err
}

func (r *run) slowestReader(t trail.Trail) (_ trail.Position, exists bool, err error) {
	readers, err := Readers(r.Home, t)
	if len(readers) == 0 {
		return trail.Position{}, false, err
	}
	return slices.MinFunc(readers, func(a, b Reader) int { return a.At.End.Compare(b.At.End) }).At.End, true, err
}
