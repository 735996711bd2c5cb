package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/neutral"
)

// defineColumns changes and adds columns, which have their new names by now.
func (a *alterer) defineColumns(ctx context.Context) error {
	identities, err := pgdb.Value[[]string](ctx, a.conn, `SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = $1 AND attidentity <> '' AND NOT attisdropped)`, a.table.OID)
	if err != nil {
		return err
	}
	for _, c := range a.After.Columns {
		added := slices.IndexFunc(a.AddedColumns, func(added change.AddedColumn) bool { return added.Name == c.Name })
		changed := slices.IndexFunc(a.ChangedColumns, func(changed change.ColumnChange) bool { return changed.To.Name == c.Name })
		switch held := a.column(c.Name); {
		case added >= 0:
			err = a.addColumn(a.AddedColumns[added], held)
		case held == nil && changed >= 0:
			err = fmt.Errorf("target table %s has no column %s to change. Add it, or leave it out with COLSEXCEPT or COLMAP (USEDEFAULTS)", a.After.Name, c.Name)
		case changed >= 0:
			a.changeColumn(a.ChangedColumns[changed], held, slices.Contains(identities, c.Name))
		case held != nil:
			a.collateKey(c, held)
		}
		if err != nil {
			return err
		}
	}
	for i := 0; i < len(a.draft.Needs) && len(a.statements) > 0 && err == nil; i++ {
		err = a.createObject(ctx, a.draft.Needs[i], a.warnLeftOut)
	}
	if err != nil {
		return err
	}
	a.addLabels()
	return nil
}

// addColumn is given the column if the target has it already.
func (a *alterer) addColumn(c change.AddedColumn, held *pgdb.Column) error {
	if held != nil && a.After.Shared {
		return nil
	}
	name, filling, usual := pgdb.Ident(c.Name), "", a.draft.defaultClause(c.OutlineColumn)
	if c.Filled != nil {
		value, err := literal(c.Column, *c.Filled)
		if err != nil && !a.stale {
			return fmt.Errorf("the target cannot hold the value that existing rows got in column %s, as %w. Give a rule for such values", c.Name, err)
		} else if err == nil {
			filling = " DEFAULT " + value
		}
	} else if a.stale { // any value lets readers keep the rows until the reload
		filling = usual
	}
	notNull := ""
	if c.NotNull {
		notNull = " NOT NULL"
	}
	a.alter("ADD COLUMN %s %s%s%s", name, a.draft.columnType(a.After, c.OutlineColumn), filling, notNull)
	if held != nil && c.NextValue != "" && held.HasDefault {
		return nil
	}
	if filling != usual || held != nil && (usual != "" || held.HasDefault) {
		a.setDefault(c.OutlineColumn, usual)
	}
	if held != nil && c.NotNull && !held.NotNull {
		a.alter("ALTER %s SET NOT NULL", name)
	}
	a.statements = append(a.statements, a.draft.number(c.OutlineColumn)...)
	return nil
}

func (a *alterer) setDefault(c change.OutlineColumn, clause string) {
	if clause == "" {
		a.alter("ALTER %s DROP DEFAULT", pgdb.Ident(c.Name))
	} else {
		a.alter("ALTER %s SET%s", pgdb.Ident(c.Name), clause)
	}
}

