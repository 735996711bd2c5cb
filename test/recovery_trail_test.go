package test

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// The drills' trail has a file that is applied, one that Replicat is in, one that it has yet to reach, and the active one.
const (
	appliedFile = "dirdat/aa000000000"
	pendingFile = "dirdat/aa000000002"
	activeFile  = "dirdat/aa000000003"
	markFile    = "dirdat/aa.mark"
)

func (d *drill) spreadTrail() {
	d.t.Helper()
	d.run("ALTER EXTRACT " + d.extract + ", ETROLLOVER")
	d.catchUp()
	d.captureFiles(2)
}

func (d *drill) remove(names ...string) {
	d.t.Helper()
	for _, name := range names {
		must(d.t, os.Remove(d.path(name)))
	}
}

func (d *drill) requireNoReload() {
	d.t.Helper()
	if d.logged("will be loaded again") > 0 {
		d.t.Error("a table was loaded again, though nothing was lost")
	}
}

func TestRecoveryFromAHarmedTrail(t *testing.T) {
	if testing.Short() {
		t.Skip("a trail does not depend on the server's version")
	}
	t.Parallel()
	for _, c := range []struct {
		name, quick string
		lossless    bool
		disaster    func(*drill)
	}{
		{"applied file missing", "", true, func(d *drill) { d.remove(appliedFile) }},
		{"applied file damaged", "", true, func(d *drill) { flipByte(d.t, d.path(appliedFile)) }},
		{"pending file put back", "", true, func(d *drill) {
			must(d.t, os.Rename(d.path(pendingFile), d.path("copy")))
			d.refusal(d.replicat, "is missing", "from a copy", pendingFile)
			must(d.t, os.Rename(d.path("copy"), d.path(pendingFile)))
		}},
		{"pending file missing", underManager, false, func(d *drill) {
			d.remove(pendingFile)
			d.takeAdvice(d.refusal(d.replicat, "is missing", pendingFile))
		}},
		{"pending file damaged", "", false, func(d *drill) {
			flipByte(d.t, d.path(pendingFile))
			d.takeAdvice(d.refusal(d.replicat, pendingFile, "is damaged at RBA"))
		}},
		{"active file damaged", "", false, func(d *drill) {
			content, err := os.ReadFile(d.path(activeFile))
			must(d.t, err)
			content[len(content)-1]++
			must(d.t, os.WriteFile(d.path(activeFile), content, 0o600))
			d.takeAdvice(d.refusal(d.replicat, activeFile, "is damaged at RBA"))
		}},
		{"active file missing", underSync, false, func(d *drill) {
			d.remove(activeFile)
			d.takeAdvice(d.refusal(d.extract, "is missing", activeFile))
			d.takeAdvice(d.refusal(d.replicat, "is missing", activeFile))
		}},
		{"active file applied and cut short", "", true, func(d *drill) {
			d.applyAll()
			must(d.t, os.Truncate(d.path(activeFile), 20))
			d.takeAdvice(d.refusal(d.extract, activeFile, "is damaged"))
		}},
		{"mark missing", underSync, true, func(d *drill) {
			d.remove(markFile)
			d.takeAdvice(d.refusal(d.extract, "has no mark"))
		}},
		{"mark damaged", "", true, func(d *drill) {
			d.write(markFile, "not a mark")
			d.takeAdvice(d.refusal(d.extract, markFile, "is damaged"))
		}},
		{"whole trail missing", "", false, func(d *drill) {
			d.remove("dirdat/aa000000001", pendingFile, activeFile, markFile)
			d.takeAdvice(d.refusal(d.extract, "has no mark"))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachOperation(t, c.quick, func(d *drill) {
				d.spreadTrail()
				c.disaster(d)
				if d.requireRecovery(); c.lossless {
					d.requireNoReload()
				}
			})
		})
	}
}

// applyAll runs Replicat alone, to the trail's end.
func (d *drill) applyAll() {
	d.t.Helper()
	process := d.console.start("replicat", "paramfile", d.paramFile(d.replicat))
	end := d.awaitState(d.extract, "STOPPED").Serial
	eventually(d.t, "the trail is applied", func() bool { return d.awaitState(d.replicat, "RUNNING").Serial == end })
	d.run("STOP " + d.replicat)
	must(d.t, finish(d.t, process).Err())
}

// Files that are deleted under Extract would go on taking changes, which the source then releases.
func TestExtractNoticesThatItsFileIsGone(t *testing.T) {
	onlyThorough(t)
	t.Parallel()
	d := newDrill(t, true)
	d.run("START cap1")
	d.awaitCaptured("CAP1")
	d.remove("dirdat/aa000000001")
	d.takeAdvice(d.awaitState("CAP1", "ABENDED").Error)
	d.takeAdvice(d.refusal(d.replicat, "is missing"))
	d.requireRecovery()
}

func TestRecoveryOfAnEncryptedTrail(t *testing.T) {
	onlyThorough(t)
	t.Parallel()
	d := newDrill(t, true)
	d.run("ADD MASTERKEY shop")
	d.writeExtract("ENCRYPTTRAIL AES256 KEYNAME shop", allTables)
	d.captureFiles(1)
	d.remove(markFile)
	d.takeAdvice(d.refusal(d.extract, "has no mark"))
	d.captureFiles(1)
	d.applyAll()
	d.remove(activeFile)
	d.takeAdvice(d.refusal(d.extract, "is missing"))
	d.requireRecovery()
	d.requireNoReload()
}

