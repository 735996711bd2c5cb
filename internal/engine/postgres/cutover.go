package postgres

import (
	"context"

	"strait/internal/cutover"
	"strait/internal/engine/postgres/fullschema"
	"strait/internal/engine/postgres/inventory"
	"strait/internal/engine/postgres/pgdb"
)

func (e Endpoint) Inventory(ctx context.Context, _ []string) (cutover.Inventory, error) {
	conn, err := e.Connect(ctx, pgdb.Settings{"lock_timeout": "30s"}) // printing a definition locks its table
	if err != nil {
		return cutover.Inventory{}, err
	}
	defer pgdb.Close(conn)
	return inventory.Take(ctx, conn)
}

func (e Endpoint) Activity(ctx context.Context, _ []string) (cutover.Activity, error) {
	conn, err := e.Connect(ctx, nil)
	if err != nil {
		return cutover.Activity{}, err
	}
	defer pgdb.Close(conn)
	return inventory.Activity(ctx, conn)
}

func (e Endpoint) SchemaFrom(source cutover.Database) (cutover.Carrier, bool) {
	from, same := source.(Endpoint)
	return fullschema.Carrier{Source: from.Server, Target: e.Server}, same
}
