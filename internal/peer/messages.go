package peer

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"

	"strait/internal/event"
)

var errNotStrait = errors.New("not a Strait Manager")

// An unreachable is a failure that other credentials would not cure.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

func howToPair(address, name string) string {
	return fmt.Sprintf(`run "strait pair invite %s" there, and here the "strait pair join %s CODE" that it prints`, name, address)
}

func explainDial(address string, err error) error {
	if lookup, is := errors.AsType[*net.DNSError](err); is {
		return fmt.Errorf("the name %s does not resolve (%s). Check its spelling, and this host's DNS", lookup.Name, lookup.Err)
	}
	failure, is := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("connection refused at %s: Manager is not running there, or listens only on loopback or on another port. "+
			"Give START MANAGER there, with PORT and LISTENADDRESS in its mgr.prm", address)
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return fmt.Errorf("there is no route to %s. Check the address, the network and any firewall", address)
	case is && failure.Timeout():
		return fmt.Errorf("connecting to %s timed out: there is no route, the host is down, or a firewall drops the packets. Check that the port is open to this host", address)
	}
	return fmt.Errorf("cannot connect to %s: %w", address, err)
}

// isAlert reports whether the other end broke off with a TLS alert. The library gives those no type of their own.
func isAlert(err error) bool {
	failure, is := errors.AsType[*net.OpError](err)
	return is && failure.Op == "remote error"
}

func explainHandshake(address string, err error) error {
	const internalError = tls.AlertError(80)
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isAlert(err) && strings.HasSuffix(err.Error(), internalError.Error()):
		return verdict{outcome: unableToCheck}.explain(address)
	case garbled, isAlert(err), errors.Is(err, errNotStrait):
		return fmt.Errorf("what answers at %s is %w, or not of a version that this one can talk to. Compare the port with INFO MANAGER there", address, errNotStrait)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return unreachable{fmt.Errorf("%s took the connection, but did not answer in %s: the link is stalled, or it is not a Strait Manager. "+
			"Compare the port with INFO MANAGER there", address, handshakeTime)}
	}
	return unreachable{fmt.Errorf("%s broke off the handshake (%w): Manager is not running behind a proxy there, it has too many connections, "+
		"or it is not a Strait Manager. See INFO MANAGER and ggserr.log there", address, err)}
}

// shellWord quotes a peer's text for a command that someone may paste.
func shellWord(text string) string {
	if nameShape.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// explain puts a refusal in words for the client.
func (v verdict) explain(address string) error {
	detail := event.OneLine(v.detail)
	name := shellWord(detail)
	switch v.outcome {
	case notPaired:
		return fmt.Errorf("this home is not paired at %s, which does not know its key. To pair, %s", address, howToPair(address, "NAME"))
	case revoked:
		if strings.Contains(detail, "=") {
			return fmt.Errorf("%s has revoked this home's certificate. To undo that, run there: strait pair allow %s", address, name)
		}
		return fmt.Errorf("%s has revoked the pairing %s. To pair again, %s", address, name, howToPair(address, name))
	case denied:
		return fmt.Errorf("this host is denied by ACCESSRULE at %s, which sees it as %s. Change mgr.prm there, and restart that Manager", address, detail)
	case tooMany:
		return fmt.Errorf("%s has too many connections (%s). Stop a Pump that sends there, or send to another home", address, detail)
	case badCode:
		return fmt.Errorf("%s does not know this code: it is mistyped, or a newer one has replaced it. For another, %s", address, howToPair(address, "NAME"))
	case expiredCode:
		return fmt.Errorf("the code has expired. For another, %s", howToPair(address, name))
	case usedCode:
		return fmt.Errorf(`the code has been used by another home. If that was not meant, run "strait pair revoke %s" at %s. For another code, %s`, name, address, howToPair(address, "NAME"))
	case alreadyPaired:
		return fmt.Errorf(`%s knows this home already, as %s. To pair anew, run "strait pair revoke %[2]s" there, and join again`, address, name)
	case badCertificate:
		return fmt.Errorf("%s does not accept this home's certificate: %s. Check %s here, and %s there", address, detail, siteCertificate, siteAuthorities)
	case subjectNotAllowed:
		return fmt.Errorf("this home is not paired at %s, though its certificate is valid. Run there: strait pair allow %s", address, name)
	case unableToCheck:
		return fmt.Errorf("the Manager at %s cannot read its keys or pairings. See ggserr.log there", address)
	}
	return fmt.Errorf("%s refuses this home, for a reason that this version does not know (%d). See ggserr.log there", address, v.outcome)
}

// reason puts a refusal in words for the server's log.
func (v verdict) reason() string {
	return map[outcome]string{
		notPaired:         "it is not paired. To let it send here, run: strait pair invite NAME",
		revoked:           "the pairing " + v.detail + " is revoked",
		denied:            "it is denied by ACCESSRULE",
		tooMany:           "there are too many connections (" + v.detail + ")",
		badCode:           "its code is not known",
		expiredCode:       "the code for " + v.detail + " has expired",
		usedCode:          "the code for " + v.detail + " has been used by another home",
		alreadyPaired:     "it is paired already, as " + v.detail,
		badCertificate:    "its certificate is not accepted: " + v.detail,
		subjectNotAllowed: "its certificate is valid, but not allowed. To let it send here, run: strait pair allow " + shellWord(v.detail),
	}[v.outcome]
}
