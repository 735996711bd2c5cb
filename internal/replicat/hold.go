package replicat

import (
	"context"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/trail"
)

// A hold is a verification's claim on the gate.
type hold struct {
	control.HoldRequest
	// from is the trail's end when it was armed. There is no frontier until the snapshot's position is known.
	from     trail.Mark
	frontier *Frontier
	held     bool

	lease             *time.Timer
	heard, progressed time.Time
	trailEnd          trail.Position
}

const loadUnderWay = "a load is under way, and its tables cannot be compared until it is applied"

// Hold takes one step of a verification's. It never waits for Replicat.
func (r *Replicat) Hold(_ context.Context, request control.HoldRequest) (state control.HoldState, err error) {
	g := &r.gate
	g.turn.Lock()
	defer g.turn.Unlock()
	state = control.HoldState{Epoch: g.epoch.Load(), Redefinitions: g.redefinitions.Load()}
	if request.Arm {
		state.Refusal, err = r.arm(request)
	}
	h := g.hold
	switch {
	case request.Token == "" || state.Refusal != "" || err != nil:
		return state, err
	case h == nil || h.Token != request.Token:
		state.Refusal = "Replicat has let go of its hold"
		return state, nil
	case request.CSN != "" && !h.held:
		state.Refusal, err = r.approach(h, request.CSN)
	}
	if h.heard, state.Applied = time.Now(), r.checkpoint().At; h.held && state.Applied.Serial != h.frontier.At.Serial {
		state.Refusal = "the target's checkpoint has moved during the hold"
	}
	if state.Held = h.held; time.Since(h.progressed) > h.Patience && (!h.held || !h.Mending) {
		state.Stall = r.describeStall(h)
	}
	if request.Release || state.Refusal != "" || state.Stall != "" || err != nil {
		g.letGo()
	}
	return state, err
}

func (g *gate) letGo() {
	g.hold.lease.Stop()
	g.hold = nil
	g.closeAt(0)
}

func (r *Replicat) arm(request control.HoldRequest) (refusal string, err error) {
	g, status, file := &r.gate, r.Monitor.Status(), r.checkpoint()
	switch {
	case g.hold != nil:
		return "another verification is holding Replicat", nil
	case status.Retrying != "":
		return "Replicat is waiting for its target: " + status.Retrying, nil
	case status.Skipping != "":
		return "Replicat is passing over " + status.Skipping, nil
	case g.epoch.Load() == 0:
		return "Replicat has yet to reach its trail and its target", nil
	case file.Load.Covers(file.At.Serial):
		return loadUnderWay, nil
	}
	g.closeAt(1) // so that the reader cannot pass the mark while that is read
	mark, err := r.Trail.Mark()
	if err != nil {
		g.closeAt(0)
		return "", err
	}
	g.closeAt(mark.Commit.Serial + 1)
	h := &hold{HoldRequest: request, from: mark, progressed: time.Now()}
	g.hold, h.lease = h, time.AfterFunc(control.HoldLease, func() { r.checkLease(h) })
	return "", nil
}

func (r *Replicat) checkLease(h *hold) {
	r.gate.turn.Lock()
	defer r.gate.turn.Unlock()
	switch left := control.HoldLease - time.Since(h.heard); {
	case r.gate.hold != h:
	case left > 0:
		h.lease.Reset(left)
	default:
		r.gate.letGo()
		r.Log.Warn(event.Verify, "Going on, as the verification that was holding this group has been silent for %v.", control.HoldLease)
	}
}

// approach opens the gate as far as the trail is known to be within the snapshot.
func (r *Replicat) approach(h *hold, snapshot change.CSN) (refusal string, err error) {
	const passed = "Replicat had already passed the snapshot"
	if h.frontier == nil {
		if h.frontier, err = r.Frontier(h.from.Commit, snapshot); err != nil {
			return "", err
		}
		if overshot, err := h.frontier.Overshot(); overshot || err != nil {
			return passed, err
		}
	}
	if err := h.frontier.Advance(); err != nil {
		return "", err
	}
	goal := h.frontier.At.Serial
	r.gate.closeAt(goal + 1)
	mark, err := r.Trail.Mark()
	file, retrying := r.checkpoint(), r.Monitor.Status().Retrying != ""
	loading := file.Load.Covers(file.At.Serial)
	if !loading && !retrying && (file.At.Serial < goal || mark.End != h.trailEnd) {
		h.progressed, h.trailEnd = time.Now(), mark.End
	}
	switch {
	case file.At.Serial > goal || file.At.Serial == goal && file.At.Beyond > 0:
		return passed, err
	case h.frontier.Final && h.from.Open && goal == h.from.Commit.Serial: // the reader may be inside the next
		return passed, err
	case file.At.Serial < goal || !h.frontier.Final || retrying:
	case loading:
		return loadUnderWay, err
	default:
		h.held, h.progressed = true, time.Now()
	}
	return "", err
}

func (r *Replicat) describeStall(h *hold) string {
	what := "its trail has not reached the snapshot. See that the Extract, and any Pump, is running"
	switch file, retrying := r.checkpoint(), r.Monitor.Status().Retrying; {
	case h.frontier == nil:
		what = "the source has given no snapshot"
	case h.held:
		what = "the target has given no snapshot"
	case retrying != "":
		what = "it cannot apply: " + retrying
	case file.Load.Covers(file.At.Serial):
		what = loadUnderWay
	}
	return fmt.Sprintf("REPLICAT %s has waited %v, and %s", r.Group, h.Patience, what)
}
