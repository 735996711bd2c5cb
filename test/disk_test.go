package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/testkit"
)

const (
	trailLimit = 4 << 20
	// The table has no key, so a change that is applied twice shows. A row takes about 1 KB.
	wideTable = `CREATE TABLE wide (n int, filler text)`
)

// addWide commits so many transactions of so many rows.
func (p *pair) addWide(transactions, rows int) {
	p.t.Helper()
	p.source.Exec(fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..%d LOOP
		INSERT INTO wide SELECT i * 100000 + g, repeat('x', 1000) FROM generate_series(1, %d) g; COMMIT; END LOOP; END $$`, transactions, rows))
}

// trailBytes adds up the files of the trails whose names begin with a path.
func trailBytes(t *testing.T, path string) (total int64) {
	files, err := filepath.Glob(path + "*[0-9]")
	must(t, err)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil { // It may just have been purged.
			total += info.Size()
		}
	}
	return total
}

// awaitNoRoom waits until a running group gives these words as its reason for waiting.
func (m managedHome) awaitNoRoom(name, phrase string) (group testkit.Group) {
	m.t.Helper()
	eventually(m.t, name+" waits with the words: "+phrase, func() bool {
		group = m.awaitState(name, "RUNNING")
		return strings.Contains(group.AwaitingSpace, phrase)
	})
	return group
}

func TestExtractWaitsAtTheTrailLimit(t *testing.T) {
	pumpScenario(t)
	p := newPair(t)
	p.source.Exec(wideTable)
	p.syncOnce("--yes", "--trail-limit", "4M")
	c := consoleOf(manage(p))
	manager := c.startManager("AUTOSTART EXTRACT *")
	p.addWide(80, 100)
	if group := c.awaitNoRoom("SYNCE", "limit of 4 MB. Nothing purges the trail"); group.TrailLimitBytes != trailLimit {
		t.Errorf("the status has a limit of %d", group.TrailLimitBytes)
	}
	c.stopManager(manager)
	c.startManager("PURGEOLDEXTRACTS ./dirdat/aa*, USECHECKPOINTS, MINKEEPFILES 3, FREQUENCYSECONDS 1")
	const why = "Purging waits for REPLICAT SYNCR, which is stopped"
	c.awaitNoRoom("SYNCE", why)
	c.run("INFO SYNCE").says(why)
	answer{t, p.mustStrait("status").Stdout}.says("Limit", why)
	p.requireFailure(p.strait("wait", "--timeout", "50ms"), "not running")

	c.run("STOP SYNCE")
	if group := c.awaitState("SYNCE", "STOPPED"); group.AwaitingSpace != "" {
		t.Errorf("a stopped group waits: %s", group.AwaitingSpace)
	}
	c.run("START SYNCE")
	c.awaitNoRoom("SYNCE", why)
	if size := trailBytes(t, c.path("dirdat/aa")); size < trailLimit || size > trailLimit+1<<20 {
		t.Errorf("the trail has %d bytes", size)
	}

	p.addWide(1, 6000) // larger than the limit
	// Replicat cannot write its checkpoint file at first: each write to that device finds no space.
	noRoom := c.path("dirchk/SYNCR.cpr.new")
	must(t, os.Symlink("/dev/full", noRoom))
	c.run("START SYNCR")
	eventually(t, "Replicat waits", func() bool { return strings.Contains(c.awaitState("SYNCR", "RUNNING").Retrying, "the disk is full") })
	must(t, os.Remove(noRoom))
	p.wait()
	p.requireEqual()
	if n := c.logged("only in the source's log"); n < 2 || n > 4 { // a slow machine may take minutes
		t.Errorf("two runs warned %d times", n)
	}
}

func TestLoadFinishesUnderTheTrailLimit(t *testing.T) {
	pumpScenario(t)
	p := newPair(t)
	p.execBoth(wideTable)
	p.addWide(1, 8000)
	blocker := p.target.Session()
	blocker.Exec(`BEGIN; LOCK TABLE wide IN SHARE MODE`)
	run := p.startSync("--yes", "--once", "--trail-limit", "4MB")
	run.AwaitStatus("the load waits", func(s testkit.Status) bool { return s.Extract().AwaitingSpace != "" && s.Extract().Load != nil })
	p.addWide(20, 100)
	eventually(t, "the side trail ends", func() bool { return strings.Contains(run.Output(), "the side trail has taken its quarter") })
	blocker.Exec(`COMMIT`)
	must(t, run.Result().Err())
	p.requireEqual()
	output := run.Output()
	answer{t, output}.says("has reached its limit of 4 MB", "Loaded 8,000 rows and applied 2,000 changes")
	if strings.Contains(output, "Manager") {
		t.Errorf("sync purges by itself, and blames Manager:\n%s", output)
	}
	if n := strings.Count(output, "Loading 1 table "); n != 1 {
		t.Errorf("the load began %d times:\n%s", n, output)
	}
	for _, step := range []struct {
		flags []string
		want  int64
	}{{nil, trailLimit}, {[]string{"--trail-limit", "1G"}, 1 << 30}, {[]string{"--trail-limit", "none"}, 0}} {
		if p.syncOnce(step.flags...); p.status().Extract().TrailLimitBytes != step.want {
			t.Errorf("after %v the limit is not %d", step.flags, step.want)
		}
	}
}

func TestPumpWaitsAtTheLimitOfItsRemoteTrail(t *testing.T) {
	pumpScenario(t)
	sender := newSender(t)
	sender.source.Exec(wideTable + `; ALTER TABLE wide REPLICA IDENTITY FULL`)
	receiver := sender.anotherHost(purgeEachSecond)
	sender.join(receiver, "east")
	sender.addCapture()
	sender.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(receiver.address), "TRAILLIMIT 4M", allTables)
	receiver.addApply("app1", remoteTrail, sender.target)
	startAll(sender)
	sender.awaitCaptured("CAP1")
	sender.addWide(55, 100)
	sender.awaitNoRoom("PMP1", "limit of 4 MB. Purging waits for REPLICAT APP1, which is stopped")
	if size := trailBytes(t, receiver.path(remoteTrail)); size > trailLimit+1<<20 {
		t.Errorf("the remote trail has %d bytes", size)
	}
	answer{t, sender.strait("diagnose", "PMP1", "--json").Stdout}.says(`"cause": "space"`)
	startAll(receiver)
	sender.wait()
	sender.requireEqual()
}

func TestSyncOutlastsAFullDisk(t *testing.T) {
	pumpScenario(t)
	disk, err := testkit.MountDisk(t.Context(), t.TempDir(), 48)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(disk.Close)
	p := newPair(t)
	p.home = filepath.Join(disk.Path, "home")
	p.source.Exec(wideTable)
	run := p.startSync("--yes", "--trail-megabytes", "1")
	p.wait()
	awaitFull := func() {
		t.Helper()
		run.AwaitStatus("Extract waits for room", func(s testkit.Status) bool { return strings.Contains(s.Extract().AwaitingSpace, "is full") })
	}

	must(t, disk.Fill())
	p.addWide(20, 100)
	awaitFull()
	must(t, disk.Fill()) // and what Extract has let go of
	p.requireFailure(p.strait("wait", "--timeout", "50ms"), "EXTRACT SYNCE is waiting for room", "is full")
	must(t, disk.Free())
	p.wait()
	p.requireEqual()

	// This transaction is streamed, and needs room in the spool as well as in the trail.
	filler := filepath.Join(disk.Path, "other")
	must(t, os.WriteFile(filler, make([]byte, 32<<20), 0o600))
	p.addWide(1, 12000)
	awaitFull()
	must(t, os.Remove(filler))
	p.wait()
	p.requireEqual()
	run.Stop()
}
