package cli

import (
	"fmt"
	"io"

	"strait/internal/cutover"
	"strait/internal/event"
	"strait/internal/human"
)

// remedyFor says what to do about a lack.
func remedyFor(l cutover.Lack) string {
	switch {
	case l.Problem == cutover.NotReplicated:
		return "Run sync with more --tables, or copy those that the log does not cover once the application has stopped."
	case l.Problem == cutover.Behind:
		return "Add SEQUENCE *.*; to dirprm/synce.prm and start sync again, or set them yourself once the application has stopped."
	case l.Problem == cutover.Unreadable:
		return "Grant Strait's user SELECT on them, or set them yourself once the application has stopped."
	case l.Problem == cutover.Unpopulated:
		return "Refresh them on the target."
	case l.Problem == cutover.Disabled:
		return "Enable them on the target after the cutover, before the application starts."
	case l.Kind == "discards":
		return `Retry or forget them with "strait discards".`
	case l.Problem == cutover.Unfinished || l.Problem == cutover.Waiting:
		return `Let "strait sync" finish it.`
	case l.Kind == "large objects":
		return "They are not replicated. Copy them once the application has stopped."
	}
	return ""
}

// printLacks gives a line to each kind and problem. The JSON names every object.
func printLacks(out io.Writer, lacks []cutover.Lack) {
	const mostListed = 50
	fmt.Fprintln(out, "\nThe target lacks:")
	ownRemedies := true
	for len(lacks) > 0 {
		first, n := lacks[0], 1
		for n < len(lacks) && lacks[n].Kind == first.Kind && lacks[n].Problem == first.Problem {
			n++
		}
		line := fmt.Sprintf("  - %s, %s:", first.Kind, first.Problem)
		for i, l := range lacks[:min(n, mostListed)] {
			if i > 0 {
				line += ","
			}
			if line += " " + l.Name; l.Detail != "" {
				line += " (" + l.Detail + ")"
			}
		}
		if n > mostListed {
			line += fmt.Sprintf(" and %s more, which --json lists", human.Number(n-mostListed))
		}
		fmt.Fprintln(out, event.OneLine(line))
		if remedy := remedyFor(first); remedy != "" {
			fmt.Fprintln(out, "    "+remedy)
		} else {
			ownRemedies = false
		}
		lacks = lacks[n:]
	}
	if !ownRemedies {
		fmt.Fprintln(out, "Create on the target what is missing or different. From PostgreSQL to PostgreSQL, sync --full-schema does most of that.")
	}
}

func printReadiness(out io.Writer, r cutover.Readiness) {
	if len(r.Lacks) > 0 {
		printLacks(out, r.Lacks)
	} else {
		fmt.Fprintln(out, "\nThe target lacks nothing.")
	}
	printSection(out, "Only the target has:", r.Extras)
	printSection(out, "Notes:", r.Notes)
	switch back := r.WayBack; {
	case back == nil:
	case back.Possible:
		fmt.Fprintln(out, "\nThe way back is open: --reverse can replicate to the old source.")
		printSection(out, "It needs your consent to this, where the source is the new database and the target the old one:", back.Consents)
		printSection(out, "Warnings for the way back:", back.Warnings)
	default:
		var lines []string
		for _, p := range back.Problems {
			lines = append(lines, p.Text+" Fix: "+p.Fix)
		}
		printSection(out, "There is no way back yet. Here the source is the new database, and the target the old one:", lines)
	}
}
