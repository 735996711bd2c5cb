package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// A typeSpec is a type as it was written, but for aliases.
type typeSpec struct {
	name               string
	sizes              []int64
	labels             []string
	unsigned, zerofill bool
	compressed         bool
	choice
}

// aliases are tried in order, so the longer of two that begin alike comes first.
var aliases = []struct{ words, name string }{
	{"CHARACTER VARYING", "varchar"}, {"CHAR VARYING", "varchar"}, {"VARCHARACTER", "varchar"}, {"CHARACTER", "char"},
	{"NATIONAL CHARACTER VARYING", "nvarchar"}, {"NATIONAL CHAR VARYING", "nvarchar"}, {"NATIONAL VARCHAR", "nvarchar"},
	{"NCHAR VARCHAR", "nvarchar"}, {"NCHAR VARYING", "nvarchar"}, {"NATIONAL CHARACTER", "nchar"}, {"NATIONAL CHAR", "nchar"},
	{"LONG VARBINARY", "mediumblob"}, {"LONG VARCHAR", "mediumtext"}, {"LONG CHAR VARYING", "mediumtext"}, {"LONG", "mediumtext"},
	{"DOUBLE PRECISION", "double"}, {"FLOAT4", "float"}, {"FLOAT8", "double"}, {"DEC", "decimal"}, {"NUMERIC", "decimal"}, {"FIXED", "decimal"},
	{"INTEGER", "int"}, {"INT1", "tinyint"}, {"INT2", "smallint"}, {"INT3", "mediumint"}, {"MIDDLEINT", "mediumint"}, {"INT4", "int"}, {"INT8", "bigint"},
	{"BOOLEAN", "bool"}, {"GEOMCOLLECTION", "geometrycollection"},
}

func (p *parser) typeName() string {
	for _, alias := range aliases {
		if p.accept(strings.Fields(alias.words)...) {
			return alias.name
		}
	}
	return strings.ToLower(p.name())
}

func (p *parser) typeSpec() typeSpec {
	t := typeSpec{name: p.typeName()}
	switch {
	case t.name == "enum" || t.name == "set":
		p.list(func() { t.labels = append(t.labels, strings.TrimRight(p.text(), " ")) })
	case p.is("("):
		p.list(func() { t.sizes = append(t.sizes, p.number()) })
	}
	switch t.name {
	case "bool":
		t.name, t.sizes = "tinyint", []int64{1}
	case "nchar", "nvarchar":
		t.name, t.charset = t.name[1:], "utf8mb3"
	case "real":
		if t.name = "double"; p.SQLMode&modeRealAsFloat != 0 {
			t.name = "float"
		}
	case "geometrycollection":
		if !p.MariaDB {
			t.name = "geomcollection"
		}
	}
	return t
}

// typeAttribute reads one of those that belong to the type, wherever it stands.
func (p *parser) typeAttribute(t *typeSpec) bool {
	switch {
	case p.accept("SIGNED"):
	case p.accept("UNSIGNED"):
		t.unsigned = true
	case p.accept("ZEROFILL"):
		t.unsigned, t.zerofill = true, true
	case p.accept("BINARY"):
		t.binary = true
	case p.accept("ASCII"):
		t.charset = "latin1"
	case p.accept("UNICODE"):
		t.charset = "ucs2"
	case p.accept("BYTE"):
		t.charset = "binary"
	case p.accept("COMPRESSED"):
		if t.compressed = true; p.accept("=") {
			p.take()
		}
	default:
		return p.choose(&t.choice)
	}
	return true
}

func (p *parser) choose(c *choice) bool {
	switch {
	case p.accept("CHARSET"), p.accept("CHARACTER", "SET"), p.accept("CHAR", "SET"):
		c.charset = p.setting()
	case p.accept("COLLATE"):
		c.collation = p.setting()
	default:
		return false
	}
	return true
}

func (t typeSpec) size(i int, otherwise int64) int64 {
	if i < len(t.sizes) {
		return t.sizes[i]
	}
	return otherwise
}

