package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/mapping"
)

// A Begin is BEGIN NOW, or BEGIN with a time. The zero value is neither.
type Begin struct {
	Now  bool
	Time time.Time
}

var errNoLogin = errors.New("there is no connection to the source: use DBLOGIN, or write the group's parameter file")

// source finds an Extract's source, and the tables to keep the log for: all of
// them, while there is no parameter file to say.
func (o Operator) source(ctx context.Context, g group.Group, loginFirst bool) (engine.Endpoint, mapping.Selection, error) {
	setup, err := g.Setup("")
	if err == nil && g.IsPump() { // its file's connection, if it has one, is never used
		err = errNoLogin
	}
	switch {
	case err == nil && loginFirst && o.Login != nil:
		return o.Login, setup.Params.Extract.Tables, nil
	case err == nil:
		at, err := setup.Endpoint(ctx)
		return at, setup.Params.Extract.Tables, err
	case o.Login != nil:
		return o.Login, mapping.Selection{}, nil
	case home.Missing(err):
		err = errNoLogin
	}
	return nil, mapping.Selection{}, err
}

// openSource connects to what source finds, and enrolls the group there if need be.
func (o Operator) openSource(ctx context.Context, g group.Group, loginFirst bool) (extract.Source, mapping.Selection, error) {
	at, tables, err := o.source(ctx, g, loginFirst)
	if err != nil {
		return nil, tables, err
	}
	registration, err := g.Enroll(ctx, at)
	if err != nil {
		return nil, tables, err
	}
	source, err := registration.Open(ctx, at, o.log(g))
	return source, tables, err
}

func isEnrolled(g group.Group) bool {
	_, err := g.Registration().Load()
	checkpoint, _ := g.ExtractCheckpoint().Load() // there may be none
	return err == nil || checkpoint.Engine != nil
}

// Register makes the source keep its log for an Extract, which need not exist yet.
func (o Operator) Register(ctx context.Context, g group.Group) error {
	if meantAsPump(g) {
		o.sayNoRegistration(g)
		return nil
	}
	release, err := lock(g)
	if err != nil {
		return err
	}
	defer release()
	known := isEnrolled(g) // which opening the source makes it
	source, tables, err := o.openSource(ctx, g, true)
	if err != nil {
		return err
	}
	defer source.Close()
	// A source that keeps its log for no one in particular cannot say who is registered.
	if _, err := source.Retention(ctx); err == nil && known {
		return fmt.Errorf("%s is already registered", g)
	}
	if err := source.Widen(ctx, tables); err != nil {
		return err
	}
	csn, err := source.Register(ctx)
	if err != nil {
		return err
	}
	o.say("%s registered with database %s at CSN %s.", g, source.Database().Name, csn)
	return noteKeptSince(g, change.Now())
}

// noteKeptSince records that the source no longer has the Extract's log before a
// time, for a group that is added with BEGIN later.
func noteKeptSince(g group.Group, since change.Timestamp) error {
	r, err := g.Registration().Load()
	if err != nil {
		return err
	}
	r.Since = max(r.Since, since)
	return g.Registration().Save(r)
}

// Unregister lets the source release the log that it keeps for an Extract.
func (o Operator) Unregister(ctx context.Context, g group.Group) error {
	if _, err := g.Registration().Load(); home.Missing(err) && meantAsPump(g) {
		o.sayNoRegistration(g)
		return nil
	}
	release, err := lock(g)
	if err != nil {
		return err
	}
	defer release()
	if _, err := g.Registration().Load(); home.Missing(err) {
		return fmt.Errorf("%s is not registered", g)
	}
	source, _, err := o.openSource(ctx, g, true)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.Remove(ctx); err != nil {
		return err
	}
	o.say("%s unregistered from database %s.", g, source.Database().Name)
	return g.Registration().Remove()
}

// AddExtract adds a capture group. A task only loads, and takes no Begin.
func (o Operator) AddExtract(ctx context.Context, g group.Group, begin Begin, task bool) error {
	release, err := lockNew(g)
	if err != nil {
		return err
	}
	defer release()
	c := extract.Checkpoint{Task: task}
	if !task {
		if err := o.begin(ctx, g, &c, begin, false); errors.Is(err, errNoLogin) {
			o.sayWhereCaptureBegins(g)
		} else if err != nil {
			return err
		}
	}
	return g.ExtractCheckpoint().Save(c)
}

