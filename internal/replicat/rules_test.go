package replicat_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/discard"
	"strait/internal/mapping"
	"strait/internal/replicat"
)

func texts(values ...string) (row change.Row) {
	for _, v := range values {
		row = row.Append(change.Text(v))
	}
	return row
}

// discarded returns the records in the discard file, as the next run would find it.
func (r *rig) discarded() (records []string) {
	f, err := discard.Open(r.discardFile(), "id", r.target.checkpoint)
	must(r.T, err)
	must(r.T, f.Close())
	index, err := discard.Read(r.trail.FS, r.discardFile().Path)
	must(r.T, err)
	defer index.Close()
	for i := range index.Items {
		e, err := index.Load(&index.Items[i])
		must(r.T, err)
		records = append(records, fmt.Sprint(e.CSN, " ", e.Record.Whole()))
	}
	return records
}

func TestOnlyTheBadRowsAreDiscardedAndEachOnce(t *testing.T) {
	total := 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 1))
		r := newRig(t)
		whole := seed%3 == 0
		if r.rule.Errors = (mapping.ErrorRules{{Code: "23514", Action: mapping.Discard}}); whole {
			r.rule.Errors[0].Action = mapping.TransDiscard
		}
		var want []string
		for i := range 60 {
			if r.writeRandomTransaction(rng); rng.IntN(8) > 0 {
				continue
			}
			state := r.states[len(r.states)-1].clone()
			table := []*change.Table{keyed, plain, bag}[rng.IntN(3)]
			var records []*change.Record
			for n, bad := 0, rng.IntN(4); n < 4; n++ {
				id := fmt.Sprint(100 + 4*i + n)
				record := &change.Record{Op: change.OpInsert, Table: table, After: texts(id, id, "")}
				if n == bad {
					record.After = texts(id, id, poison)
				}
				if records = append(records, record); whole || n == bad {
					want = append(want, fmt.Sprint("csn", len(r.states), " ", record.Whole()))
				} else {
					must(t, state.apply(record))
				}
			}
			r.commit(state, records...)
		}
		tuning := randomTuning(rng)
		if tuning.BatchRecords *= 1 + 20*rng.IntN(2); whole {
			tuning.SplitRecords = 0 // a part that is committed stays
		}
		if calls, first := 0, rng.IntN(20); seed%10 == 0 {
			r.target.loss = func() bool { calls++; return calls == first || calls == first+9 }
		}
		err := r.run(tuning)
		got := r.discarded()
		slices.Sort(got)
		if slices.Sort(want); err != nil || t.Failed() || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v; discarded %q, not %q", seed, err, got, want)
		}
		if counted := r.monitor.Status().Counts.Discards; seed%10 != 0 && counted != int64(len(want)) {
			t.Fatalf("seed %d: %d discards are counted, of %d", seed, counted, len(want))
		}
		total += len(want)
	}
	if total < 1000 {
		t.Errorf("only %d rows were bad", total)
	}
}

func TestOneBadRowLeavesMostOfItsBatchInSets(t *testing.T) {
	r := newRig(t)
	r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.Ignore}}
	state := database{}
	var records []*change.Record
	for i := range 600 {
		record := &change.Record{Op: change.OpInsert, Table: plain, After: texts(fmt.Sprint(i), "", "")}
		if records = append(records, record); i == 400 {
			record.After = texts("400", "", poison)
		} else {
			must(t, state.apply(record))
		}
	}
	r.commit(state, records...)
	must(t, r.run(tuning(1000)))
	if counts := r.monitor.Status().Counts; r.target.rows > 50 || counts.Ignored != 1 || counts.Inserts != 599 {
		t.Errorf("%d rows went one by one; the counts are %+v", r.target.rows, counts)
	}
}

func TestErrorWithoutARuleStopsAfterTheEarlierTransactions(t *testing.T) {
	r := newRig(t)
	r.rule.Errors = mapping.ErrorRules{{Code: "23514", Action: mapping.Discard}}
	r.commit(database{}, &change.Record{Op: change.OpInsert, Table: plain, After: texts("1", "", poison)})
	r.commit(database{}, &change.Record{Op: change.OpInsert, Table: plain, After: texts("2", "", poison)},
		&change.Record{Op: change.OpDelete, Table: plain, Before: texts("3", "", "")})
	err := r.run(tuning(100))
	if got := r.discarded(); err == nil || !strings.Contains(err.Error(), "no such row") || r.target.checkpoint.Serial != 1 || len(got) != 1 {
		t.Errorf("stopped at %d with %v, and discarded %q", r.target.checkpoint.Serial, err, got)
	}
}

