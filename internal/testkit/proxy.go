package testkit

import (
	"bytes"
	"context"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// Each direction holds up to windowBytes for each windowDelay of its delay, which allows 800 MB a second.
	windowBytes, windowDelay = 4 << 20, 5 * time.Millisecond
	largestRead              = 256 << 10
	// After a small read the proxy lets its socket fill for a moment. Otherwise a sender of many small messages would
	// pay for waking it each time, which a real network does not ask. The pause only ever adds to the delay.
	smallRead   = 16 << 10
	gatherPause = 500 * time.Microsecond
)

// A Proxy stands for a network. It passes loopback connections on to one address, and can slow, stall and cut them.
type Proxy struct {
	listener net.Listener
	to       atomic.Pointer[string]
	trap     atomic.Pointer[trap]
	oneWay   atomic.Int64
	rate     atomic.Int64
	sent     atomic.Int64
	running  sync.WaitGroup

	mu       sync.Mutex
	accepted int // numbers the connections, from 1
	// The connections up to these numbers are stalled, and cut.
	stalledUpTo, cutUpTo int
	changed              chan struct{} // closed and replaced when either moves
}

// StartProxy listens on a free port.
func StartProxy(to string, roundTrip time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, changed: make(chan struct{})}
	p.Redirect(to)
	p.SetRoundTrip(roundTrip)
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.mu.Lock()
			p.accepted++
			number := p.accepted
			p.mu.Unlock()
			p.running.Go(func() { p.serve(client, number) })
		}
	})
	return p, nil
}

// Address is the host and port to connect to.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Sent counts the bytes that clients have sent.
func (p *Proxy) Sent() int64 { return p.sent.Load() }

// SetRoundTrip delays data by half of that in each direction. A connection keeps the window that it began with.
func (p *Proxy) SetRoundTrip(d time.Duration) { p.oneWay.Store(int64(d / 2)) }

// SetRate limits each direction of each connection to so many bytes a second. Zero is no limit.
func (p *Proxy) SetRate(bytes int64) { p.rate.Store(bytes) }

// Redirect leads new connections to another address.
func (p *Proxy) Redirect(to string) { p.to.Store(&to) }

// Cut ends the open connections, and loses what is under way.
func (p *Proxy) Cut() { p.change(func() { p.cutUpTo = p.accepted }) }

// Stall lets nothing through, not even the end of a connection, until Resume.
func (p *Proxy) Stall() { p.change(func() { p.stalledUpTo = math.MaxInt }) }

// StallOpen does that to the open connections alone, as when a firewall has forgotten them.
func (p *Proxy) StallOpen() { p.change(func() { p.stalledUpTo = p.accepted }) }

// Resume delivers what was held back, however stale that is.
func (p *Proxy) Resume() { p.change(func() { p.stalledUpTo = 0 }) }

// Close cuts every connection, and waits until they are gone.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.change(func() { p.cutUpTo = math.MaxInt })
	p.running.Wait()
	return err
}

func (p *Proxy) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	close(p.changed)
	p.changed = make(chan struct{})
}

// await returns when a condition on the fields under mu holds, or ctx ends.
func (p *Proxy) await(ctx context.Context, condition func() bool) {
	for ctx.Err() == nil {
		p.mu.Lock()
		holds, changed := condition(), p.changed
		p.mu.Unlock()
		if holds {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

func (p *Proxy) serve(client net.Conn, number int) {
	defer client.Close()
	ctx, cut := context.WithCancel(context.Background())
	defer cut()
	go func() { p.await(ctx, func() bool { return number <= p.cutUpTo }); cut() }()
	awaitFlow := func() { p.await(ctx, func() bool { return number > p.stalledUpTo }) }

	awaitFlow()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", *p.to.Load())
	if err != nil {
		return // the client sees its connection close
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var directions sync.WaitGroup
	link := &link{client: client, server: server, ended: ctx.Done(), cut: cut}
	directions.Go(func() {
		p.forward(ctx, client, server, awaitFlow, &p.sent, func(request []byte) bool { return !p.catch(link, request) })
	})
	directions.Go(func() {
		p.forward(ctx, server, client, awaitFlow, new(atomic.Int64), func([]byte) bool { return link.passesAnswer() })
	})
	directions.Wait()
}

// forward copies what passes of one direction, and then passes its end on.
func (p *Proxy) forward(ctx context.Context, from, to net.Conn, awaitFlow func(), count *atomic.Int64, passes func([]byte) bool) {
	type packet struct {
		data []byte
		due  time.Time
	}
	size := windowBytes * max(1, p.oneWay.Load()/int64(windowDelay))
	window, packets := semaphore.NewWeighted(size), make(chan packet, size/smallRead)
	go func() {
		defer close(packets)
		buffer := make([]byte, largestRead)
		for {
			n, err := from.Read(buffer)
			due := time.Now().Add(time.Duration(p.oneWay.Load()))
			if err != nil || window.Acquire(ctx, int64(n)) != nil {
				return
			}
			count.Add(int64(n))
			packets <- packet{bytes.Clone(buffer[:n]), due}
			if rate := p.rate.Load(); rate > 0 {
				time.Sleep(time.Duration(int64(n) * int64(time.Second) / rate))
			} else if n < smallRead {
				time.Sleep(gatherPause)
			}
		}
	}()
	for next := range packets {
		time.Sleep(time.Until(next.due))
		if awaitFlow(); ctx.Err() == nil && passes(next.data) {
			if _, err := to.Write(next.data); err != nil {
				from.Close() // ends the reader
			}
		}
		window.Release(int64(len(next.data)))
	}
	awaitFlow()
	_ = to.(*net.TCPConn).CloseWrite() // it may be closed already
}
