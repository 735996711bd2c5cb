// Package change is the vocabulary that every part of Strait shares: values,
// rows, table definitions, records and positions. It imports nothing of ours.
package change

import (
	"fmt"
	"math"
	"time"
)

// A CSN is the source's commit position in printable form. Only the engine
// that made it may parse or order it.
type CSN string

// A Serial numbers the transactions of one trail from 1, without gaps.
// Duplicates and gaps are judged by it, never by CSN or RBA.
type Serial uint64

// An XID is the source's own transaction number, kept for people to read.
type XID uint64

// A Timestamp counts microseconds since the Unix epoch. Zero means unknown.
type Timestamp int64

// Now returns the local clock's time.
func Now() Timestamp { return Timestamp(time.Now().UnixMicro()) }

// Time converts t, giving the zero time when t is unknown.
func (t Timestamp) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t))
}

// An Op says what a record does. The numbers are stored in trails.
type Op uint8

// The operations. Those from OpCreate to OpLoadDone prepare and finish a load.
const (
	OpInsert    Op = 1
	OpUpdate    Op = 2
	OpDelete    Op = 3
	OpTruncate  Op = 4
	OpMarker    Op = 5 // everything up to here is captured
	OpAbandon   Op = 6 // the open transaction will never commit
	OpCreate    Op = 7 // AttrBody is a Blueprint, for a target that lacks the table
	OpLoadBegin Op = 8 // the table starts again, empty
	OpLoadEnd   Op = 9 // the table is complete
	OpLoadDone  Op = 10
	OpAlter     Op = 11 // AttrBody is an Alteration
	OpSequences Op = 12 // AttrBody says how far the source's sequences have come
)

var opNames = [...]string{
	OpInsert: "INSERT", OpUpdate: "UPDATE", OpDelete: "DELETE", OpTruncate: "TRUNCATE",
	OpMarker: "MARKER", OpAbandon: "ABANDON", OpCreate: "CREATE",
	OpLoadBegin: "LOAD BEGIN", OpLoadEnd: "LOAD END", OpLoadDone: "LOAD DONE",
	OpAlter: "DDL", OpSequences: "SEQUENCES",
}

// Known reports whether this version of Strait understands op.
func (op Op) Known() bool { return op > 0 && int(op) < len(opNames) }

// ChangesRow reports whether op is an insert, an update or a delete.
func (op Op) ChangesRow() bool { return op >= OpInsert && op <= OpDelete }

// ChangesSchema reports whether op is about tables, not their rows: a load's steps, DDL and sequences.
func (op Op) ChangesSchema() bool { return op >= OpCreate && op <= OpSequences }

func (op Op) String() string {
	if !op.Known() {
		return fmt.Sprintf("operation %d", uint8(op))
	}
	return opNames[op]
}

// A Record is one step of a transaction.
type Record struct {
	Op Op
	// Loaded marks an insert that comes from a snapshot, not from the log.
	Loaded bool
	Time   Timestamp // when the source committed it
	Table  *Table    // nil for markers, OpAbandon, OpLoadDone and whatever has an AttrBody
	// Before is the old row of an update or delete, as far as the source logs
	// it. An update that keeps its key may have none.
	Before Row
	After  Row
	Attrs  Attrs
}

// String shows the record on one line, with long values cut.
func (r *Record) String() string { return r.describe(brief) }

// Whole is String with nothing cut.
func (r *Record) Whole() string { return r.describe(math.MaxInt) }

func (r *Record) describe(longest int) string {
	text := r.Op.String()
	if r.Table != nil {
		text += " " + r.Table.Name.String()
	}
	if r.Op == OpAlter {
		if a, err := r.Alteration(); err == nil {
			text += " " + a.String()
		}
	}
	if len(r.Before) > 0 {
		text += " " + r.Table.describe(r.Before, nil, longest)
	}
	if len(r.Before) > 0 && len(r.After) > 0 {
		text += " to"
	}
	if len(r.After) > 0 {
		text += " " + r.Table.describe(r.After, nil, longest)
	}
	return text
}

// Locator returns the row whose key columns find the record's row on a target.
func (r *Record) Locator() Row {
	if len(r.Before) > 0 {
		return r.Before
	}
	return r.After
}
