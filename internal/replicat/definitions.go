package replicat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"strait/internal/change"
	"strait/internal/conflict"
	"strait/internal/control"
	"strait/internal/transform"
	"strait/internal/vfs"
)

// definitions are the latest that a Replicat has met of each source table. They are
// kept so that a changed rule is checked at the start, not at its table's next change.
type definitions struct {
	mu      sync.Mutex
	tables  map[change.TableName]*change.Table
	unsaved bool
}

func (d *definitions) meet(table *change.Table) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tables == nil {
		d.tables = map[change.TableName]*change.Table{}
	}
	d.tables[table.Name], d.unsaved = table, true
}

// forget is for a family whose definition has changed.
func (d *definitions) forget(family change.TableName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.tables, func(_ change.TableName, t *change.Table) bool { return t.Family() == family })
	d.unsaved = true
}

func (d *definitions) all() []*change.Table {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.tables))
}

// take returns the definitions, and whether any has been met since the last call.
func (d *definitions) take() (tables []*change.Table, news bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	news, d.unsaved = d.unsaved, false
	if news {
		tables = slices.Collect(maps.Values(d.tables))
	}
	return tables, news
}

func (r *Replicat) saveDefinitions() error {
	if tables, news := r.met.take(); news && r.Definitions.FS != nil {
		if err := r.Definitions.Save(tables); !vfs.IsFull(err) {
			return err
		}
		r.met.mu.Lock()
		defer r.met.mu.Unlock()
		r.met.unsaved = true
	}
	return nil
}

// checkRules compiles the rules of the tables that earlier runs have met.
func (w *worker) checkRules(ctx context.Context) error {
	if w.Definitions.FS == nil {
		return nil
	}
	known, err := w.Definitions.Load()
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	for _, source := range known {
		w.met.meet(source)
		if stale := w.checkTable(ctx, source); stale != nil {
			// The source's table may have been changed to suit the rule.
			if !w.awaitDefinition(ctx, source.Name, func(newer *change.Table) bool { return w.checkTable(ctx, newer) == nil }) {
				return stale
			}
		}
	}
	return nil
}

func (w *worker) checkTable(ctx context.Context, source *change.Table) error {
	if err := transform.CheckRoutes(source, w.site); err != nil {
		return err
	}
	for _, named := range w.targetsOf(source) {
		rule := &w.Maps.Maps[named.Rule]
		if rule.Plain() {
			continue
		}
		if err := w.target.Begin(ctx); err != nil {
			return err
		}
		target, missing := w.target.Describe(ctx, named)
		err := w.target.Rollback(ctx)
		switch {
		case err != nil:
			return err
		case missing != nil: // the trail may yet create it
			err = transform.Check(rule, named, w.site)
		default:
			_, _, err = w.compileRule(named, target)
		}
		if err != nil {
			return fmt.Errorf("cannot map table %s to %s: %w", source.Name, named.Name, err)
		}
	}
	return nil
}

// compile accepts a definition without whole before images, whatever the rule needs, if
// the source has since been told to log them. A record that does lack one is still an error.
func (w *worker) compile(ctx context.Context, named, target *change.Table) (*transform.Leg, *conflict.Rule, error) {
	leg, examiner, err := w.compileRule(named, target)
	if err == nil || named.FullBefore {
		return leg, examiner, err
	}
	mended := *named
	mended.FullBefore = true
	leg, examiner, still := w.compileRule(&mended, target)
	if still != nil || !w.awaitDefinition(ctx, named.From, func(newer *change.Table) bool { return newer.FullBefore }) {
		return nil, nil, err
	}
	return leg, examiner, nil
}

// compileRule returns no examiner for a MAP that looks for no conflicts.
func (w *worker) compileRule(named, target *change.Table) (leg *transform.Leg, examiner *conflict.Rule, err error) {
	rule := &w.Maps.Maps[named.Rule]
	if leg, err = transform.Compile(rule, named, target, w.site); err == nil && rule.Conflicts.Any() {
		examiner, err = conflict.Compile(rule.Conflicts, leg, target, w.site.Dialect)
	}
	return leg, examiner, err
}

// awaitDefinition reports whether the trail has, or shortly gets, a definition that suits.
func (w *worker) awaitDefinition(ctx context.Context, name change.TableName, suits func(*change.Table) bool) bool {
	return w.Trail.AwaitDefinition(ctx, w.checkpoint().At.End, name, control.NewsDelay, suits)
}

// Met returns the latest definitions of the trail's tables, which the file has only a moment later.
func (r *Replicat) Met() []*change.Table { return r.met.all() }
