package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"strait/internal/admin"
	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/params"
	"strait/internal/pipeline"
	"strait/internal/preflight"
)

type syncOptions struct {
	tables, exclude   []string
	unfit             []string
	noLoad, once, yes bool
	cascade, twoWay   bool
	noDDL             bool
	noSequences       bool
	fullSchema        bool
	megabytes         int64
	trailLimit        string
	urls              hiddenURLs
	web               webFlags
}

func syncCommand(urls hiddenURLs) *cobra.Command {
	o := syncOptions{urls: urls}
	cmd := &cobra.Command{
		Use:   "sync SOURCE_URL TARGET_URL",
		Short: "Copy a database, and keep the copy up to date",
		Long: `Checks both databases, creates missing tables, loads a consistent snapshot and
then applies every change. Run it again to resume, after a stop or a crash.
To Kafka, or to - for standard output, it sends rows and changes as JSON events.`,
		Example: `  strait sync postgres://app@db1/shop postgres://app@db2/shop --tables 'public.*,sales.orders'
  strait sync mysql://app@db1/shop postgres://app@db2/shop
  strait sync mariadb://app@db1/shop sqlite:shop.db
  strait sync postgres://app@db1/shop kafka://broker:9092/shop
  strait sync postgres://app@db1/shop - | jq .after`,
		Args: cobra.ExactArgs(2),
		RunE: action(o.run).run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.tables, "tables", nil, "replicate only tables that match these `patterns`, with commas between them")
	flags.StringArrayVar(&o.exclude, "exclude", nil, "leave out tables that match these `patterns`")
	flags.BoolVar(&o.noLoad, "no-load", false, "start from now, without copying existing rows")
	flags.BoolVar(&o.noDDL, "no-ddl", false, "stop at a schema change, instead of following it")
	flags.BoolVar(&o.noSequences, "no-sequences", false, "leave the target's sequences and auto-increment counters as they are")
	flags.BoolVar(&o.fullSchema, "full-schema", false, "also carry views, functions, triggers and grants, by way of pg_dump (PostgreSQL to PostgreSQL)")
	flags.BoolVar(&o.cascade, "cascade", false, "also pass on the changes that Strait applies to the source")
	flags.BoolVar(&o.twoWay, "two-way", false, "the source is a target of Strait too; do not send those changes back")
	flags.BoolVar(&o.once, "once", false, "exit when everything committed so far is applied")
	flags.BoolVar(&o.yes, "yes", false, "agree to alter tables where replication needs it")
	flags.StringArrayVar(&o.unfit, "unfit", nil, "add a `rule` for values that the target cannot hold: CASE[:TABLE[:COLUMN]]=ACTION, as in zerodate=null")
	flags.Int64Var(&o.megabytes, "trail-megabytes", 0, "start a new trail file after `n` megabytes (default 500)")
	o.web.addTo(cmd)
	flags.StringVar(&o.trailLimit, "trail-limit", "", "pause capture while the trail has this `size`, such as 20G; it is kept for later runs, and none removes it")
	return cmd
}

func (o *syncOptions) request(args []string) (r pipeline.Request, err error) {
	if r.Source, err = pipeline.ParseEnd(o.urls.reveal(args[0])); err != nil {
		return r, fmt.Errorf("cannot read the source's URL: %w", err)
	}
	if r.Target, err = pipeline.ParseEnd(o.urls.reveal(args[1])); err != nil {
		return r, fmt.Errorf("cannot read the target's URL: %w", err)
	}
	switch events := engine.TakesEvents(r.Target.Endpoint); {
	case engine.TakesEvents(r.Source.Endpoint):
		return r, fmt.Errorf("%s can only be a target. Name the source first, which is a database", r.Source)
	case events && o.unfit != nil:
		return r, errors.New("--unfit is for values that a database cannot hold, and this target takes events. Leave it out")
	case events && o.fullSchema:
		return r, errors.New("--full-schema is for a PostgreSQL target, and this one takes events. Leave it out")
	default:
		r.Sequences = !o.noSequences && !o.twoWay && !events
	}
	if o.megabytes < 0 || o.megabytes > admin.LargestTrailFile {
		return r, fmt.Errorf("--trail-megabytes must be from 1 to %d", admin.LargestTrailFile)
	}
	if r.Cascade, r.TwoWay = o.cascade, o.twoWay; r.Cascade && r.TwoWay {
		return r, errors.New("give either --cascade or --two-way")
	}
	r.Load, r.DDL, r.FileSize = !o.noLoad, !o.noDDL, o.megabytes<<20
	r.FullSchema = o.fullSchema
	if strings.EqualFold(o.trailLimit, "none") {
		r.TrailLimit = new(int64)
	} else if o.trailLimit != "" {
		limit, err := params.ParseTrailLimit(o.trailLimit)
		if err != nil {
			return r, fmt.Errorf("--trail-limit %w, or none", err)
		}
		r.TrailLimit = &limit
	}
	for _, text := range o.unfit {
		rule, err := neutral.ParseFlag(text)
		if err != nil {
			return r, fmt.Errorf("--unfit: %w", err)
		}
		r.Unfit = append(r.Unfit, rule)
	}
	if o.tables == nil && o.exclude == nil {
		return r, nil
	}
	r.Tables = new(mapping.Selection)
	if r.Tables.Include, err = parseTables(o.tables); err != nil {
		return r, err
	}
	if r.Tables.Exclude, err = mapping.ParsePatterns(strings.Join(o.exclude, ",")); err != nil {
		return r, fmt.Errorf("--exclude: %w", err)
	}
	return r, nil
}

