package ggsci

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/control"
	"strait/internal/group"
)

var requests = []string{"STATUS", "GETLAG", "STATS", "REPORT", "ROLLOVER", "STOP", "FORCESTOP"}

// ask sends a request to each running group. One that is not running fails the
// command only if it was named, so that a monitoring script's SEND * goes through.
func (s *interpreter) ask(ctx context.Context, c call, request string, answer func(context.Context, group.Group, view) error) error {
	return s.forEach(ctx, c, func(g group.Group) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		v, err := observe(ctx, g)
		switch {
		case err != nil:
			return err
		case v.State == control.Running:
			s.line("Sending %s request to %s ...", request, g)
			err = answer(ctx, g, v)
		case c.wild():
			s.line("%s not currently running.", g)
		default:
			err = control.ErrDown
		}
		if errors.Is(err, control.ErrDown) {
			return fmt.Errorf("%s not currently running", g)
		} else if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("%s does not answer", g)
		}
		return err
	})
}

func (s *interpreter) lag(ctx context.Context, c call) error {
	return s.ask(ctx, c, "GETLAG", func(ctx context.Context, g group.Group, v view) error {
		s.lagAnswer(v)
		s.heartbeatsOf(ctx, g)
		return nil
	})
}

func (s *interpreter) send(ctx context.Context, c call) error {
	requests := slices.Concat(requests, collisionRequests)
	given := c.among(requests...)
	if len(given) != 1 || len(c.given) > 1 && !c.has("STATS") {
		return fmt.Errorf("SEND takes one request: %s. Only STATS has options", either(requests))
	}
	switch request := given[0]; request {
	case "HANDLECOLLISIONS", "NOHANDLECOLLISIONS":
		return s.sendCollisions(ctx, c, request)
	case "GETLAG":
		return s.lag(ctx, c)
	case "STATS":
		return s.stats(ctx, c)
	case "STOP", "FORCESTOP":
		return s.forEach(ctx, c, func(g group.Group) error { return s.stopGroup(ctx, g, request) })
	case "STATUS":
		return s.ask(ctx, c, request, func(_ context.Context, _ group.Group, v view) error {
			s.statusAnswer(v)
			return nil
		})
	default:
		order := map[string]control.Order{"REPORT": control.Report, "ROLLOVER": control.Rollover}[request]
		return s.ask(ctx, c, request, func(ctx context.Context, g group.Group, v view) error {
			if order == control.Rollover && v.sends != nil {
				return fmt.Errorf("the trail that it sends rolls over at its MEGABYTES. To start a file now: STOP it, ALTER %s, ETROLLOVER, and START it", g)
			}
			return s.acknowledge(g.Socket().Send(ctx, order, ""), "Request processed.")
		})
	}
}
