package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

func (t *Target) CreateTable(ctx context.Context, o change.Outline) error {
	defer t.ForgetCatalog()
	if err := checkLength(o.Name); err != nil {
		return err
	}
	if missing, err := t.reserve(ctx, o.Name); !missing {
		return err
	}
	d, err := t.draft(ctx, o)
	if err != nil {
		return err
	}
	for _, warning := range d.warnings {
		t.log.Warn(event.Schema, "%s", warning)
	}
	return t.adviseSchema(t.build(ctx, &d.Blueprint, o.Shared))
}

// A draft is an outline in PostgreSQL's language.
type draft struct {
	change.Blueprint
	warnings []string
	hasICU   bool
	// native says that the source's types are PostgreSQL's.
	native bool
	// sequences are the names that a new one must not have.
	sequences []string
}

func (d *draft) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

func checkColumnNames(o change.Outline) error {
	for _, c := range o.Columns {
		if len(c.Name) > longestName {
			return fmt.Errorf("the name of column %.200s is longer than PostgreSQL's %d bytes. Rename it on the source, or leave the table out", c.Name, longestName)
		}
	}
	return nil
}

// newDraft has no statements yet.
func (t *Target) newDraft(ctx context.Context, o change.Outline) (d *draft, err error) {
	if err := checkColumnNames(o); err != nil {
		return nil, err
	}
	d = &draft{Blueprint: change.Blueprint{Engine: pgdb.Engine, Table: o.Name, Needs: []change.Object{schemaObject(o.Name.Schema)}}, native: !t.foreign()}
	d.Needs = append(d.Needs, typeNeeds(o.Needs)...)
	d.hasICU, err = pgdb.Value[bool](ctx, t.conn, `SELECT to_regcollation('"und-x-icu"') IS NOT NULL`)
	if err == nil && slices.ContainsFunc(o.Columns, func(c change.OutlineColumn) bool { return c.NextValue != "" && !canBeIdentity(c) }) {
		d.sequences, err = pgdb.Value[[]string](ctx, t.conn,
			`SELECT ARRAY(SELECT relname::text FROM pg_class WHERE relkind = 'S' AND relnamespace = to_regnamespace($1))`, pgdb.Ident(o.Name.Schema))
	}
	return d, err
}

func (t *Target) draft(ctx context.Context, o change.Outline) (*draft, error) {
	d, err := t.newDraft(ctx, o)
	if err != nil {
		return nil, err
	}
	definitions := make([]string, len(o.Columns))
	for i, c := range o.Columns {
		if definitions[i] = pgdb.Ident(c.Name) + " " + d.columnType(o, c); c.NotNull {
			definitions[i] += " NOT NULL"
		}
		definitions[i] += d.defaultClause(c)
		d.BeforeRows = append(d.BeforeRows, d.number(c)...)
	}
	d.BeforeRows = slices.Insert(d.BeforeRows, 0, statement("CREATE TABLE %s (%s)", pgdb.Qualified(o.Name), strings.Join(definitions, ", ")))
	if len(o.PrimaryKey) > 0 {
		d.AfterRows = append(d.AfterRows, primaryKeyStatement(o))
	}
	for _, index := range o.Indexes {
		d.AfterRows = append(d.AfterRows, indexStatement(o.Name, index))
	}
	for _, k := range o.ForeignKeys {
		d.AfterLoad = append(d.AfterLoad, foreignKeyStatement(o.Name, k))
	}
	return d, nil
}

func primaryKeyStatement(o change.Outline) change.Statement {
	return statement("ALTER TABLE %s ADD PRIMARY KEY (%s)", pgdb.Qualified(o.Name), idents(o.PrimaryKey))
}

// indexStatement gives no name, so the server finds one that the schema does not have.
func indexStatement(table change.TableName, index change.Index) change.Statement {
	if index.Unique {
		return statement("ALTER TABLE %s ADD UNIQUE (%s)", pgdb.Qualified(table), idents(index.Columns))
	}
	return change.Statement{SQL: "CREATE INDEX ON " + pgdb.Qualified(table) + " (" + idents(index.Columns) + ")", Optional: fmt.Sprintf("index %s on %s", index.Name, table)}
}

func (d *draft) keepsType(c change.Column) bool { return d.native && !c.Neutral && c.Native != "" }

// bareType has no collation.
func (d *draft) bareType(c change.Column) string {
	if d.keepsType(c) {
		return c.Native
	}
	return createdType(c.Type)
}

func (d *draft) columnType(o change.Outline, c change.OutlineColumn) string {
	switch {
	case d.keepsType(c.Column):
		return nativeType(c.Column, o.Needs)
	case o.InKey(c.Name):
		return createdType(c.Type) + d.collate(c.Column)
	}
	return createdType(c.Type)
}

// nativeType is for a column of this engine. Its collation has a schema only among the needs.
func nativeType(c change.Column, needs []change.Object) string {
	if c.Collation == "" {
		return c.Native
	}
	collation := pgdb.Ident(c.Collation)
	for _, need := range needs {
		if name, _ := parseQualified(need.Name); need.Kind == "collation" && name.Name == c.Collation {
			collation = need.Name
		}
	}
	return c.Native + " COLLATE " + collation
}

// typeNeeds returns those of a blueprint's needs that its columns' types may have.
func typeNeeds(needs []change.Object) []change.Object {
	usedBy := func(schema string) func(change.Object) bool {
		return func(o change.Object) bool {
			return o.Kind != "schema" && slices.ContainsFunc(o.Create, func(s change.Statement) bool { return usesSchema(s.SQL, schema) })
		}
	}
	kept := slices.DeleteFunc(slices.Clone(needs), func(o change.Object) bool { return o.Kind == "sequence" })
	return slices.DeleteFunc(slices.Clone(kept), func(o change.Object) bool { return o.Kind == "schema" && !slices.ContainsFunc(kept, usedBy(o.Name)) })
}

// foreignKeyStatement makes the key deferrable, since a log may show a child's change
// before that of its parent.
func foreignKeyStatement(table change.TableName, k change.ForeignKey) change.Statement {
	return change.Statement{
		SQL: fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s) ON UPDATE %s ON DELETE %s DEFERRABLE",
			pgdb.Qualified(table), pgdb.Ident(fitName(k.Name, "")), idents(k.Columns), pgdb.Qualified(k.Parent), idents(k.ParentColumns),
			k.OnUpdate.SQL(), k.OnDelete.SQL()),
		Optional: fmt.Sprintf("foreign key %s on %s", k.Name, table),
	}
}

// addForeignKey allows for a source that keeps orphans beneath its foreign keys.
func (t *Target) addForeignKey(ctx context.Context, s change.Statement) error {
	orphan, err := t.attempt(ctx, []string{foreignKeyViolation}, func() error { return t.execute(ctx, s, false) })
	if orphan == nil || err != nil {
		return err
	}
	t.log.Warn(event.Schema, "Added the %s as NOT VALID, so that it checks only new rows: %v.", cmp.Or(s.Optional, "foreign key"), orphan)
	return t.execute(ctx, change.Statement{SQL: s.SQL + notValid}, false)
}
