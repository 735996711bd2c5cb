package group

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/replicat"
)

func (r *run) takeDiscardOrders(apply *replicat.Replicat) {
	r.handlers.Orders[control.Discards] = func(ctx context.Context, argument string) error {
		var order replicat.DiscardOrder
		if err := json.Unmarshal([]byte(argument), &order); err != nil {
			return err
		}
		return apply.Order(ctx, order)
	}
}

// OrderDiscards has a running Replicat carry out an order, or does so in its place if it is stopped.
func (s Setup) OrderDiscards(ctx context.Context, order replicat.DiscardOrder, log event.Log) error {
	argument, _ := json.Marshal(order) // it always encodes
	// If the group dies meanwhile, repeating the order is safe: it touches only what is still pending.
	if err := s.Socket().Send(ctx, control.Discards, string(argument)); !errors.Is(err, control.ErrDown) {
		return err
	}
	release, err := s.Lock()
	if errors.Is(err, home.ErrLocked) {
		return fmt.Errorf("%s is starting or stopping. Try again", s.Group)
	} else if err != nil {
		return err
	}
	defer release()
	apply, err := s.Replicat(log, s.NewMonitor())
	if err != nil {
		return err
	}
	return apply.OrderStopped(ctx, order)
}
