package statement

import (
	"fmt"
	"regexp"
	"strings"
)

// The limits of Tokens. The widest table that a server allows is far below them.
const (
	mostTokens = 1 << 18
	mostBytes  = 8 << 20
	mostDepth  = 200
)

// A Token is one piece of a statement.
type Token struct {
	Class Class
	// Text has neither the quotes nor the escapes of a Name or a String.
	Text string
	// Spaced says that a blank or a comment comes before it.
	Spaced bool
}

// A Class is a kind of token.
type Class uint8

// The classes.
const (
	End    = Class(end)
	Word   = Class(word)   // a keyword or a bare name
	Name   = Class(quoted) // in quotes
	String = Class(text)
	Symbol = Class(symbol) // one character
	Number = Symbol + 1    // without a sign
)

// Is reports whether t is one of the keywords or symbols.
func (t Token) Is(choices ...string) bool { return token{tokenKind(t.Class), t.Text}.is(choices...) }

// IsName reports whether t could be a name.
func (t Token) IsName() bool { return t.Class == Word || t.Class == Name }

var number = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)

// Tokens splits the statement, from its verb on.
func (r *Statement) Tokens() ([]Token, error) {
	s := r.start
	if s.kind != word {
		return nil, nil
	}
	if len(s.rest) > mostBytes {
		return nil, fmt.Errorf("it is longer than %d MB", mostBytes>>20)
	}
	list := []Token{{Class: Word, Text: s.text}}
	for depth := 0; len(list) <= mostTokens; {
		size := len(s.rest)
		if s.skipBlanks(); s.rest == "" {
			return list, nil
		}
		t := s.cutToken(list[len(list)-1], len(s.rest) < size)
		if list = append(list, t); t.Is(")") {
			depth--
		} else if t.Is("(") {
			depth++
		}
		if depth > mostDepth {
			return nil, fmt.Errorf("its parentheses are more than %d deep", mostDepth)
		}
	}
	return nil, fmt.Errorf("it has more than %d words and symbols", mostTokens)
}

func (s *tokens) cutToken(previous Token, spaced bool) Token {
	rest := s.rest
	if digits := number.FindString(rest); digits != "" && (spaced || !previous.IsName() && !previous.Is(".")) {
		if after := rest[len(digits):]; after == "" || !inWord(after[0]) {
			s.rest = after
			return Token{Number, digits, spaced}
		}
	}
	t := s.cut()
	if t.kind == text && s.SQLMode&modeNoBackslashEscapes == 0 {
		t.text = unescape(rest[:len(rest)-len(s.rest)])
	}
	return Token{Class(t.kind), t.text, spaced}
}

// The last two keep their backslash, for LIKE.
var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unescape reads a string with its quotes.
func unescape(literal string) string {
	var out strings.Builder
	for i := 1; i < len(literal)-1; i++ {
		if first := literal[i]; first == '\\' || first == literal[0] {
			i++
			if meant, special := escapes[literal[i]]; special {
				out.WriteString(meant)
				continue
			}
		}
		out.WriteByte(literal[i])
	}
	return out.String()
}
