package cli

import (
	"fmt"
	"os"
	"time"

	"strait/internal/control"
	"strait/internal/human"
	"strait/internal/pipeline"
)

func printStatuses(statuses []control.Status) {
	for i, s := range statuses {
		if i > 0 {
			fmt.Println()
		}
		fmt.Printf("%s %s  %s\n", s.Kind, s.Name, s.State)
		if s.PID != 0 {
			printField(os.Stdout, "Process", "%d, since %s", s.PID, s.Started.Local().Format(time.DateTime))
		}
		printField(os.Stdout, "Position", "%s, RBA %d", s.TrailFile, s.Position.RBA)
		if s.Serial > 0 {
			printField(os.Stdout, "CSN", "%s, transaction %s of the trail", s.CSN, human.Number(s.Serial))
			printField(os.Stdout, "Lag", "%s", human.Duration(s.Lag(time.Now())))
		}
		c := s.Counts
		printField(os.Stdout, "Counts", "%s, %s, %s, %s in %s; %s loaded",
			human.Count(c.Inserts, "insert"), human.Count(c.Updates, "update"), human.Count(c.Deletes, "delete"), human.Count(c.Truncates, "truncate"),
			human.Count(c.Transactions, "transaction"), human.Count(c.Loaded, "row"))
		printRemedies(s)
		if s.Load != nil {
			printField(os.Stdout, "Load", "%d of %s, %s of about %s", s.Load.TablesDone, human.Count(s.Load.Tables, "table"), human.Number(s.Load.Rows), human.Count(s.Load.RowsEstimated, "row"))
		}
		switch {
		case s.RetainedLog != nil:
			printField(os.Stdout, "Source log", "%s still needed", human.Size(*s.RetainedLog))
		case s.RetainedLogError == logLost:
			printField(os.Stdout, "Source log", "%s", logLost)
		case s.RetainedLogError != "":
			printField(os.Stdout, "Source log", "unknown: %s", s.RetainedLogError)
		}
		if s.Delivery != nil {
			printDelivery(s.Delivery)
		}
		if s.TrailLimit > 0 {
			printField(os.Stdout, "Limit", "%s for the trail that it writes", human.Size(s.TrailLimit))
		}
		if s.AwaitsOwnSpace() {
			printField(os.Stdout, "Waiting", "%s", s.AwaitingSpace)
		}
		if s.Skipping != "" {
			printField(os.Stdout, "Skipping", "%s", s.Skipping)
		}
		if s.RetriesOwnWork() {
			printField(os.Stdout, "Retrying", "%s", s.Retrying)
		}
		if s.Error != "" {
			printField(os.Stdout, "Error", "%s", s.Error)
		}
		if s.Row != "" {
			printField(os.Stdout, "Row", "%s", s.Row)
		}
		if p := pipeline.In(""); len(s.Next) > 0 && (s.Name == p.Extract.Name || s.Name == p.Replicat.Name) {
			printField(os.Stdout, "Try", "the same strait sync command, in place of GGSCI's START")
		}
		for _, next := range s.Next {
			printField(os.Stdout, "Try", "%s", next)
		}
	}
}

// printDelivery shows where a group sends its trail, and the readers there and beyond.
func printDelivery(d *control.Delivery) {
	there := "in the same home"
	if d.Host != "" {
		there = "on " + d.Host
	}
	end := fmt.Sprintf("%s %s, RBA %d", d.TrailFile, there, d.Position.RBA)
	if d.Offset != nil {
		end = fmt.Sprintf("%s, offset %d", d.TrailFile, *d.Offset)
	}
	if d.TrailFile != "" {
		printField(os.Stdout, "Sent to", "%s, transaction %s; heard %s ago", end, human.Number(d.Serial), human.Duration(max(0, time.Since(d.Heard))))
	}
	if d.Trouble != "" {
		printField(os.Stdout, "Link", "%s", d.Trouble)
	}
	for _, hop := range d.Readers {
		printField(os.Stdout, "Read by", "%s %s %s, %s, at transaction %s", hop.Kind, hop.Name, there, hop.State, human.Number(hop.Serial))
		if hop.Delivery != nil {
			printDelivery(hop.Delivery)
		}
	}
}

// printRemedies adds the lines of strait status that rules for errors call for.
func printRemedies(s control.Status) {
	if remedies := s.Counts.Remedies(); s.Counts.Discards > 0 {
		printField(os.Stdout, "Errors", "%s; see strait discards %s", remedies, s.Name)
	} else if remedies != "" {
		printField(os.Stdout, "Errors", "%s", remedies)
	}
	if s.HandlingCollisions && s.State == control.Running {
		printField(os.Stdout, "Warning", "HANDLECOLLISIONS is on, and hides missing and duplicate rows")
	}
}
