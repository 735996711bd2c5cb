package manager

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"strait/internal/peer"
)

// listen opens Manager's port, on loopback unless LISTENADDRESS says otherwise.
func (m *manager) listen() (net.Listener, error) {
	address, network := m.config.Network.Address(), "tcp"
	if address.Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	listener, err := net.Listen(network, netip.AddrPortFrom(address, uint16(m.config.Port)).String())
	switch {
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("cannot listen on %s, which is not an address of this host. Give another LISTENADDRESS in mgr.prm, or * for all", address)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on port %d: %w. Give another PORT in mgr.prm, or none to take a free one", m.config.Port, errors.Unwrap(err))
	}
	return listener, nil
}

// admitPeers hands paired hosts' connections to the Collector, until ctx ends.
func (m *manager) admitPeers(ctx context.Context, listener net.Listener) {
	collect := func(ctx context.Context, conn net.Conn, from peer.Name) { m.collector.Serve(ctx, conn, string(from)) }
	peer.Server{Home: m.home, Rules: m.config.Network.Rules, Log: m.log, Handle: collect}.Serve(ctx, listener)
}
