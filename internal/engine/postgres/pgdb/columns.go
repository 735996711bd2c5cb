package pgdb

import (
	"context"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
)

// A Column is a table's column as the catalog has it.
type Column struct {
	Table      OID
	Number     int16
	Name       string
	TypeOID    OID
	Modifier   int32
	Declared   string // the type as the table declares it
	NotNull    bool   `json:",omitempty"`
	Generated  bool   `json:",omitempty"`
	AlwaysID   bool   `json:",omitempty"` // GENERATED ALWAYS AS IDENTITY
	HasDefault bool   `json:",omitempty"`
	// Plain is the type without domains or a length. A cast to the declared type
	// would cut long values silently; assigning a Plain value checks them.
	Plain string
	// Builtin is the name of Plain, or of its elements, if PostgreSQL defines it.
	Builtin       string
	PlainModifier int32
	Array, Enum   bool `json:",omitempty"`
	// Operators is the schema of the type's comparison operators.
	Operators string
	// Base is the declared type without domains.
	Base   string
	Labels []string `json:",omitempty"`
	// Collation is empty for the type's own. Locale is set only for one that is not
	// deterministic, and so takes some different texts as equal.
	Collation, Locale string `json:",omitempty"`
}

// NeverNull is the SQL condition that a column of pg_attribute holds no NULL. From
// version 18, attnotnull is also set by a constraint that is NOT VALID.
const NeverNull = `(attnotnull AND NOT EXISTS (SELECT FROM pg_constraint
	WHERE conrelid = attrelid AND contype = 'n' AND NOT convalidated AND conkey[1] = attnum))`

// ColumnsSQL reads the Columns of the tables $1, under the names of their fields.
const ColumnsSQL = `
	SELECT a.attrelid::int8 AS table, a.attnum AS number, a.attname AS name, a.atttypid::int8 AS typeoid, a.atttypmod AS modifier,
		format_type(a.atttypid, a.atttypmod) AS declared,
		` + NeverNull + ` AS notnull, a.attgenerated <> '' AS generated, a.attidentity = 'a' AS alwaysid, a.atthasdef OR a.attidentity <> '' AS hasdefault,
		format_type(t.oid, -1) AS plain, CASE e.typnamespace WHEN 'pg_catalog'::regnamespace THEN e.typname ELSE '' END AS builtin,
		plain.modifier AS plainmodifier, e.oid <> t.oid AS array, e.typtype = 'e' AS enum,
		coalesce((SELECT min(oprnamespace::regnamespace::text) FROM pg_operator
			WHERE oprname = '=' AND oprleft = t.oid AND oprright = t.oid AND oprnamespace = t.typnamespace), 'pg_catalog') AS operators,
		format_type(t.oid, plain.modifier) AS base,
		CASE t.typtype WHEN 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS labels,
		coalesce((SELECT collname::text FROM pg_collation WHERE oid = a.attcollation AND oid <> t.typcollation), '') AS collation,
		-- Each version keeps the locale in another column.
		coalesce((SELECT coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate') FROM pg_collation c, to_jsonb(c) j
			WHERE c.oid = a.attcollation AND NOT collisdeterministic), '') AS locale
	FROM pg_attribute a
	CROSS JOIN LATERAL (
		WITH RECURSIVE chain(type, modifier, depth) AS (
			SELECT a.atttypid, a.atttypmod, 0
			UNION ALL
			SELECT typbasetype, greatest(modifier, typtypmod), depth + 1 FROM chain JOIN pg_type ON oid = type AND typtype = 'd')
		SELECT type, modifier FROM chain ORDER BY depth DESC LIMIT 1) plain
	JOIN pg_type t ON t.oid = plain.type
	JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typelem <> 0 THEN t.typelem ELSE t.oid END
	WHERE a.attrelid = ANY($1) AND a.attnum > 0 AND NOT a.attisdropped
	ORDER BY a.attrelid, a.attnum`

