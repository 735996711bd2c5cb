package pump

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/vfs"
)

func (r *rig) sendOnly(pattern string) {
	patterns, err := mapping.ParsePatterns(pattern)
	must(r.TB, err)
	r.Filter = func(source change.Database, _ Lookahead) (Filter, error) {
		return Tables(mapping.Selection{Include: patterns}, source), nil
	}
}

func TestExactlyOnceAcrossCutsAndPowerCuts(t *testing.T) {
	failures := 0
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t)
		var leftOut *change.Table
		if r.Compress = seed%2 == 0; seed%3 == 0 {
			leftOut = secretTable
			r.sendOnly("s.sent")
		}
		for range 8 {
			r.writeRandomly(rng, 8)
			if rng.IntN(2) == 0 { // the link is cut while a transaction is still being captured
				r.append(row(sentTable, "open"), row(secretTable, "open"), row(sentTable, "open"))
			}
			powerCut := rng.IntN(2) == 0
			if r.budget.Store(rng.Int64N(8000)); powerCut {
				r.budget.Store(-1)
				r.site.disk.FailAfter(rng.IntN(25))
			}
			p, err := r.session()
			if err != nil {
				if failures++; !retry.IsTransient(err) {
					t.Fatalf("seed %d: the Pump gave up: %v", seed, err)
				}
			}
			if powerCut {
				r.site.disk = r.site.disk.PowerCut(rng)
			}
			if mark, _ := r.site.copy().Mark(); mark.Commit.Serial < p.checkpoint().At.Serial {
				t.Fatalf("seed %d: transaction %d was acknowledged, but the copy ends at %d", seed, p.checkpoint().At.Serial, mark.Commit.Serial)
			}
		}
		r.budget.Store(-1)
		r.deliver()
		r.expectCopy(trail.Commit{}, leftOut)
	}
	if failures < 70 {
		t.Errorf("only %d connections failed", failures)
	}
}

func TestHugeTransactionCrossesALinkThatKeepsBreaking(t *testing.T) {
	r := newRig(t)
	c, err := r.Checkpoint.Load()
	must(t, err)
	c.FileSize = 1 << 20
	must(t, r.Checkpoint.Save(c))
	const rows, size = 300, 10_000
	for i := range rows {
		r.append(row(sentTable, fmt.Sprint(i, strings.Repeat("x", size))))
	}
	r.commit(row(sentTable, strings.Repeat("wider than a frame", 2*frameSize/18)))
	for connections := 1; ; connections++ {
		r.budget.Store(4 * frameSize)
		if _, err := r.session(); err == nil {
			break
		} else if connections > 10 {
			t.Fatalf("it is not across after %d connections: %v", connections, err)
		}
	}
	r.expectCopy(trail.Commit{}, nil)
}

func TestLargeRowsPassOneAfterAnother(t *testing.T) {
	r := newRig(t)
	for range 2 {
		r.commit(row(sentTable, strings.Repeat("x", 2*smallItem)))
		r.deliver()
	}
	if r.expectCopy(trail.Commit{}, nil); len(r.collector.host("local").largeItem) != 0 {
		t.Error("the host's other connections could take no large row")
	}
}

func TestUnfinishedTransactionThatWasReplacedIsAbandoned(t *testing.T) {
	r := newRig(t)
	r.deliver()
	// The Collector got the start of transaction 2, which the source's trail no longer has.
	w, err := r.site.copy().OpenWriter(trail.Origin{}, smallestFile)
	must(t, err)
	must(t, w.Copy(&trail.Entry{Record: *row(sentTable, "stale"), First: true, Serial: 2, XID: 7}))
	must(t, w.Close())
	r.commit(row(sentTable, "fresh"), row(sentTable, "second"))
	r.deliver()
	r.expectCopy(trail.Commit{}, nil)
}

func (r *rig) sendAgain(file trail.Seqno) {
	c, err := r.Checkpoint.Load()
	must(r.TB, err)
	at, err := r.Source.Locate(trail.Position{Seqno: file})
	must(r.TB, err)
	c.SendFrom(at)
	must(r.TB, r.Checkpoint.Save(c))
}

func TestReadersGoOnOnceInARebuiltTrail(t *testing.T) {
	for name, harm := range map[string]func(copied trail.Trail, newest trail.Seqno) error{
		"nothing":   func(trail.Trail, trail.Seqno) error { return nil },
		"all":       func(copied trail.Trail, _ trail.Seqno) error { return copied.Remove() },
		"the mark":  func(copied trail.Trail, _ trail.Seqno) error { return copied.FS.Remove(copied.Path + ".mark") },
		"last file": func(copied trail.Trail, newest trail.Seqno) error { return copied.FS.Remove(copied.File(newest)) },
		"a byte": func(copied trail.Trail, newest trail.Seqno) error {
			f, err := copied.FS.Open(copied.File(newest-1), os.O_RDWR)
			if err == nil {
				_, err = f.WriteAt([]byte("damage"), 2000)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 0))
			r := newRig(t)
			r.writeRandomly(rng, 40)
			r.deliver()
			_, applied := contents(t, r.site.copy(), trail.Commit{}, nil)
			r.writeRandomly(rng, 40)
			r.deliver()
			mark, err := r.site.copy().Mark()
			must(t, err)
			must(t, harm(r.site.copy(), mark.End.Seqno))
			file, err := r.Source.FileAfter(applied.Serial)
			must(t, err)

			r.site.readers = []control.Hop{{Serial: applied.Serial}}
			_, err = r.session()
			if lost := name != "nothing" && name != "a byte"; lost != (err != nil) || lost && !strings.Contains(err.Error(), fmt.Sprintf("ALTER EXTRACT P, EXTSEQNO %d,", file)) {
				t.Fatalf("the next connection gave %v", err)
			}
			r.sendAgain(file - 1)
			r.deliver()
			r.expectCopy(applied, nil)
			needed, err := r.site.copy().FileAfter(applied.Serial)
			must(t, err)
			_, err = r.site.copy().Purge(needed)
			must(t, err)
			r.expectCopy(applied, nil)
		})
	}
}

