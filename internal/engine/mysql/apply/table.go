package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/replicat"
)

// A table is a source table bound to the relation that takes its rows.
type table struct {
	*relation
	source  *change.Table
	columns []*column // in the order of the source's
	own     []*column // the target's other columns, generated ones aside
	// locating are the columns that find a row: the key, or else all.
	locating []int
	// hint names the index that finds rows by the key. Left to itself, the server may scan a
	// small table, and then waits for rows that other workers have locked.
	hint string
	// keyIsUnique says that the target cannot have two rows with one key.
	keyIsUnique bool
	// otherUnique says that rows with different keys can be in each other's way.
	otherUnique bool
	// enums are the columns that can have the error value.
	enums  []int
	traits replicat.Traits
}

func (t *Target) ForgetCatalog() {
	t.grants = nil
	clear(t.relations)
	clear(t.tables)
}

func (t *Target) Traits(ctx context.Context, source *change.Table) (replicat.Traits, error) {
	b, err := t.bound(ctx, source)
	if err != nil {
		return replicat.Traits{}, err
	}
	return b.traits, nil
}

func (t *Target) Columns(ctx context.Context, source *change.Table) ([]change.Column, error) {
	r, err := t.relationFor(ctx, source)
	if err != nil {
		return nil, err
	}
	return r.columnsShownTo(source)
}

func (r *relation) columnsShownTo(source *change.Table) ([]change.Column, error) {
	matched, _, err := r.match(source)
	columns := make([]change.Column, len(matched))
	for i, c := range matched {
		columns[i] = ownColumn(c).shownTo(source.Columns[i])
	}
	return columns, err
}

func (t *Target) bound(ctx context.Context, source *change.Table) (*table, error) {
	if b := t.tables[source]; b != nil {
		return b, nil
	}
	r, err := t.relationFor(ctx, source)
	if err == nil {
		err = t.checkWritable(r)
	}
	if err != nil {
		return nil, err
	}
	b, err := t.bind(r, source)
	if err == nil {
		t.tables[source] = b
	}
	return b, err
}

func (t *Target) bind(r *relation, source *change.Table) (*table, error) {
	matched, others, err := r.match(source)
	if err != nil {
		return nil, err
	}
	b := &table{relation: r, source: source, locating: source.Key}
	for i, to := range matched {
		c, err := t.bindColumn(source.Columns[i], to)
		if err != nil {
			return nil, adapt.Mismatch(fmt.Sprintf("column %s of target table %s cannot take the source's values: %v", to.Name, r.Name, err), "give it another type")
		}
		if b.columns = append(b.columns, c); c.Type.Kind == change.Enum {
			b.enums = append(b.enums, i)
		}
		if len(source.Key) == 0 {
			b.locating = append(b.locating, i)
		}
	}
	for _, c := range others {
		b.own = append(b.own, ownColumn(c))
	}
	if b.findIndexes(); t.options.FireTriggers { // a trigger may read or write any table
		b.traits.Unit = "triggers"
	}
	return b, nil
}

// match returns the column for each of a source's, and the plain ones that are left.
func (r *relation) match(source *change.Table) (matched, others []mydb.Column, err error) {
	var problems, fixes []string
	others = slices.Clone(r.columns)
	for _, want := range source.Columns {
		i := indexOfColumn(others, want.Name)
		if i < 0 {
			problems, fixes = append(problems, "no column "+want.Name), append(fixes, "add "+want.Name+", which is "+want.Native+" on the source")
			continue
		}
		if others[i].Generated {
			problems, fixes = append(problems, "a generated column "+want.Name+" where the source's is plain"), append(fixes, "make "+want.Name+" a plain column")
		}
		matched = append(matched, others[i])
		others = slices.Delete(others, i, i+1)
	}
	if len(problems) > 0 {
		return nil, nil, adapt.Mismatch(fmt.Sprintf("target table %s has %s", r.Name, strings.Join(problems, ", and ")), "with ALTER TABLE, "+strings.Join(fixes, "; "))
	}
	return matched, slices.DeleteFunc(others, func(c mydb.Column) bool { return c.Generated }), nil
}

// indexOfColumn ignores case, as the server does.
func indexOfColumn(columns []mydb.Column, name string) int {
	return slices.IndexFunc(columns, func(c mydb.Column) bool { return strings.EqualFold(c.Name, name) })
}

func allAmong(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func (r *relation) allowsNull(name string) bool {
	return !r.columns[indexOfColumn(r.columns, name)].NotNull
}

// findIndexes works out how rows are found, and which can be in each other's way.
func (b *table) findIndexes() {
	var key []string
	oneSpelling := true
	for _, i := range b.locating {
		key, oneSpelling = append(key, b.columns[i].Name), oneSpelling && b.columns[i].oneSpelling()
	}
	keyed, indexed := len(b.source.Key) > 0, false
	for _, index := range b.indexes {
		columns := index.Columns()
		unique := keyed && index.Unique && allAmong(columns, key)
		if index.Unique && (!unique || !index.Whole() || len(columns) != len(key)) {
			b.otherUnique = true
		}
		if index.Method == "BTREE" && slices.Contains(key, columns[0]) && !b.hidden[index.Name] {
			serves := unique || keyed && allAmong(key, columns[:min(len(key), len(columns))])
			if indexed = indexed || serves || !keyed; serves && (b.hint == "" || unique && !b.keyIsUnique) {
				b.hint = " FORCE INDEX (" + mydb.Ident(index.Name) + ")"
			}
		}
		b.keyIsUnique = b.keyIsUnique || unique && !slices.ContainsFunc(columns, b.allowsNull)
	}
	b.traits = replicat.Traits{Unit: b.quoted, Dependence: replicat.OnChanges, Scans: !indexed, Terse: true}
	switch {
	case len(b.triggers) > 0 || b.blind:
		b.traits.KeepOrder, b.traits.Dependence = true, replicat.OnUnit
	case keyed && indexed && oneSpelling && !b.otherUnique:
		b.traits.Dependence = replicat.OnKey
	}
	// A delete and an insert would lose the values that only the target has.
	b.traits.KeepRows = len(b.own) > 0
}
