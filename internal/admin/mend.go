package admin

import (
	"context"
	"fmt"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/trail"
)

// unknownSerials is more transactions than a trail can have taken since its groups last saved their
// checkpoints. Leaving that many out makes every reader stop at a gap, and none take a new one for an old.
const unknownSerials = 1_000_000_000

// mendTrail makes an Extract's trail writable again if its end or its mark is lost, and reports whether it was.
func (o Operator) mendTrail(g group.Group) (mended bool, err error) {
	err = changeExtract(g, func(c *extract.Checkpoint) error {
		t := g.Home.Trail(c.Trail)
		if mark, _ := t.Mark(); c.At.Serial == 0 || mark.Trail != "" && mark.Trail != c.TrailID { // it has no end, or none of its own
			return nil
		}
		if setup, err := g.Setup(""); err == nil {
			t = t.EncryptedWith(setup.Params.Process.Encryption.KeyName)
		}
		release, err := group.LockTrail(t)
		if err != nil {
			return err
		}
		defer release()
		if err := checkEnd(t, *c); !trail.IsLost(err) {
			return err
		}
		mended = true
		return o.replaceEnd(g, t, c)
	})
	return mended, err
}

// checkEnd does with a trail what its Extract would at a start.
func checkEnd(t trail.Trail, c extract.Checkpoint) error {
	header, err := t.Header()
	if err != nil {
		return err
	}
	w, err := t.OpenWriter(header.Origin, c.FileSize)
	if err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	if end := w.Durable(); end.Commit.Serial < c.At.Serial {
		return &trail.CorruptError{File: t.File(end.End.Seqno), RBA: end.End.RBA, Reason: "it is an old copy"}
	}
	return c.CatchUp(t)
}

func (o Operator) replaceEnd(g group.Group, t trail.Trail, c *extract.Checkpoint) error {
	seen, err := furthestSeen(g, t, c.At)
	if err != nil {
		return err
	}
	mark, _ := t.Mark() // a lost one is behind whatever was seen
	if mark.Commit.Serial < seen.Serial {
		if err := t.RebuildMark(c.TrailID, c.Digits, c.At, seen); err == nil {
			o.report(g, "The mark of trail %s has been rebuilt from its files. Nothing was lost.", t.Path)
			return nil
		} else if !trail.IsLost(err) {
			return err
		}
	}
	// The checkpoint must know of every load and definition in the part that is given up.
	known := mark.Commit.Serial >= seen.Serial && c.CatchUp(t) == nil
	after := c.At
	if after.End = seen.End; !known {
		after.Serial = max(seen.Serial, mark.Commit.Serial) + unknownSerials
		c.Next, c.Side = nil, nil
	}
	origin := trail.Origin{Group: g.Name, Database: c.Source}
	if c.At, err = t.StartAfter(c.TrailID, c.Digits, origin, after); err != nil {
		return err
	}
	if o.report(g, "The end of trail %s is lost. It goes on in %s, EXTSEQNO %d.", t.Path, t.File(c.At.End.Seqno), c.At.End.Seqno); known {
		o.say("Capture goes on where it was. A reader that had not come so far stops, and says what to do.")
	} else {
		o.say(`How far it went is unknown. Before you start, run "%s", then in GGSCI "ALTER %s, BEGIN NOW".`, extract.ReloadAll, g)
	}
	return nil
}

func (o Operator) report(g group.Group, format string, args ...any) {
	o.say(format, args...)
	g.Log(nil).Info(event.Repositioning, format, args...)
}

// furthestSeen returns the latest serial number and place that a trail's groups know of. Its readers must
// not be running, as they would go on watching the old mark.
func furthestSeen(g group.Group, t trail.Trail, written trail.Commit) (trail.Commit, error) {
	readers, err := group.Readers(g.Home, t)
	seen := written
	for _, r := range readers {
		if status, _ := r.Status(context.Background()); status.State == control.Running {
			return seen, fmt.Errorf("the end of trail %s is lost, and %s is reading it. Stop that first", t.Path, r.Group)
		}
		if seen.Serial = max(seen.Serial, r.At.Serial); r.At.End.Compare(seen.End) > 0 {
			seen.End = r.At.End
		}
	}
	return seen, err
}