func TestSendingAgainFromTooLateLeavesAGapThatReadersSee(t *testing.T) {
	r := newRig(t)
	r.writeRandomly(rand.New(rand.NewPCG(2, 0)), 60)
	r.deliver()
	must(t, r.site.copy().Remove())
	r.sendAgain(3)
	r.deliver()
	for _, from := range []trail.Commit{{}, {Serial: 2, End: trail.Position{RBA: 900}}} {
		place, err := r.site.copy().Resume(from)
		must(t, err)
		f, err := r.site.copy().Follow(place)
		must(t, err)
		if err := f.Next(new(trail.Entry)); err == nil || !strings.Contains(err.Error(), "are missing") {
			t.Errorf("a reader after transaction %d got %v", from.Serial, err)
		}
	}
}

func TestNewReaderBeginsWhereThePumpDid(t *testing.T) {
	r := newRig(t)
	r.writeRandomly(rand.New(rand.NewPCG(3, 0)), 60)
	must(t, r.writer.Sync())
	r.sendAgain(3)
	r.deliver()
	begin, err := r.site.copy().Resume(trail.Commit{})
	if must(t, err); begin.Serial == 0 {
		t.Fatal("the copy claims to begin at the first transaction")
	}
	r.expectCopy(begin, nil)
}

func TestRestoredRemoteTrailIsFilledUpAgain(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	r := newRig(t)
	r.writeRandomly(rng, 30)
	r.deliver()
	backup := r.site.disk.PowerCut(rng)
	r.writeRandomly(rng, 30)
	r.deliver()
	r.site.disk = backup
	r.deliver()
	r.expectCopy(trail.Commit{}, nil)
}

func TestCheckpointMayBeBehindWhatWasPurged(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 0))
	r := newRig(t)
	r.deliver()
	older, err := r.Checkpoint.Load()
	must(t, err)
	r.writeRandomly(rng, 30)
	r.deliver()
	delivered := r.writer.Durable().Commit
	_, err = r.Source.Purge(delivered.End.Seqno)
	must(t, err)
	must(t, r.Checkpoint.Save(older))
	r.writeRandomly(rng, 5)
	r.deliver()
	r.expectCopy(delivered, nil)
}

func TestAnotherHistoryIsRefused(t *testing.T) {
	r := newRig(t)
	r.commit(row(sentTable, "a"))
	r.deliver()
	restored := newRig(t)
	restored.site.disk = r.site.disk
	c, err := r.Checkpoint.Load()
	must(t, err)
	for _, csn := range []change.CSN{"csn1", "other"} {
		restored.append(row(sentTable, "b"))
		must(t, restored.writer.Commit(csn))
	}
	for _, c.At = range []trail.Commit{c.At, {}} { // whether or not the checkpoint was restored too
		must(t, restored.Checkpoint.Save(c))
		if _, err := restored.session(); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), "histories differ") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFilteredTablesLeaveNoTrace(t *testing.T) {
	r := newRig(t)
	r.sendOnly("s.sent")
	r.commit(&change.Record{Op: change.OpCreate, Attrs: change.Attrs{}.With(change.AttrBody, []byte(`{"table":{"schema":"s","name":"secret"}}`))})
	r.commit(row(secretTable, "secret"), row(sentTable, "a"), row(secretTable, "secret"))
	r.deliver()
	r.expectCopy(trail.Commit{}, secretTable)
	if data, err := vfs.ReadFile(r.site.disk, r.site.copy().File(0)); err != nil || strings.Contains(string(data), "secret") {
		t.Errorf("the copy names the table or its value: %v", err)
	}
}

func TestCascadeFromATableThatIsNotSentStopsThePump(t *testing.T) {
	r := newRig(t)
	r.sendOnly("s.sent")
	parent := *secretTable
	parent.Cascades = []change.ForeignKey{{Name: "fk", Child: sentTable.Name, Parent: parent.Name, OnDelete: change.Cascade}}
	r.commit(&change.Record{Op: change.OpDelete, Table: &parent, Before: change.NewRow(change.Text("1")), Attrs: change.Attrs{}.With(change.AttrCascades, nil)})
	if _, err := r.session(); err == nil || !strings.Contains(err.Error(), "foreign key fk") {
		t.Errorf("got %v", err)
	}
}