func (o *syncOptions) run(ctx context.Context, h home.Home, args []string) error {
	request, err := o.request(args)
	if err = cmp.Or(err, o.web.read()); err != nil {
		return wrongCall{err}
	}
	request.Approve = func(source, target change.Database, tables int, report *preflight.Report) error {
		product := func(d change.Database) string { return strings.TrimSpace(d.Engine + " " + d.Version) }
		fmt.Printf("Source: %s (%s)\nTarget: %s (%s)\nTables: %d\n", request.Source, product(source), request.Target, product(target), tables)
		if printFindings(report); len(report.Alterations)+len(report.Risks) == 0 {
			return nil
		}
		return confirm(ctx, os.Stdout, o.yes)
	}
	if printer, prints := request.Target.Endpoint.(engine.Printer); prints {
		return o.print(ctx, pipeline.In(h), request, printer)
	}
	return o.sync(ctx, pipeline.In(h), request, canRedraw(os.Stdout))
}

// print is a sync to standard output, which ends quietly when its reader leaves.
func (o *syncOptions) print(ctx context.Context, p *pipeline.Pipeline, request pipeline.Request, printer engine.Printer) error {
	errUnread := errors.New("standard output has been closed")
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	printer.TakeStandardOutput(func() { stop(errUnread) })
	// The events may reach the terminal, where a redrawn line would garble them.
	err := o.sync(ctx, p, request, false)
	if errors.Is(context.Cause(ctx), errUnread) && (errors.Is(err, pipeline.ErrUnfinished) || errors.Is(err, context.Canceled)) {
		err = nil
	}
	if err == nil && p.Check() == nil {
		fmt.Printf("The next run goes on from here, and the source may hold back its log for that, however large it grows.\n"+
			"When you are done: strait teardown --home %s\n", p.Home)
	}
	return err
}

func (o *syncOptions) sync(ctx context.Context, p *pipeline.Pipeline, request pipeline.Request, live bool) error {
	if err := p.Home.Create(); err != nil {
		return err
	}
	release, err := p.Lock()
	if err != nil {
		return err
	}
	release = sync.OnceFunc(release)
	defer release()
	run := func() error { return p.Run(ctx, o.once) }
	if o.web.Address.IsValid() {
		dashboard, err := o.web.listen(p, o.once)
		if err != nil {
			return err
		}
		defer dashboard.Close()
		run = func() error { return dashboard.run(ctx, release) }
	}
	if err := p.Prepare(ctx, request); err != nil {
		if ctx.Err() != nil && !o.once {
			return nil
		}
		return err
	}
	return runShown(p, live, run)
}

func printFindings(report *preflight.Report) {
	section := func(title string, lines []string) { printSection(os.Stdout, title, lines) }
	var leftOut []string
	for _, o := range report.LeftOut {
		leftOut = append(leftOut, o.Kind+": "+strings.Join(o.Names, ", "))
	}
	section("Left out:", leftOut)
	section("Warnings:", report.Warnings)
	section("Replication carries these risks:", report.Risks)
	section("Replication needs these changes to your tables:", report.Alterations)
	fmt.Println()
}
