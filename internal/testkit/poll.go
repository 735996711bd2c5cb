package testkit

import (
	"context"
	"fmt"
	"time"
)

// A condition often starts a process, so a long wait asks less often.
const shortestPause, longestPause = 10 * time.Millisecond, 300 * time.Millisecond

// Poll calls condition until it holds or fails, or the timeout passes.
func Poll(ctx context.Context, timeout time.Duration, condition func() (bool, error)) error {
	began := time.Now()
	for {
		if holds, err := condition(); holds || err != nil {
			return err
		}
		if time.Since(began) > timeout {
			return fmt.Errorf("timed out after %s", timeout)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(shortestPause+time.Since(began)/8, longestPause)):
		}
	}
}
