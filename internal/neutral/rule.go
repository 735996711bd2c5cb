package neutral

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/mapping"
)

// Cases lists every Case.
var Cases = []Case{ZeroDate, NUL, NonFinite, Range, Precision, Character, Label}

// An Action is what a Rule does with an unfit value.
type Action string

// The actions.
const (
	Abend Action = "ABEND"
	Null  Action = "NULL"
	Value Action = "VALUE" // store the rule's own value
	Round Action = "ROUND"
	Strip Action = "STRIP" // drop the characters that are in the way
)

// A Rule is the user's choice for one Case: the parameter UNFITVALUE.
type Rule struct {
	Case   Case
	Action Action
	// Value is in the neutral form.
	Value string
	// Table, if set, matches the target's tables.
	Table *mapping.Pattern
	// Column, if set, is as it was written: letter case matters only in double quotes.
	Column string
}

// ParseCase reads a case's name, in any letter case.
func ParseCase(word string) (Case, error) {
	if c := Case(strings.ToUpper(word)); slices.Contains(Cases, c) {
		return c, nil
	}
	return "", fmt.Errorf("%.40q is not a case: write ZERODATE, NUL, NONFINITE, RANGE, PRECISION, CHARACTER or LABEL", word)
}

// ParseAction reads the name of an action for the case, in any letter case.
func (c Case) ParseAction(word string) (Action, error) {
	switch a := Action(strings.ToUpper(word)); {
	case a == Round && c != Precision:
		return "", errors.New("ROUND is only for PRECISION: write NULL, VALUE or ABEND")
	case a == Strip && c != NUL && c != Character:
		return "", errors.New("STRIP is only for NUL and CHARACTER: write NULL, VALUE or ABEND")
	case slices.Contains([]Action{Abend, Null, Value, Round, Strip}, a):
		return a, nil
	}
	return "", fmt.Errorf("%.40q is not an action: write NULL, VALUE, ROUND, STRIP or ABEND", word)
}

var (
	columnName = regexp.MustCompile(`^(?:"(?:[^"]|"")+"|[\pL\pN_$]+)$`)
	plainName  = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	flagShape  = regexp.MustCompile(`(?s)^(\w+)(?::((?:"[^"]*"|[^":=])+)(?::((?:"[^"]*"|[^":=])+))?)?=(\w+)(:.*)?$`)
)

// ParseColumn checks what follows COLUMN.
func ParseColumn(text string) (string, error) {
	if !columnName.MatchString(text) {
		return "", fmt.Errorf(`%.80q is not a column's name: write it like shipped or "Odd name"`, text)
	}
	return text, nil
}

// ParseFlag reads a rule in the form that Flag writes.
func ParseFlag(text string) (r Rule, err error) {
	parts := flagShape.FindStringSubmatch(text)
	if parts == nil {
		return r, fmt.Errorf("%.80q is not a rule: write CASE[:TABLE[:COLUMN]]=ACTION, as in zerodate=null or zerodate:orders:shipped=value:1970-01-01", text)
	}
	if strings.ContainsFunc(text, func(c rune) bool { return c == utf8.RuneError || unicode.IsControl(c) }) {
		return r, errors.New("a rule must be one line of UTF-8 text")
	}
	if r.Case, err = ParseCase(parts[1]); err != nil {
		return r, err
	}
	if r.Action, err = r.Case.ParseAction(parts[4]); err != nil {
		return r, err
	}
	var valued bool
	if r.Value, valued = strings.CutPrefix(parts[5], ":"); valued != (r.Action == Value) {
		return r, errors.New("the action value, and no other, takes a colon and the text to store, as in zerodate=value:1970-01-01")
	}
	if parts[2] != "" {
		r.Table = new(mapping.Pattern)
		*r.Table, err = mapping.ParsePattern(parts[2])
	}
	if parts[3] != "" && err == nil {
		r.Column, err = ParseColumn(parts[3])
	}
	return r, err
}

// Flag gives the rule as the argument of sync's --unfit: CASE[:TABLE[:COLUMN]]=ACTION.
func (r Rule) Flag() string {
	text := strings.ToLower(string(r.Case))
	if r.Table != nil {
		text += ":" + r.Table.String()
	}
	if r.Column != "" {
		text += ":" + r.Column
	}
	if text += "=" + strings.ToLower(string(r.Action)); r.Action == Value {
		text += ":" + r.Value
	}
	return text
}

// String gives the rule as a line of a parameter file.
func (r Rule) String() string {
	text := fmt.Sprintf("UNFITVALUE %s, %s", r.Case, r.Action)
	if r.Action == Value {
		text += " '" + strings.ReplaceAll(r.Value, "'", "''") + "'"
	}
	return text + r.scope()
}

func (r Rule) scope() (text string) {
	if r.Table != nil {
		text = ", TABLE " + r.Table.String()
	}
	if r.Column != "" {
		text += ", COLUMN " + r.Column
	}
	return text
}

// Replaces reports whether two rules are for the same values.
func (r Rule) Replaces(other Rule) bool { return r.Case == other.Case && r.scope() == other.scope() }

// For returns the rule limited to one column of one table.
func (r Rule) For(table change.TableName, column string) Rule {
	quote := func(name string) string {
		return mapping.ColumnName{Name: name, Quoted: !plainName.MatchString(name)}.String()
	}
	if pattern, err := mapping.ParsePattern(quote(table.Schema) + "." + quote(table.Name)); err == nil {
		r.Table, r.Column = &pattern, quote(column)
	}
	return r
}

func (r Rule) covers(defaultSchema string, table *change.Table, column string) bool {
	switch {
	case r.Table != nil && !r.Table.Match(table.Name, defaultSchema) && !r.Table.Match(table.Family(), defaultSchema):
		return false
	case strings.HasPrefix(r.Column, `"`):
		return strings.ReplaceAll(r.Column[1:len(r.Column)-1], `""`, `"`) == column
	}
	return r.Column == "" || strings.EqualFold(r.Column, column)
}

// specificity puts a column before a table's name, that before a wildcard, and that before nothing.
func (r Rule) specificity() (n int) {
	if r.Table != nil {
		if n = 2; r.Table.Wild() {
			n = 1
		}
	}
	if r.Column != "" {
		n += 2
	}
	return n
}
