package apply

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/neutral"
	"strait/internal/replicat"
)

func (t *Target) Attend(_ context.Context, claim replicat.Claim) error {
	t.claim = claim
	return nil
}

// OpenView sets the isolation level, as under any other WITH CONSISTENT SNAPSHOT is ignored.
// It is not READ ONLY, since MySQL shows some labels only through a temporary table.
func (t *Target) OpenView(ctx context.Context) error {
	return t.run(ctx, "ROLLBACK", "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
		"START TRANSACTION WITH CONSISTENT SNAPSHOT", "SAVEPOINT unlocked")
}

func (t *Target) Storage(ctx context.Context, given *change.Table, copied []bool) (s adapt.Storage, err error) {
	b, err := t.bound(ctx, given)
	if err != nil {
		return s, err
	}
	s.Place, s.Root = b.Name, b.Name
	for i, c := range b.columns {
		steps := c.steps
		if to := c.Column.Column; dialect.IsText(to) && c.arrivesIn != c.Charset { // the server converts it
			from := to
			from.Charset = c.arrivesIn
			read, readErr := dialect.Dialect{}.ToNeutral(from)
			write, writeErr := dialect.Dialect{}.FromNeutral(to.Type, to)
			if err := errors.Join(readErr, writeErr); err != nil {
				return s, fmt.Errorf("column %s: %w", c.Name, err)
			}
			steps = slices.DeleteFunc([]neutral.Convert{read, write}, func(step neutral.Convert) bool { return step == nil })
		}
		parsed := dialect.IsBinaryJSON(c.Column.Column)
		s.Columns = append(s.Columns, adapt.Stored{Convert: chain(steps), Parsed: parsed, Exact: copied[i] && !parsed && c.Type.Kind != change.Float})
	}
	return s, nil
}

func chain(steps []neutral.Convert) neutral.Convert {
	if len(steps) == 0 {
		return nil
	}
	return func(dst, value []byte) (_ []byte, err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			value, err = steps[i](nil, value)
		}
		return append(dst, value...), err
	}
}

// Scan goes back to the view's savepoint, which on MySQL gives up the table's metadata lock.
func (t *Target) Scan(ctx context.Context, held *change.Table, emit func(change.Row) error) error {
	b, err := t.bound(ctx, held)
	if err != nil {
		return err
	}
	if err = t.scanRows(ctx, b, emit); mydb.Is(err, mydb.DefinitionChanged) {
		err = fmt.Errorf("%w: it was rebuilt on the target during the comparison", extract.ErrRedefined)
	}
	return cmp.Or(err, t.run(ctx, "ROLLBACK TO unlocked"))
}

func (t *Target) scanRows(ctx context.Context, b *table, emit func(change.Row) error) error {
	selections, fields, into := make([]string, len(b.columns)), make([]sql.RawBytes, len(b.columns)), make([]any, len(b.columns))
	for i, c := range b.columns {
		selections[i], into[i] = c.selection(), &fields[i]
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := t.conn.SQL().QueryContext(ctx, "SELECT "+strings.Join(selections, ", ")+" FROM "+b.quoted)
	if err != nil {
		return t.conn.Failed(ctx, err)
	}
	defer rows.Close()
	var row change.Row
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return t.conn.Failed(ctx, err)
		}
		row = row[:0]
		for i, data := range fields {
			if data == nil {
				row = row.Append(change.Value{State: change.Null})
			} else {
				row = row.Append(change.Value{State: change.Present, Data: b.columns[i].asLogged(data)})
			}
		}
		if err := emit(row); err != nil {
			cancel() // or Close would read the rest of the table
			t.conn.Abort()
			return err
		}
	}
	return t.conn.Failed(ctx, rows.Err())
}
