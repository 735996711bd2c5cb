package sqlite

import (
	"regexp"
	"slices"
	"strings"
)

// A definition is the text of a CREATE TABLE, cut up so that one part can change while all
// others stay as the user wrote them. SQLite has accepted it, so its syntax is sound.
type definition struct {
	head, tail  phrase // up to the first parenthesis, and from its mate on
	columns     []*columnDefinition
	constraints []phrase
}

// A columnDefinition is a name, a type and constraints, each of which may begin with CONSTRAINT and a name.
type columnDefinition struct {
	name        token
	declared    phrase
	constraints []phrase
}

// A token is a word, a quoted text, a sign, or all that is in a pair of parentheses.
type token struct{ gap, text string } // gap is the white space and comments before it

type phrase []token

var tokenShape = regexp.MustCompile(`(?s)^((?:\s|--[^\n]*|/\*.*?(?:\*/|$))*)` +
	`("(?:[^"]|"")*"|[xX]?'(?:[^']|'')*'|\x60(?:[^\x60]|\x60\x60)*\x60|\[[^\]]*\]|[\w$[:^ascii:]]+|.|$)`)

// tokenize leaves out a comment at the end.
func tokenize(text string) (tokens phrase) {
	depth, start := 0, 0
	for at := 0; ; {
		match := tokenShape.FindStringSubmatch(text[at:])
		gap, word := match[1], match[2]
		if word == "" {
			return tokens
		}
		if depth == 0 {
			tokens, start = append(tokens, token{gap: gap}), at+len(gap)
		}
		switch at += len(match[0]); word {
		case "(":
			depth++
		case ")":
			depth--
		}
		tokens[len(tokens)-1].text = text[start:at]
	}
}

func (t token) is(keywords ...string) bool { return slices.Contains(keywords, fold(t.text)) }

func (t token) isGroup() bool { return t.text[0] == '(' }

// names reports whether the token, quoted or not, is a name.
func (t token) names(name string) bool {
	text := t.text
	switch quote := text[:1]; quote {
	case `"`, "'", "`":
		text = strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
	case "[":
		text = text[1 : len(text)-1]
	}
	return fold(text) == fold(name)
}

func (p phrase) String() string {
	var text strings.Builder
	for _, t := range p {
		text.WriteString(t.gap + t.text)
	}
	return text.String()
}

// kind returns a constraint's first keyword, in lower case.
func (p phrase) kind() string {
	if len(p) > 2 && p[0].is("constraint") {
		p = p[2:]
	}
	return fold(p[0].text)
}

func (p phrase) isNamed(name string) bool {
	return len(p) > 1 && p[0].is("constraint") && p[1].names(name)
}

func (p phrase) refersTo(table string) bool {
	i := slices.IndexFunc(p, func(t token) bool { return t.is("references") })
	return i >= 0 && p[i+1].names(table)
}

func parseDefinition(text string) *definition {
	tokens := tokenize(text)
	i := slices.IndexFunc(tokens, token.isGroup)
	d := &definition{head: append(tokens[:i:i], token{tokens[i].gap, "("}), tail: append(phrase{{"\n", ")"}}, tokens[i+1:]...)}
	body := tokenize(tokens[i].text[1 : len(tokens[i].text)-1])
	for len(body) > 0 {
		end := slices.IndexFunc(body, func(t token) bool { return t.is(",") })
		if end < 0 {
			end = len(body)
		}
		item := body[:end]
		if body = body[min(end+1, len(body)):]; item[0].is("constraint", "primary", "unique", "check", "foreign") {
			_, constraints := cutConstraints(item, "foreign") // they need no commas between them
			d.constraints = append(d.constraints, constraints...)
			continue
		}
		declared, constraints := cutConstraints(item[1:], "not", "null", "default", "collate", "references", "generated", "as")
		d.columns = append(d.columns, &columnDefinition{item[0], declared, constraints})
	}
	return d
}

// cutConstraints cuts a phrase before each keyword that begins a constraint: those that columns and tables share, and more.
func cutConstraints(p phrase, more ...string) (before phrase, constraints []phrase) {
	for i, t := range p {
		begins := t.is("constraint", "primary", "unique", "check") || t.is(more...)
		continues := i > 0 && p[i-1].is("constraint", "set", "not", "default", "always", "collate", "references", "-", "+") ||
			i > 1 && p[i-2].is("constraint") || t.is("not") && i+1 < len(p) && p[i+1].is("deferrable")
		switch last := len(constraints) - 1; {
		case begins && !continues:
			constraints = append(constraints, phrase{t})
		case last < 0:
			before = append(before, t)
		default:
			constraints[last] = append(constraints[last], t)
		}
	}
	return before, constraints
}

func (d *definition) String() string {
	var items []string
	for _, c := range d.columns {
		items = append(items, slices.Concat(phrase{c.name}, c.declared, slices.Concat(c.constraints...)).String())
	}
	for _, c := range d.constraints {
		items = append(items, c.String())
	}
	return d.head.String() + strings.Join(items, ",") + d.tail.String()
}

// column returns nil if there is none.
func (d *definition) column(name string) *columnDefinition {
	for _, c := range d.columns {
		if c.name.names(name) {
			return c
		}
	}
	return nil
}

func (d *definition) add(constraint string) {
	d.constraints = append(d.constraints, tokenize("\n  "+constraint))
}

// remove takes constraints from the table and from its columns.
func (d *definition) remove(unwanted func(phrase) bool) {
	d.constraints = slices.DeleteFunc(d.constraints, unwanted)
	for _, c := range d.columns {
		c.constraints = slices.DeleteFunc(c.constraints, unwanted)
	}
}

// replace puts a clause, which may be empty, in place of the constraints of one kind.
func (c *columnDefinition) replace(kind, clause string) {
	c.constraints = slices.DeleteFunc(c.constraints, func(p phrase) bool { return p.kind() == kind })
	if clause != "" {
		c.constraints = append(c.constraints, tokenize(clause))
	}
}
