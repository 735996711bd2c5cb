// Package web serves a home's dashboard, HTTP API and metrics, to the holders of its tokens.
// docs/reference/api.md describes the routes and the limits.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/watch"
)

const (
	mostConnections = 256
	largestHeader   = 32 << 10 // cookies are shared by all of a host's ports
	headerTime      = 10 * time.Second
	answerTime      = time.Minute
)

// A Keeper is the program that runs a home's groups.
type Keeper string

// The keepers.
const (
	Manager Keeper = "manager"
	Sync    Keeper = "sync"
)

// Config is all that a server runs from.
type Config struct {
	params.Web
	Home   home.Home
	Keeper Keeper
	// CriticalLag is zero for the default.
	CriticalLag time.Duration
	Log         event.Log
	// Start returns once a group answers or has abended.
	Start func(context.Context, group.Group) error
}

// A Server has a home's port for the web. A home has one at a time.
type Server struct {
	config   Config
	place    Place
	listener net.Listener
	unlock   func()
}

// Listen takes the port, and makes the tokens and the certificate if need be. The caller closes the result.
func Listen(c Config) (_ *Server, err error) {
	dir, err := filepath.Abs(string(c.Home))
	if err != nil {
		return nil, err
	}
	c.Home = home.Home(dir)
	s := &Server{config: c}
	if s.unlock, err = home.Lock(lockFile(c.Home), fmt.Errorf(`this home's dashboard is being served already. "strait web" says where`)); err != nil {
		return nil, err
	}
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) open() error {
	c := s.config
	if err := placeFile(c.Home).Remove(); err != nil {
		return err
	}
	if _, err := Token(c.Home, Operator, false); err != nil {
		return err
	}
	certificate, err := c.certificate()
	if err != nil {
		return err
	}
	if s.listener, err = listen(c.Address); err != nil {
		return err
	}
	host := c.Address.Addr().String()
	if c.Address.Addr().IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return err
		}
	}
	where := net.JoinHostPort(host, strconv.Itoa(s.listener.Addr().(*net.TCPAddr).Port))
	if s.place = (Place{URL: "http://" + where + "/"}); certificate != nil {
		s.place = Place{URL: "https://" + where + "/", Fingerprint: fingerprint(certificate), SelfSigned: c.Cert == ""}
		s.listener = tls.NewListener(s.listener, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	return placeFile(c.Home).Save(s.place)
}

func listen(address netip.AddrPort) (net.Listener, error) {
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	listener, err := net.Listen(network, address.String())
	switch {
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("cannot serve the dashboard on %s, which is not an address of this host. Give another, or * for all", address.Addr())
	case err != nil:
		return nil, fmt.Errorf("cannot serve the dashboard on port %d: %w. Give another port, or 0 to take a free one", address.Port(), errors.Unwrap(err))
	}
	return listener, nil
}

// Close gives up the port.
func (s *Server) Close() {
	if s.listener != nil {
		_ = s.listener.Close() // Serve may have closed it
	}
	s.unlock()
}

// Serve answers requests until ctx ends. A failure is logged, and stops nothing else.
func (s *Server) Serve(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := s.config
	watcher := watch.New(c.Home, c.CriticalLag)
	watcher.Refresh(ctx)
	go watcher.Run(ctx)
	server := &http.Server{
		Handler: newSite(ctx, c, watcher).handler(), ConnState: limitConnections(mostConnections), MaxHeaderBytes: largestHeader,
		ReadHeaderTimeout: headerTime, ReadTimeout: answerTime, WriteTimeout: answerTime, IdleTimeout: answerTime,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(io.Discard, "", 0), // any stranger can fail a handshake
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	c.Log.Info(event.Web, "%s", s.place.announcement())
	if c.NoTLS && !c.Address.Addr().IsLoopback() {
		c.Log.Warn(event.Web, "The dashboard has no TLS, so tokens and rows can be read on the way. Let only a proxy that adds TLS reach its port.")
	}
	select {
	case <-ctx.Done():
	case err := <-failed:
		c.Log.Warn(event.Web, "The dashboard has stopped: %v.", err)
	}
	// The request that has stopped the last group may still be waiting for its answer.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = server.Shutdown(grace), server.Close()
}

// limitConnections closes those beyond a number as they arrive.
func limitConnections(most int64) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch {
		case state == http.StateNew && open.Add(1) > most:
			_ = conn.Close()
		case state == http.StateClosed:
			open.Add(-1)
		}
	}
}
