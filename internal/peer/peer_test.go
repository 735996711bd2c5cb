package peer

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"strait/internal/event"
	"strait/internal/params"
)

func TestPairingIsDirectional(t *testing.T) {
	target := serve(t, Server{})
	connect(t, target.home, target.address, Local)
	source := serve(t, Server{Home: target.pair(t, "East")})
	connect(t, source.home, target.address, "east")
	wantRefusal(t, target.home, source.address, "not paired with", "strait pair invite NAME", "strait pair join "+source.address)
	source.awaitLog(t, "not paired")

	check(t, document(target.home).Remove())
	wantRefusal(t, source.home, target.address, "not paired at", "strait pair invite NAME")
}

func TestTrustIsInTheKey(t *testing.T) {
	first, second := serve(t, Server{}), serve(t, Server{})
	source := host{home: first.pair(t, "one")}
	connect(t, source.home, serve(t, Server{Home: first.home}).address, "one")

	first.stop()
	wantRefusal(t, source.home, first.address, "Manager is not running there", "LISTENADDRESS")
	listener, err := net.Listen("tcp", first.address)
	check(t, err)
	serveOn(t, Server{Home: second.home}, listener)
	wantRefusal(t, source.home, first.address, "has changed")

	_, err = Join(t.Context(), source.home, second.address, second.invite(t, "two"))
	check(t, err)
	connect(t, source.home, first.address, "two")
	source.awaitLog(t, "now leads to the host that was joined as "+second.address)
}

func TestCodes(t *testing.T) {
	target, source := serve(t, Server{}), newHome(t)
	join := func(code string) error {
		_, err := Join(t.Context(), source, target.address, code)
		return err
	}
	expired, err := Invite(target.home, "late", time.Nanosecond)
	check(t, err)
	wantError(t, join(expired), "expired", "strait pair invite late")
	if all, _ := List(target.home); all[0].State != Expired || all[0].CodeHash != nil {
		t.Errorf("listed as %+v", all)
	}
	withdrawn := target.invite(t, "gone")
	check(t, Revoke(target.home, "gone"))
	wantError(t, join(withdrawn), "revoked")
	wantError(t, join(serve(t, Server{}).invite(t, "other")), "did not issue this code")

	replaced, code := target.invite(t, "east"), target.invite(t, "east")
	wantError(t, join(replaced), "does not know this code")
	wantError(t, join(code[:len(code)-1]), "not a whole code")
	_, err = Join(t.Context(), target.home, target.address, code)
	wantError(t, err, "no pairing with itself")
	check(t, join("\ufeff"+strings.ToUpper(code)+"\r\n"))
	check(t, join(code)) // as after a lost answer
	_, err = Join(t.Context(), newHome(t), target.address, code)
	wantError(t, err, "used by another home")
	wantError(t, join(target.invite(t, "twin")), "knows this home already, as east")
	for _, name := range []Name{"east", "LOCAL", "", "a b", "CN=x"} {
		if _, err := Invite(target.home, name, time.Hour); err == nil {
			t.Errorf("%q was invited", name)
		}
	}
	connect(t, source, target.address, "east")

	for _, h := range []string{string(source), string(target.home)} {
		files, _ := filepath.Glob(h + "/dircrd/*")
		for _, file := range append(files, h+"/ggserr.log") {
			if text, err := os.ReadFile(file); err != nil || strings.Contains(string(text), code[len(code)-secretLength:]) {
				t.Errorf("%s holds the code (%v)", file, err)
			}
		}
	}
}

func TestRevocation(t *testing.T) {
	target := serve(t, Server{})
	east, west, north := target.pair(t, "east"), target.pair(t, "west"), target.pair(t, "north")
	fromEast, fromWest := connect(t, east, target.address, "east"), connect(t, west, target.address, "west")
	fromNorth := connect(t, north, target.address, "north")
	check(t, Revoke(target.home, "EAST"))
	check(t, Revoke(west, Name(target.address)))
	wantError(t, Revoke(west, "nobody"), "no pairing of that name")
	awaitClosing(t, fromEast)
	awaitClosing(t, fromWest)
	wantRefusal(t, east, target.address, "has revoked the pairing east", "strait pair invite east")
	wantRefusal(t, west, target.address, "revoked in this home")
	if strings.Contains(target.log(), "north no longer holds") {
		t.Error("another pairing's connection was closed")
	}

	_, err := Join(t.Context(), east, target.address, target.invite(t, "east"))
	check(t, err)
	connect(t, east, target.address, "east")
	target.stop()
	awaitClosing(t, fromNorth)
}

func TestAccessRules(t *testing.T) {
	open := serve(t, Server{})
	source := open.pair(t, "east")
	elsewhere := serve(t, Server{Home: open.home, Rules: params.AccessRules{{Wildcard: "10.*", Allow: true}}})
	wantRefusal(t, source, elsewhere.address, "denied by ACCESSRULE", "127.0.0.1")
	_, err := Join(t.Context(), newHome(t), elsewhere.address, open.invite(t, "west"))
	wantError(t, err, "denied by ACCESSRULE")
	connect(t, open.home, elsewhere.address, Local)
	shut := serve(t, Server{Home: open.home, Rules: params.AccessRules{{Wildcard: "*"}}})
	wantRefusal(t, open.home, shut.address, "denied by ACCESSRULE")
}

