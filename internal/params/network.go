package params

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Network is what mgr.prm says of who can reach Manager's port.
type Network struct {
	// Listen is LISTENADDRESS; zero if not given. IPv6's unspecified address stands for *.
	Listen netip.Addr
	Rules  AccessRules
}

// Address returns where Manager listens.
func (n Network) Address() netip.Addr {
	return cmp.Or(n.Listen, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}

// An AccessRule is an ACCESSRULE that concerns the Collector.
type AccessRule struct {
	// Range holds the addresses, unless Wildcard is set.
	Range    netip.Prefix
	Wildcard string
	Priority int
	Allow    bool
}

// AccessRules are in the order in which they are tried.
type AccessRules []AccessRule

// Judge applies the first rule that matches an address. Without a match, the
// address is allowed unless there are rules that list the allowed ones.
func (rules AccessRules) Judge(address netip.Addr) (allowed, matched bool) {
	address = address.Unmap().WithZone("")
	for _, rule := range rules {
		if like, _ := path.Match(rule.Wildcard, address.String()); like || rule.Range.Contains(address) {
			return rule.Allow, true
		}
	}
	return !slices.ContainsFunc(rules, func(r AccessRule) bool { return r.Allow }), false
}

func readListenAddress(s *statement) {
	s.once(s.head, "LISTENADDRESS")
	t := s.value("an IP address of this host, or * for all")
	address, err := netip.ParseAddr(strings.Trim(Unquote(t.text), "[]"))
	if Unquote(t.text) == "*" {
		address = netip.IPv6Unspecified()
	} else if err != nil {
		s.fail(t, "LISTENADDRESS needs an IP address of this host, such as 10.0.0.5, or * for all")
	}
	s.file.Manager.Network.Listen = address.Unmap()
}

const lowestPriority = 99

func readAccessRule(s *statement) {
	rule := AccessRule{Wildcard: "*", Priority: lowestPriority + 1}
	collector, given := true, map[string]bool{}
	for name := range s.options {
		if given[name] {
			s.fail(s.head, "%s is given twice. Write an ACCESSRULE for each", name)
		}
		switch given[name] = true; name {
		case "PROG":
			collector = s.accept("*", "SERVER", "COLLECTOR", "MGR", "MANAGER")
			if !collector && !s.accept("GGSCI", "GUI", "REPLICAT", "EXTRACT") {
				s.fail(s.peek(), "PROG needs *, COLLECTOR, SERVER, MANAGER, MGR, GGSCI, GUI, EXTRACT or REPLICAT")
			}
		case "IPADDR":
			rule.Range, rule.Wildcard = s.addresses()
		case "PRI":
			rule.Priority = s.number(1, lowestPriority)
		}
	}
	if rule.Allow = given["ALLOW"]; rule.Allow == given["DENY"] {
		s.fail(s.head, "ACCESSRULE needs either ALLOW or DENY")
	}
	if !collector {
		s.warnf(s.head, "This ACCESSRULE does nothing. Manager's port serves only the Collector, so write PROG COLLECTOR or PROG *.")
		return
	}
	network := &s.file.Manager.Network
	network.Rules = append(network.Rules, rule)
	slices.SortStableFunc(network.Rules, func(a, b AccessRule) int { return a.Priority - b.Priority })
}

var addressWildcard = regexp.MustCompile(`^(?:[0-9*]{1,3}(?:\.[0-9*]{1,3}){0,3}|[0-9a-f*]{0,4}(?::[0-9a-f*]{0,4}){1,7})$`)

// addresses reads an address, a range in CIDR notation, or a wildcard.
func (s *statement) addresses() (netip.Prefix, string) {
	t := s.value("an address after IPADDR")
	text := strings.ToLower(Unquote(t.text))
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), ""
	}
	if prefix, err := netip.ParsePrefix(text); err == nil && !prefix.Addr().Is4In6() {
		return prefix, ""
	}
	if !strings.Contains(text, "*") || !addressWildcard.MatchString(text) {
		s.fail(t, "IPADDR needs an address such as 10.1.2.3, 10.1.*, 10.1.0.0/16 or *. Host names are not looked up")
	}
	return netip.Prefix{}, text
}

// checkNetwork warns of a port that other hosts are evidently meant to reach, and cannot.
func (p *parser) checkNetwork() {
	if p.has("ACCESSRULE") && !p.has("LISTENADDRESS") {
		p.warnf(p.given["ACCESSRULE"], "ACCESSRULE has no effect on other hosts, as Manager listens only on 127.0.0.1. To let them connect, add LISTENADDRESS *.")
	}
	if p.has("LISTENADDRESS") && !p.has("PORT") {
		p.warnf(p.given["LISTENADDRESS"], "Without PORT, Manager takes another port at each start, and Pumps will not find it. Add PORT 7809.")
	}
}
