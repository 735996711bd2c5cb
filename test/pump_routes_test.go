package test

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

const manyRows = `INSERT INTO a SELECT generate_series(1000000000, 1000060000)`

func TestPumpsShareATrail(t *testing.T) {
	pumpScenario(t)
	partTarget, sender := newPair(t).target, newSender(t)
	sender.source.Exec(`CREATE TABLE secrets (word text PRIMARY KEY);
		INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO secrets VALUES ('loaded-mystery')`)
	whole, part := sender.anotherHost(), sender.anotherHost()
	sender.addCapture()
	sender.join(whole, "east")
	sender.join(part, "east")
	sender.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(whole.address), allTables)
	sender.addPump("pmp2", "./dirdat/aa", remoteTrail, rmthost(part.address), "TABLE public.a;")
	whole.addApply("app1", remoteTrail, sender.target)
	part.addApply("app2", remoteTrail, partTarget)
	startAll(sender, whole, part)
	sender.wait()

	// What is left out comes first in a transaction, last, and alone.
	sender.source.Exec(`INSERT INTO b VALUES (2); INSERT INTO a VALUES (2)`)
	sender.source.Exec(`INSERT INTO a VALUES (3); INSERT INTO secrets VALUES ('streamed-mystery')`)
	sender.source.Exec(`INSERT INTO b VALUES (3)`)
	sender.wait()
	sender.run("STOP pmp2")
	sender.source.Exec(`INSERT INTO b VALUES (4)`)
	sender.insert(4)
	sender.run("START pmp2")
	sender.wait()

	sender.requireEqual()
	sender.requireEqualDefinitions()
	if rows := partTarget.Text(`SELECT string_agg(n::text, ' ' ORDER BY n) FROM a`); rows != "1 2 3 4" || partTarget.HasTable("b") || partTarget.HasTable("secrets") {
		t.Errorf("the second target should have only table a, with 1 to 4. That holds %q", rows)
	}
	if !whole.trailHolds("mystery") || part.trailHolds("mystery") || part.trailHolds("secrets") {
		t.Error("the table that PMP2 leaves out should reach only PMP1's host")
	}
}

func (h *host) trailHolds(text string) (found bool) {
	h.t.Helper()
	for _, file := range h.trailFiles(remoteTrail) {
		content, err := os.ReadFile(file)
		must(h.t, err)
		found = found || bytes.Contains(content, []byte(text))
	}
	return found
}

func TestPumpRelaysOverThreeHosts(t *testing.T) {
	pumpScenario(t)
	first := newSender(t)
	first.insert(1)
	middle, last := first.anotherHost(), first.anotherHost()
	first.join(middle, "east")
	middle.join(last, "hub")
	first.addCapture()
	first.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(middle.address), allTables)
	middle.addPump("relay", remoteTrail, "./dirdat/cc", rmthost(last.address), allTables)
	last.addApply("app1", "./dirdat/cc", first.target)
	startAll(last, middle, first)
	first.requireRows("a", "1")
	first.run("INFO CHAIN").says("EXTRACT CAP1 RUNNING", "EXTRACT PMP1 RUNNING", "Readers on "+middle.address, "EXTRACT RELAY RUNNING",
		"Readers on "+last.address, "REPLICAT APP1 RUNNING", "Applied CSN")

	last.run("STOP app1")
	first.insert(2)
	eventually(t, "wait names the Replicat two hosts away", func() bool {
		result := first.strait("wait", "--timeout", "200ms")
		first.requireFailure(result)
		return strings.Contains(result.Output(), "APP1")
	})
	first.requireRowsNow("a", "1")
	last.run("START app1")
	first.requireRows("a", "1 2")
}

// The second source first names the trail that the first one writes.
func TestPumpsOfTwoSourcesFeedOneHost(t *testing.T) {
	pumpScenario(t)
	west := newSender(t)
	east, receiver := newRoute(t)
	west.join(receiver, "west")
	west.addCapture()
	west.addPump("pmp1", "./dirdat/aa", "dirdat/bb", rmthost(receiver.address), allTables)
	west.insert(10)
	west.run("START cap1")
	west.startToAbend("PMP1").says("another Pump is writing that trail")
	east.run("STOP pmp1")
	west.startToAbend("PMP1").says("another Pump", "Choose another")
	east.run("START pmp1")

	west.run("DELETE EXTRACT pmp1")
	west.addPump("pmp1", "./dirdat/aa", "./dirdat/cc", rmthost(receiver.address), allTables)
	receiver.addApply("app2", "./dirdat/cc", west.target)
	startAll(west, receiver)
	east.insert(1, 2)
	west.insert(20)
	east.requireRows("a", "1 2")
	west.requireRows("a", "10 20")
}

