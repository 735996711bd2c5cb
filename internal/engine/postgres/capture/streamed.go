package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/spool"
)

const (
	// savepointsKept bounds the subtransactions whose start is remembered.
	savepointsKept = 4096
	// subtransactionsAsked bounds one question to the source.
	subtransactionsAsked = 10_000
	// pulseBytes is how much of a spool is read between two signs of life.
	pulseBytes = 1 << 20
)

// An xid is a transaction's or subtransaction's ID, which wraps around.
type xid uint32

func (x xid) precedes(other xid) bool { return int32(x-other) < 0 }

// assembler stands before the decoder. The source sends a large transaction in
// chunks, ahead of its commit and among other transactions. The assembler spools
// those, and gives the decoder whole transactions in the order of their commits.
type assembler struct {
	decoder  *decoder
	outcomes *outcomes
	// pulse is called now and then while spools are read, instead of the socket.
	pulse func()

	open  map[xid]*streamed
	chunk *streamed // whose chunk is arriving
	// passing is the transaction that is also decoded as it arrives, and
	// layoutsBefore what the decoder goes back to if that is given up.
	passing       *streamed
	layoutsBefore map[pgdb.OID]*layout
}

// A streamed transaction is one whose first chunk has come, but not its end.
type streamed struct {
	xid        xid
	spool      *spool.Spool
	considered bool // for passing
	nested     bool // some of its changes were made in subtransactions
	// savepoints are its latest subtransactions, in order of both xid and place.
	savepoints []savepoint
}

type savepoint struct {
	xid   xid
	start spool.Offset
}

func (a *assembler) close() {
	for _, t := range a.open {
		a.forget(t)
	}
	a.outcomes.close()
}

// take handles a message of pgoutput's, which came with the given position.
func (a *assembler) take(ctx context.Context, at lsn, message []byte) error {
	c := cursor{rest: message}
	switch kind := c.byte(); {
	case kind == 'E':
		a.chunk = nil
	case a.chunk != nil:
		return a.add(ctx, a.chunk, at, message)
	case kind == 'S':
		if id := xid(c.uint32()); !c.short {
			a.chunk = a.find(id)
			a.considerPassing(ctx, a.chunk, at)
		}
	case kind == 'A':
		// Some versions send this for a transaction that they never streamed.
		if t, aborted := a.open[xid(c.uint32())], xid(c.uint32()); t != nil && !c.short {
			return a.abort(t, aborted)
		}
	case kind == 'c':
		id, _ := xid(c.uint32()), c.byte()
		start, end, time := commitStart(c.uint64()), lsn(c.uint64()), c.timestamp()
		if !c.short {
			return a.commit(ctx, a.find(id), start, end, time)
		}
	case kind == 'B':
		if err := a.stopPassing(); err != nil {
			return err
		}
		fallthrough
	default:
		return a.decoder.decode(kind, &c)
	}
	if c.short {
		return a.decoder.malformed()
	}
	return nil
}

func (a *assembler) find(id xid) *streamed {
	if a.open[id] == nil {
		a.open[id] = &streamed{xid: id, spool: a.decoder.sink.NewSpool()}
	}
	return a.open[id]
}

func (a *assembler) forget(t *streamed) {
	t.spool.Discard()
	delete(a.open, t.xid)
}

// split takes a chunk's message apart. All but an origin name their author: the
// transaction itself, or one of its subtransactions.
func (a *assembler) split(t *streamed, message []byte) (kind byte, author xid, body cursor) {
	body.rest, author = message, t.xid
	if kind = body.byte(); kind != 'O' {
		author = xid(body.uint32())
	}
	if kind == 'M' && author == t.xid {
		author = a.decoder.authorOf(body, t.xid)
	}
	return kind, author, body
}

func (a *assembler) add(ctx context.Context, t *streamed, at lsn, message []byte) error {
	kind, author, body := a.split(t, message)
	switch {
	case body.short:
		return a.decoder.malformed()
	case kind == 'O': // it carries the position that the chunk's start otherwise does
		a.considerPassing(ctx, t, at)
	case author != t.xid:
		t.noteSubtransaction(author)
	}
	if err := t.spool.Append(message); err != nil {
		return err
	}
	if t == a.passing && a.decoder.decode(kind, &body) != nil {
		return a.stopPassing() // the replay meets the error again, unless its cause is rolled back
	}
	return nil
}

