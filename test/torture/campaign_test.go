package torture

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"strait/internal/testkit/suite"
)

var (
	episodes  = flag.Int("episodes", 0, "how many episodes to run; `make torture` sets it")
	faults    = flag.Int("faults", 0, "the faults in an episode after its load; 0 is each kind twice")
	firstSeed = flag.Uint64("seed", 0, "the first episode's seed, which the others count on from; 0 picks one")
	onlyKinds = flag.String("only", "", "a regular expression for the kinds of fault to strike with")
	withGiant = flag.Bool("giant", true, "put a transaction larger than the bound on memory into each episode")
	trace     = flag.Bool("notes", false, "show each fault as it strikes")
	keepIn    = flag.String("keep", "../../bin/torture", "where a failed episode leaves its files")
)

var must = suite.Must

func TestMain(m *testing.M) { suite.Main(m) }

// An episode's seed picks its source and target, so that any four in a row have every pairing.
var pairings = [][2]engine{{postgres, postgres}, {mariaDB, mariaDB}, {postgres, mariaDB}, {mariaDB, postgres}}

func TestCampaign(t *testing.T) {
	if *episodes == 0 {
		t.Skip("make torture runs this")
	}
	suite.Binary(t)
	first := cmp.Or(*firstSeed, uint64(len(pairings))*(1+rand.Uint64N(1e8)))
	total := new(tally)
	t.Cleanup(func() { t.Logf("seeds %d to %d:\n%s", first, first+uint64(*episodes)-1, total) })
	for seed := first; seed < first+uint64(*episodes); seed++ {
		pairing := pairings[seed%uint64(len(pairings))]
		t.Run(fmt.Sprintf("%d,%s-to-%s", seed, pairing[0].name, pairing[1].name), func(t *testing.T) {
			t.Parallel()
			newEpisode(t, seed, pairing[0], pairing[1], total).run()
		})
	}
}

// A tally counts what a campaign did, under headings.
type tally struct {
	mu     sync.Mutex
	counts map[string]int64
}

func (t *tally) update(heading string, next func(int64) int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int64{}
	}
	t.counts[heading] = next(t.counts[heading])
}

func (t *tally) add(heading string, n int64) {
	t.update(heading, func(sum int64) int64 { return sum + n })
}

func (t *tally) raise(heading string, n int64) {
	t.update(heading, func(highest int64) int64 { return max(highest, n) })
}

func (t *tally) String() string {
	var text strings.Builder
	for _, heading := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%9d  %s\n", t.counts[heading], heading)
	}
	return text.String()
}
