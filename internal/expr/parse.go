package expr

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	longestText    = 64 << 10
	deepestNesting = 64
)

// A form is what a token, or a node of the syntax tree, is.
type form uint8

const (
	endForm form = iota
	numberForm
	textForm
	nameForm
	quotedForm
	callForm
	operatorForm
	markerForm // @NULL, @PRESENT or @ABSENT
	testForm   // a column and a marker, with = or <> between them
)

type syntax struct {
	form form
	// text is a literal or a name without its quotes, an operator, or a function's name in upper case.
	text       string
	start, end int
	args       []*syntax
	function   *function
}

// word returns a bare word or a literal in upper case, for arguments that are keywords.
func (s *syntax) word() string {
	if s.form != nameForm && s.form != textForm {
		return ""
	}
	return strings.ToUpper(s.text)
}

func (s *syntax) isName() bool { return s.form == nameForm || s.form == quotedForm }

// isColumn reports whether s is a name, or @BEFORE or @AFTER of one.
func (s *syntax) isColumn() bool {
	return s.isName() || s.form == callForm && (s.text == "@BEFORE" || s.text == "@AFTER")
}

func (s *syntax) mentions(column string) bool {
	return s.form == quotedForm && s.text == column || s.form == nameForm && strings.EqualFold(s.text, column) ||
		slices.ContainsFunc(s.args, func(arg *syntax) bool { return arg.mentions(column) })
}

// Parse reads an expression of FILTER, COLMAP or TOKENS. Its errors are *Error.
func Parse(text string) (*Expr, error) { return (&parser{text: text}).parse() }

// ParseWhere reads the condition of a WHERE, with or without its outer parentheses. Its errors are *Error.
func ParseWhere(text string) (*Expr, error) { return (&parser{text: text, where: true}).parse() }

// A parser keeps its first error, after which it sees only the end of the text.
type parser struct {
	text  string
	where bool
	next  syntax
	depth int
	err   *Error
}

