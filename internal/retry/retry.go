// Package retry tells errors that pass, such as a lost connection, from those
// that need a person, and tries again after the first kind.
package retry

import (
	"context"
	"errors"
	"time"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// Transient marks err as one that trying again may cure.
func Transient(err error) error { return transient{err} }

// IsTransient reports whether err was marked by Transient.
func IsTransient(err error) bool { return errors.As(err, new(transient)) }

type afterProgress struct{ error }

func (a afterProgress) Unwrap() error { return a.error }

// AfterProgress marks the error of an attempt that did some of the work, so that the next follows soon.
func AfterProgress(err error) error { return afterProgress{err} }

// Loop runs attempt until it returns something other than a transient error,
// pausing longer after each quick failure. It returns nil once ctx ends.
func Loop(ctx context.Context, failed func(error), attempt func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		started := time.Now()
		err := attempt(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if !IsTransient(err) {
			return err
		}
		failed(err)
		if time.Since(started) > longestPause || errors.As(err, new(afterProgress)) {
			pause = firstPause
		}
		if Sleep(ctx, pause) != nil {
			return nil
		}
	}
}

// Sleep waits for d, or returns ctx's error if it ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
