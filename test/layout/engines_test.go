package layout

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var (
	// SQLite's library is not among these, since GGSCI also uses it to answer SQL in memory.
	engineImport = regexp.MustCompile(`^strait/internal/engine/|jackc/|mysql`)
	engineName   = regexp.MustCompile(`(?i)postgres|mysql|mariadb|sqlite`)
	// These are the functions that compare without an operator.
	comparing = regexp.MustCompile(`^(EqualFold|Compare|Contains|Index|HasPrefix|HasSuffix|Cut|CutPrefix|MustCompile|MatchString)$`)
)

// knowledgeOfEngines lists where a file imports an engine or its driver, or decides something by an engine's name.
// A name in a message or an example is no such place.
func knowledgeOfEngines(file *ast.File) (places []token.Pos) {
	matches := func(pattern *regexp.Regexp, expressions ...ast.Expr) {
		for _, expression := range expressions {
			if literal, ok := expression.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				if text, _ := strconv.Unquote(literal.Value); pattern.MatchString(text) {
					places = append(places, literal.Pos())
				}
			}
		}
	}
	// A constant or a list that holds a bare name can only be there to be compared with.
	bareName := regexp.MustCompile(`(?i)^(postgres(ql)?|mysql|mariadb|sqlite3?)(:|://)?$`)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			matches(engineImport, node.Path)
		case *ast.BasicLit:
			matches(bareName, node)
		case *ast.BinaryExpr:
			if node.Op == token.EQL || node.Op == token.NEQ {
				matches(engineName, node.X, node.Y)
			}
		case *ast.CaseClause:
			matches(engineName, node.List...)
		case *ast.CallExpr:
			if function, ok := node.Fun.(*ast.SelectorExpr); ok && comparing.MatchString(function.Sel.Name) {
				matches(engineName, node.Args...)
			}
		}
		return true
	})
	return slices.Compact(places)
}

func onlyEnginesKnowEngines(t tree) (breaches []string) {
	for _, s := range t.sources {
		in := func(folders ...string) bool {
			return slices.ContainsFunc(folders, func(folder string) bool { return within(s.path, folder) })
		}
		if s.isTest() || !in("cmd", "internal") || in("internal/engine", "internal/demo", "internal/testkit") {
			continue
		}
		for _, place := range knowledgeOfEngines(s.File) {
			breaches = append(breaches, fmt.Sprintf("%s knows an engine; ask internal/engine instead", t.positions.Position(place)))
		}
	}
	return breaches
}

func TestOnlyEnginesKnowEngines(t *testing.T) { check(onlyEnginesKnowEngines).holdsHere(t) }

func TestEngineCheckCanFail(t *testing.T) {
	breaches := map[string]files{}
	for i, code := range []string{
		`import "strait/internal/engine/sqlite"`,
		`import "github.com/jackc/pgx/v5"`,
		`var _ = d.Engine == "MariaDB"`,
		`const name = "PostgreSQL"`,
		`var _ = strings.HasPrefix(identity, "MySQL data")`,
	} {
		name := fmt.Sprintf("internal/p/%d.go", i)
		breaches[name] = files{name: "package p; " + code}
	}
	check(onlyEnginesKnowEngines).catches(t, files{
		"internal/p/p.go":      `package p; import "strait/internal/engine"; var _ = errors.New("write mysql://user@host/name")`,
		"internal/engine/e.go": `package engine; const name = "PostgreSQL"`,
	}, breaches)
}
