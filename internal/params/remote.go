package params

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// CustomaryPort is where a Pump looks for a Manager, unless it is told otherwise.
	CustomaryPort = 7809
	// These bound TIMEOUT, in seconds, as the Pump's protocol does.
	shortestSilence, longestSilence = 2, 1800
)

// remoteHost gathers RMTHOST and RMTHOSTOPTIONS, which come in any order.
type remoteHost struct {
	Remote
	host string
	port int
}

var remoteName = regexp.MustCompile(`^\w[\w.-]{0,252}$`)

func readRemoteHost(s *statement) {
	s.once(s.head, "RMTHOST")
	if s.atOption() {
		s.fail(s.peek(), "RMTHOST needs a host first, as in RMTHOST db2, MGRPORT %d", CustomaryPort)
	}
	t := s.value("a host's name or address")
	host := Unquote(t.text)
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if _, err := netip.ParseAddr(host); err != nil && !remoteName.MatchString(host) {
		s.fail(t, "RMTHOST takes a host's name or address alone, and the port after MGRPORT, as in RMTHOST db2, MGRPORT %d", CustomaryPort)
	}
	s.remote.host = host
	s.remoteOptions()
}

func readRemoteOptions(s *statement) {
	if !s.more() {
		s.value("an option")
	}
	s.remoteOptions()
}

func (s *statement) remoteOptions() {
	for name := range s.options {
		switch at := s.previous(); {
		case name == "COMPRESS":
			s.remote.Compress = true
		case name == "TIMEOUT":
			s.remote.Timeout = time.Duration(s.number(shortestSilence, longestSilence)) * time.Second
		case s.remote.port != 0:
			s.fail(at, "only one MGRPORT or PORT may be given")
		default:
			s.remote.port = s.number(1, largestPort)
		}
	}
}

// checkTopic takes a trail that is given as a URL. Its engine reads the rest.
func (s *statement) checkTopic(t token) {
	switch {
	case !s.head.is("RMTTRAIL"):
		s.fail(t, "%s takes a path. A topic is written with RMTTRAIL, and read by a group that is added with ADD REPLICAT name, EXTTRAIL and the URL", strings.ToUpper(s.head.text))
	case strings.Contains(t.text, "@"):
		s.fail(t, "a trail's URL takes no login. Store that with ALTER CREDENTIALSTORE, and name it with the option alias=NAME")
	}
	s.remote.Topic = true
}

// settleRemote checks that a host and a remote trail come together.
func (p *parser) settleRemote() {
	switch at := p.given["RMTTRAIL"]; {
	case !p.has("RMTTRAIL"):
		for _, name := range []string{"RMTHOST", "RMTHOSTOPTIONS"} {
			if p.has(name) {
				p.warnf(p.given[name], "%s does nothing here. It is for a RMTTRAIL, and the file names none.", name)
			}
		}
	case p.file.Process.Task:
		p.errorf(at, "RMTTRAIL is refused in a one-off load. %s", loadThroughPump)
	case p.remote.Topic:
		p.file.Extract.Remote.Topic = true
		for _, name := range []string{"RMTHOST", "RMTHOSTOPTIONS"} {
			if p.has(name) {
				p.warnf(p.given[name], "%s does nothing here. The RMTTRAIL is a topic, whose URL has its hosts and options.", name)
			}
		}
	case !p.has("RMTHOST"):
		p.errorf(at, "RMTTRAIL needs a host. Add a line such as RMTHOST db2, MGRPORT %d", CustomaryPort)
	default:
		p.remote.Address = net.JoinHostPort(p.remote.host, strconv.Itoa(cmp.Or(p.remote.port, CustomaryPort)))
		p.file.Extract.Remote = p.remote.Remote
	}
}
