package manager

import (
	"context"
	"net"

	"strait/internal/peer"
)

// collect takes the trail that a paired host's Pump sends.
func (m *manager) collect(ctx context.Context, conn net.Conn, from peer.Name) {
	m.collector.Serve(ctx, conn, string(from))
}
