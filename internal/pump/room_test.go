package pump

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/vfs/crashfs"
)

func TestOwnFullDiskIsWaitedOut(t *testing.T) {
	r := newRig(t)
	r.commit(row(sentTable, "x"))
	must(t, r.writer.Sync())
	p, err := New(r.Config)
	must(t, err)
	r.Checkpoint.FS.(*crashfs.FS).FullAfter(0, 1)
	err = p.session(t.Context())
	if p.noteTrouble(err); !retry.IsTransient(err) || r.Monitor.Status().AwaitingSpace != err.Error() {
		t.Fatalf("got %v, and the status %+v", err, r.Monitor.Status())
	}
	r.deliver()
	r.expectCopy(trail.Commit{}, nil)
}

type withoutSecrets struct{}

func (withoutSecrets) Pass(r *change.Record) (bool, error) {
	return r.Table == nil || r.Table.Name != secretTable.Name, nil
}

func TestFilteringPumpMovesOnWithoutMarkers(t *testing.T) {
	r := newRig(t)
	for range 20 {
		r.commit(row(secretTable, strings.Repeat("x", 1000)))
	}
	must(t, r.writer.Sync())
	follower, err := r.Source.Follow(trail.Commit{})
	must(t, err)
	defer follower.Close()
	in := source{trail: r.Source, follower: follower, filter: withoutSecrets{}}
	var e trail.Entry
	for in.next(t.Context(), &e) == nil {
		if e.Op != change.OpMarker || !e.First || !e.Last {
			t.Fatalf("it sends %+v", e)
		}
	}
	if end := r.writer.Durable().End; in.given.End.Seqno != end.Seqno || end.Seqno == 0 {
		t.Errorf("it stays at %+v of a trail that ends at %+v", in.given.End, end)
	}
}

// leave makes the remote disk a large one with so many bytes free.
func (r *rig) leave(free int) {
	f, err := r.site.disk.Open("far/other", os.O_WRONLY|os.O_CREATE)
	must(r.TB, err)
	_, err = f.WriteAt(make([]byte, 4<<20), 0)
	must(r.TB, errors.Join(err, f.Close()))
	r.site.disk.SetCapacity(1 << 30)
	d, _ := r.site.disk.Disk("far")
	r.site.disk.SetCapacity(int(d.Total-d.Free) + free)
}

func TestRefusedPumpHearsOfTheReadersAndWarnsOnce(t *testing.T) {
	r := newRig(t)
	warnings := 0
	r.Config.Log.Echo = func(e event.Event) {
		if e.Code == event.Space {
			warnings++
		}
	}
	r.deliver()
	r.leave(100 << 10)
	r.site.readers = []control.Hop{{Serial: 1}}
	p, err := r.session()
	if applied, _ := p.checkpoint().Delivery.Applied(); !errors.As(err, new(noRoom)) || applied != 1 {
		t.Fatalf("got %v, with %d applied", err, applied)
	}
	for n := range 3 {
		p.noteTrouble(fmt.Errorf("%w, in other words %d", err, n))
	}
	if warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestTransactionGoesOnInTheReserveAfterAReconnection(t *testing.T) {
	r := newRig(t)
	r.append(row(sentTable, "begun"), row(sentTable, "and held"))
	must(t, r.writer.Sync())
	p, err := New(r.Config)
	must(t, err)
	ctx, cut := context.WithCancel(t.Context())
	go func() {
		for mark := (trail.Mark{}); !mark.Open && ctx.Err() == nil; mark, _ = r.site.copy().Mark() {
			time.Sleep(time.Millisecond)
		}
		cut()
	}()
	_ = p.session(ctx) // it is cut
	r.leave(100 << 10)
	r.deliver()
	r.expectCopy(trail.Commit{}, nil)
}
