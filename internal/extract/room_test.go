package extract

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// together runs cases side by side, as the model mostly sleeps.
func together(t *testing.T, cases int, run func(t *testing.T, n int)) {
	sideDelay, setbackPause = 0, 0
	var all errgroup.Group
	all.SetLimit(25)
	for n := range cases {
		all.Go(func() error { t.Run(fmt.Sprint(n), func(t *testing.T) { run(t, n) }); return nil })
	}
	must(t, all.Wait())
}

func expectSourceTables(t *testing.T, in trail.Trail, server *modelServer) {
	t.Helper()
	got, alterations := replay(t, in)
	if want := server.last(); fmt.Sprint(got) != fmt.Sprint(want.after) || alterations != want.version {
		t.Fatalf("the trail gives %v after %d alterations, want %v after %d", got, alterations, want.after, want.version)
	}
}

func newModel(t *testing.T, seed uint64, steps int) (Config, *modelServer, *crashfs.FS) {
	server, disk := newModelServer(t, rand.New(rand.NewPCG(seed, 1)), steps), crashfs.New()
	config := configOn(disk, server)
	must(t, config.Checkpoint.Save(Checkpoint{TrailID: trail.NewID(), FileSize: 2000, Digits: trail.NineDigits, Engine: State("0")}))
	return config, server, disk
}

// Each operation in turn finds the disk full, and so do a few after it, while the source loads, captures
// aside and redefines. One run must get through, and replaying its trail must give the source's tables.
func TestFullDiskAtEachOperation(t *testing.T) {
	const operations = 200
	var waits atomic.Int64
	together(t, operations, func(t *testing.T, n int) {
		config, server, disk := newModel(t, uint64(n%7), 16)
		config.Log.Echo = func(e event.Event) {
			if e.Code == event.Space && e.Severity == event.Warning {
				waits.Add(1)
			}
		}
		disk.FullAfter(n, 1+n%3)
		must(t, runUntilQuiet(t.Context(), config, server, false))
		expectSourceTables(t, config.Trail, server)
	})
	if waits.Load() < operations/4 {
		t.Errorf("only %d of %d runs waited for room", waits.Load(), operations)
	}
}

// The limit is so small that loads, side trails and streams all meet it. Files are purged only while
// Extract waits, and as far as its stored checkpoint allows; they are kept elsewhere for the replay.
func TestLoadsAndSchemaChangesPassUnderALimit(t *testing.T) {
	waits, sideEnded := new(atomic.Int64), new(atomic.Bool)
	run := func(t *testing.T, seed int) {
		config, server, disk := newModel(t, uint64(seed), 60)
		kept := trail.Trail{FS: disk, Path: "kept"}
		config.TrailLimit = 8000
		config.Log.Echo = func(e event.Event) {
			sideEnded.CompareAndSwap(false, strings.Contains(e.Text, "quarter of the trail's limit"))
		}
		config.Obstacle = func(context.Context) string {
			waits.Add(1)
			c, err := config.Checkpoint.Load()
			files, listErr := config.Trail.Files()
			for _, n := range files {
				if n+3 <= c.At.End.Seqno {
					err = cmp.Or(err, disk.Rename(config.Trail.File(n), kept.File(n)))
				}
			}
			if err := cmp.Or(err, listErr); err != nil {
				t.Error(err)
			}
			return "None"
		}
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		must(t, runUntilQuiet(ctx, config, server, seed%2 == 1))
		files, err := kept.Files()
		for _, n := range files {
			err = cmp.Or(err, disk.Rename(kept.File(n), config.Trail.File(n)))
		}
		must(t, err)
		expectSourceTables(t, config.Trail, server)
	}
	// Whether a side trail grows that far depends on timing, so further seeds follow until one has.
	for round := 0; round < 20 && !sideEnded.Load(); round++ {
		together(t, 12, func(t *testing.T, n int) { run(t, 12*round+n) })
	}
	if waits.Load() < 12 || !sideEnded.Load() {
		t.Errorf("Extract waited %d times, and a side trail took its share: %v", waits.Load(), sideEnded.Load())
	}
}

// A paddedSource makes a huge transaction of one marker, the first after it has been armed.
type paddedSource struct {
	Source
	*padding
}

type padding struct {
	armed    atomic.Bool
	token    string
	attempts atomic.Int64
}

type paddedSink struct {
	Sink
	*padding
}

const paddingRows, paddingRow = 400, 1 << 10

func (s paddedSource) Stream(ctx context.Context, from, until change.CSN, sink Sink) error {
	return s.Source.Stream(ctx, from, until, paddedSink{sink, s.padding})
}

func (s paddedSink) Marker(token string, time change.Timestamp) error {
	if s.armed.Swap(false) {
		s.token = token
	}
	if token == s.token {
		s.attempts.Add(1)
		row := change.Record{Op: change.OpUpdate, Time: time, Table: definitionOf(change.TableName{Name: "a"}), After: change.NewRow(change.Text(strings.Repeat("x", paddingRow)))}
		for range paddingRows {
			if err := s.Append(&row, 0); err != nil {
				return err
			}
		}
	}
	return s.Sink.Marker(token, time)
}

func TestHugeTransactionIsNotTriedAgainInTheSameRoom(t *testing.T) {
	config, server, disk := newModel(t, 0, 0)
	disk.SetCapacity(paddingRows * paddingRow / 2)
	pad := new(padding)
	config.Connect = func(ctx context.Context, state State) (Source, error) {
		source, err := server.connect(ctx, state)
		return paddedSource{source, pad}, err
	}
	// Extract asks for this about once a second while it waits.
	waiting := make(chan struct{})
	config.Obstacle = func(ctx context.Context) string {
		select {
		case waiting <- struct{}{}:
		case <-ctx.Done():
		case <-time.After(time.Millisecond):
		}
		return "None"
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	x, outcome := New(config), make(chan error, 1)
	go func() { outcome <- x.Run(ctx); close(waiting) }()
	before, err := x.Mark(ctx)
	must(t, err)
	pad.armed.Store(true)
	marked := make(chan error, 1)
	go func() { _, err := x.Mark(ctx); marked <- err }()
	<-waiting

	// The ballast has no name, so this disk does not count it. A little room stands for it.
	disk.SetCapacity(paddingRows*paddingRow/2 + 8<<10)
	var c Checkpoint
	for c.At.End.Seqno < 50 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
		c, err = config.Checkpoint.Load()
		must(t, vfs.IgnoreMissing(err))
	}
	if c.At.Serial <= before {
		t.Fatalf("the checkpoint is at %+v, which keeps the abandoned files from being purged", c.At)
	}
	_, err = config.Trail.Purge(c.At.End.Seqno)
	must(t, err)
	<-waiting
	if n := pad.attempts.Load(); n != 1 {
		t.Fatalf("the transaction was tried %d times in room that is too small for it", n)
	}

	disk.SetCapacity(4 * paddingRows * paddingRow)
	must(t, <-marked)
	stop()
	if must(t, <-outcome); pad.attempts.Load() != 2 || config.Monitor.Status().AwaitingSpace != "" {
		t.Errorf("after %d attempts the status is %+v", pad.attempts.Load(), config.Monitor.Status())
	}
}
