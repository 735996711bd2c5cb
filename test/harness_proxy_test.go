package test

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

// newProxy returns a way to an address over a network that the test controls.
func newProxy(t *testing.T, to string, roundTrip time.Duration) *testkit.Proxy {
	t.Helper()
	proxy, err := testkit.StartProxy(to, roundTrip)
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	return proxy
}

func serverAddress(server *localserver.Server) string {
	return net.JoinHostPort(localserver.Host, strconv.Itoa(server.Port()))
}

// urlThrough is the database's URL by way of a proxy to its server.
func (d *database) urlThrough(proxy *testkit.Proxy) string {
	return strings.Replace(d.URL(), serverAddress(d.server), proxy.Address(), 1)
}
