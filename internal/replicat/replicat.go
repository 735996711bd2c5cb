package replicat

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/params"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/transform"
	"strait/internal/vfs"
)

// Config is all that a Replicat runs from.
type Config struct {
	Group      string
	Trail      trail.Trail
	Checkpoint home.Document[Checkpoint]
	// Supply may be nil for a trail that is written in place.
	Supply   Supply
	Connect  func(context.Context) (Target, error)
	Maps     mapping.Maps
	Tuning   params.Tuning
	Discards discard.Config
	// Definitions, if set, keeps the source's tables as they were last met.
	Definitions home.Document[[]*change.Table]
	// Owed, if set, keeps the families of which a repair has passed over changes.
	Owed home.Document[[]change.TableName]
	// Dialect and Env are for the expressions in Maps.
	Dialect func(change.Database) (neutral.Dialect, error)
	Env     map[string]string
	// Task ends the run when a load is complete.
	Task bool
	// CompareCSN orders two positions of the given source.
	CompareCSN func(source change.Database, a, b change.CSN) (int, error)
	Log        event.Log
	Monitor    *control.Monitor
	// OnCommit, if set, is told the source's time of the oldest transaction in each commit that moves on. It must not block.
	OnCommit func(oldest change.Timestamp)
}

// A Replicat is one run of an apply group.
type Replicat struct {
	Config
	epoch Epoch
	// running says that Run will close the Supply, which then outlasts each Attachment.
	running bool
	// These outlast a lost connection.
	gauges  *gauges
	tuner   tuner
	caution caution
	pace    pace
	met     definitions
	reloads map[change.TableName]change.Serial // see feed
	gate    gate
	revival *revival // nil in an ordinary run
	// watching starts warnOfCollisions.
	watching sync.Once
	// noted holds the notes on mappings that have been logged, and the names whose keys were warned of.
	noted sync.Map
	// troubled holds the units whose last batch had a bad row.
	troubled              sync.Map
	latestRules           atomic.Pointer[rules]
	collisions, discarded dwindling
	orders                chan queuedOrder

	// These belong to the present connection.
	site     transform.Site
	discards *discard.File

	saving    sync.Mutex // orders the writes of the .cpr file
	mu        sync.Mutex
	file      Checkpoint // what that file should say
	streaming bool       // the target is a Stream
}

// New reads the group's checkpoint file. The caller must hold the group's lock.
func New(config Config) (r *Replicat, err error) {
	if config.Supply == nil {
		config.Supply = ownFiles{config.Trail}
	}
	t := config.Tuning
	r = &Replicat{
		Config: config,
		orders: make(chan queuedOrder, 1),
		tuner:  tuner{workers: t.Workers, fewest: t.FewestWorkers, most: t.MostWorkers},
		gauges: &gauges{figures: control.Apply{MostWorkers: t.MostWorkers, PoolSize: int64(t.Pool), Spent: map[control.Activity]time.Duration{}}},
	}
	r.gauges.allow(t.Workers)
	r.setRules(nil)
	if r.file, err = r.Checkpoint.Load(); err != nil {
		return nil, err
	}
	r.Monitor.Reached(r.Trail, r.file.At)
	return r, nil
}

var errTaskDone = errors.New("the load is complete")

// Run applies until ctx ends or an error needs a person. It reconnects by itself.
func (r *Replicat) Run(ctx context.Context) (err error) {
	r.running = true
	defer func() { r.Supply.Close(err) }()
	if err := r.checkOwed(); err != nil {
		return err
	}
	r.Monitor.ShowApply(r.gauges.read)
	defer r.Monitor.ShowApply(nil)
	tasks, ctx := errgroup.WithContext(ctx)
	stopped := make(chan struct{})
	tasks.Go(func() error { return r.copyCheckpoint(stopped) })
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tasks.Go(func() error { return r.Supply.Run(ctx) })
	tasks.Go(func() error {
		defer close(stopped)
		defer cancel()
		err := retry.Loop(ctx, r.Monitor.Retrying(r.Log), r.session)
		if errors.Is(err, errTaskDone) {
			r.Log.Info(event.Load, "The load is complete, as of CSN %s.", r.checkpoint().At.CSN)
			return nil
		}
		return err
	})
	return tasks.Wait()
}

func (r *Replicat) checkpoint() Checkpoint {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.file
}

func (r *Replicat) reached(c trail.Commit) {
	r.mu.Lock()
	r.file.At = c
	r.mu.Unlock()
	r.Monitor.Reached(r.Trail, c)
	r.Supply.Reached(c)
}

// save writes the .cpr file, after an update if one is given.
func (r *Replicat) save(update func(*Checkpoint)) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	if update != nil {
		r.mu.Lock()
		update(&r.file)
		r.mu.Unlock()
	}
	return r.Checkpoint.Save(r.checkpoint())
}

// copyCheckpoint keeps the .cpr file close behind the target, or while the disk is full as close as it can.
func (r *Replicat) copyCheckpoint(stopped <-chan struct{}) error {
	stored, _ := r.Checkpoint.Load() // or else it is written anew
	saved := stored.At
	for running := true; running; {
		select {
		case _, running = <-stopped:
		case <-time.After(500 * time.Millisecond):
		}
		if latest := r.checkpoint().At; latest != saved {
			if err := r.save(nil); err == nil {
				saved = latest
			} else if !vfs.IsFull(err) {
				return err
			}
		}
		if err := r.saveDefinitions(); err != nil {
			return err
		}
	}
	return nil
}
