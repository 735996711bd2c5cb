package torture

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"strait/internal/testkit"
	"strait/internal/testkit/suite"
)

// A chain is Strait on two hosts. The Replicat has a home of its own, so that a copy of that can stand for another machine.
//
//	source ═ Extract ─ trail ─ Pump ═ Collector ─ trail ─ Replicat ═ target
//
// The double lines are links that can fail.
type chain struct {
	sending, receiving                          *host
	pumpLink                                    *testkit.Proxy
	extract, pump, manager, collector, replicat *process
}

// A host is a disk with a home.
type host struct {
	name string
	disk *testkit.Disk
	home string
}

// A process is a part of the chain. It is the test's own child, so that one which ends by itself cannot go unnoticed.
type process struct {
	*testkit.Process
	name, home string
	args       []string
	// links are those that it connects over.
	links []*testkit.Proxy
}

func (c *chain) processes() []*process {
	return []*process{c.manager, c.collector, c.replicat, c.pump, c.extract}
}

func (e *episode) newHost(name string) *host {
	// The giant transaction is in the spool and the trail at once, and in the trail again after each crash.
	megabytes := 256
	if *withGiant {
		megabytes = 1024
	}
	disk, err := testkit.MountDisk(e.ctx, suite.Scratch(), megabytes)
	must(e.t, err)
	e.t.Cleanup(disk.Close)
	return &host{name, disk, filepath.Join(disk.Path, name)}
}

const purging = "PURGEOLDEXTRACTS ./dirdat/*, USECHECKPOINTS, FREQUENCYSECONDS 1"

// buildChain sets the chain up as a user would, with sizes so small that faults meet rollovers, purges and overlapping batches.
func (e *episode) buildChain() {
	e.sending, e.receiving = e.newHost("sending"), e.newHost("receiving")
	from, to, apply := e.sending.home, e.receiving.home, filepath.Join(e.receiving.disk.Path, "applying")
	group := func(name, home, program, file string, link *testkit.Proxy) *process {
		return &process{name: name, home: home, args: []string{program, "paramfile", "dirprm/" + file + ".prm"}, links: []*testkit.Proxy{link}}
	}
	e.manager = &process{name: "source's Manager", home: from, args: []string{"manager"}}
	e.collector = &process{name: "Collector", home: to, args: []string{"manager"}}
	for _, home := range []string{from, to, apply} {
		e.ggsci(home, "CREATE SUBDIRS")
	}
	e.write(from, "mgr", purging)
	e.start(e.collector)
	var port []string
	e.await("the Collector listens", func() bool {
		port = regexp.MustCompile(`Manager started \(port (\d+)`).FindStringSubmatch(e.collector.Output())
		return port != nil
	})
	e.write(to, "mgr", "PORT "+port[1], purging)
	e.pumpLink = e.newLink("127.0.0.1:" + port[1])
	code := regexp.MustCompile(`strait pair join \S+ (\S+)`).FindStringSubmatch(e.strait(to, "pair", "invite", "east"))
	e.strait(from, "pair", "join", e.pumpLink.Address(), code[1])
	e.kill(e.collector)

	tables := e.source.schema + ".*"
	e.write(from, "cap", "EXTRACT cap", "USERIDALIAS source", "EXTTRAIL ./dirdat/aa", "INITIALLOAD", "DDL INCLUDE MAPPED", "TABLE "+tables+";")
	e.write(from, "pmp", "EXTRACT pmp", "RMTHOST "+strings.Replace(e.pumpLink.Address(), ":", ", MGRPORT ", 1)+", TIMEOUT 2"+oneOf(e.random, "", ", COMPRESS"),
		"RMTTRAIL ./dirdat/bb", "PASSTHRU", "TABLE *.*;")
	e.write(apply, "app", "REPLICAT app", "USERIDALIAS target", "CREATETABLES", "DBOPTIONS INTEGRATEDPARAMS (PARALLELISM 4, EAGER_SIZE 2000)",
		"GROUPTRANSOPS "+oneOf(e.random, "50", "200", "1000"), "STREAMS_POOL_SIZE 16M", fmt.Sprintf("MAP %s, TARGET %s.*;", tables, e.target.schema))
	e.ggsci(from, e.source.storeLogin(), "DBLOGIN USERIDALIAS source", "ADD TRANDATA "+tables, "ADD EXTRACT cap, TRANLOG, BEGIN NOW",
		"ADD EXTTRAIL ./dirdat/aa, EXTRACT cap, MEGABYTES 1", "ADD EXTRACT pmp, EXTTRAILSOURCE ./dirdat/aa", "ADD RMTTRAIL ./dirdat/bb, EXTRACT pmp, MEGABYTES 1")
	e.ggsci(apply, e.target.storeLogin(), "ADD REPLICAT app, EXTTRAIL "+filepath.Join(to, "dirdat/bb"))
	e.extract = group("Extract", from, "extract", "cap", e.source.link)
	e.pump = group("Pump", from, "extract", "pmp", e.pumpLink)
	e.replicat = group("Replicat", apply, "replicat", "app", e.target.link)
	e.collector.links = []*testkit.Proxy{e.pumpLink}
}

