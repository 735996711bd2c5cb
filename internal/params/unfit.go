package params

import (
	"strings"

	"strait/internal/mapping"
	"strait/internal/neutral"
)

var unfitOptions = []option{
	{"TABLE", works, "pattern", "Limits the rule to the target's tables that match."},
	{"COLUMN", works, "name", "Limits it further to one column. Letter case matters only in double quotes."},
}

// readWord reads a value with one of package neutral's parsers.
func readWord[T any](s *statement, what string, parse func(string) (T, error)) T {
	t := s.value(what)
	word, err := parse(t.text)
	if err != nil {
		s.fail(t, "%v", err)
	}
	return word
}

func readUnfitValue(s *statement) {
	var rule neutral.Rule
	rule.Case = readWord(s, "a case, such as ZERODATE", neutral.ParseCase)
	if rule.Action = readWord(s, "an action, such as NULL", rule.Case.ParseAction); rule.Action == neutral.Value {
		t := s.peek()
		if rule.Value = Unquote(t.text); !strings.HasPrefix(t.text, "'") || rule.Value == t.text {
			s.fail(t, "VALUE needs its text in single quotes, as in VALUE '1970-01-01'")
		}
		s.position = min(s.position+1, len(s.arguments))
	}
	for name := range s.options {
		switch at := s.previous(); {
		case name == "TABLE" && rule.Table == nil:
			pattern := readName(s, mapping.ParsePattern)
			rule.Table = &pattern
		case name == "COLUMN" && rule.Table != nil && rule.Column == "":
			rule.Column = readWord(s, "a column's name", neutral.ParseColumn)
		default:
			s.fail(at, "a rule takes one TABLE, and after it one COLUMN. For a column of every table, write TABLE *.*")
		}
	}
	s.file.Replicat.Unfit = append(s.file.Replicat.Unfit, rule)
}
