package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	codes "modernc.org/sqlite/lib"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/event"
)

// AlterNatively declines, as no source speaks SQLite's language.
func (t *Target) AlterNatively(context.Context, *change.Alteration, *change.Table) (done bool, err error) {
	return false, nil
}

func (t *Target) AlterTable(ctx context.Context, d *change.Difference, stale bool) error {
	r, _, err := t.findRelation(ctx, d.After.Name)
	if err != nil {
		return err
	}
	attempt := func(emptied bool) error {
		a := &alteration{Difference: d, table: r, before: draft{Outline: d.Before}, after: draft{Outline: d.After}}
		err := t.alter(ctx, func(s *script) {
			if a.script = s; emptied {
				s.do(ctx, "DELETE FROM "+r.sql())
			}
			a.carryOut(ctx)
		})
		for _, warning := range a.warnings {
			if err == nil {
				t.log.Warn(event.Schema, "%s", warning)
			}
		}
		return err
	}
	if err = attempt(false); stale && rowsObject(err) {
		err = attempt(true)
	}
	switch {
	case rowsObject(err):
		return fmt.Errorf("the rows of target table %s stand in the way: %w. Mend or delete them, start again, and load the table anew with strait reload", r.name, err)
	case codeOf(err) == codes.SQLITE_ERROR:
		return fmt.Errorf("%w. If an index, a view, a trigger or a constraint of your own is in the way, drop it and start again", err)
	}
	return err
}

// errRows marks a step that only an empty table allows.
var errRows = errors.New("the table is not empty")

func rowsObject(err error) bool {
	_, aboutRow := sqlStates[codeOf(err)]
	return aboutRow || errors.Is(err, errRows)
}

// An alteration is one attempt to carry out a difference. It changes only what that names, as the table may be the user's.
type alteration struct {
	*script
	*change.Difference
	table         *relation // as it was
	before, after draft
	// doomed are the present names of the columns that are to be dropped.
	doomed []string
	// bare are the new columns that have only their type so far.
	bare     []change.OutlineColumn
	fillings []filling
	warnings []string
}

func (a *alteration) carryOut(ctx context.Context) {
	a.check(a.buildIndexes(ctx, "table_name = ?3", a.table.name)) // they wait under the old names
	for _, bounds := range a.Removed {
		a.deleteWithin(ctx, bounds)
	}
	for _, index := range a.DroppedIndexes {
		a.dropIndex(ctx, a.table.name, index)
	}
	a.renameColumns(ctx)
	for _, c := range a.AddedColumns {
		a.addColumn(ctx, c)
	}
	a.redefine(ctx, a.table.name, a.edit, a.fillings...)
	for _, name := range a.doomed { // now that no key has them
		a.alterTable(ctx, "DROP COLUMN "+ident(name))
	}
	for _, index := range a.AddedIndexes {
		a.addIndex(ctx, a.table.name, index)
	}
}

func (a *alteration) alterTable(ctx context.Context, clause string) {
	a.do(ctx, "ALTER TABLE "+a.table.sql()+" "+clause)
}

// unlessEmpty fails with a problem that only existing rows have.
func (a *alteration) unlessEmpty(ctx context.Context, problem error) {
	if holdsRows, err := a.holdsRows(ctx, a.table.name); a.check(err) && holdsRows {
		a.check(fmt.Errorf("%w, and %w", errRows, problem))
	}
}

// renameColumns first moves aside each column whose name another is to have.
func (a *alteration) renameColumns(ctx context.Context) {
	moveAside := func(name string) string {
		if !slices.ContainsFunc(a.After.Columns, func(c change.OutlineColumn) bool { return fold(c.Name) == fold(name) }) {
			return name
		}
		a.alterTable(ctx, "RENAME COLUMN "+ident(name)+" TO "+ident(interim+":"+name))
		return interim + ":" + name
	}
	for _, c := range a.DroppedColumns {
		if _, exists := a.table.column(c.Name); exists {
			a.doomed = append(a.doomed, moveAside(c.Name))
		}
	}
	var renames []string
	for _, c := range a.ChangedColumns {
		_, exists := a.table.column(c.From.Name)
		if _, renamedAlready := a.table.column(c.To.Name); !exists && !renamedAlready {
			a.check(adapt.Mismatch(fmt.Sprintf("target table %s has no column %s", a.table.name, c.From.Name), "add it"))
		}
		if exists && c.From.Name != c.To.Name {
			renames = append(renames, "RENAME COLUMN "+ident(moveAside(c.From.Name))+" TO "+ident(c.To.Name))
		}
	}
	for _, clause := range renames {
		a.alterTable(ctx, clause)
	}
}

