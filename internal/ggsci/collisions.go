package ggsci

import (
	"cmp"
	"context"
	"errors"

	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/mapping"
	"strait/internal/params"
)

const (
	// someTables is an option's value that may be left out.
	someTables       = "[table]"
	collisionSummary = "[NO]HANDLECOLLISIONS sets that for a Replicat's source tables, or for all, until the group stops."
)

var collisionRequests = []string{"HANDLECOLLISIONS", "NOHANDLECOLLISIONS"}

func (s *interpreter) sendCollisions(ctx context.Context, c call, request string) error {
	order, tables := control.HandleCollisions, c.given[request].word
	if request == "NOHANDLECOLLISIONS" {
		order = control.NoHandleCollisions
	}
	if tables == "*" {
		tables = ""
	} else if _, err := mapping.ParsePattern(tables); tables != "" && err != nil {
		return err
	}
	if c.wild() && c.groups.Kind == params.Any {
		c.groups.Kind = params.ReplicatFile
	}
	return s.ask(ctx, c, request, func(ctx context.Context, g group.Group, _ view) error {
		if g.Kind != control.Replicat {
			return errors.New("only a Replicat meets collisions")
		}
		return s.acknowledge(g.Socket().Send(ctx, order, tables), "%s holds for %s until %s stops.", request, cmp.Or(tables, "all tables"), g)
	})
}
