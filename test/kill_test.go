package test

import (
	"errors"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

var killSeed = flag.Uint64("seed", 0, "seed for the moments at which TestKills and TestPumpUnderFaults strike; 0 picks one")

// killPlan says how many kills are aimed at each stage of a replication's life.
type killPlan struct {
	scale                  int
	setup, load, streaming int
	// provenInLoad is how many kills must be shown to have cut a load short.
	provenInLoad int
}

// TestKills checks the promise "Just START": under pgbench's writes, sync is killed again and again and only ever
// started the same way. Small trail files make the kills meet rollovers and purges too.
func TestKills(t *testing.T) {
	t.Parallel()
	plan := killPlan{scale: 3, setup: 4, load: 10, streaming: 36, provenInLoad: 4}
	if !*thorough {
		plan = killPlan{scale: 2, setup: 2, load: 4, streaming: 8, provenInLoad: 1}
	}
	seed := *killSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("to aim at the same moments again: go test ./test -run TestKills -seed %d", seed)

	// On the shared source, every other test would have to decode this one's WAL.
	p := newPair(t, onSource(newServer(t, localserver.Options{})))
	p.source.InitPgbench(plan.scale)
	writers := p.source.StartPgbench()
	k := killer{pair: p, random: rand.New(rand.NewPCG(seed, 0)), accounts: int64(plan.scale) * accountsPerScale}

	for range plan.setup {
		k.killWhileStarting()
	}
	if proven := k.killDuringLoad(plan.load); proven < plan.provenInLoad {
		t.Fatalf("only %d kills cut a load short, want %d", proven, plan.provenInLoad)
	}

	run := k.start()
	p.wait()
	reader := startBalanceReader(p.target)
	run.Kill()
	for range plan.streaming - 1 {
		if k.random.IntN(3) == 0 {
			k.killWhileStarting()
		} else {
			k.killWhileStreaming()
		}
	}

	run = k.start()
	awaitStreamedRows(run, "pgbench_history", 200)
	writers.Stop()
	p.wait()
	must(t, reader.Stop())
	p.requireEqual()
	p.requireEqualDefinitions()

	if states := reader.states.Load(); states < int64(plan.streaming/4) {
		t.Errorf("the reader saw only %d states of the target, too few to vouch for it", states)
	}
	if status := p.status(); status.Replicat().Position.Seqno < 2 {
		t.Errorf("the trail hardly rolled over: %+v", status.Replicat())
	}
	eventually(t, "the first trail file is purged", func() bool {
		_, err := os.Stat(filepath.Join(p.home, "dirdat", "aa000000000"))
		return errors.Is(err, fs.ErrNotExist)
	})
	run.Stop()
}

type killer struct {
	*pair
	random   *rand.Rand
	accounts int64
}

func (k killer) start() *syncRun { return k.startSync("--yes", "--trail-megabytes", "1") }

func (k killer) killWithin(run *syncRun, limit time.Duration) {
	k.t.Helper()
	time.Sleep(time.Duration(k.random.Int64N(int64(limit))))
	run.Kill()
}

// killWhileStarting hits the checks, the setup of a new home, and recovery from the kill before.
func (k killer) killWhileStarting() {
	k.t.Helper()
	k.killWithin(k.start(), 200*time.Millisecond)
}

func (k killer) killWhileStreaming() {
	k.t.Helper()
	run := k.start()
	run.AwaitStatus("Replicat applies changes", func(status testkit.Status) bool { return status.Replicat().Counts.Updates > 0 })
	k.killWithin(run, 200*time.Millisecond)
}

// killDuringLoad kills at random depths into the load, shallow ones first, since a deep one may let it finish.
// A kill is proven to be in the load if this run was loading before it, and the target lacks accounts after it.
func (k killer) killDuringLoad(kills int) (proven int) {
	k.t.Helper()
	depths := make([]int64, kills)
	for i := range depths {
		share := k.random.Float64()
		depths[i] = int64(share * share * float64(k.accounts))
	}
	slices.Sort(depths)
	depths[kills-1] = k.accounts // The last aims at the building of keys, which follows the rows.

	for _, depth := range depths {
		run := k.start()
		wasLoading := false
		run.AwaitStatus("the load is deep enough, or over", func(status testkit.Status) bool {
			if load := status.Extract().Load; load != nil {
				wasLoading = true
				return load.Rows >= depth
			}
			return k.targetHasAllAccounts()
		})
		k.killWithin(run, 20*time.Millisecond)
		if wasLoading && !k.targetHasAllAccounts() {
			proven++
		}
	}
	k.t.Logf("%d of %d kills aimed at the load cut it short", proven, kills)
	return proven
}

func (k killer) targetHasAllAccounts() bool {
	k.t.Helper()
	return k.target.HasTable("pgbench_accounts") && k.target.Int(`SELECT count(*) FROM pgbench_accounts`) == k.accounts
}
