package torture

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"strait/internal/testkit"
	"strait/internal/testkit/suite"
)

const (
	// patience is for the chain to get over a fault, even with the giant transaction on its way.
	patience = 2 * suite.Patience
	// At slowRate a load lasts long enough to be struck, and to need a side trail.
	slowRate     = 600 << 10
	faultsInLoad = 4
	faultsToRest = 12
)

// An episode is one life of a chain, from its load to its teardown. The seed fixes its script and its application's
// transactions, but not how the two interleave.
type episode struct {
	t      *testing.T
	ctx    context.Context
	seed   uint64
	random *rand.Rand
	tally  *tally

	source, target *database
	app            *application
	chain

	background sync.WaitGroup
	// reported is the first breach that the background has seen, and audited the last ticket that it has seen on the target.
	reported atomic.Pointer[breach]
	audited  atomic.Int64

	struck     int
	diary      []string
	formerLogs string
}

func newEpisode(t *testing.T, seed uint64, source, target engine, total *tally) *episode {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	e := &episode{t: t, ctx: ctx, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), tally: total}
	e.app = &application{episode: e}
	e.source, e.target = e.newDatabase("source", source), e.newDatabase("target", target)
	for _, statement := range schema {
		must(t, e.source.exec(ctx, statement))
	}
	e.buildChain()
	t.Cleanup(func() {
		if t.Failed() {
			e.keepEvidence()
		}
		cancel()
		e.background.Wait()
	})
	return e
}

func (e *episode) run() {
	kinds := slices.DeleteFunc(e.faults(), func(f fault) bool { return !regexp.MustCompile(*onlyKinds).MatchString(f.name) })
	if len(kinds) == 0 {
		e.t.Fatalf("no kind of fault matches %s", *onlyKinds)
	}
	e.app.start()
	e.load(slices.DeleteFunc(slices.Clone(kinds), func(f fault) bool { return f.awaitsTarget }))
	e.rest()
	e.startAudit()

	count := cmp.Or(*faults, 2*len(kinds))
	giantAt := e.random.IntN(count)
	var order []int
	for i := range count {
		if len(order) == 0 {
			order = e.random.Perm(len(kinds))
		}
		f := kinds[order[0]]
		if order = order[1:]; *withGiant && i == giantAt {
			e.strikeGiant(f)
		} else {
			e.strikeScene(f)
		}
		if (count-i-1)%faultsToRest == 0 {
			e.awaitProgress()
			e.rest()
		}
	}
	e.tearDown()
	e.checkNoTraces()
	e.require(e.reported.Load())
	e.tally.add("workload: transactions", e.audited.Load())
	e.tally.add("episodes passed: "+e.source.name+" to "+e.target.name, 1)
}

// load starts the chain, and strikes while the tables are being copied.
func (e *episode) load(kinds []fault) {
	e.source.link.SetRate(slowRate)
	defer e.source.link.SetRate(0)
	for _, p := range e.processes() {
		e.start(p)
	}
	for i := 0; i < faultsInLoad && len(kinds) > 0; i++ {
		e.pause(3 * time.Second)
		e.strike(oneOf(e.random, kinds...), e.duringLoad())
	}
}

// duringLoad names the scene, if Extract says that it is loading.
func (e *episode) duringLoad() string {
	status, err := testkit.ParseStatus(e.strait(e.sending.home, "status", "--json"))
	must(e.t, err)
	if slices.ContainsFunc(status.Groups, func(g testkit.Group) bool { return g.Load != nil }) {
		return "during a load"
	}
	return "beside a load"
}

// strikeScene gives the chain something to do, and strikes while that is on its way. Half of the faults
// come without a wait for the recovery from the one before.
func (e *episode) strikeScene(f fault) {
	if e.random.IntN(2) == 0 {
		e.awaitProgress()
	}
	scene := "in small transactions"
	switch e.random.IntN(10) {
	case 0, 1:
		e.app.largeTransaction(e.random)
		scene = "just after a large transaction"
	case 2, 3, 4:
		e.app.migrate()
		scene = "just after DDL"
	case 5:
		e.source.link.SetRate(slowRate)
		defer e.source.link.SetRate(0)
		e.awaitProgress() // the order needs an Extract that is up or down, and not starting
		e.note("reload")
		e.strait(e.sending.home, "reload", "archive", "visitors", "--no-wait")
		e.tally.add("workload: reloads ordered", 1)
		e.pause(5 * time.Second)
		scene = e.duringLoad()
	}
	e.pause(150 * time.Millisecond)
	e.strike(f, scene)
}

func (e *episode) strikeGiant(f fault) {
	e.awaitProgress()
	e.app.giantTransaction()
	e.pause(2 * time.Second)
	e.strike(f, "just after a giant transaction")
	e.rest()
	e.app.alone(`TRUNCATE TABLE giant`)
}

func (e *episode) strike(f fault, scene string) {
	e.check()
	e.struck++
	e.note("fault %d: %s, %s", e.struck, f.name, scene)
	f.strike()
	e.tally.add("faults", 1)
	e.tally.add("faults by kind: "+f.name, 1)
	e.tally.add("faults by scene: "+scene, 1)
}

// awaitProgress returns when the auditor has seen a transaction on the target that the source had yet to commit.
func (e *episode) awaitProgress() {
	now, err := e.source.ticket(e.ctx)
	must(e.t, err)
	e.app.tickets.Store(now)
	e.await(fmt.Sprint("the target has passed transaction ", now), func() bool { return e.audited.Load() > now })
}

// await checks the promises while it waits. What never happens breaks one too, since no more than START should be needed.
func (e *episode) await(what string, condition func() bool) {
	for began := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		if e.check(); time.Since(began) > patience {
			e.require(justStart.broken("waited %s until %s", patience, what))
		}
	}
}

// check ends the episode if the background has seen a breach, or a process has ended.
func (e *episode) check() {
	seen := e.reported.Load()
	if seen != nil && seen.promise == consistent {
		// If the tables do not become equal either, that is the graver fault.
		if lasting, _ := e.difference(); lasting != nil && lasting.promise != justStart {
			seen = lasting
		}
	}
	e.require(cmp.Or(seen, e.abend()))
}

func (e *episode) require(b *breach) {
	if b != nil {
		e.t.Fatal(b)
	}
}

// report is require for the background.
func (e *episode) report(b *breach) { e.reported.CompareAndSwap(nil, b) }

// repeat runs step in the background until the episode ends.
func (e *episode) repeat(interval func() time.Duration, step func()) {
	e.background.Go(func() {
		for {
			select {
			case <-e.ctx.Done():
				return
			case <-time.After(interval()):
				step()
			}
		}
	})
}

// pause only varies the moment of a fault. Nothing depends on its length.
func (e *episode) pause(limit time.Duration) { time.Sleep(upTo(e.random, limit)) }

func (e *episode) note(format string, args ...any) {
	e.diary = append(e.diary, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
	if *trace {
		e.t.Log(e.diary[len(e.diary)-1])
	}
}

func (e *episode) lastNotes() string { return strings.Join(e.diary[max(0, len(e.diary)-6):], "\n") }

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
