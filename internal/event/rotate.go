package event

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"strait/internal/vfs"
)

const (
	rotateAt    = 10 << 20
	generations = 10
)

// Age moves a file out of the way, keeping ten: GROUP.rpt becomes GROUP0.rpt,
// which becomes GROUP1.rpt, and so on. Group names may end in a digit, so a
// name that does is set apart from the number with a dot.
func Age(path string) error {
	if _, err := os.Stat(path); err != nil {
		return vfs.IgnoreMissing(err)
	}
	_, err := AgeOn(vfs.OS{}, path)
	return err
}

// AgeOn is Age for a file that exists, on any file system. It returns the file's new name.
func AgeOn(fsys vfs.FS, path string) (string, error) {
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	if strings.TrimRight(stem, "0123456789") != stem {
		stem += "."
	}
	aged := func(n int) string { return fmt.Sprintf("%s%d%s", stem, n, extension) }
	for n := generations - 1; n > 0; n-- {
		if err := vfs.IgnoreMissing(fsys.Rename(aged(n-1), aged(n))); err != nil {
			return "", err
		}
	}
	return aged(0), vfs.IgnoreMissing(fsys.Rename(path, aged(0)))
}

// appendText opens the file anew each time, so that every process follows a
// rotation that another one made. A log that cannot be written stops nothing.
func appendText(path, text string) {
	if path == "" {
		return
	}
	var ageErr error
	if info, err := os.Stat(path); err == nil && info.Size() >= rotateAt {
		ageErr = Age(path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = f.WriteString(text)
		err = errors.Join(err, f.Close())
	}
	if err = errors.Join(ageErr, err); err != nil {
		fmt.Fprintf(os.Stderr, "%v; the line was: %s", err, text)
	}
}