func (a *alterer) changeColumn(c change.ColumnChange, held *pgdb.Column, isIdentity bool) {
	name, retypes := pgdb.Ident(c.To.Name), a.needsNewType(c, held)
	// A default is not converted with its column, and an identity column must stay an integer that is NOT NULL.
	refills := c.NewDefault() || retypes && c.To.NextValue == "" || c.To.NextValue != "" && canBeIdentity(c.From) != canBeIdentity(c.To)
	staysIdentity := isIdentity && c.To.NextValue != "" && canBeIdentity(c.To)
	if refills = refills && !staysIdentity; refills && isIdentity {
		a.alter("ALTER %s DROP IDENTITY", name)
	} else if refills && held.HasDefault && (retypes || c.To.Default == nil && !c.To.DefaultNow) {
		a.alter("ALTER %s DROP DEFAULT", name)
	}
	switch {
	case !retypes:
		a.collateKey(c.To, held)
	case c.To.Type.Kind != change.Enum && (change.Widens(c.From.Column, c.To.Column) || !a.stale): // the server refuses a value that does not fit
		a.alter("ALTER %s TYPE %s", name, a.draft.columnType(a.After, c.To))
	default:
		a.alter("ALTER %s TYPE %s USING %[1]s::text::%[3]s", name, a.draft.columnType(a.After, c.To), a.draft.bareType(c.To.Column))
	}
	if c.To.NotNull && !c.From.NotNull && !held.NotNull {
		a.alter("ALTER %s SET NOT NULL", name)
	} else if !c.To.NotNull && c.From.NotNull && held.NotNull {
		a.alter("ALTER %s DROP NOT NULL", name)
	}
	if !refills {
		return
	}
	if clause := a.draft.defaultClause(c.To); clause != "" {
		a.setDefault(c.To, clause)
	}
	a.statements = append(a.statements, a.draft.number(c.To)...)
}

// needsNewType leaves a column that the user has made wide enough already.
func (a *alterer) needsNewType(c change.ColumnChange, held *pgdb.Column) bool {
	trial := draft{hasICU: a.draft.hasICU, native: a.draft.native} // whose needs and warnings do not count
	if c.From.Name = c.To.Name; trial.columnType(a.After, c.To) == trial.columnType(a.After, c.From) {
		return false
	}
	if a.draft.keepsType(c.To.Column) && held.Declared == c.From.Native || a.draft.bareType(c.From.Column) == a.draft.bareType(c.To.Column) {
		return true
	}
	own := held.Describe()
	fitting, err := neutral.Fit(c.To.Column, own)
	return err != nil || fitting.Narrower || own.Type.Array || own.Type.Kind == change.Other || !change.Widens(c.From.Column, c.To.Column)
}

// collateKey makes a column compare as the source's does when it joins a key, and takes that back when it leaves the last.
func (a *alterer) collateKey(c change.OutlineColumn, held *pgdb.Column) {
	joins := a.After.InKey(c.Name)
	if a.draft.keepsType(c.Column) || joins == a.Before.InKey(a.FormerName(c.Name)) || held.Builtin != "text" && held.Builtin != "varchar" {
		return
	}
	if !joins && strings.HasPrefix(held.Collation, collationPrefix+"_") {
		a.alter("ALTER %s TYPE %s", pgdb.Ident(c.Name), held.Declared)
	} else if joins && held.Collation == "" {
		if collation := a.draft.collate(c.Column); collation != "" {
			a.alter("ALTER %s TYPE %s%s", pgdb.Ident(c.Name), held.Declared, collation)
		}
	}
}

// addLabels gives an enum that the target has those of the source's labels that it lacks, each after the same one.
func (a *alterer) addLabels() {
	var added []change.Statement
	for _, c := range a.ChangedColumns {
		held := a.column(c.To.Name)
		if held == nil || !held.Enum || held.Array || c.To.Type.Kind != change.Enum || a.needsNewType(c, held) {
			continue
		}
		for i, label := range c.To.Labels {
			place := ""
			if i > 0 {
				place = " AFTER " + pgdb.Literal(c.To.Labels[i-1])
			} else if len(held.Labels) > 0 {
				place = " BEFORE " + pgdb.Literal(held.Labels[0])
			}
			if !slices.Contains(held.Labels, label) {
				added = append(added, statement("ALTER TYPE %s ADD VALUE IF NOT EXISTS %s%s", held.Plain, pgdb.Literal(label), place))
			}
		}
	}
	a.statements = append(added, a.statements...)
}
