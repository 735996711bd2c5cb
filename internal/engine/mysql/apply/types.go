package apply

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/neutral"
)

// A newColumn is an outline's column with the type that it gets here.
type newColumn struct {
	change.OutlineColumn
	// declared is the type, unless it is text or bytes, and follows from the fields below.
	declared string
	bytes    int // what a value of the declared type takes

	// width is the most bytes in a character. It is 0 for other types than text and bytes.
	width int
	// length is in characters, and 0 for no limit.
	length             int
	fixed, long        bool // CHAR or BINARY; TEXT or BLOB
	charset, collation string
	inKey              bool
	// fills is the clause for an insert that leaves the column out: numbering, a DEFAULT, or none.
	fills string
}

const numbering = " AUTO_INCREMENT"

var (
	integerTypes = map[int]string{1: "tinyint", 2: "smallint", 3: "mediumint", 4: "int", 8: "bigint"}
	typeComment  = regexp.MustCompile(` ?/\*.*\*/`)
)

const mostDigits, mostScale = 65, 30 // of a DECIMAL

// newColumn picks a type that holds all of a column's values: if it is of the other flavour, its own.
func (r repertoire) newColumn(o change.OutlineColumn, source change.Database, inKey bool) *newColumn {
	c, related := &newColumn{OutlineColumn: o, inKey: inKey}, speaksDialect(source) && !o.Neutral
	t, bare := o.Type, dialect.BareType(o.Column)
	if t.Array {
		t = change.Type{Kind: change.Other}
	}
	switch {
	case t.Kind == change.Bytes && (!related || bare != "vector" || !r.hasType(bare)):
		c.width, c.length, c.fixed, c.long = 1, t.Size, t.Fixed, t.Size == 0 || related && strings.HasSuffix(bare, "blob")
	case t.Kind == change.String || related && dialect.IsText(o.Column):
		r.asText(c, t.Size, related)
		c.fixed, c.long = t.Fixed && (related || o.Equality.TrailingSpaces), c.long || related && strings.HasSuffix(bare, "text")
		if related && t.Kind == change.String && c.long && c.charset == o.Charset {
			c.declared = bare
		}
	case (t.Kind == change.Enum || t.Kind == change.Set) && len(o.Labels) > 0 && (related || !slices.ContainsFunc(o.Labels, isAwkwardLabel)):
		labels := make([]string, len(o.Labels))
		for i, label := range o.Labels {
			labels[i] = mydb.Literal(label)
		}
		r.asText(c, 0, related)
		c.declared, c.bytes, c.width, c.long = string(t.Kind)+"("+strings.Join(labels, ",")+")", 8, 0, false
	default:
		if c.declared, c.bytes = plainType(t, inKey); related && r.hasType(bare) && (c.declared != "" || t.Kind != change.Decimal) && !outlastsTimestamp(t, source) {
			c.declared, c.bytes = strings.Replace(typeComment.ReplaceAllString(o.Native, ""), "geomcollection", "geometrycollection", 1), cmp.Or(c.bytes, 16)
		}
		if c.declared == "" {
			c.asForm(r, t, related)
		}
	}
	return c
}

// outlastsTimestamp reports whether a type is the TIMESTAMP that, from MariaDB 11.5, goes on to 2106.
func outlastsTimestamp(t change.Type, source change.Database) bool {
	var major, minor int
	_, err := fmt.Sscanf(source.Version, "%d.%d", &major, &minor)
	return t.Kind == change.Instant && source.Engine == mydb.MariaDB && (err != nil || major*100+minor >= 1105)
}

// isAwkwardLabel reports whether an ENUM would lose a label's last spaces, or its catalog a character.
func isAwkwardLabel(label string) bool {
	return strings.HasSuffix(label, " ") || asInCatalog(label) != label
}

func (r repertoire) asText(c *newColumn, length int, related bool) {
	c.charset, c.collation = "utf8mb4", r.nearestCollation(c.Column)
	if related && r.hasCollation(c.Collation) {
		c.charset, c.collation = c.Charset, c.Collation
	}
	c.width, c.length, c.long = r.widths[c.charset], length, length == 0
}

// asForm makes the column text, for the neutral form of a type that the server does not have.
func (c *newColumn) asForm(r repertoire, t change.Type, related bool) {
	const uuidLength, intervalLength, addressLength = 36, 100, 45
	c.charset, c.collation, c.width = "ascii", "ascii_bin", 1
	switch {
	case t.Kind == change.UUID:
		c.length, c.fixed = uuidLength, true
	case t.Kind == change.Interval:
		c.length = intervalLength
	case t.Kind == change.Bits:
		c.length = t.Size
	case t.Kind == change.Other && related:
		c.length = addressLength
	case t.Kind != change.Decimal && t.Kind != change.Integer:
		c.charset, c.collation, c.width = "utf8mb4", r.exactCollation(), 4
	}
	c.long = c.length == 0
}

