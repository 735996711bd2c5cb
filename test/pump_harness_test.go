package test

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"strait/internal/testkit"
	"strait/internal/testkit/suite"
)

// A host is a home with a running Manager, which keeps its port through restarts. Hosts share nothing but TCP.
type host struct {
	*console
	manager *testkit.Process
	address string
}

const (
	remoteTrail     = "./dirdat/bb"
	allTables       = "TABLE public.*;"
	purgeEachSecond = "PURGEOLDEXTRACTS ./dirdat/*, USECHECKPOINTS, FREQUENCYSECONDS 1"
)

// pumpScenario begins a test that does not depend on the server's version.
func pumpScenario(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("a Pump does not depend on the server's version")
	}
	t.Parallel()
}

func hostOf(c *console, managerParameters ...string) *host {
	c.t.Helper()
	h := &host{console: c, manager: c.startManager(managerParameters...)}
	port := answer{c.t, h.manager.Output()}.find(`Manager started \(port (\d+)`)[0]
	h.address = "127.0.0.1:" + port
	c.write("dirprm/mgr.prm", append([]string{"PORT " + port}, managerParameters...)...)
	return h
}

// newSender has the alias src, and on the source the tables a and b. As a has no key, a change that is applied twice
// shows there.
func newSender(t *testing.T, managerParameters ...string) *host {
	t.Helper()
	h := hostOf(newConsole(t), managerParameters...)
	h.source.Exec(`CREATE TABLE a (n int); CREATE TABLE b (n int PRIMARY KEY)`)
	h.logSource()
	return h
}

func (h *host) logSource() {
	h.t.Helper()
	h.run(storeLogin(h.source, "src"), "DBLOGIN USERIDALIAS src", "ADD TRANDATA public.*")
}

// anotherHome returns an empty home, for the same databases.
func (c *console) anotherHome() *console {
	c.t.Helper()
	home, err := os.MkdirTemp(suite.Scratch(), "home-")
	must(c.t, err)
	return consoleOf(c.at(home))
}

func (h *host) anotherHost(managerParameters ...string) *host {
	h.t.Helper()
	return hostOf(h.anotherHome(), managerParameters...)
}

// join pairs h with a host that is to know it by a name.
func (h *host) join(receiver *host, name string) {
	h.t.Helper()
	invitation := answer{h.t, receiver.mustStrait("pair", "invite", name).Stdout}
	h.mustStrait(strings.Fields(invitation.find(`strait (pair join .*)`)[0])...)
}

// proxy returns a way to h over a network that the test controls.
func (h *host) proxy(roundTrip time.Duration) *testkit.Proxy {
	h.t.Helper()
	return newProxy(h.t, h.address, roundTrip)
}

func rmthost(address string) string {
	name, port, _ := net.SplitHostPort(address) // a listener gave it
	return "RMTHOST " + name + ", MGRPORT " + port + ", TIMEOUT 2"
}

// addCapture adds CAP1, which loads all tables into ./dirdat/aa and then captures them.
func (h *host) addCapture() {
	h.t.Helper()
	h.writeExtract("INITIALLOAD", allTables)
	h.run(addExtract, addTrail+", MEGABYTES 1")
}

// addPump adds a stopped Pump. Its parameters must include RMTHOST and TABLE.
func (h *host) addPump(name, from, to string, parameters ...string) {
	h.t.Helper()
	h.write("dirprm/"+name+".prm", append([]string{"EXTRACT " + name, "PASSTHRU", "RMTTRAIL " + to}, parameters...)...)
	h.run("ADD EXTRACT "+name+", EXTTRAILSOURCE "+from, "ADD RMTTRAIL "+to+", EXTRACT "+name+", MEGABYTES 1")
}

// addApply adds a stopped Replicat that creates its tables.
func (h *host) addApply(name, trail string, target *database) {
	h.t.Helper()
	h.write("dirprm/"+name+".prm", "REPLICAT "+name, "USERIDALIAS "+name, "CREATETABLES", mapAll)
	h.run(storeLogin(target, name), "ADD REPLICAT "+name+", EXTTRAIL "+trail)
}

// newRoute has CAP1 and PMP1 running on one host and APP1 on another, all caught up. The parameters are the sender's.
func newRoute(t *testing.T, managerParameters ...string) (sender, receiver *host) {
	t.Helper()
	sender = newSender(t, managerParameters...)
	receiver = sender.anotherHost()
	sender.join(receiver, "east")
	sender.addCapture()
	sender.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(receiver.address), allTables)
	receiver.addApply("app1", remoteTrail, sender.target)
	startAll(sender, receiver)
	sender.wait()
	return sender, receiver
}

func startAll(hosts ...*host) {
	for _, h := range hosts {
		h.t.Helper()
		h.run("START ER *")
	}
}

// awaitDelivered waits until all that the source has committed is durable beyond a group, whatever the readers there do.
func (h *host) awaitDelivered(name string) {
	h.t.Helper()
	serial := h.awaitCaptured("CAP1").Serial
	eventually(h.t, name+" has delivered", func() bool {
		delivery := h.awaitState(name, "RUNNING").Delivery
		return delivery != nil && delivery.Serial >= serial
	})
}

// awaitTrouble waits until a running group says why nothing arrives, in its status, in INFO and in the log.
func (h *host) awaitTrouble(name string, phrases ...string) {
	h.t.Helper()
	h.awaitLogged(phrases[0], 1)
	delivery := h.awaitState(name, "RUNNING").Delivery
	answer{h.t, delivery.Trouble}.says(phrases...)
	h.run("INFO " + name).says(phrases...)
}

// startToAbend starts a group that must abend, and returns its error.
func (h *host) startToAbend(name string) answer {
	h.t.Helper()
	h.pipe("START " + name) // The abend may come before or after the answer.
	return answer{h.t, h.awaitState(name, "ABENDED").Error}
}

// trailFiles returns the paths of a trail's files, oldest first.
func (h *host) trailFiles(trail string) []string {
	h.t.Helper()
	files, err := filepath.Glob(h.path(trail) + "[0-9]*[0-9]")
	must(h.t, err)
	return files
}

func (h *host) hasFirstFile(trail string) bool {
	return slices.Contains(h.trailFiles(trail), h.path(trail)+"000000000")
}

func (h *host) awaitPurge(trail string) {
	h.t.Helper()
	eventually(h.t, "the first file of "+trail+" is purged", func() bool { return len(h.trailFiles(trail)) > 0 && !h.hasFirstFile(trail) })
}
