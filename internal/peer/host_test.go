package peer

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"strait/internal/home"
	"strait/internal/retry"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHome(t *testing.T) home.Home {
	h := home.Home(t.TempDir())
	check(t, h.Create())
	return h
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// A host is a Server whose handler sends the peer's name, and then holds the connection until it closes.
type host struct {
	home    home.Home
	address string
	stop    func()
}

func serve(t *testing.T, s Server) host { return serveOn(t, s, listen(t)) }

func serveOn(t *testing.T, s Server, listener net.Listener) host {
	if s.Home == "" {
		s.Home = newHome(t)
	}
	s.Log = s.Home.Log("test", nil)
	s.Handle = func(_ context.Context, conn net.Conn, from Name) {
		fmt.Fprintln(conn, from)
		_, _ = io.Copy(io.Discard, conn)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		s.Serve(ctx, listener)
		close(done)
	}()
	stop := func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return host{s.Home, listener.Addr().String(), stop}
}

func (h host) invite(t *testing.T, name Name) string {
	t.Helper()
	code, err := Invite(h.home, name, time.Hour)
	check(t, err)
	return code
}

// pair returns a new home that may send to the host.
func (h host) pair(t *testing.T, name Name) home.Home {
	t.Helper()
	guest := newHome(t)
	_, err := Join(t.Context(), guest, h.address, h.invite(t, name))
	check(t, err)
	return guest
}

func (h host) log() string {
	text, _ := os.ReadFile(h.home.Path("ggserr.log"))
	return string(text)
}

func connect(t *testing.T, from home.Home, address string, want Name) net.Conn {
	t.Helper()
	conn, err := Dial(t.Context(), from, address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	var got Name
	if _, err := fmt.Fscanln(conn, &got); err != nil || got != want {
		t.Fatalf("admitted as %q (%v), not as %q", got, err, want)
	}
	return conn
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, which lacks %q", err, part)
		}
	}
}

func wantRefusal(t *testing.T, from home.Home, address string, parts ...string) {
	t.Helper()
	_, err := Dial(t.Context(), from, address)
	wantError(t, err, parts...)
	if !retry.IsTransient(err) {
		t.Errorf("%v is not transient", err)
	}
}

func awaitClosing(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute)) // fails if it is closed already
	if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
		t.Fatal("the connection stays open")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

func (h host) awaitLog(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() bool { return strings.Contains(h.log(), text) })
}
