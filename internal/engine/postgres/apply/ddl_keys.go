package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// A foreign key may wait among the pending statements while its tables change: until a load ends,
// or a stale table has its rows again. Each schema change is then made to its statement too.

const (
	notValid   = " NOT VALID"
	columnList = `((?:[^()"]|"(?:[^"]|"")*")+)`
)

var addsForeignKey = regexp.MustCompile(alterTable + `ADD CONSTRAINT (` + oneName + `) FOREIGN KEY \(` + columnList + `\) REFERENCES (` + relationName + `) ?\(` + columnList + `\)(.*)$`)

func isForeignKey(sql string) bool { return addsForeignKey.MatchString(sql) }

// A waitingKey is a statement that adds a foreign key, taken apart. Its lists and options stay SQL.
type waitingKey struct {
	id                           int64
	family, table, parent        change.TableName
	name                         string
	columns, referenced, options string
}

func parseKey(sql string) (k waitingKey, ok bool) {
	p := parts(addsForeignKey, sql)
	if p == nil {
		return k, false
	}
	return waitingKey{table: qualified(p[0]), name: unquote(p[1], `"`), columns: p[2], parent: qualified(p[3]), referenced: p[4], options: p[5]}, true
}

func qualified(text string) change.TableName {
	name, _ := parseQualified(text)
	return name
}

func (k waitingKey) sql() string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)%s",
		pgdb.Qualified(k.table), pgdb.Ident(k.name), k.columns, pgdb.Qualified(k.parent), k.referenced, k.options)
}

func (k waitingKey) isOf(table change.TableName) bool { return k.table == table || k.family == table }

func namesIn(list string) (names []string) {
	for _, token := range sqlToken.FindAllString(list, -1) {
		names = append(names, unquote(token, `"`))
	}
	return names
}

// renameIn leaves keywords alone, as a name in upper case is quoted.
func renameIn(sql, from, to string) string {
	return sqlToken.ReplaceAllStringFunc(sql, func(token string) string {
		if token == pgdb.Ident(from) || token == from && token == strings.ToLower(token) {
			return pgdb.Ident(to)
		}
		return token
	})
}

func (t *Target) waitingKeys(ctx context.Context) (keys []waitingKey, err error) {
	rows, err := pgdb.Rows[struct {
		ID          int64
		Family, SQL string
	}](ctx, t.conn, `SELECT id, table_name, statement FROM `+t.own.pending.sql()+` WHERE `+mine+` AND stage IN ($3, $4) ORDER BY id`, t.owner(afterLoad, setAside)...)
	for _, row := range rows {
		if k, ok := parseKey(row.SQL); ok {
			k.id, k.family = row.ID, qualified(row.Family)
			keys = append(keys, k)
		}
	}
	return keys, err
}

// editWaitingKeys stores what edit makes of each, and reports whether it changed or dropped any.
func (t *Target) editWaitingKeys(ctx context.Context, edit func(k *waitingKey) (keep bool)) (edited bool, err error) {
	keys, err := t.waitingKeys(ctx)
	for i := 0; i < len(keys) && err == nil; i++ {
		k := keys[i]
		if !edit(&k) {
			edited = true
			_, err = pgdb.Exec(ctx, t.conn, `DELETE FROM `+t.own.pending.sql()+` WHERE id = $1`, k.id)
		} else if k != keys[i] {
			edited = true
			_, err = pgdb.Exec(ctx, t.conn, `UPDATE `+t.own.pending.sql()+` SET statement = $2 WHERE id = $1`, k.id, k.sql())
		}
	}
	return edited, err
}

// followWaitingKeys does to them what a statement has done to a column, or by dropping a table.
func (t *Target) followWaitingKeys(ctx context.Context, sql string) (err error) {
	var edit func(k *waitingKey) bool
	if p := parts(renamesColumn, sql); p != nil {
		table, from, to := qualified(p[0]), unquote(p[1], `"`), unquote(p[2], `"`)
		edit = func(k *waitingKey) bool {
			if k.isOf(table) {
				k.columns, k.options = renameIn(k.columns, from, to), renameIn(k.options, from, to)
			}
			if k.parent == table {
				k.referenced = renameIn(k.referenced, from, to)
			}
			return true
		}
	} else if p := parts(dropsColumn, sql); p != nil {
		table, column := qualified(p[0]), unquote(p[1], `"`)
		edit = func(k *waitingKey) bool {
			uses := k.isOf(table) && slices.Contains(namesIn(k.columns), column) || k.parent == table && slices.Contains(namesIn(k.referenced), column)
			return !uses
		}
	} else if p := parts(dropsTable, sql); p != nil {
		edit = func(k *waitingKey) bool { return !k.isOf(qualified(p[0])) && k.parent != qualified(p[0]) }
	}
	if edit != nil {
		_, err = t.editWaitingKeys(ctx, edit)
	}
	return err
}

func (t *Target) moveWaitingKeys(ctx context.Context, from, to change.TableName) error {
	_, err := t.editWaitingKeys(ctx, func(k *waitingKey) bool {
		for _, name := range []*change.TableName{&k.table, &k.parent} {
			if *name == from {
				*name = to
			}
		}
		return true
	})
	if err == nil {
		_, err = pgdb.Exec(ctx, t.conn, `UPDATE `+t.own.pending.sql()+` SET table_name = $4 WHERE `+mine+` AND table_name = $3`, t.owner(pgdb.Qualified(from), pgdb.Qualified(to))...)
	}
	return err
}

// holdBack takes over a statement about a foreign key that is waiting, or that must: neither the
// rows of a stale table nor later changes to those linked with it need satisfy the key.
func (t *Target) holdBack(ctx context.Context, family change.TableName, s change.Statement) (held bool, err error) {
	if k, ok := parseKey(s.SQL); ok {
		if held, err = t.lacksRows(ctx, k.table, k.parent); held {
			t.log.Info(event.DDL, "This will run once its tables are loaded: %s", s.SQL)
			err = t.postpone(ctx, setAside, family, s)
		}
		return held, err
	}
	p := parts(namesConstraint, s.SQL)
	if p == nil {
		return false, nil
	}
	_, err = t.editWaitingKeys(ctx, func(k *waitingKey) bool {
		if k.table != qualified(p[0]) || k.name != unquote(p[2], `"`) {
			return true
		}
		if held = true; p[1] == "RENAME" {
			k.name = unquote(p[3], `"`)
		} else {
			k.options = strings.TrimSuffix(k.options, notValid)
		}
		return p[1] != "DROP"
	})
	if held {
		t.log.Info(event.DDL, "%s", s.SQL)
	}
	return held, err
}
