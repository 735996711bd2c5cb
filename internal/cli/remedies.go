package cli

import "strait/internal/control"

// printRemedies adds the lines of strait status that rules for errors call for.
func printRemedies(s control.Status, line func(label, format string, args ...any)) {
	if remedies := s.Counts.Remedies(); s.Counts.Discards > 0 {
		line("Errors", "%s; see strait discards %s", remedies, s.Name)
	} else if remedies != "" {
		line("Errors", "%s", remedies)
	}
	if s.HandlingCollisions && s.State == control.Running {
		line("Warning", "HANDLECOLLISIONS is on, and hides missing and duplicate rows")
	}
}
