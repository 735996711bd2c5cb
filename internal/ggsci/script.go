package ggsci

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"strait/internal/home"
	"strait/internal/params"
)

const deepestObey = 16

var errTooDeep = fmt.Errorf("OBEY files are nested more than %d deep", deepestObey)

// A script is the commands in a pipe or a file.
type script struct {
	lines *bufio.Scanner
	line  int // the last one read
}

func withoutBOM(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

func newScript(in io.Reader) *script {
	lines := bufio.NewScanner(withoutBOM(in))
	lines.Buffer(nil, longestCommand+len("\r\n"))
	return &script{lines: lines}
}

// next returns the next command, or io.EOF. Any error ends the script, since
// what follows may be the rest of a command.
func (s *script) next() (string, error) {
	var d draft
	for s.line++; s.lines.Scan(); s.line++ {
		if strings.Contains(strings.TrimSpace(s.lines.Text()), "\r") { // or a comment would swallow the commands after it
			return "", fmt.Errorf("line %d holds a carriage return. End each line with LF or CRLF", s.line)
		}
		whole, err := d.add(s.lines.Text())
		if err != nil {
			return "", fmt.Errorf("line %d: %w", s.line, err)
		}
		if whole {
			return d.text, nil
		}
	}
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", fmt.Errorf("line %d: %w", s.line, errTooLong)
	case err != nil:
		return "", err
	}
	return "", cmp.Or(d.unfinished(), io.EOF)
}

func (s *interpreter) setNesting(_ context.Context, c call) error {
	if s.allowNested = c.name == "ALLOWNESTED"; s.allowNested {
		s.line("Nested OBEY scripts allowed.")
	} else {
		s.line("Nested OBEY scripts not allowed.")
	}
	return nil
}

func (s *interpreter) obey(ctx context.Context, c call) error {
	switch {
	case s.obeyDepth > 0 && !s.allowNested:
		return errors.New("an OBEY file may run another only after ALLOWNESTED")
	case s.obeyDepth == deepestObey:
		return errTooDeep
	}
	name := params.UnquotePath(c.subject)
	file, err := os.Open(s.home.Path(name))
	if home.Missing(err) {
		file, err = os.Open(name)
	}
	if home.Missing(err) {
		return fmt.Errorf("there is no file %s in %s or in the working directory", name, absolute(string(s.home)))
	}
	if err != nil {
		return err
	}
	defer file.Close()
	s.obeyDepth++
	defer func() { s.obeyDepth-- }()
	for script := newScript(file); !s.exiting; {
		text, err := await(ctx, script.next)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		// Too deep a nest ends every level, or a file that obeys itself twice would all but never end.
		if err := s.echoAndRun(ctx, text); errors.Is(err, errTooDeep) || errors.Is(err, errCanceled) {
			return err
		} else if ctx.Err() != nil {
			return errCanceled
		} else if err != nil {
			s.fail(fmt.Errorf("%s:%d: %w", name, script.line, err))
		}
	}
	return nil
}

func (s *interpreter) echoAndRun(ctx context.Context, text string) error {
	c, err := parse(text)
	s.paragraph()
	s.line("%s%s", s.prompt(), c.public)
	s.paragraph()
	if s.number++; err != nil {
		return err
	}
	return s.execute(ctx, c)
}
