package test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/postgres/localserver"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// streamingPair is a pair whose source streams any transaction above 64 kB. Its
// tables have no key, so that a repeated change shows as a row too many.
type streamingPair struct{ *pair }

func newStreamingPair(t *testing.T, server *localserver.Server) streamingPair {
	p := newPair(t, onSource(server))
	t.Cleanup(func() { must(t, p.source.drop()) })
	p.source.Exec(ledger + `; CREATE TABLE wide (n int, big text); ALTER TABLE wide ALTER big SET STORAGE EXTERNAL, REPLICA IDENTITY FULL`)
	return streamingPair{p}
}

func (p streamingPair) args(flags ...string) []string {
	return append([]string{"sync", p.source.URL() + "&logical_decoding_work_mem=64kB", p.target.URL(), "--yes"}, flags...)
}

func (p streamingPair) catchUp() {
	p.t.Helper()
	p.mustStrait(p.args("--once")...)
	p.requireEqual()
}

func (p streamingPair) follow(flags ...string) *syncRun {
	p.t.Helper()
	p.running = &syncRun{pair: p.pair, process: p.start(p.args(flags...)...)}
	p.wait()
	return p.running
}

// settle fails if sync had to reconnect, which would hide a misread stream.
func (p streamingPair) settle() {
	p.t.Helper()
	p.wait()
	p.requireEqual()
	if output := p.running.Output(); strings.Contains(output, "Trying again") {
		p.t.Fatalf("sync lost its connection:\n%s", output)
	}
}

func (p streamingPair) hasStreamed() bool {
	p.t.Helper()
	return p.source.Int(`SELECT coalesce(sum(stream_txns), 0) FROM pg_stat_replication_slots
		JOIN pg_replication_slots USING (slot_name) WHERE database = current_database()`) > 0
}

func (p streamingPair) requireStreamed() {
	p.t.Helper()
	eventually(p.t, "the source counts a streamed transaction", p.hasStreamed)
}

// trailShape counts what pass-through leaves in a trail.
type trailShape struct{ undatedCommitted, abandoned int }

func (p streamingPair) trailShape() (shape trailShape) {
	p.t.Helper()
	reader, err := trail.Trail{FS: vfs.OS{}, Path: filepath.Join(p.home, "dirdat/aa")}.OpenReader(trail.Position{})
	must(p.t, err)
	defer reader.Close()
	var e trail.Entry
	undated := 0
	for err = reader.Next(&e); err == nil; err = reader.Next(&e) {
		switch {
		case e.Op == change.OpAbandon:
			shape.abandoned, undated = shape.abandoned+1, 0
		case e.Last && e.Time == 0:
			p.t.Fatalf("the commit at RBA %d has no time", e.At.RBA)
		case e.Last:
			shape.undatedCommitted, undated = shape.undatedCommitted+undated, 0
		case e.Time == 0:
			undated++
		}
	}
	if !errors.Is(err, trail.ErrCaughtUp) {
		p.t.Fatal(err)
	}
	return shape
}

func (p streamingPair) requireTrailShape(want trailShape) {
	p.t.Helper()
	if got := p.trailShape(); got != want {
		p.t.Fatalf("the trail has %+v, want %+v", got, want)
	}
}

// ledgerRows inserts 2,000 rows, which is several chunks.
func ledgerRows(value int) string {
	return fmt.Sprintf(`INSERT INTO ledger SELECT %d FROM generate_series(1, 2000);`, value)
}

// spilledValue has more pieces than the source reads back from its disk at once.
// It then sends no abort for the subtransaction that stored it.
const spilledValue = `INSERT INTO wide VALUES (-1, repeat('x', 9000000));`

// The cases take turns on one server, since an open transaction stalls the creation of slots.
func TestStreamedTransactions(t *testing.T) {
	t.Parallel()
	server := newServer(t, localserver.Options{Settings: map[string]string{"max_prepared_transactions": "5", "autovacuum": "off"}})
	for _, c := range []struct {
		name string
		run  func(*testing.T, streamingPair)
	}{
		{"while they are open", streamOpenTransactions},
		{"from a backlog", streamBacklog},
		{"across kills", streamAcrossKills},
		{"again after a crash of the source", streamDuplicate},
		{"during a load's catch-up", streamDuringLoad},
		{"with a changed definition", streamDrift},
		{"in a random mix", streamRandomMix},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, newStreamingPair(t, server)) })
	}
}

