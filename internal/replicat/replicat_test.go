package replicat_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/params"
	"strait/internal/replicat"
	"strait/internal/trail"
	"strait/internal/vfs/crashfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a trail in memory, with the source's state after each transaction.
type rig struct {
	*testing.T
	trail  trail.Trail
	writer *trail.Writer
	states []database // by serial number
	target *modelServer
	// connect leads to the target, unless a test has put a stream in its place.
	connect func(context.Context) (replicat.Target, error)
	status  control.Status // as the last run's target reached the end
	events  []event.Event
	rule    mapping.Map // its tables are filled in
	// template is the rule's TARGET, if that is not *.*.
	template string
	// exceptions adds an exceptions mapping to the table s.failed.
	exceptions bool
	// diverges says that the target need not equal the source before the end.
	diverges bool
	monitor  *control.Monitor
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, trail: trail.Trail{FS: crashfs.New(), Path: "d/aa"}, states: []database{{}}, target: newModelServer(t)}
	r.connect = r.target.connect
	must(t, r.trail.Create("id", trail.NineDigits))
	var err error
	r.writer, err = r.trail.OpenWriter(trail.Origin{}, 3000)
	must(t, err)
	return r
}

// tuning is the default, with batches of so many records.
func tuning(records int) params.Tuning {
	t := params.DefaultTuning
	t.BatchRecords = records
	return t
}

func (r *rig) commit(state database, records ...*change.Record) {
	for _, record := range records {
		must(r.T, r.writer.Append(record, 0))
	}
	must(r.T, r.writer.Commit(change.CSN(fmt.Sprint("csn", len(r.states)))))
	r.states = append(r.states, state)
}

func (r *rig) writeRandomTransaction(rng *rand.Rand) {
	state := r.states[len(r.states)-1].clone()
	var records []*change.Record
	for size := 1 + rng.IntN(3)*rng.IntN(8); len(records) < size; {
		record := state.randomChange(rng)
		if rng.IntN(60) == 0 {
			record, state[record.Table.Name] = &change.Record{Op: change.OpTruncate, Table: record.Table}, nil
		} else if state.apply(record) != nil {
			continue
		}
		records = append(records, record)
	}
	if rng.IntN(10) == 0 { // Extract was stopped part-way, and captured it again
		for _, record := range records {
			must(r.T, r.writer.Append(record, 0))
		}
		must(r.T, r.writer.Abandon())
	}
	r.commit(state, records...)
}

// run applies the whole trail, and fails the test if the target ever commits a
// state other than the source's at that position.
func (r *rig) run(tuning params.Tuning) error {
	must(r.T, r.writer.Sync())
	ctx, done := context.WithCancel(r.Context())
	defer done()
	monitor := control.NewMonitor(control.Status{})
	r.monitor = monitor
	r.target.onCommit = func(at trail.Commit, state database) {
		if want := r.states[at.Serial]; at.Beyond == 0 && !r.diverges && state.String() != want.String() {
			r.Errorf("promise Consistent: after transaction %d the target has %v, and the source had %v", at.Serial, state, want)
		}
		if int(at.Serial) == len(r.states)-1 {
			r.status = monitor.Status()
			done()
		}
	}
	checkpoint := home.Document[replicat.Checkpoint]{FS: r.trail.FS, Path: "d/R.cpr"}
	must(r.T, checkpoint.Save(replicat.Checkpoint{TrailID: "id", Claimed: true}))
	var logging sync.Mutex
	group, err := replicat.New(replicat.Config{
		Maps: r.maps(), Discards: r.discardFile(),
		Trail: r.trail, Checkpoint: checkpoint, Tuning: tuning, Monitor: monitor, Connect: r.connect,
		Log: event.Log{Echo: func(e event.Event) {
			logging.Lock()
			defer logging.Unlock()
			r.events = append(r.events, e)
		}},
	})
	must(r.T, err)
	return group.Run(ctx)
}

func (r *rig) maps() mapping.Maps {
	all, err := mapping.ParsePattern("*.*")
	must(r.T, err)
	rules := []mapping.Map{r.rule, {ExceptionsOnly: true}}
	for i, template := range []string{cmp.Or(r.template, "*.*"), "s.failed"} {
		rules[i].Source = all
		rules[i].Target, err = mapping.ParseTemplate(template)
		must(r.T, err)
	}
	if !r.exceptions {
		rules = rules[:1]
	}
	return mapping.Maps{Maps: rules}
}

// streamTo puts a stream in the target's place.
func (r *rig) streamTo(s replicat.Stream) {
	r.connect = func(context.Context) (replicat.Target, error) { return replicat.Streaming(s, r.maps()), nil }
}

func (r *rig) discardFile() discard.Config { return discard.Config{FS: r.trail.FS, Path: "d/R.dsc"} }

