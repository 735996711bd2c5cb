package ggsci

import (
	"encoding/base64"
	"errors"
	"os"
	"strings"
	"testing"

	"strait/internal/home"
	"strait/internal/trail"
)

func TestMasterKeyCommands(t *testing.T) {
	here, there := newHome(t, nil), newHome(t, map[string]string{"junk": "{}"})
	var shown string
	expect := func(h home.Home, command, want string) {
		t.Helper()
		out, err := run(t, h, command)
		if shown += out; !strings.Contains(out, want) || (err != nil) != strings.HasPrefix(want, "ERROR") {
			t.Fatalf("%s: %v, and want %q in:\n%s", command, err, want, out)
		}
	}
	expect(here, "create wallet", "has no effect")
	expect(here, "info masterkey", "No master keys")
	expect(here, "renew masterkey", "ERROR: there is no master key DEFAULT")
	expect(here, "add masterkey", "DEFAULT version 1 added")
	expect(here, "add masterkey default", "ERROR: master key DEFAULT already exists")
	expect(here, "add masterkey ../x", "ERROR: a master key's name")

	tr := here.Trail("dirdat/aa").EncryptedWith("DEFAULT") // no group knows of it
	err := tr.Create("id", trail.NineDigits)
	w, openErr := tr.OpenWriter(trail.Origin{}, 1<<20)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	expect(here, "renew masterkey", "version 2 added")
	expect(here, "info masterkey", "Available  ./dirdat/aa000000000")
	expect(here, "delete masterkey version 1 !", "ERROR: trail file ./dirdat/aa000000000 needs master key DEFAULT version 1")
	expect(here, "delete masterkey version 2 !", "ERROR: the file after")

	expect(here, "export masterkey, file k.json", "written to")
	expect(here, "export masterkey default, file k.json", "ERROR: keys are written only to a new file")
	if info, err := os.Stat(here.Path("k.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the exported file: %v, %v", info, err)
	}
	expect(there, "import masterkey junk", "ERROR: "+there.Path("junk")+" is not a file that EXPORT")
	expect(there, "add masterkey\nimport masterkey "+here.Path("k.json"), "ERROR: this home has another key as DEFAULT version 1")
	expect(there, "import masterkey "+here.Path("k.json")+", as old", "OLD imported")
	r, err := there.Trail(tr.Path).OpenReader(trail.Position{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := w.Roll(); err != nil || !errors.Is(r.Next(new(trail.Entry)), trail.ErrCaughtUp) {
		t.Errorf("the imported key does not read the trail (%v)", err)
	}

	keys, _ := here.MasterKeys()
	if _, err := tr.Purge(1); err != nil || len(keys) != 2 {
		t.Fatal(keys, err)
	}
	expect(here, "delete masterkey version 1 !", "deleted")
	expect(here, "delete masterkey all !", "ERROR: trail file ./dirdat/aa000000001 needs master key DEFAULT version 2")
	expect(here, "view ggsevt", "delete masterkey")
	for _, k := range keys {
		if strings.Contains(shown, base64.StdEncoding.EncodeToString(k.Secret)) {
			t.Errorf("the secret of %s was shown", k)
		}
	}
}
