package torture

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"strait/internal/testkit"
	"strait/internal/testkit/suite"
)

// A fault strikes, and then does all that an operator would: it takes the cause away, and starts what has been killed.
type fault struct {
	name   string
	strike func()
	// awaitsTarget marks one that needs the target to take new transactions, which it does only after the first load.
	awaitsTarget bool
}

func (e *episode) faults() (faults []fault) {
	add := func(name string, strike func()) { faults = append(faults, fault{name, strike, false}) }
	addLater := func(name string, strike func()) { faults = append(faults, fault{name, strike, true}) }
	for _, p := range e.processes() {
		add("SIGKILL: "+p.name, func() { e.restart(p) })
	}
	add("SIGKILL: all five", func() { e.restart(e.processes()...) })
	for _, p := range []*process{e.extract, e.pump, e.collector, e.replicat} {
		addLater("SIGSTOP, second copy refused: "+p.name, func() { e.freeze(p) })
		addLater("SIGSTOP, replaced while its connections linger: "+p.name, func() { e.replace(p) })
	}
	addLater("SIGSTOP, replaced from another home, woken: Replicat", e.wakeReplacedReplicat)
	for _, d := range []*database{e.source, e.target} {
		add("immediate shutdown: "+d.role, func() { e.shutDown(d) })
		add("connections cut: "+d.role, d.link.Cut)
	}
	add("connections cut: Pump", e.pumpLink.Cut)
	for name, cut := range map[string]func(*testkit.Request){"lost": (*testkit.Request).Cut, "unanswered": e.loseAnswer, "late": e.deliverLate} {
		addLater("COMMIT "+name, func() { cut(e.catch(e.target.isCommit, func() {})) })
		addLater("DDL "+name, func() { cut(e.catch(isDDL, e.app.migrate)) })
	}
	for _, h := range []*host{e.sending, e.receiving} {
		add("full disk: "+h.name, func() { e.fillDisk(h) })
	}
	addLater("failover of the source", e.failOver)
	slices.SortFunc(faults, func(a, b fault) int { return strings.Compare(a.name, b.name) })
	return faults
}

func (e *episode) restart(processes ...*process) {
	for _, p := range processes {
		e.kill(p)
	}
	e.pause(100 * time.Millisecond)
	for _, i := range e.random.Perm(len(processes)) {
		e.start(processes[i])
	}
}

// suspend waits until a process has started, as one that has yet to take its lock is rightly replaced.
func (e *episode) suspend(p *process) {
	e.await(p.name+" has started", func() bool { return strings.Contains(p.Output(), " started") })
	p.Signal(syscall.SIGSTOP)
}

// freeze starts a second copy in the same home, which must leave the suspended one alone.
func (e *episode) freeze(p *process) {
	e.suspend(p)
	second := e.launch(p.home, "", p.args...)
	defer second.Kill()
	e.await("a second "+p.name+" is refused", second.Exited)
	suite.Fail(e.t, second, "already running")
	e.pause(500 * time.Millisecond)
	p.Signal(syscall.SIGCONT)
}

// replace is a host that hangs and is reset: the other ends never hear of it, and get its last words long afterwards.
func (e *episode) replace(p *process) {
	e.suspend(p)
	for _, link := range p.links {
		link.StallOpen()
		defer link.Resume()
	}
	e.pause(300 * time.Millisecond)
	e.restart(p)
	// PostgreSQL keeps the slot for a reader that has been silent for less than a minute, which is mostly too long to wait for.
	if p == e.extract && e.random.IntN(8) > 0 {
		e.pause(3 * time.Second)
	} else {
		e.awaitProgress()
	}
}

// wakeReplacedReplicat lets two copies run, with no lock between them but the target's checkpoint.
func (e *episode) wakeReplacedReplicat() {
	e.awaitProgress()
	e.pause(100 * time.Millisecond)
	old := *e.replicat
	e.suspend(&old)
	defer old.Kill()
	e.replicat.home = filepath.Join(e.receiving.disk.Path, fmt.Sprint("applying-", e.struck))
	_, err := testkit.Run(exec.Command("cp", "-a", old.home, e.replicat.home))
	must(e.t, err)
	e.start(e.replicat)
	e.awaitProgress()
	old.Signal(syscall.SIGCONT)
	e.await("the replaced Replicat has stopped", old.Exited)
	e.check()
	if !strings.Contains(old.Output(), "another copy of this group has taken over") {
		e.require(old.endedByItself())
	}
}

// during marks an outage, in which the application may fail.
func (d *database) during(e *episode, outage func()) {
	d.outages.Add(1)
	outage()
	must(e.t, d.use(d.server))
	d.outages.Add(1)
}

func (e *episode) shutDown(d *database) {
	d.during(e, func() {
		must(e.t, d.server.crash(e.ctx))
		e.pause(300 * time.Millisecond)
		must(e.t, d.server.start(e.ctx))
	})
}

func (e *episode) failOver() {
	old := e.source.server
	standby := old.addStandby(e)
	e.pause(time.Second)
	e.source.during(e, func() {
		must(e.t, standby.crashPrimary(e.ctx, e.source.link))
		if e.random.IntN(2) == 0 { // the address moves before the promotion
			e.source.link.Redirect(standby.address())
			e.pause(time.Second)
		}
		must(e.t, standby.Promote(e.ctx))
		e.source.server = standby
	})
	e.formerLogs += old.log()
	e.source.servers = e.source.servers[1:]
	must(e.t, old.Close())
}

// catch returns a request of Replicat's that a cause has brought about.
func (e *episode) catch(matches func([]byte) bool, cause func()) (request *testkit.Request) {
	caught := e.target.link.Trap(matches)
	cause()
	e.await("Replicat sends the request that is to be cut", func() bool { return len(caught) > 0 })
	return <-caught
}

func isDDL(request []byte) bool {
	return slices.ContainsFunc([]string{"ALTER TABLE ", "CREATE TABLE ", "CREATE INDEX ", "DROP TABLE ", "DROP INDEX ", "RENAME TABLE "},
		func(words string) bool { return bytes.Contains(request, []byte(words)) })
}

func (e *episode) loseAnswer(r *testkit.Request) {
	select {
	case <-r.Deliver():
	case <-time.After(time.Second): // it waits for a lock, or the server has ended the session
	}
	r.Cut()
}

// deliverLate has the request arrive while Replicat connects anew, or after it has gone on.
func (e *episode) deliverLate(r *testkit.Request) {
	r.HangUp()
	if e.pause(300 * time.Millisecond); e.random.IntN(2) == 0 {
		e.awaitProgress()
	}
	e.loseAnswer(r)
}

// fillDisk keeps a disk full for a while, whatever is purged. A process may have to start on it.
func (e *episode) fillDisk(h *host) {
	must(e.t, h.disk.Fill())
	if e.random.IntN(2) == 0 {
		e.app.largeTransaction(e.random)
	}
	for range 3 + e.random.IntN(10) {
		e.pause(200 * time.Millisecond)
		must(e.t, h.disk.Fill())
	}
	if e.random.IntN(2) == 0 {
		victim := oneOf(e.random, e.collector, e.replicat)
		if h == e.sending {
			victim = oneOf(e.random, e.manager, e.extract, e.pump)
		}
		e.note("and %s is killed", victim.name)
		e.restart(victim)
		e.pause(time.Second)
	}
	must(e.t, h.disk.Free())
}
