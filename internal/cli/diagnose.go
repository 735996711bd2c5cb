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

	"strait/internal/admin"
	"strait/internal/control"
	"strait/internal/diagnose"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/params"
	"strait/internal/retry"
)

func diagnoseCommand() *cobra.Command {
	var asJSON bool
	var span time.Duration
	cmd := &cobra.Command{
		Use:   "diagnose [GROUP]",
		Short: "Say what holds each Replicat and Pump back, and what to change",
		Long:  "Watches each Replicat and Pump for a moment, and says what holds it back and what to\nchange. GROUP may have wildcards. It exits with 0 whatever it finds.",
		Args:  cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, h home.Home, args []string) error {
			if span < 100*time.Millisecond || span > time.Hour {
				return wrongCall{errors.New("--for takes a time from 100ms to 1h")}
			}
			groups, err := groupsToDiagnose(h, append(args, "*")[0])
			if err != nil {
				return err
			}
			found, err := diagnoseOver(ctx, groups, span)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(found)
			}
			printDiagnoses(control.Extract, found.Pumps)
			if len(found.Pumps) > 0 && len(found.Replicats) > 0 {
				fmt.Println()
			}
			printDiagnoses(control.Replicat, found.Replicats)
			return nil
		}).run,
	}
	cmd.Flags().DurationVar(&span, "for", 3*time.Second, "how long to watch")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type diagnosisReport struct {
	Version   int                  `json:"version"`
	Replicats []diagnose.Diagnosis `json:"replicats"`
	// Pumps has the Extracts with a remote trail, too.
	Pumps []diagnose.Diagnosis `json:"pumps"`
}

// groupsToDiagnose leaves one-off loads out of a wildcard, as GGSCI does.
func groupsToDiagnose(h home.Home, pattern string) ([]group.Group, error) {
	groups, err := existingGroups(h)
	groups = slices.DeleteFunc(groups, func(g group.Group) bool {
		return !g.Matches(params.GroupPattern{Name: pattern}) || g.Kind == control.Extract && !admin.Sends(g) || g.IsTask() && !strings.EqualFold(g.Name, pattern)
	})
	if err == nil && len(groups) == 0 {
		err = fmt.Errorf("no Replicat in %s matches %.40q, and no Pump does. \"strait status\" lists the groups", h, pattern)
	}
	return groups, err
}

// diagnoseOver takes both readings of each group, with one wait for all.
func diagnoseOver(ctx context.Context, groups []group.Group, span time.Duration) (found diagnosisReport, err error) {
	found = diagnosisReport{Version: 1, Replicats: []diagnose.Diagnosis{}, Pumps: []diagnose.Diagnosis{}}
	before := make([]diagnose.Reading, len(groups))
	for i, g := range groups {
		if before[i], err = diagnose.Read(ctx, g); err != nil {
			return found, fmt.Errorf("%s: %w", g, err)
		}
	}
	running := func(r diagnose.Reading) bool { return cmp.Or(r.Replicat.State, r.Sender.State) == control.Running }
	if slices.ContainsFunc(before, running) && retry.Sleep(ctx, span) != nil {
		return found, errors.New("stopped before the second reading")
	}
	for i, g := range groups {
		after, err := diagnose.Read(ctx, g)
		if err != nil {
			return found, fmt.Errorf("%s: %w", g, err)
		}
		if g.Kind == control.Replicat {
			found.Replicats = append(found.Replicats, diagnose.Between(before[i], after))
		} else {
			found.Pumps = append(found.Pumps, diagnose.Delivering(before[i], after))
		}
	}
	return found, nil
}

func printDiagnoses(kind control.Kind, found []diagnose.Diagnosis) {
	list := func(findings []diagnose.Finding) {
		for _, f := range findings {
			fmt.Println("  " + event.OneLine(f.Evidence))
			if f.Advice != "" {
				fmt.Println("    " + event.OneLine(f.Advice))
			}
		}
	}
	for i, d := range found {
		if i > 0 {
			fmt.Println()
		}
		fmt.Printf("%s %s  %s", kind, d.Group, d.State)
		if d.State == control.Running {
			fmt.Printf("  %s changes a second, lag %s, backlog %s",
				human.Number(int64(d.ChangesPerSecond)), human.Duration(time.Duration(d.LagSeconds*float64(time.Second))), human.Number(d.Backlog))
		}
		fmt.Println()
		if list(d.Findings); len(d.Earlier) > 0 {
			fmt.Println("Over the whole run:")
			list(d.Earlier)
		}
	}
}
