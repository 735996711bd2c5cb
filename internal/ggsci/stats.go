package ggsci

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/mapping"
)

var periodNames = []string{control.Total: "Total", control.Daily: "Daily", control.Hourly: "Hourly", control.Latest: "Latest"}

// A rate is a unit of REPORTRATE. The zero rate gives plain counts.
type rate struct {
	per  time.Duration
	name string
}

var rates = map[string]rate{"HR": {time.Hour, "/hour:"}, "MIN": {time.Minute, "/minute:"}, "SEC": {time.Second, "/second:"}}

// A statsRequest is the options of STATS.
type statsRequest struct {
	periods    []control.Period
	tables     mapping.Selection
	totalsOnly bool
	rate       rate
}

func (c call) statsRequest() (r statsRequest, err error) {
	all := len(c.among("TOTAL", "DAILY", "HOURLY", "LATEST")) == 0
	for period, name := range periodNames {
		if all || c.has(strings.ToUpper(name)) {
			r.periods = append(r.periods, control.Period(period))
		}
	}
	r.totalsOnly = c.has("TOTALSONLY")
	for _, option := range c.among("TABLE", "TOTALSONLY") {
		text := c.given[option].word
		if text == "*" {
			text = "*.*"
		}
		pattern, err := mapping.ParsePattern(text)
		if err != nil {
			return r, err
		}
		r.tables.Include = append(r.tables.Include, pattern)
	}
	if r.rate = rates[strings.ToUpper(c.text("REPORTRATE"))]; c.has("REPORTRATE") && r.rate.per == 0 {
		return r, errors.New("REPORTRATE takes HR, MIN or SEC")
	}
	return r, nil
}

func (s *interpreter) stats(ctx context.Context, c call) error {
	request, err := c.statsRequest()
	if err != nil {
		return err
	}
	return s.ask(ctx, c, "STATS", func(ctx context.Context, g group.Group, v view) error {
		stats, err := g.Socket().Stats(ctx, c.has("RESET"))
		if err == nil {
			v.now = time.Now()
			s.statistics(v, stats, request)
		}
		return err
	})
}

func (p *printer) statistics(v view, stats control.Stats, r statsRequest) {
	verb, maps := "Replicating", "replication"
	if v.Kind == control.Extract {
		verb, maps = "Extracting", "extraction"
	}
	tables := slices.DeleteFunc(stats.Tables, func(t control.TableStats) bool { return !r.tables.Has(v.database.DefaultSchema, t.Source, t.Target) })
	if len(tables) == 0 {
		p.line("No active %s maps.", maps)
		return
	}
	p.paragraph()
	p.line("Start of Statistics at %s.", stamp(v.now, time.DateTime, ""))
	if v.Kind == control.Extract {
		p.paragraph()
		p.line("Output to %s:", v.output().trail)
	}
	blocks := func(tables ...control.TableStats) {
		for _, period := range r.periods {
			p.paragraph()
			p.line("*** %s statistics since %s ***", periodNames[period], stamp(stats.Since[period], time.DateTime, ""))
			p.counts(tables, period, r.rate, v.now.Sub(stats.Since[period]))
		}
	}
	if r.totalsOnly {
		p.paragraph()
		p.line("Cumulative totals for specified table(s):")
		blocks(tables...)
	} else {
		for _, table := range tables {
			p.paragraph()
			p.line("%s from %s to %s:", verb, table.Source, table.Target)
			blocks(table)
		}
	}
	if d := v.Delivery; d != nil {
		p.paragraph()
		p.line("Bytes sent since the start: %d", d.BytesSent)
	}
	p.paragraph()
	p.line("End of Statistics.")
}

func (p *printer) counts(tables []control.TableStats, period control.Period, rate rate, elapsed time.Duration) {
	var sum control.Counts
	for _, table := range tables {
		c := table.Counts[period]
		sum.Inserts += c.Inserts + c.Loaded
		sum.Updates += c.Updates
		sum.Deletes += c.Deletes
		sum.Truncates += c.Truncates
		sum.Discards += c.Discards
	}
	scale := cmp.Or(float64(rate.per)/float64(max(elapsed, time.Second)), 1)
	total := func(what string, n int64) { p.line("        %-35s%20.2f", "Total "+what+rate.name, float64(n)*scale) }
	total("inserts", sum.Inserts)
	total("updates", sum.Updates)
	total("deletes", sum.Deletes)
	total("upserts", 0)
	if sum.Truncates > 0 {
		total("truncates", sum.Truncates)
	}
	total("discards", sum.Discards)
	total("operations", sum.Changes())
	totalsOfRules(tables, period, total)
}

// totalsOfRules adds the lines of STATS that are shown only when they are not zero.
func totalsOfRules(tables []control.TableStats, period control.Period, total func(what string, n int64)) {
	for _, line := range []struct {
		what  string
		count func(control.Counts) int64
	}{
		{"ignores", func(c control.Counts) int64 { return c.Ignored }},
		{"exceptions", func(c control.Counts) int64 { return c.Exceptions }},
		{"insert collisions", func(c control.Counts) int64 { return c.InsertCollisions }},
		{"update collisions", control.Counts.UpdateCollisions},
		{"delete collisions", func(c control.Counts) int64 { return c.DeleteCollisions }},
		{"CDR conflicts", func(c control.Counts) int64 { return c.Conflicts }},
	} {
		var sum int64
		for _, table := range tables {
			sum += line.count(table.Counts[period])
		}
		if sum > 0 {
			total(line.what, sum)
		}
	}
}
