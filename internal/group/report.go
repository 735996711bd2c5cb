package group

import (
	"strings"
	"time"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/params"
)

func (r *run) reportParameters() {
	r.log.Print("")
	for _, statement := range r.Params.Listing {
		r.log.Print("%s", statement)
	}
	r.log.Print("")
	for _, warning := range r.Params.Warnings {
		r.log.Warn(event.Parameter, "%s", warning)
	}
}

func (r *run) reportStatistics() {
	stats := r.monitor.Stats(false)
	if len(stats.Tables) == 0 {
		return
	}
	r.log.Print("")
	r.log.Print("Report at %s (activity since %s)", time.Now().Format(time.DateTime), stats.Since[control.Total].Format(time.DateTime))
	for _, table := range stats.Tables {
		c := table.Counts[control.Total]
		r.log.Print("From table %s to %s: %s, %s, %s, %s, %s loaded%s",
			table.Source, table.Target, human.Count(c.Inserts, "insert"), human.Count(c.Updates, "update"), human.Count(c.Deletes, "delete"),
			human.Count(c.Truncates, "truncate"), human.Count(c.Loaded, "row"), strings.TrimSuffix("; "+c.Remedies(), "; "))
	}
	r.log.Print("")
}

// A counter writes the lines that REPORTCOUNT asks for.
type counter struct {
	params.ReportCount
	began, last time.Time
	reported    int64
}

func newCounter(every params.ReportCount) *counter {
	return &counter{ReportCount: every, began: time.Now(), last: time.Now()}
}

func (c *counter) report(log event.Log, counts control.Counts) {
	now, records := time.Now(), counts.Rows()
	if (c.Every == 0 || now.Sub(c.last) < c.Every) && (c.Records == 0 || records/c.Records == c.reported/c.Records) {
		return
	}
	if c.Rate {
		log.Print("%d records processed as of %s (rate %.0f,delta %.0f)", records, now.Format(time.DateTime),
			float64(records)/now.Sub(c.began).Seconds(), float64(records-c.reported)/now.Sub(c.last).Seconds())
	} else {
		log.Print("%d records processed as of %s", records, now.Format(time.DateTime))
	}
	c.last, c.reported = now, records
}
