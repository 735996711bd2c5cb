package layout

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const orderPage = "docs/development.md"

var (
	firstCell = regexp.MustCompile("(?m)^\\| (`[^|]*)\\|")
	// A name is a folder, a folder with {alternatives}, or a folder and all below it, written folder/...
	packageName = regexp.MustCompile("`([^`{]*)(?:\\{([^}]*)\\})?([^`]*)`")
	testLibrary = regexp.MustCompile(`^testing(/|$)|/httptest$|/kfake$|/chromedp`)
)

// An order gives the row of each name in the tables of packages. Rows count from the top.
type order struct {
	rows map[string]int
	// product is the first row of the second table. The first table is of test support.
	product int
}

func readOrder(page string) (o order, breaches []string) {
	_, section, _ := strings.Cut(page, "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	o.rows = map[string]int{}
	o.product = len(firstCell.FindAllString(section[:max(0, strings.LastIndex(section, "\n|---"))], -1))
	for row, cell := range firstCell.FindAllStringSubmatch(section, -1) {
		for _, parts := range packageName.FindAllStringSubmatch(cell[1], -1) {
			for alternative := range strings.SplitSeq(parts[2], ",") {
				name := parts[1] + alternative + parts[3]
				if _, twice := o.rows[name]; twice {
					breaches = append(breaches, fmt.Sprintf("%s lists %s twice", orderPage, name))
				}
				o.rows[name] = row
			}
		}
	}
	return o, breaches
}

// nameOf returns "" for a package that is not listed.
func (o order) nameOf(folder string) string {
	if _, listed := o.rows[folder]; listed {
		return folder
	}
	for name := range o.rows {
		if root, all := strings.CutSuffix(name, "/..."); all && within(folder, root) {
			return name
		}
	}
	return ""
}

// objection says why the package with a name may not have an import, or is "".
func (o order) objection(name, imported string) string {
	isProduct := o.rows[name] >= o.product
	folder, ours := strings.CutPrefix(imported, "strait/")
	other := o.nameOf(folder)
	switch {
	case !ours && isProduct && testLibrary.MatchString(imported):
		return "is for tests"
	case !ours || other == "" || other == name:
		return ""
	case isProduct && o.rows[other] < o.product:
		return "is test support"
	case o.rows[other] < o.rows[name]:
		return "is above it in " + orderPage
	case o.rows[other] == o.rows[name]:
		return "is in its own row in " + orderPage
	case isProduct && engineOf(name) != "" && engineOf(other) != "" && engineOf(name) != engineOf(other):
		return "belongs to another engine"
	}
	return ""
}

func engineOf(folder string) string {
	rest, below := strings.CutPrefix(folder, "internal/engine/")
	if name, _, _ := strings.Cut(rest, "/"); below && name != "eventtarget" {
		return name
	}
	return ""
}

func importsPointDown(t tree) []string {
	page, err := fs.ReadFile(t, orderPage)
	if err != nil {
		return []string{err.Error()}
	}
	o, breaches := readOrder(string(page))
	unused := maps.Clone(o.rows)
	for _, s := range t.sources {
		name := o.nameOf(s.folder())
		delete(unused, name)
		if name == "" {
			breaches = append(breaches, fmt.Sprintf("%s does not list %s", orderPage, s.folder()))
		}
		if name == "" || s.isTest() {
			continue
		}
		for _, imported := range s.imports() {
			if why := o.objection(name, imported); why != "" {
				breaches = append(breaches, fmt.Sprintf("%s imports %s, which %s", s.path, imported, why))
			}
		}
	}
	for name := range unused {
		breaches = append(breaches, fmt.Sprintf("%s lists %s, which is no package", orderPage, name))
	}
	slices.Sort(breaches)
	return slices.Compact(breaches)
}

func TestImportsPointDown(t *testing.T) { check(importsPointDown).holdsHere(t) }

func TestOrderCheckCanFail(t *testing.T) {
	page := strings.ReplaceAll(`# Development
## Packages
| Package | Job |
|---|---|
| 'test/...' | Not 'a/name'. |

| Package | Job |
|---|---|
| 'internal/engine/one' | |
| 'internal/engine/{two,eventtarget}', 'mid' | |
| 'low' | |
## Tests
| 'make test' | |
`, "'", "`")
	importing := func(path string) string { return `package p; import "` + path + `"` }
	check(importsPointDown).catches(t, files{
		orderPage:                          page,
		"test/a/a.go":                      importing("strait/test/b"),
		"test/b/b.go":                      importing("testing"),
		"internal/engine/one/a.go":         importing("strait/internal/engine/eventtarget"),
		"internal/engine/two/a.go":         importing("strait/low"),
		"internal/engine/eventtarget/a.go": importing("os"),
		"mid/a.go":                         importing("strait/low"),
		"low/a.go":                         importing("os"),
		"low/a_test.go":                    importing("strait/test/a"),
	}, map[string]files{
		"low/b.go imports strait/mid, which is above": {"low/b.go": importing("strait/mid")},
		"is in its own row":                           {"mid/b.go": importing("strait/internal/engine/two")},
		"belongs to another engine":                   {"internal/engine/one/b.go": importing("strait/internal/engine/two")},
		"is test support":                             {"internal/engine/one/b.go": importing("strait/test/b")},
		"is for tests":                                {"mid/b.go": importing("testing/fstest")},
		"does not list mid/sub":                       {"mid/sub/a.go": importing("os")},
		"lists gone, which is no package":             {orderPage: strings.Replace(page, "`low`", "`low`, `gone`", 1)},
		"lists low twice":                             {orderPage: strings.Replace(page, "`mid`", "`mid`, `low`", 1)},
	})
}
