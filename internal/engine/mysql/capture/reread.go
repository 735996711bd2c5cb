package capture

import (
	"context"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// Reread implements verify.Rereader.
func (v *snapshot) Reread(ctx context.Context, lane int, table *change.Table, emit func(change.Row) error) error {
	r := v.readerOf(lane, table.Name)
	r.turn.Lock()
	r.unread++
	r.turn.Unlock()
	return v.Read(ctx, lane, table, emit)
}

// Finish counts a table as read, so that writers of tables without transactions need not wait for the others.
func (v *snapshot) Finish(ctx context.Context, lane int, family change.TableName) error {
	r := v.readerOf(lane, family)
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.unread--; r.unread > 0 {
		return nil
	}
	return mydb.Run(ctx, r.Conn, "ROLLBACK", "UNLOCK TABLES")
}
