package admin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/trail"
)

// LargestTrailFile is the most megabytes that a trail file may be set to.
const LargestTrailFile = 2000

var errTopicAsPath = errors.New("that must be a path, such as ./dirdat/aa. A topic is the RMTTRAIL of the group that writes it, and the EXTTRAIL only of Replicats")

// trailPath checks a trail's path, and returns it as checkpoints store it.
func trailPath(h home.Home, path string) (string, error) {
	if engine.IsTopic(path) {
		return "", errTopicAsPath
	}
	_, prefix := filepath.Split(path)
	if n := utf8.RuneCountInString(prefix); n < 1 || n > 2 || strings.ContainsAny(prefix, "*?.") {
		return "", fmt.Errorf("%q is not a trail: give a directory and a prefix of one or two characters, as in ./dirdat/aa", path)
	}
	return h.Store(path), nil
}

// Writer returns the home's Extract that writes a trail there. A Pump comes with an empty checkpoint.
func Writer(h home.Home, path string) (group.Group, extract.Checkpoint, error) {
	if engine.IsTopic(path) {
		return group.Group{}, extract.Checkpoint{}, errTopicAsPath
	}
	groups, err := group.List(h)
	for _, g := range groups {
		if g.Kind != control.Extract {
			continue
		}
		if g.IsPump() {
			if c, err := g.PumpCheckpoint().Load(); err != nil || c.Local && c.Output == h.Store(path) {
				return g, extract.Checkpoint{}, err
			}
		} else if c, err := g.ExtractCheckpoint().Load(); err != nil || c.Trail == h.Store(path) {
			return g, c, err
		}
	}
	return group.Group{}, extract.Checkpoint{}, cmp.Or(err, fmt.Errorf("%w %s", errNoWriter, path))
}

var errNoWriter = errors.New("no Extract in this home writes the trail")

// captured returns the last commit in an Extract's trail.
func captured(g group.Group, c extract.Checkpoint) trail.Commit {
	if mark, err := g.Home.Trail(c.Trail).Mark(); err == nil && mark.Trail == c.TrailID {
		return mark.Commit
	}
	return c.At
}

// loadCapture reads a checkpoint that is to be saved again, which must not be a Pump's.
func loadCapture(g group.Group) (extract.Checkpoint, error) {
	if g.IsPump() {
		return extract.Checkpoint{}, fmt.Errorf("that applies only to an Extract that captures, and %s is a Pump", g.Name)
	}
	return g.ExtractCheckpoint().Load()
}

// changeExtract updates a stopped Extract's checkpoint.
func changeExtract(g group.Group, update func(*extract.Checkpoint) error) error {
	release, err := lockExisting(g)
	if err != nil {
		return err
	}
	defer release()
	c, err := loadCapture(g)
	if err == nil {
		err = update(&c)
	}
	if err != nil {
		return err
	}
	return g.ExtractCheckpoint().Save(c)
}

func fileSize(megabytes int) (int64, error) {
	if megabytes < 0 || megabytes > LargestTrailFile {
		return 0, fmt.Errorf("MEGABYTES must be from 1 to %d", LargestTrailFile)
	}
	return cmp.Or(int64(megabytes)<<20, trail.DefaultFileSize), nil
}

// AddTrail gives an Extract its trail. Zero megabytes means the default. A trail
// that an earlier group of the same name wrote is carried on.
func (o Operator) AddTrail(g group.Group, path string, megabytes int) error {
	if g.IsPump() {
		return o.addLocalCopy(g, path, megabytes)
	}
	return changeExtract(g, func(c *extract.Checkpoint) error {
		if !Sends(g) {
			return o.giveTrail(g, c, path, megabytes)
		}
		if err := o.unstage(g, c); err != nil {
			return err
		}
		if err := o.giveTrail(g, c, path, megabytes); err != nil {
			return err
		}
		return g.StagingCheckpoint().Remove()
	})
}

