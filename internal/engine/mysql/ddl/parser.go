package ddl

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/mydb"
)

// A parser walks through tokens. Its first error takes it to their end, so that every loop stops.
type parser struct {
	*Session
	rest []statement.Token
	err  error
}

func (p *parser) fail(format string, args ...any) {
	if p.rest = nil; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

// stumble fails at the present token.
func (p *parser) stumble() {
	if t := p.peek(0); t.Class == statement.Word || t.Class == statement.Symbol {
		p.fail("it has %.30q where Strait does not know its meaning", t.Text)
	} else if p.rest = nil; p.err == nil {
		p.err = errors.New("it has a form that Strait does not know")
	}
}

func (p *parser) more() bool { return len(p.rest) > 0 }

func (p *parser) peek(ahead int) statement.Token {
	if ahead < len(p.rest) {
		return p.rest[ahead]
	}
	return statement.Token{}
}

func (p *parser) is(choices ...string) bool { return p.peek(0).Is(choices...) }

func (p *parser) take() statement.Token {
	t := p.peek(0)
	p.rest = p.rest[min(1, len(p.rest)):]
	return t
}

// accept moves past the keywords if they all come next.
func (p *parser) accept(keywords ...string) bool {
	for i, keyword := range keywords {
		if !p.peek(i).Is(keyword) {
			return false
		}
	}
	p.rest = p.rest[len(keywords):]
	return true
}

// acceptAny moves past one token if it is among the choices.
func (p *parser) acceptAny(choices ...string) bool {
	return p.is(choices...) && p.take().Class != statement.End
}

func (p *parser) expect(keywords ...string) {
	if !p.accept(keywords...) {
		p.stumble()
	}
}

// keyword takes a token in upper case.
func (p *parser) keyword() string { return strings.ToUpper(p.take().Text) }

func (p *parser) name() string {
	if !p.peek(0).IsName() {
		p.stumble()
	}
	return p.legible(p.take().Text)
}

// setting takes what may be a name or a string, after an optional equals sign.
func (p *parser) setting() string {
	if p.accept("="); p.peek(0).Class == statement.String {
		return p.take().Text
	}
	return p.name()
}

func (p *parser) legible(text string) string {
	if statement.Garbled(text) {
		p.fail("it has characters that Strait cannot convert")
	}
	return text
}

func (p *parser) text() string {
	if p.peek(0).Class != statement.String {
		p.stumble()
	}
	return p.legible(p.take().Text)
}

func (p *parser) number() int64 {
	n, err := strconv.ParseInt(p.peek(0).Text, 10, 64)
	if err != nil || p.peek(0).Class != statement.Number {
		p.stumble()
	}
	p.take()
	return n
}

func (p *parser) tableName(schema string) change.TableName {
	p.accept(".")
	name := change.TableName{Schema: schema, Name: p.name()}
	if p.accept(".") {
		name = change.TableName{Schema: name.Name, Name: p.name()}
	}
	return p.Fold(name)
}

// list reads items that are in parentheses, with commas between them.
func (p *parser) list(item func()) {
	p.expect("(")
	for item(); p.accept(","); {
		item()
	}
	p.expect(")")
}

func (p *parser) names() (names []string) {
	p.list(func() { names = append(names, p.name()) })
	return names
}

// until takes the tokens before the next of the choices that is outside parentheses, or before one that closes.
func (p *parser) until(choices ...string) []statement.Token {
	size := 0
	for depth := 0; size < len(p.rest); size++ {
		t := p.rest[size]
		if depth == 0 && (t.Is(")") || t.Is(choices...)) {
			break
		}
		if t.Is("(") {
			depth++
		} else if t.Is(")") {
			depth--
		}
	}
	taken := p.rest[:size:size]
	p.rest = p.rest[size:]
	return taken
}

// An expression is SQL that is passed on without being understood. It means the same under any sql_mode.
type expression []statement.Token

// parenthesized returns what is inside.
func (p *parser) parenthesized() expression {
	p.expect("(")
	inside := p.portable(p.until())
	p.expect(")")
	return inside
}

func (p *parser) portable(tokens []statement.Token) expression {
	for i, t := range tokens {
		switch p.legible(t.Text); {
		case t.Is("|") && i > 0 && tokens[i-1].Is("|") && p.SQLMode&modePipesAsConcat != 0, t.Is("NOT") && p.SQLMode&modeHighNotPrecedence != 0:
			p.fail("the meaning of an expression depends on sql_mode")
		case t.Is(";", "?", "@"), t.Is("NEXTVAL", "LASTVAL", "SETVAL") || t.Is("VALUE") && i > 0 && tokens[i-1].Is("NEXT", "PREVIOUS"):
			p.fail("an expression draws on a sequence or a variable")
		case t.Class == statement.String && i > 0 && introduces(tokens[i-1]) && !readsAlike(tokens[i-1].Text, t.Text, p.Client):
			p.fail("an expression has a string in another character set")
		}
	}
	return tokens
}

func introduces(t statement.Token) bool {
	return t.Class == statement.Word && strings.HasPrefix(t.Text, "_")
}

// readsAlike reports whether a string that names its character set is what it seems to be in UTF-8.
func readsAlike(introducer, text, client string) bool {
	introducer = strings.ToLower(introducer)
	if strings.HasPrefix(introducer, "_ucs2") || strings.HasPrefix(introducer, "_utf16") || strings.HasPrefix(introducer, "_utf32") {
		return text == ""
	}
	return isASCII(text) || strings.HasPrefix(introducer, "_utf8") && strings.HasPrefix(client, "utf8")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func (e expression) String() string {
	var out strings.Builder
	for i, t := range e {
		// Two minus signs and a blank would begin a comment.
		if i > 0 && (t.Spaced || t.Is("-") && e[i-1].Is("-") || t.Class == e[i-1].Class && t.Class != statement.Symbol) {
			out.WriteByte(' ')
		}
		switch t.Class {
		case statement.Name:
			out.WriteString(mydb.Ident(t.Text))
		case statement.String:
			out.WriteString(mydb.Literal(t.Text))
		default:
			out.WriteString(t.Text)
		}
	}
	return out.String()
}

// namesColumn reports whether a token is neither a function's name nor a string's prefix.
func (e expression) namesColumn(i int, name string) bool {
	return e[i].IsName() && strings.EqualFold(e[i].Text, name) &&
		(e[i].Class == statement.Name || i+1 == len(e) || !e[i+1].Is("(") && e[i+1].Class != statement.String)
}

func (e expression) mentions(column string) bool {
	for i := range e {
		if e.namesColumn(i, column) {
			return true
		}
	}
	return false
}

// looseKeywords are those of expressions that can also be a column's bare name.
var looseKeywords = strings.Fields("MICROSECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR DATE TIME DATETIME TIMESTAMP " +
	"JSON SIGNED END ESCAPE UNKNOWN ARRAY MEMBER COLUMNS HASH LIST CHARSET")

// follow gives columns their new names in an expression. Renamed is by the old ones.
func (p *parser) follow(e expression, renamed map[string]string) expression {
	followed := slices.Clone(e)
	for old, now := range renamed {
		for i := range e {
			if e.namesColumn(i, old) {
				if followed[i].Class, followed[i].Text = statement.Name, now; e[i].Is(looseKeywords...) {
					p.fail("a renamed column's name is also a keyword of an expression")
				}
			}
		}
	}
	return followed
}
