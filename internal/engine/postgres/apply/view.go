package apply

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/replicat"
	"strait/internal/verify"
)

func (t *Target) Attend(ctx context.Context, claim replicat.Claim) error {
	t.claim = claim
	return t.useCharset(ctx, claim.Source)
}

// OpenView takes its snapshot with the SELECT.
func (t *Target) OpenView(ctx context.Context) error {
	return t.run(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = on; "+
		"SET LOCAL idle_in_transaction_session_timeout = 0; SELECT 1; SAVEPOINT unlocked")
}

// unlock gives up the view's locks, and lets it go on after an error.
func (t *Target) unlock(ctx context.Context, outcome error) error {
	return cmp.Or(outcome, t.run(ctx, "ROLLBACK TO unlocked"))
}

func (t *Target) Storage(ctx context.Context, given *change.Table, copied []bool) (s adapt.Storage, err error) {
	b, err := t.findColumns(ctx, given)
	if err != nil {
		return s, err
	}
	const nameOf = `SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1`
	if s.Place, s.Root = b.asked, b.asked; b.Root != b.OID {
		s.Root, err = pgdb.Row[change.TableName](ctx, t.conn, nameOf, b.Root)
	}
	for i, c := range b.columns {
		from, to := given.Columns[i].Type, c.Neutral()
		stored := adapt.Stored{Exact: copied[i], Parsed: c.Builtin == "jsonb"}
		// Only the server knows how it reads these.
		if !copied[i] && (to.Array || to.Kind == change.Other || to.Kind == change.Interval || from.Kind != to.Kind || from.Array) {
			stored.Exact, stored.Respell = true, func(ctx context.Context, values []string) ([]string, error) { return t.respell(ctx, c, values) }
		}
		s.Columns = append(s.Columns, stored)
	}
	return s, err
}

// Unreached reads pg_inherits, as pg_partition_tree would take locks and see past the view.
func (t *Target) Unreached(ctx context.Context, root change.TableName, places []change.TableName) (rest []verify.Branch, err error) {
	top, err := t.findRelation(ctx, root)
	if err != nil {
		return nil, err
	}
	var schemas, names []string
	for _, place := range places {
		schemas, names = append(schemas, place.Schema), append(names, place.Name)
	}
	rows, err := pgdb.Rows[struct {
		Schema, Name          string
		Leaf, LoadedByAnother bool
	}](ctx, t.conn, `
		WITH RECURSIVE tree(oid) AS (SELECT $3::oid UNION ALL
			SELECT c.oid FROM tree JOIN pg_inherits ON inhparent = tree.oid JOIN pg_class c ON c.oid = inhrelid JOIN pg_namespace n ON n.oid = relnamespace
			WHERE (nspname::text, relname::text) NOT IN (SELECT * FROM unnest($4::text[], $5::text[])))
		SELECT nspname, relname, relkind <> 'p',
			EXISTS (SELECT FROM `+t.own.loaded.sql()+` WHERE NOT (`+mine+`) AND table_name = c.oid::regclass::text)
		FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace ORDER BY 1, 2`, t.owner(top.OID, schemas, names)...)
	for _, r := range rows {
		rest = append(rest, verify.Branch{Table: change.TableName{Schema: r.Schema, Name: r.Name}, Leaf: r.Leaf, LoadedByAnother: r.LoadedByAnother})
	}
	return rest, t.unlock(ctx, err)
}

func (t *Target) respell(ctx context.Context, c pgdb.Column, values []string) ([]string, error) {
	respelled, err := pgdb.Value[[]string](ctx, t.conn, `SELECT ARRAY(SELECT pg_catalog.format('%s', v::`+c.Plain+`::`+c.Base+`)
		FROM pg_catalog.unnest($1::text[]) WITH ORDINALITY AS given(v, n) ORDER BY n)`, values)
	if err != nil {
		return nil, t.unlock(ctx, fmt.Errorf("the target's column %s cannot take a value: %w", c.Name, err))
	}
	return respelled, nil
}

var errRedefined = fmt.Errorf("%w: it was altered, truncated or rewritten on the target during the comparison", extract.ErrRedefined)

// Scan locks the table only while it reads it.
func (t *Target) Scan(ctx context.Context, held *change.Table, emit func(change.Row) error) error {
	b, err := t.findColumns(ctx, held)
	if err == nil {
		err = t.lockUnchanged(ctx, b)
	}
	if err == nil {
		err = scanRows(ctx, t.conn, b, emit)
	}
	return t.unlock(ctx, err)
}

// lockUnchanged compares the view's catalog with the present one. A table that has been rewritten would read as empty.
func (t *Target) lockUnchanged(ctx context.Context, b *table) error {
	if err := t.run(ctx, "LOCK "+b.only()+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	unchanged, err := pgdb.Value[bool](ctx, t.conn, `
		WITH RECURSIVE tree(oid) AS (SELECT $1::oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid WHERE $2)
		SELECT bool_and(relkind <> 'r' OR relfilenode IS NOT DISTINCT FROM pg_relation_filenode(oid))
			AND (NOT $2 OR array_agg(oid ORDER BY oid) = ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid::regclass) ORDER BY 1))
		FROM tree JOIN pg_class USING (oid)`, b.OID, b.Partitioned)
	if err == nil && !unchanged {
		return errRedefined
	}
	return err
}

func scanRows(ctx context.Context, conn *pgx.Conn, b *table, emit func(change.Row) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := conn.PgConn().ExecParams(ctx, "SELECT "+list(b.all(), ", ", b.name)+" FROM "+b.only(), nil, nil, nil, nil)
	var failure error
	for i, field := range result.FieldDescriptions() {
		if field.TableOID != b.OID || field.TableAttributeNumber != uint16(b.columns[i].Number) {
			failure = errRedefined // a name has passed to another table or column
		}
	}
	var row change.Row
	for failure == nil && result.NextRow() {
		row = pgdb.AppendRow(row[:0], result.Values())
		failure = emit(row)
	}
	if failure != nil {
		cancel() // or Close would read the rest of the table
	}
	_, err := result.Close()
	return cmp.Or(failure, pgdb.Classify(err))
}
