package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/dialect"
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
}

func (d *draft) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

func idents(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = pgdb.Ident(name)
	}
	return strings.Join(quoted, ", ")
}

func checkColumnNames(o change.Outline) error {
	for _, c := range o.Columns {
		if len(c.Name) > longestName {
			return fmt.Errorf("the name of column %.200s is longer than PostgreSQL's %d bytes. Rename it on the source, or leave the table out", c.Name, longestName)
		}
	}
	return nil
}

func (t *Target) draft(ctx context.Context, o change.Outline) (d *draft, err error) {
	if err := checkColumnNames(o); err != nil {
		return nil, err
	}
	d = &draft{Blueprint: change.Blueprint{Engine: pgdb.Engine, Table: o.Name, Needs: []change.Object{schemaObject(o.Name.Schema)}}}
	if d.hasICU, err = pgdb.Value[bool](ctx, t.conn, `SELECT to_regcollation('"und-x-icu"') IS NOT NULL`); err != nil {
		return nil, err
	}
	d.Needs = append(d.Needs, typeNeeds(o.Needs)...)
	table := pgdb.Qualified(o.Name)
	definitions := make([]string, len(o.Columns))
	for i, c := range o.Columns {
		switch definitions[i] = pgdb.Ident(c.Name) + " "; {
		case !t.foreign() && !c.Neutral && c.Native != "":
			definitions[i] += nativeType(c.Column, o.Needs)
		case identifies(o, c.Name):
			definitions[i] += createdType(c.Type) + d.collate(c.Column)
		default:
			definitions[i] += createdType(c.Type)
		}
		if c.NotNull {
			definitions[i] += " NOT NULL"
		}
		definitions[i] += d.defaultClause(c)
		d.number(c)
	}
	d.BeforeRows = slices.Insert(d.BeforeRows, 0, change.Statement{SQL: "CREATE TABLE " + table + " (" + strings.Join(definitions, ", ") + ")"})
	// Indexes get no names, so the server finds ones that the schema does not have.
	if len(o.PrimaryKey) > 0 {
		d.AfterRows = append(d.AfterRows, change.Statement{SQL: "ALTER TABLE " + table + " ADD PRIMARY KEY (" + idents(o.PrimaryKey) + ")"})
	}
	for _, index := range o.Indexes {
		s := change.Statement{SQL: "CREATE INDEX ON " + table + " (" + idents(index.Columns) + ")", Optional: fmt.Sprintf("index %s on %s", index.Name, o.Name)}
		if index.Unique {
			s = change.Statement{SQL: "ALTER TABLE " + table + " ADD UNIQUE (" + idents(index.Columns) + ")"}
		}
		d.AfterRows = append(d.AfterRows, s)
	}
	for _, k := range o.ForeignKeys {
		d.AfterLoad = append(d.AfterLoad, foreignKeyStatement(o.Name, k))
	}
	return d, nil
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

// identifies reports whether a column is in a key or a foreign key.
func identifies(o change.Outline, column string) bool {
	return slices.Contains(o.PrimaryKey, column) ||
		slices.ContainsFunc(o.Indexes, func(index change.Index) bool { return index.Unique && slices.Contains(index.Columns, column) }) ||
		slices.ContainsFunc(o.ForeignKeys, func(k change.ForeignKey) bool { return slices.Contains(k.Columns, column) })
}

// foreignKeyStatement makes the key deferrable, since a log may show a child's change
// before that of its parent.
func foreignKeyStatement(table change.TableName, k change.ForeignKey) change.Statement {
	const refuse change.Action = "NO ACTION"
	return change.Statement{
		SQL: fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s) ON UPDATE %s ON DELETE %s DEFERRABLE",
			pgdb.Qualified(table), pgdb.Ident(fitName(k.Name, "")), idents(k.Columns), pgdb.Qualified(k.Parent), idents(k.ParentColumns),
			cmp.Or(k.OnUpdate, refuse), cmp.Or(k.OnDelete, refuse)),
		Optional: fmt.Sprintf("foreign key %s on %s", k.Name, table),
	}
}

// addForeignKey allows for a source that keeps orphans beneath its foreign keys.
func (t *Target) addForeignKey(ctx context.Context, s change.Statement) error {
	orphan, err := t.attempt(ctx, []string{foreignKeyViolation}, func() error { return t.run(ctx, s.SQL) })
	if orphan == nil || err != nil {
		return err
	}
	t.log.Warn(event.Schema, "Added the %s as NOT VALID, so that it checks only new rows: %v.", s.Optional, orphan)
	return t.run(ctx, s.SQL+" NOT VALID")
}

