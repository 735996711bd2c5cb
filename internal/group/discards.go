package group

import (
	"cmp"
	"context"

	"strait/internal/control"
	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/vfs"
)

// OrderDiscards has a running Replicat carry out an order, or does so in its place if it is stopped.
// If the group dies meanwhile, repeating the order is safe: it touches only what is still pending.
func (s Setup) OrderDiscards(ctx context.Context, order replicat.DiscardOrder, log event.Log) error {
	_, err := sendOrElse(ctx, s.Group, control.Discards, order, func() error {
		apply, err := s.Replicat(log, s.NewMonitor())
		if err != nil {
			return err
		}
		return apply.OrderStopped(ctx, order)
	})
	return err
}

// Discards says where a Replicat records what it passes over.
func (s Setup) Discards() discard.Config {
	file := s.Params.Replicat.Discard
	return discard.Config{FS: vfs.OS{}, Path: s.Home.Path(cmp.Or(file.Path, "dirrpt/"+s.Name+".dsc")), Size: file.Size, Purge: file.Purge}
}
