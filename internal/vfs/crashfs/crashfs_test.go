package crashfs

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"strait/internal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, disk *FS, name, text string) vfs.File {
	f, err := disk.Open(name, os.O_RDWR|os.O_CREATE)
	must(t, err)
	_, err = f.WriteAt([]byte(text), 0)
	must(t, err)
	return f
}

func text(disk *FS, name string) string {
	data, _ := vfs.ReadFile(disk, name)
	return string(data)
}

// expectOutcomes compares all that a random experiment can give with what it should.
func expectOutcomes(t *testing.T, experiment func(*rand.Rand) string, want ...string) {
	t.Helper()
	got, rng := map[string]bool{}, rand.New(rand.NewPCG(1, 1))
	for range 300 {
		got[experiment(rng)] = true
	}
	if slices.Sort(want); !slices.Equal(slices.Sorted(maps.Keys(got)), want) {
		t.Errorf("got %q, want %q", slices.Sorted(maps.Keys(got)), want)
	}
}

func TestFailedSyncIsNotMadeUpFor(t *testing.T) {
	expectOutcomes(t, func(rng *rand.Rand) string {
		disk := New()
		disk.rng = rng
		must(t, vfs.Replace(disk, "f", []byte("old")))
		f := write(t, disk, "f", "new")
		if disk.FullAfter(0, 1); f.Sync() == nil {
			t.Fatal("the sync did not fail")
		}
		must(t, f.Sync())
		return fmt.Sprint(text(disk, "f"), " ", text(disk.Kill(rng), "f"), " ", text(disk.PowerCut(rng), "f"))
	}, "new new new", "new new old", "new old old")
}

func TestKillKeepsWritesButDoesNotSyncThem(t *testing.T) {
	expectOutcomes(t, func(rng *rand.Rand) string {
		disk := New()
		must(t, vfs.Replace(disk, "f", []byte("old")))
		write(t, disk, "f", "new")
		disk = disk.Kill(rng)
		return text(disk, "f") + " " + text(disk.PowerCut(rng), "f")
	}, "new new", "new old")
}

func TestNamesAreDurableByDirectory(t *testing.T) {
	disk := New()
	for _, name := range []string{"d/a", "d/b", "e/a"} {
		write(t, disk, name, "")
	}
	must(t, disk.Rename("d/b", "d/c"))
	must(t, disk.SyncDir("e"))
	expectOutcomes(t, func(rng *rand.Rand) string {
		return strings.Join(slices.Sorted(maps.Keys(disk.PowerCut(rng).names)), " ")
	}, "e/a", "d/a e/a", "d/b e/a", "d/c e/a", "d/a d/b e/a", "d/a d/c e/a")
}

func TestAnyOperationFails(t *testing.T) {
	var struck []string
	for n := range 8 {
		disk := New()
		must(t, vfs.Replace(disk, "f", []byte("x")))
		disk.inject(fault{after: n, times: 1, err: ErrInjected, anyKind: true})
		_, err := disk.List(".")
		f, openErr := disk.Open("f", os.O_RDWR)
		if err = errors.Join(err, openErr); openErr == nil {
			_, sizeErr := f.Size()
			_, readErr := f.ReadAt(make([]byte, 1), 0)
			err = errors.Join(err, sizeErr, readErr, f.Truncate(1), f.Sync(), f.Close(), disk.Remove("f"))
		}
		struck = append(struck, strings.TrimSuffix(fmt.Sprint(err), ": "+ErrInjected.Error()))
	}
	if got := strings.Join(struck, ", "); got != "list ., open f, measure f, read f, truncate f, sync f, close f, remove f" {
		t.Errorf("the errors are: %s", got)
	}
}
