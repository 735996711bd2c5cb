package pump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/trail"
	"strait/internal/vfs/crashfs"
)

var (
	sentTable   = &change.Table{Name: change.TableName{Schema: "s", Name: "sent"}, Columns: []change.Column{{Name: "v"}}}
	secretTable = &change.Table{Name: change.TableName{Schema: "s", Name: "secret"}, Columns: []change.Column{{Name: "v"}}}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A memorySite has one trail, on a disk that can fail.
type memorySite struct {
	disk    *crashfs.FS
	readers []control.Hop
	keys    trail.Keyring
	digits  int // 0 for nine
}

func (s *memorySite) copy() trail.Trail {
	return trail.Trail{FS: s.disk, Path: "far/bb", Keys: s.keys}
}

func (s *memorySite) Trail(path string) (trail.Trail, error) {
	if path != "far/bb" {
		return trail.Trail{}, errors.New("no such place")
	}
	return s.copy(), nil
}

func (*memorySite) Lock(trail.Trail) (func(), error) { return func() {}, nil }
func (s *memorySite) Digits() (int, error)           { return cmp.Or(s.digits, trail.NineDigits), nil }

func (*memorySite) Obstacle(context.Context, trail.Trail) string { return "Nothing purges it" }

func (s *memorySite) Chain(context.Context, trail.Trail) control.Chain {
	return control.Chain{Readers: s.readers}
}

// A rig is a trail, a Pump's checkpoint and a Collector, all in memory.
type rig struct {
	testing.TB
	Config
	writer    *trail.Writer
	site      *memorySite
	collector *Collector
	// budget is how many more bytes the link carries before it is cut; negative for any number.
	budget  atomic.Int64
	carried atomic.Int64
}

func newRig(t testing.TB) *rig { return newRigOn(t, crashfs.New(), crashfs.New()) }

func newRigOn(t testing.TB, near, far *crashfs.FS) *rig {
	r := &rig{TB: t, site: &memorySite{disk: far}}
	r.collector = &Collector{Site: r.site}
	r.budget.Store(-1)
	r.Config = Config{
		Group: "P", Source: trail.Trail{FS: near, Path: "near/aa"}, Checkpoint: home.Document[Checkpoint]{FS: near, Path: "near/P.cpe"},
		Monitor: control.NewMonitor(control.Status{}),
		Dial: func(ctx context.Context) (net.Conn, error) {
			conn, err := r.collector.Dial(ctx)
			return meteredConn{conn, r}, err
		},
	}
	must(t, r.Source.Create("id", trail.NineDigits))
	var err error
	r.writer, err = r.Source.OpenWriter(trail.Origin{Group: "E"}, 3000)
	must(t, err)
	c := Checkpoint{Source: r.Source.Path, Output: "far/bb", FileSize: smallestFile}
	c.SendFrom(trail.Commit{})
	must(t, r.Checkpoint.Save(c))
	return r
}

type meteredConn struct {
	net.Conn
	rig *rig
}

func (c meteredConn) Write(p []byte) (int, error) {
	left := c.rig.budget.Load()
	if left < 0 || left >= int64(len(p)) {
		if c.rig.carried.Add(int64(len(p))); left >= 0 {
			c.rig.budget.Add(-int64(len(p)))
		}
		return c.Conn.Write(p)
	}
	n, _ := c.Conn.Write(p[:left])
	return n, errors.Join(errors.New("cut"), c.Close())
}

func row(table *change.Table, value string) *change.Record {
	return &change.Record{Op: change.OpInsert, Time: 1, Table: table, After: change.NewRow(change.Text(value))}
}

func (r *rig) append(records ...*change.Record) {
	for _, record := range records {
		must(r.TB, r.writer.Append(record, 7))
	}
}

func (r *rig) commit(records ...*change.Record) {
	r.append(records...)
	must(r.TB, r.writer.Commit(change.CSN(fmt.Sprint("csn", r.writer.Committed().Serial+1))))
}

func (r *rig) writeRandomly(rng *rand.Rand, transactions int) {
	for range transactions {
		var records []*change.Record
		for range 1 + rng.IntN(3)*rng.IntN(10) {
			value := fmt.Sprint(rng.Uint32(), strings.Repeat("x", rng.IntN(3)*rng.IntN(200)))
			records = append(records, row([]*change.Table{sentTable, secretTable}[rng.IntN(2)], value))
		}
		if rng.IntN(6) == 0 { // abandoned, and its serial number goes to another
			r.append(records...)
			must(r.TB, r.writer.Sync())
			must(r.TB, r.writer.Abandon())
		} else {
			r.commit(records...)
		}
	}
}

// session runs one connection of a new run of the Pump, until it has delivered the whole trail.
func (r *rig) session() (*Pump, error) {
	r.commit(&change.Record{Op: change.OpMarker, Time: 1})
	must(r.TB, r.writer.Sync())
	p, err := New(r.Config)
	must(r.TB, err)
	err = r.connect(p, r.writer.Durable().Commit.Serial)
	must(r.TB, p.save())
	return p, err
}

// connect runs one connection until it has delivered a transaction.
func (r *rig) connect(p *Pump, last change.Serial) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil && p.checkpoint().At.Serial < last {
			time.Sleep(200 * time.Microsecond)
		}
		cancel()
	}()
	if err := p.session(ctx); p.checkpoint().At.Serial != last {
		return err
	}
	return nil
}

func (r *rig) deliver() {
	r.Helper()
	_, err := r.session()
	must(r.TB, err)
}

// contents returns the committed rows after a checkpoint, as a Replicat would read them, and the last commit.
func contents(t testing.TB, in trail.Trail, from trail.Commit, leaveOut *change.Table) ([]string, trail.Commit) {
	t.Helper()
	rows, last, err := readRows(in, from, leaveOut)
	must(t, err)
	return rows, last
}

func readRows(in trail.Trail, from trail.Commit, leaveOut *change.Table) (rows []string, last trail.Commit, err error) {
	if last, err = in.Resume(from); err != nil {
		return nil, last, err
	}
	f, err := in.Follow(last)
	if err != nil {
		return nil, last, err
	}
	defer f.Close()
	var open []string
	var e trail.Entry
	for err = f.Next(&e); err == nil; err = f.Next(&e) {
		if e.Op == change.OpAbandon {
			open = nil
		}
		if e.Table != nil && (leaveOut == nil || e.Table.Name != leaveOut.Name) {
			open = append(open, e.Whole())
		}
		if e.Last {
			for _, text := range open {
				rows = append(rows, fmt.Sprint(e.Serial, e.CSN, text))
			}
			open, last = nil, trail.Commit{Serial: e.Serial, CSN: e.CSN, End: e.End()}
		}
	}
	if errors.Is(err, trail.ErrCaughtUp) {
		err = nil
	}
	return rows, last, err
}

func (r *rig) expectCopy(from trail.Commit, leaveOut *change.Table) {
	r.Helper()
	place, err := r.Source.After(trail.Commit{Serial: from.Serial})
	must(r.TB, err)
	want, _ := contents(r.TB, r.Source, place, leaveOut)
	if got, _ := contents(r.TB, r.site.copy(), from, nil); !slices.Equal(got, want) || len(want) == 0 {
		r.Fatalf("the copy has %d rows after transaction %d, and they should be the source's %d", len(got), from.Serial, len(want))
	}
}
