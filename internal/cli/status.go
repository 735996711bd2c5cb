package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/pipeline"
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

func existingGroups(h home.Home) ([]group.Group, error) {
	groups, err := group.List(h)
	if err == nil && len(groups) == 0 {
		err = fmt.Errorf("%w in %s", pipeline.ErrNotSetUp, h)
	}
	return groups, err
}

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
			} else {
				statuses[i].RetainedLog = &kept.Bytes
			}
		}
	}
	return statuses, nil
}

// printDelivery shows where a group sends its trail, and the readers there and beyond.
func printDelivery(line func(label, format string, args ...any), d *control.Delivery) {
	there := "in the same home"
	if d.Host != "" {
		there = "on " + d.Host
	}
	end := fmt.Sprintf("%s %s, RBA %d", d.TrailFile, there, d.Position.RBA)
	if d.Offset != nil {
		end = fmt.Sprintf("%s, offset %d", d.TrailFile, *d.Offset)
	}
	if d.TrailFile != "" {
		line("Sent to", "%s, transaction %s; heard %s ago", end, human.Number(d.Serial), human.Duration(max(0, time.Since(d.Heard))))
	}
	if d.Trouble != "" {
		line("Link", "%s", d.Trouble)
	}
	for _, hop := range d.Readers {
		line("Read by", "%s %s %s, %s, at transaction %s", hop.Kind, hop.Name, there, hop.State, human.Number(hop.Serial))
		if hop.Delivery != nil {
			printDelivery(line, hop.Delivery)
		}
	}
}

func printStatuses(statuses []control.Status) {
	line := func(label, format string, args ...any) {
		fmt.Printf("  %-11s%s\n", label, event.OneLine(fmt.Sprintf(format, args...)))
	}
	for i, s := range statuses {
		if i > 0 {
			fmt.Println()
		}
		fmt.Printf("%s %s  %s\n", s.Kind, s.Name, s.State)
		if s.PID != 0 {
			line("Process", "%d, since %s", s.PID, s.Started.Local().Format(time.DateTime))
		}
		line("Position", "%s, RBA %d", s.TrailFile, s.Position.RBA)
		if s.Serial > 0 {
			line("CSN", "%s, transaction %s of the trail", s.CSN, human.Number(s.Serial))
			line("Lag", "%s", human.Duration(s.Lag(time.Now())))
		}
		c := s.Counts
		line("Counts", "%s, %s, %s, %s in %s; %s loaded",
			human.Count(c.Inserts, "insert"), human.Count(c.Updates, "update"), human.Count(c.Deletes, "delete"), human.Count(c.Truncates, "truncate"),
			human.Count(c.Transactions, "transaction"), human.Count(c.Loaded, "row"))
		printRemedies(s, line)
		if s.Load != nil {
			line("Load", "%d of %d tables, %s of about %s rows", s.Load.TablesDone, s.Load.Tables, human.Number(s.Load.Rows), human.Number(s.Load.RowsEstimated))
		}
		if s.RetainedLog != nil {
			line("Source log", "%s still needed", human.Size(*s.RetainedLog))
		} else if s.RetainedLogError != "" {
			line("Source log", "unknown: %s", s.RetainedLogError)
		}
		if s.Delivery != nil {
			printDelivery(line, s.Delivery)
		}
		if s.TrailLimit > 0 {
			line("Limit", "%s for the trail that it writes", human.Size(s.TrailLimit))
		}
		if s.AwaitsOwnSpace() {
			line("Waiting", "%s", s.AwaitingSpace)
		}
		if s.Skipping != "" {
			line("Skipping", "%s", s.Skipping)
		}
		if s.RetriesOwnWork() {
			line("Retrying", "%s", s.Retrying)
		}
		if s.Error != "" {
			line("Error", "%s", s.Error)
		}
		if s.Row != "" {
			line("Row", "%s", s.Row)
		}
		for _, next := range s.Next {
			line("Try", "%s", next)
		}
		if p := pipeline.In(""); len(s.Next) > 0 && (s.Name == p.Extract.Name || s.Name == p.Replicat.Name) {
			line("Try", "the same strait sync command, in place of START")
		}
	}
}
