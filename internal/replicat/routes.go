package replicat

import (
	"maps"
	"reflect"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// routes maps the trail's tables to the target's. It gives equal definitions the
// same targets, although each trail file repeats them.
type routes struct {
	maps          mapping.Maps
	defaultSchema string
	// meet is told of each new definition.
	meet func(*change.Table)
	// check, if set, says what is wrong with a table's rules taken together.
	check func(*change.Table) error
	// awaitWorkers returns when no worker has a table that targets has returned, or fails as the session ends.
	awaitWorkers func() error

	byName    map[change.TableName]*route
	byAddress map[*change.Table]*route
	// feeders has the source's family that is sent to each of the target's, or the zero name if several are.
	feeders map[change.TableName]change.TableName
}

type route struct {
	source  *change.Table
	targets []*change.Table
	// lostCascade says why the table's cascades cannot be followed, if they cannot.
	lostCascade error
	refusal     error // from check
}

func newRoutes(maps mapping.Maps, source, target change.Database, meet func(*change.Table)) *routes {
	maps.TargetSchema = target.DefaultSchema
	return &routes{
		maps: maps, defaultSchema: source.DefaultSchema, meet: meet, awaitWorkers: func() error { return nil },
		byName: map[change.TableName]*route{}, feeders: map[change.TableName]change.TableName{},
	}
}

func (r *routes) targets(source *change.Table) []*change.Table {
	if source == nil {
		return nil
	}
	if known := r.byAddress[source]; known != nil {
		return known.targets
	}
	if len(r.byAddress) >= 2*len(r.byName) {
		r.byAddress = map[*change.Table]*route{} // most are from earlier files
	}
	known := r.byName[source.Name]
	if known == nil || !reflect.DeepEqual(known.source, source) {
		mapped := func(name change.TableName) bool { return len(r.maps.Names(r.defaultSchema, name)) > 0 }
		known = &route{source, r.maps.Targets(r.defaultSchema, source), mapping.LostCascade(source, mapped), nil}
		if r.check != nil {
			known.refusal = r.check(source)
		}
		r.byName[source.Name] = known
		r.noteMerges(known)
		r.meet(source)
	}
	r.byAddress[source] = known
	return known.targets
}

// forget makes a family's next definition news, even if a look ahead has met it.
func (r *routes) forget(family change.TableName) {
	maps.DeleteFunc(r.byName, func(_ change.TableName, known *route) bool { return known.source.Family() == family })
	clear(r.byAddress)
}

// checkRecord fails for a record whose table's rules are refused, or whose cascade would miss rows that are mapped.
func (r *routes) checkRecord(e *trail.Entry) error {
	if e.Table == nil || r.check == nil && !e.Attrs.Has(change.AttrCascades) {
		return nil
	}
	known := r.byAddress[e.Table]
	if known == nil {
		r.targets(e.Table)
		known = r.byAddress[e.Table]
	}
	if known.refusal == nil && e.Attrs.Has(change.AttrCascades) {
		return known.lostCascade
	}
	return known.refusal
}

// noteMerges finds the merges that the MAP statements alone do not show.
func (r *routes) noteMerges(added *route) {
	for _, target := range added.targets {
		family := target.Family()
		// Another statement may send a table of the same name there, which has not been met yet.
		for rule := range r.maps.Maps {
			target.Merged = target.Merged || rule != target.Rule && r.maps.SendsOthers(rule, r.defaultSchema, target)
		}
		switch feeder, fed := r.feeders[family]; {
		case !fed:
			r.feeders[family] = added.source.Family()
		case feeder == change.TableName{}:
			target.Merged, target.Joins = true, true
		case feeder != added.source.Family():
			r.feeders[family], target.Joins = change.TableName{}, true
			r.markMerged(family)
		}
	}
}

// markMerged changes tables that earlier batches have, and so lets those commit first.
func (r *routes) markMerged(family change.TableName) {
	if r.awaitWorkers() != nil {
		return // nothing more will be committed
	}
	for _, known := range r.byName {
		for _, target := range known.targets {
			if target.Family() == family {
				target.Merged = true
			}
		}
	}
}

// Route returns each table's definition under the names that it is sent to, as a Replicat that has met them all would.
func Route(rules mapping.Maps, source, target change.Database, tables []*change.Table) (targets [][]*change.Table) {
	routes := newRoutes(rules, source, target, func(*change.Table) {})
	for _, t := range tables {
		targets = append(targets, routes.targets(t))
	}
	return targets
}
