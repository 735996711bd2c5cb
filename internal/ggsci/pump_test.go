package ggsci

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/testkit"
	"strait/internal/trail"
)

// A pumpHome runs commands in a home with no database.
type pumpHome struct {
	*testing.T
	home.Home
}

func newPumpHome(t *testing.T) pumpHome {
	return pumpHome{t, newHome(t, map[string]string{"dirprm/p.prm": "EXTRACT p\nEXTTRAIL ./dirdat/bb\nTABLE *.*;\n"})}
}

func (h pumpHome) expect(fails bool, commands string, want ...string) {
	h.Helper()
	out, err := run(h.T, h.Home, commands)
	for _, text := range want {
		if (err != nil) != fails || !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
			h.Fatalf("%s: got %v, and want %q in:\n%s", commands, err, text, out)
		}
	}
}

func (h pumpHome) says(commands string, want ...string) {
	h.Helper()
	h.expect(false, commands, want...)
}
func (h pumpHome) refuses(commands, want string) { h.Helper(); h.expect(true, commands, want) }

func (h pumpHome) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h pumpHome) extract(name string) group.Group {
	return group.Group{Home: h.Home, Kind: control.Extract, Name: name}
}

// capture writes a trail of three files, with a transaction of one row in each.
func (h pumpHome) capture(path string, id trail.ID) {
	t := h.Trail(path)
	release, err := group.LockTrail(t)
	h.must(err)
	defer release()
	h.must(t.Create(id, trail.NineDigits))
	w, err := t.OpenWriter(trail.Origin{Group: "E", Database: change.Database{Name: "shop"}}, trail.DefaultFileSize)
	h.must(err)
	table := &change.Table{Name: change.TableName{Schema: "s", Name: "t"}}
	for i := range 3 {
		if i > 0 {
			h.must(w.Roll())
		}
		h.must(w.Append(&change.Record{Op: change.OpTruncate, Table: table, Time: change.Now()}, 0))
		h.must(w.Commit(change.CSN(strconv.Itoa(i + 1))))
	}
	h.must(w.Close())
}

// pump runs the Pump P until it has delivered all three in its present edition.
func (h pumpHome) pump() {
	ctx, stop := context.WithCancel(h.Context())
	ended := make(chan error, 1)
	go func() { ended <- h.extract("P").Run(ctx, group.RunOptions{}) }()
	defer func() { stop(); h.must(<-ended) }()
	h.must(testkit.Poll(ctx, 30*time.Second, func() (bool, error) {
		c, err := h.extract("P").PumpCheckpoint().Load()
		return c.Begun && c.At.Serial == 3 || len(ended) > 0, err
	}))
}

func TestPumpAndItsRemoteTrail(t *testing.T) {
	h := newPumpHome(t)
	h.says("register extract p database\nadd extract p, exttrailsource ./dirdat/aa\nadd rmttrail ./dirdat/bb, extract p, megabytes 7",
		"needs no registration", "EXTRACT added.", "RMTTRAIL added.")
	h.says("info p, detail, showch", "Log Read Checkpoint File ./dirdat/aa000000000", "./dirdat/bb, not reached yet", "./dirdat/bb 0 0 7 RMTTRAIL", "Trail Type: RMTTRAIL")
	h.says("alter rmttrail dirdat/bb, megabytes 9\ninfo rmttrail\ninfo exttrail", "File Size: 9M", "No extract trails found.")
	h.refuses("add rmttrail ./dirdat/cc, extract p", "add another Pump")
	h.refuses("add extract q, exttrailsource ./dirdat/aa, tranlog", "give either")
	h.refuses("alter extract p, begin 2999-01-01", "cannot begin in the future")
	h.says("add extract q, exttrailsource ./dirdat/aa, begin now\nadd rmttrail ./dirdat/bb, extract q", "RMTTRAIL added.")
	h.refuses("delete rmttrail ./dirdat/bb", "Say which")
	h.says("delete rmttrail ./dirdat/bb, extract q\ninfo q", "no trail yet")
	h.refuses("add exttrail ./dirdat/aa, extract q", "cannot write the trail that it reads")
	h.says("delete q\ninfo chain", "Deleted EXTRACT Q", "EXTRACT P STOPPED")
}

