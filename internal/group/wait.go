package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/retry"
)

// Wait returns when everything that an Extract's source committed before the
// call has been applied by every reader of its trail, through any Pumps.
// It waits for groups that are not running, as they may be about to start, unless one stopped on an error.
func (g Group) Wait(ctx context.Context) error {
	var marker change.Serial
	err := g.poll(ctx, func() (done bool, err error) {
		marker, err = g.Socket().Mark(ctx)
		return true, err
	})
	if err != nil {
		return err
	}
	t, _, err := g.Position()
	if err != nil {
		return err
	}
	readers, err := Readers(g.Home, t)
	for _, reader := range readers {
		if err := reader.waitFor(ctx, marker); err != nil {
			return err
		}
	}
	return err
}

// waitFor returns when the group has passed a transaction, and so have all beyond it.
func (g Group) waitFor(ctx context.Context, serial change.Serial) error {
	began := time.Now()
	return g.poll(ctx, func() (bool, error) {
		status, err := g.Socket().Status(ctx)
		if err != nil || status.Serial < serial || status.Delivery == nil {
			return status.Serial >= serial, err
		}
		if status.Delivery.AsOf < serial {
			return false, nil
		}
		behind := status.Delivery.Behind(serial)
		for _, hop := range behind {
			if hop.Error != "" && hop.Error != errKilled.Error() && time.Since(began) > restartGrace {
				return false, errors.New(event.OneLine(fmt.Sprintf("%s %s, beyond %s, has abended: %s", hop.Kind, hop.Name, g, hop.Error)))
			}
		}
		return len(behind) == 0 && status.Delivery.Unknown == "", nil
	})
}

// restartGrace is how long a group that abended earlier is given to come back.
const restartGrace = 3 * time.Second

func (g Group) poll(ctx context.Context, ask func() (done bool, err error)) error {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(pause+time.Millisecond, 20*time.Millisecond) {
		done, err := ask()
		if done && err == nil {
			return nil
		}
		if errors.Is(err, control.ErrDown) {
			if last, _ := g.StatusFile().Load(); last.Error != "" && time.Since(began) > restartGrace {
				return fmt.Errorf("%s has abended: %s", g, last.Error)
			}
		} else if err != nil && ctx.Err() == nil {
			return err
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
