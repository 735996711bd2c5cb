package adapt

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"strait/internal/change"
)

func TestGoalKeepsTheTargetsOwnSeries(t *testing.T) {
	series := func(next, step int64) change.Series {
		return change.Series{Next: big.NewInt(next), Step: step, Start: big.NewInt(1), Min: big.NewInt(-1000), Max: big.NewInt(1000)}
	}
	ring := func(next int64) change.Series {
		s := series(next, 1)
		s.Cycles = true
		return s
	}
	for name, c := range map[string]struct {
		source, own change.Series
		mutual      bool
		want        string
	}{
		"the same series":            {series(101, 2), series(1, 2), true, "101"},
		"even beside odd":            {series(101, 2), series(2, 2), false, "102"},
		"even beside odd, both ways": {series(101, 2), series(2, 2), true, "100"},
		"odd is then left alone":     {series(100, 2), series(101, 2), true, "99"},
		"descending":                 {series(-101, -10), series(-5, -10), false, "-105"},
		"descending, both ways":      {series(-101, -10), series(-5, -10), true, "-95"},
		"another step":               {series(101, 1), series(1, 30), false, "121"},
		"used up":                    {series(1001, 1), series(1, 1), false, "1001"},
		"round again":                {ring(3), ring(900), false, "3"},
		"too far":                    {series(1002, 1), series(1, 1), false, "beyond the range"},
		"the other way":              {series(5, -1), series(1, 1), false, "one counts up"},
	} {
		goal, err := Goal(c.source, c.own, c.mutual)
		if got := fmt.Sprint(goal); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}
