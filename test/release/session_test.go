package release

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"strait/internal/peer"
	"strait/internal/testkit/suite"
	"strait/internal/trail"
)

// recordSession lets the Pump send the rest of its trail, through a relay that has the keys of both homes.
func (w *writer) recordSession(t *testing.T) {
	manager, address := w.west.startManager(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var sent, answered bytes.Buffer
	ended := make(chan error, 1)
	relay := peer.Server{Home: w.west.Home, Handle: func(ctx context.Context, pump net.Conn, _ peer.Name) {
		collector, err := peer.Dial(ctx, w.east.Home, address)
		if err == nil {
			go func() {
				_, _ = io.Copy(collector, io.TeeReader(pump, &sent)) // until the Pump stops
				collector.Close()
			}()
			_, _ = io.Copy(pump, io.TeeReader(collector, &answered))
		}
		ended <- err
	}}
	go relay.Serve(t.Context(), listener)
	w.pointPumpAt(t, listener.Addr().String())
	w.east.startGroup(t, "extract", "PMP").stopAt(t, w.east.end(t, "dirdat/aa"))
	must(t, <-ended)
	manager.stop(t)
	w.fixture["session/pump.bin"], w.fixture["session/collector.bin"] = sent.Bytes(), answered.Bytes()
}

// readFrame is written from docs/internals/pump-protocol.md, so that it stays as it is if the product's changes.
func readFrame(from io.Reader) (kind byte, payload []byte, err error) {
	var head [5]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return 0, nil, err
	}
	payload = make([]byte, binary.LittleEndian.Uint32(head[1:]))
	_, err = io.ReadFull(from, payload)
	return head[0], payload, err
}

// answer returns the Collector's next progress or refusal.
func answer(t *testing.T, from io.Reader) (kind byte, payload []byte) {
	t.Helper()
	for kind != 'P' && kind != 'E' {
		var err error
		kind, payload, err = readFrame(from)
		must(t, err)
	}
	return kind, payload
}

// speak sends a Pump's bytes from east to west.
func (s sites) speak(t *testing.T, address string, frames []byte) net.Conn {
	t.Helper()
	conn, err := peer.Dial(t.Context(), s.east.Home, address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(suite.Patience)))
	_, err = conn.Write(frames)
	must(t, err)
	return conn
}

// collectsTheSession stands for a Pump of the release that sends to the present Manager.
func (r *restored) collectsTheSession(t *testing.T) {
	s := r.copyHomes(t)
	manager, address := s.west.startManager(t)
	conn := s.speak(t, address, r.fixture.get(t, "session/pump.bin"))
	_, accepted := answer(t, bytes.NewReader(r.fixture.get(t, "session/collector.bin")))
	_, payload := answer(t, conn)
	if diff := lacks(decode[any](t, payload), decode[any](t, accepted), ""); diff != "" {
		t.Fatalf("the Collector answers the offer with %s: %s", payload, diff)
	}
	for end := s.east.end(t, "dirdat/aa"); decode[trail.Commit](t, payload).Serial != end.Serial; {
		var kind byte
		if kind, payload = answer(t, conn); kind == 'E' {
			t.Fatalf("the Collector refuses: %s", payload)
		}
	}
	manager.stop(t)

	changes := func(from site, name string) (found []any) {
		for _, line := range documents(t, from.run(t, "logdump", name, "--json")) {
			if record := line.(map[string]any); record["table"] != "bulk" && (record["before"] != nil || record["after"] != nil) {
				found = append(found, []any{record["op"], record["table"], record["before"], record["after"], record["csn"]})
			}
		}
		return found
	}
	var copied []any
	names, err := s.west.Trail("dirdat/bb").Files()
	must(t, err)
	for _, seqno := range names {
		copied = append(copied, changes(s.west, s.west.Trail("dirdat/bb").File(seqno))...)
	}
	if diff := lacks(copied, changes(s.east, "dirdat/aa000000000"), "changes"); diff != "" || copied == nil {
		t.Errorf("the copy has %d changes: %s", len(copied), diff)
	}
}