// A reload would hide that a history table lacks changes, so there the operator has to give them up.
func TestReplicatOfAHistoryPassesNoBreakByItself(t *testing.T) {
	onlyThorough(t)
	t.Parallel()
	d := newDrill(t, true)
	d.target.Exec(`CREATE SCHEMA past; CREATE TABLE past.b (n int)`)
	d.writeReplicat("MAP public.b, TARGET past.b, INSERTALLRECORDS;")
	d.spreadTrail()
	d.remove(pendingFile)
	d.takeAdvice(d.refusal(d.replicat, "is missing", "does not bring back"))
	d.takeAdvice(d.refusal(d.replicat, "is missing", "To give up the changes before it"))
	d.target.Exec(`DROP SCHEMA past CASCADE`)
	d.writeReplicat()
	d.requireRecovery()
}

func TestRecoveryFromALostReplicatCheckpointFile(t *testing.T) {
	eachOperation(t, "", func(d *drill) {
		d.captureFiles(1)
		if d.remove("dirchk/" + d.replicat + ".cpr"); d.managed {
			d.run(addReplicat)
			d.run(answer{d.t, d.refusal(d.replicat, "an earlier group")}.find(`(ALTER REPLICAT [^;]*);`)[0])
		}
		d.requireRecovery()
		d.requireNoReload()
	})
}

// Neither trail has the file any more. The Pump is moved to the reload, and the remote Replicat finds that by itself.
func TestRecoveryFromAFileLostBeforeItWasSent(t *testing.T) {
	onlyThorough(t)
	pumpScenario(t)
	sender, _ := newRoute(t)
	app := startApplication(sender.source)
	sender.run("STOP pmp1")
	for range 2 {
		app.awaitWrites()
		sender.run("SEND cap1, ROLLOVER")
	}
	must(t, os.Remove(sender.path("dirdat/aa000000001")))
	sender.startToAbend("PMP1").says("is missing", "aa000000001")

	sender.mustStrait("reload", "--no-wait", "*.*")
	sender.awaitLogged(reloadInTrail, 1)
	file := answer{t, sender.read("ggserr.log")}.find(reloadInTrail + `, from EXTSEQNO (\d+)`)[0]
	sender.run(fmt.Sprintf("ALTER EXTRACT pmp1, EXTSEQNO %s, EXTRBA 0", file), "START pmp1")
	sender.requireStreaming(app)
}

// requireRemoteReload has the Replicat stop for a cause, and go on from the reload that it asks for.
func requireRemoteReload(sender, receiver *host, app *application, cause string) {
	sender.t.Helper()
	sender.takeAdvice(receiver.startToAbend("APP1").says(cause, "in the Extract's home").text)
	sender.awaitLogged(reloadInTrail, 1)
	sender.awaitDelivered("PMP1")
	receiver.run("START app1")
	sender.requireStreaming(app)
}

// The source has purged what a remote file held, so that cannot be sent again.
func TestRecoveryFromARemoteFileThatCannotBeSentAgain(t *testing.T) {
	onlyThorough(t)
	pumpScenario(t)
	sender, receiver := newRoute(t)
	app := startApplication(sender.source)
	receiver.run("STOP app1")
	for range 2 {
		app.awaitWrites()
		sender.awaitDelivered("PMP1")
		sender.run("STOP pmp1", "ALTER EXTRACT pmp1, ETROLLOVER", "START pmp1")
	}
	sender.awaitDelivered("PMP1")
	must(t, os.Remove(receiver.path("dirdat/bb000000001")))

	requireRemoteReload(sender, receiver, app, "transaction")
}

// The damage is in the very file that the Collector is writing.
func TestRecoveryFromDamageInTheActiveRemoteFile(t *testing.T) {
	onlyThorough(t)
	pumpScenario(t)
	sender, receiver := newRoute(t)
	app := startApplication(sender.source)
	receiver.run("STOP app1")
	app.awaitWrites()
	sender.awaitDelivered("PMP1")
	file, err := os.OpenFile(receiver.path("dirdat/bb000000000"), os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte("damage"), receiver.awaitState("APP1", "STOPPED").Position.RBA+12)
	must(t, errors.Join(err, file.Close()))

	requireRemoteReload(sender, receiver, app, "is damaged")
}

// The Replicat waits for a CSN that is among the transactions which its Pump leaves out.
func TestThresholdHidesNoGap(t *testing.T) {
	onlyThorough(t)
	pumpScenario(t)
	sender, receiver := newRoute(t)
	sender.run("STOP pmp1")
	sender.insert(1)
	threshold := sender.awaitCaptured("CAP1").CSN
	sender.insert(2)
	sender.awaitCaptured("CAP1")
	sender.insert(3)
	receiver.run("STOP app1", "START app1, AFTERCSN "+threshold)
	sender.run("ALTER EXTRACT pmp1, EXTSEQNO 2, EXTRBA 0", "START pmp1")

	sender.takeAdvice(answer{t, receiver.awaitState("APP1", "ABENDED").Error}.says("are missing", "in the Extract's home").text)
	sender.awaitLogged(reloadInTrail, 1)
	sender.awaitDelivered("PMP1")
	receiver.run("START app1")
	sender.requireRows("a", "1 2 3")
}