func (o Operator) giveTrail(g group.Group, c *extract.Checkpoint, path string, megabytes int) (err error) {
	if c.Trail != "" || c.Task {
		return fmt.Errorf("%s already has its trail, %s", g, cmp.Or(c.Trail, "named in its parameter file"))
	}
	if other, _, err := Writer(g.Home, path); err == nil {
		return fmt.Errorf("%s already writes trail %s", other, path)
	}
	if c.Trail, err = trailPath(g.Home, path); err != nil {
		return err
	}
	if mark, _ := g.Home.Trail(c.Trail).Mark(); mark.Copy != (trail.Copy{}) { // carryOn meets an error
		return fmt.Errorf("trail %s is a copy that the Pump %s writes. Choose another trail, or move its files away", path, mark.Copy.Sender)
	}
	if c.FileSize, err = fileSize(megabytes); err != nil {
		return err
	}
	if c.Digits, err = group.TrailDigits(g.Home); err != nil {
		return err
	}
	c.TrailID = trail.NewID()
	return o.carryOn(g, c)
}

func (o Operator) carryOn(g group.Group, c *extract.Checkpoint) error {
	t := g.Home.Trail(c.Trail)
	header, err := t.Header()
	if errors.Is(err, trail.ErrCaughtUp) {
		return t.Remove() // it never held anything
	}
	if err != nil {
		if files, _ := t.Files(); len(files) == 0 {
			return nil
		}
		return err
	}
	if header.Group != g.Name || c.Source.Identity != "" && c.Source.Identity != header.Database.Identity {
		return fmt.Errorf("trail %s holds files that Extract %s wrote from database %s. Move them away, or choose another trail", c.Trail, header.Group, header.Database.Name)
	}
	c.TrailID, c.Source = header.Trail, header.Database
	c.At = captured(g, *c)
	o.say("WARNING: Trail %s exists, up to CSN %s, and will be carried on. Changes between there and where this group begins are not in it.", c.Trail, c.At.CSN)
	return nil
}

// AlterTrail sets the size of a trail's files.
func (o Operator) AlterTrail(g group.Group, megabytes int) error {
	if _, c, _ := g.Sending(); g.IsPump() && engine.IsTopic(c.Output) { // resizeOutput meets an error
		return errors.New("a topic has no files to size. Its own settings, such as retention.ms, say what it keeps")
	}
	if Sends(g) {
		if err := resizeOutput(g, megabytes); err != nil || g.IsPump() {
			return err
		}
	}
	return changeExtract(g, func(c *extract.Checkpoint) (err error) {
		c.FileSize, err = fileSize(megabytes)
		return err
	})
}

// DeleteTrail takes a trail away from its Extract. The files stay. The Extract
// keeps its place in the source's log, or in the trail that it sends, for the trail that it is given next.
func (o Operator) DeleteTrail(g group.Group) error {
	if Sends(g) {
		return o.dropOutput(g)
	}
	return changeExtract(g, func(c *extract.Checkpoint) error { return releaseTrail(g, c) })
}

func releaseTrail(g group.Group, c *extract.Checkpoint) error {
	if captured(g, *c).Serial > c.At.Serial {
		if err := c.CatchUp(g.Home.Trail(c.Trail)); err != nil {
			return err
		}
	}
	if c.Loading() {
		return fmt.Errorf("%s is part-way through a load into this trail. Let it finish, or delete the group", g)
	}
	last := captured(g, *c)
	c.Begin, c.BeginTime = cmp.Or(c.Begin, last.CSN), max(c.BeginTime, last.Time)
	c.Trail, c.TrailID, c.At, c.Next = "", "", trail.Commit{}, nil
	return nil
}

// Rollover finishes the current file of a stopped Extract's trail. Readers follow
// by themselves. If that file or the mark is lost, it mends the trail instead.
func (o Operator) Rollover(g group.Group) error {
	if g.Captures() {
		if mended, err := o.mendTrail(g); mended || err != nil {
			return err
		}
	}
	if Sends(g) {
		return o.rollOutput(g)
	}
	return changeExtract(g, func(c *extract.Checkpoint) error {
		t := g.Home.Trail(c.Trail)
		header, err := t.Header()
		if c.Trail == "" || home.Missing(err) && c.At.Serial == 0 || errors.Is(err, trail.ErrCaughtUp) {
			return fmt.Errorf("%s has not written a trail file yet", g)
		}
		if err != nil {
			return err
		}
		release, err := group.LockTrail(t)
		if err != nil {
			return err
		}
		defer release()
		w, err := t.OpenWriter(header.Origin, c.FileSize)
		if err != nil {
			return err
		}
		if err := cmp.Or(w.Roll(), w.Close()); err != nil {
			return err
		}
		o.say("Rolled over to %s. Its readers follow by themselves.", t.File(w.Durable().End.Seqno))
		return nil
	})
}
