package pipeline

import (
	"context"
	"slices"

	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/group"
	"strait/internal/mapping"
)

// ends are a pipeline's databases, reached as its groups reach them.
type ends struct {
	source, target    engine.Endpoint
	from, to          change.Database
	capture, delivery group.Setup
	maps              mapping.Maps
}

// openEnds refuses an address that has come to lead to another database.
func (p *Pipeline) openEnds(ctx context.Context) (e ends, err error) {
	capture, err := p.Extract.ExtractCheckpoint().Load()
	if err != nil {
		return e, err
	}
	delivery, err := p.Replicat.ReplicatCheckpoint().Load()
	if err != nil {
		return e, err
	}
	open := func(g group.Group, end string, want change.Database) (s group.Setup, at engine.Endpoint, found change.Database, err error) {
		if s, err = g.Setup(""); err == nil {
			at, err = s.Endpoint(ctx)
		}
		if err == nil {
			found, err = End{Endpoint: at}.check(ctx, end, want)
		}
		return s, at, found, err
	}
	if e.capture, e.source, e.from, err = open(p.Extract, "source", capture.Source); err != nil {
		return e, err
	}
	if e.delivery, e.target, e.to, err = open(p.Replicat, "target", delivery.Target); err != nil {
		return e, err
	}
	e.maps = e.delivery.Params.Replicat.Maps
	e.maps.TargetSchema = e.to.DefaultSchema
	return e, nil
}

func (e ends) selects(table, family change.TableName) bool {
	return e.capture.Params.Extract.Tables.Has(e.from.DefaultSchema, table, family)
}

// schemas returns those that hold the families, at each end.
func (e ends) schemas(families []change.TableName) (source, target []string) {
	for _, family := range families {
		source = append(source, family.Schema)
		for _, name := range e.maps.Names(e.from.DefaultSchema, family) {
			target = append(target, name.Schema)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(source))), slices.Compact(slices.Sorted(slices.Values(target)))
}

func (p *Pipeline) groups() []group.Group { return []group.Group{p.Extract, p.Replicat} }
