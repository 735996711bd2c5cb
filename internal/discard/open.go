package discard

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"strait/internal/event"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// DefaultSize is the limit where Config gives none.
const DefaultSize = 50 << 20

// Config says where a group's discards go.
type Config struct {
	FS   vfs.FS
	Path string
	// Size limits the entries, in bytes. What becomes of them is noted even beyond it.
	Size int64
	// Purge sets the file aside, and begins a new one with the entries that are pending.
	// The caller clears it after a run's first Open.
	Purge bool
	// Group keeps two groups from sharing a file.
	Group string
	// Retries is the count that the target's checkpoint holds; see Intend.
	Retries int64
	Log     event.Log
}

// Open settles the file by the target's checkpoint, which the caller holds and has not
// moved since it claimed it. It creates nothing.
func Open(c Config, id trail.ID, applied trail.Commit) (*File, error) {
	f, x, err := open(c, id, applied)
	if err != nil {
		return nil, err
	}
	if err = f.noteRewind(x, applied); err == nil && c.Purge {
		err = f.purge(x)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Settle is for one who will only move the checkpoint, after which it could no longer tell
// whether the last seal counts. A move backwards leaves no mark yet, as it may be undone.
func Settle(c Config, id trail.ID, applied trail.Commit) error {
	f, _, err := open(c, id, applied)
	if err != nil {
		return err
	}
	return f.Close()
}

func open(c Config, id trail.ID, applied trail.Commit) (*File, *Index, error) {
	c.Size = cmp.Or(c.Size, DefaultSize)
	if err := c.finishPurge(); err != nil {
		return nil, nil, fmt.Errorf("find discard file %s: %w. Create its directory, or name another file with DISCARDFILE", c.Path, err)
	}
	committed := func(l *line) bool {
		return l.Seal != nil && l.Seal.Trail == id && !l.Seal.isBeyond(applied) || l.Retry != nil && l.Retry.Trail == id && l.Retry.Count <= c.Retries
	}
	x, err := read(c.FS, c.Path, os.O_RDWR, committed)
	if err != nil {
		return nil, nil, err
	}
	f := &File{config: c, trail: id}
	if x.size == 0 {
		return f, x, x.Close()
	}
	if owner := x.header.Group; owner != c.Group {
		return nil, nil, errors.Join(fmt.Errorf("discard file %s belongs to group %s. Give each group a DISCARDFILE of its own", c.Path, owner), x.Close())
	}
	f.file = x.file
	// Of a seal for another trail nothing can be learnt, and it is better kept than lost.
	err = f.recover(x, committed(&line{Seal: x.seal, Retry: x.retry}) || x.seal != nil && x.seal.Trail != id)
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, x, nil
}

// recover cuts off the tail, or all of it but a promise that was kept, and makes the rest durable.
func (f *File) recover(x *Index, kept bool) error {
	if f.written = x.kept; kept {
		f.written, f.promised = x.promised, true
		x.confirm(x.promised)
	} else if x.seal != nil {
		f.config.Log.Info(event.Discarded, "The target does not have the transactions of the last entries (%d) in %s. "+
			"They are taken out, and return if their records fail again.", x.seal.Entries, x.path)
	}
	x.Items = x.Items[:x.keptItems]
	f.kept, f.noted, f.last, f.lastKept = f.written, x.noted, x.last(), x.last()
	// The last run may have been killed, or its sync may have failed.
	if err := f.fail(cmp.Or(vfs.Rewrite(f.file, x.synced, f.written), vfs.SyncName(f.config.FS, f.config.Path))); err != nil {
		return err
	}
	// The cut comes first, so that no piece of the old tail can mix with what follows.
	if f.fail(f.file.Truncate(f.written)) == nil && f.Sync() == nil {
		f.Confirm()
	}
	return f.Sync()
}

// noteRewind marks what a checkpoint that has moved backwards makes untrue.
func (f *File) noteRewind(x *Index, applied trail.Commit) error {
	for _, rewind := range []struct {
		state   State
		note    string
		touches func(*Item) bool
	}{
		{Replayed, "the checkpoint has moved back past them, so Replicat meets their records again, and discards anew any that fail", func(it *Item) bool {
			return it.State != Replayed && it.Trail() == f.trail && it.serial > applied.Serial && it.seal.isBeyond(applied)
		}},
		{Undone, "the target's checkpoint no longer shows their retry, as after a restore", func(it *Item) bool {
			return it.retry != nil && it.retry.Trail == f.trail && it.retry.Count > f.config.Retries
		}},
	} {
		numbers := x.Select(rewind.touches)
		if len(numbers) == 0 {
			continue
		}
		if err := f.Note(numbers, rewind.state, ""); err != nil {
			return err
		}
		x.settle(&outcome{Entries: Spans(numbers), State: rewind.state, Time: now()}, nil)
		f.config.Log.Warn(event.Discarded, "Entries of %s (%d) are now marked as %s: %s.", x.path, len(numbers), rewind.state, rewind.note)
	}
	return f.Sync()
}

// successor is where a purge builds the new file. It is whole before the old one is moved.
func (c Config) successor() string { return c.Path + ".next" }

// finishPurge completes or undoes a purge that a crash cut short.
func (c Config) finishPurge() error {
	names, err := c.FS.List(filepath.Dir(c.Path))
	switch {
	case err != nil || !slices.Contains(names, filepath.Base(c.successor())):
		return err
	case slices.Contains(names, filepath.Base(c.Path)):
		err = c.FS.Remove(c.successor())
	default:
		err = c.FS.Rename(c.successor(), c.Path)
	}
	return errors.Join(err, vfs.SyncName(c.FS, c.Path))
}

// purge leaves a file alone if all of it is pending, so that restarts do not push out the older ones.
func (f *File) purge(x *Index) (err error) {
	c, pending := f.config, len(x.Select(func(it *Item) bool { return it.State.Pending() }))
	if pending == len(x.Items) {
		if pending > 0 {
			c.Log.Warn(event.Discarded, "PURGE leaves %s as it is, since all its entries (%d) are still waiting. See: strait discards %s", c.Path, pending, c.Group)
		}
		return nil
	}
	next := &File{config: c, trail: f.trail, last: f.last, lastKept: f.last}
	if next.file, err = c.FS.Open(c.successor(), os.O_RDWR|os.O_CREATE|os.O_TRUNC); err != nil {
		return next.fail(err)
	}
	var aged string
	if err = next.carryOver(x); err == nil {
		err = vfs.SyncName(c.FS, c.Path)
	}
	if err == nil {
		aged, err = event.AgeOn(c.FS, c.Path)
	}
	if err == nil {
		err = c.finishPurge()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("purge discard file %s: %w", c.Path, err), next.Close())
	}
	c.Log.Info(event.Discarded, "Discard file %s is set aside as %s. Its entries that are still waiting (%d) are in the new one too.", c.Path, aged, pending)
	err = f.Close()
	*f = *next
	return err
}

// carryOver fills a new file with the pending entries of an old one, under their own numbers and seals.
func (f *File) carryOver(x *Index) error {
	err := f.append(&line{Header: &header{FormatVersion, f.config.Group, f.last}})
	for rest := slices.DeleteFunc(x.Items, func(it Item) bool { return !it.State.Pending() }); len(rest) > 0 && err == nil; {
		n := 1
		for n < len(rest) && rest[n].seal == rest[0].seal {
			n++
		}
		err, rest = f.carrySealed(x, rest[:n]), rest[n:]
	}
	if err == nil {
		err = f.Sync()
	}
	f.kept = f.written
	return err
}

func (f *File) carrySealed(x *Index, items []Item) error {
	sealed := *items[0].seal
	sealed.Entries = len(items)
	after := []*line{{Seal: &sealed}, {Confirmed: true}}
	for _, it := range items {
		e, err := x.Load(&it)
		if err == nil {
			err = f.put(e, it.Number)
		}
		if err == nil && len(f.buffer) >= flushAt {
			err = f.flush()
		}
		if err != nil {
			return err
		}
		if it.State != Waiting || it.Note != "" {
			after = append(after, &line{Outcome: &outcome{[]Span{{it.Number, it.Number}}, it.State, it.Note, it.Since}})
		}
	}
	for _, l := range after {
		if err := f.append(l); err != nil {
			return err
		}
	}
	return nil
}
