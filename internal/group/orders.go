package group

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"strait/internal/control"
	"strait/internal/extract"
	"strait/internal/home"
)

// decoding turns the handler of a typed order into one for the socket.
func decoding[T any](carryOut func(context.Context, T) error) func(context.Context, string) error {
	return func(ctx context.Context, argument string) error {
		var order T
		if err := json.Unmarshal([]byte(argument), &order); err != nil {
			return err
		}
		return carryOut(ctx, order)
	}
}

// sendOrElse gives an order to a running group. If it is stopped, instead is called under its lock.
func sendOrElse[T any](ctx context.Context, g Group, kind control.Order, order T, instead func() error) (running bool, err error) {
	argument, _ := json.Marshal(order) // it always encodes
	if err := g.Socket().Send(ctx, kind, string(argument)); !errors.Is(err, control.ErrDown) {
		return true, err
	}
	release, err := g.Lock()
	if errors.Is(err, home.ErrLocked) {
		return false, fmt.Errorf("%s is starting or stopping. Try again", g)
	} else if err != nil {
		return false, err
	}
	defer release()
	return false, instead()
}

// OrderReload has an Extract load tables again. If it is not running, the order waits in its checkpoint.
func (g Group) OrderReload(ctx context.Context, order extract.ReloadOrder) (running bool, err error) {
	return sendOrElse(ctx, g, control.Reload, order, func() error { return extract.StoreOrder(g.ExtractCheckpoint(), order) })
}
