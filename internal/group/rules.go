package group

import (
	"cmp"
	"context"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/discard"
	"strait/internal/home"
	"strait/internal/replicat"
	"strait/internal/vfs"
)

// definitions is where a Replicat keeps the source's tables as it last met them.
func (g Group) definitions() home.Document[[]*change.Table] {
	return home.DocumentAt[[]*change.Table](g.Home, "dirchk/"+g.Name+".defs")
}

// Discards says where a Replicat records what it passes over.
func (s Setup) Discards() discard.Config {
	file := s.Params.Replicat.Discard
	return discard.Config{FS: vfs.OS{}, Path: s.Home.Path(cmp.Or(file.Path, "dirrpt/"+s.Name+".dsc")), Size: file.Size, Purge: file.Purge}
}

func (r *run) takeCollisionOrders(apply *replicat.Replicat) {
	r.handlers.Orders[control.HandleCollisions] = func(_ context.Context, tables string) error { return apply.HandleCollisions(tables, true) }
	r.handlers.Orders[control.NoHandleCollisions] = func(_ context.Context, tables string) error { return apply.HandleCollisions(tables, false) }
}
