package neutral

import (
	"testing"

	"strait/internal/change"
)

func TestCanonical(t *testing.T) {
	for _, c := range []struct {
		t                  change.Type
		value, same, other string
	}{
		{change.Type{Kind: change.Decimal}, "100.50", "1.005e2", "10.05"},
		{change.Type{Kind: change.Decimal}, "100", "100.0", "1"},
		{change.Type{Kind: change.Float, Size: 4}, "0.1", "0.10000000149011612", "0.10000001"},
		{change.Type{Kind: change.Float, Size: 8}, "0.1", "1e-1", "0.10000000149011612"},
		{change.Type{Kind: change.DateTime}, "0044-03-15 10:00:10 BC", "0044-03-15 10:00:10.000 BC", "0044-03-15 10:00:10"},
		{change.Type{Kind: change.Duration}, "100:00:00", "100:00:00.0", "100:00:00.01"},
		{change.Type{Kind: change.String, Fixed: true}, "a", "a  ", " a"},
		{change.Type{Kind: change.Set}, "a,b", "b,a", "ab"},
		{change.Type{Kind: change.Other}, "2001:db8::", "2001:DB8:0::0", "2001:db8::1"},
		{change.Type{Kind: change.JSON}, `{"a":[1.0,"é"],"b":null}`, `{"b": null, "a": [1, "\u00e9"]}`, `{"a":["1","é"],"b":null}`},
		{change.Type{Kind: change.JSON}, `12345678901234567890123`, `1.2345678901234567890123e22`, `12345678901234567890124`},
	} {
		of := func(value string) string {
			out, _ := Canonical(c.t, true)(nil, []byte(value))
			return string(out)
		}
		if of(c.value) != of(c.same) || of(c.value) == of(c.other) {
			t.Errorf("%+v gives %q, %q and %q", c, of(c.value), of(c.same), of(c.other))
		}
	}
}
