package apply

import (
	"context"
	"crypto/sha256"
	"fmt"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// noteName is that of no table, under which the list of loaded ones keeps a note.
func noteName(note string) change.TableName {
	return change.TableName{Name: fmt.Sprintf("%x", sha256.Sum256([]byte(note)))}
}

func (t *Target) Note(ctx context.Context, note string) error {
	if noted, err := t.Noted(ctx, note); noted || err != nil {
		return err
	}
	return t.run(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%s, '', '%s', %s, 0)", t.own.loaded.sql(), t.owner(), noteName(note).Name, mydb.Literal(note)))
}

func (t *Target) Noted(ctx context.Context, note string) (bool, error) {
	return mydb.Value[bool](ctx, t.conn, t.afterDue("SELECT COUNT(*) FROM "+t.own.loaded.sql()+t.about(noteName(note))))
}

func (t *Target) Unnote(ctx context.Context, note string) error {
	return t.run(ctx, "DELETE FROM "+t.own.loaded.sql()+t.about(noteName(note)))
}

func (t *Target) NotedByAny(ctx context.Context, note string) (bool, error) {
	return mydb.Value[bool](ctx, t.conn, t.afterDue("SELECT EXISTS (SELECT 1 FROM "+t.own.loaded.sql()+
		" WHERE table_schema = '' AND table_name = "+mydb.Literal(noteName(note).Name)+")"))
}
