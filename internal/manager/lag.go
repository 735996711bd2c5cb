package manager

import (
	"cmp"
	"time"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/params"
)

const defaultLagEvery = time.Hour

// lagChecks logs one group's lag, as the LAG parameters ask.
type lagChecks struct {
	every          time.Duration
	info, critical *time.Duration
	due            time.Time
}

func newLagChecks(config params.Manager, now time.Time) *lagChecks {
	c := &lagChecks{every: cmp.Or(config.LagEvery, defaultLagEvery), info: config.LagInfo, critical: config.LagCritical}
	if config.LagEvery != 0 && c.info == nil && c.critical == nil {
		c.info = new(time.Duration) // LAGREPORT by itself would otherwise do nothing
	}
	c.due = now.Add(c.every)
	return c
}

// check logs a running group's lag, if a check is due and a threshold is passed.
func (c *lagChecks) check(log event.Log, s control.Status, now time.Time) {
	if now.Before(c.due) {
		return
	}
	c.due = now.Add(c.every - now.Sub(c.due)%c.every)
	lag := s.Lag(now)
	passes := func(threshold *time.Duration) bool { return threshold != nil && (*threshold == 0 || lag > *threshold) }
	const text = "Lag for %s %s is %s (checkpoint updated %s ago)."
	age := now.Sub(cmp.Or(s.Checkpointed, s.Started))
	switch {
	case passes(c.critical):
		log.Warn(event.LagWarning, text, s.Kind, s.Name, human.Clock(lag), human.Clock(age))
	case passes(c.info):
		log.Info(event.LagReport, text, s.Kind, s.Name, human.Clock(lag), human.Clock(age))
	}
}
