package neutral

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"strait/internal/change"
)

// Canonical returns the Convert that gives one spelling to the neutral forms of each of a type's values.
// It leaves what it cannot read as it is. Parsed says that a JSON column keeps only a document's meaning.
func Canonical(t change.Type, parsed bool) Convert {
	switch kind(t) {
	case change.Integer, change.Decimal:
		return plainNumber
	case change.Float:
		return canonicalFloat(t.Size)
	case change.Time, change.Duration, change.DateTime, change.Instant:
		return withoutIdleZeros
	case change.String:
		if t.Fixed {
			return func(dst, value []byte) ([]byte, error) { return append(dst, bytes.TrimRight(value, " ")...), nil }
		}
	case change.Set:
		return sortedLabels
	case change.Other:
		return canonicalAddress
	case change.JSON:
		if parsed {
			return canonicalJSON
		}
	}
	return nil
}

func canonicalFloat(size int) Convert {
	bits := 64
	if size == 4 {
		bits = 32
	}
	return func(dst, value []byte) ([]byte, error) {
		switch n, err := strconv.ParseFloat(string(value), bits); {
		case err != nil:
			return append(dst, value...), nil
		case n == 0: // not every server keeps its sign
			return append(dst, '0'), nil
		default:
			return strconv.AppendFloat(dst, n, 'x', -1, 64), nil
		}
	}
}

func withoutIdleZeros(dst, value []byte) ([]byte, error) {
	clock, bc := bytes.CutSuffix(value, []byte(" BC"))
	if bytes.IndexByte(clock, '.') >= 0 {
		clock = bytes.TrimSuffix(bytes.TrimRight(clock, "0"), []byte("."))
	}
	if dst = append(dst, clock...); bc {
		dst = append(dst, " BC"...)
	}
	return dst, nil
}

func sortedLabels(dst, value []byte) ([]byte, error) {
	labels := bytes.Split(value, []byte(","))
	slices.SortFunc(labels, bytes.Compare)
	return append(dst, bytes.Join(slices.CompactFunc(labels, bytes.Equal), []byte(","))...), nil
}

func canonicalAddress(dst, value []byte) ([]byte, error) {
	if address, err := netip.ParseAddr(string(value)); err == nil {
		return address.AppendTo(dst), nil
	}
	return append(dst, value...), nil
}

func canonicalJSON(dst, value []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var document any
	if decoder.Decode(&document) == nil {
		return appendDocument(dst, document), nil
	}
	return append(dst, value...), nil
}

// appendDocument takes what encoding/json has decoded.
func appendDocument(dst []byte, document any) []byte {
	switch v := document.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			dst = append(appendDocument(append(strconv.AppendQuote(dst, key), ':'), v[key]), ',')
		}
		return append(dst, '}')
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = append(appendDocument(dst, item), ',')
		}
		return append(dst, ']')
	case string:
		return strconv.AppendQuote(dst, v)
	case json.Number:
		dst, _ = plainNumber(dst, []byte(v)) // it never fails
		return dst
	case bool:
		return strconv.AppendBool(dst, v)
	}
	return append(dst, "null"...)
}