func (t *streamed) noteSubtransaction(id xid) {
	if n := len(t.savepoints); n > 0 && !t.savepoints[n-1].xid.precedes(id) {
		return
	}
	if len(t.savepoints) == savepointsKept {
		t.savepoints = slices.Delete(t.savepoints, 0, savepointsKept/2)
	}
	t.nested, t.savepoints = true, append(t.savepoints, savepoint{id, t.spool.End()})
}

// abort drops a transaction, or what a subtransaction did. While one is open, all
// that happens is part of it, and only its descendants get higher xids. What
// lies before the savepoints that are still known is left for replay to drop.
func (a *assembler) abort(t *streamed, aborted xid) error {
	kept := len(t.savepoints)
	for kept > 0 && !t.savepoints[kept-1].xid.precedes(aborted) {
		kept--
	}
	if aborted != t.xid && kept == len(t.savepoints) {
		return nil
	}
	if t == a.passing {
		if err := a.stopPassing(); err != nil {
			return err
		}
	}
	if aborted == t.xid {
		a.forget(t)
		return nil
	}
	start := t.savepoints[kept].start
	t.savepoints = t.savepoints[:kept]
	return t.spool.Cut(start)
}

func (a *assembler) commit(ctx context.Context, t *streamed, start commitStart, end lsn, time change.Timestamp) error {
	defer a.forget(t)
	passed, err := a.finishPassing(ctx, t, time)
	if err == nil {
		err = a.decoder.begin(start, time, t.xid)
	}
	if err == nil && !passed {
		err = a.replay(ctx, t)
	}
	if err != nil {
		return err
	}
	return a.decoder.commit(end)
}

// replay decodes what a committed transaction did not roll back.
func (a *assembler) replay(ctx context.Context, t *streamed) error {
	for from := spool.Offset(0); from < t.spool.End(); {
		to, undone, err := a.findUndone(ctx, t, from)
		if err != nil {
			return err
		}
		err = a.read(ctx, t, from, to, func(message []byte, _ spool.Offset) error {
			switch kind, author, body := a.split(t, message); {
			case !undone[author]:
				return a.decoder.decode(kind, &body)
			case kind == 'R':
				a.decoder.undoneRelation(&body)
			}
			return nil
		})
		if from = to; err != nil {
			return err
		}
	}
	return nil
}

var errEnoughToAsk = errors.New("enough subtransactions for one question")

// findUndone returns the subtransactions that were rolled back in the next
// stretch of a spool, and where that ends. It asks the source, because the stream
// leaves out the abort of one whose changes the source had spilled to its disk.
func (a *assembler) findUndone(ctx context.Context, t *streamed, from spool.Offset) (to spool.Offset, undone map[xid]bool, err error) {
	if !t.nested {
		return t.spool.End(), nil, nil
	}
	authors := map[xid]bool{}
	err = a.read(ctx, t, from, t.spool.End(), func(message []byte, next spool.Offset) error {
		_, author, _ := a.split(t, message)
		if authors[author], to = true, next; len(authors) == subtransactionsAsked {
			return errEnoughToAsk
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnoughToAsk) {
		return 0, nil, err
	}
	if undone, err = a.outcomes.having(ctx, statusAborted, authors); err != nil {
		return 0, nil, fmt.Errorf("ask the source which savepoints of transaction %d were rolled back: %w", t.xid, err)
	}
	return to, undone, nil
}

// read replays a stretch of a spool, which may take long, until ctx ends.
func (a *assembler) read(ctx context.Context, t *streamed, from, to spool.Offset, each func([]byte, spool.Offset) error) error {
	pulsed := from
	return t.spool.Replay(from, to, func(message []byte, next spool.Offset) error {
		if next-pulsed >= pulseBytes {
			pulsed = next
			if a.pulse(); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return each(message, next)
	})
}
