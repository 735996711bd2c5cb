package params

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a word with its quotes, a punctuation mark, or the end of a line.
type token struct {
	text                  string
	file                  string
	line, column          int
	fileDepth, macroDepth int
	glued                 bool // no space comes before it
	password              bool // a bare word after PASSWORD, in which punctuation means nothing
	broken                bool // it has been reported as an error
}

const (
	endOfLine   = "\n"
	punctuation = ",;()={}"
	curlyQuotes = "“”‘’"
)

// is reports whether the token is one of the words, in any letter case.
func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(t.text, word) })
}

var (
	lineEnds        = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	urlStart        = regexp.MustCompile(`^\w{1,20}://`)
	passwordKeyword = regexp.MustCompile(`(?i)^[a-z]*PASSWORD$`)
)

// lex splits a file into tokens. It drops comments and empty lines, and joins a
// line that ends in & to the next.
func lex(f *findings, start token, text string) (tokens []token) {
	at := start
	at.text, at.line = endOfLine, 0
	for line := range strings.SplitSeq(lineEnds.Replace(text), "\n") {
		at.line, at.column = at.line+1, 1
		before, continued := len(tokens), false
		for {
			rest := strings.TrimLeftFunc(line, unicode.IsSpace)
			at.column += utf8.RuneCountInString(line[:len(line)-len(rest)])
			first := len(tokens) == before
			if continued = continues(rest); continued || blank(rest) || first && opensComment(rest) {
				break
			}
			t := at
			t.glued = !first && len(rest) == len(line)
			t.password = !t.glued && len(tokens) > 0 && passwordKeyword.MatchString(tokens[len(tokens)-1].text) && !strings.ContainsAny(rest[:1], `,;)="'`)
			length, problem := scan(rest, t.password)
			if t.text, line = rest[:length], rest[length:]; problem == "" {
				problem = checkCharacters(t.text)
			}
			if t.broken = problem != ""; t.broken {
				f.errorf(t, "%s", problem)
			}
			tokens = append(tokens, t)
			at.column += utf8.RuneCountInString(t.text)
		}
		if len(tokens) > before && !continued {
			tokens = append(tokens, at)
		}
	}
	return append(tokens, at)
}

func blank(rest string) bool {
	rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
	return rest == "" || strings.HasPrefix(rest, "--")
}

func continues(rest string) bool { return strings.HasPrefix(rest, "&") && blank(rest[1:]) }

func opensComment(rest string) bool { return strings.EqualFold(untilSpace(rest), "COMMENT") }

func untilSpace(text string) string {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i]
	}
	return text
}

// scan measures the token at the start of rest.
func scan(rest string, password bool) (length int, problem string) {
	switch {
	case password:
		if end := strings.IndexFunc(rest, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }); end >= 0 {
			rest = rest[:end]
		}
		return len(strings.TrimRight(rest, ";")), ""
	case strings.ContainsAny(rest[:1], punctuation):
		return 1, ""
	case urlStart.MatchString(rest):
		return len(strings.TrimRight(untilSpace(rest), ",;)&")), ""
	}
	var quote rune // the one that is open
	for i, r := range rest {
		switch {
		case r == quote && quote != 0:
			quote = 0
		case quote != 0:
		case r == '"', r == '\'' && rest[0] == '\'': // elsewhere it is an apostrophe
			quote = r
		case strings.ContainsRune(curlyQuotes, r):
			problem = `this has a curly quote, as word processors write them. Use " or '`
		case unicode.IsSpace(r), strings.ContainsRune(punctuation, r), continues(rest[i:]):
			return i, problem
		}
	}
	if quote != 0 {
		problem = "a quote is not closed on its line"
	}
	return len(rest), problem
}

func checkCharacters(text string) (problem string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 }) {
		return "this is not UTF-8 text. Save the file as UTF-8"
	}
	return ""
}

// join writes tokens out again, on one line.
func join(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if i > 0 && !t.glued {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}

// Unquote takes off the quotes around a value. Inside, a doubled quote is one.
func Unquote(text string) string {
	for _, quote := range []string{`"`, `'`} {
		if len(text) >= 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
		}
	}
	return text
}

// UnquotePath reads a path, which may have been written for Windows.
func UnquotePath(text string) string { return strings.ReplaceAll(Unquote(text), `\`, "/") }
