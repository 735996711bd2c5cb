package pump

import (
	"context"
	"errors"
	"fmt"

	"strait/internal/change"
	"strait/internal/retry"
	"strait/internal/trail"
)

// A Filter decides which records a Pump sends, and may change them.
type Filter interface {
	Pass(r *change.Record) (bool, error)
}

// A source reads the records that are to be sent, each with its place in the
// transaction as that is after filtering.
type source struct {
	trail    trail.Trail
	follower *trail.Follower
	filter   Filter // nil to send everything
	sourceState
}

type sourceState struct {
	// given is the last transaction given whole, with its place in the local trail.
	given trail.Commit
	open  bool // some of the next has been given
	xid   change.XID
}

func (s *source) next(ctx context.Context, e *trail.Entry) error {
	for {
		if err := s.follower.Next(e); err != nil {
			return err
		}
		if e.First {
			s.xid = e.XID
		}
		if e.Op == change.OpAbandon {
			if s.open {
				s.open = false
				return nil
			}
			continue
		}
		if wanted, err := s.pass(e); err != nil {
			return fmt.Errorf("cannot send the record at %s: %w", s.trail.Describe(e.At), err)
		} else if !wanted {
			if err := ctx.Err(); err != nil {
				return err
			}
			continue
		}
		if e.First, e.Passed = !s.open, 0; e.First {
			e.XID, e.Passed = s.xid, e.Serial-s.given.Serial-1
		}
		if s.open = !e.Last; e.Last {
			s.given = trail.Commit{Serial: e.Serial, CSN: e.CSN, Time: e.Time, End: e.End()}
		}
		return nil
	}
}

// longestSilence is how many bytes of whole transactions are filtered out before a marker is sent.
const longestSilence = 8 << 20

// pass leaves a marker in place of a commit record that is filtered out, if others were sent, or if the
// checkpoint would fall behind: the trail's writer may be waiting for that, and then adds no marker itself.
func (s *source) pass(e *trail.Entry) (bool, error) {
	if s.filter == nil {
		return true, nil
	}
	wanted, err := s.filter.Pass(&e.Record)
	behind := e.At.Seqno > s.given.End.Seqno || e.At.RBA > s.given.End.RBA+longestSilence
	if err == nil && !wanted && e.Last && (s.open || behind) {
		e.Record, wanted = change.Record{Op: change.OpMarker, Time: e.Time}, true
	}
	return wanted, err
}

// rejoin passes over the start of the next transaction, if that is what the remote trail
// ends with. Otherwise it stays where it is.
func (s *source) rejoin(ctx context.Context, remote fingerprint) (bool, error) {
	place, state := s.follower.Bookmark(), s.sourceState
	var local fingerprinter
	var e trail.Entry
	for ctx.Err() == nil {
		err := s.next(ctx, &e)
		if errors.Is(err, trail.ErrCaughtUp) || err == nil && e.Last {
			s.sourceState = state
			return false, s.follower.Return(place)
		}
		if err != nil {
			return false, err
		}
		if local.add(&e); local.records == remote.Records && local.result() == remote {
			return true, nil
		}
	}
	return false, ctx.Err()
}

// locate returns the place in the local trail just after the remote trail's last
// transaction, and checks that both mean the same by it. near is a place in the local one,
// which is believed only if it is trusted: the trail may have been restored since it was saved.
func locate(t trail.Trail, near trail.Commit, trusted bool, remote progress) (found trail.Commit, err error) {
	mark, err := t.Mark()
	if err != nil {
		return found, err
	}
	if mark.Commit.Serial < remote.Serial && mark.Copy == (trail.Copy{}) {
		// The mark may have been torn by a crash, and be mended in a moment.
		return found, retry.Transient(fmt.Errorf("the remote trail has transaction %d, but trail %s ends at %d. "+
			"If that was restored from a backup, tear replication down and load the target again", remote.Serial, t.Path, mark.Commit.Serial))
	}
	if found = near; near.Serial != remote.Serial || !trusted && near.Serial > 0 {
		// What is damaged or purged before the checkpoint is not needed.
		if found, err = findCommit(t, near, remote.Serial); near.Serial == remote.Serial && (err != nil || found.CSN == "") {
			found = near
		} else if err != nil {
			return found, err
		}
	}
	if found.CSN != "" && remote.CSN != "" && found.CSN != remote.CSN {
		return found, fmt.Errorf("transaction %d has the CSN %s in trail %s, but %s in the remote trail. One of them was restored from a backup, "+
			"and their histories differ: tear replication down and load the target again", remote.Serial, found.CSN, t.Path, remote.CSN)
	}
	return found, nil
}

// findCommit returns a transaction's commit. If the trail lacks that, the result has no CSN.
func findCommit(t trail.Trail, near trail.Commit, serial change.Serial) (found trail.Commit, err error) {
	var from trail.Position
	from.Seqno, err = t.FileAfter(max(serial, 1) - 1)
	// A file before that may have been purged, on the word of a checkpoint that a power cut then took back.
	if serial > near.Serial && near.End.Seqno >= from.Seqno {
		from = near.End
	}
	if err == nil {
		err = t.Scan(from, nil, func(next trail.Transaction) bool {
			if next.Serial == serial {
				found = next.Commit
			}
			return next.Serial < serial
		})
	}
	if err != nil || found.Serial != 0 {
		return found, err
	}
	return t.After(trail.Commit{Serial: serial})
}
