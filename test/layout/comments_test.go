package layout

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
)

// packagesHaveComments wants one comment for each package, outside its tests, where go doc finds it.
func packagesHaveComments(t tree) (breaches []string) {
	comments := map[string]int{}
	for _, s := range t.sources {
		comments[s.folder()] += 0
		if s.isTest() || s.Doc.Text() == "" {
			continue
		}
		comments[s.folder()]++
		openings := []string{"Package " + s.Name.Name + " "}
		if program := path.Base(s.folder()); s.Name.Name == "main" {
			openings = []string{strings.ToUpper(program[:1]) + program[1:] + " ", "Command " + program + " "}
		}
		if !slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(s.Doc.Text(), opening) }) {
			breaches = append(breaches, fmt.Sprintf("%s: the package comment should begin %q", s.path, openings[0]))
		}
	}
	for folder, count := range comments {
		if count != 1 {
			breaches = append(breaches, fmt.Sprintf("%s has %d package comments, and needs one that says its job", folder, count))
		}
	}
	return breaches
}

func TestPackagesHaveComments(t *testing.T) { check(packagesHaveComments).holdsHere(t) }

func TestCommentCheckCanFail(t *testing.T) {
	check(packagesHaveComments).catches(t, files{
		"a/a.go":       "// Package a adds.\npackage a",
		"a/b.go":       "//go:build linux\n\npackage a",
		"tool/main.go": "// Tool helps.\npackage main",
	}, map[string]files{
		"a has 0":                   {"a/a.go": "// Package a adds.\n\npackage a"},
		"a has 2":                   {"a/b.go": "// Package a also subtracts.\npackage a"},
		"b has 0":                   {"b/b_test.go": "// Package b tests.\npackage b"},
		`should begin "Package a "`: {"a/a.go": "// Package adder adds.\npackage a"},
		`should begin "Tool "`:      {"tool/main.go": "// Package main helps.\npackage main"},
	})
}
