package extract

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/retry"
	"strait/internal/space"
	"strait/internal/trail"
	"strait/internal/vfs"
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
	// DDL follows changes to the tables' definitions. Those that DDLRules do not take are marked Excluded.
	DDL      bool
	DDLRules mapping.DDLRules
	// Sequences are the SEQUENCE statements.
	Sequences []mapping.Pattern
	// GetReplicates captures the transactions of Replicats too. Any that changes one of FilterTables is left out.
	GetReplicates bool
	FilterTables  []mapping.Pattern
	// SpoolDir is where a source keeps transactions that it gets ahead of their commit.
	SpoolDir   string
	Checkpoint home.Document[Checkpoint]
	Connect    func(context.Context, State) (Source, error)
	// SlowestReader, if set, keeps a load from running far ahead of that place.
	SlowestReader func() (at trail.Position, exists bool, err error)
	// TrailLimit is 0 for none. Obstacle, if set, says why purging does not make room.
	TrailLimit int64
	Obstacle   func(context.Context) string
	Log        event.Log
	Monitor    *control.Monitor
}

// An Extract is one run of a capture group.
type Extract struct {
	Config
	shaping *shaping // for the trail; the side trail has its own
	markers *markers
	flushes chan struct{}
	reloads chan reloadOrder
	guard   *space.Guard
	warned  space.Warnings
	// spooled is the most that the last stream had spooled since its last commit.
	spooled atomic.Int64

	saving        sync.Mutex
	checkpoint    Checkpoint
	interrupt     func()
	redefinitions atomic.Int64 // counts those committed

	writer               *trail.Writer // nil until the source has first been reached
	side                 atomic.Pointer[trail.Writer]
	sideRoom             int64 // what that may take of its disk
	rollSoon, passedSkip atomic.Bool
	echoNoted            sync.Once
	deniedSequences      sync.Map // those warned of
	filterTables         []change.TableName
	// behind says that a load must wait for the stream to reach the catalog's definitions.
	behind bool
	// setbacks counts the attempts in a row that have loaded no table.
	setbacks int
}

// New prepares a run.
func New(config Config) *Extract {
	guard := &space.Guard{Trail: config.Trail, Limit: config.TrailLimit, Side: SideOf(config.Trail), Checkpoint: config.Checkpoint.Path, SpoolDir: config.SpoolDir}
	return &Extract{Config: config, guard: guard, markers: newMarkers(), flushes: make(chan struct{}, 1), reloads: make(chan reloadOrder)}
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
// itself, and waits for room. The caller must hold the group's lock.
func (x *Extract) Run(ctx context.Context) error {
	defer x.guard.Release()
	if err := x.startAfresh(); err != nil {
		return err
	}
	x.Monitor.Reached(x.Trail, x.checkpoint.At)
	x.Monitor.Update(func(s *control.Status) { s.TrailLimit = x.TrailLimit })
	err := x.guard.Check()
	for {
		if err = x.awaitRoomApart(ctx, err); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if err = x.runWhileRoom(ctx); space.IsDiskShort(err) {
			err = x.guard.Failed(err, x.spooled.Swap(0))
		}
		if !space.IsShortage(err) {
			return x.withWayBack(err)
		} else if ctx.Err() != nil {
			return nil
		}
	}
}

// runWhileRoom starts as after a crash, and leaves no file open. So nothing is ever added to a failed write.
func (x *Extract) runWhileRoom(ctx context.Context) error {
	if err := x.startAfresh(); err != nil {
		return err
	}
	var noRoom error
	err := retry.Loop(ctx, x.Monitor.Retrying(x.Log), func(ctx context.Context) error {
		err := x.session(ctx)
		if vfs.IsFull(err) || space.IsShortage(err) { // whether or not a source has called it transient
			noRoom, err = err, nil
		}
		return err
	})
	closeErr := x.closeTrails()
	return cmp.Or(err, closeErr, noRoom)
}

// startAfresh forgets all that a crash would have taken.
func (x *Extract) startAfresh() (err error) {
	x.markers.forgetUnsynced()
	x.passedSkip.Store(false)
	x.behind = false
	x.checkpoint, err = x.Checkpoint.Load()
	return err
}

func (x *Extract) closeTrails() error {
	if x.writer == nil {
		return nil
	}
	err := cmp.Or(x.writer.Close(), x.closeSide())
	x.Monitor.Reached(x.Trail, x.writer.Durable().Commit)
	x.writer = nil
	return err
}

var (
	errTaskDone = errors.New("the load is complete")
	// errNextPhase ends a connection to go on with another, from what the trails and the
	// checkpoint say. So each step between loads and capture is the one that follows a crash too.
	errNextPhase = errors.New("there is other work to turn to")
)

// session works until a connection is lost.
func (x *Extract) session(ctx context.Context) error {
	for {
		switch err := x.phase(ctx); {
		case errors.Is(err, errTaskDone):
			return nil
		case !errors.Is(err, errNextPhase):
			return err
		}
	}
}

// phase loads and captures over one connection.
func (x *Extract) phase(ctx context.Context) error {
	source, err := x.connect(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := x.recoverTrails(ctx, source.Database()); err != nil {
		return err
	}
	if err := x.attach(ctx, source); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return x.syncTrail(ctx) })
	tasks.Go(func() error { return x.work(ctx, source) })
	err = tasks.Wait()
	if x.checkpoint.Side == nil { // or else its source has the later state
		if err := x.keepState(source); err != nil {
			return err
		}
	}
	return cmp.Or(x.keepUp(), x.closeSide(), err)
}

