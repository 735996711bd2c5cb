package ggsci

import (
	"strings"
	"testing"
)

func TestPairingCodesAreNotPublic(t *testing.T) {
	for _, text := range []string{
		"PAIR JOIN db2:7809, CODE strait1-abc-xyzzy",
		"pair join db2:7809 code trait1-abc-xyzzy",
		"PAIR JOIN db2:7809 strait1-abc-xyzzy",
		"PAIR REVOKE STRAIT1-abc-xyzzy",
		"SHELL strait pair join db2:7809 strait1-abc-xyzzy",
		"strait pair join db2:7809 strait1-abc-xyzzy",
	} {
		if c, err := parse(text); strings.Contains(c.public, "xyzzy") || err != nil && strings.Contains(err.Error(), "xyzzy") {
			t.Errorf("%s is shown as %q, with the error %v", text, c.public, err)
		}
	}
}
