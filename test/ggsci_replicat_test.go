package test

import (
	"fmt"
	"strings"
	"testing"
)

// storedPlace returns APP1's sequence number and RBA in the target's checkpoint table.
func (c *console) storedPlace() string {
	c.t.Helper()
	return strings.Join(c.run("DBLOGIN USERIDALIAS tgt", "INFO CHECKPOINTTABLE").find(`APP1 +(\d+) +(\d+)`), " ")
}

func TestGGSCIRepositionsAReplicat(t *testing.T) {
	t.Parallel()
	c := newChain(t)
	c.refuse("ALTER REPLICAT app1, EXTSEQNO 0, EXTRBA 0").says("is running; stop it first")
	c.run("STOP app1")
	start := c.storedPlace()
	c.insert(1)
	c.source.Exec(`INSERT INTO a VALUES (2); INSERT INTO b VALUES (1), (2), (3)`)
	file := c.awaitCaptured("CAP1").Position.Seqno
	c.insert(3)
	toFile := fmt.Sprintf("ALTER REPLICAT app1, EXTSEQNO %d, EXTRBA 0", file)

	// A skip is spelt out, reaches the checkpoint table, and can be undone.
	rba := c.run(toFile).says("This skips 2 transactions", "public.a 2 rows", "public.b 3 rows", "REPLICAT altered.").find(`moves from .* to .* RBA (\d+)`)[0]
	if got, want := c.storedPlace(), fmt.Sprint(file, " ", rba); got != want {
		t.Errorf("the checkpoint table says %s, want %s", got, want)
	}
	c.run("ALTER REPLICAT app1, UNDO").says("is back at")
	if got := c.storedPlace(); got != start {
		t.Errorf("after UNDO the checkpoint table says %s, want %s", got, start)
	}
	c.refuse("ALTER REPLICAT app1, UNDO").says("no repositioning to undo")
	c.run(toFile, "START app1")
	c.requireRows("a", "3")
	c.requireRowsNow("b", "")
	c.refuse("STOP app1", "ALTER REPLICAT app1, UNDO").says("has applied changes since")

	// An RBA inside a transaction is refused. Its neighbours are accepted, and repeat what follows.
	start = c.storedPlace()
	nearest := c.refuse(fmt.Sprintf("ALTER REPLICAT app1, EXTSEQNO %d, EXTRBA %d", file, atoi(t, rba)+1)).says("no transaction starts at").
		find(`(EXTSEQNO \d+, EXTRBA \d+) and (EXTSEQNO \d+, EXTRBA \d+)`)
	if got := c.storedPlace(); got != start || !strings.HasSuffix(nearest[0], " "+rba) {
		t.Errorf("the checkpoint went from %s to %s; the nearest to RBA %s + 1 are %q", start, got, rba, nearest)
	}
	c.refuse("ALTER REPLICAT app1, EXTSEQNO 99, EXTRBA 0").says("there is no file")
	c.run("ALTER REPLICAT app1, "+nearest[1], "START app1").says("This repeats 1 transaction", "public.a 1 row")
	c.requireRows("a", "3 3")

	// A time divides the backlog.
	c.run("STOP app1")
	c.insert(4)
	between := c.sourceClock()
	c.insert(5)
	c.awaitCaptured("CAP1")
	c.run("ALTER REPLICAT app1, BEGIN "+between, "START app1").says("This skips 1 transaction", "public.a 1 row")
	c.requireRows("a", "3 3 5")

	// BEGIN NOW also covers what the Extract has yet to capture.
	c.run("STOP *")
	c.insert(6)
	c.run("ALTER REPLICAT app1, BEGIN NOW").says("has not reached that point yet")
	c.insert(7)
	c.run("START *")
	c.requireRows("a", "3 3 5 7")

	// A move to another trail can be undone too.
	c.run("STOP app1")
	c.insert(8)
	c.awaitCaptured("CAP1")
	c.run("ALTER REPLICAT app1, EXTTRAIL ./dirdat/bb", "INFO app1").says("leaves behind 1 transaction", "File ./dirdat/bb")
	c.run("ALTER REPLICAT app1, UNDO", "START app1")
	c.requireRows("a", "3 3 5 7 8")

	// A group that is added anew starts where it is told to.
	c.run("STOP app1", "DELETE app1")
	c.insert(9)
	file = c.awaitCaptured("CAP1").Position.Seqno
	c.insert(10)
	c.run(fmt.Sprintf("%s, EXTSEQNO %d, EXTRBA 0, INTEGRATED, PARALLEL", addReplicat, file), "START app1").omits("NOTE:").says("REPLICAT added.")
	c.requireRows("a", "3 3 5 7 8 10")
}

