package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/mapping"
)

// A ReloadOrder asks for tables to be loaded again.
type ReloadOrder struct {
	Tables []mapping.Pattern `json:"tables"`
	// Empty gives up the old rows at the start, so that the new ones need not be one transaction.
	Empty bool `json:"empty,omitempty"`
}

// A Reload is the families that orders have named.
type Reload struct {
	Tables []change.TableName `json:"tables"`
	// Emptied are those of them that were ordered with Empty.
	Emptied []change.TableName `json:"emptied,omitempty"`
	// All says that an order was for every table, and so also for those that are taken up before it is carried out.
	All bool `json:"all,omitempty"`
}

// renamed lets a waiting order follow its table. There may be none.
func (r *Reload) renamed(from, to change.TableName) *Reload {
	if r == nil {
		return nil
	}
	follow := func(names []change.TableName) []change.TableName {
		if slices.Contains(names, from) {
			return with(without(names, from), to)
		}
		return names
	}
	return &Reload{follow(r.Tables), follow(r.Emptied), r.All}
}

// Order adds to what is to be loaded again.
func (c *Checkpoint) Order(order ReloadOrder) error {
	if c.Task {
		return errors.New("this group loads all its tables each time it is started")
	}
	var named []change.TableName
	for _, pattern := range order.Tables {
		found := false
		for _, name := range c.Tables {
			if pattern.Match(name, c.Source.DefaultSchema) {
				found, named = true, with(named, name)
			}
		}
		if !found {
			return fmt.Errorf("%s names no table that is captured. A partition is loaded with its root, so name that", pattern)
		}
	}
	var reload Reload
	if c.Reload != nil {
		reload = *c.Reload
	}
	for _, name := range named {
		if reload.Tables, reload.Emptied = with(reload.Tables, name), without(reload.Emptied, name); order.Empty {
			reload.Emptied = with(reload.Emptied, name)
		}
	}
	reload.All = reload.All || slices.ContainsFunc(order.Tables, func(p mapping.Pattern) bool { return p.String() == everyTable })
	c.Reload = &reload
	return nil
}

// ReloadsAll reports whether the waiting orders leave out no captured table.
func (c *Checkpoint) ReloadsAll() bool {
	if c.Reload == nil {
		return false
	}
	ordered := setOf(c.Reload.Tables)
	return c.Reload.All || !slices.ContainsFunc(c.Tables, func(name change.TableName) bool { return !ordered[name] })
}

// StoreOrder leaves an order in the checkpoint of an Extract that is not writing its trail.
func StoreOrder(file home.Document[Checkpoint], order ReloadOrder) error {
	c, err := file.Load()
	if err == nil {
		err = c.Order(order)
	}
	if err != nil {
		return err
	}
	return file.Save(c)
}

type reloadOrder struct {
	ReloadOrder
	outcome chan error
}

// Reload returns once the order is durable. Mark then waits until the tables have been read.
func (x *Extract) Reload(ctx context.Context, order ReloadOrder) error {
	queued := reloadOrder{order, make(chan error, 1)}
	select {
	case x.reloads <- queued:
		return <-queued.outcome
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (x *Extract) takeReload(order reloadOrder) (err error) {
	x.saving.Lock()
	defer x.saving.Unlock()
	if refusal := x.checkpoint.Order(order.ReloadOrder); refusal != nil {
		order.outcome <- refusal
		return nil
	}
	err = x.save()
	order.outcome <- err
	x.interruptForLoad()
	return err
}

// takeReloadApart stores an order, if one has come, as if the group were not running. The trail must be closed.
func (x *Extract) takeReloadApart() error {
	select {
	case order := <-x.reloads:
		order.outcome <- StoreOrder(x.Checkpoint, order.ReloadOrder)
		return x.startAfresh()
	default:
		return nil
	}
}

// writeOrders does as a run that crashes once it has attached to the source.
func (x *Extract) writeOrders(ctx context.Context) error {
	attach := func() error {
		source, err := x.connect(ctx)
		if err != nil {
			return err
		}
		defer source.Close()
		if err := x.recoverTrails(ctx, source.Database()); err != nil {
			return err
		}
		return x.attach(ctx, source)
	}
	if err := x.startAfresh(); err != nil {
		return err
	}
	err := attach()
	for errors.Is(err, errNextPhase) {
		err = attach()
	}
	return cmp.Or(err, x.closeTrails())
}

// reloadIsDue is false during a load that only creates tables, for which orders wait.
func (c *Checkpoint) reloadIsDue() bool { return c.Reload != nil && (c.Load == nil || c.Load.Rows) }

// reloadsWhole reports whether an ordered table is to be replaced in one transaction. One that
// is being loaded in pieces goes on so, unless the order is for every table.
func (c *Checkpoint) reloadsWhole(name change.TableName) bool {
	return !slices.Contains(c.Reload.Emptied, name) && (c.Reload.All || !c.isUnloaded(name) || slices.Contains(c.Load.Whole, name))
}

// beginReload puts the orders into the trail.
func (x *Extract) beginReload(families []Family) error {
	c := x.current()
	if !c.reloadIsDue() {
		return nil
	}
	out, last := x.newOutlet(), x.writer.Committed()
	names := slices.Concat(c.Reload.Tables, children(families, c.Reload.Tables))
	all := c.ReloadsAll()
	if all {
		// A reader that has lost earlier transactions goes on from this marker, which damage before it must not hide.
		x.writer.RollSoon()
		var inPieces []byte
		if slices.ContainsFunc(c.Reload.Tables, func(name change.TableName) bool { return !c.reloadsWhole(name) }) {
			inPieces = []byte{1}
		}
		if err := out.append(&change.Record{Op: change.OpMarker, Time: last.Time, Attrs: change.Attrs{}.With(change.AttrReloadAll, inPieces)}, 0); err != nil {
			return err
		}
		names = append(names, c.Tables...)
	}
	file := x.writer.End().Seqno
	for _, name := range names {
		if !slices.Contains(c.Tables, name) {
			x.Log.Warn(event.Load, "Table %s is not loaded again, as it is no longer captured under that name.", name)
			continue
		} else if out.altered[name] {
			continue
		}
		x.Log.Info(event.Load, "Table %s will be loaded again.", name)
		if err := out.append(x.staleness(name, last.Time), 0); err != nil {
			return err
		}
	}
	if err := out.commit(last.CSN); err != nil {
		return err
	}
	err := x.update(func(now *Checkpoint) {
		if now.Reload = nil; now.Load != nil {
			whole := slices.DeleteFunc(slices.Clone(now.Load.Tables), func(name change.TableName) bool {
				if slices.Contains(c.Reload.Tables, name) {
					return !c.reloadsWhole(name)
				}
				return !slices.Contains(now.Load.Whole, name)
			})
			now.Load = &Load{now.Load.Tables, whole, now.Load.Rows}
		}
	})
	if err == nil && all {
		x.Log.Info(event.Load, "The trail has a reload of every table, from EXTSEQNO %d.", file)
	}
	return err
}
