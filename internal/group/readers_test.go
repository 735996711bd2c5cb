package group

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/replicat"
)

// Two homes link their dirdat to one disk. A reader that is not found would lose its files to a purge.
func TestReadersAreFoundThroughLinks(t *testing.T) {
	root, disk := t.TempDir(), t.TempDir()
	owner, other := home.Home(filepath.Join(root, "owner")), home.Home(filepath.Join(root, "other"))
	for _, h := range []home.Home{owner, other} {
		if err := errors.Join(h.Create(), os.Remove(h.Path("dirdat")), os.Symlink(disk, h.Path("dirdat"))); err != nil {
			t.Fatal(err)
		}
	}
	for g, path := range map[Group]string{
		{owner, control.Replicat, "LINKED"}:  "dirdat/aa",
		{owner, control.Replicat, "DIRECT"}:  filepath.Join(disk, "aa"),
		{other, control.Replicat, "VISITOR"}: "dirdat/aa",
		{owner, control.Replicat, "ASIDE"}:   "dirdat/bb",
	} {
		if err := errors.Join(g.ReplicatCheckpoint().Save(replicat.Checkpoint{Trail: path}), g.JoinTrail()); err != nil {
			t.Fatal(err)
		}
	}
	// Each write to that device finds no space.
	visitor := Group{other, control.Replicat, "VISITOR"}
	note, _ := visitor.visitorNote()
	if err := errors.Join(os.Symlink("/dev/full", note.Path+".new"), visitor.JoinTrail()); err != nil {
		t.Errorf("joining again on a full disk: %v", err)
	}
	moved := owner + "-moved"
	if err := os.Rename(string(owner), string(moved)); err != nil {
		t.Fatal(err)
	}
	readers, err := Readers(moved, moved.Trail("dirdat/aa"))
	if err != nil || len(readers) != 3 || readers[0].Name != "DIRECT" || readers[1].Name != "LINKED" || readers[2].Name != "VISITOR" {
		t.Errorf("found %v, %v", readers, err)
	}
	if err := os.WriteFile(moved.Path("dirchk/ASIDE.cpr"), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if visitors, err := Visitors(moved, moved.Trail("dirdat/aa")); err != nil || len(visitors) != 1 || visitors[0].Name != "VISITOR" {
		t.Errorf("the visitors are %v, %v", visitors, err)
	}
}
