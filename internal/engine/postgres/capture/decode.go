package capture

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
)

// errReachedEnd ends a stream that has given everything up to its limit.
var errReachedEnd = errors.New("reached the end of the stream")

// errTooEarly refuses what cannot be taken back, in a transaction whose commit has not been seen.
var errTooEarly = errors.New("a marker or a change of definition came ahead of its commit")

// decoder turns pgoutput's messages straight into trail records. It takes one
// transaction at a time.
type decoder struct {
	source   *Source
	sink     extract.Sink
	position lsn           // everything up to here has been given to sink
	until    lsn           // 0 for no limit
	sought   atomic.Uint64 // the landmark, while the stream has yet to show it

	// defs include the open transaction's changes, if it has edited them. Each change begins a generation.
	defs       definitions
	edited     bool
	generation int
	tables     map[pgdb.OID]*table
	layouts    map[pgdb.OID]*layout
	rewrites   map[pgdb.OID]rewrite // that no description has followed yet
	// strays had changes before they were described, so they must be loaded even if they are new.
	strays map[pgdb.OID]bool

	key             *signingKey
	warnedOfForgery bool
	// lookUp reads the catalog on a connection of its own.
	lookUp func(leaves []pgdb.OID) (descriptions, view, error)
	// unjudged says that the next marker follows a sighting which could not be judged.
	unjudged bool

	inTransaction bool
	duplicate     bool
	commitsAt     commitStart
	marked        bool // the transaction holds a marker
	xid           change.XID
	record        change.Record // reused, with the transaction's Time and Attrs
	before, after change.Row
	old           []change.Value
}

func newDecoder(s *Source, sink extract.Sink) *decoder {
	d := &decoder{source: s, sink: sink, defs: s.known(), layouts: map[pgdb.OID]*layout{}, rewrites: map[pgdb.OID]rewrite{}, strays: map[pgdb.OID]bool{}}
	d.reindex()
	return d
}

func (d *decoder) decode(kind byte, c *cursor) (err error) {
	switch kind {
	case 'B':
		err = d.begin(commitStart(c.uint64()), c.timestamp(), xid(c.uint32()))
	case 'C':
		c.take(9) // flags, and where the commit record starts
		if end := lsn(c.uint64()); !c.short {
			err = d.commit(end)
		}
	case 'I':
		err = d.rowChange(c, change.OpInsert)
	case 'U':
		err = d.rowChange(c, change.OpUpdate)
	case 'D':
		err = d.rowChange(c, change.OpDelete)
	case 'T':
		err = d.truncate(c)
	case 'R':
		d.relation(c)
	case 'M':
		err = d.message(c)
	case 'O':
		c.take(8)
		d.record.Attrs = change.Attrs{}.With(change.AttrOrigin, []byte(c.string()))
	case 'Y': // types are known by name already
	default:
		return fmt.Errorf("the source sent a change of the unknown type %q after CSN %s", kind, d.position)
	}
	if c.short {
		return d.malformed()
	}
	return err
}

func (d *decoder) malformed() error {
	return fmt.Errorf("the source sent a malformed change after CSN %s", d.position)
}

func (d *decoder) begin(commit commitStart, time change.Timestamp, id xid) error {
	if err := d.checkLandmark(lsn(commit)); err != nil {
		return err
	}
	if d.until != 0 && !commit.before(d.until) {
		return errReachedEnd
	}
	d.open(id, time)
	d.commitsAt, d.duplicate = commit, commit.before(d.position)
	return nil
}

// open starts a transaction with nothing known of where it commits.
func (d *decoder) open(id xid, time change.Timestamp) {
	d.inTransaction, d.commitsAt, d.duplicate, d.marked = true, 0, false, false
	d.xid, d.record.Time, d.record.Attrs = change.XID(id), time, nil
}

func (d *decoder) commit(end lsn) (err error) {
	if d.inTransaction = false; d.duplicate {
		return nil
	}
	if len(d.rewrites) > 0 {
		err = d.giveRewrites()
	}
	if d.position = end; err == nil && d.edited {
		err = d.commitEdits(end)
	} else if err == nil {
		err = d.sink.Commit(end.csn())
	}
	if err == nil && d.marked {
		d.source.landmark.Store(uint64(d.commitsAt))
	}
	return err
}

// checkLandmark fails if the stream has reached a position without showing the
// landmark that lies before it.
func (d *decoder) checkLandmark(reached lsn) error {
	if sought := commitStart(d.sought.Load()); sought != 0 && sought.before(reached) {
		return extract.LogLost(fmt.Errorf("the source's history is not the one captured: its log lacks the transaction that the trail has from %s. "+
			"It was restored from an older copy", lsn(sought)))
	}
	return nil
}

// decodedUpTo takes a position before which every commit has been sent, and puts
// it into the trail if told to record it.
func (d *decoder) decodedUpTo(position lsn, record bool) error {
	if d.inTransaction {
		return nil
	}
	if err := d.checkLandmark(position); err != nil {
		return err
	}
	switch {
	case d.until != 0 && position >= d.until:
		return errReachedEnd
	case !record || position <= d.position:
		return nil
	}
	d.position = position
	if err := d.sink.Marker("", 0); err != nil {
		return err
	}
	return d.sink.Commit(position.csn())
}

func (d *decoder) message(c *cursor) error {
	transactional := c.byte()&1 != 0
	c.take(8)
	prefix := c.string()
	if prefix == pgdb.AppliedPrefix && transactional && !d.duplicate {
		d.sink.Replicated()
	}
	suffix, ours := strings.CutPrefix(prefix, d.source.state.Name)
	content := c.take(int(c.uint32()))
	switch {
	case !ours || !transactional || c.short:
	case d.commitsAt == 0:
		return errTooEarly
	case suffix == "":
		return d.marker(string(content))
	case d.duplicate:
	case suffix == noticeSuffix && d.key != nil:
		return d.notice(content)
	case suffix == sightingSuffix:
		return d.judge(string(content))
	}
	return nil
}

func (d *decoder) marker(token string) error {
	if d.marked = true; d.duplicate {
		d.sought.CompareAndSwap(uint64(d.commitsAt), 0)
		return nil
	}
	if drift := d.source.drift.Load(); drift != nil && token == haltToken {
		return *drift
	}
	if d.unjudged || d.defs.Gap != 0 { // it must not vouch for the tables
		token, d.unjudged = "", false
	}
	return d.sink.Marker(token, d.record.Time)
}