// recoverTrails leaves all that has been captured in the trail, and the checkpoint at its end.
func (x *Extract) recoverTrails(ctx context.Context, source change.Database) error {
	if err := x.openTrail(source); err != nil {
		return ExplainLostTrail(x.Group, err)
	}
	if x.checkpoint.Side != nil {
		// That may take longer than the source keeps an idle connection.
		return cmp.Or(x.appendSide(ctx, source), errNextPhase)
	}
	if x.checkpoint.resolve(x.writer.Committed().Serial) {
		return errNextPhase
	}
	return SideOf(x.Trail).Remove()
}

func (x *Extract) work(ctx context.Context, source Source) error {
	if x.current().Load != nil && !x.behind {
		if err := x.load(ctx, source); err != nil {
			return err
		}
	}
	from := x.writer.Committed().CSN
	if x.current().Task {
		x.Log.Info(event.Load, "The load is consistent as of CSN %s. To apply later changes: START REPLICAT group, AFTERCSN %[1]s", from)
		return errTaskDone
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := x.newSink(x.newOutlet(), x.shaping)
	if x.behind { // until a marker shows that the stream has reached the catalog
		stale := x.markers.count()
		s.marked = func(token string) {
			if x.markers.number(token) > stale {
				x.behind = false
				end(errNextPhase)
			}
		}
	} else {
		x.Log.Info(event.Source, "Capturing changes after CSN %s.", from)
		x.interruptWith(func() { end(errNextPhase) })
		defer x.interruptWith(nil)
	}
	err := x.capture(ctx, source, from, s)
	return cmp.Or(context.Cause(ctx), err)
}

// capture streams, with markers, until ctx ends.
func (x *Extract) capture(ctx context.Context, source Source, from change.CSN, s *sink) (err error) {
	if s.counters, err = x.followCounters(ctx, source, s.out); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return x.markers.emit(ctx, source, x.keepState, s.counters) })
	tasks.Go(func() error { return s.stream(ctx, source, from, "") })
	return tasks.Wait()
}

// interruptWith sets what ends free capture when there is something to load, and calls it if there is.
func (x *Extract) interruptWith(interrupt func()) {
	x.saving.Lock()
	defer x.saving.Unlock()
	x.interrupt = interrupt
	x.interruptForLoad()
}

// interruptForLoad needs the lock.
func (x *Extract) interruptForLoad() {
	if x.interrupt != nil && x.owesLoad() {
		x.interrupt()
	}
}

// owesLoad needs the lock.
func (x *Extract) owesLoad() bool { return x.checkpoint.Loading() || x.checkpoint.Reload != nil }