// commitAndCapture inserts a number, and returns the CSN that the trail gives its transaction.
func (c *console) commitAndCapture(n int) string {
	c.t.Helper()
	file := c.awaitCaptured("CAP1").TrailFile
	c.insert(n)
	c.awaitCaptured("CAP1")
	records := answer{c.t, c.mustStrait("logdump", file, "--json").Stdout}
	return records.find(`(?is)"insert".*?"csn": ?"([^"]+)"`)[0]
}

func TestGGSCIStartsAReplicatAtACSN(t *testing.T) {
	t.Parallel()
	c := newChain(t)
	c.run("STOP app1")
	c.insert(1)
	second := c.commitAndCapture(2)
	c.run("START REPLICAT app1, ATCSN " + second).says("This skips 1 transaction")
	c.requireRows("a", "2")

	c.run("STOP app1")
	third := c.commitAndCapture(3)
	c.insert(4)
	c.run("START REPLICAT app1, AFTERSCN " + third)
	c.requireRows("a", "2 4")

	// A CSN that has been passed repeats nothing.
	c.run("STOP app1", "START app1, ATCSN "+second).says("This skips no changes.").omits("WARNING")
	c.run("STOP app1", "START app1, AFTERCSN 0/1").says("WARNING", "changes between 0/1 and there are not in it")
	c.requireRows("a", "2 4")
	c.refuse("STOP app1", "START app1, AFTERCSN nonsense").says("nonsense")

	// One that the trail has not reached holds across a kill.
	c.run("STOP cap1")
	c.insert(5, 6)
	ahead := c.source.Text(`SELECT pg_current_wal_insert_lsn()`)
	c.insert(7)
	c.run("START app1, AFTERCSN " + ahead).says("has not reached that point yet")
	c.awaitLogged("Passing over transactions up to and including CSN "+ahead, 1)
	c.run("KILL REPLICAT app1", "STATUS app1", "INFO app1").says("Killed process", "REPLICAT APP1: ABENDED", "Skipping", ahead, "Next START REPLICAT APP1")
	c.run("START app1", "START cap1")
	c.requireRows("a", "2 4 7")
}

func TestGGSCISkipsTheTransactionThatFails(t *testing.T) {
	t.Parallel()
	c := newChain(t)
	c.run("STOP app1")
	c.target.Exec(`INSERT INTO b VALUES (4711)`)
	c.insert(1)
	c.source.Exec(`INSERT INTO a VALUES (2); INSERT INTO b VALUES (4711)`)
	c.insert(3)
	c.awaitCaptured("CAP1")
	c.pipe("START app1") // The abend may come before or after its answer.
	c.awaitState("APP1", "ABENDED")
	c.requireRowsNow("a", "1")

	const skip = "START REPLICAT APP1, SKIPTRANSACTION"
	c.run("INFO ALL", "INFO app1").says("REPLICAT ABENDED APP1", "Status ABENDED", "Error", "duplicate key", "Row", "4711", "Next", skip, "strait logdump")
	answer{t, c.mustStrait("status").Stdout}.says("REPLICAT APP1 ABENDED", "Error", "duplicate key", "Row", "4711", "Try", skip)
	c.run("VIEW GGSEVT").says("OGG-01296", "OGG-01668", "PROCESS ABENDING.")

	c.run(skip).says("Skipping the transaction with CSN", "public.a", "public.b", "4711", "saved in", "APP1.dsc", "REPLICAT APP1 starting")
	c.requireRows("a", "1 3")
	answer{t, c.mustStrait("discards").Stdout}.says("WAITING", "public.a", "skipped by SKIPTRANSACTION", "public.b", "4711")
	c.refuse("STOP app1", skip).says("no whole transaction to skip")
}
