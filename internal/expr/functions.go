package expr

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

type function struct {
	usage       string
	least, most int
	// paired says that arguments beyond the least come in twos.
	paired bool
	// check, if set, looks at the arguments that must be constants or names.
	check   func(call *syntax) *Error
	compile func(c *compiler, call *syntax) node
}

const many = math.MaxInt

var functions = map[string]*function{
	"@IF":          {"condition, then, else", 3, 3, false, nil, (*compiler).firstTrue},
	"@EVAL":        {"condition, result [, ...] [, default]", 2, many, false, nil, (*compiler).firstTrue},
	"@CASE":        {"value, test, result [, ...] [, default]", 3, many, false, nil, (*compiler).firstEqual},
	"@VALONEOF":    {"value, test [, ...]", 2, many, false, nil, (*compiler).oneOf},
	"@COLTEST":     {"column, PRESENT | NULL | MISSING | INVALID [, ...]", 2, many, false, checkColtest, (*compiler).coltest},
	"@COLSTAT":     {"NULL | MISSING | INVALID", 1, 1, false, checkColstat, (*compiler).colstat},
	"@BEFORE":      {"column", 1, 1, false, checkName, (*compiler).column},
	"@AFTER":       {"column", 1, 1, false, checkName, (*compiler).column},
	"@BEFOREAFTER": {"column", 1, 1, false, checkName, (*compiler).beforeAfter},
	"@COMPUTE":     {"expression", 1, 1, false, nil, (*compiler).toNumber},
	"@NUMSTR":      {"text", 1, 1, false, nil, (*compiler).toNumber},
	"@STRNUM":      {"number, LEFT | LEFTSPACE | RIGHT | RIGHTZERO [, length]", 2, 3, false, checkStrnum, (*compiler).strnum},
	"@STRCAT":      {"text [, ...]", 1, many, false, nil, (*compiler).strcat},
	"@STRNCAT":     {"text, length [, ...]", 2, many, true, nil, (*compiler).strncat},
	"@STRCMP":      {"text, text", 2, 2, false, nil, (*compiler).strcmp},
	"@STRNCMP":     {"text, text, length", 3, 3, false, nil, (*compiler).strcmp},
	"@STREQ":       {"text, text", 2, 2, false, nil, (*compiler).streq},
	"@STREXT":      {"text, first, last", 3, 3, false, nil, (*compiler).strext},
	"@STRFIND":     {"text, sought [, first]", 2, 3, false, nil, (*compiler).strfind},
	"@STRLEN":      {"text", 1, 1, false, nil, (*compiler).strlen},
	"@STRSUB":      {"text, sought, replacement [, ...]", 3, many, true, nil, (*compiler).strsub},
	"@STRTRIM":     {"text", 1, 1, false, nil, trimming(bytes.Trim)},
	"@STRLTRIM":    {"text", 1, 1, false, nil, trimming(bytes.TrimLeft)},
	"@STRRTRIM":    {"text", 1, 1, false, nil, trimming(bytes.TrimRight)},
	"@STRUP":       {"text", 1, 1, false, nil, (*compiler).strup},
	"@DATE":        {"'output format', 'input format', value [, ...]", 3, many, true, checkDate, (*compiler).date},
	"@DATEDIFF":    {"'DD' | 'SS', from, to", 3, 3, false, checkDatediff, (*compiler).datediff},
	"@DATENOW":     {"", 0, 0, false, nil, (*compiler).datenow},
	"@GETENV":      {"'group' [, 'key']", 1, 4, false, checkGetenv, (*compiler).getenv},
	"@TOKEN":       {"'name'", 1, 1, false, checkToken, (*compiler).token},
	"@RANGE":       {"n, total [, column ...]", 2, many, false, checkRange, (*compiler).inRange},
}

// checkLiteral requires an argument in single quotes.
func checkLiteral(call, arg *syntax) *Error {
	switch arg.form {
	case textForm:
		return nil
	case quotedForm:
		return errorAt(arg.start, "double quotes are for names, and %s needs a literal here: write '%.40s'", call.text, arg.text)
	}
	return errorAt(arg.start, "%s needs a literal in single quotes here", call.text)
}

// checkWords requires each of the arguments to be one of the words.
func checkWords(call *syntax, args []*syntax, words ...string) *Error {
	for _, arg := range args {
		if arg.form == quotedForm {
			return checkLiteral(call, arg)
		}
		if !slices.Contains(words, arg.word()) {
			return errorAt(arg.start, "%s needs one of these here: %s", call.text, strings.Join(words, ", "))
		}
	}
	return nil
}

func checkName(call *syntax) *Error {
	if !call.args[0].isName() {
		return errorAt(call.args[0].start, "%s takes a column's name", call.text)
	}
	return nil
}

// checkCount reads an argument that must be a whole number from 1 to most.
func checkCount(call, arg *syntax, most int64) (int64, *Error) {
	n, _ := parseNumber([]byte(arg.text))
	if count, ok := n.whole(); arg.form == numberForm && ok && count >= 1 && count <= most {
		return count, nil
	}
	return 0, errorAt(arg.start, "%s needs a whole number from 1 to %d here", call.text, most)
}
