package control

import (
	"context"
	"time"

	"strait/internal/change"
	"strait/internal/trail"
)

// HoldLease is how long a hold outlasts the last request about it.
const HoldLease = 10 * time.Second

// A HoldRequest is a step in keeping a Replicat at a snapshot's position. With only a token, it renews the lease.
type HoldRequest struct {
	// Token names the hold. Without one, the request only asks for Epoch and Redefinitions.
	Token string `json:"token,omitempty"`
	// Arm begins it. Replicat then applies no more than its trail already has.
	Arm bool `json:"arm,omitempty"`
	// Patience, which goes with Arm, is how long it may go without progress. Once the
	// position is reached, a hold for Mending has no such limit.
	Patience time.Duration `json:"patience,omitempty"`
	Mending  bool          `json:"mending,omitempty"`
	// CSN lets Replicat go on, up to there. It is sent again until the answer is Held.
	CSN     change.CSN `json:"csn,omitempty"`
	Release bool       `json:"release,omitempty"`
}

// A HoldState answers a HoldRequest.
type HoldState struct {
	// Refusal says why there is no such hold, or no longer, where a new one may succeed.
	Refusal string `json:"refusal,omitempty"`
	// Stall says what it has given up waiting for.
	Stall   string       `json:"stall,omitempty"`
	Held    bool         `json:"held,omitempty"`
	Applied trail.Commit `json:"applied,omitzero"`
	Epoch   int64        `json:"epoch"`
	// Redefinitions counts this run's changes to the target's definitions.
	Redefinitions int64 `json:"redefinitions"`
}

// Hold sends a Replicat one step of a hold.
func (s Socket) Hold(ctx context.Context, request HoldRequest) (HoldState, error) {
	return call[HoldState](ctx, s, "hold", request)
}
