package ddl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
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
