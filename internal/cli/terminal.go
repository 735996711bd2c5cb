package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func canRedraw(f *os.File) bool { return isTerminal(f) && os.Getenv("TERM") != "dumb" }

// redraw replaces a terminal's last line with some whole lines, and then as much of a new last line as fits.
func redraw(terminal *os.File, above, line string) {
	width, _, err := term.GetSize(int(terminal.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	fmt.Fprintf(terminal, "\r\x1b[K%s%.*s", above, width-1, line)
}

func bar(done, total int64) string {
	const width = 20
	percent := min(99, 100*done/max(total, 1))
	return fmt.Sprintf("[%-*s] %2d%%", width, strings.Repeat("=", int(percent)*width/100)+">", percent)
}

// confirm asks for consent to what has just been printed to out.
func confirm(ctx context.Context, out io.Writer, yes bool) error {
	if yes {
		return nil
	}
	if !isTerminal(os.Stdin) {
		return errors.New("nothing was changed, as there is no terminal to ask at. Add --yes to agree to the above")
	}
	fmt.Fprint(out, "Go ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(out)
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	}
	return errors.New("nothing was changed")
}
