package pump

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"

	"strait/internal/change"
	"strait/internal/trail"
)

// A fingerprint stands for the first records of a transaction. With it a Pump goes on
// in the middle of one, so that a huge transaction gets across a link that is often cut.
// A serial number would not do, since an abandoned transaction leaves its own to the next.
type fingerprint struct {
	Records int64  `json:"records"`
	SHA256  string `json:"sha256"`
}

// A fingerprinter hashes the records of the open transaction.
type fingerprinter struct {
	records int64
	sum     hash.Hash
	buffer  []byte
}

func (f *fingerprinter) add(e *trail.Entry) {
	if e.First || e.Op == change.OpAbandon || f.sum == nil {
		*f = fingerprinter{sum: sha256.New()}
	}
	if e.Op == change.OpAbandon {
		return
	}
	bare := *e
	if bare.Table = nil; e.Table != nil {
		f.sum.Write(append([]byte(e.Table.Name.String()), 0))
	}
	f.buffer = new(trail.Encoder).Append(f.buffer[:0], &bare)
	f.sum.Write(f.buffer)
	f.records++
}

func (f *fingerprinter) result() fingerprint {
	return fingerprint{f.records, hex.EncodeToString(f.sum.Sum(nil))}
}

// unfinished returns the fingerprint of the transaction that a trail ends in, or nil.
func unfinished(ctx context.Context, t trail.Trail, mark trail.Mark) (*fingerprint, error) {
	if !mark.Open {
		return nil, nil //nolint:nilnil // there is none
	}
	reader, err := t.OpenReader(mark.Commit.End)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var f fingerprinter
	var e trail.Entry
	for err = reader.Next(&e); err == nil && ctx.Err() == nil; err = reader.Next(&e) {
		f.add(&e)
	}
	if errors.Is(err, trail.ErrCaughtUp) {
		return new(f.result()), nil
	}
	return nil, errors.Join(err, ctx.Err())
}
