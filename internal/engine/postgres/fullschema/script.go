package fullschema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A heading is what pg_dump says of an entry. Its names are not quoted, and may not be unique.
type heading struct{ kind, schema, name string }

func (h heading) String() string {
	if h.schema == "-" {
		return strings.ToLower(h.kind) + " " + h.name
	}
	return strings.ToLower(h.kind) + " " + h.name + " in schema " + h.schema
}

// An entry is one object of a dump, or its comment or its grants.
type entry struct {
	heading
	statements []string // without their semicolons
}

var (
	headingLine = regexp.MustCompile(`^-- Name: (.*); Type: ([A-Z ]+); Schema: (.*); Owner: `)
	dollarTag   = regexp.MustCompile(`^\$[A-Za-z_]*\$`)
)

// parse divides pg_dump's plain script. It reads whole statements, so that no text in a
// function's body or in a comment is taken for a heading or for a statement.
func parse(script string) ([]entry, error) {
	var entries []entry
	for script != "" {
		line, rest, _ := strings.Cut(script, "\n")
		if h := headingLine.FindStringSubmatch(line); h != nil {
			entries = append(entries, entry{heading: heading{kind: h[2], schema: h[3], name: h[1]}})
		}
		if line == "" || strings.HasPrefix(line, "--") || line[0] == '\\' { // the last is for psql
			script = rest
			continue
		}
		end := statementEnd(script)
		if end < 0 {
			return nil, fmt.Errorf("pg_dump's output ends inside a statement, which begins %.40q", line)
		}
		// The settings before the first entry, and between entries, are no part of any.
		if statement := script[:end]; len(entries) > 0 && !strings.HasPrefix(statement, "SET default_") {
			last := &entries[len(entries)-1]
			last.statements = append(last.statements, statement)
		}
		script = strings.TrimLeft(script[end+1:], " ")
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		return len(e.statements) == 0 || strings.HasPrefix(e.statements[0], `CREATE EVENT TRIGGER "strait_`) ||
			strings.HasPrefix(e.statements[0], `COMMENT ON EVENT TRIGGER "strait_`)
	}), nil
}

// statementEnd finds the semicolon that ends the first statement, or returns -1. All names are
// in quotes, and a doubled quote reads as the end of one text and the start of the next.
func statementEnd(script string) int {
	depth, inBody := 0, false
	for i := 0; i < len(script); i++ {
		quote := ""
		switch rest := script[i:]; rest[0] {
		case '\'', '"':
			quote = rest[:1]
		case '$':
			quote = dollarTag.FindString(rest)
		case '(':
			depth++
		case ')':
			depth--
		case 'B':
			inBody = inBody || strings.HasPrefix(rest, "BEGIN ATOMIC\n")
		case '\n': // the statements in such a body are indented
			inBody = inBody && !strings.HasPrefix(rest, "\nEND;")
		case ';':
			if depth == 0 && !inBody {
				return i
			}
		}
		if quote != "" {
			length := strings.Index(script[i+len(quote):], quote)
			if length < 0 {
				return -1
			}
			i += length + 2*len(quote) - 1
		}
	}
	return -1
}