// plainType returns nothing if only text holds every value. So it is with JSON, whose own type respells or refuses some.
func plainType(t change.Type, inKey bool) (declared string, bytes int) {
	timed := func(name string, bytes int) (string, int) {
		return fmt.Sprintf("%s(%d)", name, t.Scale), bytes + (t.Scale+1)/2
	}
	switch t.Kind {
	case change.Boolean:
		return "tinyint(1)", 1
	case change.Integer:
		if name := integerTypes[t.Size]; name != "" && t.Unsigned {
			return name + " unsigned", t.Size
		} else if name != "" {
			return name, t.Size
		}
		return decimalType(change.Type{}, inKey)
	case change.Decimal:
		return decimalType(t, inKey)
	case change.Float:
		if t.Size == 4 {
			return "float", 4
		}
		return "double", 8
	case change.Bits:
		if t.Fixed && t.Size > 0 && t.Size <= 64 {
			return fmt.Sprintf("bit(%d)", t.Size), (t.Size + 7) / 8
		}
	case change.Date:
		return "date", 3
	case change.Time, change.Duration:
		return timed("time", 3)
	case change.Instant:
		return "datetime(6)", 8
	case change.DateTime:
		return timed("datetime", 5)
	case change.Geometry:
		return "geometry", 12
	}
	return "", 0
}

// decimalType gives a key a number in any case, since as text 1.0 and 1.00 would be two keys.
func decimalType(t change.Type, inKey bool) (declared string, bytes int) {
	whole, scale := max(t.Precision-t.Scale, 0), max(t.Scale, 0)
	switch {
	case t.Precision > 0 && whole+scale <= mostDigits && scale <= mostScale:
	case !inKey:
		return "", 0
	case t.Precision > 0:
		scale = min(scale, mostScale)
		whole = min(whole, mostDigits-scale)
	default:
		whole, scale = mostDigits-mostScale, mostScale
	}
	return fmt.Sprintf("decimal(%d,%d)", whole+scale, scale), (whole*4+8)/9 + (scale*4+8)/9
}

// size is the most bytes that a value takes, where more than 4 GB stands for no limit.
func (c *newColumn) size() int {
	if c.width == 0 {
		return c.bytes
	}
	return c.width * cmp.Or(c.length, 1<<32)
}

func (c *newColumn) sqlType() string {
	kind, size := "char", ""
	if c.charset == "" {
		kind = "binary"
	}
	switch {
	case c.declared != "":
		return c.declared
	case !c.long && c.fixed && c.length <= 255:
		return fmt.Sprintf("%s(%d)", kind, c.length)
	case !c.long:
		return fmt.Sprintf("var%s(%d)", kind, c.length)
	case c.size() >= 1<<24:
		size = "long"
	case c.size() >= 1<<16:
		size = "medium"
	case c.size() < 1<<8 && kind == "binary":
		size = "tiny"
	}
	if kind == "binary" {
		return size + "blob"
	}
	return size + "text"
}

func (c *newColumn) fullType() string {
	if c.charset == "" {
		return c.sqlType()
	}
	return c.sqlType() + " CHARACTER SET " + c.charset + " COLLATE " + c.collation
}

func (c *newColumn) definition() string {
	if c.NotNull {
		return mydb.Ident(c.Name) + " " + c.fullType() + " NOT NULL" + c.fills
	}
	return mydb.Ident(c.Name) + " " + c.fullType() + c.fills
}

// defaultValue returns nothing if the column has none, or none that it can hold.
func (c *newColumn) defaultValue() string {
	kind, declared := c.Type.Kind, c.sqlType()
	switch {
	case c.DefaultNow && kind == change.Instant && strings.HasPrefix(declared, "datetime"):
		return fmt.Sprintf("(UTC_TIMESTAMP(%d))", c.Type.Scale)
	case c.DefaultNow && (kind == change.Instant || kind == change.DateTime):
		return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", c.Type.Scale)
	case c.Default == nil:
		return ""
	}
	literal := c.constant(*c.Default)
	if literal != "" && c.takesExpression() {
		return "(" + literal + ")"
	}
	return literal
}

// takesExpression reports whether MySQL gives the column no other default.
func (c *newColumn) takesExpression() bool { return c.long || c.declared == "json" }

// constant writes a neutral value, or nothing if the column cannot hold it.
func (c *newColumn) constant(value string) string {
	kind, literal := c.Type.Kind, mydb.Literal(value)
	moment, isMoment := neutral.ParseMoment([]byte(value))
	switch {
	case kind == change.Geometry || strings.HasPrefix(c.declared, "vector"):
		return ""
	case c.width > 0 && c.charset == "":
		literal = fmt.Sprintf("x'%x'", value)
	case c.charset != "" || kind == change.JSON:
	case kind == change.Boolean:
		literal = map[string]string{"t": "1", "f": "0"}[value]
	case kind == change.Bits:
		literal = "b" + literal
	case !neutral.IsFinite([]byte(value)) || isMoment && (moment.BC || moment.Year > 9999):
		return ""
	case kind == change.Integer && isNumber([]byte(value)):
		literal = value // in quotes, 0 would be the year 2000
	}
	return literal
}
