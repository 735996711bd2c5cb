package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/verify"
)

// mostShown is how many of a table's differences are printed. The JSON has more.
const mostShown = 10

// printVerification prints each table that is not simply equal, and then a summary.
func printVerification(r verify.Report) {
	outcomes, rows, partly := map[verify.Outcome]int64{}, int64(0), false
	for _, t := range r.Tables {
		outcomes[t.Outcome]++
		rows, partly = rows+t.Rows, partly || t.Outcome == verify.Omitted || len(t.NotCompared) > 0
		for _, line := range describeVerified(t) {
			fmt.Println(event.OneLine(line))
		}
	}
	if r.RepairFailure != "" {
		fmt.Println(event.OneLine("The repair was rolled back: " + r.RepairFailure))
	}
	if len(r.Owed) > 0 {
		fmt.Println(event.OneLine(describeOwed(r.Owed, r.Replicat)))
	}
	var verdicts []string
	for _, o := range []verify.Outcome{verify.Equal, verify.Repaired, verify.Different, verify.Unverified, verify.Omitted} {
		if outcomes[o] > 0 {
			verdicts = append(verdicts, human.Number(outcomes[o])+" "+string(o))
		}
	}
	fmt.Printf("Verified %s with %s in %s: %s.\n", human.Count(len(r.Tables), "table"), human.Count(rows, "row"),
		human.Duration(time.Duration(r.Seconds*float64(time.Second))), strings.Join(verdicts, ", "))
	if r.Equal() && partly {
		fmt.Println("Source and target are equal, apart from what is named above as not compared.")
	} else if r.Equal() {
		fmt.Println("Source and target are equal.")
	}
}

func describeOwed(tables []string, replicat string) string {
	return fmt.Sprintf("An unfinished repair has passed over changes to %s. REPLICAT %s cannot start until strait verify --repair has mended them. "+
		"If it cannot compare them, remove the reason that it gives; or delete dirchk/%[2]s.owed to go on without those changes, and load the tables again.", strings.Join(tables, ", "), replicat)
}

func describeVerified(t verify.Table) (lines []string) {
	var wrong []string
	for i, n := range []int64{t.Missing, t.Extra, t.Differing, t.Unfit} {
		if n > 0 {
			wrong = append(wrong, human.Number(n)+" "+string([]verify.Kind{verify.Missing, verify.Extra, verify.Differing, verify.Unfit}[i]))
		}
	}
	switch {
	case t.Outcome == verify.Omitted || t.Outcome == verify.Unverified:
		lines = append(lines, fmt.Sprintf("%s: not compared: %s", t.Name, t.Reason))
	case t.Outcome == verify.Repaired:
		lines = append(lines, fmt.Sprintf("%s: repaired: %s", t.Name, strings.Join(wrong, ", ")))
	case t.Outcome == verify.Different:
		lines = append(lines, fmt.Sprintf("%s: %s, of %s at CSN %s", t.Name, strings.Join(wrong, ", "), human.Count(t.Rows, "row"), t.CSN))
	case len(t.NotCompared) > 0:
		lines = append(lines, t.Name+": equal as far as compared")
	}
	unshown := t.Wrong()
	for _, d := range t.Differences[:min(len(t.Differences), mostShown)] {
		line := fmt.Sprintf("  %-9s %s", d.Kind, d.Key)
		switch unshown -= max(d.Copies, 1); {
		case d.Copies > 0:
			line += fmt.Sprintf(", %s copies", human.Number(d.Copies))
		case d.Columns != nil:
			line += " in " + strings.Join(d.Columns, ", ")
		case d.Reason != "":
			line += ": " + d.Reason
		}
		lines = append(lines, line)
	}
	if unshown > 0 {
		lines = append(lines, fmt.Sprintf("  and %s more", human.Number(unshown)))
	}
	if t.Outcome == verify.Different && t.Reason != "" {
		lines = append(lines, "  "+t.Reason)
	}
	for _, what := range t.NotCompared {
		lines = append(lines, "  not compared: "+what)
	}
	return lines
}

// showVerification returns a verify.Options.Progress for standard error, and what ends the display.
// On a terminal it redraws one line. Elsewhere it writes one now and then.
func showVerification() (show func(verify.Progress), done func()) {
	if !canRedraw(os.Stderr) {
		last := time.Now()
		return func(p verify.Progress) {
			if time.Since(last) >= 10*time.Second {
				last = time.Now()
				fmt.Fprintln(os.Stderr, describeVerifying(p))
			}
		}, func() {}
	}
	return func(p verify.Progress) { redraw(os.Stderr, "", describeVerifying(p)) }, func() { redraw(os.Stderr, "", "") }
}

func describeVerifying(p verify.Progress) string {
	if p.Waiting != "" {
		return event.OneLine("Waiting: " + p.Waiting)
	}
	doing := "Comparing"
	if p.Repairing {
		doing = "Repairing"
	}
	return fmt.Sprintf("%s %s  %s, %d of %s", doing, bar(p.Rows, p.RowsEstimated), human.Count(p.Rows, "row"), p.TablesDone, human.Count(p.Tables, "table"))
}
