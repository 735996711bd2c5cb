// Package peer makes connections between homes that are encrypted and
// authenticated both ways, by paired keys or by a site's own certificates. It
// knows nothing of what they carry. docs/reference/pairing.md has the handshake.
package peer

import (
	"context"
	"encoding/binary"
	"io"
	"time"

	"strait/internal/home"
	"strait/internal/retry"
)

// A Name says who a peer is: a pairing's name, or a site certificate's subject.
type Name string

// Local is the home itself, which needs no pairing.
const Local Name = "local"

// HandshakeVersion ends the name of each protocol.
const HandshakeVersion = "1"

// The protocols, as ALPN names them.
const (
	byKey  = "strait/" + HandshakeVersion
	bySite = "strait-site/" + HandshakeVersion
	toJoin = "strait-join/" + HandshakeVersion
)

const handshakeTime = 10 * time.Second

// An outcome is the server's answer to a handshake. The values are sent, so they never change.
type outcome byte

const (
	admitted outcome = iota
	notPaired
	revoked
	denied
	tooMany
	badCode
	expiredCode
	usedCode
	alreadyPaired
	badCertificate
	subjectNotAllowed
	unableToCheck
)

// A verdict is an outcome with its one fact, such as the name that the client goes by.
type verdict struct {
	outcome outcome
	detail  string
}

const longestDetail = 1024

func (v verdict) write(w io.Writer) error {
	detail := v.detail[:min(len(v.detail), longestDetail)]
	_, err := w.Write(append(binary.BigEndian.AppendUint16([]byte{byte(v.outcome)}, uint16(len(detail))), detail...))
	return err
}

func readVerdict(r io.Reader) (verdict, error) {
	var head [3]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return verdict{}, err
	}
	length := binary.BigEndian.Uint16(head[1:])
	if length > longestDetail {
		return verdict{}, errNotStrait
	}
	detail := make([]byte, length)
	_, err := io.ReadFull(r, detail)
	return verdict{outcome(head[0]), string(detail)}, err
}

// awaitRevocation returns true once a pairing no longer holds, or can no longer
// be read, and false if ctx ends first.
func awaitRevocation(ctx context.Context, h home.Home, p Pairing) bool {
	for retry.Sleep(ctx, 500*time.Millisecond) == nil {
		all, _ := load(h)
		if now := all.named(p.Name); now == nil || now.State != Paired || now.Key != p.Key {
			return true
		}
	}
	return false
}
