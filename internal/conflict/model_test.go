package conflict_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/conflict"
)

// A site has one row, and the changes that it has yet to send.
type site struct {
	rule *conflict.Rule
	row  change.Row
	log  []*change.Record
}

func (s *site) number(column int) int {
	n, _ := strconv.Atoi(string(s.row.Values(nil)[column].Data))
	return n
}

// A workload returns a site's next row. unique is a number that no other write gets, and that rises.
type workload func(rng *rand.Rand, s *site, unique int) (delta int, note string, at int)

// play lets two sites write and receive at random, and returns their last rows and the sum of all deltas.
func play(t *testing.T, rng *rand.Rand, rules [2]*conflict.Rule, write workload) (rows [2]string, sum, conflicts int) {
	sites := [2]*site{{rule: rules[0], row: row("1|0|a|0")}, {rule: rules[1], row: row("1|0|a|0")}}
	for step := 1; step < 40 || len(sites[0].log)+len(sites[1].log) > 0; step++ {
		n := rng.IntN(2)
		switch s, other := sites[n], sites[1-n]; {
		case step < 40 && rng.IntN(2) == 0:
			delta, note, at := write(rng, s, step)
			after := row(fmt.Sprintf("1|%d|%s|%d", s.number(1)+delta, note, at))
			sent := after.Values(nil)
			if note == string(s.row.Values(nil)[2].Data) && rng.IntN(2) == 0 {
				sent[2] = change.Value{} // as a log leaves out a long value
			}
			s.log, s.row, sum = append(s.log, recordOf(accounts, s.row, change.NewRow(sent...))), after, sum+delta
		case len(other.log) > 0:
			v, err := s.rule.Decide(other.log[0], s.row)
			if err != nil || v.Action == conflict.Refuse {
				t.Fatalf("%s on %s: %v %s", other.log[0], show(s.row), err, v.Account)
			}
			if s.row, other.log = result(v, s.row), other.log[1:]; v.Conflict != "" {
				conflicts++
			}
		}
	}
	return [2]string{show(sites[0].row), show(sites[1].row)}, sum, conflicts
}

// TestWhichRulesConverge holds the documentation's claims, both ways, against seeded histories of two sites.
func TestWhichRulesConverge(t *testing.T) {
	anyNote := func(rng *rand.Rand) string { return string(rune('a' + rng.IntN(3))) }
	distinct := func(rng *rand.Rand, _ *site, unique int) (int, string, int) {
		return rng.IntN(5) - 2, anyNote(rng), unique
	}
	counter := func(rng *rand.Rand, s *site, _ int) (int, string, int) {
		return rng.IntN(5) - 2, anyNote(rng), s.number(3) + 1
	}
	skewed := func(rng *rand.Rand, _ *site, unique int) (int, string, int) {
		return rng.IntN(5) - 2, anyNote(rng), unique + 100*rng.IntN(2)
	}
	sumsAlone := func(rng *rand.Rand, s *site, unique int) (int, string, int) {
		if rng.IntN(2) == 0 {
			return 1, string(s.row.Values(nil)[2].Data), s.number(3)
		}
		return counter(rng, s, unique)
	}
	const all, overwrite = "COMPARECOLS (ALL), ", "COMPARECOLS (ALL), RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, OVERWRITE))"
	orEqual := strings.NewReplacer("USEMAX", "USEMAXEQ").Replace
	for _, c := range []struct {
		name      string
		clauses   [2]string
		write     workload
		converges bool
	}{
		{"distinct times", [2]string{bank, bank}, distinct, true},
		{"distinct times, all compared", [2]string{all + bank, all + bank}, distinct, true},
		{"distinct times, modified compared", [2]string{"COMPARECOLS (KEYANDMOD), " + latest, latest}, distinct, true},
		{"ties go to one side", [2]string{bank, orEqual(bank)}, counter, true},
		{"ties go to one side, all compared", [2]string{all + latest, all + orEqual(latest)}, counter, true},
		{"sums change without the time", [2]string{bank, orEqual(bank)}, sumsAlone, true},
		{"one side always wins", [2]string{overwrite, strings.Replace(overwrite, "OVERWRITE", "IGNORE", 1)}, distinct, true},
		{"ties are kept", [2]string{bank, bank}, counter, false},
		{"ties are swapped", [2]string{orEqual(bank), orEqual(bank)}, counter, false},
		{"times go back", [2]string{bank, orEqual(bank)}, skewed, false},
		{"both overwrite", [2]string{overwrite, overwrite}, distinct, false},
	} {
		var rules [2]*conflict.Rule
		for i, clauses := range c.clauses {
			var err error
			if _, rules[i], err = compile(t, accounts, clauses); err != nil {
				t.Fatal(err)
			}
		}
		diverged, conflicts := 0, 0
		for seed := range uint64(1000) {
			rows, sum, met := play(t, rand.New(rand.NewPCG(seed, 7)), rules, c.write)
			if conflicts += met; rows[0] != rows[1] {
				if diverged++; c.converges {
					t.Fatalf("%s, seed %d: the sites end with %q", c.name, seed, rows)
				}
			}
			if want := fmt.Sprintf("1|%d|", sum); strings.Contains(c.clauses[0], "USEDELTA") && (!strings.HasPrefix(rows[0], want) || !strings.HasPrefix(rows[1], want)) {
				t.Fatalf("%s, seed %d: the sites end with %q, and the deltas add up to %d", c.name, seed, rows, sum)
			}
		}
		if conflicts < 5000 || !c.converges && diverged == 0 {
			t.Errorf("%s: %d conflicts, and %d histories diverged", c.name, conflicts, diverged)
		}
	}
}
