package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"strait/internal/change"
	"strait/internal/neutral"
)

// Dialect implements neutral.Dialect. In SQLite a value has a class of its own, whatever its
// column, so each is written as one of these letters and then its digits or its bytes.
type Dialect struct{}

const (
	integerClass = 'i'
	realClass    = 'r'
	textClass    = 't'
	blobClass    = 'b'
)

// longestValue is SQLite's limit, in bytes.
const longestValue = 1_000_000_000

var (
	errNaN          = &neutral.Unfit{Case: neutral.NonFinite, Reason: "it is NaN, which SQLite would turn into NULL"}
	errNegativeZero = &neutral.Unfit{Case: neutral.Range, Reason: "it is a negative zero, whose sign SQLite would drop (a rule with the value 0 allows that)"}
	errTooLong      = &neutral.Unfit{Case: neutral.Range, Reason: "it is longer than SQLite's 1,000,000,000 bytes"}
	errLooksNumeric = &neutral.Unfit{Case: neutral.Range, Reason: "SQLite would turn this text into a number; a TEXT column would keep it"}
	errInexact      = &neutral.Unfit{Case: neutral.Precision, Reason: "SQLite would round it to a float; a TEXT column would keep it"}
	errCaselessNUL  = &neutral.Unfit{Case: neutral.NUL, Reason: "it has a NUL character, after which the column's NOCASE collation compares nothing"}
)

// ToNeutral goes by each value's class, which need not be its column's.
func (Dialect) ToNeutral(from change.Column) (neutral.Convert, error) {
	format := byte('f')
	if from.Type == asReal {
		format = 'g'
	}
	return func(dst, value []byte) ([]byte, error) {
		if value[0] != realClass {
			return append(dst, value[1:]...), nil
		}
		switch n, err := strconv.ParseFloat(string(value[1:]), 64); {
		case math.IsInf(n, 1):
			return append(dst, "Infinity"...), nil
		case math.IsInf(n, -1):
			return append(dst, "-Infinity"...), nil
		default:
			return strconv.AppendFloat(dst, n, format, -1, 64), err
		}
	}, nil
}

func (Dialect) FromNeutral(from change.Type, to change.Column) (neutral.Convert, error) {
	switch to.Type {
	case asInteger:
		return inClass(integerClass), nil
	case asBlob:
		return inClass(blobClass), nil
	case asReal:
		return toReal(from), nil
	case asNumber:
		return toNumber()
	case asText:
		return toText(to), nil
	case asLiteral:
		number, err := toNumber()
		text := toText(to)
		return func(dst, value []byte) ([]byte, error) {
			if looksNumeric.Match(value) {
				return number(dst, value)
			}
			return text(dst, value)
		}, err
	}
	return nil, fmt.Errorf("SQLite has no values of the kind %s", to.Type.Kind)
}

func inClass(class byte) neutral.Convert {
	return func(dst, value []byte) ([]byte, error) {
		if len(value) > longestValue {
			return dst, errTooLong
		}
		return append(append(dst, class), value...), nil
	}
}

// toReal widens a float of four bytes exactly.
func toReal(from change.Type) neutral.Convert {
	bits := 64
	if from.Size == 4 {
		bits = 32
	}
	return func(dst, value []byte) ([]byte, error) {
		n, err := strconv.ParseFloat(string(value), bits)
		switch {
		case err != nil:
			return dst, neutral.ErrMalformed
		case math.IsNaN(n):
			return dst, errNaN
		case n == 0 && math.Signbit(n):
			return dst, errNegativeZero
		}
		return strconv.AppendFloat(append(dst, realClass), n, 'g', -1, 64), nil
	}
}

// toNumber writes a decimal as an integer, or as a float that reads back as the same number.
func toNumber() (neutral.Convert, error) {
	float, err := neutral.Fit(change.Column{Type: asNumber}, change.Column{Type: asReal})
	write := toReal(asReal)
	return func(dst, value []byte) ([]byte, error) {
		whole, fraction, _ := bytes.Cut(value, []byte("."))
		if n, err := strconv.ParseInt(string(whole), 10, 64); err == nil && len(bytes.TrimRight(fraction, "0")) == 0 {
			return strconv.AppendInt(append(dst, integerClass), n, 10), nil
		}
		held, err := float.Convert(nil, value)
		if err != nil {
			return dst, errInexact
		}
		return write(dst, held)
	}, err
}

// looksNumeric matches the texts that a numeric affinity converts.
var looksNumeric = regexp.MustCompile(`^[\s\v]*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[\s\v]*(\x00|$)`)

func toText(to change.Column) neutral.Convert {
	converts, write := affinityOf(to.Native) >= numericAffinity, inClass(textClass)
	return func(dst, value []byte) ([]byte, error) {
		switch {
		case converts && looksNumeric.Match(value):
			return dst, errLooksNumeric
		case to.Equality.Case && bytes.IndexByte(value, 0) >= 0:
			return dst, errCaselessNUL
		}
		return write(dst, value)
	}
}

var errAbsent = errors.New("the source did not send a value that the target needs")

// argument returns a value as the driver binds it. A blob borrows its memory.
func argument(v change.Value) (any, error) {
	switch {
	case v.State == change.Null:
		return nil, nil //nolint:nilnil // nil is NULL
	case v.State == change.Absent || len(v.Data) == 0:
		return nil, errAbsent
	}
	switch class, data := v.Data[0], v.Data[1:]; class {
	case integerClass:
		return strconv.ParseInt(string(data), 10, 64)
	case realClass:
		return strconv.ParseFloat(string(data), 64)
	case textClass:
		return string(data), nil
	case blobClass:
		return data, nil
	}
	return nil, errors.New("a value is not in SQLite's dialect")
}

// stored is a value that has been read from the file.
type stored change.Value

// Scan reuses the value's memory.
func (s *stored) Scan(value any) error {
	s.State, s.Data = change.Present, s.Data[:0]
	switch v := value.(type) {
	case nil:
		s.State = change.Null
	case int64:
		s.Data = strconv.AppendInt(append(s.Data, integerClass), v, 10)
	case float64:
		s.Data = strconv.AppendFloat(append(s.Data, realClass), v, 'g', -1, 64)
	case string:
		s.Data = append(append(s.Data, textClass), v...)
	case []byte:
		s.Data = append(append(s.Data, blobClass), v...)
	default:
		return fmt.Errorf("the driver returned a %T", value)
	}
	return nil
}

// raw reads a column as it is stored. The plus hides its declared type, from which the driver might make a time.
func raw(column string) string { return "+" + ident(column) }
