package apply

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// A table made from an outline has other names for its indexes than the source, so they are found by their columns.

// A heldIndex is one that an outline could express.
type heldIndex struct {
	OID pgdb.OID
	// Name is the index's own, and Relation and Constraint are SQL. The last may be empty.
	Name, Relation, Constraint string
	Columns                    []string
	Unique, Primary            bool
}

func (a *alterer) readHeldIndexes(ctx context.Context) ([]heldIndex, error) {
	return pgdb.Rows[heldIndex](ctx, a.conn, `
		SELECT indexrelid, relname::text, indexrelid::regclass::text,
			coalesce((SELECT quote_ident(conname) FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u')), ''),
			ARRAY(SELECT (SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[n]) FROM generate_series(0, indnkeyatts - 1) n ORDER BY n),
			indisunique, indisprimary
		FROM pg_index JOIN pg_class c ON c.oid = indexrelid
		WHERE indrelid = $1 AND indexprs IS NULL AND indpred IS NULL AND NOT indisexclusion AND indisvalid ORDER BY 1 DESC`, a.table.OID)
}

func (a *alterer) primaryKey() (key heldIndex) {
	if i := slices.IndexFunc(a.indexes, func(index heldIndex) bool { return index.Primary }); i >= 0 {
		key = a.indexes[i]
	}
	return key
}

// alike returns the target's indexes that are like one, and how many of them After has.
func (a *alterer) alike(columns []string, unique bool) (held []heldIndex, wanted int) {
	for _, index := range a.indexes {
		if !index.Primary && index.Unique == unique && slices.Equal(index.Columns, columns) {
			held = append(held, index)
		}
	}
	for _, index := range a.After.Indexes {
		if index.Unique == unique && slices.Equal(index.Columns, columns) {
			wanted++
		}
	}
	return held, wanted
}

func (a *alterer) laterNames(names []string) (later []string) {
	for _, name := range names {
		later = append(later, a.LaterName(name))
	}
	return later
}

func (a *alterer) dropIndexes(ctx context.Context) error {
	var dropped []heldIndex
	if key := a.primaryKey(); a.NewPrimaryKey && key.Primary && slices.Equal(key.Columns, a.laterNames(a.Before.PrimaryKey)) {
		dropped = append(dropped, key)
	}
	for _, index := range a.DroppedIndexes {
		if held, wanted := a.alike(a.laterNames(index.Columns), index.Unique); len(held) > wanted {
			gone := held[max(0, slices.IndexFunc(held, func(h heldIndex) bool { return h.Name == index.Name }))]
			dropped, a.indexes = append(dropped, gone), slices.DeleteFunc(a.indexes, func(h heldIndex) bool { return h.OID == gone.OID })
		}
	}
	for _, index := range dropped {
		keys, err := a.findForeignKeys(ctx, "conindid = $1", index.OID)
		if err != nil {
			return err
		}
		for _, k := range keys {
			a.statements = append(a.statements, change.Statement{SQL: k.dropping()})
			a.lifted = append(a.lifted, change.Statement{SQL: k.adding(), Optional: fmt.Sprintf("foreign key %s on %s", k.Name, k.Table)})
		}
		if index.Constraint != "" {
			a.alter("DROP CONSTRAINT %s", index.Constraint)
		} else {
			a.statements = append(a.statements, statement("DROP INDEX %s", index.Relation))
		}
	}
	return nil
}

func (a *alterer) addIndexes(context.Context) error {
	switch key := a.primaryKey(); {
	case !a.NewPrimaryKey || len(a.After.PrimaryKey) == 0 || slices.Equal(key.Columns, a.After.PrimaryKey):
	case !key.Primary:
		a.statements = append(a.statements, primaryKeyStatement(a.After))
	default:
		a.log.Warn(event.DDL, "Target table %s keeps a primary key of its own, and gets only an index on the source's new one.", a.After.Name)
		a.statements = append(a.statements, indexStatement(a.After.Name, change.Index{Name: "PRIMARY", Columns: a.After.PrimaryKey}))
	}
	for _, index := range a.AddedIndexes {
		if held, wanted := a.alike(index.Columns, index.Unique); len(held) < wanted {
			a.statements = append(a.statements, indexStatement(a.After.Name, index))
			a.indexes = append(a.indexes, heldIndex{Columns: index.Columns, Unique: index.Unique})
		}
	}
	return nil
}

// foreignKeysLike returns the names of the table's keys that tie the same columns to the same parent, those that wait included.
func (a *alterer) foreignKeysLike(ctx context.Context, like change.ForeignKey) (names []string, err error) {
	held, err := a.findForeignKeys(ctx, "conrelid = $1", a.table.OID)
	if err != nil {
		return nil, err
	}
	keys, err := a.waitingKeys(ctx)
	for _, k := range held {
		parsed, _ := parseKey(k.adding())
		keys = append(keys, parsed)
	}
	for _, k := range keys {
		if k.table == a.After.Name && k.parent == like.Parent && slices.Equal(namesIn(k.columns), like.Columns) {
			names = append(names, k.name)
		}
	}
	return names, err
}

func tiesAlike(keys []change.ForeignKey, like change.ForeignKey) (count int) {
	for _, k := range keys {
		if k.Parent == like.Parent && slices.Equal(k.Columns, like.Columns) {
			count++
		}
	}
	return count
}

func (a *alterer) dropForeignKeys(ctx context.Context) error {
	for _, k := range a.DroppedForeignKeys {
		names, err := a.foreignKeysLike(ctx, k)
		if err != nil {
			return err
		}
		if slices.Contains(names, fitName(k.Name, "")) {
			a.alter("DROP CONSTRAINT %s", pgdb.Ident(fitName(k.Name, "")))
		} else if len(names) >= tiesAlike(a.Before.ForeignKeys, k) {
			a.alter("DROP CONSTRAINT %s", pgdb.Ident(names[0]))
		}
	}
	return nil
}

func (a *alterer) addForeignKeys(ctx context.Context) error {
	a.statements = a.lifted
	for _, k := range a.AddedForeignKeys {
		names, err := a.foreignKeysLike(ctx, k)
		if err != nil {
			return err
		}
		if len(names) < tiesAlike(a.After.ForeignKeys, k) && !slices.Contains(names, fitName(k.Name, "")) {
			a.statements = append(a.statements, foreignKeyStatement(a.After.Name, k))
		}
	}
	return nil
}
