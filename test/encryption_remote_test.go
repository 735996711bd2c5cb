package test

import (
	"os"
	"strings"
	"testing"
)

// Encryption is switched on under a running Pump, and then a second Extract sends its own trail. Each home has its own key.
func TestEncryptionReachesRemoteTrails(t *testing.T) {
	pumpScenario(t)
	sender, receiver := newRoute(t)
	requireHidden := func(h *host, trail string) {
		t.Helper()
		files := h.trailFiles(trail)
		data, err := os.ReadFile(files[len(files)-1])
		if must(t, err); !strings.Contains(string(data), "AES-256-GCM") || strings.Contains(string(data), "31415926") {
			t.Errorf("%s is not encrypted", files[len(files)-1])
		}
	}
	sender.writeExtract("ENCRYPTTRAIL", allTables)
	sender.run("ADD MASTERKEY", "STOP cap1", "START cap1")
	sender.insert(31415926)
	sender.awaitTrouble("PMP1", "ADD MASTERKEY DEFAULT")
	receiver.run("ADD MASTERKEY")
	sender.requireRows("a", "31415926")
	requireHidden(receiver, remoteTrail)

	sender.write("dirprm/cap2.prm", "EXTRACT cap2", "USERIDALIAS src", rmthost(receiver.address), "ENCRYPTTRAIL", "RMTTRAIL ./dirdat/zz", "INITIALLOAD", allTables)
	sender.run("ADD EXTRACT cap2, TRANLOG, BEGIN NOW", "ADD RMTTRAIL ./dirdat/zz, EXTRACT cap2", "START cap2")
	eventually(t, "the row has arrived", func() bool {
		return strings.Contains(receiver.strait("logdump", "dirdat/zz000000000").Stdout, "31415926")
	})
	requireHidden(sender, "dirdat/CAP2.staged/aa")
	requireHidden(receiver, "dirdat/zz")
	sender.requireFailure(sender.strait("logdump", receiver.path("dirdat/zz000000000")), "key of that name is another")
}