func TestPumpInsideAnExtractCapturesWhileTheLinkIsDown(t *testing.T) {
	pumpScenario(t)
	sender := newSender(t)
	sender.insert(1)
	receiver := sender.anotherHost()
	sender.join(receiver, "east")
	sender.write("dirprm/cap1.prm", "EXTRACT cap1", "USERIDALIAS src", rmthost(receiver.address), "RMTTRAIL "+remoteTrail, "INITIALLOAD", allTables)
	sender.run(addExtract, "ADD RMTTRAIL "+remoteTrail+", EXTRACT cap1, MEGABYTES 1")
	receiver.addApply("app1", remoteTrail, sender.target)
	startAll(sender, receiver)
	sender.requireRows("a", "1")

	receiver.manager.Kill()
	sender.awaitTrouble("CAP1", "Manager is not running there")
	sender.source.Exec(manyRows)
	written := sender.source.Text(`SELECT pg_current_wal_lsn()`)
	eventually(t, "CAP1 has captured that", func() bool {
		return sender.source.Text(`SELECT $1::text::pg_lsn >= $2::text::pg_lsn`, sender.awaitState("CAP1", "RUNNING").CSN, written) == "t"
	})
	sender.requireRowsNow("a", "1")

	sender.run("STOP cap1", "START cap1")
	receiver.startManager()
	sender.wait()
	sender.requireEqual()
}

func TestPumpCompresses(t *testing.T) {
	pumpScenario(t)
	sender := newSender(t)
	sender.source.Exec(manyRows)
	receiver := sender.anotherHost()
	plain, compressed := receiver.proxy(0), receiver.proxy(0)
	sender.join(receiver, "east")
	sender.addCapture()
	sender.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(compressed.Address())+", COMPRESS", allTables)
	sender.addPump("pmp2", "./dirdat/aa", "./dirdat/cc", rmthost(plain.Address()), allTables)
	receiver.addApply("app1", remoteTrail, sender.target)
	startAll(sender, receiver)
	sender.wait()
	sender.requireEqual()
	if compressed.Sent()*2 > plain.Sent() {
		t.Errorf("the trail took %d bytes with COMPRESS, and %d without", compressed.Sent(), plain.Sent())
	}
}

// A second trail, purged by the same Manager, shows when that has had its chance to purge the first.
func TestPumpKeepsFilesUntilApplied(t *testing.T) {
	pumpScenario(t)
	sender, receiver := newRoute(t, "PURGEOLDEXTRACTS ./dirdat/aa*, USECHECKPOINTS, UNTILAPPLIED", "PURGEOLDEXTRACTS ./dirdat/zz*, FREQUENCYSECONDS 1")
	receiver.run("STOP app1")
	sender.source.Exec(manyRows)
	sender.awaitDelivered("PMP1")
	sender.run("STOP ER *") // Their checkpoints are now past the first file.

	sender.write("dirprm/cap2.prm", "EXTRACT cap2", "USERIDALIAS src", "EXTTRAIL ./dirdat/zz", "TABLE public.b;")
	sender.run("ADD EXTRACT cap2, TRANLOG, BEGIN NOW", "ADD EXTTRAIL ./dirdat/zz, EXTRACT cap2", "START cap2", "SEND cap2, ROLLOVER", "SEND cap2, ROLLOVER", "STOP cap2")
	sender.awaitPurge("./dirdat/zz")
	if !sender.hasFirstFile("./dirdat/aa") {
		t.Fatal("a file was purged that the remote Replicat has yet to apply")
	}
	sender.run("INFO CHAIN").says("Purging is held back at ./dirdat/aa000000000 by EXTRACT PMP1 until what it sends is applied")

	startAll(sender, receiver)
	sender.wait()
	sender.requireEqual()
	sender.awaitPurge("./dirdat/aa")

	// What is kept is enough to replace the remote trail.
	receiver.run("STOP app1")
	sender.source.Exec(manyRows)
	sender.awaitDelivered("PMP1")
	receiver.loseTrail()
	sender.insert(1)
	sender.run(sender.awaitRebuildAdvice(), "START pmp1")
	sender.awaitDelivered("PMP1")
	receiver.run("START app1")
	sender.wait()
	sender.requireEqual()
}
