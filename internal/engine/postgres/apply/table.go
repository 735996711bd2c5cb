package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/replicat"
)

// A relation is a table on the target.
type relation struct {
	OID, Root   pgdb.OID // Root is the top of its partition tree, or itself
	Name        string   // quoted
	asked       change.TableName
	Partitioned bool
}

// only names the relation without its inheritance children.
func (r relation) only() string {
	if r.Partitioned {
		return r.Name
	}
	return "ONLY " + r.Name
}

// A table is a source table bound to the relation that takes its rows.
type table struct {
	relation
	source  *change.Table
	columns []pgdb.Column // in the order of the source's
	own     []pgdb.Column // the target's other columns, generated ones aside
	// indexed says that an index finds rows by the key.
	indexed bool
	// keyIsUnique says that the target cannot have two rows with one key.
	keyIsUnique bool
	// probe is a column that narrows the search in a table without a key, or -1.
	probe        int
	probeIndexed bool
	// clashesByKey says that two rows can break a constraint together only if their keys have the same text.
	clashesByKey bool
	unit         *unit
	traits       replicat.Traits
}

var errNoTable = errors.New("the target has no such table; create it, or leave it out with MAPEXCLUDE")

// findRelation returns the first of the named tables that exists.
func (t *Target) findRelation(ctx context.Context, names ...change.TableName) (relation, error) {
	if err := t.catchUp(ctx); err != nil {
		return relation{}, err
	}
	for _, name := range names {
		found, err := pgdb.Rows[relation](ctx, t.conn, `
			SELECT c.oid, coalesce(pg_partition_root(c.oid)::oid, c.oid), c.oid::regclass::text, relkind = 'p'
			FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE nspname = $1 AND relname = $2 AND relkind IN ('r', 'p')`, name.Schema, name.Name)
		if err != nil {
			return relation{}, err
		}
		if len(found) > 0 {
			found[0].asked = name
			return found[0], nil
		}
	}
	return relation{}, errNoTable
}

// relationFor sends a partition's rows to its root if the target lacks the
// partition, or has given its name to a partition of another table.
func (t *Target) relationFor(ctx context.Context, source *change.Table) (relation, error) {
	r, err := t.findRelation(ctx, source.Name, source.Family())
	if err == nil && source.Partition != nil && r.Root != r.OID {
		var root relation
		if root, err = t.findRelation(ctx, source.Family()); root.Root != r.Root {
			r = root
		}
	}
	if errors.Is(err, errNoTable) && !t.options.CreateTables {
		err = adapt.OrCreateTables(err)
	}
	return r, err
}

func (t *Target) ForgetCatalog() {
	t.links = nil
	clear(t.tables)
}

func (t *Target) Traits(ctx context.Context, source *change.Table) (replicat.Traits, error) {
	bound, err := t.bound(ctx, source)
	if err != nil {
		return replicat.Traits{}, err
	}
	return bound.traits, nil
}

func (t *Target) bound(ctx context.Context, source *change.Table) (bound *table, err error) {
	if bound = t.tables[source]; bound == nil {
		if bound, err = t.bind(ctx, source); err != nil {
			return nil, err
		}
		t.tables[source] = bound
	}
	return bound, nil
}

// Columns costs nothing more for a source of this engine, whose tables are bound as they are.
func (t *Target) Columns(ctx context.Context, source *change.Table) ([]change.Column, error) {
	if !t.foreign() {
		b, err := t.bound(ctx, source)
		if err != nil {
			return nil, err
		}
		columns := b.describe(false)
		for i, c := range source.Columns {
			if !c.Neutral {
				continue
			}
			columns[i].Native = b.columns[i].Base
			if charset := t.claim.Source.ValueCharset; charset != "UTF8" { // see useCharset
				columns[i].Charset = charset
			}
		}
		return columns, nil
	}
	if err := checkLength(source.Name); err != nil {
		return nil, err
	}
	b, err := t.findColumns(ctx, source)
	if err != nil {
		return nil, err
	}
	return b.describe(true), nil
}

// describe can name domains by their base types, which is all that a dialect knows.
func (b *table) describe(byBase bool) []change.Column {
	columns := make([]change.Column, len(b.columns))
	for i, c := range b.columns {
		if columns[i] = c.Describe(); byBase {
			columns[i].Native = c.Base
		}
	}
	return columns
}

// use binds a table, and readies it for changes in the open transaction.
func (t *Target) use(ctx context.Context, source *change.Table) (*table, error) {
	bound, err := t.bound(ctx, source)
	if err != nil {
		return nil, err
	}
	return bound, t.muteTriggers(ctx, bound.unit)
}

// findColumns returns the relation even with a mismatch.
func (t *Target) findColumns(ctx context.Context, source *change.Table) (_ *table, err error) {
	b := &table{source: source}
	if b.relation, err = t.relationFor(ctx, source); err != nil {
		return nil, err
	}
	columns, err := pgdb.Columns(ctx, t.conn, b.OID)
	if err != nil {
		return nil, err
	}
	return b, b.matchColumns(columns[b.OID], t.foreign())
}

// bind returns the relation and its unit even with a mismatch.
func (t *Target) bind(ctx context.Context, source *change.Table) (_ *table, err error) {
	b, mismatch := t.findColumns(ctx, source)
	if b == nil {
		return nil, mismatch
	}
	if err := t.ensureLinks(ctx); err != nil {
		return nil, err
	}
	if b.unit = t.links.unitOf(b.Root); mismatch != nil {
		return b, mismatch
	}
	if err := t.findIndexes(ctx, b); err != nil {
		return nil, err
	}
	if b.traits, err = t.links.traits(b); err == nil {
		err = t.checkCascades(b)
	}
	return b, err
}

func (b *table) matchColumns(columns []pgdb.Column, foreign bool) error {
	var problems, fixes []string
	for _, want := range b.source.Columns {
		i := slices.IndexFunc(columns, func(c pgdb.Column) bool { return c.Name == want.Name })
		if i < 0 {
			if foreign {
				want.Native = createdType(want.Type)
			}
			problems = append(problems, "no column "+want.Name)
			fixes = append(fixes, fmt.Sprintf("ADD %s %s", pgdb.Ident(want.Name), want.Native))
			continue
		}
		if columns[i].Generated {
			problems = append(problems, "a generated column "+want.Name+" where the source's is plain")
			fixes = append(fixes, fmt.Sprintf("ALTER %s DROP EXPRESSION", pgdb.Ident(want.Name)))
		}
		b.columns = append(b.columns, columns[i])
		columns = slices.Delete(columns, i, i+1)
	}
	if len(problems) > 0 {
		return adapt.Mismatch(fmt.Sprintf("target table %s has %s", b.Name, strings.Join(problems, ", and ")),
			fmt.Sprintf("ALTER TABLE %s %s;", b.Name, strings.Join(fixes, ", ")))
	}
	b.own = slices.DeleteFunc(columns, func(c pgdb.Column) bool { return c.Generated })
	return nil
}
