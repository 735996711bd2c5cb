// Package home lays out the directory that holds everything Strait keeps on a
// host: checkpoints, trails, credentials, locks and the event log.
package home

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"strait/internal/event"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// A Home is the path of a Strait directory.
type Home string

// Resolve picks the home: the given directory, else $STRAIT_HOME, else the
// current directory if it holds dirprm, else ./strait-home.
func Resolve(dir string) Home {
	if dir = cmp.Or(dir, os.Getenv("STRAIT_HOME")); dir != "" {
		return Home(dir)
	}
	if info, err := os.Stat("dirprm"); err == nil && info.IsDir() {
		return "."
	}
	return "strait-home"
}

// Path resolves a path that is absolute or relative to the home. Only relative
// ones are stored, where possible, so that a whole home can be moved.
func (h Home) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(string(h), path)
}

// Store is the reverse of Path, for a path that is absolute or relative to the home.
func (h Home) Store(path string) string {
	dir, err := filepath.Abs(string(h))
	if inside, relErr := filepath.Rel(dir, path); err == nil && relErr == nil && filepath.IsLocal(inside) {
		return inside
	}
	return filepath.Clean(path)
}

// Subdirectories are those that Create makes.
var Subdirectories = []string{"dirprm", "dirchk", "dirdat", "dirrpt", "dircrd", "dirpcs", "dirtmp"}

const idFile = "strait.id"

// ID returns what tells this home from others, wherever it is moved to. It is
// empty if the home has not been created.
func (h Home) ID() string {
	id, _ := os.ReadFile(h.Path(idFile))
	return strings.TrimSpace(string(id))
}

// Create makes the home and its subdirectories, private to their owner.
func (h Home) Create() error {
	err := vfs.MakeDir(h.Path("."))
	for _, dir := range Subdirectories {
		err = cmp.Or(err, os.MkdirAll(h.Path(dir), 0o700)) // the sync at the end is for these too
	}
	if err != nil {
		return fmt.Errorf("create the home: %w", err)
	}
	// The identity is linked into place, so that of two creators one wins whole.
	draft := h.Path(idFile + "." + rand.Text())
	if _, err := os.Stat(h.Path(idFile)); Missing(err) {
		if err := vfs.Replace(vfs.OS{}, draft, []byte(rand.Text()+"\n")); err != nil {
			return err
		}
		if err := errors.Join(os.Link(draft, h.Path(idFile)), os.Remove(draft)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return vfs.OS{}.SyncDir(string(h))
}

// ParamFile returns the path of NAME.prm in dirprm, in whatever letter case it
// exists; otherwise in lower case.
func (h Home) ParamFile(name string) string {
	file := strings.ToLower(name) + ".prm"
	if _, err := os.Stat(h.Path("dirprm/" + file)); err != nil {
		others, _ := os.ReadDir(h.Path("dirprm")) // opening the file will report it
		if i := slices.IndexFunc(others, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), file) }); i >= 0 {
			file = others[i].Name()
		}
	}
	return h.Path("dirprm/" + file)
}

// ReportFile returns the path of a group's, or Manager's, report.
func (h Home) ReportFile(name string) string { return h.Path("dirrpt/" + name + ".rpt") }

// Trail locates a trail, given as a directory and a prefix.
func (h Home) Trail(path string) trail.Trail {
	return trail.Trail{FS: vfs.OS{}, Path: h.Path(path), Keys: h}
}

// Log returns the event log for a component.
func (h Home) Log(component string, echo func(event.Event)) event.Log {
	return event.Log{File: h.Path("ggserr.log"), Component: component, Echo: echo}
}

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("already running")

// Lock takes the named lock until it is released or the process ends. It waits
// a moment, for a process that was just killed to be gone.
func (h Home) Lock(name string) (release func(), err error) {
	return Lock(h.Path(filepath.Join("dirpcs", name+".lock")), fmt.Errorf("%s is %w in %s", name, ErrLocked, h))
}

// Lock is Home.Lock for any file. It returns taken if another process holds it.
func Lock(path string, taken error) (release func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(path)
	switch _, err := lock.TryLockContext(ctx, 10*time.Millisecond); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, taken
	case err != nil:
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Missing reports whether err says that a file does not exist.
func Missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
