package apply

import (
	"context"

	"strait/internal/engine/postgres/pgdb"
)

// Note uses the list of loaded tables, whose names no note resembles.
func (t *Target) Note(ctx context.Context, note string) error {
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	_, err := pgdb.Exec(ctx, t.conn, `INSERT INTO `+t.own.loaded.sql()+` VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, t.owner(note)...)
	return err
}

func (t *Target) Noted(ctx context.Context, note string) (bool, error) {
	if err := t.catchUp(ctx); err != nil {
		return false, err
	}
	return pgdb.Value[bool](ctx, t.conn, `SELECT EXISTS (SELECT FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = $3)`, t.owner(note)...)
}

func (t *Target) Unnote(ctx context.Context, note string) error {
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	_, err := pgdb.Exec(ctx, t.conn, `DELETE FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = $3`, t.owner(note)...)
	return err
}

func (t *Target) NotedByAny(ctx context.Context, note string) (bool, error) {
	if err := t.catchUp(ctx); err != nil {
		return false, err
	}
	return pgdb.Value[bool](ctx, t.conn, `SELECT EXISTS (SELECT FROM `+t.own.loaded.sql()+` WHERE table_name = $1)`, note)
}
