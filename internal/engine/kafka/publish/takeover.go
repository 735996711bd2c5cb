package publish

import (
	"context"
	"time"

	"strait/internal/engine/kafka/broker"
	"strait/internal/replicat"
	"strait/internal/retry"
)

const (
	// deference is how long a fenced copy leaves a newer one to commit its epoch.
	deference = 10 * time.Second
	// lookEvery is how often it looks whether that has happened.
	lookEvery = 250 * time.Millisecond
)

// giveWay returns err, but waits first if that says that a copy with an epoch has been fenced. If it came
// back at once, it would fence a newer copy before that could commit its epoch, and so on for ever.
func (s *Stream) giveWay(ctx context.Context, epoch replicat.Epoch, err error) error {
	if epoch == 0 || !broker.IsFenced(err) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.deference)
	defer cancel()
	for s.checkStillMine(ctx, replicat.Claim{Epoch: epoch}) == nil {
		if retry.Sleep(ctx, lookEvery) != nil {
			break
		}
	}
	return err
}

// checkStillMine does not wait for open transactions, since the copy's own last one may be among them.
func (s *Stream) checkStillMine(ctx context.Context, claim replicat.Claim) error {
	offsets, err := s.client.Offsets(ctx, s.checkpointTopic(), 0)
	if err != nil {
		return err
	}
	all, err := s.scanNotes(ctx, offsets)
	if err != nil || all[s.owner.key()] == nil {
		return err
	}
	n, err := s.decode(s.owner.key(), all[s.owner.key()], claim)
	if err != nil || n.Checkpoint == nil {
		return err
	}
	return claim.Check(s.checkpointTopic(), n.Checkpoint.Epoch, n.Version, checkpointVersion)
}
