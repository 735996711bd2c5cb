package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/release"
	"strait/internal/retry"
	"strait/internal/trail"
)

// Config is all that an Extract runs from.
type Config struct {
	Group  string
	Trail  trail.Trail
	Tables mapping.Selection
	// Rules are the TABLE statements, whose clauses need Dialect, and SETENV's Env.
	Rules   mapping.TableRules
	Dialect func(change.Database) (neutral.Dialect, error)
	Env     map[string]string
	// InitialLoad copies a table's rows when it is first captured.
	InitialLoad bool
	// GetReplicates captures the transactions of Replicats too. Any that changes one of FilterTables is left out.
	GetReplicates bool
	FilterTables  []mapping.Pattern
	// SpoolDir is where a source keeps transactions that it gets ahead of their commit.
	SpoolDir   string
	Checkpoint home.Document[Checkpoint]
	Connect    func(context.Context, State) (Source, error)
	// SlowestReader, if set, keeps a load from running far ahead of that place.
	SlowestReader func() (at trail.Position, exists bool, err error)
	Log           event.Log
	Monitor       *control.Monitor
}

// An Extract is one run of a capture group.
type Extract struct {
	Config
	shaping
	markers *markers
	flushes chan struct{}

	saving     sync.Mutex
	checkpoint Checkpoint

	writer               *trail.Writer // nil until the source has first been reached
	rollSoon, passedSkip atomic.Bool
	echoNoted            sync.Once
	filterTables         []change.TableName
}

// New prepares a run.
func New(config Config) *Extract {
	return &Extract{Config: config, markers: newMarkers(), flushes: make(chan struct{}, 1)}
}

// Mark returns the serial number of a durable marker that follows everything
// the source had committed before the call. It waits for any load to be read.
func (x *Extract) Mark(ctx context.Context) (change.Serial, error) { return x.markers.await(ctx) }

// Rollover starts the next trail file, and returns once that holds a marker.
func (x *Extract) Rollover(ctx context.Context) error {
	x.rollSoon.Store(true)
	_, err := x.Mark(ctx)
	return err
}

// Run captures until ctx ends or an error needs a person. It reconnects by
// itself. The caller must hold the group's lock.
func (x *Extract) Run(ctx context.Context) (err error) {
	if x.checkpoint, err = x.Checkpoint.Load(); err != nil {
		return err
	}
	x.Monitor.Reached(x.Trail, x.checkpoint.At)
	err = retry.Loop(ctx, x.Monitor.Retrying(x.Log), x.session)
	if x.writer == nil {
		return err
	}
	defer func() { x.Monitor.Reached(x.Trail, x.writer.Durable().Commit) }()
	return cmp.Or(err, x.writer.Close())
}

var errTaskDone = errors.New("the load is complete")

// session captures for as long as one connection lasts.
func (x *Extract) session(ctx context.Context) error {
	source, err := x.Connect(ctx, x.checkpoint.Engine)
	if err != nil {
		return err
	}
	defer source.Close()
	if found, want := source.Database(), x.checkpoint.Source; found.Identity != want.Identity {
		return fmt.Errorf("the source is database %s (%s), but this Extract captures from %s (%s). "+
			"Connect it to that database, or add another group", found.Name, found.Identity, want.Name, want.Identity)
	}
	if err := x.openTrail(source.Database()); err != nil {
		return err
	}
	if err := x.attach(ctx, source); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	load := x.checkpoint.Load
	tasks.Go(func() error { return x.syncTrail(ctx) })
	tasks.Go(func() error {
		if load != nil {
			if err := x.load(ctx, source, *load); err != nil {
				return err
			}
		}
		from := x.writer.Committed().CSN
		if x.checkpoint.Task {
			x.Log.Info(event.Load, "The load is consistent as of CSN %s. To apply later changes: START REPLICAT group, AFTERCSN %[1]s", from)
			return errTaskDone
		}
		x.Log.Info(event.Source, "Capturing changes after CSN %s.", from)
		tasks.Go(func() error { return x.markers.emit(ctx, source, x.keepState) })
		return source.Stream(ctx, from, "", x.newSink(nil))
	})
	if err = tasks.Wait(); errors.Is(err, errTaskDone) {
		err = nil
	}
	return cmp.Or(x.keepState(source), x.save(), err)
}

