package expr

import (
	"strings"

	"strait/internal/change"
)

// A compiler keeps its first error, and goes on with nodes that are never run.
type compiler struct {
	*Program
	table *change.Table
	site  Site
	err   *Error
}

func newCompiler(e *Expr, table *change.Table, site Site) *compiler {
	return &compiler{Program: &Program{machine: machine{source: e.text}, Bare: e.root.isColumn()}, table: table, site: site}
}

func (c *compiler) fail(at *syntax, format string, args ...any) node {
	if c.err == nil {
		c.err = errorAt(at.start, format, args...)
	}
	return stateNode(change.Absent)
}

func (c *compiler) compileRoot(root *syntax) node {
	n := c.compile(root)
	c.Type, c.value, c.Bare = n.typ, c.asNeutral(n), c.Bare && len(c.Uses) == 1
	if n.class() == anyClass {
		c.Type.Kind = change.String
	}
	return n
}

func (c *compiler) finish() (*Program, error) {
	if c.err != nil {
		return nil, c.err
	}
	if c.Constant() {
		if _, err := c.Eval(&Input{}); err != nil {
			return nil, errorAt(0, "%v", err)
		}
	}
	return c.Program, nil
}

// A node is a compiled expression. It has the evaluator of the form in which its value
// arises; the compiler's as methods make the others from that.
type node struct {
	at  *syntax
	typ change.Type
	// literal marks a constant, which is converted once, when it is compiled.
	literal bool
	text    evaluator[[]byte] // the neutral form
	number  evaluator[number]
	truth   evaluator[bool]
}

// A class is a set of types whose values compare alike.
type class uint8

const (
	anyClass class = iota // @COLSTAT, which has no value
	textClass
	opaqueClass // text whose order means nothing
	bytesClass
	numberClass
	momentClass
	clockClass
)

func (n node) class() class {
	if n.typ.Array {
		return opaqueClass
	}
	switch n.typ.Kind {
	case "":
		return anyClass
	case change.String, change.Enum, change.Set, change.UUID, change.Bits:
		return textClass
	case change.Bytes, change.Geometry:
		return bytesClass
	case change.Integer, change.Decimal, change.Float, change.Boolean:
		return numberClass
	case change.Date, change.DateTime, change.Instant:
		return momentClass
	case change.Time, change.Duration:
		return clockClass
	}
	return opaqueClass
}

func (n node) is(kind change.Kind) bool { return n.typ.Kind == kind && !n.typ.Array }

// integral reports whether the node, as a number, is always whole.
func (n node) integral() bool {
	return n.is(change.Integer) || n.is(change.Boolean) || n.is(change.Bits) || n.class() == anyClass
}

func (n node) describe() string {
	if n.typ.Array {
		return "an array"
	}
	return "of the kind " + string(n.typ.Kind)
}

func textNode(kind change.Kind, f evaluator[[]byte]) node {
	return node{typ: change.Type{Kind: kind}, text: f}
}

// withScale sets how many fractional digits a moment may have, which is what a target's column is checked against.
func (n node) withScale(digits int) node {
	n.typ.Scale = digits
	return n
}

func numberNode(integral bool, f evaluator[number]) node {
	if integral {
		return node{typ: change.Type{Kind: change.Integer}, number: f}
	}
	return node{typ: change.Type{Kind: change.Decimal}, number: f}
}

// truthNode is 1 or 0 as a value, which a boolean column takes as well as a number's does.
func truthNode(f evaluator[bool]) node { return node{typ: change.Type{Kind: change.Integer}, truth: f} }

func literalNode(kind change.Kind, text string) node {
	data := []byte(text)
	return node{typ: change.Type{Kind: kind}, literal: true, text: func() ([]byte, change.State) { return data, change.Present }}
}

func stateNode(state change.State) node {
	return node{at: &syntax{}, text: func() ([]byte, change.State) { return nil, state }}
}

func (c *compiler) compile(s *syntax) (n node) {
	switch {
	case s.form == numberForm:
		value, _ := parseNumber([]byte(s.text))
		n = literalNode(numberNode(value.scale == 0, nil).typ.Kind, string(value.append(nil)))
	case s.form == textForm:
		n = literalNode(change.String, s.text)
	case s.word() == "TRUE" || s.word() == "FALSE":
		n = literalNode(change.Boolean, strings.ToLower(s.text[:1]))
	case s.isName():
		n = c.column(s)
	case s.form == callForm:
		n = s.function.compile(c, s)
	case s.form == testForm:
		n = c.markerTest(s)
	case s.text == "AND" || s.text == "OR":
		n = c.logical(s)
	case operations[s.text] != nil:
		n = c.arithmetic(s)
	default:
		n = truthNode(c.comparison(s.text, c.compile(s.args[0]), c.compile(s.args[1])))
	}
	n.at = s
	return n
}