func (d *database) storeLogin() string {
	return fmt.Sprintf(`ALTER CREDENTIALSTORE ADD USER "%s", ALIAS %s`, d.server.url(d.link.Address()), d.role)
}

// tearDown ends replication as the manual says.
func (e *episode) tearDown() {
	e.note("teardown")
	for _, p := range e.processes() {
		p.Signal(syscall.SIGTERM)
		suite.Succeed(e.t, p.Process)
	}
	e.ggsci(e.sending.home, "DELETE EXTRACT pmp!", "DBLOGIN USERIDALIAS source", "UNREGISTER EXTRACT cap", "DELETE EXTRACT cap!")
	e.ggsci(e.replicat.home, "DBLOGIN USERIDALIAS target", "DELETE REPLICAT app!")
}

func (e *episode) write(home, name string, lines ...string) {
	must(e.t, os.WriteFile(filepath.Join(home, "dirprm", name+".prm"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (e *episode) launch(home, input string, args ...string) *testkit.Process {
	cmd := suite.Binary(e.t).Command(e.ctx, home, args...)
	if cmd.Stdin = strings.NewReader(input); len(args) > 1 && args[1] == "paramfile" {
		cmd.Dir = home
	}
	started, err := testkit.Start(cmd)
	must(e.t, err)
	return started
}

func (e *episode) strait(home string, args ...string) string {
	return suite.Succeed(e.t, e.launch(home, "", args...))
}

func (e *episode) ggsci(home string, commands ...string) {
	suite.Succeed(e.t, e.launch(home, strings.Join(commands, "\n")+"\n", "ggsci"))
}

func (e *episode) start(p *process) { p.Process = e.launch(p.home, "", p.args...) }

func (e *episode) kill(p *process) {
	e.checkMemory(p)
	if p.Kill(); p.State().Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		e.require(p.endedByItself())
	}
}

func (p *process) endedByItself() *breach {
	output := p.Output()
	return justStart.broken("%s ended by itself, with %s:\n%s", p.name, p.State(), output[max(0, len(output)-1500):])
}

// wait returns when Strait says that the target has all that the source has committed.
func (e *episode) wait() *breach {
	waiting := e.launch(e.sending.home, "", "wait", "--timeout", patience.String())
	for !waiting.Exited() {
		if breach := e.abend(); breach != nil {
			waiting.Kill()
			return breach
		}
		time.Sleep(20 * time.Millisecond)
	}
	if err := waiting.Result().Err(); err != nil {
		return justStart.broken("the target does not catch up: %v", err)
	}
	return nil
}

func (e *episode) abend() *breach {
	for _, p := range e.processes() {
		if p != nil && p.Process != nil && p.Exited() {
			return p.endedByItself()
		}
	}
	return nil
}
