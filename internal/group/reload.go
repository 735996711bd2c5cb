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

func (r *run) takeReloadOrders(x *extract.Extract) {
	r.handlers.Orders[control.Reload] = func(ctx context.Context, argument string) error {
		var order extract.ReloadOrder
		if err := json.Unmarshal([]byte(argument), &order); err != nil {
			return err
		}
		return x.Reload(ctx, order)
	}
}

// OrderReload has an Extract load tables again. If it is not running, the order waits in its checkpoint.
func (g Group) OrderReload(ctx context.Context, order extract.ReloadOrder) (running bool, err error) {
	argument, _ := json.Marshal(order) // it always encodes
	if err := g.Socket().Send(ctx, control.Reload, string(argument)); !errors.Is(err, control.ErrDown) {
		return true, err
	}
	release, err := g.Lock()
	if errors.Is(err, home.ErrLocked) {
		return false, fmt.Errorf("%s is starting or stopping. Try again", g)
	} else if err != nil {
		return false, err
	}
	defer release()
	c, err := g.ExtractCheckpoint().Load()
	if err == nil {
		err = c.Order(order)
	}
	if err != nil {
		return false, err
	}
	return false, g.ExtractCheckpoint().Save(c)
}

// removeSide deletes the side trail of a capture group that is being deleted.
func (g Group) removeSide() error {
	if c, _ := g.ExtractCheckpoint().Load(); c.Side != nil { // one that cannot be read names no trail
		return extract.SideOf(g.Home.Trail(c.Trail)).Remove()
	}
	return nil
}
