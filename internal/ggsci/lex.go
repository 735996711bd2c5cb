package ggsci

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longestCommand is in bytes, and counts all of a command's lines.
const longestCommand = 16 << 10

var errTooLong = fmt.Errorf("a command is longer than %d bytes", longestCommand)

// Double quotes may open anywhere in a word, as in public."Odd name". Single
// quotes count only at its start. A URL may have commas between its hosts.
// Text from a web page may have any kind of space.
const wordShape = `(?:'[^']*')+|\w+://[^\s\pZ"/]*/(?:"[^"]*"|[^\s\pZ,"])*|(?:"[^"]*"|[^\s\pZ,"])+`

var (
	wordOrComment = regexp.MustCompile(`--.*|` + wordShape + `|"`)
	commentLine   = regexp.MustCompile(`(?i)^(?:--|(?:COMMENT|REM|REMARK)(?:[\s\pZ]|$))`)
	continued     = regexp.MustCompile(`(?:^|[\s\pZ,])&$`)
	// A line for the shell has the shell's own quotes, dashes and ampersands.
	shellLine = regexp.MustCompile(`(?is)^SH(?:ELL)?(?:[\s\pZ]+(.*))?$`)
)

// A draft is a command whose lines are still being read.
type draft struct {
	text      string
	sql, plus bool // it is a statement, or a line for SQL*Plus
	inComment bool // between /* and */, before the command
}

// unfinished says what a draft that has begun still lacks.
func (d *draft) unfinished() error {
	switch {
	case d.inComment:
		return errors.New("the input ends inside a /* comment")
	case d.text == "":
		return nil
	case d.sql:
		return errors.New("the input ends before the ; or / that closes its last statement, so that was not run")
	case d.plus:
		return errors.New("the input ends after a - that continues a line")
	}
	return errors.New("the input ends after an &, so its last command was not run")
}

// afterComments returns a line without the /* comments */ that it starts with.
func (d *draft) afterComments(line string) string {
	for closed := true; closed; d.inComment = !closed {
		if !d.inComment {
			if line, d.inComment = strings.CutPrefix(strings.TrimLeftFunc(line, unicode.IsSpace), "/*"); !d.inComment {
				break
			}
		}
		_, line, closed = strings.Cut(line, "*/")
	}
	return line
}

// add takes the next line, and reports whether the command is now whole. Blank
// lines and comments add nothing.
func (d *draft) add(line string) (whole bool, err error) {
	if len(d.text)+len(line) > longestCommand {
		return false, errTooLong
	}
	if d.text == "" {
		line = d.afterComments(line)
		d.sql, d.plus = startsStatement(strings.TrimSpace(line)), startsPlusLine(line)
	}
	if d.sql {
		return d.addSQL(line), nil
	} else if d.plus {
		return d.addPlus(line), nil
	}
	line = strings.TrimSpace(line)
	if d.text == "" && shellLine.MatchString(line) {
		d.text = line
		return true, nil
	}
	if commentLine.MatchString(line) {
		return false, nil
	}
	for _, at := range wordOrComment.FindAllStringIndex(line, -1) {
		if strings.HasPrefix(line[at[0]:], "--") {
			line = strings.TrimSpace(line[:at[0]])
			break
		}
	}
	if continued.MatchString(line) {
		d.text += strings.TrimSpace(strings.TrimSuffix(line, "&")) + " "
		return false, nil
	}
	if line == "" {
		return false, nil
	}
	d.text = strings.Trim(d.text+line, " \t;")
	return d.text != "", nil
}

// split returns a command's words with their quotes. Commas count as spaces.
func split(text string) ([]string, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) { // or a name or a password would be stored as another
		return nil, errors.New("the command is not UTF-8 text. Save its file as UTF-8")
	}
	words := wordOrComment.FindAllString(text, -1)
	for _, word := range words {
		if word == `"` || word[0] == '\'' && (len(word) == 1 || !strings.HasSuffix(word, "'")) {
			return nil, errors.New("a quotation mark is never closed")
		}
	}
	return words, nil
}

var shortForms = map[string]string{
	"MGR": "MANAGER", "PARAM": "PARAMS", "EXT": "EXTRACT", "REP": "REPLICAT", "RPT": "REPORT",
	"QUIT": "EXIT", "H": "HISTORY", "?": "HELP", "TABLE": "TABLES",
}

// keyword returns a word as the names of commands spell it.
func keyword(word string) string {
	word = strings.ToUpper(word)
	if long, short := shortForms[word]; short {
		return long
	}
	return word
}
