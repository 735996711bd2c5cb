package adapt

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
)

// Options say how to bridge a source and a target.
type Options struct {
	// Dialect returns that of a database's engine. Dialects of one Go type are the same.
	Dialect func(change.Database) (neutral.Dialect, error)
	// Maps need no TargetSchema: Wrap sets it.
	Maps         mapping.Maps
	CreateTables bool
	// DDL says which schema changes to make.
	DDL mapping.DDLRules
	// Rules may be nil. A group's connections share them, so that they log each thing once.
	Rules *neutral.Rulebook
	Log   event.Log
	// Warned may be nil. It is shared in the same way, for warnings about sequences.
	Warned *sync.Map
}

// bridge is the target as Replicat sees it: one that takes the source's values.
type bridge struct {
	replicat.Target
	inner Target // the same
	// viewer is nil for a target that cannot be read back.
	viewer Viewer
	Options
	target change.Database

	// These are known from Claim or Join on.
	source   change.Database
	from, to neutral.Dialect
	same     bool

	tables  map[*change.Table]*table
	scratch scratch
	loads   map[string]load // by their notes
	// merges are tables that the open transaction has found to be shared.
	merges []*change.Table
}

// Wrap returns the target that Replicat applies to.
func Wrap(target Target, options Options) replicat.Target {
	b := &bridge{Options: options, target: target.Database(), tables: map[*change.Table]*table{}, loads: map[string]load{}}
	b.Maps.TargetSchema = b.target.DefaultSchema
	if b.Warned == nil {
		b.Warned = new(sync.Map)
	}
	if b.Rules == nil {
		b.Rules = new(neutral.Rulebook)
	}
	b.inner = withCascades(target, func(name change.TableName) []change.TableName { return b.Maps.Names(b.source.DefaultSchema, name) })
	b.Target = b.inner
	b.viewer, _ = target.(Viewer)
	return b
}

func (b *bridge) meet(source change.Database) (err error) {
	if b.from, err = b.Dialect(source); err == nil {
		b.to, err = b.Dialect(b.target)
	}
	b.source, b.same = source, reflect.TypeOf(b.from) == reflect.TypeOf(b.to)
	clear(b.tables)
	return err
}

func (b *bridge) Claim(ctx context.Context, claim replicat.Claim) (replicat.Progress, error) {
	if err := b.meet(claim.Source); err != nil {
		return replicat.Progress{}, err
	}
	return b.inner.Claim(ctx, claim)
}

func (b *bridge) Join(ctx context.Context, claim replicat.Claim) error {
	if err := b.meet(claim.Source); err != nil {
		return err
	}
	return b.inner.Join(ctx, claim)
}

func (b *bridge) ForgetCatalog() {
	clear(b.tables)
	b.inner.ForgetCatalog()
}

func (b *bridge) Begin(ctx context.Context) error {
	clear(b.loads)
	return b.inner.Begin(ctx)
}

func (b *bridge) Commit(ctx context.Context, from, to trail.Commit) error {
	if err := b.recordMerges(ctx); err != nil {
		return b.judged(err, nil)
	}
	return b.judged(b.inner.Commit(ctx, from, to), nil)
}

func (b *bridge) Rollback(ctx context.Context) error {
	clear(b.tables)
	b.merges = nil
	return b.inner.Rollback(ctx)
}

func (b *bridge) Traits(ctx context.Context, source *change.Table) (replicat.Traits, error) {
	t, err := b.bound(ctx, source)
	if err != nil {
		return replicat.Traits{}, err
	}
	traits, err := b.inner.Traits(ctx, t.given)
	if t.respellsKeys {
		traits.Dependence = min(traits.Dependence, replicat.OnChanges)
	}
	return traits, err
}

func (b *bridge) ApplySets(ctx context.Context, sets []replicat.Set) error {
	defer b.scratch.release()
	given := copyOnWrite[replicat.Set]{items: sets}
	for i, set := range sets {
		t, err := b.bound(ctx, set.Table)
		if err != nil {
			return err
		}
		if t.untouched() {
			continue
		}
		rows := copyOnWrite[change.Row]{items: set.Rows}
		for n, row := range set.Rows {
			converted, err := t.convert(&b.scratch, row, set.Op == change.OpDelete)
			if err != nil {
				return fmt.Errorf("table %s: %w", set.Table.Name, err)
			}
			if converted != nil {
				rows.set(n, converted)
			}
		}
		if set.Op == change.OpUpdate && rows.copied && t.mergesKeys {
			if err := t.checkDistinct(rows.items); err != nil {
				return err
			}
		}
		given.set(i, replicat.Set{Table: t.given, Op: set.Op, Rows: rows.items})
	}
	return b.inner.ApplySets(ctx, given.items)
}

func (b *bridge) ApplyRows(ctx context.Context, entries []*trail.Entry) (int, error) {
	defer b.scratch.release()
	// Tables come first, since no row may follow an error of the engine's.
	for i, e := range entries {
		if i > 0 && e.Table == entries[i-1].Table {
			continue
		}
		if _, err := b.bound(ctx, e.Table); err != nil {
			return i, err
		}
	}
	given, unfit := b.convertEntries(entries)
	if len(given) > 0 {
		if done, err := b.inner.ApplyRows(ctx, given); err != nil {
			return done, b.judged(err, given[done].Table)
		}
	}
	return len(given), unfit
}

// convertEntries returns the entries before the first that fails. Their tables are bound.
func (b *bridge) convertEntries(entries []*trail.Entry) (_ []*trail.Entry, err error) {
	given := copyOnWrite[*trail.Entry]{items: entries}
	var copies []trail.Entry
	for i, e := range entries {
		t := b.tables[e.Table]
		if t.untouched() {
			continue
		}
		var before, after change.Row
		if before, err = t.convert(&b.scratch, e.Before, true); err == nil {
			after, err = t.convert(&b.scratch, e.After, false)
		}
		if err != nil {
			return given.items[:i], err
		}
		if before == nil && after == nil && t.given == e.Table {
			continue
		}
		if copies == nil {
			copies = make([]trail.Entry, 0, len(entries)-i)
		}
		copies = append(copies, *e)
		c := &copies[len(copies)-1]
		if c.Table = t.given; before != nil {
			c.Before = before
		}
		if after != nil {
			c.After = after
		}
		given.set(i, c)
	}
	return given.items, nil
}

func (b *bridge) ApplySchema(ctx context.Context, r *change.Record) error {
	defer clear(b.tables)
	switch r.Op {
	case change.OpCreate:
		return b.create(ctx, r)
	case change.OpAlter:
		return b.alter(ctx, r)
	case change.OpSequences:
		return b.advance(ctx, r)
	}
	given := *r
	if r.Table != nil {
		switch t, err := b.given(ctx, r.Table); {
		case err == nil:
			given.Table = t
		case r.Op != change.OpLoadEnd || retry.IsTransient(err): // a table that got no rows need not be there
			return err
		}
	}
	if r.Op == change.OpLoadBegin {
		return aboutTable(b.beginLoad(ctx, r.Table, given))
	}
	return b.inner.ApplySchema(ctx, &given)
}

// given returns the table that the engine is told of, where no row is concerned.
func (b *bridge) given(ctx context.Context, source *change.Table) (*change.Table, error) {
	if b.passes(source) {
		return source, nil
	}
	t, err := b.bound(ctx, source)
	if err != nil {
		return nil, err
	}
	return t.given, nil
}
