package release

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"strait/internal/control"
	"strait/internal/release"
	"strait/internal/testkit/suite"
)

// surface has a line for each thing that a script may rely on. Some come from pages that
// other tests generate from the code, or compare with it.
func surface(t *testing.T) (lines []string) {
	s := sitesIn(suite.NewHome(t)).east
	parts := [][]string{
		commandLines(t, s), ggsciLines(t), parameterLines(t), statusLines(reflect.TypeFor[control.Status](), "status ", nil),
		matches(t, "monitoring.md", "metric ", `\b(strait_[a-z_]+)`),
		matches(t, "functions.md", "function ", `(@[A-Z]+)`),
		matches(t, "api.md", "route ", "(?m)^\\| `((?:GET|POST) /[^`?]*)"),
	}
	for _, format := range formats(t, s) {
		for _, version := range format.Reads {
			lines = append(lines, fmt.Sprint("format ", format.Name, " ", version))
		}
	}
	for i, part := range parts {
		if len(part) < 10 {
			t.Fatalf("part %d of the surface has only %q", i, part)
		}
		lines = append(lines, part...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func formats(t *testing.T, s site) []release.Format {
	return decode[struct{ Formats []release.Format }](t, []byte(s.run(t, "version", "--json"))).Formats
}

func (r *restored) keepsTheSurface(t *testing.T) {
	present := surface(t)
	for line := range strings.Lines(string(r.fixture.get(t, "surface.txt"))) {
		if line = strings.TrimSpace(line); !slices.Contains(present, line) {
			t.Errorf("this is gone: %s", line)
		}
	}
}

var (
	subcommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) `)
	flagLine   = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	keyword    = regexp.MustCompile(`\b[A-Z][A-Z0-9_]+\b`)
)

func commandLines(t *testing.T, s site, words ...string) []string {
	help, name := s.run(t, append(slices.Clone(words), "--help")...), strings.Join(append([]string{"command strait"}, words...), " ")
	lines := []string{name}
	_, listed, _ := strings.Cut(help, "Usage:")
	for section := range strings.SplitSeq(listed, "\n\n") {
		switch title, body, _ := strings.Cut(section, "\n"); {
		case title == "Flags:":
			for _, flags := range flagLine.FindAllStringSubmatch(body, -1) {
				if flags[2] != "--help" {
					lines = append(lines, name+" "+flags[2], strings.TrimSpace(name+" "+flags[1]))
				}
			}
		case strings.HasSuffix(title, ":") && !slices.Contains([]string{"Global Flags:", "Examples:", "Aliases:"}, title):
			for _, sub := range subcommand.FindAllStringSubmatch(body, -1) {
				lines = append(lines, commandLines(t, s, append(slices.Clone(words), sub[1])...)...)
			}
		}
	}
	return lines
}

func page(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/reference/" + name)
	must(t, err)
	return string(text)
}

func matches(t *testing.T, name, prefix, pattern string) (lines []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page(t, name), -1) {
		lines = append(lines, prefix+match[1])
	}
	return lines
}

// rowsUnder returns the cells of the table in a page's section.
func rowsUnder(t *testing.T, name, heading string) (rows [][]string) {
	_, section, _ := strings.Cut(page(t, name), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if cells, found := strings.CutPrefix(line, "| `"); found {
			rows = append(rows, strings.Split(cells, " | "))
		}
	}
	if rows == nil {
		t.Fatalf("%s has no table under %q", name, heading)
	}
	return rows
}

// ggsciLines has each command's leading keywords, alone and with each further one.
func ggsciLines(t *testing.T) (lines []string) {
	leading := regexp.MustCompile(`^[A-Z!/]+( [A-Z]+\b)*`)
	for _, row := range rowsUnder(t, "ggsci.md", "Commands") {
		name := leading.FindString(row[0])
		lines = append(lines, "ggsci "+name)
		for _, word := range keyword.FindAllString(row[0][len(name):], -1) {
			lines = append(lines, "ggsci "+name+" "+word)
		}
	}
	return lines
}

// parameterLines has all that is accepted, with the files or parameters that it is accepted in.
func parameterLines(t *testing.T) (lines []string) {
	name := regexp.MustCompile("(?:^|, `)([A-Z][A-Z0-9_]*)")
	for _, heading := range []string{"Parameters that work", "Accepted with a warning", "Options and clauses"} {
		for _, row := range rowsUnder(t, "parameters.md", heading) {
			for _, match := range name.FindAllStringSubmatch(row[0], -1) {
				if !strings.HasPrefix(row[2], "Refused") {
					for place := range strings.SplitSeq(row[1], ", ") {
						lines = append(lines, "parameter "+match[1]+" in "+place)
					}
				}
			}
		}
	}
	return lines
}

// statusLines has the path of each field that JSON can give a type.
func statusLines(typ reflect.Type, prefix string, outer []reflect.Type) (lines []string) {
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		return statusLines(typ.Elem(), prefix, outer)
	case kind != reflect.Struct || slices.Contains(outer, typ):
		return nil
	}
	outer = append(slices.Clone(outer), typ)
	for field := range typ.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			lines = append(lines, statusLines(field.Type, prefix, outer)...)
		case name != "" && name != "-":
			lines = append(append(lines, prefix+name), statusLines(field.Type, prefix+name+".", outer)...)
		}
	}
	return lines
}

// servesTheRoutes asks with the stored read-only token, so that nothing is started or stopped.
func (r *restored) servesTheRoutes(t *testing.T) {
	west := r.copyHomes(t).west
	manager, _ := west.startManager(t)
	defer manager.stop(t)
	var base string
	suite.Eventually(t, "the dashboard is served", func() bool {
		base = strings.TrimSuffix(strings.TrimSpace(suite.Finish(t, west.start(t, "", "web")).Stdout), "/")
		return base != ""
	})
	for line := range strings.Lines(string(r.fixture.get(t, "surface.txt"))) {
		words := strings.Fields(line)
		if words[0] != "route" {
			continue
		}
		method, path := words[1], strings.Replace(words[2], "NAME", "REPMY", 1)
		request, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader("token="+r.facts.Token))
		must(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + r.facts.Token}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := new(http.Transport).RoundTrip(request)
		must(t, err)
		response.Body.Close()
		if response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusForbidden {
			t.Errorf("%s %s: %s", method, path, response.Status)
		}
	}
}
