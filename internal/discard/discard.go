// Package discard keeps a Replicat's discard file: the records that it passed over,
// and what has become of each.
//
// The file and the target cannot be written in one step. So entries are sealed, which
// makes them durable and names the checkpoint that is about to be committed, and are
// confirmed afterwards. After a crash, the target's checkpoint says whether the last seal
// counts. What has been confirmed is never changed. The lines are described in
// docs/internals/discard-format.md.
package discard

import (
	"cmp"
	"slices"
	"time"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// An Entry is a record that was not applied.
type Entry struct {
	Serial change.Serial
	CSN    change.CSN
	XID    change.XID
	// First and Last say where the record stands in its transaction.
	First, Last bool
	// Index counts the records before it there.
	Index int
	// File and At are the record's place in the trail.
	File string
	At   trail.Position
	// Target is the table that it was meant for, by the MAP with the index Rule.
	Target change.TableName
	Rule   int
	Code   mapping.ErrorCode
	Error  string
	// Record is as in the trail, with the source's Table.
	Record change.Record
	// Whole says that its transaction was discarded as one, and so is retried as one.
	Whole bool
}

// A Number names an entry. Numbers count from 1, and go on after a purge.
type Number int64

// A State is what has become of an entry.
type State string

// The states.
const (
	// Unconfirmed is an entry whose transaction may not have been committed. The next Open settles it.
	Unconfirmed State = "unconfirmed"
	Waiting     State = "waiting"
	// Overtaken is an entry whose row had changed again when a retry was asked for.
	Overtaken State = "overtaken"
	// Undone is an entry whose retry the target's checkpoint no longer shows.
	Undone    State = "undone"
	Retried   State = "retried"
	Forgotten State = "forgotten"
	// Replayed is an entry that the checkpoint has moved back past, so that Replicat meets its record again.
	Replayed State = "replayed"
)

// Pending reports whether someone has yet to deal with an entry.
func (s State) Pending() bool { return s == Waiting || s == Overtaken || s == Undone }

// An Item is an entry as an Index knows it, without its values.
type Item struct {
	Number Number
	State  State
	// Note explains the State, and Since is when that was reached.
	Note  string
	Since time.Time

	serial change.Serial
	whole  bool
	seal   *seal
	retry  *retry // set while it is Retried
	table  *change.Table
	offset int64
	length int
}

// Trail is the one that the entry was read from. It is empty while that is Unconfirmed.
func (it *Item) Trail() trail.ID {
	if it.seal == nil {
		return ""
	}
	return it.seal.Trail
}

// With reports whether two entries belong to one transaction that was discarded whole.
func (it *Item) With(other *Item) bool {
	return it.whole && other.whole && it.serial == other.serial && it.Trail() == other.Trail() &&
		(it.State == Replayed) == (other.State == Replayed)
}

// A Span is the entries from one number to another, both included.
type Span [2]Number

// Spans packs numbers that are in ascending order.
func Spans(numbers []Number) (spans []Span) {
	for _, n := range numbers {
		if last := len(spans) - 1; last >= 0 && spans[last][1] == n-1 {
			spans[last][1] = n
		} else {
			spans = append(spans, Span{n, n})
		}
	}
	return spans
}

// Within returns the items that a span covers.
func (x *Index) Within(s Span) []Item {
	byNumber := func(it Item, n Number) int { return cmp.Compare(it.Number, n) }
	from, _ := slices.BinarySearchFunc(x.Items, s[0], byNumber)
	to, found := slices.BinarySearchFunc(x.Items, s[1], byNumber)
	if found {
		to++
	}
	return x.Items[from:max(from, to)]
}