func (o Operator) sayWhereCaptureBegins(g group.Group) {
	if r, err := g.Registration().Load(); err == nil {
		o.say("WARNING: With no connection to the source, capture begins where its log is kept from: the registration of %s.", r.Since.Time().Format(time.DateTime))
	} else {
		o.say("WARNING: With no connection to the source, capture begins when the group is first started. To begin now: DBLOGIN, then ALTER %s, BEGIN NOW.", g)
	}
}

// AlterExtract moves capture forward. With BEGIN NOW it also takes the tables'
// definitions as they now are, and mends a lost registration.
func (o Operator) AlterExtract(ctx context.Context, g group.Group, begin Begin) error {
	release, err := lockExisting(g)
	if err != nil {
		return err
	}
	defer release()
	c, err := loadCapture(g)
	if err != nil {
		return err
	}
	if c.Task {
		return fmt.Errorf("%s is a task, and has no position in a log", g)
	}
	old := c
	if err := o.begin(ctx, g, &c, begin, true); err != nil {
		return err
	}
	last := captured(g, old)
	if err := undoFile(g).Save(undo{Extract: &old, MovedTo: last}); err != nil {
		return err
	}
	g.Log(nil).Info(event.Repositioning, "%s repositioned from CSN %s to %s.", g, cmp.Or(old.Begin, last.CSN, "none"), begin)
	return g.ExtractCheckpoint().Save(c)
}

func (b Begin) String() string {
	if b.Now {
		return "now"
	}
	return b.Time.Format(time.DateTime)
}

// begin sets where capture goes on.
func (o Operator) begin(ctx context.Context, g group.Group, c *extract.Checkpoint, begin Begin, ask bool) error {
	if c.Side != nil {
		return fmt.Errorf("%s has changes in its side trail, which it captured during a load. Start it first: it appends them before it reads the source's log", g)
	}
	last := captured(g, *c)
	if !begin.Now {
		registration, err := g.Registration().Load()
		if kept := cmp.Or(max(c.BeginTime, last.Time, registration.Since), change.Now()).Time(); begin.Time.Before(kept) {
			return fmt.Errorf("the source keeps its log for this group only from %s, so capture cannot begin at %s. "+
				"To apply captured changes again, reposition the Replicat", kept.Add(time.Second-1).Format(time.DateTime), begin)
		} else if err != nil && !home.Missing(err) {
			return err
		}
		c.SkipBefore = change.Timestamp(begin.Time.UnixMicro())
	}
	source, tables, err := o.openSource(ctx, g, false)
	if err != nil {
		return err
	}
	defer source.Close()
	if ask {
		if err := o.confirmSkippedLog(ctx, source, cmp.Or(c.Begin, last.CSN), begin, c.ReloadsAll()); err != nil {
			return err
		}
	}
	if !begin.Now && c.Engine != nil {
		return nil
	}
	if !begin.Now && begin.Time.Before(time.Now()) {
		// Register would quietly replace a registration that the source has lost.
		now, _, err := source.Now(ctx, "")
		if err == nil {
			err = source.Resume(ctx, now)
		}
		if err != nil {
			return fmt.Errorf("capture cannot begin at %s: %w", begin, err)
		}
		c.Source = source.Database()
		return nil // the first start warns of any table whose log was not kept
	}
	if err := source.Widen(ctx, tables); err != nil {
		return err
	}
	if _, err := source.Register(ctx); err != nil {
		return err
	}
	if begin.Now {
		if c.Begin, _, err = source.Now(ctx, ""); err != nil {
			return err
		}
		c.BeginTime, c.SkipBefore = change.Now(), 0
	}
	c.Source = source.Database()
	c.Next = nil
	c.Engine, err = source.State()
	return err
}

func (o Operator) confirmSkippedLog(ctx context.Context, source extract.Source, from change.CSN, begin Begin, reloads bool) error {
	now, bytes, err := source.Now(ctx, from)
	switch {
	case err != nil:
		return err
	case from == "":
		o.say("This skips whatever the source has committed before %s. Nothing has been captured yet.", begin)
	case begin.Now:
		o.say("This skips %d bytes of the source's log, from CSN %s to %s. Changes in them will never be captured.", bytes, from, now)
	default:
		o.say("This skips the transactions committed before %s. There are %d bytes of the source's log after CSN %s so far.", begin, bytes, from)
	}
	if reloads {
		o.say("Every table will then be loaded again, as has been ordered.")
	} else if from != "" {
		o.say(`To make up for them, run "%s" before you start the group.`, extract.ReloadAll)
	}
	return o.Confirm()
}
