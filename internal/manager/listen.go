package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/params"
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
	peer.Server{Home: m.home, Rules: m.config.Network.Rules, Log: m.log, Handle: m.collect}.Serve(ctx, listener)
}

// Invite invites a host to pair, and returns the instructions for it. They hold
// the code, and so belong in no log.
func Invite(ctx context.Context, h home.Home, guest peer.Name, validity time.Duration) (string, error) {
	var config params.Manager
	if file, err := params.Load(h.ParamFile(name), string(h), params.ManagerFile); err == nil {
		config = file.Manager
	} else if !home.Missing(err) {
		return "", err
	}
	status, err := Status(ctx, h)
	if err != nil {
		return "", err
	}
	address := config.Network.Address()
	host := address.String()
	if address.IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return "", err
		}
	}
	code, err := peer.Invite(h, guest, validity)
	if err != nil {
		return "", err
	}
	const customaryPort = 7809
	where := net.JoinHostPort(host, strconv.Itoa(cmp.Or(status.Port, config.Port, customaryPort)))
	var text strings.Builder
	fmt.Fprintf(&text, "On the host that is to send, run:\n\n  strait pair join %s %s\n\n", where, code)
	fmt.Fprintf(&text, "The code works once, until %s, and is not shown again. Any address that leads here will do.\n", time.Now().Add(validity).Format(time.DateTime))
	if config.Port == 0 {
		fmt.Fprintf(&text, "Manager has no fixed port. Add PORT %d to mgr.prm.\n", customaryPort)
	}
	if address.IsLoopback() {
		text.WriteString("Manager listens only on loopback. For another host to reach it, add LISTENADDRESS * to mgr.prm, restart it, and join by this host's name.\n")
	}
	if status.State != control.Running {
		text.WriteString("Manager is not running. Give START MANAGER here first.\n")
	}
	return text.String(), nil
}
