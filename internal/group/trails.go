package group

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"strait/internal/home"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// LockTrail makes the caller a trail's one writer, whichever home it is in.
func LockTrail(t trail.Trail) (release func(), err error) {
	if err := vfs.MakeDir(filepath.Dir(t.Path)); err != nil {
		return nil, err
	}
	return home.Lock(besideTrail(t, "lock"), fmt.Errorf("another Extract or Pump is writing trail %s", t.Path))
}

// besideTrail names a hidden file that goes with a trail.
func besideTrail(t trail.Trail, suffix string) string {
	return filepath.Join(filepath.Dir(t.Path), "."+filepath.Base(t.Path)+"."+suffix)
}

func samePath(a, b trail.Trail) bool {
	return filepath.Base(a.Path) == filepath.Base(b.Path) && realDir(filepath.Dir(a.Path)) == realDir(filepath.Dir(b.Path))
}

// realDir follows links, as dirdat is often one, if the directory exists.
func realDir(dir string) string {
	dir, _ = filepath.Abs(dir) // it fails only without a working directory
	resolved, _ := filepath.EvalSymlinks(dir)
	return cmp.Or(resolved, dir)
}

// TrailDigits returns how many digits a new trail's files have in their names.
func TrailDigits(h home.Home) (int, error) {
	globals, err := Globals(h)
	if globals.SixDigits {
		return trail.SixDigits, err
	}
	return trail.NineDigits, err
}

// Copies returns the trails that Pumps have written in a directory of the home.
func Copies(h home.Home, dir string) (copies []trail.Trail) {
	if dir = h.Store(dir); !filepath.IsLocal(dir) { // another home knows who reads those
		return nil
	}
	files, _ := os.ReadDir(h.Path(dir)) // without the directory there are none
	for _, file := range files {
		prefix, isMark := strings.CutSuffix(file.Name(), ".mark")
		if t := h.Trail(filepath.Join(dir, prefix)); isMark {
			if mark, err := t.Mark(); err == nil && mark.Copy != (trail.Copy{}) {
				copies = append(copies, t)
			}
		}
	}
	return copies
}