var plainTypes = map[change.Kind]string{
	change.Boolean: "boolean", change.Bytes: "bytea", change.Geometry: "bytea", change.Date: "date", change.Duration: "interval", change.UUID: "uuid",
	change.JSON: "json", // jsonb would reorder keys and drop duplicates
}

var timeTypes = map[change.Kind]string{change.Time: "time", change.DateTime: "timestamp", change.Instant: "timestamptz"}

// createdType returns a type that holds every value of another engine's.
func createdType(t change.Type) string {
	// A longer limit says little, and is usually that of a large object.
	const longestVarchar = 16383
	size := t.Size
	switch k := t.Kind; {
	case t.Array:
	case k == change.Integer:
		if t.Unsigned && size > 0 {
			size++
		}
		return [...]string{"numeric", "smallint", "smallint", "integer", "integer", "bigint", "bigint", "bigint", "bigint", "numeric(20)"}[min(size, 9)]
	case k == change.Decimal && t.Precision > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case k == change.Decimal:
		return "numeric"
	case k == change.Float && size == 4:
		return "real"
	case k == change.Float:
		return "double precision"
	case k == change.String && size > 0 && size <= longestVarchar: // char(n) would add padding that the source does not show
		return fmt.Sprintf("varchar(%d)", size)
	case k == change.Bits && t.Fixed:
		return fmt.Sprintf("bit(%d)", size)
	case k == change.Bits:
		return "varbit"
	case timeTypes[k] != "":
		return fmt.Sprintf("%s(%d)", timeTypes[k], t.Scale)
	case plainTypes[k] != "":
		return plainTypes[k]
	}
	return "text"
}

func (d *draft) defaultClause(c change.OutlineColumn) string {
	switch {
	case c.DefaultNow && (c.Type.Kind == change.Date || timeTypes[c.Type.Kind] != ""):
		return " DEFAULT CURRENT_TIMESTAMP"
	case c.DefaultNow:
		d.warn("Left out the default of column %s of %s, which is the present time.", c.Name, d.Table)
	}
	if c.Default == nil {
		return ""
	}
	to, value := change.Column{Native: createdType(c.Type), Type: c.Type}, []byte(*c.Default)
	if to.Type.Kind == change.Geometry {
		to.Type.Kind = change.Bytes
	}
	write, err := dialect.Dialect{}.FromNeutral(c.Type, to)
	if write != nil && err == nil {
		value, err = write(nil, value)
	}
	if err != nil {
		d.warn("Left out the default of column %s of %s, as %v.", c.Name, d.Table, err)
		return ""
	}
	return " DEFAULT " + pgdb.Literal(string(value))
}

// number adds the statements that make a column number new rows.
func (d *draft) number(c change.OutlineColumn) {
	if c.NextValue == "" {
		return
	}
	next, err := strconv.ParseInt(c.NextValue, 10, 64)
	if err != nil {
		d.warn("Left out the numbering of column %s of %s, whose next value is beyond any sequence's.", c.Name, d.Table)
		return
	}
	table, column, start := pgdb.Qualified(d.Table), pgdb.Ident(c.Name), fmt.Sprintf("MINVALUE %d START %d", min(next, 1), next)
	if c.Type.Kind == change.Integer && c.NotNull && !strings.HasPrefix(createdType(c.Type), "numeric") {
		d.BeforeRows = append(d.BeforeRows, change.Statement{
			SQL:      fmt.Sprintf("ALTER TABLE %s ALTER %s ADD GENERATED BY DEFAULT AS IDENTITY (%s)", table, column, start),
			Optional: fmt.Sprintf("numbering of column %s of %s", c.Name, d.Table),
		})
		return
	}
	// Only the three integer types can be identity columns.
	sequence := pgdb.Qualified(change.TableName{Schema: d.Table.Schema, Name: fitName(d.Table.Name+"_"+c.Name, "_seq")})
	d.BeforeRows = append(d.BeforeRows,
		change.Statement{SQL: fmt.Sprintf("CREATE SEQUENCE %s %s OWNED BY %s.%s", sequence, start, table, column)},
		change.Statement{SQL: fmt.Sprintf("ALTER TABLE %s ALTER %s SET DEFAULT nextval(%s)", table, column, pgdb.Literal(sequence))})
}
