package replicat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/trail"
)

// A Checkpoint is the .cpr file. Until the group has reached its target, it says
// where to start. From then on At is a copy, for status and purging, of the
// checkpoint that the target holds, and is never ahead of what is durable there.
type Checkpoint struct {
	// Trail is the trail's path, relative to the home if it is inside.
	Trail string `json:"trail"`
	// Topic, if set, is the URL of the trail itself, and Trail is the group's disposable copy.
	Topic string `json:"topic,omitempty"`
	// Epoch is the last that a group with a shared trail has had in this home, or zero.
	Epoch Epoch        `json:"epoch,omitempty"`
	At    trail.Commit `json:"at"`
	Skip  Skip         `json:"skip,omitzero"`
	Load  LoadSpan     `json:"load,omitzero"`
	// Retries is a copy of the target's count; see Skip.
	Retries int64 `json:"retries,omitempty"`
	// TrailID and Target are empty until they have first been seen.
	TrailID trail.ID        `json:"trail_id"`
	Target  change.Database `json:"target"`
	// Claimed says that the target has this group's checkpoint.
	Claimed bool `json:"claimed"`
	// Table holds that checkpoint; it is zero for the engine's default.
	Table change.TableName `json:"checkpoint_table,omitzero"`
	Task  bool             `json:"task,omitempty"`
	// FormerTrails were read before. The target keeps their checkpoints until the group is deleted.
	FormerTrails []trail.ID `json:"former_trails,omitempty"`
}

// Trails returns every trail for which the target may hold a checkpoint of the group.
func (c Checkpoint) Trails() []trail.ID {
	if c.TrailID == "" || slices.Contains(c.FormerTrails, c.TrailID) {
		return c.FormerTrails
	}
	return append(slices.Clone(c.FormerTrails), c.TrailID)
}

// ErrNoTrail means that the trail's writer has not begun it yet.
var ErrNoTrail = errors.New("the trail has not been started")

// An Attachment is a connection that holds the group's checkpoint on its target.
type Attachment struct {
	Progress
	Source change.Database
	r      *Replicat
	target Target
	held   Claim
}

