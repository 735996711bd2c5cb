package peer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"strait/internal/event"
	"strait/internal/home"
)

// How long a code works.
const (
	UsualValidity   = time.Hour
	LongestValidity = 7 * 24 * time.Hour
)

// CodePrefix begins every code. The inviter's fingerprint and the secret follow.
const CodePrefix = "strait1-"

const secretLength = 26

var (
	codeShape = regexp.MustCompile(`^` + CodePrefix + `([a-z2-7]{32})-([a-z2-7]{26})$`)
	nameShape = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)
	hostShape = regexp.MustCompile(`^[\w.:%-]{1,253}$`)
)

func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Invite returns a code with which one host can join, and from then on send to this
// home under the name. It replaces an earlier code for that name.
func Invite(h home.Home, name Name, validity time.Duration) (code string, err error) {
	if name = Name(strings.ToLower(string(name))); !nameShape.MatchString(string(name)) || name == Local {
		return "", fmt.Errorf("a pairing's name is up to 63 letters, digits, dots, dashes and underscores, and is not %q", Local)
	}
	if validity <= 0 || validity > LongestValidity {
		return "", errors.New("a code's validity must be above zero, and at most 7 days")
	}
	if err := h.Create(); err != nil {
		return "", err
	}
	own, err := identity(h)
	if err != nil {
		return "", err
	}
	secret := strings.ToLower(rand.Text()[:secretLength])
	err = update(h, func(all *Pairings) error {
		if old := all.named(name); old != nil && old.State == Paired {
			return fmt.Errorf("%s is paired already. To pair it anew, first run: strait pair revoke %[1]s", name)
		}
		all.put(Pairing{Name: name, Direction: From, Expires: time.Now().Add(validity), CodeHash: hashOf(secret)}, Invited)
		return nil
	})
	if err != nil {
		return "", err
	}
	auditLog(h).Info(event.Pairing, "%s is invited to pair, for %s.", name, validity)
	return CodePrefix + string(fingerprint(own.Leaf)) + "-" + secret, nil
}

// redeem pairs a key with the invitation that the secret belongs to. The same
// key may redeem it again, since its first verdict may have been lost.
func redeem(h home.Home, secret string, key Fingerprint) (verdict, error) {
	hash := hashOf(secret)
	judge := func(all Pairings) (invitation *Pairing, v verdict) {
		p := all.find(func(p Pairing) bool { return subtle.ConstantTimeCompare(p.CodeHash, hash) == 1 })
		switch known := all.withKey(From, key); {
		case p == nil:
			return nil, verdict{outcome: badCode}
		case p.State == Revoked:
			return nil, verdict{revoked, string(p.Name)}
		case p.State == Paired && p.Key != key:
			return nil, verdict{usedCode, string(p.Name)}
		case p.State == Paired:
			return nil, verdict{admitted, string(p.Name)}
		case time.Now().After(p.Expires):
			return nil, verdict{expiredCode, string(p.Name)}
		case known != nil && known.State == Paired:
			return nil, verdict{alreadyPaired, string(known.Name)}
		}
		return p, verdict{admitted, string(p.Name)}
	}
	// Only a good code gets as far as the lock, so that strangers cannot delay a revocation.
	all, err := load(h)
	invitation, v := judge(all)
	if invitation == nil {
		return v, err
	}
	err = update(h, func(all *Pairings) error {
		if invitation, v = judge(*all); invitation != nil {
			invitation.Key = key
			all.put(*invitation, Paired)
		}
		return nil
	})
	return v, err
}

// Join redeems a code at the Manager that issued it, so that this home may send
// there. It returns the name that this home has there. No error quotes the code.
func Join(ctx context.Context, h home.Home, address, code string) (Name, error) {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || !hostShape.MatchString(host) {
		return "", errors.New("the address must be a host and Manager's port, such as db2.example.com:7809")
	}
	parts := codeShape.FindStringSubmatch(strings.ToLower(strings.Trim(code, " \t\r\n\ufeff")))
	if parts == nil {
		return "", fmt.Errorf("that is not a whole code. Copy the word that begins with %q from what strait pair invite printed", CodePrefix)
	}
	if err := h.Create(); err != nil {
		return "", err
	}
	own, err := identity(h)
	if err != nil {
		return "", err
	}
	key := Fingerprint(parts[1])
	if key == fingerprint(own.Leaf) {
		return "", errors.New("this home issued that code, and needs no pairing with itself. Run the command in the home that is to send")
	}
	conn, name, err := call{address: address, protocol: toJoin, certificate: own, secret: parts[2], trust: func(chain []*x509.Certificate) error {
		if fingerprint(chain[0]) != key {
			return fmt.Errorf("the Manager at %s did not issue this code, so it was not sent. Check the address, and that the code was copied exactly", address)
		}
		return nil
	}}.place(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	err = update(h, func(all *Pairings) error {
		all.put(Pairing{Name: Name(address), Direction: To, Key: key}, Paired)
		return nil
	})
	if err != nil {
		return "", err
	}
	auditLog(h).Info(event.Pairing, "Joined %s, whose key is %s, as %s.", address, key, name)
	return name, nil
}
