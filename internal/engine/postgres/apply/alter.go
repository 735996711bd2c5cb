package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// An alterer makes one table as an outline has it. It reads the catalog before each of its steps, so
// that what is there already stays, and what the user has made differently is left alone.
type alterer struct {
	*Target
	*change.Difference
	stale bool
	table relation
	draft *draft
	// columns and indexes are the table's, as the step found them.
	columns []pgdb.Column
	indexes []heldIndex
	// statements are the step's. lifted are the foreign keys that went with an index, and may come back.
	statements, lifted []change.Statement
}

func (t *Target) AlterTable(ctx context.Context, d *change.Difference, stale bool) (err error) {
	defer t.ForgetCatalog()
	a := &alterer{Target: t, Difference: d, stale: stale}
	if a.table, err = t.findRelation(ctx, d.After.Name); err != nil {
		return fmt.Errorf("target table %s: %w", d.After.Name, err)
	}
	if err := t.readyForDDL(ctx, d.After.Name); err != nil {
		return err
	}
	// Another group may be making the same change. Readers do not wait for this lock.
	lock := "LOCK TABLE " + a.table.only() + " IN SHARE ROW EXCLUSIVE MODE"
	if err := t.run(ctx, lock); err != nil {
		return t.adviseDDL(lock, err)
	}
	if a.draft, err = t.newDraft(ctx, d.After); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{a.removeRows, a.dropForeignKeys, a.dropAndRenameColumns, a.dropIndexes, a.defineColumns, a.addIndexes, a.addForeignKeys} {
		if err := a.take(ctx, step); err != nil {
			return err
		}
	}
	for _, warning := range a.draft.warnings {
		t.log.Warn(event.Schema, "%s", warning)
	}
	return nil
}

func (a *alterer) take(ctx context.Context, step func(context.Context) error) error {
	if a.columns == nil {
		columns, err := pgdb.Columns(ctx, a.conn, a.table.OID)
		if a.columns = columns[a.table.OID]; err == nil {
			a.indexes, err = a.readHeldIndexes(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := step(ctx); err != nil || len(a.statements) == 0 {
		return err
	}
	statements := a.statements
	a.statements, a.columns = nil, nil
	return a.runDDL(ctx, a.stale, a.After.Name, statements)
}

// alter adds a statement to the step's.
func (a *alterer) alter(format string, args ...any) {
	a.statements = append(a.statements, statement("ALTER TABLE %s %s", pgdb.Qualified(a.After.Name), fmt.Sprintf(format, args...)))
}

func (a *alterer) column(name string) *pgdb.Column {
	if i := slices.IndexFunc(a.columns, func(c pgdb.Column) bool { return c.Name == name }); i >= 0 {
		return &a.columns[i]
	}
	return nil
}

// removeRows deletes those of a partition that the source has dropped.
func (a *alterer) removeRows(ctx context.Context) error {
	for _, bounds := range a.Removed {
		condition, err := a.within(bounds)
		if err != nil {
			return fmt.Errorf("find the rows of a removed partition by column %s: %w; reload the table", bounds.Column, err)
		}
		sql := "DELETE FROM " + a.table.only() + " WHERE " + condition
		if err := a.quietly(ctx, a.After.Name, func(relation) error { return a.run(ctx, sql) }); err != nil {
			return a.adviseDDL(sql, err)
		}
		a.log.Info(event.DDL, "%s", sql)
	}
	return nil
}

func (a *alterer) within(b change.Bounds) (condition string, err error) {
	bounded := a.After.Column(b.Column)
	if bounded == nil {
		return "", fmt.Errorf("table %s has no such column", a.After.Name)
	}
	value := func(text string) string {
		sql, failure := literal(bounded.Column, text)
		if failure != nil {
			err = failure
		}
		return sql
	}
	column := pgdb.Ident(a.FormerName(b.Column))
	var terms, list []string
	for _, text := range b.In {
		list = append(list, value(text))
	}
	if b.From != nil {
		terms = append(terms, column+" >= "+value(*b.From))
	}
	if b.Below != nil {
		terms = append(terms, column+" < "+value(*b.Below))
	}
	switch {
	case len(list) > 0:
		condition = column + " IN (" + strings.Join(list, ", ") + ")"
	case len(terms) > 0:
		condition = strings.Join(terms, " AND ")
	case b.Null:
		return column + " IS NULL", nil
	default:
		condition = column + " IS NOT NULL"
	}
	if b.Null {
		condition += " OR " + column + " IS NULL"
	}
	return condition, err
}

func (a *alterer) dropAndRenameColumns(ctx context.Context) error {
	renames, made := map[string]string{}, map[string]bool{}
	for _, c := range a.ChangedColumns {
		if a.column(c.From.Name) == nil && a.column(c.To.Name) != nil {
			made[c.To.Name] = true
		} else if c.From.Name != c.To.Name {
			renames[c.From.Name] = c.To.Name
		}
	}
	for _, c := range a.DroppedColumns {
		if held := a.column(c.Name); held != nil && !made[c.Name] {
			keys, err := a.findForeignKeys(ctx, "confrelid = $1 AND $2 = ANY (confkey)", a.table.OID, held.Number)
			if err != nil {
				return err
			}
			for _, k := range keys {
				a.statements = append(a.statements, change.Statement{SQL: k.dropping()})
			}
			a.alter("DROP COLUMN %s", pgdb.Ident(c.Name))
		}
	}
	for len(renames) > 0 {
		names := slices.Sorted(maps.Keys(renames))
		from, to := names[0], inPassing // if each waits for another's name
		if i := slices.IndexFunc(names, func(name string) bool { return renames[renames[name]] == "" }); i >= 0 {
			from, to = names[i], renames[names[i]]
		} else {
			renames[to] = renames[from]
		}
		delete(renames, from)
		a.alter("RENAME COLUMN %s TO %s", pgdb.Ident(from), pgdb.Ident(to))
	}
	return nil
}