// wide logs whole rows, and has a value that is long enough to be left out of a terse update.
var wide = &change.Table{Name: plain.Name, Columns: columns, Key: []int{0}, FullBefore: true}

func (r *rig) writeWideChanges(rng *rand.Rand, n int) {
	value := func() change.Value { return change.Text(strings.Repeat("x", 30) + fmt.Sprint(rng.IntN(3))) }
	for len(r.states) <= n {
		state := r.states[len(r.states)-1].clone()
		record := &change.Record{Op: change.OpInsert, Table: wide, After: change.NewRow(change.Text(fmt.Sprint(rng.IntN(9))), value(), value())}
		if rows := state[wide.Name]; len(rows) > 0 && rng.IntN(3) > 0 {
			record.Op, record.Before = change.OpUpdate, change.Row(rows[rng.IntN(len(rows))])
			next, changed := record.Before.Values(nil), rng.IntN(3)
			next[changed] = record.After.Values(nil)[changed]
			if record.After = change.NewRow(next...); rng.IntN(4) == 0 {
				record.Op, record.After = change.OpDelete, nil
			}
		}
		if state.apply(record) == nil {
			r.commit(state, record)
		}
	}
}

func TestTerseUpdatesLoseNothing(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 2))
		r := newRig(t)
		r.target.traits = replicat.Traits{Terse: true}
		r.writeWideChanges(rng, 60)
		if err := r.run(randomTuning(rng)); err != nil || t.Failed() {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// The target starts with each key as the source had it at some later time, as after a load under writes.
func TestHandleCollisionsCatchesUpWithAFuzzyLoad(t *testing.T) {
	var collisions int64
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 3))
		r := newRig(t)
		r.rule.HandleCollisions, r.diverges, r.target.traits = true, true, replicat.Traits{Terse: true}
		r.writeWideChanges(rng, 40)
		for id := range 9 {
			for _, row := range r.states[rng.IntN(len(r.states))][wide.Name] {
				if column(change.Row(row), 0) == string(texts(fmt.Sprint(id))) {
					must(t, r.target.committed.apply(&change.Record{Op: change.OpInsert, Table: wide, After: change.Row(row)}))
				}
			}
		}
		err := r.run(randomTuning(rng))
		if got, want := r.target.committed.String(), r.states[40].String(); err != nil || got != want {
			t.Fatalf("seed %d: %v; the target has %s, and the source %s", seed, err, got, want)
		}
		collisions += r.monitor.Status().Counts.Collisions
	}
	if collisions < 500 {
		t.Errorf("only %d collisions", collisions)
	}
}

func TestTransactionThatIsDiscardedWholeIsNotSplit(t *testing.T) {
	r := newRig(t)
	r.rule.Errors = mapping.ErrorRules{{Code: mapping.DefaultCode, Action: mapping.TransDiscard}}
	records := []*change.Record{{Op: change.OpInsert, Table: plain, After: texts("0", "", poison)}}
	for i := range 5 {
		records = append(records, &change.Record{Op: change.OpInsert, Table: plain, After: texts(fmt.Sprint(i+1), "", "")})
	}
	r.commit(database{}, records...)
	calls, split := 0, tuning(100)
	r.target.loss, split.SplitRecords = func() bool { calls++; return calls == 2 }, 2 // just after the first commit
	if err := r.run(split); err != nil || len(r.discarded()) != 6 {
		t.Errorf("got %v, and discarded %q", err, r.discarded())
	}
}

func TestUpdateOfAFilteredTableKeepsItsUnchangedValues(t *testing.T) {
	r, filtered, long := newRig(t), *wide, strings.Repeat("x", 30)
	r.target.traits, filtered.Partial = replicat.Traits{Terse: true}, true
	r.target.committed = database{wide.Name: {string(texts("1", "0", "from before an update that was left out"))}}
	r.commit(database{wide.Name: {string(texts("1", "1", long))}},
		&change.Record{Op: change.OpUpdate, Table: &filtered, Before: texts("1", "0", long), After: texts("1", "1", long)})
	must(t, r.run(tuning(100)))
}
