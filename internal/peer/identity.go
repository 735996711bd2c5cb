package peer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base32"
	"fmt"
	"os"
	"strings"
	"time"

	"strait/internal/home"
)

// A Fingerprint stands for a public key.
type Fingerprint string

func fingerprint(certificate *x509.Certificate) Fingerprint {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return Fingerprint(strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20])))
}

// identity returns the home's key, which is made on first use. The certificate
// around it is only what TLS needs to carry a key: nobody reads its other fields.
func identity(h home.Home) (*tls.Certificate, error) {
	file := home.SealedAt[[]byte](h, "hostkey")
	seed, err := file.Load()
	if home.Missing(err) {
		err = file.Update(func(stored *[]byte) error {
			if *stored == nil {
				*stored = make([]byte, ed25519.SeedSize)
				_, _ = rand.Read(*stored) // never fails
			}
			seed = *stored
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("read this home's host key: %w", err)
	}
	if len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("%s holds no host key; restore it from a copy", h.Path("dircrd/hostkey.sealed"))
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "strait"}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// The files of a site's own certificates.
const (
	siteCertificate = "dircrd/tls.crt"
	siteKey         = "dircrd/tls.key"
	siteAuthorities = "dircrd/ca.crt"
)

// A site is a home's certificate and the authorities that it trusts.
type site struct {
	certificate tls.Certificate
	authorities *x509.CertPool
}

func hasSite(h home.Home) bool {
	_, err := os.Lstat(h.Path(siteCertificate))
	return !home.Missing(err)
}

func loadSite(h home.Home) (*site, error) {
	certificate, err := tls.LoadX509KeyPair(h.Path(siteCertificate), h.Path(siteKey))
	if err != nil {
		return nil, fmt.Errorf("%s and %s must be a certificate and its key, in PEM: %w", h.Path(siteCertificate), siteKey, err)
	}
	text, err := os.ReadFile(h.Path(siteAuthorities))
	if err != nil {
		return nil, fmt.Errorf("%s needs its authority's certificate beside it: %w", siteCertificate, err)
	}
	s := &site{certificate, x509.NewCertPool()}
	if !s.authorities.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(text), "\ufeff"))) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", h.Path(siteAuthorities))
	}
	return s, nil
}

// verify checks a peer's chain, and its host name unless that is empty.
func (s *site) verify(chain []*x509.Certificate, host string, usage x509.ExtKeyUsage) error {
	between := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		between.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{DNSName: host, Roots: s.authorities, Intermediates: between, KeyUsages: []x509.ExtKeyUsage{usage}})
	return err
}

// subject names a certificate's holder. It has an =, which no other Name has, or is empty.
func subject(certificate *x509.Certificate) Name {
	name := certificate.Subject.String()
	if name == "" && len(certificate.DNSNames) > 0 {
		name = "DNS=" + certificate.DNSNames[0]
	}
	return Name(name)
}
