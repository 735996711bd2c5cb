package ddl

import (
	"slices"
	"strings"
	"unicode/utf8"

	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/mydb"
)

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

// like reports whether an expression differs from a later one only in blanks, quotes, case and the names that columns had.
func (e expression) like(later expression, was map[string]string) bool {
	return slices.EqualFunc(e, later, func(a, b statement.Token) bool {
		if old := was[b.Text]; old != "" && b.IsName() {
			b.Text = old
		}
		return a.Class == b.Class && a.Text == b.Text || a.IsName() && b.IsName() && strings.EqualFold(a.Text, b.Text)
	})
}
