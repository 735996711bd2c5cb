package params

import (
	"net/netip"
	"strings"
	"testing"
)

func TestAccessRules(t *testing.T) {
	file := mustLoad(t, "mgr.prm", `PORT 7809
LISTENADDRESS *
ACCESSRULE, PROG *, IPADDR 10.1.*, ALLOW
accessrule prog server ipaddr 10.1.2.0/24 pri 2 deny
ACCESSRULE, PROG COLLECTOR, IPADDR 10.1.2.3, PRI 1, ALLOW
ACCESSRULE, IPADDR FD00::/8, ALLOW
ACCESSRULE, PROG GGSCI, IPADDR *, ALLOW`)
	requireEqual(t, file.Manager.Network.Address().IsUnspecified(), true)
	requireEqual(t, len(file.Warnings), 1)
	for address, want := range map[string]bool{
		"10.1.9.9": true, "::ffff:10.1.9.9": true, "10.1.2.3": true, "fd00::1%eth0": true,
		"10.1.2.4": false, "10.10.0.1": false, "::1": false,
	} {
		if got, _ := file.Manager.Network.Rules.Judge(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s is allowed: %v", address, got)
		}
	}
}

func TestAccessRuleOpensNothing(t *testing.T) {
	file := mustLoad(t, "mgr.prm", "ACCESSRULE, PROG *, IPADDR 10.*, DENY")
	requireEqual(t, file.Manager.Network.Address().IsLoopback(), true)
	requireEqual(t, strings.Contains(file.Warnings[0].Text, "add LISTENADDRESS"), true)
	allowed, _ := file.Manager.Network.Rules.Judge(netip.MustParseAddr("127.0.0.1"))
	requireEqual(t, allowed, true)
}

func TestWrongNetworkParameters(t *testing.T) {
	for text, want := range map[string]string{
		"LISTENADDRESS db2":                           "needs an IP address",
		"ACCESSRULE, PROG *":                          "either ALLOW or DENY",
		"ACCESSRULE, ALLOW, DENY":                     "either ALLOW or DENY",
		"ACCESSRULE, PROG PUMP, DENY":                 "PROG needs",
		"ACCESSRULE, IPADDR db1.example.com, DENY":    "not looked up",
		"ACCESSRULE, IPADDR 10.0.0.0/33, DENY":        "IPADDR needs",
		"ACCESSRULE, IPADDR ::1, IPADDR 10.*, DENY":   "given twice",
		"ACCESSRULE, PRI 0, DENY":                     "from 1 to 99",
		"ACCESSRULE, USER u, PASSWORD hunter2, ALLOW": "USER is refused",
	} {
		if _, err := parse("mgr.prm", text, t.TempDir(), ManagerFile); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