func (p *parser) parse() (*Expr, error) {
	if len(p.text) > longestText {
		return nil, errorAt(0, "an expression may have at most %d KB", longestText>>10)
	}
	if !utf8.ValidString(p.text) {
		return nil, errorAt(0, "an expression must be UTF-8 text")
	}
	p.take()
	root := p.value()
	if p.next.form != endForm {
		p.unexpected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expr{p.text, root}, nil
}

func (p *parser) fail(err *Error) {
	if p.err == nil {
		p.err = err
	}
	p.next = syntax{start: len(p.text), end: len(p.text)}
}

func (p *parser) unexpected(wanted string) {
	if p.next.form == endForm {
		p.fail(errorAt(p.next.start, "the expression ends where it needs %s", wanted))
		return
	}
	p.fail(errorAt(p.next.start, "expected %s, not %.40q", wanted, p.text[p.next.start:p.next.end]))
}

// tokenShape has a group for each form from numberForm to operatorForm.
var tokenShape = regexp.MustCompile(`^(?:((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|('(?:[^']|'')*')|([\pL_$#][\pL\pM\pN_$#]*)|("(?:[^"]|"")+")|(@\w+)|(<>|<=|>=|!=|[-+*/\\=<>(),]))`)

// take returns the next token, and reads the one after it.
func (p *parser) take() *syntax {
	taken := p.next
	rest := strings.TrimLeft(p.text[taken.end:], " \t\r\n")
	start := len(p.text) - len(rest)
	groups := tokenShape.FindStringSubmatch(rest)
	switch {
	case rest == "":
		p.next = syntax{start: start, end: start}
	case groups == nil && (rest[0] == '\'' || rest[0] == '"'):
		p.fail(errorAt(start, "this quote is never closed, or the name in it is empty"))
	case groups == nil:
		p.fail(errorAt(start, "%.1q has no meaning in an expression", rest))
	default:
		text := groups[0]
		p.next = syntax{form: numberForm + form(slices.Index(groups[1:], text)), text: text, start: start, end: start + len(text)}
		switch upper := strings.ToUpper(text); {
		case p.next.form == textForm || p.next.form == quotedForm:
			p.next.text = strings.ReplaceAll(text[1:len(text)-1], text[:1]+text[:1], text[:1])
		case upper == "AND" || upper == "OR":
			p.next.form, p.next.text = operatorForm, upper
		case upper == "@NULL" || upper == "@PRESENT" || upper == "@ABSENT":
			p.next.form, p.next.text = markerForm, upper
		case p.next.form == callForm:
			p.next.text = upper
		case text == "!=":
			p.next.text = "<>"
		}
	}
	return &taken
}

func (p *parser) at(operators ...string) bool {
	return p.next.form == operatorForm && slices.Contains(operators, p.next.text)
}

func (p *parser) expect(operator string) (end int) {
	if !p.at(operator) {
		p.unexpected(`"` + operator + `"`)
	}
	return p.take().end
}

// levels has the binary operators, from the loosest to the tightest.
var levels = [][]string{{"OR"}, {"AND"}, {"=", "<>", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/", `\`}}

const comparisonLevel = 2

func (p *parser) value() *syntax { return p.unmarked(p.binary(0)) }

func (p *parser) unmarked(s *syntax) *syntax {
	if s.form == markerForm {
		p.fail(errorAt(s.start, "%s is only for testing a column, as in amount = %[1]s or amount <> %[1]s. To store NULL, write @COLSTAT (NULL)", s.text))
	}
	return s
}

func (p *parser) binary(level int) *syntax {
	if level == len(levels) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for chained := false; p.at(levels[level]...); chained = true {
		switch {
		case p.where && level > comparisonLevel:
			p.fail(errorAt(p.next.start, "WHERE does no arithmetic: use FILTER"))
		case chained && level == comparisonLevel:
			p.fail(errorAt(p.next.start, "comparisons do not chain: join them with AND"))
		}
		s := p.take()
		right := p.binary(level + 1)
		if right.form == markerForm && left.isColumn() && (s.text == "=" || s.text == "<>") {
			s.form = testForm
		} else {
			p.unmarked(left)
			p.unmarked(right)
		}
		s.start, s.end, s.args = left.start, right.end, []*syntax{left, right}
		left = s
	}
	return left
}

func (p *parser) operand() *syntax {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > deepestNesting {
		p.fail(errorAt(p.next.start, "an expression may nest at most %d deep", deepestNesting))
	}
	switch {
	case p.at("("):
		start := p.take().start
		s := p.value()
		if end := p.expect(")"); s.form == operatorForm {
			s.start, s.end = start, end
		}
		return s
	case p.at("-", "+"):
		s := p.take()
		operand := p.unmarked(p.operand())
		if s.end = operand.end; operand.form == numberForm && operand.text[0] != '-' && operand.text[0] != '+' {
			s.form, s.text = numberForm, s.text+operand.text
			return s
		}
		if p.where {
			p.fail(errorAt(s.start, "WHERE does no arithmetic: use FILTER"))
		}
		s.args = []*syntax{{form: numberForm, text: "0"}, operand}
		return s
	case p.next.form == callForm:
		return p.call()
	case p.next.form == endForm || p.next.form == operatorForm:
		p.unexpected("a column, a number, a literal or a function")
	case p.next.form == numberForm:
		if _, ok := parseNumber([]byte(p.next.text)); !ok {
			p.fail(errorAt(p.next.start, "a number may have at most %d digits", mostDigits))
		}
	}
	s := p.take()
	if s.form == nameForm && p.at("(") {
		p.fail(errorAt(s.start, "%.40s is not an operator, and a function's name begins with @", s.text))
	}
	return s
}

func (p *parser) call() *syntax {
	s := p.take()
	f := functions[s.text]
	switch {
	case f == nil:
		p.fail(errorAt(s.start, "Strait has no function %.40s: see docs/reference/functions.md for those that it has", s.text))
	case p.where:
		p.fail(errorAt(s.start, "WHERE takes no functions: use FILTER for %s", s.text))
	}
	p.expect("(")
	for more := !p.at(")"); more; {
		s.args = append(s.args, p.value())
		if more = p.at(","); more {
			p.take()
		}
	}
	if s.end = p.expect(")"); p.err != nil {
		return s
	}
	s.function = f
	if n := len(s.args); n < f.least || n > f.most || f.paired && (n-f.least)%2 != 0 {
		p.fail(errorAt(s.start, "%s has the wrong number of arguments: write %[1]s (%s)", s.text, f.usage))
	} else if f.check != nil {
		if err := f.check(s); err != nil {
			p.fail(err)
		}
	}
	return s
}
