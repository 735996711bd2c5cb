package crashfs

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"strait/internal/vfs"
)

// A Promise is one of those in docs/architecture.md.
type Promise string

// The promises that a disk can break.
const (
	NoLoss       Promise = "No loss"
	NoDuplicates Promise = "No duplicates"
	Consistent   Promise = "Consistent"
	JustStart    Promise = "Just START"
	Bounded      Promise = "Bounded"
)

type breach struct{ error }

// Broken returns the error of a Subject that has not kept the promise.
func (p Promise) Broken(format string, args ...any) error {
	return breach{fmt.Errorf("%s: %s", p, fmt.Sprintf(format, args...))}
}

// Shown has the start of each file that readers have been allowed to see, by its name.
type Shown map[string][]byte

// Check reports a file that no longer begins with those bytes.
func (s Shown) Check(disk *FS) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if now, err := vfs.ReadFile(disk, name); err != nil || !bytes.HasPrefix(now, s[name]) {
			return NoLoss.Broken("readers were shown %d bytes of %s, which are gone or have changed (%v)", len(s[name]), name, err)
		}
	}
	return nil
}