func randomTuning(rng *rand.Rand) params.Tuning {
	t := tuning(1 + rng.IntN(6)*rng.IntN(6))
	t.Workers = 1 + rng.IntN(3)*rng.IntN(5)
	t.FewestWorkers, t.MostWorkers = t.Workers, t.Workers
	for _, vary := range []func(){
		func() { t.EagerSize = 1 + rng.IntN(12) },
		func() { t.SplitRecords = 1 + rng.IntN(8) },
		func() { t.Pool = 500 + rng.IntN(30_000) },
		func() { t.StatementRows = 1 + rng.IntN(3) },
		func() { t.FewestWorkers, t.MostWorkers, t.Interval = 1, 12, time.Millisecond },
	} {
		if rng.IntN(3) == 0 {
			vary()
		}
	}
	return t
}

func TestTargetOnlyEverHoldsAStateOfTheSource(t *testing.T) {
	var sets, rows, overlaps int
	var waited int64
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t)
		for range 40 {
			r.writeRandomTransaction(rng)
		}
		r.target.traits = replicat.Traits{KeepRows: seed%5 == 0, Cascades: seed%7 == 0}
		if seed%11 == 0 {
			r.target.mostConnections = 2
		}
		if calls, first := 0, rng.IntN(20); seed%16 == 0 {
			r.target.loss = func() bool { calls++; return calls == first || calls == first+9 }
		}
		err := r.run(randomTuning(rng))
		if err != nil || t.Failed() || r.target.checkpoint.Serial != 40 || r.target.connections != 0 {
			t.Fatalf("seed %d: stopped at transaction %d, with %d connections open: %v", seed, r.target.checkpoint.Serial, r.target.connections, err)
		}
		sets, rows, overlaps, waited = sets+r.target.sets, rows+r.target.rows, overlaps+r.target.overlaps, waited+r.status.Counts.Waited
	}
	if min(sets, rows, overlaps, int(waited)) < 500 {
		t.Errorf("%d rows went in sets, %d in order and %d beside another worker's, and %d waited; each way must be exercised", sets, rows, overlaps, waited)
	}
}

func insert(id string) *change.Record {
	return &change.Record{Op: change.OpInsert, Table: keyed, After: change.NewRow(change.Text(id), change.Text(id), change.Text(""))}
}

func (r *rig) commitInserts(ids ...string) {
	state := r.states[len(r.states)-1].clone()
	var records []*change.Record
	for _, id := range ids {
		records = append(records, insert(id))
		_ = state.apply(insert(id)) // a duplicate is left for Replicat to meet
	}
	r.commit(state, records...)
}

func TestHotRowFoldsToOneChange(t *testing.T) {
	r := newRig(t)
	r.commitInserts("1")
	for i := range 100 {
		state, update := r.states[i+1].clone(), insert("1")
		update.Op, update.After = change.OpUpdate, change.NewRow(change.Text("1"), change.Text(fmt.Sprint(i)), change.Value{})
		must(t, state.apply(update))
		r.commit(state, update)
	}
	must(t, r.run(params.DefaultTuning))
	if r.target.sets != 1 || r.target.rows != 0 {
		t.Errorf("101 changes to one row took %d folded and %d single changes", r.target.sets, r.target.rows)
	}
}

func TestStopsAtTheFailingTransaction(t *testing.T) {
	for _, records := range []int{2, 100} { // in pieces, and within one batch
		r := newRig(t)
		r.commitInserts("1")
		r.commitInserts("2")
		r.commitInserts("3", "4", "2", "5", "6")
		r.commitInserts("7")
		limits := tuning(records)
		limits.EagerSize = records
		err := r.run(limits)
		if err == nil || !strings.Contains(err.Error(), "cannot apply INSERT to table s.keyed, key (id=2), CSN csn3, trail file d/aa000000000, RBA ") ||
			!strings.Contains(err.Error(), errDuplicate.Error()) {
			t.Errorf("batches of %d: error %v", records, err)
		}
		if r.target.checkpoint.Serial != 2 {
			t.Errorf("batches of %d: stopped after transaction %d, want 2", records, r.target.checkpoint.Serial)
		}
	}
}

func TestALostSavepointDoesNotHideTheCause(t *testing.T) {
	r := newRig(t)
	r.commitInserts("1")
	r.commitInserts("2", "3", "1", "4")
	r.target.undoError = errors.New("no such savepoint")
	limits := tuning(2)
	limits.EagerSize = 2
	if err := r.run(limits); !strings.Contains(fmt.Sprint(err), errDuplicate.Error()) || r.target.checkpoint.Serial != 1 {
		t.Errorf("stopped after transaction %d: %v", r.target.checkpoint.Serial, err)
	}
}

func TestSerialNumbersCatchGapsAndRepeats(t *testing.T) {
	for _, c := range []struct {
		applied, readFrom int
		want              string
	}{{2, 0, ""}, {1, 2, "transactions 2 to 2 are missing"}} {
		r := newRig(t)
		ends := []trail.Position{{}}
		for _, id := range []string{"1", "2", "3"} {
			r.commitInserts(id)
			ends = append(ends, r.writer.Committed().End)
		}
		r.target.committed = r.states[c.applied].clone()
		r.target.checkpoint = trail.Commit{Serial: change.Serial(c.applied), End: ends[c.readFrom]}
		if err := r.run(params.DefaultTuning); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("having applied %d and reading after %d: error %v, want %q", c.applied, c.readFrom, err, c.want)
		}
	}
}
