package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/retry"
	"strait/internal/space"
	"strait/internal/trail"
)

// sideDelay is how long a load may last before capture goes on beside it.
var sideDelay = 3 * time.Second

// SideOf returns the side trail, which takes the changes that are captured during a
// load. The source has released them, so until they are appended it is their only copy.
func SideOf(t trail.Trail) trail.Trail {
	t.Path += ".side"
	return t
}

// Side says how far the side trail has been appended. Each of its transactions becomes
// exactly one of the trail's, so the trail's end says where to go on.
type Side struct {
	Appending bool `json:"appending,omitempty"`
	// Read is a place in the side trail, and Written the trail's serial number there.
	Read    trail.Commit  `json:"read"`
	Written change.Serial `json:"written,omitempty"`
	// Ahead is, while Appending is off, how many transactions after Read have been appended already.
	Ahead change.Serial `json:"ahead,omitempty"`
}

// pauseAppending lets the trail take a transaction that is not the side trail's.
func (x *Extract) pauseAppending() error {
	s := x.current().Side
	if s == nil || !s.Appending {
		return nil
	}
	return x.update(func(c *Checkpoint) { c.Side = &Side{Read: s.Read, Ahead: x.writer.Committed().Serial - s.Written} })
}

// captureAside captures into the side trail until it is told to stop. A failure does not
// end the load, which may have taken hours: capture meets it again afterwards.
func (x *Extract) captureAside(ctx context.Context, from change.CSN) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if retry.Sleep(ctx, sideDelay) != nil {
			return
		}
		failed := func(err error) {
			x.Log.Warn(event.Load, "Capture cannot go on beside the load, so the source keeps its log meanwhile: %v.", err)
		}
		if err := retry.Loop(ctx, failed, func(ctx context.Context) error { return x.streamAside(ctx, from) }); err != nil {
			failed(err)
		}
	}()
	return func() { cancel(); <-stopped }
}

// streamAside has a connection of its own, so that it can lose it.
func (x *Extract) streamAside(ctx context.Context, from change.CSN) error {
	source, err := x.connect(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	if x.side.Load() == nil {
		if err := x.beginSide(source.Database()); err != nil {
			return err
		}
	}
	out := &outlet{x: x, writer: x.side.Load(), side: true}
	if err := cmp.Or(out.abandon(), x.sync()); err != nil {
		return err
	}
	from = cmp.Or(out.writer.Committed().CSN, from)
	if _, err := source.Select(ctx, x.withFilterTables()); err != nil {
		return err
	}
	if err := source.Resume(ctx, from); err != nil {
		return err
	}
	shaping, err := x.newShaping(source)
	if err != nil {
		return err
	}
	err = x.capture(ctx, source, from, x.newSink(out, shaping))
	return cmp.Or(x.keepState(source), err)
}

func (x *Extract) beginSide(source change.Database) error {
	room, err := x.guard.Room()
	if err != nil {
		return err
	}
	x.sideRoom = room / 2 // it is freed only after the load
	side := SideOf(x.Trail)
	if err := side.Create(trail.NewID(), trail.NineDigits); err != nil {
		return err
	}
	writer, err := side.OpenWriter(x.origin(source), x.fileSize())
	if err != nil {
		return err
	}
	writer.CapFiles(space.FileSizeIn(x.sideRoom)) // appending frees it a file at a time
	x.side.Store(writer)
	x.Log.Info(event.Load, "Capturing into the side trail %s until the load has been read.", side.Path)
	return x.update(func(c *Checkpoint) { c.Side = new(Side) })
}

func (x *Extract) closeSide() error {
	if writer := x.side.Swap(nil); writer != nil {
		return writer.Close()
	}
	return nil
}

// appendSide moves the side trail's transactions to the trail, without the changes to unfinished tables.
func (x *Extract) appendSide(ctx context.Context, source change.Database) error {
	side, c := SideOf(x.Trail), &x.checkpoint
	writer, err := side.OpenWriter(x.origin(source), x.fileSize()) // which recovers it
	if err != nil {
		return fmt.Errorf("open the side trail, which has the changes captured during a load: %w. Restore its files, or tear replication down and load the target again", err)
	}
	last := writer.Committed()
	if err := writer.Close(); err != nil {
		return err
	}
	if c.resolve(last.Serial); !c.Side.Appending {
		x.Log.Info(event.Load, "Appending %s captured during the load.", human.Count(last.Serial, "transaction"))
		appending := &Side{Appending: true, Read: c.Side.Read, Written: x.writer.Committed().Serial - c.Side.Ahead}
		if err := x.update(func(c *Checkpoint) { c.Side = appending }); err != nil {
			return err
		}
	}
	if err := x.copySide(ctx, side, last.Serial); err != nil {
		return err
	}
	return x.update(func(c *Checkpoint) { c.Side = nil })
}

func (x *Extract) copySide(ctx context.Context, side trail.Trail, last change.Serial) error {
	start := *x.checkpoint.Side
	done := start.Read.Serial + x.writer.Committed().Serial - start.Written
	if done >= last {
		return nil
	}
	reader, err := side.Follow(start.Read)
	if err != nil {
		return err
	}
	defer reader.Close()
	out, unsynced := x.newOutlet(), 0
	var e trail.Entry
	for reader.Expected() <= last && ctx.Err() == nil {
		switch err = reader.Next(&e); {
		case err != nil:
		case e.Op == change.OpAbandon:
			err = out.abandon()
		case e.Serial > done:
			err = out.copy(&e)
		}
		if unsynced += e.Length; err == nil && unsynced >= 8*chunkSize {
			unsynced, err = 0, x.sync()
		}
		if err == nil && e.Last && e.Serial > done && e.At.Seqno > x.checkpoint.Side.Read.End.Seqno {
			err = x.purgeSide(side, trail.Commit{Serial: e.Serial, End: e.End()})
		}
		if errors.Is(err, trail.ErrCaughtUp) {
			return fmt.Errorf("the side trail %s ends before its transaction %d", side.Path, last)
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (o *outlet) copy(e *trail.Entry) error {
	leftOut, err := o.leavesOut(&e.Record, e.XID)
	if !leftOut {
		err = o.append(&e.Record, e.XID)
	}
	if err != nil || !e.Last {
		return err
	}
	o.date(e.Time)
	if err := o.fill(); err != nil {
		return err
	}
	return o.commit(e.CSN)
}

// purgeSide deletes the files before a place that has been appended.
func (x *Extract) purgeSide(side trail.Trail, read trail.Commit) error {
	err := x.update(func(c *Checkpoint) { c.Side = &Side{Appending: true, Read: read, Written: x.writer.Committed().Serial} })
	if err == nil {
		_, err = side.Purge(read.End.Seqno)
	}
	return err
}
