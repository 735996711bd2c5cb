package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// A tree is a checkout of the module.
type tree struct {
	fs.FS
	positions *token.FileSet
	sources   []source
	pages     []string // README.md and the manual
}

// A source is one Go file, whatever its build tags.
type source struct {
	path string
	*ast.File
}

func (s source) folder() string { return path.Dir(s.path) }
func (s source) isTest() bool   { return strings.HasSuffix(s.path, "_test.go") }

func (s source) imports() (paths []string) {
	for _, spec := range s.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

func readTree(files fs.FS) (tree, error) {
	t := tree{FS: files, positions: token.NewFileSet()}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case name == "README.md" || within(name, "docs") && path.Ext(name) == ".md":
			t.pages = append(t.pages, name)
		case path.Ext(name) == ".go":
			text, err := fs.ReadFile(files, name)
			if err != nil {
				return err
			}
			file, err := parser.ParseFile(t.positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
			t.sources = append(t.sources, source{name, file})
			return err
		}
		return nil
	})
	return t, err
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// A check returns a line for each breach of its rule.
type check func(tree) []string

var module = sync.OnceValues(func() (tree, error) { return readTree(os.DirFS("../..")) })

func (c check) holdsHere(t *testing.T) {
	here, err := module()
	if err != nil || len(here.sources) == 0 || len(here.pages) == 0 {
		t.Fatalf("read %d Go files and %d pages: %v", len(here.sources), len(here.pages), err)
	}
	for _, breach := range c(here) {
		t.Error(breach)
	}
}

// files gives the text of each path.
type files map[string]string

// catches requires that a sound tree passes, and that each set of changes to it is one breach, with the words of its key.
func (c check) catches(t *testing.T, sound files, breaches map[string]files) {
	run := func(changes files) []string {
		texts, memory := maps.Clone(sound), fstest.MapFS{}
		maps.Copy(texts, changes)
		for name, text := range texts {
			memory[name] = &fstest.MapFile{Data: []byte(text)}
		}
		small, err := readTree(memory)
		if err != nil {
			t.Fatal(err)
		}
		return c(small)
	}
	if found := run(nil); found != nil {
		t.Fatalf("the sound tree has %q", found)
	}
	for want, changes := range breaches {
		if found := run(changes); len(found) != 1 || !strings.Contains(found[0], want) {
			t.Errorf("want one breach with %q, but found %q", want, found)
		}
	}
}