// Columns returns the tables' columns, in order.
func Columns(ctx context.Context, conn *pgx.Conn, tables ...OID) (map[OID][]Column, error) {
	columns, err := Rows[Column](ctx, conn, ColumnsSQL, tables)
	byTable := map[OID][]Column{}
	for _, c := range columns {
		byTable[c.Table] = append(byTable[c.Table], c)
	}
	return byTable, err
}

var neutralTypes = map[string]change.Type{
	"bool": {Kind: change.Boolean},
	"int2": {Kind: change.Integer, Size: 2}, "int4": {Kind: change.Integer, Size: 4}, "int8": {Kind: change.Integer, Size: 8},
	"float4": {Kind: change.Float, Size: 4}, "float8": {Kind: change.Float, Size: 8},
	"numeric": {Kind: change.Decimal},
	"text":    {Kind: change.String}, "varchar": {Kind: change.String}, "bpchar": {Kind: change.String},
	"bytea": {Kind: change.Bytes},
	"bit":   {Kind: change.Bits}, "varbit": {Kind: change.Bits},
	"date": {Kind: change.Date}, "time": {Kind: change.Time, Scale: 6},
	"timestamp": {Kind: change.DateTime, Scale: 6}, "timestamptz": {Kind: change.Instant, Scale: 6},
	"interval": {Kind: change.Interval, Scale: 6},
	"uuid":     {Kind: change.UUID},
	"json":     {Kind: change.JSON}, "jsonb": {Kind: change.JSON},
}

// Neutral returns the column's type in every engine's terms.
func (c Column) Neutral() change.Type {
	const header = 4 // VARHDRSZ, which lengths and precisions are stored above
	t, known := neutralTypes[c.Builtin]
	switch modifier := int(c.PlainModifier); {
	case c.Enum:
		t.Kind = change.Enum
	case c.caseless():
		t.Kind = change.String
	case !known:
		t.Kind = change.Other
	case modifier < 0:
	case t.Kind == change.String:
		t.Size, t.Fixed = modifier-header, c.Builtin == "bpchar"
	case t.Kind == change.Bits:
		t.Size, t.Fixed = modifier, c.Builtin == "bit"
	case t.Kind == change.Interval:
		// The high half says which fields it keeps, and the low half how many digits.
		const seconds = 1 << 12
		if t.Scale = min(modifier&0xffff, t.Scale); modifier>>16&seconds == 0 {
			t = change.Type{Kind: change.Other}
		}
	case t.Kind == change.Decimal:
		// The scale is 11 bits, with a sign.
		t.Precision, t.Scale = (modifier-header)>>16, (modifier-header)&0x7ff^0x400-0x400
	case t.Scale > 0:
		t.Scale = modifier
	}
	t.Array = c.Array
	return t
}

func (c Column) caseless() bool { return strings.HasSuffix(c.Plain, ".citext") }

// These find an ICU locale's settings, in either of its syntaxes.
var (
	primaryStrength   = regexp.MustCompile(`(?i)-ks-level1|colStrength=primary`)
	secondaryStrength = regexp.MustCompile(`(?i)-ks-level2|colStrength=secondary`)
	caseLevel         = regexp.MustCompile(`(?i)-kc(-true|-\w\w(-|$)|$)|colCaseLevel=yes`)
)

// Describe returns the column in every engine's terms.
func (c Column) Describe() change.Column {
	d := change.Column{Name: c.Name, Native: c.Declared, Type: c.Neutral(), NotNull: c.NotNull, Collation: c.Collation, Labels: c.Labels}
	d.Equality = change.Equality{Case: c.caseless(), TrailingSpaces: c.Builtin == "bpchar"}
	if c.Locale != "" {
		d.Equality.Accents = primaryStrength.MatchString(c.Locale)
		d.Equality.Case = (d.Equality.Accents || secondaryStrength.MatchString(c.Locale)) && !caseLevel.MatchString(c.Locale)
	}
	return d
}