// displayWidths are those of the signed and the unsigned type.
var displayWidths = map[string][2]int64{"tinyint": {4, 3}, "smallint": {6, 5}, "mediumint": {9, 8}, "int": {11, 10}, "bigint": {20, 20}}

// longSizes begin the names of the types whose lengths take one to four bytes.
var longSizes = []string{"tiny", "", "medium", "long"}

func longBytes(size int) int64 { return 1<<(8*(size+1)) - 1 }

// settleType fills in what the catalog would say of a type, in a table with a default collation.
func (p *parser) settleType(c *column, t typeSpec, inherited string) {
	c.DataType, c.Native, c.Charset, c.Collation, c.Labels, c.MaxBytes = t.name, t.name, "", "", t.labels, 0
	var size, scale int64
	switch t.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double":
		size, scale = p.settleNumber(c, t)
	case "char", "varchar", "binary", "varbinary", "tinytext", "text", "mediumtext", "longtext", "tinyblob", "blob", "mediumblob", "longblob":
		size = p.settleString(c, t, inherited)
	case "enum", "set":
		c.Collation = p.collate(t.choice, inherited)
		c.Native += "(" + joined(t.labels, mydb.Literal, ",") + ")"
		p.checkLabels(c)
	case "bit":
		size = cmp.Or(t.size(0, 1), 1)
		c.Native = fmt.Sprintf("bit(%d)", size)
	case "vector":
		size = 4 * t.size(0, 2048)
		c.Native, c.MaxBytes = fmt.Sprintf("vector(%d)", size/4), size
	case "time", "datetime", "timestamp":
		if scale = t.size(0, 0); scale > 6 {
			p.fail("column %s has too many digits", c.Name)
			scale = 0
		} else if scale > 0 {
			c.Native += fmt.Sprintf("(%d)", scale)
		}
	case "year":
		if t.size(0, 4) != 4 {
			p.fail("column %s has years of two digits", c.Name)
		} else if p.MariaDB || p.Release < 80019 {
			c.Native = "year(4)"
		}
	}
	c.Type, c.Charset, c.Equality = mydb.TypeOf(c.DataType, c.Native, size, scale), p.charsetOf[c.Collation], mydb.EqualityOf(c.Collation)
	if c.Type.Kind == change.Other && t.name != "inet4" && t.name != "inet6" {
		p.fail("column %s has a type that Strait does not know", c.Name)
	}
}

// checkLabels refuses those that the server may have changed, to fit them into the character set.
func (p *parser) checkLabels(c *column) {
	if c.Collation == "binary" || slices.ContainsFunc(c.Labels, func(label string) bool { return !p.holds(c.Collation, label) }) {
		p.fail("the labels of column %s may not be as they were written", c.Name)
	}
}

// holds reports whether a collation's character set is sure to have all of a text.
func (p *parser) holds(collation, text string) bool {
	highest := rune(0x7f)
	switch p.charsetOf[collation] {
	case "utf8mb4", "utf16", "utf16le", "utf32":
		return true
	case "utf8mb3", "utf8", "ucs2":
		highest = 0xffff
	case "latin1":
		return !strings.ContainsFunc(text, func(r rune) bool { return r > 0xff || r >= 0x80 && r < 0xa0 })
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r > highest })
}

