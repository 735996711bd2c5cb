package extract

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/release"
	"strait/internal/space"
	"strait/internal/trail"
)

// connect opens the source with the engine's latest state.
func (x *Extract) connect(ctx context.Context) (Source, error) {
	c := x.current()
	source, err := x.Connect(ctx, c.Engine)
	if err != nil {
		return nil, err
	}
	if found, want := source.Database(), c.Source; found.Identity != want.Identity {
		source.Close()
		return nil, fmt.Errorf("the source is database %s (%s), but this Extract captures from %s (%s). "+
			"Connect it to that database, or add another group", found.Name, found.Identity, want.Name, want.Identity)
	}
	source.FollowDDL(x.DDL && !c.Task)
	source.Admit(c.Admitted)
	return source, nil
}

func (x *Extract) origin(source change.Database) trail.Origin {
	host, _ := os.Hostname() // only for people to read
	return trail.Origin{Group: x.Group, Host: host, Hardware: runtime.GOARCH, OS: runtime.GOOS, Release: release.Version, Database: source}
}

func (x *Extract) fileSize() int64 { return space.FileSize(x.current().FileSize, x.TrailLimit) }

// openTrail leaves the writer between transactions, with everything durable and
// the checkpoint up to date.
func (x *Extract) openTrail(source change.Database) error {
	if x.writer == nil {
		if err := x.Checkpoint.Sync(); err != nil { // the last run may have died before it could
			return err
		}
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
		if x.writer, err = x.Trail.OpenWriter(x.origin(source), x.fileSize()); err != nil {
			return err
		}
	}
	if err := cmp.Or(x.writer.Abandon(), x.writer.Sync()); err != nil {
		return err
	}
	last := x.writer.Durable().Commit
	if last.Serial < x.checkpoint.At.Serial {
		return fmt.Errorf("trail %s ends at transaction %d, but %s says that it reached %d. "+
			`Restore the newer trail; or stop its readers, run in GGSCI "ALTER EXTRACT %s, ETROLLOVER", and start again`,
			x.Trail.Path, last.Serial, x.Checkpoint.Path, x.checkpoint.At.Serial, x.Group)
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
	if c.Reload != nil {
		if err := source.Relearn(ctx, c.Reload.Tables); err != nil {
			return err
		}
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
	if x.shaping, err = x.newShaping(source); err != nil {
		return err
	}
	x.Monitor.Update(func(s *control.Status) { s.Retrying = "" })
	if err := cmp.Or(x.keepState(source), x.update(func(c *Checkpoint) { c.Admitted = nil })); err != nil {
		return err
	}
	return x.beginReload(families)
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
	return x.write(begin, change.Record{Op: change.OpMarker, Time: x.beginTime()})
}

// beginTime dates the place where capture begins. Its marker says that nothing older is still to come.
func (x *Extract) beginTime() change.Timestamp {
	now := change.Now()
	return cmp.Or(x.checkpoint.BeginTime, min(x.checkpoint.SkipBefore, now), now)
}
