package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"strait/internal/event"
)

func printJSON[Report any](report Report) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

// printField writes a labelled line beneath a heading.
func printField(out io.Writer, label, format string, args ...any) {
	fmt.Fprintf(out, "  %-11s%s\n", label, event.OneLine(fmt.Sprintf(format, args...)))
}

func printSection(out io.Writer, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(out, "\n%s\n", title)
	}
	for _, line := range lines {
		fmt.Fprintf(out, "  - %s\n", event.OneLine(line))
	}
}

func printEvent(e event.Event) {
	if e.Severity != event.Error { // the command ends with it
		fmt.Printf("%s  %-8s%s\n", e.Time.Format(time.DateTime), e.Severity, e.Text)
	}
}

func printError(message string) {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = event.OneLine(line)
	}
	fmt.Fprintln(os.Stderr, "strait:", strings.Join(lines, "\n"))
}
