package trail

import (
	"context"
	"fmt"

	"strait/internal/change"
)

// A Follower reads each transaction after a given one exactly once. It passes over
// those that the trail repeats, and fails where any are missing.
type Follower struct {
	reader *Reader
	place
}

type place struct {
	expected change.Serial // the next transaction to give
	current  change.Serial // the open transaction, or 0
	latest   Transaction   // the Start and Serial of the one that the last record was in
	index    int           // of the next record in that one
}

// Follow returns a follower just after a commit.
func (t Trail) Follow(from Commit) (*Follower, error) {
	reader, err := t.OpenReader(from.End)
	if err != nil {
		return nil, err
	}
	return &Follower{reader, place{expected: from.Serial + 1}}, nil
}

// Next is Reader.Next, but gives every record its transaction's Serial, and its Index.
func (f *Follower) Next(e *Entry) error {
	for {
		if err := f.reader.Next(e); err != nil {
			return err
		}
		switch {
		case e.Op == change.OpAbandon:
			f.current = 0
			return nil
		case e.First == (f.current != 0):
			return fmt.Errorf("the record at %s does not fit its place in a transaction: "+
				"the checkpoint does not belong to this trail, or the trail is damaged", f.reader.trail.Describe(e.At))
		case e.First && e.Serial-e.Passed > f.expected:
			return &GapError{f.expected, e.Serial - e.Passed - 1, f.reader.trail.Describe(e.At)}
		case e.First:
			f.current, f.latest.Serial, f.latest.Start, f.index = e.Serial, e.Serial, e.At, 0
		}
		e.Index, f.index = f.index, f.index+1
		if e.Serial = f.current; e.Last {
			f.current = 0
		}
		if e.Serial >= f.expected {
			if e.Last {
				f.expected = e.Serial + 1
			}
			return nil
		}
	}
}

// Expected returns the number after that of the last transaction read to its end.
func (f *Follower) Expected() change.Serial { return f.expected }

// Rewind goes back to the start of the transaction that the last record was in.
func (f *Follower) Rewind() error {
	f.expected, f.current = f.latest.Serial, 0
	return f.reader.Seek(f.latest.Start)
}

// A Bookmark is a place that a follower has been at.
type Bookmark struct {
	place
	at Position
}

// Bookmark returns the present place.
func (f *Follower) Bookmark() Bookmark { return Bookmark{f.place, f.reader.Position()} }

// Return goes back to a place.
func (f *Follower) Return(to Bookmark) error {
	f.place = to.place
	return f.reader.Seek(to.at)
}

// Wait is Reader.Wait.
func (f *Follower) Wait(ctx context.Context) error { return f.reader.Wait(ctx) }

// Close releases the follower's files. Entries stay valid.
func (f *Follower) Close() error { return f.reader.Close() }
