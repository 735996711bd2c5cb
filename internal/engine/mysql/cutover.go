package mysql

import (
	"context"

	"strait/internal/cutover"
	"strait/internal/engine/mysql/inventory"
	"strait/internal/engine/mysql/mydb"
)

func (e Endpoint) Inventory(ctx context.Context, schemas []string) (cutover.Inventory, error) {
	conn, err := e.Connect(ctx, mydb.Options{Setup: []string{"SET lock_wait_timeout = 30"}})
	if err != nil {
		return cutover.Inventory{}, err
	}
	defer conn.Close()
	return inventory.Take(ctx, conn, schemas)
}

func (e Endpoint) Activity(ctx context.Context, schemas []string) (cutover.Activity, error) {
	conn, err := e.Connect(ctx, mydb.Options{})
	if err != nil {
		return cutover.Activity{}, err
	}
	defer conn.Close()
	return inventory.Activity(ctx, conn, schemas)
}
