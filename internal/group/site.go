package group

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/trail"
)

// A Site is a home as a Collector sees it.
type Site home.Home

var prefixShape = regexp.MustCompile(`^[\pL\pN_-]{1,2}$`)

// Trail admits only trails inside the home, away from its other files, that no Extract there writes.
func (s Site) Trail(path string) (trail.Trail, error) {
	h := home.Home(s)
	inside := h.Store(path)
	top, _, _ := strings.Cut(inside, "/")
	switch {
	case !filepath.IsLocal(inside):
		return trail.Trail{}, fmt.Errorf("%.200q is outside the receiving home. Name a trail inside it, such as ./dirdat/bb", path)
	case !prefixShape.MatchString(filepath.Base(inside)) || top != "dirdat" && slices.Contains(home.Subdirectories, strings.ToLower(top)):
		return trail.Trail{}, fmt.Errorf("%.200q is no place for a trail. Give a directory and a prefix of one or two characters, as in ./dirdat/bb", path)
	}
	dir := realDir(h.Path(filepath.Dir(inside)))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return trail.Trail{}, fmt.Errorf("the receiving home has no directory %.200q. Create it, or name a trail in ./dirdat", filepath.Dir(inside))
	}
	t := h.Trail(filepath.Join(dir, filepath.Base(inside)))
	groups, err := List(h)
	for _, g := range slices.DeleteFunc(groups, func(g Group) bool { return !g.Captures() }) {
		if written, _, _ := g.Position(); samePath(written, t) { // a started trail is also guarded by its mark
			return t, fmt.Errorf("%s of the receiving home writes that trail. Choose another", g)
		}
	}
	return t, err
}

// Lock is LockTrail.
func (Site) Lock(t trail.Trail) (release func(), err error) { return LockTrail(t) }

// Digits is TrailDigits.
func (s Site) Digits() (int, error) { return TrailDigits(home.Home(s)) }

// Chain asks each of a trail's readers where it is.
func (s Site) Chain(ctx context.Context, t trail.Trail) (chain control.Chain) {
	readers, err := Readers(home.Home(s), t)
	for _, reader := range readers {
		hop, failure := reader.Hop(ctx)
		if failure != nil {
			err = failure
			continue
		}
		chain.Readers = append(chain.Readers, hop)
	}
	if err != nil {
		chain.Unknown = err.Error()
	}
	return chain
}