// Each wait makes sure that Extract has had the chunks so far.
func streamOpenTransactions(_ *testing.T, p streamingPair) {
	p.follow()
	a, b := p.source.Session(), p.source.Session()
	step := func(d *database, sql string) {
		d.Exec(sql)
		p.wait()
	}
	step(a, `BEGIN;`+ledgerRows(1))
	step(b, `BEGIN;`+ledgerRows(2))
	step(a, ledgerRows(3)+`INSERT INTO wide SELECT n, repeat(n::text, 30000) FROM generate_series(1, 9) n; UPDATE wide SET n = n + 10`)
	b.Exec(`COMMIT`)
	p.settle()
	step(b, `BEGIN;`+ledgerRows(4))
	b.Exec(`ROLLBACK`)
	a.Exec(`COMMIT`)
	p.settle()

	step(a, `BEGIN; SAVEPOINT outermost; SAVEPOINT released;`+ledgerRows(5)+`RELEASE released;`+ledgerRows(6)+`SAVEPOINT inner_one;`+ledgerRows(7))
	step(a, `ROLLBACK TO inner_one;`+ledgerRows(8))
	step(a, `ROLLBACK TO outermost;`+ledgerRows(9)+`SAVEPOINT kept;`+ledgerRows(10)+`RELEASE kept;
		SAVEPOINT undone; TRUNCATE wide; SELECT pg_logical_emit_message(true, 'other', 'x');`+ledgerRows(11))
	a.Exec(`ROLLBACK TO undone; COMMIT`)
	p.settle()

	// More subtransactions than Extract keeps track of, or asks about at once.
	const many = `DO $$ BEGIN FOR n IN 1..11000 LOOP
		BEGIN INSERT INTO ledger VALUES (n); PERFORM 1 / (n % 100); EXCEPTION WHEN division_by_zero THEN END; END LOOP; END $$;`
	step(a, `BEGIN;`+ledgerRows(12)+`SAVEPOINT s;`+many)
	a.Exec(`ROLLBACK TO s;` + ledgerRows(13) + many + `COMMIT`)
	p.settle()

	step(a, `BEGIN;`+ledgerRows(14)+`SAVEPOINT s;`+spilledValue)
	a.Exec(`ROLLBACK TO s; INSERT INTO wide VALUES (20, 'small'); COMMIT`)
	p.settle()

	step(a, `BEGIN;`+ledgerRows(15)+`TRUNCATE ledger;`+ledgerRows(16)+`PREPARE TRANSACTION 'kept'`)
	step(b, `BEGIN; INSERT INTO wide SELECT generate_series(1, 2000); PREPARE TRANSACTION 'undone'`)
	execEach(a, []string{`ROLLBACK PREPARED 'undone'`, `COMMIT PREPARED 'kept'`})
	p.settle()
	p.requireStreamed()
}

func streamBacklog(t *testing.T, p streamingPair) {
	p.catchUp()
	p.source.Exec(`BEGIN;` + ledgerRows(1) + `SAVEPOINT s;` + ledgerRows(2) + `COMMIT`)
	p.source.Exec(`SELECT pg_replication_origin_create('streamed'); SELECT pg_replication_origin_session_setup('streamed')`)
	p.source.Exec(ledgerRows(3))
	p.source.Exec(`SELECT pg_replication_origin_session_reset()`)
	p.catchUp()
	passed := trailShape{undatedCommitted: 3999 + 1999}
	p.requireTrailShape(passed)

	// Another commit comes between, and the abandoned records are not counted.
	a := p.source.Session()
	a.Exec(`BEGIN;` + ledgerRows(4))
	p.source.Exec(`INSERT INTO ledger VALUES (5)`)
	a.Exec(ledgerRows(6) + `COMMIT`)
	run := p.follow()
	p.settle()
	passed.abandoned++
	p.requireTrailShape(passed)
	if counts := p.status().Extract().Counts; counts.Inserts != 4001 {
		t.Errorf("Extract counted %+v, want 4001 inserts", counts)
	}
	run.Stop()

	// The source may leave out what it knows to be rolled back, or send it, with an abort or without.
	p.source.Exec(`BEGIN;` + ledgerRows(7) + `SAVEPOINT s;` + ledgerRows(8) + `ROLLBACK TO s;` + ledgerRows(9) + `COMMIT`)
	p.source.Exec(`BEGIN; INSERT INTO wide VALUES (1, repeat('y', 100000)); SAVEPOINT s;` + spilledValue + `ROLLBACK TO s; COMMIT`)
	p.source.Exec(`BEGIN;` + ledgerRows(10) + `ROLLBACK`)
	p.catchUp()
}

func streamAcrossKills(t *testing.T, p streamingPair) {
	run := p.follow()
	a := p.source.Session()
	a.Exec(`BEGIN;` + ledgerRows(1) + `SAVEPOINT s;` + strings.Repeat(ledgerRows(2), 8))
	p.wait()
	run.Kill()
	if left, err := os.ReadDir(filepath.Join(p.home, "dirtmp")); err != nil || len(left) > 0 {
		t.Fatalf("dirtmp holds %v, %v", left, err)
	}
	// The source now spills the savepoint's rows, streams them at the next one, and sends no abort.
	run = p.follow()
	a.Exec(`INSERT INTO ledger VALUES (3)`)
	p.wait()
	a.Exec(`ROLLBACK TO s;` + ledgerRows(4) + `COMMIT`)
	p.settle()
	run.Stop()

	p.source.Exec(strings.Repeat(ledgerRows(5), 30))
	killed := p.start(p.args()...)
	eventually(t, "the transaction is in the trail, or part of it", func() bool {
		mark, err := trail.Trail{FS: vfs.OS{}, Path: filepath.Join(p.home, "dirdat/aa")}.Mark()
		must(t, err)
		return mark.Open || mark.End.RBA > 1<<20
	})
	killed.Kill()
	p.catchUp()
}