// openTrail leaves the writer between transactions, with everything durable and
// the checkpoint up to date.
func (x *Extract) openTrail(source change.Database) error {
	if x.writer == nil {
		if x.checkpoint.At.Serial == 0 {
			if err := x.Trail.Create(x.checkpoint.TrailID, x.checkpoint.Digits); err != nil {
				return err
			}
		}
		mark, err := x.Trail.Mark()
		if err != nil {
			return err
		}
		if mark.Trail != x.checkpoint.TrailID || mark.Copy != (trail.Copy{}) {
			return fmt.Errorf("%s belongs to another trail than %s. Put back the dirchk and dirdat that go together", x.Checkpoint.Path, x.Trail.Path)
		}
		host, _ := os.Hostname() // only for people to read
		x.writer, err = x.Trail.OpenWriter(trail.Origin{
			Group: x.Group, Host: host, Hardware: runtime.GOARCH, OS: runtime.GOOS, Release: release.Version, Database: source,
		}, x.checkpoint.FileSize)
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(x.writer.Abandon(), x.writer.Sync()); err != nil {
		return err
	}
	last := x.writer.Durable().Commit
	if last.Serial < x.checkpoint.At.Serial {
		return fmt.Errorf("trail %s ends at transaction %d, but %s says that it reached %d. "+
			"Restore the newer trail, or tear replication down and load the target again", x.Trail.Path, last.Serial, x.Checkpoint.Path, x.checkpoint.At.Serial)
	}
	x.Monitor.Reached(x.Trail, last)
	return x.checkpoint.catchUp(x.Trail, last)
}

// attach settles which tables are captured, and ties the trail's end to a
// position in the source's log.
func (x *Extract) attach(ctx context.Context, source Source) error {
	c := &x.checkpoint
	late, err := source.Select(ctx, x.withFilterTables())
	if err != nil {
		return err
	}
	families, err := x.setFilterTablesAside(source.Database(), source.Families())
	if err != nil {
		return err
	}
	x.warnOfLate(late, families)
	if c.Task { // all its tables must come from one snapshot
		c.Tables, c.Load = nil, nil
	}
	if c.adopt(families, x.InitialLoad || c.Task); !c.Task {
		if err := x.position(ctx, source); err != nil {
			return err
		}
	}
	// Resume has seen what the source logs of each table by now.
	if err := cmp.Or(x.prepareShapes(source.Database(), source.Families()), x.keepState(source)); err != nil {
		return err
	}
	x.Monitor.Update(func(s *control.Status) { s.Retrying = "" })
	return x.save()
}

// warnOfLate names the tables whose earlier changes neither the log nor a load will bring.
func (x *Extract) warnOfLate(late []change.TableName, families []Family) {
	for _, f := range families {
		for _, t := range f.Tables {
			if slices.Contains(late, t.Name) && (!x.InitialLoad || slices.Contains(x.checkpoint.Tables, f.Name)) {
				x.Log.Warn(event.Unselected, "Table %s is captured from now on. Its earlier changes were not kept.", t.Name)
			}
		}
	}
}

func (x *Extract) position(ctx context.Context, source Source) (err error) {
	begin, last := x.checkpoint.Begin, x.writer.Committed()
	if begin == "" && last.Serial == 0 {
		if begin, err = source.Register(ctx); err != nil {
			return err
		}
	}
	if err := source.Resume(ctx, cmp.Or(begin, last.CSN)); err != nil || begin == "" {
		return err
	}
	x.checkpoint.Begin = ""
	return x.write(begin, change.Record{Op: change.OpMarker, Time: cmp.Or(x.checkpoint.BeginTime, change.Now())})
}

// keepState puts the engine's state into the next checkpoint.
func (x *Extract) keepState(source Source) error {
	state, err := source.State()
	if err != nil {
		return err
	}
	x.saving.Lock()
	defer x.saving.Unlock()
	x.checkpoint.Engine = state
	return nil
}

// write commits records as one transaction of Extract's own.
func (x *Extract) write(csn change.CSN, records ...change.Record) error {
	for i := range records {
		r, err := x.shape(&records[i], 0)
		if r != nil {
			err = x.writer.Append(r, 0)
		}
		if err != nil {
			return err
		}
	}
	return x.writer.Commit(csn)
}