func (p *parser) settleNumber(c *column, t typeSpec) (digits, scale int64) {
	switch widths, integer := displayWidths[t.name]; {
	case integer:
		width := widths[0]
		if t.unsigned {
			width = widths[1]
		}
		width = cmp.Or(t.size(0, 0), width)
		if p.MariaDB || p.Release < 80019 || t.zerofill || t.name == "tinyint" && width == 1 && !t.unsigned {
			c.Native += fmt.Sprintf("(%d)", width)
		}
	case t.name == "decimal":
		if digits, scale = cmp.Or(t.size(0, 0), 10), t.size(1, 0); scale > 38 {
			p.fail("column %s has too many digits", c.Name)
			scale = 0
		}
		c.Native += fmt.Sprintf("(%d,%d)", digits, scale)
	case len(t.sizes) == 2:
		c.Native += fmt.Sprintf("(%d,%d)", t.sizes[0], t.sizes[1])
	case t.size(0, 0) > 24: // bits of precision
		c.DataType, c.Native = "double", "double"
	}
	if t.unsigned {
		c.Native += " unsigned"
	}
	if t.zerofill {
		c.Native += " zerofill"
	}
	return digits, scale
}

var asBytes = strings.NewReplacer("char", "binary", "text", "blob")

func (p *parser) settleString(c *column, t typeSpec, inherited string) (length int64) {
	widest := int64(1)
	if asBytes.Replace(t.name) != t.name {
		if c.Collation = p.collate(t.choice, inherited); c.Collation == "binary" {
			c.DataType, c.Collation = asBytes.Replace(t.name), ""
		}
		widest = max(p.charsets[p.charsetOf[c.Collation]].widest, 1)
	}
	if isLong(c.DataType) {
		prefix, family := c.DataType[:len(c.DataType)-4], c.DataType[len(c.DataType)-4:]
		size := slices.Index(longSizes, prefix)
		if wanted := min(t.size(0, 0), 1<<32) * widest; wanted > 0 {
			for size = 0; size < 3 && wanted > longBytes(size); {
				size++
			}
		}
		c.DataType, c.MaxBytes = longSizes[size]+family, longBytes(size)
		c.Native, length = c.DataType, c.MaxBytes/narrowest(p.charsetOf[c.Collation])
	} else {
		// Outside strict mode the server makes a longer one a TEXT.
		if length = t.size(0, 1); length > 65532/widest || !strings.HasPrefix(t.name, "var") && length > 255 {
			p.fail("column %s is too long for its type", c.Name)
			length = 0
		}
		c.Native, c.MaxBytes = fmt.Sprintf("%s(%d)", c.DataType, length), length*widest
	}
	if t.compressed {
		c.Native += compressedMark
	}
	return length
}

// narrowest returns the bytes of a character set's shortest character.
func narrowest(charset string) int64 {
	return max(map[string]int64{"ucs2": 2, "utf16": 2, "utf16le": 2, "utf32": 4}[charset], 1)
}

const compressedMark = " /*M!100301 COMPRESSED*/"

func isLong(dataType string) bool {
	return strings.HasSuffix(dataType, "text") || strings.HasSuffix(dataType, "blob")
}

// convert gives a column another character set, as CONVERT TO does: a TEXT grows to hold as many characters.
func (p *parser) convert(c *column, collation string) {
	if c.Collation == "" {
		return
	}
	t := typeSpec{name: c.DataType, labels: c.Labels, compressed: strings.HasSuffix(c.Native, compressedMark), choice: choice{collation: collation}}
	characters := c.MaxBytes / max(p.charsets[c.Charset].widest, 1)
	if t.sizes = []int64{characters}; isLong(t.name) && characters*p.charsets[p.charsetOf[collation]].widest <= c.MaxBytes {
		t.sizes = nil
	}
	// MariaDB keeps the bytes of labels, whatever those mean in the new set.
	set := p.charsetOf[collation]
	garbles := p.MariaDB && c.Labels != nil && c.Charset != set && (narrowest(c.Charset) > 1 || narrowest(set) > 1 ||
		!isASCII(strings.Join(c.Labels, "")) && (!strings.HasPrefix(c.Charset, "utf8") || !strings.HasPrefix(set, "utf8")))
	if p.settleType(c, t, ""); garbles || c.Default != nil && !p.holds(collation, *c.Default) || collation == "binary" {
		p.fail("column %s may not be the same in its new character set", c.Name)
	}
}

func joined(items []string, quote func(string) string, separator string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return strings.Join(quoted, separator)
}
