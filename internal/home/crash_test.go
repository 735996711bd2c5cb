package home

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"strait/internal/vfs/crashfs"
)

var _ = flag.Bool("all", false, "run the long form of each crashfs.Sweep")

// A changingDocument is saved with new contents, and removed. "" stands for none.
type changingDocument struct {
	rng *rand.Rand
	// possible has the content that was last said to be durable, and those tried since.
	possible []string
}

func documentOn(disk *crashfs.FS) Document[string] {
	return Document[string]{FS: disk, Path: "dirchk/A.cpe"}
}

func (c *changingDocument) load(disk *crashfs.FS) (string, error) {
	content, err := documentOn(disk).Load()
	if err != nil && !Missing(err) {
		return "", err
	}
	if !slices.Contains(c.possible, content) {
		return "", crashfs.NoLoss.Broken("the document has %q, and should have one of %q", content, c.possible)
	}
	return content, nil
}

func (c *changingDocument) Run(disk *crashfs.FS) error {
	d := documentOn(disk)
	content, err := c.load(disk)
	if err == nil {
		err = d.Sync()
	}
	for step := 0; err == nil && step < 5; step++ {
		c.possible = []string{content}
		content = strings.Repeat(string(rune('a'+c.rng.IntN(26))), 1+c.rng.IntN(100))
		if step == 2 {
			content = ""
		}
		if c.possible = append(c.possible, content); content == "" {
			err = d.Remove()
		} else {
			err = d.Save(content)
		}
	}
	if err == nil {
		c.possible = []string{content}
	}
	return err
}

func (c *changingDocument) Check(disk *crashfs.FS) error {
	_, err := c.load(disk)
	return err
}

// Checkpoints, credentials, keys and pairings are all Documents.
func TestCrashWhileSavingADocument(t *testing.T) {
	crashfs.Sweep{
		Start:    func(rng *rand.Rand, _ *crashfs.FS) crashfs.Subject { return &changingDocument{rng, []string{""}} },
		Recovery: 8, Short: crashfs.Effort{Pairs: true}, Long: crashfs.Effort{Seeds: 5, Pairs: true},
	}.Run(t)
}

func TestCreateMakesTheDirectoriesAboveTheHome(t *testing.T) {
	top := t.TempDir()
	h := Home(filepath.Join(top, "a", "b"))
	for range 2 {
		if err := h.Create(); err != nil || h.ID() == "" {
			t.Fatalf("the home has the identity %q: %v", h.ID(), err)
		}
	}
	if info, err := os.Stat(filepath.Join(top, "a")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the directory above it is %v, %v", info, err)
	}
	if err := Home(h.Path(idFile)).Create(); err == nil {
		t.Error("a file was taken for a home")
	}
}
