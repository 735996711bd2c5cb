package apply

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// endLoad leaves a family's keys, indexes and statistics for Build.
func (t *Target) endLoad(ctx context.Context, source *change.Table) error {
	// A family's tables end in one transaction, and the first does the work.
	family, err := t.findRelation(ctx, source.Family(), source.Name)
	if errors.Is(err, errNoTable) {
		return nil // it matters only once the table has a row
	}
	if err != nil || t.ended[family.OID] {
		return err
	}
	t.ended[family.OID] = true
	if err := t.releasePending(ctx, source.Family()); err != nil {
		return err
	}
	if _, err := t.takePending(ctx, "stage = $3 AND table_name = $4", awaitsReload, pgdb.Qualified(source.Family())); err != nil {
		return err
	}
	// Statistics that say "empty" would mislead the planner more than none.
	if holdsRows, err := t.holdsRows(ctx, family); err != nil || !holdsRows {
		return err
	}
	// Applying needs only the key's statistics, and autovacuum will gather the others.
	// It never visits a partitioned table.
	columns := ""
	if len(source.Key) > 0 && !family.Partitioned {
		columns = " (" + list(source.Key, ", ", func(i int) string { return pgdb.Ident(source.Columns[i].Name) }) + ")"
	}
	return t.postpone(ctx, hasRows, source.Family(), change.Statement{SQL: analyze + family.Name + columns})
}

const analyze = "ANALYZE "

// releasePending lets the statements run that have waited for a family's rows.
func (t *Target) releasePending(ctx context.Context, family change.TableName) error {
	_, err := pgdb.Exec(ctx, t.conn, `UPDATE `+t.own.pending.sql()+` SET stage = $3 WHERE `+mine+` AND stage = $4 AND table_name = $5`,
		t.owner(hasRows, afterRows, pgdb.Qualified(family))...)
	return err
}

func (t *Target) buildAll(ctx context.Context) (err error) {
	for found := true; found && err == nil; {
		found, err = t.buildNext(ctx, "")
	}
	return err
}

// Build needs no checkpoint: statements leave the pending table in the transaction that runs them.
func (t *Target) Build(ctx context.Context) (found bool, err error) {
	if err := t.run(ctx, "BEGIN; SET LOCAL enable_seqscan = on"); err != nil {
		return false, err
	}
	if found, err = t.buildNext(ctx, " SKIP LOCKED"); err != nil {
		return false, err
	}
	return found, t.run(ctx, "COMMIT")
}

// buildNext runs the statements of one family. The lock on its first stands for them all.
func (t *Target) buildNext(ctx context.Context, locking string) (found bool, err error) {
	pending := t.own.pending.sql()
	family, err := pgdb.Row[struct{ Stored, Shown string }](ctx, t.conn, `SELECT table_name, replace(table_name, '"', '') FROM `+pending+`
		WHERE id IN (SELECT min(id) FROM `+pending+` WHERE `+mine+` AND stage = $3 GROUP BY table_name)
		ORDER BY id LIMIT 1 FOR UPDATE`+locking, t.owner(hasRows)...)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	var statements []change.Statement
	if err == nil {
		statements, err = t.takePending(ctx, "stage = $3 AND table_name = $4", hasRows, family.Stored)
	}
	if err == nil {
		err = t.runStatements(ctx, statements, t.warnLeftOut)
	}
	if err != nil {
		return false, err
	}
	if strings.HasPrefix(statements[len(statements)-1].SQL, analyze) { // it has rows
		t.log.Info(event.Load, "Table %s is complete.", family.Shown)
	}
	return true, nil
}
