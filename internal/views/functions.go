package views

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"modernc.org/sqlite"

	"strait/internal/human"
)

// A function is one of Oracle's that SQLite lacks, or that means something else there.
type function struct {
	name         string
	fewest, most int
	// seesNull is false for one that gives NULL as soon as an argument is NULL.
	seesNull bool
	call     func(args row) (driver.Value, error)
}

func functions(now time.Time) []function {
	const many = math.MaxInt
	return []function{
		{"sysdate", 0, 0, false, func(row) (driver.Value, error) { return now.Format(time.DateTime), nil }},
		{"nvl", 2, 2, true, func(args row) (driver.Value, error) { return ifNull(args[0], args[1], args[0]), nil }},
		{"nvl2", 3, 3, true, func(args row) (driver.Value, error) { return ifNull(args[0], args[2], args[1]), nil }},
		{"decode", 3, many, true, decode},
		{"concat", 2, many, true, concat},
		{"greatest", 1, many, false, func(args row) (driver.Value, error) { return slices.MaxFunc(args, compare), nil }},
		{"least", 1, many, false, func(args row) (driver.Value, error) { return slices.MinFunc(args, compare), nil }},
		{"round", 1, 2, false, toPlaces(math.Round)},
		{"trunc", 1, 2, false, toPlaces(math.Trunc)},
		{"to_number", 1, 1, false, func(args row) (driver.Value, error) { return asNumber(args[0]) }},
		{"to_char", 1, 2, false, toChar},
		{"lpad", 2, 3, false, pad(func(text, filler string) string { return filler + text })},
		{"rpad", 2, 3, false, pad(func(text, filler string) string { return text + filler })},
	}
}

func (f function) scalar(_ *sqlite.FunctionContext, args row) (driver.Value, error) {
	if len(args) < f.fewest || len(args) > f.most {
		return nil, fmt.Errorf("%s does not take %s", strings.ToUpper(f.name), human.Count(len(args), "argument"))
	}
	if !f.seesNull && slices.Contains(args, nil) {
		return nil, nil
	}
	value, err := f.call(args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.ToUpper(f.name), err)
	}
	return value, nil
}

func ifNull(test, then, otherwise driver.Value) driver.Value {
	if test == nil {
		return then
	}
	return otherwise
}

func isNumber(value driver.Value) bool {
	switch value.(type) {
	case int64, float64:
		return true
	}
	return false
}

// asText gives NULL as nothing, and a fraction with ten digits, as SQL*Plus does.
func asText(value driver.Value) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		if math.Abs(v) >= 1e30 || v != 0 && math.Abs(v) < 1e-10 {
			return strconv.FormatFloat(v, 'E', 4, 64)
		}
		return strconv.FormatFloat(toDigits(v, max(10, len(strconv.FormatFloat(math.Abs(v), 'f', 0, 64)))), 'f', -1, 64)
	case []byte:
		return fmt.Sprintf("%X", v)
	}
	return fmt.Sprint(value)
}

// toDigits rounds to significant digits, and makes 0 of -0.
func toDigits(n float64, digits int) float64 {
	if n == 0 {
		return 0
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'e', digits-1, 64), 64) // it reads what it wrote
	return rounded
}

func asNumber(value driver.Value) (float64, error) {
	if n, ok := value.(float64); ok {
		return n, nil
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(asText(value)), 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a number", asText(value))
	}
	return n, nil
}

func compare(a, b driver.Value) int {
	x, errX := asNumber(a)
	y, errY := asNumber(b)
	if errX == nil && errY == nil && (isNumber(a) || isNumber(b)) {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(asText(a), asText(b))
}

// decode takes a value, pairs of a match and its result, and perhaps a default. NULL matches NULL.
func decode(args row) (driver.Value, error) {
	for pair := range slices.Chunk(args[1:], 2) {
		if len(pair) == 1 || compare(args[0], pair[0]) == 0 {
			return pair[len(pair)-1], nil
		}
	}
	return nil, nil
}

var errLongValue = fmt.Errorf("a value or row is longer than %d KB", longestValue>>10)

func concat(args row) (driver.Value, error) {
	var text strings.Builder
	for _, arg := range args {
		if text.WriteString(asText(arg)); text.Len() > longestValue {
			return nil, errLongValue
		}
	}
	return nullIfZero(text.String()), nil
}

// atPlaces cuts a number as if it were decimal, where 0.29 * 100 is 29 and not just under.
func atPlaces(n, places float64, cut func(float64) float64) float64 {
	scale := math.Pow(10, max(-30, min(math.Trunc(places), 30)))
	return toDigits(cut(toDigits(n*scale, 15))/scale, 15)
}

func toPlaces(cut func(float64) float64) func(row) (driver.Value, error) {
	return func(args row) (driver.Value, error) {
		n, err := asNumber(args[0])
		var places float64
		if err == nil && len(args) > 1 {
			places, err = asNumber(args[1])
		}
		return atPlaces(n, places, cut), err
	}
}

func pad(join func(text, filler string) string) func(row) (driver.Value, error) {
	return func(args row) (driver.Value, error) {
		text, filler := []rune(asText(args[0])), " "
		if len(args) > 2 {
			filler = asText(args[2])
		}
		width, err := asNumber(args[1])
		switch {
		case err != nil || !(width >= 1) || filler == "":
			return nil, err
		case width > longestValue:
			return nil, errLongValue
		case int(width) <= len(text):
			return string(text[:int(width)]), nil
		}
		missing, pattern := int(width)-len(text), []rune(filler)
		return join(string(text), string(slices.Repeat(pattern, missing/len(pattern)+1)[:missing])), nil
	}
}

func toChar(args row) (driver.Value, error) {
	if len(args) == 1 {
		return asText(args[0]), nil
	}
	if date, err := time.Parse(time.DateTime, asText(args[0])); err == nil {
		return formatDate(date, asText(args[1]))
	}
	n, err := asNumber(args[0])
	if err != nil {
		return nil, errors.New("a format is for a number or SYSDATE")
	}
	return formatNumber(n, asText(args[1]))
}
