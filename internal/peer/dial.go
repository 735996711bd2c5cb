package peer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/retry"
)

// Dial connects to the Manager at host:port, and returns once that has admitted
// this home. ctx covers only the connecting. The connection closes by itself if
// its pairing is revoked here. Every error is transient, and says what to do.
func Dial(ctx context.Context, h home.Home, address string) (net.Conn, error) {
	conn, err := dial(ctx, h, address)
	if err != nil {
		return nil, retry.Transient(err)
	}
	return conn, nil
}

func dial(ctx context.Context, h home.Home, address string) (net.Conn, error) {
	all, err := load(h)
	if err != nil {
		return nil, err
	}
	if joined := all.named(Name(address)); joined != nil && joined.State == Paired || !hasSite(h) {
		return dialByKey(ctx, h, all, address)
	}
	conn, err := dialBySite(ctx, h, address)
	if err == nil || errors.As(err, new(unreachable)) {
		return conn, err
	}
	// The address may be this home's, or another one of a host that it has joined.
	if conn, keyErr := dialByKey(ctx, h, all, address); keyErr == nil || errors.Is(err, errNotStrait) {
		return conn, keyErr
	}
	return nil, err
}

func dialByKey(ctx context.Context, h home.Home, all Pairings, address string) (net.Conn, error) {
	own, err := identity(h)
	if err != nil {
		return nil, err
	}
	var found *Pairing
	expected := all.named(Name(address))
	conn, _, err := call{address: address, protocol: byKey, certificate: own, trust: func(chain []*x509.Certificate) error {
		key := fingerprint(chain[0])
		switch found = all.withKey(To, key); {
		case key == fingerprint(own.Leaf), found != nil && found.State == Paired:
			return nil
		case found != nil:
			return fmt.Errorf("the pairing with %s was revoked in this home. To pair again, run there: strait pair revoke NAME. Then %s", found.Name, howToPair(address, "NAME"))
		case expected != nil && expected.State == Paired:
			return fmt.Errorf("the key of %s has changed from %s to %s, so another host may be answering there. If its home was made anew, %s",
				address, expected.Key, key, howToPair(address, "NAME"))
		}
		return fmt.Errorf("this home is not paired with %s. To let it send there, %s", address, howToPair(address, "NAME"))
	}}.place(ctx)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return conn, nil
	}
	if expected != nil && expected != found && expected.State == Paired {
		auditLog(h).Warn(event.Pairing, "%s now leads to the host that was joined as %s. Check RMTHOST, and what the name resolves to.", address, found.Name)
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		if awaitRevocation(watching, h, *found) {
			conn.NetConn().Close()
		}
	}()
	return watchedConn{conn, stop}, nil
}

// A watchedConn has a goroutine that looks out for its revocation.
type watchedConn struct {
	net.Conn
	stopWatching func()
}

func (c watchedConn) Close() error {
	c.stopWatching()
	return c.Conn.Close()
}

func dialBySite(ctx context.Context, h home.Home, address string) (net.Conn, error) {
	s, err := loadSite(h)
	if err != nil {
		return nil, err
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return nil, fmt.Errorf("%q is not a host and a port", address)
	}
	conn, _, err := call{address: address, protocol: bySite, certificate: &s.certificate, trust: func(chain []*x509.Certificate) error {
		if err := s.verify(chain, host, x509.ExtKeyUsageServerAuth); err != nil {
			return fmt.Errorf("the certificate of %s is not accepted: %w. Check %s there, and RMTHOST and %s here", address, err, siteCertificate, siteAuthorities)
		}
		return nil
	}}.place(ctx)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// A call is one attempt to be admitted.
type call struct {
	address, protocol string
	certificate       *tls.Certificate
	// trust judges the server's chain, before anything of ours is sent.
	trust  func([]*x509.Certificate) error
	secret string // only to join
}

// place returns the connection, and the name that the server admitted it under.
func (c call) place(ctx context.Context) (*tls.Conn, Name, error) {
	raw, err := (&net.Dialer{Timeout: handshakeTime}).DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, "", unreachable{explainDial(c.address, err)}
	}
	var distrust error
	host, _, _ := net.SplitHostPort(c.address) // it has just been dialed
	conn := tls.Client(raw, &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{c.protocol}, ServerName: host,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.certificate, nil },
		// VerifyConnection takes the place of the usual check. TLS still proves that the server holds the key.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.NegotiatedProtocol != c.protocol {
				return errNotStrait
			}
			distrust = c.trust(state.PeerCertificates)
			return distrust
		},
	})
	keep := context.AfterFunc(ctx, func() { raw.Close() })
	v, err := c.converse(conn)
	switch {
	case !keep():
		err = unreachable{fmt.Errorf("connect to %s: %w", c.address, ctx.Err())}
	case distrust != nil:
		err = distrust
	case err != nil:
		err = explainHandshake(c.address, err)
	case v.outcome != admitted:
		err = v.explain(c.address)
	default:
		return conn, Name(event.OneLine(v.detail)), nil
	}
	raw.Close()
	return nil, "", err
}

func (c call) converse(conn *tls.Conn) (verdict, error) {
	if err := conn.SetDeadline(time.Now().Add(handshakeTime)); err != nil {
		return verdict{}, err
	}
	if _, err := io.WriteString(conn, c.secret); err != nil { // shakes hands first, even with nothing to write
		return verdict{}, err
	}
	v, err := readVerdict(conn)
	if err != nil {
		return v, err
	}
	return v, conn.SetDeadline(time.Time{})
}
