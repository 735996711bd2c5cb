package capture

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/retry"
)

// stream is one START_REPLICATION. One goroutine reads and decodes, and another
// reports positions, so a slow disk cannot make the server time Strait out.
type stream struct {
	source    *Source
	sink      extract.Sink
	conn      net.Conn
	socket    *pacedConn
	pid       uint32
	wire      wire
	decoder   *decoder
	assembler *assembler
	replies   chan struct{} // the server asks for a status
	warned    string
}

func (s *Source) Stream(ctx context.Context, from, until change.CSN, sink extract.Sink) (err error) {
	d := newDecoder(s, sink)
	if d.position, err = parseLSN(from); err != nil {
		return err
	}
	if until != "" {
		if d.until, err = parseLSN(until); err != nil {
			return err
		}
	}
	if d.key, err = s.readKey(ctx); err != nil {
		return err
	}
	d.lookUp = func(leaves []pgdb.OID) (descriptions, view, error) { return s.lookUp(ctx, leaves) }
	w, err := s.connectKnownSender(ctx)
	if err != nil {
		return err
	}
	raw, err := w.takeOver(ctx)
	if err != nil {
		pgdb.Close(w.conn)
		return err
	}
	defer raw.Conn.Close()
	w.socket.pace(sink.Flush)
	st := &stream{
		source: s, sink: sink, conn: raw.Conn, socket: w.socket, pid: raw.PID, decoder: d,
		wire: wire{in: bufio.NewReaderSize(raw.Conn, 64<<10)}, replies: make(chan struct{}, 1),
	}
	st.assembler = &assembler{decoder: d, outcomes: &outcomes{source: s, sender: raw.PID}, pulse: st.pulse, open: map[xid]*streamed{}}
	defer st.assembler.close()
	if err := st.run(ctx); !errors.Is(err, errReachedEnd) {
		return s.explain(err)
	}
	return nil
}

func (st *stream) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	interrupted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		_ = st.conn.SetReadDeadline(time.Now())
		_ = st.conn.SetWriteDeadline(time.Now().Add(time.Second))
		close(interrupted)
	})
	if err := st.start(ctx); err != nil {
		return err
	}
	reported := make(chan struct{})
	go func() {
		defer close(reported)
		fail(st.report(ctx))
	}()
	fail(st.receive(ctx))
	<-reported
	<-interrupted
	st.leave()
	return context.Cause(ctx)
}

func (st *stream) start(ctx context.Context) error {
	name, position := st.source.state.Name, st.decoder.position
	first, landmark := position, commitStart(st.source.landmark.Load())
	if landmark != 0 {
		first = min(first, lsn(landmark))
	}
	err := st.send(&pgproto3.Query{String: fmt.Sprintf(
		"START_REPLICATION SLOT %s LOGICAL %s (proto_version '2', streaming 'on', publication_names %s, messages 'true')",
		pgdb.Ident(name), first, pgdb.Literal(pgdb.Ident(name)))})
	if err == nil {
		_, err = st.await('W')
	}
	if pgdb.Is(err, pgdb.ObjectInUse) {
		err = retry.Transient(err) // the server may not have noticed that the last reader is gone
	}
	if err != nil {
		return fmt.Errorf("start reading slot %s: %w", name, err)
	}
	// Only now that this connection holds the slot can nobody else move it.
	conn, err := st.source.server.Connect(ctx, nil)
	if err != nil {
		return err
	}
	defer pgdb.Close(conn)
	confirmed, err := st.source.checkSlot(ctx, conn, position)
	// A slot that is behind the trail may have missed the last confirmations. It may
	// also be in a restored copy of the server, on the same timeline, that has since
	// written other things at the trail's positions. Only the first has the landmark.
	if landmark != 0 && !landmark.before(confirmed) {
		st.decoder.sought.Store(uint64(landmark))
	}
	return err
}

func (st *stream) send(message pgproto3.FrontendMessage) error {
	encoded, err := message.Encode(nil)
	if err == nil {
		_, err = st.conn.Write(encoded)
	}
	return pgdb.Classify(err)
}

// await returns the body of the next message of the wanted type.
func (st *stream) await(wanted byte) ([]byte, error) {
	for {
		kind, body, err := st.wire.next()
		switch {
		case err != nil:
			return nil, pgdb.Classify(fmt.Errorf("lost the connection to the source: %w", err))
		case kind == wanted:
			return body, nil
		case kind == 'E' || kind == 'N':
			var response pgproto3.ErrorResponse
			if err := response.Decode(body); err != nil {
				return nil, err
			}
			// Version 18 only warns when it skips changes for a missing publication.
			if kind == 'E' || response.Code == pgdb.NotInRequiredState && strings.Contains(response.Message, st.source.state.Name) {
				return nil, pgdb.Classify(pgconn.ErrorResponseToPgError(&response))
			}
			st.passOn(&response)
		case kind == 'c' || kind == 'C':
			return nil, retry.Transient(errors.New("the source is shutting down"))
		case kind != 'S':
			return nil, fmt.Errorf("the source sent a message of the unknown type %q", kind)
		}
	}
}

// passOn logs a warning, such as that the source waits for a standby, unless it repeats the last.
func (st *stream) passOn(notice *pgproto3.ErrorResponse) {
	if notice.SeverityUnlocalized == "WARNING" && notice.Message != st.warned {
		st.warned = notice.Message
		st.source.log.Warn(event.Source, "The source warns: %s. %s %s", notice.Message, notice.Detail, notice.Hint)
	}
}

func (st *stream) receive(ctx context.Context) error {
	for {
		body, err := st.await('d')
		if err != nil && !retry.IsTransient(err) {
			return extract.LogLost(fmt.Errorf("the source cannot decode its log after CSN %s: %w. Mend the cause there if you can", st.decoder.position, err))
		}
		if err != nil {
			return err
		}
		c := cursor{rest: body}
		switch kind := c.byte(); kind {
		case 'w':
			at, _, sent := lsn(c.uint64()), c.uint64(), c.timestamp()
			err = st.assembler.take(ctx, at, c.rest)
			st.socket.behind = st.assembler.chunk != nil || time.Duration(sent-st.decoder.record.Time)*time.Microsecond > backlogAge
		case 'k':
			decoded := lsn(c.uint64())
			c.take(8)
			err = st.keepalive(decoded, c.byte() != 0)
		default:
			err = fmt.Errorf("the source sent a replication message of the unknown type %q", kind)
		}
		if err != nil {
			return err
		}
	}
}

// pulse does for work on a spool what a read from the socket does: it shows
// readers the records so far, and keeps the time from counting as silence.
func (st *stream) pulse() {
	st.sink.Flush()
	st.socket.reads.Add(1)
}

// keepalive handles the news that the log has been decoded up to a position. A
// server that is shutting down asks for a reply until that position is
// confirmed, which must wait until the trail has recorded it.
func (st *stream) keepalive(decoded lsn, wantsReply bool) error {
	if wantsReply {
		select {
		case st.replies <- struct{}{}:
		default:
		}
	}
	return st.decoder.decodedUpTo(decoded, wantsReply)
}
