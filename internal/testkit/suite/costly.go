package suite

import "testing"

// OnlyWith returns a function that keeps a costly test out of CI, by skipping it without its package's -all flag.
func OnlyWith(all *bool) func(*testing.T) {
	return func(t *testing.T) {
		t.Helper()
		if !*all {
			t.Skip("runs with -all")
		}
	}
}
