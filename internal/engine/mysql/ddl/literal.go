package ddl

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"strait/internal/engine/mysql/binlog/statement"
)

// A literal is a default as it was written. The zero literal is none, or NULL.
type literal struct {
	form    literalForm
	text    string
	formula expression
}

type literalForm uint8

const (
	noValue  literalForm = iota
	numeric              // text has its sign and digits
	textual              // text is UTF-8
	bytewise             // text is the bytes of a hexadecimal or a bit literal
	present              // the time; text has its precision, if that was given
	computed
)

var (
	hexWord  = regexp.MustCompile(`^0x[0-9a-fA-F]+$`)
	bitsWord = regexp.MustCompile(`^0b[01]+$`)
)

func (p *parser) defaultValue() literal {
	if p.is("(") {
		formula := p.parenthesized()
		// MariaDB makes nothing of parentheses around a constant.
		if l, plain := p.plainly(formula); plain && p.MariaDB {
			return l
		}
		return literal{form: computed, formula: formula}
	}
	l, ok := p.literal()
	if !ok && p.MariaDB && p.peek(0).IsName() { // a function, or another column
		start := p.rest
		if p.take(); p.is("(") {
			p.parenthesized()
		}
		return literal{form: computed, formula: p.portable(start[:len(start)-len(p.rest)])}
	} else if !ok {
		p.stumble()
	}
	return l
}

// plainly reads an expression that is only a literal.
func (p *parser) plainly(e expression) (literal, bool) {
	inner := parser{Session: p.Session, rest: e}
	l, ok := inner.literal()
	return l, ok && inner.err == nil && !inner.more()
}

func (p *parser) literal() (l literal, ok bool) {
	first, second := p.peek(0), p.peek(1)
	prefixed := first.Class == statement.Word && second.Class == statement.String
	switch {
	case p.accept("NULL"):
	case p.accept("TRUE"):
		l = literal{form: numeric, text: "1"}
	case p.accept("FALSE"):
		l = literal{form: numeric, text: "0"}
	case first.Class == statement.Number:
		l = literal{form: numeric, text: p.take().Text}
	case first.Is("-", "+") && second.Class == statement.Number:
		l = literal{form: numeric, text: strings.TrimPrefix(p.take().Text, "+") + p.take().Text}
	case p.acceptAny("CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP") || second.Is("(") && p.accept("NOW"):
		if l.form = present; !p.accept("(", ")") && p.accept("(") {
			l.text = fmt.Sprint(p.number())
			p.expect(")")
		}
	case prefixed && first.Is("X", "B"):
		p.rest = p.rest[2:]
		l = p.digitsOf(first.Is("X"), second.Text)
	case first.Class == statement.Word && (hexWord.MatchString(first.Text) || bitsWord.MatchString(first.Text)):
		l = p.digitsOf(first.Text[1] == 'x', p.take().Text[2:])
	case prefixed && (first.Is("N", "DATE", "TIME", "TIMESTAMP") || introduces(first) && readsAlike(first.Text, second.Text, p.Client)):
		p.take()
		fallthrough
	case first.Class == statement.String:
		var text strings.Builder
		for p.peek(0).Class == statement.String {
			text.WriteString(p.text())
		}
		l = literal{form: textual, text: text.String()}
	default:
		return l, false
	}
	return l, true
}

func (p *parser) digitsOf(hexadecimal bool, digits string) literal {
	var raw []byte
	var err error
	if hexadecimal {
		raw, err = hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
	} else {
		for digits = strings.Repeat("0", -len(digits)&7) + digits; digits != "" && err == nil; digits = digits[8:] {
			var n uint64
			n, err = strconv.ParseUint(digits[:8], 2, 8)
			raw = append(raw, byte(n))
		}
	}
	if err != nil {
		p.fail("a literal is malformed")
	}
	return literal{form: bytewise, text: string(raw)}
}
