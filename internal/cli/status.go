package cli

import (
	"context"

	"github.com/spf13/cobra"

	"strait/internal/control"
	"strait/internal/home"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each group's state, position, lag and counts",
		Args:  cobra.NoArgs,
		RunE: action(func(ctx context.Context, h home.Home, _ []string) error {
			statuses, err := gatherStatus(ctx, h)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(statusReport{1, statuses})
			}
			printStatuses(statuses)
			return nil
		}).run,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type statusReport struct {
	Version int              `json:"version"`
	Groups  []control.Status `json:"groups"`
}

const logLost = "the source has discarded log that is still needed"

func gatherStatus(ctx context.Context, h home.Home) ([]control.Status, error) {
	groups, err := existingGroups(h)
	if err != nil {
		return nil, err
	}
	statuses := make([]control.Status, len(groups))
	for i, g := range groups {
		if statuses[i], err = g.Status(ctx); err != nil {
			return nil, err
		}
		if g.Captures() && !g.IsTask() {
			if kept, err := g.Retention(ctx); err != nil {
				statuses[i].RetainedLogError = err.Error()
			} else if kept.Lost {
				statuses[i].RetainedLogError = logLost
			} else {
				statuses[i].RetainedLog = &kept.Bytes
			}
		}
	}
	return statuses, nil
}
