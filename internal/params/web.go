package params

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Web says where the dashboard is served: by WEB in mgr.prm, or by the flags of "strait sync".
type Web struct {
	// Address is not valid if there is to be no dashboard. Port 0 stands for a free one.
	Address netip.AddrPort
	// Cert and Key are PEM files.
	Cert, Key string
	NoTLS     bool
}

var webOptions = []option{
	{"CERT", works, "file", "Gives a certificate and its chain in PEM, relative to the home. With it, loopback gets TLS too."},
	{"KEY", works, "file", "Gives the certificate's private key in PEM."},
	{"NOTLS", works, "", "Serves plain HTTP beyond loopback, for a proxy that does the TLS."},
}

// ParseWebAddress reads [host:]port. The host is an IP address, localhost, or * for all, and 127.0.0.1 if left out.
func ParseWebAddress(text string) (netip.AddrPort, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, digits, splitErr := net.SplitHostPort(text)
	switch strings.ToLower(host) {
	case "", "localhost":
		host = "127.0.0.1"
	case "*":
		host = "::"
	}
	address, hostErr := netip.ParseAddr(host)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if errors.Join(splitErr, hostErr, portErr) != nil {
		return netip.AddrPort{}, errors.New("needs a port up to 65535, alone or after an IP address of this host or *, as in 7810, 10.0.0.5:7810 or *:7810")
	}
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), nil
}

func readWeb(s *statement) {
	s.once(s.head, "WEB")
	web, t := &s.file.Manager.Web, s.value("a port, such as 7810")
	var err error
	if web.Address, err = ParseWebAddress(Unquote(t.text)); err != nil {
		s.fail(t, "WEB %v", err)
	}
	for name := range s.options {
		file := map[string]*string{"CERT": &web.Cert, "KEY": &web.Key}[name]
		switch {
		case file == nil:
			web.NoTLS = true
		case *file != "":
			s.fail(s.head, "%s is given twice", name)
		case s.atOption():
			s.fail(s.peek(), "WEB needs a file after %s", name)
		default:
			*file = UnquotePath(s.value("a file after " + name).text)
		}
	}
	switch {
	case (web.Cert == "") != (web.Key == ""):
		s.fail(s.head, "WEB needs both CERT and KEY, or neither")
	case web.NoTLS && web.Cert != "":
		s.fail(s.head, "WEB takes either a certificate or NOTLS")
	}
}
