package pump

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"strait/internal/retry"
	"strait/internal/trail"
)

// A keyring has the keys A and B, with secrets of its own.
type keyring byte

func (r keyring) MasterKeys() ([]trail.Key, error) {
	return []trail.Key{{Name: "A", Version: 1, Secret: slices.Repeat([]byte{byte(r), 1}, 16)}, {Name: "B", Version: 1, Secret: slices.Repeat([]byte{byte(r), 2}, 16)}}, nil
}

// captureUnder restarts the source's writer.
func (r *rig) captureUnder(keyName string) {
	must(r.TB, r.writer.Close())
	r.Source.Keys = keyring(1)
	var err error
	r.writer, err = r.Source.EncryptedWith(keyName).OpenWriter(trail.Origin{Group: "E"}, 3000)
	must(r.TB, err)
	r.writeRandomly(rand.New(rand.NewPCG(1, 1)), 8)
}

func (r *rig) expectKey(want string) {
	r.Helper()
	r.expectCopy(trail.Commit{}, nil)
	if header, err := r.site.copy().Header(); err != nil || header.KeyName() != want {
		r.Fatalf("the copy is under key %q (%v), want %q", header.KeyName(), err, want)
	}
}

func TestCopyIsEncryptedUnderTheRemoteKey(t *testing.T) {
	r := newRig(t)
	r.captureUnder("A")
	if _, err := r.session(); !retry.IsTransient(err) || !strings.Contains(err.Error(), "ADD MASTERKEY A") {
		t.Fatalf("a Collector without the key gave %v", err)
	}
	if files, _ := r.site.copy().Files(); len(files) > 0 {
		t.Fatal("a refused offer left files")
	}
	r.site.keys = keyring(2)
	for _, c := range []struct {
		keyName string
		plain   bool
		want    string
	}{{"", false, "A"}, {"B", false, "B"}, {"", true, ""}, {"A", true, "A"}} {
		r.KeyName, r.Plain = c.keyName, c.plain
		r.deliver()
		r.expectKey(c.want)
	}
}

// The newest file is plain, so only reading shows that the input is encrypted.
func TestEncryptedInputNeverArrivesPlain(t *testing.T) {
	r := newRig(t)
	r.site.keys = keyring(2)
	r.captureUnder("B")
	r.captureUnder("")
	p, err := r.session()
	if !retry.IsTransient(err) || !strings.Contains(err.Error(), "encrypted under master key B") {
		t.Fatalf("got %v", err)
	}
	if mark, err := r.site.copy().Mark(); err != nil || mark.Commit.Serial > 0 || mark.Open {
		t.Fatalf("records arrived in a plain file: %+v, %v", mark, err)
	}
	header, err := r.Source.Header()
	if offered := p.keyToOffer(header); err != nil || offered != "B" {
		t.Fatalf("the next connection offers key %q (%v)", offered, err)
	}
}
