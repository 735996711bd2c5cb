package peer

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"strait/internal/event"
)

type limits struct {
	handshake                      time.Duration
	strangers, strangersPerAddress int
	admitted, admittedPerPeer      int
}

var usualLimits = limits{handshake: handshakeTime, strangers: 256, strangersPerAddress: 64, admitted: 256, admittedPerPeer: 64}

// A visitor is a connection to the server.
type visitor struct {
	raw     net.Conn
	address netip.Addr
	// greeted says that it has sent a whole TLS ClientHello.
	greeted atomic.Bool
}

// A door counts connections.
type door struct {
	limits
	mu       sync.Mutex
	waiting  []*visitor // not yet authenticated, oldest first
	inside   map[Name]int
	allPeers int
}

// arrive always takes a newcomer, and makes room by dropping another: turning
// newcomers away would let a crowd of idle connections shut paired hosts out.
// It drops one from the busiest address: the oldest silent one, else the oldest.
func (d *door) arrive(v *visitor) (dropped *visitor) {
	d.mu.Lock()
	defer d.mu.Unlock()
	counts, most := map[netip.Addr]int{}, 0
	for _, w := range d.waiting {
		counts[w.address]++
		most = max(most, counts[w.address])
	}
	crowded := counts[v.address] >= d.strangersPerAddress
	if crowded || len(d.waiting) >= d.strangers {
		candidate := func(w *visitor) bool {
			return crowded && w.address == v.address || !crowded && counts[w.address] == most
		}
		i := slices.IndexFunc(d.waiting, func(w *visitor) bool { return candidate(w) && !w.greeted.Load() })
		if i < 0 {
			i = slices.IndexFunc(d.waiting, candidate)
		}
		dropped = d.waiting[i]
		d.waiting = slices.Delete(d.waiting, i, i+1)
	}
	d.waiting = append(d.waiting, v)
	return dropped
}

// settle notes that a visitor's handshake is over.
func (d *door) settle(v *visitor) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting = slices.DeleteFunc(d.waiting, func(w *visitor) bool { return w == v })
}

// enter counts a peer's connection in, if its verdict admits it. leave must follow.
func (d *door) enter(name Name) verdict {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.inside[name] >= d.admittedPerPeer:
		return verdict{tooMany, fmt.Sprintf("%d from %s", d.admittedPerPeer, name)}
	case d.allPeers >= d.admitted:
		return verdict{tooMany, fmt.Sprintf("%d in all", d.admitted)}
	}
	d.inside[name]++
	d.allPeers++
	return verdict{admitted, string(name)}
}

func (d *door) leave(name Name) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inside[name]--
	d.allPeers--
}

const refusalsPerMinute = 20

// refusals logs each distinct refusal once a minute, and only so many in all.
type refusals struct {
	log    event.Log
	mu     sync.Mutex
	since  time.Time
	logged []string
}

func (r *refusals) add(from netip.Addr, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > time.Minute {
		r.since, r.logged = time.Now(), nil
	}
	line := fmt.Sprintf("Refused a connection from %s: %.1200s.", from, reason)
	if len(r.logged) == refusalsPerMinute || slices.Contains(r.logged, line) {
		return
	}
	if r.logged = append(r.logged, line); len(r.logged) == refusalsPerMinute {
		line += " No more refusals are logged this minute."
	}
	r.log.Warn(event.Refused, "%s", line)
}
