package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/retry"
	"strait/internal/trail"
)

// loadLanes is how many tables are read at the same time.
const loadLanes = 4

var setbackPause = 100 * time.Millisecond

// loader writes one attempt at a load. All its transactions share one CSN.
type loader struct {
	*Extract
	Load
	source   Source
	csn      change.CSN
	time     change.Timestamp
	task     bool
	lastRead atomic.Pointer[trail.Position] // by the slowest reader
	turn     sync.Mutex                     // lanes take turns at the trail, a transaction at a time
	finished int                            // families
}

// load creates and fills the unfinished tables. The trail gets no changes meanwhile, so it stays one
// linear history. It returns errNextPhase unless capture can simply go on from the trail's end.
func (x *Extract) load(ctx context.Context, source Source) error {
	families, err := source.SizedFamilies(ctx)
	if err != nil {
		return err
	}
	c := x.current()
	progress := control.LoadProgress{Tables: len(families)}
	unloaded := setOf(c.Load.Tables)
	families = slices.DeleteFunc(families, func(f Family) bool { return !unloaded[f.Name] })
	progress.TablesDone = progress.Tables - len(families)
	for _, f := range families {
		progress.RowsEstimated += f.Rows
	}
	x.Monitor.Update(func(s *control.Status) { s.Load = &progress })

	l := &loader{Extract: x, Load: *c.Load, source: source, csn: x.writer.Committed().CSN, time: change.Now(), task: c.Task}
	if l.Rows && len(families) > 0 {
		err = l.copyTables(ctx, families)
	} else {
		l.time = x.writer.Committed().Time // earlier changes may be yet to come
		err = l.createTables(ctx, families)
	}
	if c = x.current(); errors.Is(err, ErrRedefined) || err == nil && len(c.Load.Tables) > 0 {
		return l.tryAgain(ctx, err)
	} else if err != nil {
		return err
	}
	if err := l.write(l.csn, change.Record{Op: change.OpLoadDone, Time: l.time}); err != nil {
		return err
	}
	x.flush()
	x.Monitor.Update(func(s *control.Status) { s.Load = nil })
	if x.setbacks = 0; c.Side != nil || c.Reload != nil {
		return errNextPhase
	}
	return nil
}

// tryAgain leaves tables for another snapshot, after a pause that grows while none gets loaded.
func (l *loader) tryAgain(ctx context.Context, cause error) error {
	if l.task { // it has no stream, and all its tables must come from one snapshot
		return retry.Transient(cmp.Or(cause, ErrRedefined))
	}
	if l.setbacks++; l.finished > 0 {
		l.setbacks = 1
	}
	l.behind = true
	return cmp.Or(retry.Sleep(ctx, min(time.Duration(l.setbacks-1)*setbackPause, control.Heartbeat)), errNextPhase)
}

func (l *loader) createTables(ctx context.Context, families []Family) error {
	for _, f := range families {
		if err := l.writeBlueprint(ctx, f); err != nil {
			return err
		}
		if err := l.finish(l.newOutlet(), f); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) copyTables(ctx context.Context, families []Family) error {
	lanes := divide(families)
	snapshot, err := l.source.Snapshot(ctx, lanes)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	if l.time = change.Now(); !l.task {
		if err := l.reach(ctx, snapshot.CSN(), families); err != nil {
			return err
		}
	}
	l.csn = snapshot.CSN()
	l.Log.Info(event.Load, "Loading %s as of CSN %s.", human.Count(len(families), "table"), l.csn)
	for _, f := range families {
		err := l.writeBlueprint(ctx, f)
		if err == nil && !slices.Contains(l.Whole, f.Name) {
			err = l.write(l.csn, l.records(change.OpLoadBegin, f, nil)...)
		}
		if err != nil {
			return err
		}
	}
	if !l.task {
		defer l.captureAside(ctx, l.csn)()
	}
	return l.readLanes(ctx, snapshot, lanes)
}

// reach brings the tables that are loaded already to the snapshot's position. It
// fails if one of the others is redefined on the way.
func (l *loader) reach(ctx context.Context, csn change.CSN, families []Family) error {
	out := l.newOutlet()
	if err := l.newSink(out, l.shaping).stream(ctx, l.source, l.csn, csn); err != nil {
		return err
	}
	if slices.ContainsFunc(families, func(f Family) bool { return out.altered[f.Name] }) {
		return ErrRedefined
	}
	return cmp.Or(out.abandon(), l.keepState(l.source))
}

// divide shares the families among lanes of about equal size, largest first.
func divide(families []Family) [][]Family {
	lanes := make([][]Family, min(loadLanes, len(families)))
	sizes := make([]int64, len(lanes))
	for _, f := range slices.SortedStableFunc(slices.Values(families), func(a, b Family) int { return cmp.Compare(b.Bytes, a.Bytes) }) {
		lightest := slices.Index(sizes, slices.Min(sizes))
		lanes[lightest] = append(lanes[lightest], f)
		sizes[lightest] += f.Bytes + 1
	}
	return lanes
}

func (l *loader) writeBlueprint(ctx context.Context, f Family) error {
	blueprint, err := l.source.Blueprint(ctx, f.Name)
	if err != nil {
		return err
	}
	body, err := json.Marshal(blueprint)
	if err != nil {
		return err
	}
	return l.write(l.csn, change.Record{Op: change.OpCreate, Time: l.time, Attrs: change.Attrs{}.With(change.AttrBody, body)})
}

func (l *loader) records(op change.Op, f Family, attrs change.Attrs) []change.Record {
	records := make([]change.Record, len(f.Tables))
	for i, t := range f.Tables {
		records[i] = change.Record{Op: op, Time: l.time, Table: t, Attrs: attrs}
	}
	return records
}

// finish commits the end of a family.
func (l *loader) finish(out *outlet, f Family) error {
	l.turn.Lock()
	defer l.turn.Unlock()
	if err := l.append(out, l.records(change.OpLoadEnd, f, nil)); err != nil {
		return err
	}
	if err := out.commit(l.csn); err != nil {
		return err
	}
	l.finished++
	l.flush()
	l.Monitor.Update(func(s *control.Status) { s.Load.TablesDone = min(s.Load.TablesDone+1, s.Load.Tables) })
	return nil
}
