package neutral

import (
	"bytes"
	"strings"
	"time"

	"strait/internal/change"
)

// Unbounded returns a column of the same kind without limits, and with so many digits in a time's seconds.
func Unbounded(c change.Column, scale int) change.Column {
	t := change.Type{Kind: c.Type.Kind, Array: c.Type.Array}
	switch t.Kind {
	case change.Time, change.DateTime, change.Instant, change.Duration, change.Interval:
		t.Scale = scale
	case change.Bits:
		t = c.Type
	}
	c.Type, c.Labels = t, nil
	return c
}

// Computed prepares a mapping's values for a column. They are fitted as those of the column that it
// returns, after the Convert. No limit of theirs is trusted, and text is read much as SQL reads a literal.
func Computed(from, to change.Column) (change.Column, Convert) {
	const finerThanAny = 7
	from = Unbounded(change.Column{Name: from.Name, Type: from.Type, Neutral: true}, finerThanAny)
	text, target := change.Type{Kind: change.String}, kind(to.Type)
	if from.Type.Kind == "" { // it is always NULL
		from.Type = text
	}
	switch k := kind(from.Type); {
	case among(k, change.Integer, change.Decimal, change.Float) && (target == change.Boolean || target == change.Bits && to.Type.Size == 1):
		from.Type = text
		return from, plainNumber
	case among(k, change.Integer, change.Decimal) && among(target, change.JSON, change.Enum):
		from.Type = text
	case k != change.String:
	case target == change.Boolean:
		return from, booleanLiteral
	case among(target, change.Date, change.DateTime, change.Instant):
		return from, momentLiteral(target == change.Instant)
	case among(target, change.Time, change.Duration):
		return from, clockLiteral
	case target == change.Interval:
		from.Type = change.Type{Kind: change.Interval, Scale: finerThanAny}
		return from, intervalLiteral(to.Type.Scale)
	}
	return from, nil
}

// These leave what they cannot read for the Fitting to refuse.

func plainNumber(dst, value []byte) ([]byte, error) {
	var room [usualDigits]byte
	if n, ok := parseNumber(room[:], value); ok {
		return n.append(dst, 0), nil
	}
	return append(dst, value...), nil
}

func booleanLiteral(dst, value []byte) ([]byte, error) {
	switch strings.ToLower(string(value)) {
	case "t", "true", "y", "yes", "on":
		return append(dst, 't'), nil
	case "f", "false", "n", "no", "off":
		return append(dst, 'f'), nil
	}
	return append(dst, value...), nil
}

// momentLiteral also reads ISO 8601. Only an instant may have an offset, as any other would lose it.
func momentLiteral(instant bool) Convert {
	layouts := []string{time.DateTime, "2006-01-02 15:04"}
	if instant {
		layouts = append(layouts, time.DateTime+"Z07:00", time.DateTime+"Z0700", time.DateTime+"Z07", "2006-01-02 15:04Z07:00")
	}
	return func(dst, value []byte) ([]byte, error) {
		const nanosecondDigits = 9 // time.Parse drops any more
		if _, neutral := ParseMoment(value); !neutral && fractionDigits(value) <= nanosecondDigits {
			for _, layout := range layouts {
				if t, err := time.Parse(layout, strings.Replace(string(value), "T", " ", 1)); err == nil {
					return t.UTC().AppendFormat(dst, time.DateTime+".999999999"), nil
				}
			}
		}
		return append(dst, value...), nil
	}
}

func fractionDigits(value []byte) int {
	_, rest, _ := bytes.Cut(value, []byte("."))
	digits, _ := cutDigits(rest)
	return len(bytes.TrimRight(digits, "0"))
}

func clockLiteral(dst, value []byte) ([]byte, error) {
	if dst = append(dst, value...); bytes.Count(value, []byte(":")) == 1 {
		dst = append(dst, ":00"...)
	}
	return dst, nil
}

// intervalLiteral refuses "0.0000001 seconds", in which the Fitting would find no clock to check.
func intervalLiteral(scale int) Convert {
	return checking(func(value []byte) error {
		if bytes.IndexByte(value, ':') < 0 && fractionDigits(value) > scale {
			return tooFine(scale)
		}
		return nil
	}).Convert
}
