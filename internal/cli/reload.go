package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"strait/internal/control"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/retry"
)

type reloadOptions struct {
	extract       string
	empty, noWait bool
}

func reloadCommand() *cobra.Command {
	var o reloadOptions
	cmd := &cobra.Command{
		Use:   "reload TABLE...",
		Short: "Load tables again",
		Long: `Replaces the target's rows with those of a new snapshot, each table in one
transaction, so that readers see the old rows until then. The other tables'
changes are captured meanwhile, and applied afterwards.`,
		Example: "  strait reload orders 'sales.*'",
		Args:    cobra.MinimumNArgs(1),
		RunE:    action(o.run).run,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.extract, "extract", "", "the Extract `group` that captures the tables, if the home has several")
	flags.BoolVar(&o.empty, "empty", false, "empty the tables first: faster, and the trail need not hold a whole table")
	flags.BoolVar(&o.noWait, "no-wait", false, "return as soon as the order is stored")
	return cmd
}

func (o *reloadOptions) run(ctx context.Context, h home.Home, args []string) error {
	tables, err := mapping.ParsePatterns(strings.Join(args, ","))
	if err == nil && tables == nil {
		err = errors.New("name a table to load again")
	}
	if err != nil {
		return wrongCall{err}
	}
	g, err := o.group(h)
	if err != nil {
		return err
	}
	switch running, err := g.OrderReload(ctx, extract.ReloadOrder{Tables: tables, Empty: o.empty}); {
	case err != nil:
		return err
	case !running:
		fmt.Printf("%s is not running. It will load the tables when it starts: run \"strait sync\" again, or START it in GGSCI.\n", g)
		return nil
	}
	if fmt.Printf("%s has the order.\n", g); o.noWait {
		return nil
	}
	return awaitReload(ctx, g)
}

// awaitReload has no time limit, so unlike wait it gives up on a group that is not running.
func awaitReload(ctx context.Context, g group.Group) error {
	waiting, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		for retry.Sleep(waiting, time.Second) == nil {
			if s, err := g.Status(waiting); err == nil && s.State != control.Running {
				end(errors.New(whyBehind(waiting, g.Home)))
			}
		}
	}()
	switch err := g.Wait(waiting); {
	case err == nil:
		fmt.Println("The reload is complete.")
		return nil
	case ctx.Err() != nil:
		return errors.New(`interrupted. The reload goes on; "strait status" shows how far it is`)
	default:
		return fmt.Errorf("%w\nThe order stands, and the reload goes on when the groups run again", cmp.Or(context.Cause(waiting), err))
	}
}

func (o *reloadOptions) group(h home.Home) (group.Group, error) {
	groups, err := existingGroups(h)
	if err != nil {
		return group.Group{}, err
	}
	groups = slices.DeleteFunc(groups, func(g group.Group) bool {
		return !g.Captures() || g.IsTask() || o.extract != "" && !strings.EqualFold(g.Name, o.extract)
	})
	switch {
	case len(groups) == 1:
		return groups[0], nil
	case len(groups) > 1:
		return group.Group{}, wrongCall{fmt.Errorf("%s has several Extracts. Name one, as in --extract %s", h, groups[0].Name)}
	case o.extract != "":
		return group.Group{}, fmt.Errorf("%s has no Extract named %s that captures from a database", h, o.extract)
	}
	return group.Group{}, errors.New("no Extract in this home captures. Run strait reload in the source's home: the load passes through its Pumps")
}
