package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/preflight"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// An End is a database as the user gave it.
type End struct {
	engine.Endpoint
	url string
}

// ParseEnd reads a database's URL. A file's relative path is taken from the current directory.
func ParseEnd(url string) (End, error) {
	url, err := engine.Anchor(url, ".")
	if err != nil {
		return End{}, err
	}
	endpoint, err := engine.Parse(url)
	return End{endpoint, url}, err
}

// A Request is what the user asks of a pipeline.
type Request struct {
	Source, Target End
	// Tables is nil for all tables, or on a later run for the same ones. It may add to those.
	Tables *mapping.Selection
	Load   bool
	// DDL follows schema changes.
	DDL bool
	// Sequences makes the target's follow the source's.
	Sequences bool
	// FullSchema, on any run, also carries what Replicat does not create.
	FullSchema bool
	// One of these must say what becomes of a Replicat's changes, if the source is a target too:
	// Cascade passes them on, and TwoWay leaves them out.
	Cascade, TwoWay bool
	// FileSize is the size of trail files, or 0 to leave it as it is.
	FileSize int64
	// TrailLimit is 0 for none, and nil to leave it as it is.
	TrailLimit *int64
	// Unfit are rules to add, on any run, to those that Replicat has.
	Unfit []neutral.Rule
	// Approve is shown the findings of a first run, before anything is changed.
	Approve func(source, target change.Database, tables int, report *preflight.Report) error
}

// Prepare sets the pipeline up, or checks that a request fits the one that
// exists. But for the full schema it changes only the home; the groups do the rest,
// so that they can go on with it after a crash. The caller holds the lock.
func (p *Pipeline) Prepare(ctx context.Context, r Request) error {
	if err := cmp.Or(checkRules(r.Unfit), p.checkNotCutOver()); err != nil {
		return err
	}
	if _, err := carrierBetween(r.Source.Endpoint, r.Target.Endpoint); err != nil && r.FullSchema {
		return err
	}
	err := p.Check()
	if errors.Is(err, ErrNotSetUp) {
		err = p.create(ctx, r)
	} else if err == nil {
		err = p.resume(ctx, r)
	}
	if err != nil {
		return err
	}
	return p.beginSchema(ctx, r)
}

// selection returns the tables asked for, as a parameter file can give them.
func (r Request) selection() (tables mapping.Selection) {
	if r.Tables != nil {
		tables = *r.Tables
	}
	if tables.Include == nil {
		tables.Include, _ = mapping.ParsePatterns(everything)
	}
	return tables
}