func TestRepositioningAPump(t *testing.T) {
	h := newPumpHome(t)
	h.capture("dirdat/aa", trail.NewID())
	h.says("add extract p, exttrailsource ./dirdat/aa, extseqno 1\nadd exttrail ./dirdat/bb, extract p", "after transaction 1")
	h.pump()
	h.says("info chain", "copied here by the Pump local/P", "No group reads this trail yet")
	h.says("add replicat late, exttrail ./dirdat/bb", "begins after transaction 1")
	h.refuses("add extract e, tranlog, begin now\nadd exttrail ./dirdat/bb, extract e", "EXTRACT P already writes")

	h.says("alter p, extseqno 0, extrba 0", "sends again 3 transactions")
	h.says("alter p, undo\ninfo p", "File ./dirdat/aa000000002", "Write Checkpoint File ./dirdat/bb000000000")
	h.says("alter p, extseqno 0, extrba 0\nalter p, extseqno 2", "sends again 1 transaction")
	h.says("alter p, extseqno 0, extrba 0", "sends again 3 transactions")
	h.pump()
	h.refuses("alter p, undo", "has sent")
	// The second edition has more than the first, and repeats the rest.
	h.says("add replicat whole, exttrail ./dirdat/bb\ninfo whole", "File ./dirdat/bb000000001")
	h.says("alter late, begin now", "skips 2 transactions")

	h.says("alter p, etrollover", "begins a new file")
	h.pump()
	h.says("info exttrail ./dirdat/bb\ninfo chain", "Seqno: 2", "held back at ./dirdat/bb000000001 by REPLICAT LATE, REPLICAT WHOLE")
	h.says("delete exttrail ./dirdat/bb", "Deleting")
	h.refuses("add exttrail ./dirdat/bb, extract e", "is a copy that the Pump local/P writes")
}

func TestSkippingLeavesAGap(t *testing.T) {
	h := newPumpHome(t)
	h.capture("dirdat/aa", trail.NewID())
	h.says("add extract p, exttrailsource ./dirdat/aa\nadd rmttrail ./dirdat/bb, extract p", "RMTTRAIL added.")
	c, err := h.extract("P").PumpCheckpoint().Load()
	h.must(err)
	c.Begun = true
	h.must(h.extract("P").PumpCheckpoint().Save(c))
	h.says("alter p, begin now", "skips 3 transactions", "Transactions 1 to 3 will be missing")
	h.says("alter p, extseqno 1", "Transactions 1 to 1 will be missing")

	h.must(os.WriteFile(h.ParamFile("mgr"), []byte("PURGEOLDEXTRACTS ./dirdat/*, UNTILAPPLIED"), 0o600))
	h.says("add extract e, tranlog, begin now\nadd exttrail ./dirdat/aa, extract e\ninfo chain", "held back at ./dirdat/aa000000000 by EXTRACT P until what it sends is applied")
}

func TestMovingAReplicatOverAGap(t *testing.T) {
	h := newPumpHome(t)
	h.capture("dirdat/aa", trail.NewID())
	h.says("add extract p, exttrailsource ./dirdat/aa\nadd exttrail ./dirdat/bb, extract p", "EXTTRAIL added.")
	h.pump()
	h.says("add replicat r, exttrail ./dirdat/bb\nalter p, extseqno 2", "sends again")
	h.must(h.Trail("dirdat/bb").Remove())
	h.pump()
	h.says("alter r, extseqno 0, extrba 0", "and the transactions that are missing from the trail")
}

func TestStagedChangesAreNotDroppedSilently(t *testing.T) {
	h := newPumpHome(t)
	const add = "add extract e, tranlog, begin now\nadd rmttrail ./dirdat/bb, extract e\n"
	h.says(add+"info rmttrail", "Extract: E")
	c, err := h.extract("E").ExtractCheckpoint().Load()
	h.must(err)
	h.capture(c.Trail, c.TrailID)
	h.refuses("add exttrail ./dirdat/aa, extract e", "already has its trail, ./dirdat/bb")
	h.says("delete rmttrail ./dirdat/bb", "Not yet sent: 3 transactions")
	h.says("add rmttrail ./dirdat/cc, extract e\ndelete e", "leaves behind 3 transactions")
	h.says(add+"alter e, extseqno 1", "will be carried on", "skips 1 transaction")
	h.says("delete rmttrail ./dirdat/bb\nadd exttrail ./dirdat/aa, extract e\ninfo exttrail", "leaves behind 2 transactions", "Extract Trail: ./dirdat/aa")
	h.refuses("alter e, extseqno 0", "is for a Replicat or a Pump")
}

func TestChainThroughARelay(t *testing.T) {
	applier := control.Hop{Name: "R\x1b[2J", Kind: control.Replicat, State: control.Abended, TrailFile: "dirdat/cc000000000", CSN: "7", Serial: 7, Error: "no table"}
	relay := control.Hop{Name: "Q", Kind: control.Extract, State: control.Running, TrailFile: "dirdat/bb000000001", Delivery: &control.Delivery{
		Host: "c:7809", Heard: read.Add(-time.Minute), Trouble: "no route", TrailFile: "./dirdat/cc000000000", Chain: control.Chain{AsOf: 9, Readers: []control.Hop{applier}},
	}}
	out := printed(func(p *printer) {
		p.beyond("", &control.Delivery{Host: "b:7809", Heard: read, Chain: control.Chain{Readers: []control.Hop{relay}}}, read.Add(time.Second))
	})
	for _, want := range []string{"Readers on b:7809, as heard 00:00:01 ago:\n  EXTRACT Q  RUNNING", "    Link    no route\n    Readers on c:7809, as heard 00:01:01 ago:",
		"Applied CSN 7, transaction 7 of 9", "Error   no table"} {
		if !strings.Contains(out, want) || strings.Contains(out, "\x1b") {
			t.Errorf("want %q, and no escape, in:\n%s", want, out)
		}
	}
}
