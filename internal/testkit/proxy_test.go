package testkit

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func proxyToEcho(t *testing.T, roundTrip time.Duration) *Proxy {
	t.Helper()
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { echo.Close() })
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()
				_, _ = io.Copy(conn, conn) // a failure shows as missing bytes
			}(conn)
		}
	}()
	p, err := StartProxy(echo.Addr().String(), roundTrip)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

// sendByte opens a connection, and writes to it.
func sendByte(t *testing.T, p *Proxy) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", p.Address())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = conn.Write([]byte{1})
	check(t, err)
	return conn.(*net.TCPConn)
}

func receiveByte(conn net.Conn, within time.Duration) error {
	err := conn.SetReadDeadline(time.Now().Add(within))
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

// An echo comes back whole, with its end, and never sooner than the round trip.
func TestProxyDelaysAndKeepsEveryByte(t *testing.T) {
	const roundTrip = 2 * windowDelay
	p := proxyToEcho(t, roundTrip)
	began := time.Now()
	conn := sendByte(t, p)
	check(t, receiveByte(conn, time.Minute))
	if elapsed := time.Since(began); elapsed < roundTrip {
		t.Errorf("a round trip took only %v", elapsed)
	}

	sent := make([]byte, 3*windowBytes)
	_, err := rand.Read(sent)
	check(t, err)
	go func() {
		_, _ = conn.Write(sent) // a failure shows as missing bytes
		_ = conn.CloseWrite()
	}()
	received, err := io.ReadAll(conn)
	check(t, err)
	if !bytes.Equal(received, sent) || p.Sent() != int64(len(sent))+1 {
		t.Errorf("sent %d bytes, of which the proxy counted %d, and got %d back", len(sent), p.Sent()-1, len(received))
	}
}

func TestTrappedRequestIsNeverAnswered(t *testing.T) {
	p := proxyToEcho(t, 0)
	caught := p.Trap(func(request []byte) bool { return request[0] == 2 })
	conn := sendByte(t, p)
	check(t, receiveByte(conn, time.Minute))
	_, err := conn.Write([]byte{2})
	check(t, err)
	request := <-caught
	<-request.Deliver()
	request.Cut()
	if err := receiveByte(conn, time.Minute); !errors.Is(err, io.EOF) {
		t.Errorf("the client got %v", err)
	}
}

func TestProxyStallsAndCuts(t *testing.T) {
	p := proxyToEcho(t, 0)
	requireSilence := func(conn net.Conn) {
		t.Helper()
		if err := receiveByte(conn, 50*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("a stalled connection gave %v", err)
		}
	}
	old := sendByte(t, p)
	check(t, receiveByte(old, time.Minute))

	p.StallOpen()
	check(t, old.CloseWrite())
	check(t, receiveByte(sendByte(t, p), time.Minute))
	requireSilence(old)

	p.Stall()
	held := sendByte(t, p)
	requireSilence(held)
	p.Resume()
	check(t, receiveByte(held, time.Minute))
	if err := receiveByte(old, time.Minute); !errors.Is(err, io.EOF) {
		t.Errorf("a connection that ended during the stall gave %v", err)
	}

	p.Cut()
	if err := receiveByte(held, time.Minute); !errors.Is(err, io.EOF) {
		t.Errorf("a cut connection gave %v", err)
	}
	check(t, receiveByte(sendByte(t, p), time.Minute))
}
