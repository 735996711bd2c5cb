package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/retry"
)

const (
	loadLanes = 4       // tables read at the same time
	chunkSize = 1 << 20 // bytes of rows in each of a load's transactions
	// loadWindow is how far a load may run ahead of the trail's slowest reader.
	loadWindow = 128 << 20
)

// loader writes one attempt at a load. All its transactions share one CSN.
type loader struct {
	*Extract
	csn      change.CSN
	time     change.Timestamp
	task     bool
	fileSize int64
	turn     sync.Mutex // lanes take turns at the trail, a transaction at a time
}

// load creates and fills the unfinished tables. Capture waits meanwhile, at the
// snapshot's position, so the trail stays one linear history.
func (x *Extract) load(ctx context.Context, source Source, load Load) error {
	families, err := source.SizedFamilies(ctx)
	if err != nil {
		return err
	}
	progress := control.LoadProgress{Tables: len(families)}
	unloaded := map[change.TableName]bool{}
	for _, name := range load.Tables {
		unloaded[name] = true
	}
	families = slices.DeleteFunc(families, func(f Family) bool { return !unloaded[f.Name] })
	progress.TablesDone = progress.Tables - len(families)
	for _, f := range families {
		progress.RowsEstimated += f.Rows
	}
	x.Monitor.Update(func(s *control.Status) { s.Load = &progress })

	l := &loader{Extract: x, csn: x.writer.Committed().CSN, time: change.Now(), task: x.checkpoint.Task, fileSize: x.checkpoint.FileSize}
	if load.Rows && len(families) > 0 {
		err = l.copyTables(ctx, source, families, unloaded)
	} else {
		l.time = x.writer.Committed().Time // earlier changes may be yet to come
		err = l.createTables(ctx, source, families)
	}
	if err != nil {
		return err
	}
	if err := l.finish(change.Record{Op: change.OpLoadDone, Time: l.time}); err != nil {
		return err
	}
	x.Monitor.Update(func(s *control.Status) { s.Load = nil })
	return nil
}

func (l *loader) createTables(ctx context.Context, source Source, families []Family) error {
	for _, f := range families {
		if err := l.writeBlueprint(ctx, source, f); err != nil {
			return err
		}
		if err := l.finish(l.records(change.OpLoadEnd, f)...); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) copyTables(ctx context.Context, source Source, families []Family, unloaded map[change.TableName]bool) error {
	lanes := divide(families)
	snapshot, err := source.Snapshot(ctx, lanes)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	// Tables that an earlier attempt finished must reach the same position.
	l.time = change.Now()
	if !l.task {
		if err := source.Stream(ctx, l.csn, snapshot.CSN(), l.newSink(unloaded)); err != nil {
			return err
		}
	}
	l.csn = snapshot.CSN()
	l.Log.Info(event.Load, "Loading %d tables as of CSN %s.", len(families), l.csn)
	for _, f := range families {
		if err := l.writeBlueprint(ctx, source, f); err != nil {
			return err
		}
		if err := l.write(l.csn, l.records(change.OpLoadBegin, f)...); err != nil {
			return err
		}
	}
	readers, ctx := errgroup.WithContext(ctx)
	for lane, families := range lanes {
		readers.Go(func() error {
			for _, f := range families {
				if err := l.copyFamily(ctx, snapshot, lane, f); err != nil {
					return fmt.Errorf("load table %s: %w", f.Name, err)
				}
			}
			return nil
		})
	}
	return readers.Wait()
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

func (l *loader) writeBlueprint(ctx context.Context, source Source, f Family) error {
	blueprint, err := source.Blueprint(ctx, f.Name)
	if err != nil {
		return err
	}
	body, err := json.Marshal(blueprint)
	if err != nil {
		return err
	}
	return l.write(l.csn, change.Record{Op: change.OpCreate, Time: l.time, Attrs: change.Attrs{}.With(change.AttrBody, body)})
}

func (l *loader) records(op change.Op, f Family) []change.Record {
	records := make([]change.Record, len(f.Tables))
	for i, t := range f.Tables {
		records[i] = change.Record{Op: op, Time: l.time, Table: t}
	}
	return records
}

func (l *loader) copyFamily(ctx context.Context, snapshot Snapshot, lane int, f Family) error {
	for _, table := range f.Tables {
		var c chunk
		err := snapshot.Read(ctx, lane, table, func(row change.Row) error {
			c.rows = append(c.rows, row...)
			if c.ends = append(c.ends, len(c.rows)); len(c.rows)+64*len(c.ends) < chunkSize {
				return nil
			}
			return l.writeChunk(ctx, table, &c)
		})
		if err == nil {
			err = l.writeChunk(ctx, table, &c)
		}
		if err != nil {
			return err
		}
	}
	return l.finish(l.records(change.OpLoadEnd, f)...)
}

// A chunk holds rows end to end.
type chunk struct {
	rows change.Row
	ends []int
}

func (l *loader) writeChunk(ctx context.Context, table *change.Table, c *chunk) error {
	l.turn.Lock()
	defer l.turn.Unlock()
	if err := l.awaitReaders(ctx); err != nil {
		return err
	}
	var tally control.Tally
	record, start := change.Record{Op: change.OpInsert, Loaded: true, Time: l.time, Table: table}, 0
	for _, end := range c.ends {
		record.After, start = c.rows[start:end], end
		shaped, err := l.shape(&record, 0)
		if shaped != nil {
			tally.Add(shaped)
			err = l.writer.Append(shaped, 0)
		}
		if err != nil {
			return err
		}
	}
	l.Monitor.Count(&tally)
	l.Monitor.Update(func(s *control.Status) { s.Load.Rows += int64(len(c.ends)) })
	c.rows, c.ends = c.rows[:0], c.ends[:0]
	defer l.flush()
	return l.writer.Commit(l.csn)
}

func (l *loader) awaitReaders(ctx context.Context) error {
	for l.SlowestReader != nil {
		read, exists, err := l.SlowestReader()
		written := l.writer.Committed().End
		ahead := (int64(written.Seqno)-int64(read.Seqno))*l.fileSize + int64(written.RBA-read.RBA)
		if err != nil || !exists || ahead < loadWindow {
			return err
		}
		if err := retry.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// finish commits the end of a family, or of the load. The checkpoint learns of
// it in the same step, since it must match whatever position it is saved with.
func (l *loader) finish(records ...change.Record) error {
	l.turn.Lock()
	defer l.turn.Unlock()
	l.saving.Lock()
	defer l.saving.Unlock()
	if err := l.write(l.csn, records...); err != nil {
		return err
	}
	l.checkpoint.note(&records[0])
	l.flush()
	l.Monitor.Update(func(s *control.Status) { s.Load.TablesDone = min(s.Load.TablesDone+1, s.Load.Tables) })
	return nil
}
