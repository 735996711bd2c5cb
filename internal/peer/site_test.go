package peer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"

	"strait/internal/home"
)

type authority struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
}

// sign certifies a new key. The zero authority lets it sign for itself.
func (a authority) sign(t *testing.T, template *x509.Certificate) authority {
	public, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	if a.key == nil {
		a = authority{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, public, a.key)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	return authority{certificate, key}
}

func newAuthority(t *testing.T) authority {
	return authority{}.sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour)})
}

func writePEM(t *testing.T, path, kind string, der []byte) {
	check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

func (a authority) equip(t *testing.T, h home.Home, name, address string, validity time.Duration) home.Home {
	leaf := a.sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.ParseIP(address)}, NotAfter: time.Now().Add(validity)})
	key, err := x509.MarshalPKCS8PrivateKey(leaf.key)
	check(t, err)
	writePEM(t, h.Path(siteKey), "PRIVATE KEY", key)
	writePEM(t, h.Path(siteCertificate), "CERTIFICATE", leaf.certificate.Raw)
	writePEM(t, h.Path(siteAuthorities), "CERTIFICATE", a.certificate.Raw)
	return h
}

func TestSiteCertificates(t *testing.T) {
	ca, target := newAuthority(t), serve(t, Server{})
	source := ca.equip(t, newHome(t), "east", "10.0.0.1", time.Hour)
	wantRefusal(t, source, target.address, "not paired")
	wantError(t, Allow(target.home, "CN=east"), "tls.crt")

	ca.equip(t, target.home, "target", "127.0.0.1", time.Hour)
	wantRefusal(t, source, target.address, "strait pair allow 'CN=east'")
	check(t, Allow(target.home, "CN=east"))
	conn := connect(t, source, target.address, "CN=east")
	connect(t, target.home, target.address, Local)
	connect(t, target.pair(t, "west"), target.address, "west")

	wantRefusal(t, ca.equip(t, newHome(t), "east", "10.0.0.1", -time.Hour), target.address, "does not accept", "expired")
	foreign := newAuthority(t).equip(t, newHome(t), "east", "10.0.0.1", time.Hour)
	wantRefusal(t, foreign, target.address, "is not accepted", "unknown authority")
	writePEM(t, foreign.Path(siteAuthorities), "CERTIFICATE", ca.certificate.Raw)
	wantRefusal(t, foreign, target.address, "does not accept", "unknown authority")

	check(t, Revoke(target.home, "CN=east"))
	awaitClosing(t, conn)
	wantRefusal(t, source, target.address, "has revoked this home's certificate")

	ca.equip(t, target.home, "target", "10.0.0.2", time.Hour)
	wantRefusal(t, source, target.address, "is not accepted", "not 127.0.0.1")
}
