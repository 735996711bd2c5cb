package human

import (
	"strings"
	"testing"
	"time"
)

func TestWording(t *testing.T) {
	type serial uint64
	for _, c := range []struct{ got, want string }{
		{Number(999), "999"},
		{Number(-1234), "-1,234"},
		{Number(serial(1234567)), "1,234,567"},
		{Count(0, "table"), "0 tables"},
		{Count(1, "table"), "1 table"},
		{Count(2000, "large transaction"), "2,000 large transactions"},
		{Some([]string{"b", "a", "b"}), "a, b"},
		{Some(strings.Split("kjihgfedcba", "")), "a, b, c, d, e, f, g, h, i, j and more"},
		{Size(0), "0 kB"},
		{Size(300), "0.3 kB"},
		{Size(4 << 20), "4 MB"},
		{Size(3 << 29), "1.5 GB"},
		{Size(1 << 50), "1024 TB"},
		{Duration(412300 * time.Microsecond), "412ms"},
		{Duration(61400 * time.Millisecond), "1m1s"},
		{Clock(-time.Second), "00:00:00"},
		{Clock(100*time.Hour + 62*time.Second), "100:01:02"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
