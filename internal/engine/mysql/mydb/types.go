package mydb

import (
	"math"
	"regexp"
	"strings"

	"strait/internal/change"
)

// mariaDBConstant matches the defaults that MariaDB's catalog gives as literals.
var mariaDBConstant = regexp.MustCompile(`(?s)^(?:[bxX]?'(?:[^'\\]|''|\\.)*'|-?[0-9.]+(?:e[-+]?[0-9]+)?|0x[0-9A-Fa-f]*)$`)

var neutralTypes = map[string]change.Type{
	"tinyint": {Kind: change.Integer, Size: 1}, "smallint": {Kind: change.Integer, Size: 2}, "mediumint": {Kind: change.Integer, Size: 3},
	"int": {Kind: change.Integer, Size: 4}, "bigint": {Kind: change.Integer, Size: 8}, "year": {Kind: change.Integer, Size: 2},
	"decimal": {Kind: change.Decimal}, "float": {Kind: change.Float, Size: 4}, "double": {Kind: change.Float, Size: 8},
	"bit":  {Kind: change.Bits, Fixed: true},
	"char": {Kind: change.String, Fixed: true}, "varchar": {Kind: change.String},
	"tinytext": {Kind: change.String}, "text": {Kind: change.String}, "mediumtext": {Kind: change.String}, "longtext": {Kind: change.String},
	"binary": {Kind: change.Bytes, Fixed: true}, "varbinary": {Kind: change.Bytes}, "vector": {Kind: change.Bytes},
	"tinyblob": {Kind: change.Bytes}, "blob": {Kind: change.Bytes}, "mediumblob": {Kind: change.Bytes}, "longblob": {Kind: change.Bytes},
	"date": {Kind: change.Date}, "time": {Kind: change.Duration}, "datetime": {Kind: change.DateTime}, "timestamp": {Kind: change.Instant},
	"enum": {Kind: change.Enum}, "set": {Kind: change.Set}, "json": {Kind: change.JSON}, "uuid": {Kind: change.UUID},
	"geometry": {Kind: change.Geometry}, "point": {Kind: change.Geometry}, "linestring": {Kind: change.Geometry}, "polygon": {Kind: change.Geometry},
	"multipoint": {Kind: change.Geometry}, "multilinestring": {Kind: change.Geometry}, "multipolygon": {Kind: change.Geometry},
	"geometrycollection": {Kind: change.Geometry}, "geomcollection": {Kind: change.Geometry},
}

// TypeOf returns a type in every engine's terms, from what the catalog would say of it. Size is a
// length in characters or a number of digits or bits, and scale counts the fractional digits.
func TypeOf(dataType, native string, size, scale int64) change.Type {
	r := catalogColumn{DataType: dataType, Native: native}
	r.Length.Int64, r.Digits.Int64, r.Scale.Int64, r.Fraction.Int64 = size, size, scale, scale
	return r.neutral()
}

// neutral returns the column's type in every engine's terms.
func (r catalogColumn) neutral() change.Type {
	t, known := neutralTypes[r.DataType]
	if !known {
		return change.Type{Kind: change.Other}
	}
	switch t.Kind {
	case change.Integer, change.Float:
		t.Unsigned = strings.Contains(r.Native, "unsigned")
	case change.Decimal:
		t.Precision, t.Scale, t.Unsigned = int(r.Digits.Int64), int(r.Scale.Int64), strings.Contains(r.Native, "unsigned")
	case change.Bits:
		t.Size = int(r.Digits.Int64)
	case change.String, change.Bytes:
		if !strings.HasPrefix(r.DataType, "long") && r.Length.Int64 <= math.MaxInt32 {
			t.Size = int(r.Length.Int64)
		}
	case change.Duration, change.DateTime, change.Instant:
		t.Scale = int(r.Fraction.Int64)
	}
	return t
}

// EqualityOf says what a collation overlooks. A language's own rules may overlook less.
func EqualityOf(collation string) change.Equality {
	if collation == "" || collation == "binary" {
		return change.Equality{}
	}
	has := func(part string) bool { return strings.Contains(collation+"_", "_"+part+"_") }
	return change.Equality{
		Case:           has("ci") || has("w2"),
		Accents:        has("ai") || has("ci") && !has("as"),
		TrailingSpaces: !has("nopad") && !has("0900"),
	}
}
