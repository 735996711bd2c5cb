package testkit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"sync/atomic"
)

// A link is one connection through a Proxy.
type link struct {
	client, server net.Conn
	ended          <-chan struct{}
	cut            func()
	// answered is set once a request has been caught. Answers then go there, and no longer to the client.
	answered atomic.Pointer[chan struct{}]
}

func (l *link) passesAnswer() bool {
	answered := l.answered.Load()
	if answered == nil {
		return true
	}
	select {
	case *answered <- struct{}{}:
	default:
	}
	return false
}

type trap struct {
	matches func(request []byte) bool
	caught  chan *Request
}

// A Request has been caught on its way to the server. Its client hears nothing more, until the connection is cut.
type Request struct {
	link     *link
	data     []byte
	answered chan struct{}
}

// Trap catches the next bytes from a client that match. They are judged as they were read, so this suits short requests.
func (p *Proxy) Trap(matches func(request []byte) bool) <-chan *Request {
	t := &trap{matches, make(chan *Request, 1)}
	p.trap.Store(t)
	return t.caught
}

// IsPostgresCommit matches the request that commits a batch with its checkpoint. The word COMMIT would not do: the driver
// sends it once for each connection, to prepare the statement, which it then runs by its digest.
func IsPostgresCommit(request []byte) bool { return bytes.Contains(request, bindsCommit) }

var bindsCommit = fmt.Appendf(nil, "\x00stmtcache_%.24x", sha256.Sum256([]byte("COMMIT")))

// catch reports whether the trap has taken a request. If so, it returns only when the connection has ended.
func (p *Proxy) catch(l *link, data []byte) bool {
	t := p.trap.Load()
	if t == nil || !t.matches(data) || !p.trap.CompareAndSwap(t, nil) {
		return false
	}
	r := &Request{l, data, make(chan struct{}, 1)}
	l.answered.Store(&r.answered)
	t.caught <- r
	<-l.ended
	return true
}

// Deliver passes the request on. The channel says when the server has begun to answer; one that has hung up never does.
func (r *Request) Deliver() <-chan struct{} {
	_, _ = r.link.server.Write(r.data) // the server may have ended the session
	return r.answered
}

// HangUp ends the client's side of the connection, unknown to the server.
func (r *Request) HangUp() { r.link.client.Close() }

// Cut ends both sides.
func (r *Request) Cut() { r.link.cut() }
