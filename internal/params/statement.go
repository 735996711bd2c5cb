package params

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A statement is one parameter with its arguments, and a place among them. Its
// first failure ends it, so that its readers need not check each step.
type statement struct {
	*parser
	parameter *parameter // nil if there is none of the name
	head      token
	arguments []token
	position  int
	failed    bool
	// private says that any word may be a password, so that no message quotes one.
	private bool
	// listed, if set, stands for the statement in the listing.
	listed string
}

func newStatement(head token) *statement {
	s := &statement{head: head, parameter: lookUp(head.text), failed: head.broken}
	s.private = s.parameter != nil && s.parameter.private
	return s
}

func (s *statement) add(t token) {
	s.arguments = append(s.arguments, t)
	s.failed = s.failed || t.broken
	s.private = s.private || t.password
}

func (s *statement) name() string { return strings.ToUpper(s.head.text) }

func (s *statement) fail(at token, format string, args ...any) {
	if !s.failed {
		s.errorf(at, format, args...)
	}
	s.failed = true
}

// more passes over commas, which are optional, and reports whether anything is left.
func (s *statement) more() bool {
	for s.position < len(s.arguments) && s.arguments[s.position].is(",") {
		s.position++
	}
	return !s.failed && s.position < len(s.arguments)
}

// peek returns the next token. At the end, it has no text and the statement's place.
func (s *statement) peek() token {
	if s.more() {
		return s.arguments[s.position]
	}
	end := s.head
	end.text = ""
	return end
}

// accept takes the next token if it is one of the words.
func (s *statement) accept(words ...string) bool {
	found := s.peek().is(words...)
	if found {
		s.position++
	}
	return found
}

// valueLength counts the tokens before the next space or comma outside parentheses.
func valueLength(tokens []token) int {
	depth := 0
	for i, t := range tokens {
		switch {
		case i > 0 && depth == 0 && (!t.glued || t.is(",") || tokens[0].is(",")):
			return i
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		}
	}
	return len(tokens)
}

// value takes the next value, with its quotes.
func (s *statement) value(what string) token {
	first := s.peek()
	if first.text == "" {
		s.fail(s.head, "%s needs %s", s.name(), what)
		return first
	}
	rest := s.arguments[s.position:]
	length := valueLength(rest)
	first.text, s.position = join(rest[:length]), s.position+length
	if Unquote(first.text) == "" {
		s.fail(first, "%s needs %s, and this is empty", s.name(), what)
	}
	return first
}

// largestCount is for numbers that have no limit of their own. So many days still fit a Duration.
const largestCount = 100_000

func (s *statement) number(least, most int) int {
	t := s.value("a number")
	n, err := strconv.Atoi(t.text)
	if err != nil || n < least || n > most {
		s.fail(t, "%s needs a whole number from %d to %d here", s.name(), least, most)
	}
	return n
}

var units = map[string]time.Duration{"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": 24 * time.Hour}

// duration reads the number after a keyword that ends in its unit, such as WAITMINUTES.
func (s *statement) duration(keyword string, least int) time.Duration {
	for name, unit := range units {
		if strings.HasSuffix(keyword, name) {
			return time.Duration(s.number(least, largestCount)) * unit
		}
	}
	panic(keyword + " has no unit")
}

// once refuses a second value for what the named parameters set.
func (s *statement) once(at token, names ...string) {
	for _, name := range names {
		if earlier, found := s.given[name]; found {
			s.fail(at, "only one %s may be given, and there is one at %s:%d", strings.Join(names, " or "), earlier.file, earlier.line)
		}
	}
}

// options reads the rest of the statement by the table. It deals with options
// that are ignored or refused, and yields the names of those that work.
func (s *statement) options(yield func(name string) bool) {
	for s.more() {
		t := s.peek()
		s.position++
		name := strings.ToUpper(t.text)
		i := slices.IndexFunc(s.parameter.options, func(o option) bool { return slices.Contains(strings.Fields(o.names), name) })
		if i < 0 {
			s.unexpected(t)
			return
		}
		switch o := s.parameter.options[i]; o.class {
		case works:
			if !yield(name) {
				return
			}
		case ignored:
			s.warnf(t, "%s does nothing. %s", name, o.text)
			s.skip(o)
		case refused:
			s.errorf(t, "%s is refused. %s", name, o.text)
			s.skipToOption()
		}
	}
}

// skip passes over the values of an option: one for each word of its usage, or
// all up to a comma if that ends in dots.
func (s *statement) skip(o option) {
	for _, word := range strings.Fields(o.usage) {
		s.value("a value after its option")
		for strings.HasSuffix(word, "...") && s.position < len(s.arguments) && !s.arguments[s.position].is(",") && !s.failed && !s.atOption() {
			s.value("a value")
		}
	}
}

func (s *statement) skipToOption() {
	for s.more() && !s.atOption() {
		s.value("a value")
	}
}

func (s *statement) atOption() bool { return s.peek().is(s.parameter.optionNames()...) }

// end refuses whatever has not been read.
func (s *statement) end() {
	if s.more() {
		s.unexpected(s.peek())
	}
}

func (s *statement) unexpected(t token) {
	advice := didYouMean(closest(strings.ToUpper(t.text), s.parameter.optionNames()))
	if advice == "" {
		advice = " Write: " + strings.TrimSpace(s.name()+" "+s.parameter.usage)
	}
	s.fail(t, "%s is not expected in %s.%s", s.show(t), s.name(), advice)
}

// previous returns the token that was read last. In a clause's reader, that is at first its name.
func (s *statement) previous() token { return s.arguments[s.position-1] }

// bracketed takes a part in parentheses, and lets read go through what is inside as if
// that were the whole statement. example shows the clause, for a message.
func (s *statement) bracketed(example string, read func()) {
	name := s.previous()
	if !s.accept("(") {
		s.fail(name, "%s needs parentheses, as in %s", strings.ToUpper(name.text), example)
		return
	}
	whole, end := s.arguments, s.position
	for depth := 0; end < len(whole) && (depth > 0 || !whole[end].is(")")); end++ {
		depth += nesting(whole[end])
	}
	if s.arguments = whole[:end]; !s.more() {
		s.fail(name, "%s is empty. Write it like %s", strings.ToUpper(name.text), example)
	} else {
		read()
		s.end()
	}
	s.arguments, s.position = whole, min(end+1, len(whole))
}

func nesting(t token) int {
	switch t.text {
	case "(":
		return 1
	case ")":
		return -1
	}
	return 0
}