// Attach connects to the target and takes over the checkpoint, which it creates
// the first time. If an earlier group of this name has left one behind, it is
// refused unless adopt is set or the trail is shared.
func (r *Replicat) Attach(ctx context.Context, adopt bool) (*Attachment, error) {
	file := r.checkpoint()
	header, err := r.Supply.Header(ctx)
	switch {
	case errors.Is(err, trail.ErrCaughtUp) || home.Missing(err) && !file.Claimed && file.At.Serial == 0:
		return nil, ErrNoTrail
	case err != nil:
		return nil, err
	case file.TrailID != "" && header.Trail != file.TrailID:
		return nil, fmt.Errorf("%s belongs to another trail than the one now at %s. Put back the trail that goes with it, "+
			"or to read this one: ALTER REPLICAT %s, EXTSEQNO 0, EXTRBA 0", r.Checkpoint.Path, cmp.Or(file.Topic, r.Trail.Path), r.Group)
	}
	a := &Attachment{r: r, Source: header.Database}
	if a.target, err = r.Connect(ctx); err != nil {
		return nil, err
	}
	// A first connection leaves it to the feed to find a break, which spares it reading a transaction twice.
	reconnected := r.epoch != 0
	err = a.claim(ctx, file, header.Trail, adopt)
	switch {
	case adopt || r.Supply.Shared():
	case err == nil && (reconnected || a.Applied.Serial < file.At.Serial):
		err = a.passBreak(ctx)
	case err != nil && file.Claimed && (errors.Is(err, errNoCheckpoint) || isLost(file.Target, a.target.Database())):
		if err = a.forgetLostCheckpoint(ctx, err, file); err == nil {
			a.Close()
			return r.Attach(ctx, adopt)
		}
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// isLost reports whether a target has lost the identity that it got with its first checkpoint.
func isLost(known, found change.Database) bool {
	return known.Identity != "" && found.Identity == "" && found.Name == known.Name
}

func (a *Attachment) claim(ctx context.Context, file Checkpoint, id trail.ID, adopt bool) (err error) {
	r, found := a.r, a.target.Database()
	if want := file.Target; want.Identity != "" && found.Identity != want.Identity && !isLost(want, found) {
		return fmt.Errorf("the target is database %s (%s), but this Replicat applies to %s (%s). "+
			"Connect it to that database, or add another group. If this one was restored from a dump of it, remove %s, and ADD the group again",
			found.Name, cmp.Or(found.Identity, "which Strait has not written to"), want.Name, want.Identity, r.Checkpoint.Path)
	}
	a.held = Claim{Group: r.Group, Trail: id, Source: a.Source, Epoch: r.epoch, Fresh: !file.Claimed}
	if isLost(file.Target, found) {
		a.held.Fresh = false // Claim will say so
	}
	if err := a.checkNotSuperseded(ctx, file.Epoch); err != nil {
		return err
	}
	if a.Progress, err = a.target.Claim(ctx, a.held); err != nil {
		return err
	}
	r.epoch, a.held.Epoch = a.Epoch, a.Epoch
	// The checkpoint says which discards count, before anything moves it.
	r.mu.Lock()
	r.file.Retries, a.Skip.Retries = a.Skip.Retries, 0
	r.mu.Unlock()
	if r.Supply.Shared() { // at once, as finding its place may take long or fail
		if err := r.save(func(c *Checkpoint) { c.Epoch = a.Epoch }); err != nil {
			return err
		}
	}
	if adopt || !file.Claimed {
		err = discard.Settle(a.discardConfig(), id, a.Applied)
	} else {
		r.discards, err = discard.Open(a.discardConfig(), id, a.Applied)
	}
	if err != nil {
		return err
	}
	switch {
	case file.Claimed && a.Applied.Serial < file.At.Serial:
		r.Log.Warn(event.Repositioning, "The target has lost transactions %d to %d, as after a failover or restore. Applying them again from %s.",
			a.Applied.Serial+1, file.At.Serial, r.Trail.Describe(a.Applied.End))
	case file.Claimed:
	case r.Supply.Shared() && (a.Applied.Serial > 0 || a.Applied.Beyond > 0 || a.Skip != Skip{}):
		r.Log.Info(event.Repositioning, "Taking over the target's checkpoint, after transaction %d. Any other copy of the group stops.", a.Applied.Serial)
		if !adopt && (file.At.Serial > 0 || file.Skip != Skip{}) {
			r.Log.Warn(event.Repositioning, "That stands over where the group was told to begin. To move it, STOP and ALTER it.")
		}
	case a.Applied.Serial == 0 && a.Applied.Beyond == 0 || a.Applied.Serial == file.At.Serial && a.Applied.Beyond == file.At.Beyond:
		if err := a.store(ctx, file.At, file.Skip); err != nil {
			return err
		}
	case a.Applied.Serial == file.At.Serial: // and part of the next, which must not be repeated
		file.At.Beyond = a.Applied.Beyond
		if err := a.store(ctx, file.At, file.Skip); err != nil {
			return err
		}
	case !adopt:
		return a.refuseLeftover(ctx)
	}
	if err := a.findPlace(ctx); err != nil && !adopt {
		return err
	}
	if r.discards == nil && !adopt {
		if r.discards, err = discard.Open(a.discardConfig(), id, a.Applied); err != nil {
			return err
		}
	}
	r.reached(a.Applied)
	return r.save(func(c *Checkpoint) { c.TrailID, c.Target, c.Claimed, c.Skip = id, a.target.Database(), true, a.Skip })
}

// refuseLeftover says how to go on from an earlier group's checkpoint, whose own position may be of other files.
func (a *Attachment) refuseLeftover(ctx context.Context) error {
	r := a.r
	place, err := r.Trail.After(a.Applied)
	if err != nil {
		return err
	}
	if there, err := r.Trail.Locate(place.End); err != nil || there.Serial != a.Applied.Serial {
		cause := fmt.Errorf("an earlier group named %s has applied this trail to the target up to transaction %d, and %s does not have that place. "+
			"Read a copy that has it; any other position repeats or skips changes", r.Group, a.Applied.Serial, r.Trail.Path)
		if r.Supply.Shared() {
			return cause
		}
		reload, found := findFullReload(ctx, r.Trail, place, anyReload)
		return a.askForReload(cause, reload, found)
	}
	return fmt.Errorf("an earlier group named %s has applied this trail to the target up to %s. To go on from there: "+
		"ALTER REPLICAT %[1]s, EXTSEQNO %[3]d, EXTRBA %[4]d; any other position repeats or skips changes",
		r.Group, r.Trail.Describe(place.End), place.End.Seqno, place.End.RBA)
}

// findPlace checks the checkpoint against the trail, which a Pump may have sent again.
func (a *Attachment) findPlace(ctx context.Context) error {
	r := a.r
	place, err := r.Supply.Place(ctx, Demand{Trail: a.held.Trail, Applied: a.Applied, Passed: r.Passed(a.Source, a.Skip), Target: a.target.Database(), Epoch: a.Epoch})
	if isBreak(err) && !r.Supply.Shared() { // the feed meets it too, and has it judged
		return nil
	} else if err != nil {
		return err
	}
	if place.Serial != a.Applied.Serial && a.Skip == (Skip{}) {
		r.Log.Warn(event.Repositioning, "Trail %s begins after transaction %d, as its Pump did. Earlier changes are not in it.", cmp.Or(r.checkpoint().Topic, r.Trail.Path), place.Serial)
	}
	if mark, _ := r.Trail.Mark(); place.Beyond > 0 && place.End != a.Applied.End && mark.Copy.Again { // Place has met any error
		r.Log.Warn(event.Repositioning, "Transaction %d has been sent again, and its first %d records are applied. "+
			"If the Pump's TABLE statements have changed since, those are no longer the same records: compare its tables.", place.Serial+1, place.Beyond)
	}
	return a.store(ctx, place, a.Skip)
}

// join opens a further connection under the attachment's claim.
func (a *Attachment) join(ctx context.Context) (Target, error) {
	target, err := a.r.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if target.Database().Instance != a.target.Database().Instance {
		err = errors.New("the target's address led to another server than for the first worker")
	} else {
		err = target.Join(ctx, a.held)
	}
	if err != nil {
		target.Close()
		return nil, err
	}
	return target, nil
}

// Close ends the connection.
func (a *Attachment) Close() {
	if a.target.Close(); a.r.discards != nil {
		_ = a.r.discards.Close() // what counts in it was synced before its commit
		a.r.discards = nil
	}
	if !a.r.running {
		a.r.Supply.Close(nil)
	}
}

// Move sets the checkpoint, on the target and in the file, without applying anything.
func (a *Attachment) Move(ctx context.Context, to trail.Commit, skip Skip) error {
	if to.Serial < a.Applied.Serial { // purging must learn of it first
		if err := a.r.save(func(c *Checkpoint) { c.At = to }); err != nil {
			return err
		}
	}
	if err := a.store(ctx, to, skip); err != nil {
		return err
	}
	a.r.reached(to)
	return a.r.save(func(c *Checkpoint) { c.Skip, c.Load = skip, LoadSpan{} })
}

func (a *Attachment) store(ctx context.Context, to trail.Commit, skip Skip) error {
	if to == a.Applied && skip == a.Skip {
		return nil
	}
	if err := a.target.Begin(ctx); err != nil {
		return err
	}
	stored := skip
	stored.Retries = a.r.checkpoint().Retries
	if err := a.target.SetSkip(ctx, stored); err != nil {
		return err
	}
	if err := a.target.Commit(ctx, a.Applied, to); err != nil {
		return err
	}
	a.Applied, a.Skip = to, skip
	return nil
}