func (p *Pipeline) create(ctx context.Context, r Request) error {
	if _, err := p.Home.Trail(trailPath).Mark(); !home.Missing(err) {
		return fmt.Errorf("%s has a trail but not its checkpoint, %s. Restore that file, or use another --home", p.Home, p.Extract.ExtractCheckpoint().Path)
	}
	if old, err := p.Extract.Registration().Load(); err == nil && !p.Replicat.Exists() {
		return fmt.Errorf("database %s still keeps its log for a deleted %s. Run UNREGISTER %[2]s in GGSCI first", old.Source.Name, p.Extract)
	}
	digits, err := group.TrailDigits(p.Home)
	if err := cmp.Or(err, checkPatterns(r.selection())); err != nil {
		return err
	}
	var report preflight.Report
	source, target := p.survey(ctx, r, nil, &report)
	if err := cmp.Or(ctx.Err(), report.Err()); err != nil {
		return err
	}
	if err := r.Approve(source.Database, target, len(source.Families), &report); err != nil {
		return err
	}
	id := trail.NewID()
	for _, step := range []func() error{
		func() error { return p.storeURLs(r) },
		func() error { return p.writeParameters(r, report.AltersTarget) },
		func() error { return p.addRules(r.Unfit) },
		func() error { return p.setTrailLimit(r.TrailLimit) },
		func() error {
			return p.Replicat.ReplicatCheckpoint().Save(replicat.Checkpoint{Trail: trailPath, TrailID: id, Target: target})
		},
		func() error {
			return p.Extract.Registration().Save(group.Registration{Source: source.Database, Engine: source.State, Since: change.Now()})
		},
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return p.Extract.ExtractCheckpoint().Save(extract.Checkpoint{
		Trail: trailPath, TrailID: id, FileSize: cmp.Or(r.FileSize, trail.DefaultFileSize), Digits: digits, Source: source.Database, Engine: source.State,
	})
}

// survey checks both ends, so that trouble at one does not hide that at the other. The known
// families are being replicated already, and are not in the result.
func (p *Pipeline) survey(ctx context.Context, r Request, known []change.TableName, report *preflight.Report) (extract.Survey, change.Database) {
	const fix = "check the URL, that the server is running, and that it lets this user in"
	source, err := r.Source.SurveySource(ctx, extract.Plan{Group: p.Extract.Name, Tables: r.selection(), Load: r.Load, DDL: r.DDL}, report)
	if err != nil {
		report.Problem(fix, "The source could not be checked: %v.", err)
		source = extract.Survey{}
	} else if r.FullSchema {
		surveyFullSchema(ctx, r, &source, report)
	}
	source.Families = slices.DeleteFunc(source.Families, func(f extract.Family) bool { return slices.Contains(known, f.Name) })
	source.Blueprints = slices.DeleteFunc(source.Blueprints, func(b change.Blueprint) bool { return slices.Contains(known, b.Table) })
	// Most sources have no such table, which is the error.
	if applied, _ := r.Source.CheckpointTable(ctx, change.TableName{}); len(applied.Groups) > 0 && !r.Cascade && !r.TwoWay {
		report.Problem("add --cascade to pass its changes on, or --two-way if they come from the target and must not go back",
			"The source is itself the target of Replicat %s.", applied.Groups[0].Group)
	}
	target, err := r.Target.Identify(ctx)
	if err == nil && target.Instance == source.Database.Instance {
		report.Problem("give another database as the target", "The source and the target are the same database, %s.", target.Name)
	} else if err == nil {
		err = r.Target.SurveyTarget(ctx, source, r.Load, report)
	}
	if err != nil {
		report.Problem(fix, "The target could not be checked: %v.", err)
	}
	if r.Sequences {
		report.Carry(preflight.SequenceValues)
		if r.Tables == nil && source.Database.Engine == target.Engine {
			report.Carry(preflight.LoneSequences)
		}
	}
	return source, target
}

func (p *Pipeline) resume(ctx context.Context, r Request) error {
	setup, err := p.Extract.Setup("")
	if err != nil {
		return err
	}
	if !r.DDL && setup.Params.Process.DDL {
		return fmt.Errorf("--no-ddl counts on the first run, and this home follows schema changes. To change that, remove DDL from %s", p.Home.ParamFile(p.Extract.Name))
	}
	if cascades := setup.Params.Extract.GetReplicates; r.Cascade && !cascades || r.TwoWay && cascades {
		return fmt.Errorf("--cascade and --two-way count on the first run, and this home was set up the other way. To change that, add or remove GETREPLICATES in %s",
			p.Home.ParamFile(p.Extract.Name))
	}
	if !r.Sequences && setup.Params.Extract.Sequences != nil {
		return fmt.Errorf("--no-sequences and --two-way count on the first run, and this home follows sequences. To change that, remove SEQUENCE from %s",
			p.Home.ParamFile(p.Extract.Name))
	}
	capture, err := p.Extract.ExtractCheckpoint().Load()
	if err != nil {
		return err
	}
	delivery, err := p.Replicat.ReplicatCheckpoint().Load()
	if home.Missing(err) {
		delivery, err = p.recoverDelivery(ctx, r.Target, capture.TrailID)
	}
	if err := cmp.Or(err, p.checkTrail(capture)); err != nil {
		return err
	}
	source, sourceErr := r.Source.check(ctx, "source", capture.Source)
	target, targetErr := r.Target.check(ctx, "target", delivery.Target)
	if targetErr != nil && target.Engine != "" && target.Identity == "" && p.appliesTo(ctx, r.Target) {
		targetErr = nil // the same file has lost its checkpoint, which is for Replicat to judge
	}
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	// A target that began as a physical copy of the source has its identity.
	if source.Instance == target.Instance {
		return fmt.Errorf("the source and the target are the same database, %s. Give the address of each", target.Name)
	}
	if have := setup.Params.Extract; r.Tables != nil && r.selection().String() != have.Tables.String() {
		r.DDL = setup.Params.Process.DDL
		if err := p.addTables(ctx, r, have, &capture); err != nil {
			return err
		}
	}
	if r.FileSize != 0 && r.FileSize != capture.FileSize {
		capture.FileSize = r.FileSize
		if err := p.Extract.ExtractCheckpoint().Save(capture); err != nil {
			return err
		}
	}
	if err := cmp.Or(p.addRules(r.Unfit), p.setTrailLimit(r.TrailLimit)); err != nil {
		return err
	}
	return p.storeURLs(r)
}

func (e End) check(ctx context.Context, end string, want change.Database) (change.Database, error) {
	found, err := e.Identify(ctx)
	if err != nil {
		return found, fmt.Errorf("the %s: %w", end, err)
	}
	return found, checkIdentity(end, e, found, want)
}

// storeURLs puts each end into the credential store, under its group's name.
func (p *Pipeline) storeURLs(r Request) error {
	return p.Home.UpdateCredentials(func(c *home.Credentials) error {
		c.Put(home.Credential{Alias: home.Alias{Name: p.Extract.Name}, User: r.Source.url})
		c.Put(home.Credential{Alias: home.Alias{Name: p.Replicat.Name}, User: r.Target.url})
		return nil
	})
}
