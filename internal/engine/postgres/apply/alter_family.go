package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

func statement(format string, args ...any) change.Statement {
	return change.Statement{SQL: fmt.Sprintf(format, args...)}
}

// treeOf is the SQL for the names of table $3 and its partitions, as the list of loaded tables has them.
const treeOf = `(SELECT relid::text FROM pg_partition_tree(to_regclass($3)) UNION SELECT to_regclass($3)::text)`

// noteLoaded lets a load empty a table, and its partitions.
func (t *Target) noteLoaded(ctx context.Context, table string) error {
	_, err := pgdb.Exec(ctx, t.conn, `INSERT INTO `+t.own.loaded.sql()+` SELECT $1, $2, * FROM `+treeOf+` tree ON CONFLICT DO NOTHING`, t.owner(table)...)
	return err
}

func (t *Target) noteMove(ctx context.Context, from, to change.TableName) error {
	_, err := pgdb.Exec(ctx, t.conn, `WITH old AS (DELETE FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name = format('%I.%I', $3::text, $4::text) RETURNING 1)
		INSERT INTO `+t.own.loaded.sql()+` SELECT $1, $2, format('%I.%I', $5::text, $6::text) FROM old ON CONFLICT DO NOTHING`, t.owner(from.Schema, from.Name, to.Schema, to.Name)...)
	if err != nil {
		return err
	}
	return t.moveWaitingKeys(ctx, from, to)
}

var movesTable = regexp.MustCompile(alterTable + `(RENAME TO|SET SCHEMA) (` + oneName + `)$`)

// keepTrack brings Strait's own tables up to date with a statement that has run.
func (t *Target) keepTrack(ctx context.Context, sql string) error {
	if p := parts(attaches, sql); p != nil {
		return t.noteLoaded(ctx, p[1])
	}
	p := parts(movesTable, sql)
	if p == nil {
		return t.followWaitingKeys(ctx, sql)
	}
	from, to := qualified(p[0]), qualified(p[0])
	if p[1] == "SET SCHEMA" {
		to.Schema = unquote(p[2], `"`)
	} else {
		to.Name = unquote(p[2], `"`)
	}
	return t.noteMove(ctx, from, to)
}

func (t *Target) Complete(ctx context.Context, name change.TableName) error {
	r, err := t.findRelation(ctx, name)
	if err != nil {
		return err
	}
	if holdsRows, err := t.holdsRows(ctx, r); err != nil {
		return err
	} else if holdsRows {
		return adapt.Mismatch("source's table is new, but target table "+r.Name+" already holds rows", "empty, rename or drop that table, and start again; or leave it out with MAPEXCLUDE")
	}
	for _, s := range t.created[name] {
		t.log.Info(event.DDL, "%s", s.SQL)
	}
	if err := t.noteLoaded(ctx, r.Name); err != nil {
		return err
	}
	statements, err := t.takePending(ctx, "stage IN ($3, $4) AND table_name = $5", afterRows, afterLoad, pgdb.Qualified(name))
	if err != nil {
		return err
	}
	return t.runDDL(ctx, false, name, statements)
}

func (t *Target) DropTable(ctx context.Context, name change.TableName) error {
	table := pgdb.Qualified(name)
	if _, err := t.findRelation(ctx, name); err != nil && !errors.Is(err, errNoTable) {
		return err
	}
	if _, err := t.takePending(ctx, "table_name = $3", table); err != nil {
		return err
	}
	if _, err := pgdb.Exec(ctx, t.conn, `DELETE FROM `+t.own.loaded.sql()+` WHERE `+mine+` AND table_name IN `+treeOf, t.owner(table)...); err != nil {
		return err
	}
	// CASCADE would take the user's views too. An heir's own drop follows, if the source's went.
	statements, err := pgdb.Rows[change.Statement](ctx, t.conn, `
		SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname), '' FROM pg_constraint
		WHERE contype = 'f' AND conparentid = 0 AND confrelid <> conrelid
			AND (confrelid = to_regclass($1) OR confrelid IN (SELECT relid FROM pg_partition_tree(to_regclass($1))))
		UNION ALL SELECT format('ALTER TABLE %s NO INHERIT %s', inhrelid::regclass, inhparent::regclass), ''
		FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = to_regclass($1) AND NOT relispartition`, table)
	if err != nil {
		return err
	}
	return t.runDDL(ctx, false, name, append(statements, statement("DROP TABLE %s", table)))
}

func (t *Target) RenameTable(ctx context.Context, from, to change.TableName) error {
	if err := checkLength(to); err != nil {
		return err
	}
	r, err := t.findRelation(ctx, from, to)
	switch {
	case err != nil:
		return fmt.Errorf("target table %s: %w", from, err)
	case r.asked == from:
		return t.move(ctx, from, to)
	}
	t.log.Info(event.DDL, "Target table %s has been renamed to %s already.", from, to)
	return t.noteMove(ctx, from, to)
}

// move goes by way of a name that neither schema has, if both parts change.
func (t *Target) move(ctx context.Context, from, to change.TableName) error {
	var statements []change.Statement
	at := from
	rename := func(name string) {
		if at.Name != name {
			statements, at.Name = append(statements, statement("ALTER TABLE %s RENAME TO %s", pgdb.Qualified(at), pgdb.Ident(name))), name
		}
	}
	if from.Schema != to.Schema {
		if err := t.createObject(ctx, schemaObject(to.Schema), t.warnLeftOut); err != nil {
			return err
		}
		if from.Name != to.Name {
			rename(inPassing)
		}
		statements, at.Schema = append(statements, statement("ALTER TABLE %s SET SCHEMA %s", pgdb.Qualified(at), pgdb.Ident(to.Schema))), to.Schema
	}
	rename(to.Name)
	return t.runDDL(ctx, false, from, statements)
}

// inPassing is the name that a table or a column has between two others.
const inPassing = "strait_renaming"
