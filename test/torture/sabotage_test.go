package torture

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/testkit"
)

var runSabotage = flag.Bool("sabotage", false, "build each broken product and run its test; otherwise only check that the breaks still fit the code")

// A sabotage breaks the product on purpose. Its file has, after a comment that says how:
//
//	caught-by PACKAGE TEST-PATTERN [FLAG...]
//	says a phrase of that test's failure
//
// and for each edit a line "file PATH", then "-- old --" and text that the file has once, then "-- new --" and what takes its
// place. Further edits of the same file need no "file" line.
type sabotage struct {
	test   []string
	phrase string
	// broken has the edited files' text, by their paths in the module.
	broken map[string]string
}

const module = "../.."

func readSabotage(t *testing.T, name string) sabotage {
	text, err := os.ReadFile(name)
	must(t, err)
	type edit struct{ file, old, new string }
	var (
		s     = sabotage{broken: map[string]string{}}
		file  string
		edits []*edit
		into  *string
	)
	for line := range strings.Lines(string(text)) {
		switch word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); {
		case word == "file":
			file, into = rest, nil
		case line == "-- old --\n":
			edits = append(edits, &edit{file: file})
			into = &edits[len(edits)-1].old
		case line == "-- new --\n":
			into = &edits[len(edits)-1].new
		case into != nil:
			*into += line
		case word == "caught-by":
			s.test = strings.Fields(rest)
		case word == "says":
			s.phrase = rest
		}
	}
	if len(s.test) < 2 || s.phrase == "" || len(edits) == 0 {
		t.Fatal("a sabotage needs caught-by, says and an edit")
	}
	for _, e := range edits {
		if s.broken[e.file] == "" {
			code, err := os.ReadFile(filepath.Join(module, e.file))
			must(t, err)
			s.broken[e.file] = string(code)
		}
		old := strings.TrimSuffix(e.old, "\n")
		if n := strings.Count(s.broken[e.file], old); n != 1 {
			t.Fatalf("%s has this %d times, so the sabotage needs mending:\n%s", e.file, n, old)
		}
		s.broken[e.file] = strings.Replace(s.broken[e.file], old, strings.TrimSuffix(e.new, "\n"), 1)
	}
	return s
}

// overlay returns the flag by which the go command, and any that it starts, builds the broken files in place of the real ones.
func (s sabotage) overlay(t *testing.T) string {
	root, err := filepath.Abs(module)
	must(t, err)
	dir, replace := t.TempDir(), map[string]string{}
	for path, code := range s.broken {
		broken := filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(t, os.WriteFile(broken, []byte(code), 0o600))
		replace[filepath.Join(root, path)] = broken
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	return "-overlay=" + filepath.Join(dir, "overlay.json")
}

func TestSabotageIsCaught(t *testing.T) {
	files, err := filepath.Glob("testdata/sabotage/*.txt")
	if must(t, err); len(files) == 0 {
		t.Fatal("found no sabotage")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			s := readSabotage(t, file)
			if !*runSabotage {
				return
			}
			t.Parallel()
			args := append([]string{"test", "-count=1", "-vet=off", s.test[0], "-run"}, s.test[1:]...)
			if s.test[0] == "./test/torture" {
				args = append(args, "-keep", t.TempDir())
			}
			cmd := exec.Command("go", args...)
			cmd.Dir, cmd.Env = module, append(os.Environ(), "GOFLAGS="+s.overlay(t))
			result, err := testkit.Run(cmd)
			_, after, caught := strings.Cut(result.Output(), s.phrase)
			if err == nil || !caught {
				t.Fatalf("want a failure that says %q, but %s", s.phrase, result)
			}
			evidence, _, _ := strings.Cut(after, "\n")
			t.Logf("%s%.200s", s.phrase, evidence)
		})
	}
}
