package test

import (
	"path/filepath"
	"strings"
	"testing"
)

// An Extract encrypts, a Pump's copy takes after it, and the Replicat reads that across a renewal of the key.
func TestEncryptedTrailsReplicate(t *testing.T) {
	if testing.Short() {
		t.Skip("it does not depend on the server's version")
	}
	t.Parallel()
	c := newSite(t)
	c.execBoth(`CREATE TABLE patients (id int PRIMARY KEY, diagnosis text)`)
	c.writeExtract("ENCRYPTTRAIL AES256 KEYNAME clinic", "TABLE public.*;")
	c.write("dirprm/pmp1.prm", "EXTRACT pmp1", "EXTTRAIL ./dirdat/bb", "TABLE public.*;")
	c.writeReplicat("DECRYPTTRAIL REQUIRED")
	c.run(addExtract, addTrail, "ADD EXTRACT pmp1, EXTTRAILSOURCE ./dirdat/aa", "ADD EXTTRAIL ./dirdat/bb, EXTRACT pmp1", "ADD REPLICAT app1, EXTTRAIL ./dirdat/bb")
	c.requireFailure(c.pipe("START cap1"), "ADD MASTERKEY CLINIC")

	c.run("ADD MASTERKEY clinic", "START ER *")
	c.wait()
	c.source.Exec(`INSERT INTO patients VALUES (1, 'hypochondria')`)
	c.run("RENEW MASTERKEY clinic", "SEND EXTRACT cap1, ROLLOVER")
	c.source.Exec(`INSERT INTO patients VALUES (2, 'hypochondria')`)
	c.wait()
	c.requireEqual()

	files, err := filepath.Glob(c.path("dirdat/??0*"))
	if must(t, err); len(files) != 3 {
		t.Errorf("the trail files are %v", files)
	}
	for _, file := range files {
		if text := c.read("dirdat/" + filepath.Base(file)); !strings.Contains(text, "AES-256-GCM") || strings.Contains(text, "hypochondria") || strings.Contains(text, "patients") {
			t.Errorf("%s is not encrypted", file)
		}
	}
	if dump := c.mustStrait("logdump", "dirdat/aa000000001").Stdout; !strings.Contains(dump, "hypochondria") || !strings.Contains(dump, "CLINIC version 2") {
		t.Errorf("Logdump shows:\n%s", dump)
	}
	c.requireFailure(c.pipe("DELETE MASTERKEY clinic !"), "needs master key CLINIC version 1")
}