// addColumn does without a new table if the default that SQLite shows for existing rows is the right value.
func (a *alteration) addColumn(ctx context.Context, c change.AddedColumn) {
	isNew := !slices.ContainsFunc(a.Before.Columns, func(old change.OutlineColumn) bool { return fold(old.Name) == fold(c.Name) })
	if _, exists := a.table.column(c.Name); exists && isNew {
		a.warnings = append(a.warnings, fmt.Sprintf("Table %s has a column %s already, which is kept as it is, with its values.", a.table.name, c.Name))
		return
	}
	filled := change.Value{State: change.Null}
	if c.Filled != nil {
		if data, err := storedForm(c.Column, *c.Filled); err != nil {
			a.unlessEmpty(ctx, fmt.Errorf("its rows cannot have their value in column %s, as %w", c.Name, err))
		} else {
			filled = change.Value{State: change.Present, Data: data}
		}
	}
	clauses := a.clausesOf(c.OutlineColumn)
	suits := clauses.defaultValue == "" && !c.NotNull
	if filled.State == change.Present { // SQLite may round a float's digits, and takes no expression here
		suits = filled.Data[0] != realClass && clauses.defaultValue == " DEFAULT "+literal(filled.Data) && !strings.HasPrefix(literal(filled.Data), "(")
	}
	if suits {
		a.alterTable(ctx, "ADD COLUMN "+ident(c.Name)+clauses.String())
		return
	}
	a.alterTable(ctx, "ADD COLUMN "+ident(c.Name)+clauses.declared)
	arg, err := argument(filled)
	if a.bare = append(a.bare, c.OutlineColumn); a.check(err) && arg != nil {
		a.fillings = append(a.fillings, filling{c.Name, arg})
	}
}

// clausesOf also keeps the warnings about a column of After.
func (a *alteration) clausesOf(c change.OutlineColumn) columnClauses {
	a.after.warnings = nil
	clauses := a.after.clauses(c)
	for _, warning := range a.after.warnings {
		if !slices.Contains(a.before.warnings, warning) && !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
		}
	}
	return clauses
}

// edit does all that ALTER TABLE cannot. A column that joins or leaves a key may get another collation.
func (a *alteration) edit(d *definition) {
	for _, from := range a.Before.Columns {
		if to := a.After.Column(a.LaterName(from.Name)); to != nil {
			d.column(to.Name).change(a.before.clauses(from), a.clausesOf(*to))
		}
	}
	for _, c := range a.bare {
		clauses := a.clausesOf(c)
		d.column(c.Name).change(columnClauses{declared: clauses.declared}, clauses)
	}
	if a.NewPrimaryKey {
		a.editPrimaryKey(d)
	}
	for _, k := range slices.Concat(a.DroppedForeignKeys, a.AddedForeignKeys) {
		d.remove(func(p phrase) bool { return p.isNamed(k.Name) && (p.kind() == "foreign" || p.kind() == "references") })
	}
	for _, k := range a.AddedForeignKeys {
		d.add(foreignKey(k))
	}
}

// editPrimaryKey leaves a key that is not the source's.
func (a *alteration) editPrimaryKey(d *definition) {
	for _, c := range a.table.columns {
		if c.inPrimaryKey && !slices.ContainsFunc(a.Before.PrimaryKey, func(name string) bool { return fold(name) == fold(c.name) }) {
			a.warnings = append(a.warnings, fmt.Sprintf("Table %s keeps its primary key, which is not the source's.", a.table.name))
			return
		}
	}
	d.remove(func(p phrase) bool { return p.kind() == "primary" })
	if len(a.After.PrimaryKey) > 0 {
		d.add(primaryKey(a.After.PrimaryKey))
	}
}

// change replaces the clauses that differ. The column may be nil.
func (c *columnDefinition) change(from, to columnClauses) {
	if c == nil {
		return
	}
	if from.declared != to.declared {
		c.declared = tokenize(to.declared)
	}
	if from.collate != to.collate {
		c.replace("collate", to.collate)
	}
	if from.notNull != to.notNull {
		c.replace("not", to.notNull)
	}
	if from.defaultValue != to.defaultValue {
		c.replace("default", to.defaultValue)
	}
}
