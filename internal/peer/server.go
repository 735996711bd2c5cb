package peer

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/retry"
)

// A Server admits a home's peers, and pairs those that bring a code.
type Server struct {
	Home  home.Home
	Rules params.AccessRules
	Log   event.Log
	// Handle gets each admitted connection, which is closed when it returns. If
	// the pairing is revoked or the server stops, ctx ends and conn is closed.
	Handle func(ctx context.Context, conn net.Conn, from Name)

	limits limits // zero for the usual ones
}

// serving is a Server at work.
type serving struct {
	Server
	door     door
	refusals refusals
}

// Serve takes TCP connections until ctx ends. It closes the listener, and returns once all handlers have.
func (s Server) Serve(ctx context.Context, listener net.Listener) {
	(&serving{s, door{limits: cmp.Or(s.limits, usualLimits), inside: map[Name]int{}}, refusals{log: s.Log}}).accept(ctx, listener)
}

func (s *serving) accept(ctx context.Context, listener net.Listener) {
	var visits sync.WaitGroup
	defer visits.Wait()
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for ctx.Err() == nil {
		raw, err := listener.Accept()
		if err != nil {
			_ = retry.Sleep(ctx, 100*time.Millisecond) // out of descriptors, say; the loop looks at ctx
			continue
		}
		remote, _ := netip.ParseAddrPort(raw.RemoteAddr().String()) // always one, with TCP
		v := &visitor{raw: raw, address: remote.Addr().Unmap()}
		if dropped := s.door.arrive(v); dropped != nil {
			dropped.raw.Close()
			s.refusals.add(dropped.address, "too many connections are waiting to be authenticated")
		}
		visits.Go(func() { s.visit(ctx, v) })
	}
}

func (s *serving) visit(ctx context.Context, v *visitor) {
	ctx, end := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { v.raw.Close() })
	defer end()
	defer s.door.settle(v)
	g := &greeting{serving: s, visitor: v}
	if err := g.shakeHands(); err != nil {
		if reason := g.failure(err); reason != "" {
			s.refusals.add(v.address, reason)
		}
		return
	}
	defer g.conn.Close()
	joining := g.conn.ConnectionState().NegotiatedProtocol == toJoin
	pairing, answer, err := g.judge()
	if err != nil {
		answer = verdict{outcome: unableToCheck}
		s.refusals.add(v.address, err.Error())
	} else if answer.outcome == admitted && !joining {
		if answer = s.door.enter(pairing.Name); answer.outcome == admitted {
			defer s.door.leave(pairing.Name)
			s.door.settle(v)
		}
	}
	if reason := answer.reason(); reason != "" {
		s.refusals.add(v.address, reason)
	}
	if answer.write(g.conn) != nil || answer.outcome != admitted || joining || g.conn.SetDeadline(time.Time{}) != nil {
		return
	}
	var watcher sync.WaitGroup
	if pairing.Name != Local {
		watcher.Go(func() {
			if awaitRevocation(ctx, s.Home, pairing) {
				s.Log.Warn(event.Pairing, "Closing a connection from %s, as the pairing %s no longer holds.", v.address, pairing.Name)
				end()
			}
		})
	}
	s.Handle(ctx, g.conn, pairing.Name)
	g.conn.Close()
	end()
	watcher.Wait()
}

// A greeting is the server's side of one handshake.
type greeting struct {
	*serving
	*visitor
	conn *tls.Conn
	// One of these is what the server presented.
	own  *tls.Certificate
	site *site
}

func (g *greeting) shakeHands() error {
	if err := g.raw.SetDeadline(time.Now().Add(g.door.handshake)); err != nil {
		return err
	}
	g.conn = tls.Server(g.raw, &tls.Config{GetConfigForClient: g.configure})
	return g.conn.Handshake()
}

// configure takes any client's certificate, for judge to look at. TLS proves that the client holds its key.
func (g *greeting) configure(hello *tls.ClientHelloInfo) (config *tls.Config, err error) {
	g.greeted.Store(true)
	config = &tls.Config{MinVersion: tls.VersionTLS13, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true}
	if slices.Contains(hello.SupportedProtos, bySite) && hasSite(g.Home) {
		if g.site, err = loadSite(g.Home); err != nil {
			return nil, err
		}
		config.NextProtos, config.Certificates = []string{bySite}, []tls.Certificate{g.site.certificate}
		return config, nil
	}
	if g.own, err = identity(g.Home); err != nil {
		return nil, err
	}
	config.NextProtos, config.Certificates = []string{byKey, toJoin}, []tls.Certificate{*g.own}
	return config, nil
}

// failure says why a handshake failed. It is empty for a monitor's probe, which
// sends nothing, and for a connection that was closed here.
func (g *greeting) failure(err error) string {
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case garbled:
		return "it does not speak TLS, so it is not a Strait Pump"
	case !g.greeted.Load(), errors.Is(err, net.ErrClosed):
		return ""
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Sprintf("its handshake took more than %s", g.door.handshake)
	case isAlert(err):
		return "it does not trust this host, as it is not paired or has another key or authority on record. To pair, run: strait pair invite NAME"
	}
	return "its handshake failed: " + err.Error()
}

// judge says who the client is, and whether it is welcome.
func (g *greeting) judge() (Pairing, verdict, error) {
	state := g.conn.ConnectionState()
	chain := state.PeerCertificates
	key := fingerprint(chain[0])
	var secret [secretLength]byte
	switch state.NegotiatedProtocol {
	case "":
		return Pairing{}, verdict{}, errors.New("it names no protocol, so it is not a Strait Pump")
	case toJoin: // read before any refusal, which closing over unread bytes could wipe out
		if _, err := io.ReadFull(g.conn, secret[:]); err != nil {
			return Pairing{}, verdict{}, errors.New("it sent no code")
		}
	}
	local := state.NegotiatedProtocol == byKey && key == fingerprint(g.own.Leaf)
	if allowed, matched := g.Rules.Judge(g.address); !allowed && (matched || !local) {
		return Pairing{}, verdict{denied, g.address.String()}, nil
	}
	if local {
		return Pairing{Name: Local}, verdict{outcome: admitted}, nil
	}
	if state.NegotiatedProtocol == toJoin {
		v, err := redeem(g.Home, string(secret[:]), key)
		if err == nil && v.outcome == admitted {
			g.Log.Info(event.Pairing, "%s has joined from %s, with the key %s.", v.detail, g.address, key)
		}
		return Pairing{}, v, err
	}
	all, err := load(g.Home)
	pairing, unknown := all.withKey(From, key), verdict{outcome: notPaired}
	if g.site != nil {
		name := subject(chain[0])
		if err := g.site.verify(chain, "", x509.ExtKeyUsageClientAuth); err != nil {
			return Pairing{}, verdict{badCertificate, err.Error()}, nil
		} else if name == "" {
			return Pairing{}, verdict{badCertificate, "it has neither a subject nor a DNS name"}, nil
		}
		pairing, unknown = all.named(name), verdict{subjectNotAllowed, string(name)}
	}
	switch {
	case pairing == nil:
		return Pairing{}, unknown, err
	case pairing.State != Paired:
		return Pairing{}, verdict{revoked, string(pairing.Name)}, nil
	}
	return *pairing, verdict{outcome: admitted}, nil
}