func TestDamagedFilesAdmitNobody(t *testing.T) {
	target := serve(t, Server{})
	source := target.pair(t, "east")
	for _, file := range []string{"dircrd/pairings", "dircrd/hostkey.sealed"} {
		good, err := os.ReadFile(target.home.Path(file))
		check(t, err)
		check(t, os.WriteFile(target.home.Path(file), good[:20], 0o600))
		wantRefusal(t, source, target.address, "cannot read its keys or pairings")
		target.awaitLog(t, file+" is damaged")
		check(t, os.WriteFile(target.home.Path(file), good, 0o600))
	}
	connect(t, source, target.address, "east")
}

func TestAdmittedConnectionsAreLimited(t *testing.T) {
	few := usualLimits
	few.admittedPerPeer, few.admitted = 2, 3
	target := serve(t, Server{limits: few})
	east, west := target.pair(t, "east"), target.pair(t, "west")
	first := connect(t, east, target.address, "east")
	connect(t, east, target.address, "east")
	wantRefusal(t, east, target.address, "too many connections (2 from east)")
	connect(t, west, target.address, "west")
	wantRefusal(t, west, target.address, "too many connections (3 in all)")
	first.Close()
	eventually(t, "the freed place", func() bool {
		conn, err := Dial(t.Context(), west, target.address)
		return err == nil && conn.Close() == nil
	})
}

func bare(t *testing.T, address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestSilentConnectionsShutNobodyOut(t *testing.T) {
	few := usualLimits
	few.strangersPerAddress, few.handshake = 4, time.Hour
	target := serve(t, Server{limits: few})
	source := target.pair(t, "east")
	oldest := bare(t, target.address)
	for range 10 {
		bare(t, target.address)
	}
	awaitClosing(t, oldest)
	connect(t, source, target.address, "east")
}

func TestTheBusiestAddressMakesRoom(t *testing.T) {
	d := door{limits: limits{strangers: 3, strangersPerAddress: 3}}
	at := func(address string) *visitor { return &visitor{address: netip.MustParseAddr(address)} }
	greeted, silent := at("10.0.0.2"), at("10.0.0.2")
	greeted.greeted.Store(true)
	for _, v := range []*visitor{at("10.0.0.1"), greeted, silent} {
		d.arrive(v)
	}
	if d.arrive(at("10.0.0.3")) != silent {
		t.Error("another than the busiest address's silent connection was dropped")
	}
}

func TestProbesTimeOutUnlogged(t *testing.T) {
	hasty := usualLimits
	hasty.handshake = 20 * time.Millisecond
	target := serve(t, Server{limits: hasty})
	bare(t, target.address).Close()
	awaitClosing(t, bare(t, target.address))
	if target.stop(); target.log() != "" {
		t.Errorf("logged: %s", target.log())
	}
}

func TestOtherClientsAreRefused(t *testing.T) {
	target := serve(t, Server{})
	conn := bare(t, target.address)
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	target.awaitLog(t, "does not speak TLS")

	own, err := identity(target.home)
	check(t, err)
	for logged, config := range map[string]*tls.Config{
		"unsupported versions":              {NextProtos: []string{byKey}, Certificates: []tls.Certificate{*own}, MaxVersion: tls.VersionTLS12},
		"unsupported application protocols": {NextProtos: []string{"strait/2"}, Certificates: []tls.Certificate{*own}},
		"names no protocol":                 {Certificates: []tls.Certificate{*own}},
		"didn't provide a certificate":      {NextProtos: []string{byKey}},
	} {
		config.InsecureSkipVerify = true
		if v, err := readVerdict(tls.Client(bare(t, target.address), config)); err == nil && v.outcome == admitted {
			t.Errorf("admitted, instead of %q", logged)
		}
		target.awaitLog(t, logged)
	}
	connect(t, target.home, target.address, Local)
}

func TestRefusalsAreLoggedSparingly(t *testing.T) {
	lines := 0
	r := refusals{log: event.Log{Echo: func(event.Event) { lines++ }}}
	for _, step := range []struct{ reasons, want int }{{1, 1}, {100, refusalsPerMinute}} {
		for i := range 100 {
			r.add(netip.IPv6Loopback(), fmt.Sprint(i%step.reasons))
		}
		if lines != step.want {
			t.Errorf("%d reasons gave %d lines", step.reasons, lines)
		}
	}
}

func TestOtherServersAreNamed(t *testing.T) {
	source := newHome(t)
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		web := start(http.NotFoundHandler())
		wantRefusal(t, source, web.Listener.Addr().String(), "not a Strait Manager")
		web.Close()
	}
}

// These failures cannot be had on loopback.
func TestNetworkFailuresAreNamed(t *testing.T) {
	for want, cause := range map[string]error{
		"db2 does not resolve": &net.DNSError{Name: "db2", Err: "no such host"},
		"there is no route to": os.NewSyscallError("connect", syscall.EHOSTUNREACH),
		"timed out":            os.ErrDeadlineExceeded,
	} {
		wantError(t, explainDial("db2:7809", &net.OpError{Op: "dial", Err: cause}), want)
	}
	wantError(t, explainHandshake("db2:7809", os.ErrDeadlineExceeded), "did not answer")
	wantError(t, explainHandshake("db2:7809", io.EOF), "Manager is not running behind a proxy")
}