// A crash takes the slot back to before a transaction that the trail has, and resets the
// source's counts. It comes again unless a marker followed it, or the slot had been saved.
func streamDuplicate(t *testing.T, p streamingPair) {
	eventually(t, "a transaction is streamed twice", func() bool {
		run := p.follow()
		p.source.Exec(ledgerRows(1))
		eventually(t, "the rows are on the target", func() bool { return p.diffRows() == "" })
		run.Stop()
		restart(t, p.source.server, localserver.Immediate)
		p.source.Exec(`INSERT INTO ledger VALUES (2)`)
		p.catchUp()
		return p.hasStreamed()
	})
}

// A new table's load first takes the old one up to the snapshot.
func streamDuringLoad(t *testing.T, p streamingPair) {
	p.mustStrait(p.args("--once", "--tables", "public.ledger")...)
	p.source.Exec(`BEGIN;` + ledgerRows(1) + `INSERT INTO wide SELECT generate_series(1, 2000); SAVEPOINT s;` + ledgerRows(2) + `ROLLBACK TO s; COMMIT`)
	p.source.Exec(ledgerRows(3))
	parameters, err := filepath.Glob(filepath.Join(p.home, "dirprm/*.prm"))
	must(t, err)
	for _, path := range parameters {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "public.ledger", "public.*")), 0o600))
	}
	p.catchUp()
	p.requireStreamed()
	p.requireTrailShape(trailShape{})
}

func streamDrift(t *testing.T, p streamingPair) {
	p.follow("--no-ddl")
	a := p.source.Session()
	a.Exec(`BEGIN;` + ledgerRows(1) + `SAVEPOINT s; ALTER TABLE ledger ADD note text;` + ledgerRows(2))
	p.wait()
	a.Exec(`ROLLBACK TO s;` + ledgerRows(3) + `COMMIT`)
	p.source.Exec(`INSERT INTO ledger VALUES (4)`)
	p.settle()

	a.Exec(`BEGIN;` + ledgerRows(5) + `ALTER TABLE ledger ADD note text;` + ledgerRows(6) + `COMMIT`)
	p.requireFailure(p.running.Result(), "definition of source table public.ledger has changed")
	if rows := p.target.Int(`SELECT count(*) FROM ledger`); rows != 4001 {
		t.Errorf("the target has %d rows, want those from before the change", rows)
	}
}

// Three sessions write, set savepoints and end at random, while sync comes and goes.
func streamRandomMix(t *testing.T, p streamingPair) {
	run := p.follow()
	random := rand.New(rand.NewPCG(20, 26))
	sessions, depths := []*database{p.source.Session(), p.source.Session(), p.source.Session()}, make([]int, 3)
	for step := range 240 {
		i := random.IntN(len(sessions))
		if !sessions[i].inTransaction() {
			sessions[i].Exec(`BEGIN`)
			depths[i] = 0
		}
		var sql string
		switch choice := random.IntN(20); {
		case choice < 6:
			sql = fmt.Sprintf(`INSERT INTO ledger SELECT %d FROM generate_series(1, %d)`, step*3+i, 1<<random.IntN(12))
		case choice < 8:
			sql = fmt.Sprintf(`INSERT INTO wide VALUES (%d, repeat('z', %d))`, step*3+i, 1<<random.IntN(19))
		case choice < 9: // each session has rows of its own, so none waits for another
			sql = fmt.Sprintf(`UPDATE wide SET n = n + 3 WHERE n %% 3 = %d; DELETE FROM ledger WHERE n %% 21 = %[1]d`, i)
		case choice < 13:
			depths[i]++
			sql = fmt.Sprint(`SAVEPOINT s`, depths[i])
		case choice < 16 && depths[i] > 0:
			depths[i] = 1 + random.IntN(depths[i])
			sql = fmt.Sprint(`ROLLBACK TO s`, depths[i])
		case choice < 17 && depths[i] > 0:
			depths[i] = random.IntN(depths[i])
			sql = fmt.Sprint(`RELEASE s`, depths[i]+1)
		case choice < 19:
			sql = `COMMIT`
		default:
			sql = `ROLLBACK`
		}
		switch sessions[i].Exec(sql); step % 80 {
		case 40:
			run.Kill()
		case 79:
			run = p.follow()
			p.settle()
		}
	}
	for _, session := range sessions {
		session.Exec(`COMMIT`)
	}
	p.settle()
	p.requireStreamed()
	t.Logf("%+v", p.trailShape())
}
