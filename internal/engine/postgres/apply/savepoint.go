package apply

import (
	"context"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Savepoint and Undo send nothing. So whatever next uses the connection in a transaction
// must go through run or one of the last three functions here.

func (t *Target) Savepoint(context.Context) error {
	t.mutedAtSavepoint, t.straysAtSavepoint, t.cascadesAtSavepoint = maps.Clone(t.muted), maps.Clone(t.strays), t.cascades.clone()
	t.savepoint.Save()
	return nil
}

func (t *Target) Undo(context.Context) error {
	clear(t.ended)
	t.muted, t.strays, t.cascades = maps.Clone(t.mutedAtSavepoint), maps.Clone(t.straysAtSavepoint), t.cascadesAtSavepoint.clone()
	t.savepoint.Undo()
	return nil
}

// afterDue puts the savepoint's statements before others, for the simple protocol.
func (t *Target) afterDue(sql string) string {
	return strings.Join(append(t.savepoint.Due(true), sql), "; ")
}

// queueDue begins a batch with the savepoint's statements, and returns how many there are.
func (t *Target) queueDue(batch *pgconn.Batch) int {
	due := t.savepoint.Due(true)
	for _, sql := range due {
		batch.ExecParams(sql, nil, nil, nil, nil)
	}
	return len(due)
}

// catchUp sends the savepoint's statements by themselves.
func (t *Target) catchUp(ctx context.Context) error {
	if sql := t.afterDue(""); sql != "" {
		return t.run(ctx, sql)
	}
	return nil
}
