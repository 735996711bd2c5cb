package group

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"strait/internal/adapt"
	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/login"
	"strait/internal/neutral"
	"strait/internal/params"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// A Setup is a group with its parameters.
type Setup struct {
	Group
	Params *params.File
}

// Setup reads the group's parameter file, or another if a path is given. It
// fails with an error that is home.Missing if there is no such file.
func (g Group) Setup(path string) (Setup, error) {
	path = cmp.Or(path, g.Home.ParamFile(g.Name))
	if _, err := os.Stat(path); err != nil {
		return Setup{}, fmt.Errorf("%s has no parameter file; write one with EDIT PARAMS %s: %w", g, g.Name, err)
	}
	file, err := params.Load(path, string(g.Home), kinds[g.Kind].parameters)
	if err == nil && file.Process.Group != "" && file.Process.Group != g.Name {
		err = fmt.Errorf("%s is for group %s, not %s", path, file.Process.Group, g.Name)
	}
	if err == nil {
		err = file.CheckRole(g.IsPump())
	}
	return Setup{g, file}, err
}

// Endpoint resolves the group's connection.
func (s Setup) Endpoint(ctx context.Context) (engine.Endpoint, error) {
	return login.Endpoint(ctx, s.Home, s.Params.Process.Login, s.Params.Process.Env)
}

// Globals reads a home's GLOBALS file, which need not exist.
func Globals(h home.Home) (params.Globals, error) {
	if _, err := os.Stat(h.Path("GLOBALS")); home.Missing(err) {
		return params.Globals{}, nil
	}
	file, err := params.Load(h.Path("GLOBALS"), string(h), params.GlobalsFile)
	if err != nil {
		return params.Globals{}, err
	}
	return file.Globals, nil
}

// TrailDigits returns how many digits a new trail's files have in their names.
func TrailDigits(h home.Home) (int, error) {
	globals, err := Globals(h)
	if globals.SixDigits {
		return trail.SixDigits, err
	}
	return trail.NineDigits, err
}

// Replicat prepares the group to apply, or to have its checkpoint moved. The
// caller holds its lock.
func (s Setup) Replicat(log event.Log, monitor *control.Monitor) (*replicat.Replicat, error) {
	checkpoint, err := s.ReplicatCheckpoint().Load()
	if err := cmp.Or(err, s.CheckBar()); err != nil {
		return nil, err
	}
	p := s.Params.Replicat
	rules, warned := &neutral.Rulebook{Rules: p.Unfit}, new(sync.Map)
	config := replicat.Config{
		Group: s.Name, Trail: s.input(checkpoint.Trail), Checkpoint: s.ReplicatCheckpoint(),
		Maps: p.Maps, Tuning: p.Tuning, Task: checkpoint.Task, CompareCSN: engine.CompareCSN, Log: log, Monitor: monitor,
		Dialect: engine.Dialect, Env: s.Params.Process.Env, Definitions: s.definitions(), Owed: s.owed(), Discards: s.Discards(),
		Connect: func(ctx context.Context) (replicat.Target, error) {
			// Resolving it each time lets a reconnection use a changed password.
			at, err := s.Endpoint(ctx)
			if err != nil {
				return nil, err
			}
			if streamer, ok := at.(engine.Streamer); ok {
				return s.openStream(ctx, streamer, warned, log)
			}
			target, err := at.OpenTarget(ctx, s.targetOptions(checkpoint.Table), log)
			if err != nil {
				return nil, err
			}
			return adapt.Wrap(target, adapt.Options{Dialect: engine.Dialect, Maps: p.Maps, CreateTables: p.CreateTables, DDL: s.Params.Process.DDLRules, Rules: rules, Warned: warned, Log: log}), nil
		},
	}
	if err := s.supply(&config, checkpoint); err != nil {
		return nil, err
	}
	return replicat.New(config)
}

// RemoveCheckpoint deletes a Replicat's bookkeeping from its target, which it
// reaches through fallback, if that is set, when the parameter file is of no use.
// The caller holds the group's lock.
func (g Group) RemoveCheckpoint(ctx context.Context, fallback engine.Endpoint, log event.Log) error {
	return g.leaveTarget(ctx, fallback, false, log)
}

// VacateTarget is RemoveCheckpoint that also drops the heartbeat tables, unless another Replicat uses them.
func (g Group) VacateTarget(ctx context.Context, log event.Log) error {
	return g.leaveTarget(ctx, nil, true, log)
}

func (g Group) leaveTarget(ctx context.Context, fallback engine.Endpoint, dropHeartbeats bool, log event.Log) error {
	c, err := g.ReplicatCheckpoint().Load()
	if err != nil || len(c.Trails()) == 0 || c.Target.Identity == "" {
		return err
	}
	at, err := g.endpoint(ctx)
	if err != nil {
		if at = fallback; at == nil {
			return err
		}
	}
	// The trail's identity is unique, so removing its checkpoint can do no harm to another database.
	var target replicat.Checkpointer
	if streamer, ok := at.(engine.Streamer); ok {
		target, err = streamer.OpenStream(ctx, g.streamOptions(), log)
	} else {
		target, err = at.OpenTarget(ctx, replicat.TargetOptions{CheckpointTable: c.Table}, log)
	}
	if err != nil {
		return err
	}
	defer target.Close()
	if !engine.TakesEvents(at) { // first, as a file's identity goes with its last checkpoint
		g.removeHeartbeats(ctx, at, c, dropHeartbeats, log)
	}
	for _, id := range c.Trails() {
		if err := target.Remove(ctx, g.Name, id); err != nil {
			return err
		}
	}
	return nil
}

func (g Group) endpoint(ctx context.Context) (engine.Endpoint, error) {
	setup, err := g.Setup("")
	if err != nil {
		return nil, err
	}
	return setup.Endpoint(ctx)
}
