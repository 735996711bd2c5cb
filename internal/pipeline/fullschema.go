package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/cutover"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/preflight"
	"strait/internal/retry"
	"strait/internal/vfs"
)

// schemaState exists once the full schema has been asked for.
type schemaState struct {
	// Pending says that it has yet to be carried to the end.
	Pending bool           `json:"pending,omitempty"`
	Held    []cutover.Held `json:"held,omitempty"`
}

func (p *Pipeline) schemaFile() home.Document[schemaState] {
	return home.DocumentAt[schemaState](p.Home, "dirchk/schema.json")
}

func (p *Pipeline) schemaState() (schemaState, error) {
	state, err := p.schemaFile().Load()
	return state, vfs.IgnoreMissing(err)
}

func carrierBetween(source, target engine.Endpoint) (cutover.Carrier, error) {
	if taker, takes := target.(cutover.SchemaTaker); takes {
		if carrier, can := taker.SchemaFrom(source); can {
			return carrier, nil
		}
	}
	return nil, errors.New(`--full-schema works only from PostgreSQL to PostgreSQL. Leave it out: "strait cutover --check" then lists what to create yourself`)
}

// surveyFullSchema lets the target's survey count on what will be there before the load.
func surveyFullSchema(ctx context.Context, r Request, source *extract.Survey, report *preflight.Report) {
	carrier, err := carrierBetween(r.Source.Endpoint, r.Target.Endpoint)
	if err == nil {
		source.Foundations, err = carrier.Foundations(ctx)
		report.LeftOut = slices.DeleteFunc(report.LeftOut, func(o preflight.Omission) bool { return carrier.Covers(o.Kind) })
	}
	if err != nil {
		report.Problem("mend that, or leave out --full-schema", "The full schema cannot be carried: %v.", err)
	}
}

// beginSchema gives the target what its tables may need, if the full schema is asked for or unfinished.
func (p *Pipeline) beginSchema(ctx context.Context, r Request) error {
	state, err := p.schemaState()
	if err != nil || !r.FullSchema && !state.Pending {
		return err
	}
	carrier, err := carrierBetween(r.Source.Endpoint, r.Target.Endpoint)
	if err != nil {
		return err
	}
	if err := carrier.LayFoundations(ctx); err != nil && !r.FullSchema {
		return nil // completeSchema warns, and replication goes on
	} else if err != nil {
		return err
	}
	state.Pending = true
	return p.schemaFile().Save(state)
}

// completeSchema runs beside the groups, and carries the rest once the load is over. Unless
// it is the run's purpose, its failure is only a warning.
func (p *Pipeline) completeSchema(ctx context.Context, must bool) error {
	state, err := p.schemaState()
	if err != nil || !state.Pending {
		return err
	}
	// A failure here is a group's, which reports it better.
	if loaded := p.Extract.Wait(ctx) == nil; !loaded {
		return nil
	}
	log := p.Replicat.Log(p.Echo)
	warn := func(err error) { log.Warn(event.Schema, "The rest of the schema has not been carried yet: %v.", err) }
	err = retry.Loop(ctx, warn, func(ctx context.Context) error { return p.carrySchema(ctx, log) })
	if err != nil && !must {
		warn(fmt.Errorf("%w. The next sync tries again", err))
		return nil
	}
	return err
}

func (p *Pipeline) carrySchema(ctx context.Context, log event.Log) error {
	e, err := p.openEnds(ctx)
	if err != nil {
		return err
	}
	carrier, err := carrierBetween(e.source, e.target)
	if err != nil {
		return err
	}
	state := schemaState{Pending: true}
	outcome, err := carrier.Complete(ctx, cutover.Completion{
		Selects: e.selects,
		CatchUp: p.Extract.Wait,
		Hold: func(held []cutover.Held) error {
			state.Held = held
			return p.schemaFile().Save(state)
		},
	})
	if err != nil {
		return err
	}
	for _, f := range outcome.Failures {
		log.Warn(event.Schema, "Could not carry %s", f)
	}
	if len(state.Held) > 0 {
		log.Info(event.Schema, `Off on the target until "strait cutover" or "strait teardown", lest they act on replicated rows: %s.`, nameHeld(state.Held))
	}
	state.Pending = false
	if err := p.schemaFile().Save(state); err != nil {
		return err
	}
	log.Info(event.Schema, "Carried the rest of the schema: %d done, %d left.", outcome.Carried, len(outcome.Failures))
	return nil
}

func nameHeld(held []cutover.Held) string {
	var names []string
	for _, h := range held {
		names = append(names, h.String())
	}
	return human.Some(names)
}

// switchHeld turns on what the full schema has kept off and the source still has on, or turns all of it off again.
func (p *Pipeline) switchHeld(ctx context.Context, on bool) ([]cutover.Failure, error) {
	state, err := p.schemaState()
	if err != nil || len(state.Held) == 0 {
		return nil, err
	}
	e, err := p.openEnds(ctx)
	if err != nil {
		return nil, err
	}
	carrier, err := carrierBetween(e.source, e.target)
	if err != nil {
		return nil, err
	}
	if !on {
		return carrier.Switch(ctx, state.Held, false)
	}
	source, err := e.source.Inventory(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("list what the source has: %w", err)
	}
	held, withdrawn := cutover.Reconsider(state.Held, source)
	if withdrawn != nil {
		p.Replicat.Log(p.Echo).Warn(event.Schema, "%s", cutover.StayOff(withdrawn))
	}
	return carrier.Switch(ctx, held, true)
}
