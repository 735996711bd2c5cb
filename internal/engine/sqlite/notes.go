package sqlite

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// noteName is that under which the list of loaded tables, which overlooks letter case, keeps a note.
func noteName(note string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(note))) }

func (t *Target) Note(ctx context.Context, note string) error {
	return t.run(ctx, `REPLACE INTO `+t.own.loaded.sql()+` VALUES (?, ?, ?, ?)`, t.owner(noteName(note), note)...)
}

func (t *Target) Noted(ctx context.Context, note string) (bool, error) {
	return value[bool](ctx, t.conn, `SELECT count(*) FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = ?3`, t.owner(noteName(note))...)
}

func (t *Target) Unnote(ctx context.Context, note string) error {
	return t.run(ctx, `DELETE FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = ?3`, t.owner(noteName(note))...)
}

func (t *Target) NotedByAny(ctx context.Context, note string) (bool, error) {
	return value[bool](ctx, t.conn, `SELECT EXISTS (SELECT 1 FROM `+t.own.loaded.sql()+` WHERE table_name = ?1)`, noteName(note))
}
