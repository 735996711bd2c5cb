package params

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on input.
const (
	largestFile      = 1 << 20
	largestExpansion = 4 << 20 // everything read, and everything that macros produce
	deepestNesting   = 16      // of files, and of macros
	deepestBrackets  = 32
	// leastFileCost keeps empty files from being included without end.
	leastFileCost = 1 << 10
)

// readText reads a file, or enough of it to show that it is too large.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), largestFile+1))
	return string(text), err
}

// An input turns a file into statements, carrying out MACRO, INCLUDE and OBEY.
type input struct {
	*findings
	dir     string
	pending []token // a stack, with the next token last
	macros  map[string]macro
	spent   int // bytes, towards largestExpansion
	// incomplete says that some text was passed over, and stopped that all the rest was.
	incomplete, stopped bool
}

func newInput(f *findings, dir string) *input {
	return &input{findings: f, dir: dir, macros: map[string]macro{}}
}

func (in *input) open(path, text string, depth int) {
	start := token{file: path, line: 1, column: 1, fileDepth: depth}
	if len(text) > largestFile {
		in.stop(start, "the file is larger than %d MB. Use wildcards, or move part of it to a file for INCLUDE", largestFile>>20)
	} else if in.spend(start, max(len(text), leastFileCost)) {
		in.push(lex(in.findings, start, text)...)
	}
}

// stop reports that a limit was passed, and reads no more.
func (in *input) stop(at token, format string, args ...any) {
	if !in.stopped {
		in.errorf(at, format, args...)
	}
	in.incomplete, in.stopped = true, true
}

func (in *input) spend(at token, bytes int) bool {
	if in.spent += bytes; in.spent > largestExpansion {
		in.stop(at, "macros and included files come to more than %d MB", largestExpansion>>20)
	}
	return !in.stopped
}

// push puts tokens in front of the rest.
func (in *input) push(tokens ...token) {
	for _, t := range slices.Backward(tokens) {
		in.pending = append(in.pending, t)
	}
}

// peek returns the next token as it is written, or one without text at the end.
func (in *input) peek() token {
	if in.stopped || len(in.pending) == 0 {
		return token{}
	}
	return in.pending[len(in.pending)-1]
}

func (in *input) pop() token {
	t := in.peek()
	if t.text != "" {
		in.pending = in.pending[:len(in.pending)-1]
	}
	return t
}

// next is pop with macros expanded.
func (in *input) next() token {
	for {
		if t := in.pop(); !in.expand(&t) {
			return t
		}
	}
}

func (in *input) statements() (all []*statement) {
	for head := in.next(); head.text != ""; head = in.next() {
		switch {
		case head.is(endOfLine, ";"):
		case head.is("MACRO"):
			in.define(head)
		case head.is("INCLUDE", "OBEY"):
			in.include(in.statement(head))
		default:
			if s := in.statement(head); !in.stopped {
				all = append(all, s)
			}
		}
	}
	return all
}

// statement reads to a semicolon or, unless the parameter needs one, to the line's end.
func (in *input) statement(head token) *statement {
	s := newStatement(head)
	multiline := s.parameter != nil && s.parameter.semicolon
	var open []token
	for last := head; ; {
		t := in.next()
		if t.is(endOfLine) && multiline && !s.failed && !in.startsStatement(last, len(open) > 0) {
			continue
		}
		if t.is("", endOfLine) || t.is(";") && len(open) == 0 {
			switch {
			case s.failed || in.stopped:
			case len(open) > 0:
				in.errorf(open[0], "this parenthesis is not closed")
				s.failed = true
			case multiline && !t.is(";"):
				in.errorf(head, "%s must end with a semicolon", s.name())
			}
			return s
		}
		switch {
		case t.is("("):
			if open = append(open, t); len(open) > deepestBrackets {
				in.stop(t, "parentheses are nested more than %d deep", deepestBrackets)
			}
		case t.is(")") && len(open) > 0:
			open = open[:len(open)-1]
		case t.is(")") && !s.failed:
			in.errorf(t, "this parenthesis closes nothing")
			s.failed = true
		}
		s.add(t)
		last = t
	}
}

// startsStatement reports whether the next line is plainly a new statement, so
// that one missing semicolon does not hide the errors after it.
func (in *input) startsStatement(last token, inBrackets bool) bool {
	t := in.next()
	if t.text == "" {
		return true
	}
	in.push(t)
	if last.is("TABLE", "MAP", "SEQUENCE", "TARGET") {
		return false
	}
	return t.is("TABLE", "MAP") || !inBrackets && !last.is(",") && lookUp(t.text) != nil
}

func (in *input) include(s *statement) {
	s.parser = &parser{findings: in.findings}
	name := s.value("a file's name")
	if s.end(); s.failed {
		in.incomplete = true
		return
	}
	if name.fileDepth >= deepestNesting {
		in.stop(s.head, "files are nested more than %d deep. Does one include itself?", deepestNesting)
		return
	}
	places := []string{UnquotePath(name.text)}
	if path := places[0]; !filepath.IsAbs(path) {
		places = []string{filepath.Join(in.dir, path), filepath.Join(filepath.Dir(s.head.file), path), filepath.Join(in.dir, "dirprm", path)}
	}
	i := slices.IndexFunc(places, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular()
	})
	if i < 0 {
		in.incomplete = true
		in.spend(name, leastFileCost)
		in.errorf(name, "there is no file %.200q in the home, beside this file, or in dirprm", hidePassword(UnquotePath(name.text)))
		return
	}
	text, err := readText(places[i])
	if err != nil {
		in.incomplete = true
		in.errorf(name, "%v", err)
		return
	}
	in.open(places[i], text, name.fileDepth+1)
}
