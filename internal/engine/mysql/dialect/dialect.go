// Package dialect converts the values of MySQL and MariaDB to and from their neutral forms.
//
// Most are neutral as they are. Text is in its column's character set, without a CHAR's
// padding; a FLOAT is widened to a double; labels and MySQL's JSON are in UTF-8.
package dialect

import (
	"bytes"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/neutral"
)

// Dialect implements neutral.Dialect for both flavours.
type Dialect struct{}

// EnumError is the value that an ENUM holds after a wrong label was forced into it.
const EnumError = "\xff"

// PresentTime is the Detail.Default of a DATETIME or TIMESTAMP that defaults to that. Any other is a neutral value.
const PresentTime = "CURRENT_TIMESTAMP"

func unfit(c neutral.Case, format string, args ...any) *neutral.Unfit {
	return &neutral.Unfit{Case: c, Reason: fmt.Sprintf(format, args...)}
}

// checking is the Convert that changes nothing, and refuses what check does.
func checking(check func(value []byte) error) neutral.Convert {
	return func(dst, value []byte) ([]byte, error) {
		if err := check(value); err != nil {
			return dst, err
		}
		return append(dst, value...), nil
	}
}

// BareType returns the name of a column's type, without its size or attributes.
func BareType(c change.Column) string {
	if i := strings.IndexAny(c.Native, "( "); i >= 0 {
		return c.Native[:i]
	}
	return c.Native
}

// IsText reports whether a column's values are in its character set.
func IsText(c change.Column) bool {
	return c.Charset != "" && (c.Type.Kind == change.String || c.Type.Kind == change.JSON)
}

// IsBinaryJSON tells MySQL's JSON, which is stored parsed, from MariaDB's, which is text.
func IsBinaryJSON(c change.Column) bool { return c.Type.Kind == change.JSON && BareType(c) == "json" }

func (Dialect) ToNeutral(from change.Column) (neutral.Convert, error) {
	switch {
	case IsText(from):
		set, err := charsetNamed(from.Charset)
		return set.decode, err
	case from.Type.Kind == change.Enum:
		return checking(func(value []byte) error {
			if string(value) == EnumError {
				return unfit(neutral.Label, "it is the error value of an ENUM, which has no label")
			}
			return nil
		}), nil
	}
	return nil, nil
}

func (Dialect) FromNeutral(from change.Type, to change.Column) (neutral.Convert, error) {
	switch to.Type.Kind {
	case change.String:
		return writeText(to)
	case change.JSON:
		return writeJSON(to)
	case change.Integer:
		if BareType(to) == "year" {
			return checking(checkYear), nil
		}
	case change.Decimal:
		return checking(checkFinite), nil
	case change.Float:
		return writeFloat(from, to), nil
	case change.Date, change.DateTime, change.Instant:
		return writeMoment(to.Type), nil
	case change.Duration:
		return writeDuration(to.Type.Scale), nil
	case change.Other:
		return writeAddress(from, to)
	}
	return nil, nil
}

// textBytes are the limits of the types that count bytes, not characters.
var textBytes = map[string]int{"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1}

func writeText(to change.Column) (neutral.Convert, error) {
	set, err := charsetNamed(to.Charset)
	if err != nil {
		return nil, err
	}
	limit := textBytes[BareType(to)]
	return func(dst, value []byte) ([]byte, error) {
		if to.Type.Fixed {
			value = bytes.TrimRight(value, " ")
		}
		out, err := set.encode(dst, value)
		if err == nil && limit > 0 && len(out)-len(dst) > limit {
			return dst, unfit(neutral.Range, "it is longer than the column's %d bytes", limit)
		}
		return out, err
	}, nil
}

// checkYear also refuses 1 to 99, which the server would take for years of two digits.
func checkYear(value []byte) error {
	if year, err := strconv.Atoi(string(value)); err != nil || year != 0 && (year < 1901 || year > 2155) {
		return unfit(neutral.Range, "a YEAR is 0, or from 1901 to 2155")
	}
	return nil
}

func checkFinite(value []byte) error {
	if !neutral.IsFinite(value) {
		return unfit(neutral.NonFinite, "it is not finite")
	}
	return nil
}

func writeFloat(from change.Type, to change.Column) neutral.Convert {
	bits := 64
	if to.Type.Size == 4 || from.Kind == change.Float && from.Size == 4 {
		bits = 32
	}
	// FLOAT(M,D) rounds to D digits, without a warning.
	var digits, scale int
	fields, _ := fmt.Sscanf(strings.TrimPrefix(to.Native, BareType(to)), "(%d,%d)", &digits, &scale)
	return func(dst, value []byte) ([]byte, error) {
		if err := checkFinite(value); err != nil {
			return dst, err
		}
		number, err := strconv.ParseFloat(string(value), bits)
		if err != nil {
			return dst, unfit(neutral.Range, "it is outside the column's range")
		}
		if fields == 2 {
			if kept, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'f', scale, 64), bits); kept != number {
				return dst, unfit(neutral.Precision, "it has more than the column's %d digits after the point", scale)
			}
		}
		return strconv.AppendFloat(dst, number, 'g', -1, 64), nil
	}
}

func withScale(c neutral.Clock, scale int) neutral.Clock {
	if len(c.Fraction) < scale {
		c.Fraction = append(c.Fraction[:len(c.Fraction):len(c.Fraction)], "000000"[:scale-len(c.Fraction)]...)
	}
	return c
}

func writeMoment(to change.Type) neutral.Convert {
	return func(dst, value []byte) ([]byte, error) {
		if err := checkFinite(value); err != nil {
			return dst, err
		}
		m, ok := neutral.ParseMoment(value)
		switch {
		case !ok:
			return dst, neutral.ErrMalformed
		case m.BC || m.Year > 9999:
			return dst, unfit(neutral.Range, "it is outside the years 1 to 9999")
		case to.Kind != change.Instant || len(bytes.Trim(value, "0-: .")) == 0:
		case !m.Real():
			return dst, neutral.ErrZeroDate
		case string(value) < "1970-01-01 00:00:01" || string(value) >= "2038-01-19 03:14:08":
			return dst, unfit(neutral.Range, "a TIMESTAMP is from 1970 to January 2038, where a DATETIME goes on to 9999")
		}
		m.Clock = withScale(m.Clock, to.Scale)
		return m.Append(dst, to.Kind), nil
	}
}

func writeDuration(scale int) neutral.Convert {
	const longest = (838*60+59)*60 + 59 // in seconds
	return func(dst, value []byte) ([]byte, error) {
		c, ok := neutral.ParseClock(value)
		if !ok {
			return dst, neutral.ErrMalformed
		}
		seconds := c.WholeSeconds()
		if seconds > longest || seconds == longest && len(bytes.TrimRight(c.Fraction, "0")) > 0 {
			return dst, unfit(neutral.Range, "a TIME is at most 838:59:59")
		}
		return withScale(c, scale).Append(dst), nil
	}
}

func writeAddress(from change.Type, to change.Column) (neutral.Convert, error) {
	bits := map[string]int{"inet4": 32, "inet6": 128}[BareType(to)]
	if bits == 0 || from.Kind != change.String && from.Kind != change.Other {
		return nil, fmt.Errorf("values of kind %s do not convert to %s", from.Kind, to.Native)
	}
	return checking(func(value []byte) error {
		if address, err := netip.ParseAddr(string(value)); err != nil || address.BitLen() != bits || address.Zone() != "" {
			return neutral.ErrMalformed
		}
		return nil
	}), nil
}
