package torture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"strait/internal/testkit"
)

// A promise is one of those in docs/concepts.md.
type promise string

const (
	noLoss       promise = "No loss"
	noDuplicates promise = "No duplicates"
	consistent   promise = "Consistent"
	justStart    promise = "Just START"
	bounded      promise = "Bounded"
	harmless     promise = "Harmless"
)

type breach struct {
	promise  promise
	evidence string
}

func (b *breach) Error() string {
	return fmt.Sprintf("the promise %s is broken: %s", b.promise, b.evidence)
}

func (p promise) broken(format string, args ...any) *breach {
	return &breach{p, fmt.Sprintf(format, args...)}
}

// A state is what one query, and so one snapshot, shows of the target.
type state struct {
	Clock, Entries, Tickets, LastTicket int64
	Amounts, Balances, Hits, BulkHits   int64
	Items                               int64
}

func (d *database) state(ctx context.Context) (s state, err error) {
	err = d.pool.Load().QueryRowContext(ctx, `SELECT (SELECT n FROM clock), count(*), count(DISTINCT ticket), coalesce(max(ticket), 0),
		coalesce(sum(amount), 0), (SELECT sum(balance) FROM accounts), coalesce(sum(hits), 0), (SELECT sum(hits) FROM bulk),
		(SELECT count(*) FROM items) FROM ledger`).Scan(&s.Clock, &s.Entries, &s.Tickets, &s.LastTicket,
		&s.Amounts, &s.Balances, &s.Hits, &s.BulkHits, &s.Items)
	return s, err
}

// judge requires the source's state after some commit, and none earlier than the one seen before. What is missing may
// yet arrive, so a single state cannot show a loss.
func (s state) judge(before state) *breach {
	switch {
	case s.Entries != s.Tickets:
		return noDuplicates.broken("the target's ledger has %d entries for %d transactions", s.Entries, s.Tickets)
	case s.Tickets != s.Clock || s.LastTicket != s.Clock || s.Amounts != s.Balances || s.Hits != s.BulkHits || s.Items != min(s.Clock, itemLives):
		return consistent.broken("a reader saw a state that the source never had: %+v", s)
	case s.Clock < before.Clock:
		return consistent.broken("the target went back from transaction %d to %d", before.Clock, s.Clock)
	}
	return nil
}

// startAudit reads the target until the episode ends. A query fails while the target is down or a table is being altered.
func (e *episode) startAudit() {
	var last state
	e.repeat(func() time.Duration { return 25 * time.Millisecond }, func() {
		now, err := e.target.state(e.ctx)
		if err != nil || now == last {
			return
		}
		if breach := now.judge(last); breach != nil {
			e.report(breach)
		}
		last = now
		e.audited.Store(now.Clock)
		e.tally.add("checks: states of the target", 1)
	})
}

// compare judges the contents of the two sides, when the target should have caught up.
func compare(source, target []string) *breach {
	surplus := map[string]int{}
	for _, line := range source {
		surplus[line]--
	}
	for _, line := range target {
		surplus[line]++
	}
	diff := testkit.DiffMultisets("the tables differ", source, target)
	switch {
	case slices.ContainsFunc(source, func(line string) bool { return surplus[line] > 0 }):
		return noDuplicates.broken("%s", diff)
	case diff != "": // a row that only the target has is a lost delete or update
		return noLoss.broken("%s", diff)
	}
	return nil
}

// difference stops the application until `strait wait` has returned, and compares every row.
func (e *episode) difference() (*breach, error) {
	e.app.writing.Lock()
	defer e.app.writing.Unlock()
	if breach := e.wait(); breach != nil {
		return breach, nil
	}
	source, sourceErr := e.source.contents(e.ctx)
	target, targetErr := e.target.contents(e.ctx)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return nil, err
	}
	e.tally.add("checks: comparisons of every row", 1)
	return compare(source, target), nil
}

func (e *episode) rest() {
	e.note("rest")
	e.check()
	breach, err := e.difference()
	must(e.t, err)
	e.require(breach)
	e.check()
	for _, p := range e.processes() {
		e.checkMemory(p)
	}
}

// memoryLimit is well below the giant transaction, and allows Replicat twice its pool and the program itself.
const memoryLimit = 128 << 20

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// checkMemory asks the kernel for the process's peak so far. What it reports at the end would count the parent's.
func (e *episode) checkMemory(p *process) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())) // check notices a process that has ended
	match := peakMemory.FindSubmatch(status)
	if match == nil {
		return
	}
	kilobytes, err := strconv.ParseInt(string(match[1]), 10, 64)
	must(e.t, err)
	e.tally.raise("peak MB: "+p.name, kilobytes>>10)
	if kilobytes<<10 > memoryLimit {
		e.require(bounded.broken("%s has taken %d MB", p.name, kilobytes>>10))
	}
}

func (e *episode) checkNoTraces() {
	for _, d := range []*database{e.source, e.target} {
		traces, err := d.list(e.ctx, d.traces)
		if must(e.t, err); len(traces) > 0 {
			e.require(harmless.broken("Strait has left this on the %s: %s", d.role, strings.Join(traces, ", ")))
		}
	}
}

func TestCheckersNameTheBrokenPromise(t *testing.T) {
	whole := state{Clock: 3, Entries: 3, Tickets: 3, LastTicket: 3, Amounts: 9, Balances: 9, Items: 3}
	with := func(change func(*state)) *breach { s := whole; change(&s); return s.judge(state{}) }
	for name, c := range map[string]struct {
		got  *breach
		want promise
	}{
		"whole":        {whole.judge(whole), ""},
		"replayed":     {with(func(s *state) { s.Entries++ }), noDuplicates},
		"torn":         {with(func(s *state) { s.Balances++ }), consistent},
		"out of order": {with(func(s *state) { s.Clock, s.LastTicket = 4, 4 }), consistent},
		"gone back":    {whole.judge(state{Clock: 4}), consistent},
		"equal":        {compare([]string{"a", "b", "b"}, []string{"b", "a", "b"}), ""},
		"one copy":     {compare([]string{"b", "b"}, []string{"b"}), noLoss},
		"stale":        {compare([]string{"new"}, []string{"old"}), noLoss},
		"twice":        {compare([]string{"a"}, []string{"a", "a"}), noDuplicates},
	} {
		if c.got == nil && c.want != "" || c.got != nil && c.got.promise != c.want {
			t.Errorf("%s: got %v, want a breach of %q", name, c.got, c.want)
		}
	}
}
