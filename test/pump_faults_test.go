package test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

var faultRounds = flag.Int("fault-rounds", 2, "how many times TestPumpUnderFaults goes through all its kinds of fault")

// Two hosts replicate pgbench, with its load, while the network fails and every process is killed. Small trail files
// make the faults meet rollovers and purges at both ends.
func TestPumpUnderFaults(t *testing.T) {
	onlyThorough(t)
	pumpScenario(t)
	seed := cmp.Or(*killSeed, rand.Uint64())
	t.Logf("for the same faults again: go test ./test -run TestPumpUnderFaults -all -seed %d -fault-rounds %d", seed, *faultRounds)

	// On the shared source, every other test would have to decode this one's WAL.
	sender := hostOf(newConsole(t, onSource(newServer(t, localserver.Options{}))), purgeEachSecond)
	receiver := sender.anotherHost(purgeEachSecond)
	s := &storm{t: t, random: rand.New(rand.NewPCG(seed, 0)), sender: sender, receiver: receiver, link: receiver.proxy(0),
		groups: map[string]*testkit.Process{}, faults: map[string]int{}}
	sender.source.InitPgbench(1)
	sender.logSource()
	sender.join(receiver, "east")
	sender.addCapture()
	sender.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(s.link.Address()), allTables)
	receiver.addApply("app1", remoteTrail, sender.target)
	writers := sender.source.StartPgbench()
	for _, name := range []string{"app1", "pmp1", "cap1"} {
		s.start(name)
	}

	s.duringLoad()
	sender.wait()
	reader := startBalanceReader(sender.target)
	for range *faultRounds {
		s.round()
	}
	writers.Stop()
	sender.wait()
	s.requireAlive()

	must(t, reader.Stop())
	sender.requireEqual()
	sender.requireEqualDefinitions()
	if states := reader.states.Load(); states < int64(*faultRounds) {
		t.Errorf("the reader saw only %d states of the target, too few to vouch for it", states)
	}
	sender.awaitPurge("./dirdat/aa")
	receiver.awaitPurge(remoteTrail)
	t.Logf("%d transactions came through %d faults: %v", sender.target.Int(`SELECT count(*) FROM pgbench_history`), s.total, s.faults)
}

// A storm runs the groups as its own children, so that one which ends by itself cannot go unnoticed.
type storm struct {
	t                *testing.T
	random           *rand.Rand
	sender, receiver *host
	link             *testkit.Proxy
	groups           map[string]*testkit.Process
	faults           map[string]int
	total            int
}

type fault struct {
	name   string
	strike func()
}

// breaks are the faults that end the Pump's connection at once.
func (s *storm) breaks() []fault {
	return []fault{
		{"cut", s.link.Cut},
		{"Pump killed", func() { s.restart("pmp1") }},
		{"Collector killed", func() { s.restartManager(s.receiver) }},
	}
}

func (s *storm) others() []fault {
	return []fault{
		{"Replicat killed", func() { s.restart("app1") }},
		{"Extract killed", func() { s.restart("cap1") }},
		{"source's Manager killed", func() { s.restartManager(s.sender) }},
		{"delay", func() { s.link.SetRoundTrip(s.upTo(100 * time.Millisecond)) }},
		{"short stall", func() { s.link.Stall(); time.Sleep(s.upTo(500 * time.Millisecond)); s.link.Resume() }},
		{"long stall", s.stallUntilReplaced},
		{"Pump killed in a stall", func() {
			s.link.StallOpen()
			s.restart("pmp1")
			time.Sleep(s.upTo(500 * time.Millisecond))
			s.link.Resume()
		}},
	}
}

func (s *storm) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

func (s *storm) strike(f fault) {
	s.t.Helper()
	s.requireAlive()
	f.strike()
	s.faults[f.name]++
	s.total++
}

// duringLoad breaks the connection each time that it has carried some more of the load.
func (s *storm) duringLoad() {
	s.t.Helper()
	s.link.SetRoundTrip(40 * time.Millisecond)
	for _, f := range append(s.breaks(), s.others()[0]) {
		goal := s.link.Sent() + 50_000 + s.random.Int64N(200_000)
		s.await("the link has carried more", func() bool { return s.link.Sent() >= goal })
		time.Sleep(s.upTo(60 * time.Millisecond))
		if !s.sender.target.HasTable("pgbench_accounts") || s.sender.target.Int(`SELECT count(*) FROM pgbench_accounts`) < accountsPerScale {
			f.name += " in the load"
		}
		s.strike(f)
	}
}

// round strikes with each kind of fault, and with the breaks twice. Half of them meet the recovery from the one before.
func (s *storm) round() {
	s.t.Helper()
	faults := append(append(s.breaks(), s.breaks()...), s.others()...)
	for _, i := range s.random.Perm(len(faults)) {
		if s.random.IntN(2) == 0 {
			s.awaitProgress()
		}
		if s.random.IntN(6) == 0 { // a transaction of several frames and files
			s.sender.source.Exec(`UPDATE pgbench_accounts SET filler = $1 WHERE aid <= 10000`, strings.Repeat("x", s.random.IntN(80)))
		}
		time.Sleep(s.upTo(100 * time.Millisecond))
		s.strike(faults[i])
	}
	s.awaitProgress()
}

// stallUntilReplaced leaves the Pump to notice the silence. What it had sent arrives after it has connected anew.
func (s *storm) stallUntilReplaced() {
	s.t.Helper()
	s.awaitProgress()
	connections := s.receiver.logged("Receiving trail")
	s.link.StallOpen()
	s.await("the Pump has connected anew", func() bool { return s.receiver.logged("Receiving trail") > connections })
	s.link.Resume()
}

func (s *storm) awaitProgress() {
	s.t.Helper()
	const sum = `SELECT sum(bbalance) FROM pgbench_branches`
	before := s.sender.target.Int(sum)
	s.await("the target has moved on", func() bool { return s.sender.target.Int(sum) != before })
}

func (s *storm) await(what string, condition func() bool) {
	s.t.Helper()
	eventually(s.t, what, func() bool { s.requireAlive(); return condition() })
}

func (s *storm) start(name string) {
	s.t.Helper()
	h, program := s.sender, "extract"
	if name == "app1" {
		h, program = s.receiver, "replicat"
	}
	s.groups[name] = h.start(program, "paramfile", h.path("dirprm/"+name+".prm"))
}

func (s *storm) restart(name string) {
	s.t.Helper()
	s.kill(s.groups[name])
	s.start(name)
}

func (s *storm) restartManager(h *host) {
	s.t.Helper()
	s.kill(h.manager)
	h.manager = h.startManager()
}

func (s *storm) kill(process *testkit.Process) {
	s.t.Helper()
	if process.Kill(); process.State().Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		s.t.Fatalf("before it was killed, %s", process.Result())
	}
}

func (s *storm) requireAlive() {
	s.t.Helper()
	for name, process := range s.groups {
		if process.Exited() {
			s.t.Fatalf("after %d faults, %s: %s", s.total, name, process.Result())
		}
	}
}
