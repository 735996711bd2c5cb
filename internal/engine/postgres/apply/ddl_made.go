package apply

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// SQLSTATEs of a name that is taken, and of one that is not there.
const (
	duplicateColumn = "42701"
	undefinedColumn = "42703"
)

var (
	addsColumn       = regexp.MustCompile(alterTable + `ADD COLUMN (` + oneName + `) (.*)$`)
	dropsColumn      = regexp.MustCompile(alterTable + `DROP (?:COLUMN )?(?:IF EXISTS )?(` + oneName + `)(?: CASCADE)?$`)
	renamesColumn    = regexp.MustCompile(alterTable + `RENAME (?:COLUMN )?(` + oneName + `) TO (` + oneName + `)$`)
	addsConstraint   = regexp.MustCompile(alterTable + `ADD (?:CONSTRAINT ` + oneName + ` )?((?:PRIMARY|UNIQUE|CHECK|FOREIGN|EXCLUDE) .*)$`)
	namesConstraint  = regexp.MustCompile(alterTable + `(DROP|RENAME|VALIDATE) CONSTRAINT (?:IF EXISTS )?(` + oneName + `)(?: TO (` + oneName + `)| CASCADE)?$`)
	createsIndex     = regexp.MustCompile(`(?s)^CREATE (UNIQUE )?INDEX (` + oneName + `) ON (?:ONLY )?(` + relationName + `)( USING .*)$`)
	removesIndexName = regexp.MustCompile(`^(?:DROP INDEX ` + relationName + `(?: CASCADE)?|ALTER INDEX ` + relationName + ` RENAME TO ` + oneName + `)$`)
	createsTable     = regexp.MustCompile(`^CREATE (?:UNLOGGED )?TABLE (` + relationName + `) `)
	detaches         = regexp.MustCompile(alterTable + `DETACH PARTITION (` + relationName + `)$`)
	attaches         = regexp.MustCompile(alterTable + `ATTACH PARTITION (` + relationName + `) (.*)$`)
	dropsTable       = regexp.MustCompile(`^DROP TABLE (?:IF EXISTS )?(` + relationName + `)(?: CASCADE)?$`)
	changesLabel     = regexp.MustCompile(`(?s)^ALTER TYPE (` + relationName + `) (?:ADD VALUE|RENAME VALUE '(?:[^']|'')*' TO) ('(?:[^']|'')*')`)
)

// alreadyMade reports whether a statement has failed only because the target is as it would leave it.
func (t *Target) alreadyMade(ctx context.Context, family change.TableName, sql string, stale bool, failure error) (bool, error) {
	holds := func(condition string, args ...any) (bool, error) {
		return pgdb.Value[bool](ctx, t.conn, "SELECT EXISTS (SELECT FROM "+condition+")", args...)
	}
	if p := parts(addsColumn, sql); p != nil && pgdb.Is(failure, duplicateColumn) {
		if stale {
			return true, nil
		}
		return true, t.checkFilled(ctx, p[0], p[1], p[2])
	}
	if p := parts(renamesColumn, sql); p != nil && pgdb.Is(failure, undefinedColumn) {
		return holds(`pg_attribute WHERE attrelid = to_regclass($1) AND attname = $2`, p[0], unquote(p[2], `"`))
	}
	if p := parts(addsConstraint, sql); p != nil && pgdb.Is(failure, pgdb.DuplicateObject, pgdb.DuplicateTable, "42P16") { // a second primary key
		return holds(`pg_constraint WHERE conrelid = to_regclass($1) AND pg_get_constraintdef(oid) IN ($2, $3)`, p[0], p[1], strings.TrimSuffix(p[1], notValid))
	}
	if p := parts(createsIndex, sql); p != nil && pgdb.Is(failure, pgdb.DuplicateTable) {
		return holds(`pg_index WHERE indrelid = to_regclass($1) AND indisunique = $2 AND right(pg_get_indexdef(indexrelid), length($3)) = $3`, p[2], p[0] != "", p[3])
	}
	if p := parts(createsTable, sql); p != nil && pgdb.Is(failure, pgdb.DuplicateTable) { // ATTACH follows, and compares its bounds
		return holds(`pg_partition_tree(to_regclass($1)) WHERE relid = to_regclass($2) AND level > 0`, pgdb.Qualified(family), p[0])
	}
	if p := parts(detaches, sql); p != nil && pgdb.Is(failure, pgdb.UndefinedTable) {
		return holds(`pg_class WHERE oid = to_regclass($1) AND to_regclass($2) IS NULL`, p[0], p[1])
	}
	if p := parts(attaches, sql); p != nil {
		return holds(`pg_inherits JOIN pg_class c ON c.oid = inhrelid
			WHERE c.oid = to_regclass($1) AND inhparent = to_regclass($2) AND pg_get_expr(relpartbound, c.oid) = $3`, p[1], p[0], p[2])
	}
	if p := parts(changesLabel, sql); p != nil && (pgdb.Is(failure, "22023") || pgdb.Is(failure, pgdb.DuplicateObject) && !strings.Contains(sql, " RENAME VALUE '")) {
		return holds(`pg_enum WHERE enumtypid = to_regtype($1) AND enumlabel = $2`, p[0], unquote(p[1], `'`))
	}
	return dropsColumn.MatchString(sql) && pgdb.Is(failure, undefinedColumn) || namesConstraint.MatchString(sql) && pgdb.Is(failure, pgdb.UndefinedObject) ||
		(removesIndexName.MatchString(sql) || dropsTable.MatchString(sql)) && pgdb.Is(failure, pgdb.UndefinedObject, pgdb.UndefinedTable), nil
}

// checkFilled fails unless a column that the user has added holds what its definition would have
// given the rows. It adds such a column beside it for a moment.
func (t *Target) checkFilled(ctx context.Context, table, column, definition string) error {
	if err := t.run(ctx, "SAVEPOINT probe"); err != nil {
		return err
	}
	if err := t.execute(ctx, statement("ALTER TABLE %s ADD COLUMN strait_probe %s", table, definition), false); err != nil {
		return err
	}
	wanted, err := pgdb.Rows[struct{ Literal string }](ctx, t.conn,
		fmt.Sprintf(`SELECT quote_nullable(strait_probe::text) FROM %s WHERE %s::text COLLATE "C" IS DISTINCT FROM strait_probe::text LIMIT 1`, table, column))
	if err == nil {
		err = t.run(ctx, "ROLLBACK TO probe; RELEASE probe")
	}
	if err == nil && len(wanted) > 0 {
		return adapt.Mismatch(fmt.Sprintf("target table %s has a column %s already, with other values than the source's rows got", table, column),
			fmt.Sprintf("UPDATE %s SET %s = %s; or drop or rename that column, and start again", table, column, wanted[0].Literal))
	}
	return err
}
