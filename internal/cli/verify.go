package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/manager"
	"strait/internal/pipeline"
	"strait/internal/verify"
)

type verifyCall struct {
	tables         []string
	repair, asJSON bool
	timeout        time.Duration
	urls           hiddenURLs
}

func verifyCommand(urls hiddenURLs) *cobra.Command {
	c := verifyCall{urls: urls}
	cmd := &cobra.Command{
		Use:   "verify [REPLICAT] [SOURCE_URL]",
		Short: "Compare source and target at the same CSN, and mend what differs",
		Long: `Compares every row of a Replicat's target with the source, while both are in use, and
exits with 0 only if all is equal. The source's URL is needed where the Extract is in another home.`,
		Example: "  strait verify\n  strait verify --tables 'public.orders,sales.*' --repair\n  strait verify app1 postgres://app@db1/shop",
		Args:    cobra.MaximumNArgs(2),
		RunE:    action(c.run).run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&c.tables, "tables", nil, "compare only the source's tables that match these `patterns`, with commas between them")
	flags.BoolVar(&c.repair, "repair", false, "make the target's rows equal to the source's, and revive a Replicat that stopped on one")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON")
	flags.DurationVar(&c.timeout, "timeout", verify.DefaultPatience, "wait this long for a snapshot, a load, or a trail that does not grow")
	return cmd
}

func (c *verifyCall) run(ctx context.Context, h home.Home, args []string) (err error) {
	o := verify.Options{Repair: c.repair, Patience: c.timeout}
	if o.Tables, err = parseTables(c.tables); err != nil {
		return wrongCall{err}
	}
	if c.timeout <= 0 {
		return errBadTimeout
	}
	var source engine.Endpoint
	if n := len(args) - 1; n == 1 || n == 0 && (c.urls[args[n]] != "" || engine.IsURL(args[n])) {
		if source, err = engine.Parse(c.urls.reveal(args[n])); err != nil {
			return wrongCall{fmt.Errorf("cannot read the source's URL: %w", err)}
		}
		args = args[:n]
	}
	g, err := chooseReplicat(h, args)
	if err != nil {
		return err
	}
	var done func()
	o.Progress, done = showVerification()
	report, err := g.Verify(ctx, o, source)
	switch done(); {
	case errors.Is(err, group.ErrNoSource):
		return fmt.Errorf("%w. Give the source's address: strait verify %s SOURCE_URL", err, g.Name)
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted before everything was compared")
	}
	if err != nil && len(report.Owed) > 0 {
		return fmt.Errorf("%w\n%s", err, describeOwed(report.Owed, g.Name))
	} else if err != nil {
		return err
	}
	return c.conclude(ctx, g, report)
}

// chooseReplicat takes the named one, or else the only one, or else that of sync.
func chooseReplicat(h home.Home, args []string) (group.Group, error) {
	groups, err := existingReplicats(h)
	if err != nil {
		return group.Group{}, err
	}
	wanted, names := pipeline.In(h).Replicat.Name, make([]string, len(groups))
	if len(args) > 0 {
		wanted = args[0]
	}
	for i, g := range groups {
		if names[i] = g.Name; strings.EqualFold(g.Name, wanted) || len(args) == 0 && len(groups) == 1 {
			return g, nil
		}
	}
	if len(groups) == 0 {
		return group.Group{}, errors.New("this home has no Replicat. Run strait verify in the target's home, with the source's URL")
	}
	if len(args) > 0 {
		return group.Group{}, fmt.Errorf("%s has no Replicat named %.40q. It has %s", h, wanted, strings.Join(names, ", "))
	}
	return group.Group{}, wrongCall{fmt.Errorf("name one of this home's Replicats: %s", strings.Join(names, ", "))}
}

func (c *verifyCall) conclude(ctx context.Context, g group.Group, report verify.Report) error {
	remarks := os.Stdout
	if c.asJSON {
		remarks = os.Stderr
		if err := printJSON(report); err != nil {
			return err
		}
	} else {
		printVerification(report)
	}
	if report.Revived {
		switch err := manager.StartGroup(ctx, g); {
		case err == nil || errors.Is(err, manager.ErrRunning):
			fmt.Fprintf(remarks, "%s is past what stopped it, and Manager has started it.\n", g)
		case !errors.Is(err, control.ErrDown):
			return fmt.Errorf("%s is past what stopped it, but did not start: %w", g, err)
		case g == pipeline.In(g.Home).Replicat:
			fmt.Fprintf(remarks, "%s is past what stopped it. Run strait sync again.\n", g)
		default:
			fmt.Fprintf(remarks, "%s is past what stopped it. Start it in GGSCI: START %[1]s\n", g)
		}
	}
	differs := slices.ContainsFunc(report.Tables, func(t verify.Table) bool { return t.Outcome == verify.Different })
	switch {
	case report.Equal():
		return nil
	case differs && !c.repair:
		return errors.New("source and target differ. To mend the target, run this again with --repair")
	case differs:
		return errors.New("source and target still differ")
	}
	return errors.New("source and target could not be shown to be equal")
}
