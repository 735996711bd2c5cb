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
	"golang.org/x/sync/errgroup"

	"strait/internal/control"
	"strait/internal/diagnose"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/params"
	"strait/internal/retry"
	"strait/internal/trail"
)

func waitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Return when everything committed so far is applied",
		Long:  "Returns when everything that the source has committed so far is applied, beyond any\nPumps too. Run it in the source's home. It exits with 1 at the timeout.",
		Args:  cobra.NoArgs,
		RunE: action(func(ctx context.Context, h home.Home, _ []string) error {
			if timeout <= 0 {
				return errBadTimeout
			}
			limited, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			err := waitForAll(limited, h)
			if errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("not everything was applied within %v: %s", timeout, whyBehind(ctx, h))
			}
			if errors.Is(err, context.Canceled) {
				return errors.New("interrupted before everything was applied")
			}
			return err
		}).run,
	}
	cmd.Flags().DurationVar(&timeout, "timeout", time.Minute, "give up after this long")
	return cmd
}

// waitForAll waits for every Extract's trail. A sync may not have added its
// groups yet, so it waits for there to be one, too.
func waitForAll(ctx context.Context, h home.Home) error {
	for {
		extracts, err := group.Find(h, params.GroupPattern{Kind: params.ExtractFile, Name: "*"})
		if extracts = slices.DeleteFunc(extracts, func(g group.Group) bool { return g.IsTask() || g.IsPump() }); len(extracts) > 0 || err != nil {
			waits, ctx := errgroup.WithContext(ctx)
			for _, g := range extracts {
				waits.Go(func() error { return g.Wait(ctx) })
			}
			return cmp.Or(err, waits.Wait())
		}
		if groups, _ := group.List(h); slices.ContainsFunc(groups, isDownstream) { // Find has met any error
			return errors.New(onlyAtTheSource)
		}
		if err := retry.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

const onlyAtTheSource = "no Extract in this home captures, so it cannot tell what the source has committed. " +
	"Run strait wait in the source's home: it sees the Replicats beyond its Pumps"

// isDownstream reports whether a group is a Pump, or reads a trail that one writes.
func isDownstream(g group.Group) bool {
	t, _, _ := g.Position() // without a trail there is no mark
	mark, _ := t.Mark()
	return g.IsPump() || g.IsMirror(t) || mark.Copy != trail.Copy{}
}

// behindBeyond names what keeps the far end of a running group's link from its last transaction.
func behindBeyond(s control.Status) (reasons []string) {
	for _, f := range diagnose.Beyond(s.Name, s.Delivery) {
		reasons = append(reasons, strings.TrimSuffix(f.Evidence, "."))
	}
	if reasons == nil {
		for _, hop := range s.Delivery.Behind(s.Serial) {
			reasons = append(reasons, fmt.Sprintf("%s %s, beyond EXTRACT %s, is at transaction %d of %d", hop.Kind, hop.Name, s.Name, hop.Serial, s.Serial))
		}
	}
	return reasons
}

func whyBehind(ctx context.Context, h home.Home) string {
	groups, err := existingGroups(h)
	if err != nil {
		return err.Error()
	}
	if !slices.ContainsFunc(groups, group.Group.Captures) {
		return onlyAtTheSource
	}
	var reasons []string
	for _, g := range slices.DeleteFunc(groups, group.Group.IsTask) {
		s, err := g.Status(ctx)
		switch {
		case err != nil:
			reasons = append(reasons, err.Error())
		case s.State != control.Running:
			return fmt.Sprintf(`%s is not running (%s). Start it with "strait sync", or with START in GGSCI`, g, s.State)
		case s.AwaitsOwnSpace():
			reasons = append(reasons, fmt.Sprintf("%s is waiting for room: %s", g, s.AwaitingSpace))
		case s.RetriesOwnWork():
			reasons = append(reasons, fmt.Sprintf("%s is retrying: %s", g, s.Retrying))
		case s.Load != nil:
			reasons = append(reasons, "the load is still under way")
		default:
			reasons = append(reasons, fmt.Sprintf("%s lags by %s", g, human.Duration(s.Lag(time.Now()))))
		}
		if s.Delivery != nil {
			reasons = append(reasons, behindBeyond(s)...)
		}
	}
	return event.OneLine(strings.Join(reasons, "; "))
}
