package sqlite

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/neutral"
)

// A draft is an outline in SQLite's language. Keys and foreign keys cannot be added later.
type draft struct {
	change.Outline
	create   string
	warnings []string
}

func (d *draft) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

func newDraft(o change.Outline) *draft {
	d := &draft{Outline: o}
	var parts []string
	for _, c := range o.Columns {
		parts = append(parts, ident(c.Name)+d.clauses(c).String())
	}
	if len(o.PrimaryKey) > 0 {
		parts = append(parts, primaryKey(o.PrimaryKey))
	}
	for _, k := range o.ForeignKeys {
		parts = append(parts, foreignKey(k))
	}
	d.create = "CREATE TABLE " + ident(nameInFile(o.Name)) + " (\n  " + strings.Join(parts, ",\n  ") + "\n)"
	return d
}

func primaryKey(columns []string) string { return "PRIMARY KEY (" + idents(columns) + ")" }

func foreignKey(k change.ForeignKey) string {
	return fmt.Sprintf("CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s) ON UPDATE %s ON DELETE %s",
		ident(k.Name), idents(k.Columns), ident(nameInFile(k.Parent)), idents(k.ParentColumns), k.OnUpdate.SQL(), k.OnDelete.SQL())
}

// columnClauses follow a column's name. Each is empty, or begins with a space.
type columnClauses struct{ declared, collate, notNull, defaultValue string }

func (c columnClauses) String() string { return c.declared + c.collate + c.notNull + c.defaultValue }

func (d *draft) clauses(c change.OutlineColumn) columnClauses {
	definition := columnClauses{declared: " " + createdType(c.Type), collate: d.collate(c.Column)}
	if c.NotNull {
		definition.notNull = " NOT NULL"
	}
	// SQLite numbers a key of one INTEGER column by itself, and nothing else.
	if c.NextValue != "" && (naturalType(c.Type) != asInteger || !slices.Equal(d.PrimaryKey, []string{c.Name})) {
		d.warn("Left out the numbering of column %s of %s, as it is not the table's INTEGER PRIMARY KEY.", c.Name, d.Name)
	}
	if c.Default == nil && !c.DefaultNow {
		return definition
	}
	value, err := defaultValue(c)
	if err != nil {
		d.warn("Left out the default of column %s of %s, as %v.", c.Name, d.Name, err)
		return definition
	}
	definition.defaultValue = " DEFAULT " + value
	return definition
}

// pairsASCII matches the collations that, if they overlook case, take each ASCII letter for its capital
// wherever it stands. A language's may not: Turkish tells I from i, and Czech cH from ch.
var pairsASCII = regexp.MustCompile(`^$|^(utf|ucs|latin1|ascii)[a-z0-9]*_(general|unicode|unicode_520|0900|uca1400)(_nopad)?(_a[is])?_ci$|^latin1_swedish`)

// collate makes a key or a foreign key overlook as much as the source's does, or less.
func (d *draft) collate(c change.Column) (clause string) {
	refers := func(k change.ForeignKey) bool { return slices.Contains(k.Columns, c.Name) }
	if !d.InKey(c.Name) || c.Type.Kind != change.String || c.Type.Array {
		return ""
	}
	left := c.Equality
	switch {
	case left.Case && pairsASCII.MatchString(c.Collation):
		clause = " COLLATE NOCASE" // which leaves the case of other letters
	case left.TrailingSpaces:
		clause, left.TrailingSpaces = " COLLATE RTRIM", false
	}
	if left != (change.Equality{}) && slices.ContainsFunc(d.ForeignKeys, refers) {
		d.warn("Column %s of %s will tell apart some spellings that the source takes for one, as SQLite overlooks only the case of ASCII letters or only trailing spaces. "+
			"A cascade that the source does not log will miss rows that differ from their parent in any other way.", c.Name, d.Name)
	}
	return clause
}

var presentTimes = map[change.Kind]string{
	change.Date: "CURRENT_DATE", change.Time: "CURRENT_TIME", change.DateTime: "CURRENT_TIMESTAMP", change.Instant: "CURRENT_TIMESTAMP",
}

func defaultValue(c change.OutlineColumn) (string, error) {
	if c.DefaultNow {
		if now := presentTimes[c.Type.Kind]; now != "" {
			return now, nil
		}
		return "", errors.New("it is the present time, and the column is not one of times")
	}
	value, err := storedForm(c.Column, *c.Default)
	if err != nil {
		return "", err
	}
	return literal(value), nil
}

// storedForm turns a neutral value into the dialect's, for the column that Strait would create.
func storedForm(from change.Column, text string) ([]byte, error) {
	return heldForm(from, change.Column{Native: createdType(from.Type), Type: naturalType(from.Type)}, text)
}

func heldForm(from, to change.Column, text string) ([]byte, error) {
	value := []byte(text)
	fitting, err := neutral.Fit(from, to)
	if err == nil && fitting.Convert != nil {
		value, err = fitting.Convert(nil, value)
	}
	if err != nil {
		return nil, err
	}
	write, err := Dialect{}.FromNeutral(fitting.Type, to)
	if err != nil {
		return nil, err
	}
	return write(nil, value)
}

// literal writes a value of the dialect as SQL.
func literal(value []byte) string {
	switch class, data := value[0], string(value[1:]); {
	case class == blobClass:
		return fmt.Sprintf("x'%x'", data)
	case class == textClass && strings.Contains(data, "\x00"):
		return fmt.Sprintf("(CAST(x'%x' AS TEXT))", data)
	case class == textClass:
		return "'" + strings.ReplaceAll(data, "'", "''") + "'"
	default:
		return strings.Replace(data, "Inf", "9e999", 1)
	}
}
