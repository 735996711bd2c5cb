package group

import (
	"context"
	"errors"

	"strait/internal/retry"
)

// WhileRunning calls do with the groups running. Any that is not runs in this process until do
// returns, and if it fails meanwhile, that is the error.
func WhileRunning(ctx context.Context, groups []Group, do func(context.Context) error) (err error) {
	running, stop := context.WithCancelCause(ctx)
	var guests []*guest
	defer func() {
		for _, v := range guests {
			err = errors.Join(err, v.dismiss(nil))
		}
		stop(nil)
	}()
	for _, g := range groups {
		up, unlock, err := g.isUp(ctx)
		if up || retry.IsTransient(err) { // it is starting
			continue
		} else if err != nil {
			return err
		}
		v := g.invite(ctx, unlock, RunOptions{})
		guests = append(guests, v)
		go func() {
			<-v.ended
			stop(v.failure())
		}()
	}
	if err = do(running); err != nil && ctx.Err() == nil && running.Err() != nil {
		return context.Cause(running)
	}
	return err
}
