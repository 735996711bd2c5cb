package dialect

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/neutral"
)

// Spell implements neutral.Speller.
func (Dialect) Spell(c change.Column) neutral.Convert {
	t := c.Type
	switch k := t.Kind; {
	case t.Array:
	case k == change.String && t.Fixed:
		return func(dst, value []byte) ([]byte, error) {
			length := len(value)
			if c.Charset == "" {
				length = utf8.RuneCount(value)
			}
			return append(append(dst, value...), bytes.Repeat([]byte(" "), max(0, t.Size-length))...), nil
		}
	case k == change.Float:
		return func(dst, value []byte) ([]byte, error) { return spellFloat(dst, value, t.Size), nil }
	case k == change.Time, k == change.Interval, k == change.DateTime, k == change.Instant:
		return func(dst, value []byte) ([]byte, error) { return spellTime(dst, value, k == change.Instant), nil }
	}
	return nil
}

// spellFloat writes the fewest digits, with an exponent where the server has one.
func spellFloat(dst, value []byte, size int) []byte {
	bits, longest := 64, 1e15
	if size == 4 {
		bits, longest = 32, 1e6
	}
	n, err := strconv.ParseFloat(string(value), bits)
	if err != nil || !neutral.IsFinite(value) {
		return append(dst, value...)
	}
	shortest := strconv.AppendFloat(nil, n, 'e', -1, bits)
	if shown, _ := strconv.ParseFloat(string(shortest), 64); n != 0 && (math.Abs(shown) < 1e-4 || math.Abs(shown) >= longest) {
		return append(dst, shortest...)
	}
	return strconv.AppendFloat(dst, n, 'f', -1, bits)
}

// spellTime drops the zeros that end a fraction of a second.
func spellTime(dst, value []byte, withOffset bool) []byte {
	moment, bc := bytes.CutSuffix(value, []byte(" BC"))
	if bytes.IndexByte(moment, '.') >= 0 {
		moment = bytes.TrimSuffix(bytes.TrimRight(moment, "0"), []byte("."))
	}
	if dst = append(dst, moment...); withOffset && neutral.IsFinite(value) {
		dst = append(dst, "+00"...)
	}
	if bc {
		dst = append(dst, " BC"...)
	}
	return dst
}
