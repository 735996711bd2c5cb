package layout

import (
	"fmt"
	"go/ast"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan   = regexp.MustCompile("`[^`\n]*`")
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	withScheme = regexp.MustCompile(`^[a-z]+:`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.*?) *$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	// A page's path in Go source is from the module's root, or leads there by "../".
	pageInSource = regexp.MustCompile(`(?:^|[^\w/]|\.\./)(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
)

// prose returns a page without its blocks of code.
func prose(t tree, page string) string {
	text, _ := fs.ReadFile(t, page)
	return fencedCode.ReplaceAllString(string(text), "")
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		title := linkTarget.ReplaceAllString(match[1], "")
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
		if seen[slug]++; seen[slug] > 1 {
			slug = fmt.Sprintf("%s-%d", slug, seen[slug]-1)
		}
		names = append(names, slug)
	}
	return names
}

// A link leads to a path from the module's root, and perhaps to a heading there.
type link struct{ file, anchor string }

func linksIn(t tree, page string) (links []link) {
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
		switch file, anchor, _ := strings.Cut(match[1], "#"); {
		case file == "":
			links = append(links, link{page, anchor})
		case !withScheme.MatchString(file):
			links = append(links, link{path.Join(path.Dir(page), file), anchor})
		}
	}
	return links
}

// linksInSource leaves out this package, whose examples are broken on purpose.
func linksInSource(s source) (links []link) {
	if s.folder() == "test/layout" {
		return nil
	}
	var texts []string
	for _, comment := range s.Comments {
		texts = append(texts, comment.Text())
	}
	for node := range ast.Preorder(s.File) {
		if literal, ok := node.(*ast.BasicLit); ok && strings.Contains(literal.Value, "docs/") {
			texts = append(texts, literal.Value)
		}
	}
	for _, text := range texts {
		for _, match := range pageInSource.FindAllStringSubmatch(text, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			links = append(links, link{file, anchor})
		}
	}
	return links
}

func linksResolve(t tree) (breaches []string) {
	headings := map[string][]string{}
	for _, page := range t.pages {
		headings[page] = anchors(prose(t, page))
	}
	follow := func(from string, links []link) {
		for _, l := range links {
			if _, err := fs.Stat(t, l.file); err != nil {
				breaches = append(breaches, fmt.Sprintf("%s refers to %s, which does not exist", from, l.file))
			} else if l.anchor != "" && !slices.Contains(headings[l.file], l.anchor) {
				breaches = append(breaches, fmt.Sprintf("%s refers to %s, which has no heading #%s", from, l.file, l.anchor))
			}
		}
	}
	for _, page := range t.pages {
		follow(page, linksIn(t, page))
	}
	for _, s := range t.sources {
		follow(s.path, linksInSource(s))
	}
	return breaches
}

func pagesAreReachable(t tree) (breaches []string) {
	reached := []string{"README.md"}
	for i := 0; i < len(reached); i++ {
		for _, l := range linksIn(t, reached[i]) {
			if slices.Contains(t.pages, l.file) && !slices.Contains(reached, l.file) {
				reached = append(reached, l.file)
			}
		}
	}
	for _, page := range t.pages {
		if !slices.Contains(reached, page) {
			breaches = append(breaches, fmt.Sprintf("no links lead from README.md to %s", page))
		}
	}
	return breaches
}

func TestLinksResolve(t *testing.T)      { check(linksResolve).holdsHere(t) }
func TestPagesAreReachable(t *testing.T) { check(pagesAreReachable).holdsHere(t) }

func TestLinkChecksCanFail(t *testing.T) {
	sound := files{
		"README.md":     "[A](docs/a.md#whats-in---json), [out](https://example.com/x.md), `[code](none.md)`\n```\n[code](none.md)\n```",
		"docs/a.md":     "## What's in `--json`?\n## Twice\n## Twice\n[B](sub/b.md), [own](#twice-1)\n```sh\n# Comment\n```",
		"docs/sub/b.md": "![A picture](../p.png)",
		"docs/p.png":    "",
		"a.go":          "// See docs/a.md#twice and https://example.com/docs/other.md.\npackage a",
	}
	check(linksResolve).catches(t, sound, map[string]files{
		"docs/sub/b.md refers to docs/sub/a.md, which does not": {"docs/sub/b.md": "[A](a.md)"},
		"docs/a.md, which has no heading #comment":              {"docs/sub/b.md": "[A](../a.md#comment)"},
		"docs/sub/b.md, which has no heading #twice":            {"docs/sub/b.md": "[own](#twice)"},
		"a.go refers to docs/gone.md":                           {"a.go": "// docs/gone.md has more.\npackage a"},
		"a.go refers to docs/moved.md":                          {"a.go": `package a; const page = "../docs/moved.md"`},
	})
	check(pagesAreReachable).catches(t, sound, map[string]files{
		"to docs/alone.md": {"docs/alone.md": "[itself](alone.md), [A](a.md)"},
	})
}
