package ggsci

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"strait/internal/event"
	"strait/internal/home"
)

// A printer writes lines that cannot steer a terminal, whatever they quote.
type printer struct {
	out      io.Writer
	blankDue bool
}

// paragraph puts a blank line before whatever is printed next. After a prompt
// whose command was not echoed, that is what ends the prompt's line.
func (p *printer) paragraph() { p.blankDue = true }

// begin is called before anything is written to out.
func (p *printer) begin() {
	if p.blankDue {
		fmt.Fprintln(p.out)
	}
	p.blankDue = false
}

func (p *printer) line(format string, args ...any) {
	p.begin()
	fmt.Fprintln(p.out, event.OneLine(fmt.Sprintf(format, args...)))
}

// field prints a line of INFO, whose labels fill 21 columns.
func (p *printer) field(label, format string, args ...any) {
	p.line("%-20s %s", label, fmt.Sprintf(format, args...))
}

// text prints several lines, and keeps their tabs.
func (p *printer) text(text string) {
	p.begin()
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = event.OneLine(cell)
		}
		fmt.Fprintln(p.out, strings.Join(cells, "\t"))
	}
}

func (p *printer) printError(err error) {
	p.text("ERROR: " + strings.TrimRight(err.Error(), ".\n") + ".")
}

// shown returns a path as an operator would type it: from the home, if it is inside.
func shown(h home.Home, path string) string {
	if path = h.Store(absolute(path)); filepath.IsLocal(path) {
		return "./" + path
	}
	return path
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// acknowledge prints a line unless there was an error, which it passes on.
func (p *printer) acknowledge(err error, format string, args ...any) error {
	if err == nil {
		p.line(format, args...)
	}
	return err
}
