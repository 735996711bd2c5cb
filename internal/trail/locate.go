package trail

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"strait/internal/change"
	"strait/internal/retry"
)

// A Transaction is a committed transaction's place in a trail.
type Transaction struct {
	Start Position // of its first record
	Commit
	// Passed counts the transactions just before it that a Pump has left out.
	Passed change.Serial
}

// Before returns the point from which a reader goes on with this transaction.
func (t Transaction) Before() Commit { return Commit{Serial: t.Serial - 1, End: t.Start} }

// Scan reads from a position to the mark. It calls record, if that is set, for
// each record of a transaction that starts on the way, and commit at the end of
// each that is not abandoned, until commit returns false.
func (t Trail) Scan(from Position, record func(*Entry), commit func(Transaction) bool) error {
	r, err := t.OpenReader(from)
	if err != nil {
		return err
	}
	defer r.Close()
	var e Entry
	var open Transaction
	for err = r.Next(&e); err == nil; err = r.Next(&e) {
		if e.First {
			open = Transaction{Start: e.At, Commit: Commit{Serial: e.Serial}, Passed: e.Passed}
		}
		if open.Serial == 0 || e.Op == change.OpAbandon {
			continue
		}
		if record != nil {
			record(&e)
		}
		if e.Last {
			if open.CSN, open.Time, open.End = e.CSN, e.Time, e.End(); !commit(open) {
				return nil
			}
		}
	}
	if errors.Is(err, ErrCaughtUp) {
		return nil
	}
	return err
}

// Find returns the point before the first transaction, from a position on, for
// which wanted holds. If there is none, it returns the trail's last commit.
func (t Trail) Find(from Position, wanted func(Transaction) bool) (at Commit, found bool, err error) {
	mark, err := t.Mark()
	if err != nil {
		return at, false, err
	}
	var previous Commit
	at = mark.Commit
	err = t.Scan(from, nil, func(next Transaction) bool {
		if found = wanted(next); found {
			at = next.Before()
			at.CSN, at.Time = previous.CSN, previous.Time
		} else if previous = next.Commit; next.Serial > at.Serial {
			at = next.Commit
		}
		return !found
	})
	return at, found, err
}

// AwaitDefinition reports whether the trail has, from a position on, a definition of a
// table that suits. It waits up to the given time for one to be added.
func (t Trail) AwaitDefinition(ctx context.Context, from Position, name change.TableName, patience time.Duration, suits func(*change.Table) bool) (found bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last *change.Table
	look := func(e *Entry) {
		if !found && e.Table != nil && e.Table != last && e.Table.Name == name {
			last, found = e.Table, suits(e.Table)
		}
	}
	for {
		err := t.Scan(from, look, func(next Transaction) bool { from = next.End; return !found })
		if found || err != nil || retry.Sleep(ctx, 100*time.Millisecond) != nil {
			return found
		}
	}
}

// Locate checks a position that an operator gave. RBA 0 means the file's first
// whole transaction. Any other must be where a transaction starts, or where the
// one before it ends, as in a checkpoint.
func (t Trail) Locate(p Position) (Commit, error) {
	mark, err := t.Mark()
	if err != nil {
		return Commit{}, err
	}
	if p.Seqno > mark.End.Seqno {
		return Commit{}, fmt.Errorf("there is no file %s yet: the trail ends in %s", t.File(p.Seqno), t.File(mark.End.Seqno))
	}
	var earlier, later *Transaction
	find := func(file Seqno) (Commit, bool, error) {
		return t.Find(Position{Seqno: file}, func(next Transaction) bool {
			if next.Start.Compare(p) < 0 {
				earlier = &next
				return false
			}
			later = &next
			return true
		})
	}
	at, _, err := find(p.Seqno)
	// The transaction that holds p may have begun in an earlier file.
	for file := p.Seqno; err == nil && p.RBA != 0 && earlier == nil && file > 0 && (later == nil || later.Start != p); {
		file--
		if _, _, purged := find(file); purged != nil {
			break
		}
	}
	if err != nil || p.RBA == 0 || later != nil && later.Start == p {
		return at, err
	}
	if earlier != nil && earlier.End == p {
		return earlier.Commit, nil
	}
	var nearest []string
	for _, neighbour := range []*Transaction{earlier, later} {
		if neighbour != nil {
			nearest = append(nearest, fmt.Sprintf("EXTSEQNO %d, EXTRBA %d", neighbour.Start.Seqno, neighbour.Start.RBA))
		}
	}
	if later == nil {
		nearest = append(nearest, fmt.Sprintf("EXTSEQNO %d, EXTRBA %d (the end of the trail)", at.End.Seqno, at.End.RBA))
	}
	return Commit{}, fmt.Errorf("no transaction starts at %s. The nearest that do: %s", t.Describe(p), strings.Join(nearest, " and "))
}
