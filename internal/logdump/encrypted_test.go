package logdump_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/home"
	"strait/internal/logdump"
	"strait/internal/trail"
)

func TestEncryptedFile(t *testing.T) {
	t.Setenv("STRAIT_KEY_FILE", "")
	h := home.Home(t.TempDir())
	must(t, h.Create())
	_, err := h.AddMasterKey("K", false)
	must(t, err)
	tr := h.Trail("dirdat/k1").EncryptedWith("K")
	must(t, tr.Create("ID", trail.NineDigits))
	w, err := tr.OpenWriter(trail.Origin{}, 1<<20)
	must(t, err)
	for _, note := range []string{"north", "south", "west"} {
		must(t, w.Append(&change.Record{Op: change.OpInsert, Table: orders, Time: 1, After: change.NewRow(change.Text("1"), change.Text(note))}, 1))
		must(t, w.Commit(change.CSN(note[:1])))
	}
	must(t, w.Roll())
	must(t, w.Close())

	output, failed := interact(t, h, "decrypt on keyname k; open "+firstFile+"; fileheader; count; pos eof; pos rev; detail on; filter string south; n")
	for _, want := range []string{"AES-256-GCM, master key K version 1", "has 3 records", `note = "south"`} {
		if failed > 0 || !strings.Contains(output, want) {
			t.Errorf("%q is missing from:\n%s", want, output)
		}
	}
	output, failed = interact(t, home.Home(t.TempDir()), "open "+tr.File(0)+"; fileheader\ncount")
	if failed != 1 || !strings.Contains(output, "LastCSN") || !strings.Contains(output, "IMPORT MASTERKEY") || strings.Contains(output, "Bad record") {
		t.Errorf("without the key:\n%s", output)
	}

	whole := logdump.Dump{Home: h, Path: firstFile}
	frames, err := dumpJSON(t, whole)
	must(t, err)
	data, err := os.ReadFile(tr.File(0))
	must(t, err)
	for _, lost := range []int{0, 3} { // the header, and the second record
		damaged := slices.Clone(data)
		clear(damaged[frames[lost].RBA:][:frames[lost].Length])
		must(t, os.WriteFile(tr.File(0), damaged, 0o600))
		want := slices.Clone(frames)
		want[lost] = jsonLine{Type: "damage", RBA: frames[lost].RBA}
		if got, err := dumpJSON(t, whole); err == nil || !slices.Equal(got, want) {
			t.Errorf("without frame %d: salvaged %v (%v), want %v", lost, got, err, want)
		}
	}
}
