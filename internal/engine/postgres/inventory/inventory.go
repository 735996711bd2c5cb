// Package inventory lists what a PostgreSQL database has, and who is using it, for a cutover.
package inventory

import (
	"context"
	_ "embed"
	"fmt"
	"math/big"
	"strconv"

	"github.com/jackc/pgx/v5"

	"strait/internal/cutover"
	"strait/internal/engine/postgres/pgdb"
)

//go:embed objects.sql
var objectsSQL string

// An entry is a row of objectsSQL.
type entry struct {
	cutover.Object
	NotNull, Unique bool
	// Columns are a foreign key's, or those of an index that has whole columns and all rows.
	Columns []string
	// Sequence is quoted. Last is nil until a number is drawn, also after one has been set.
	Sequence    string
	Start, Last *big.Int
	MaySelect   bool
}

// Take reads the catalog, and the sequences.
func Take(ctx context.Context, conn *pgx.Conn) (cutover.Inventory, error) {
	facts, err := pgdb.Identify(ctx, conn)
	if err != nil {
		return cutover.Inventory{}, err
	}
	inventory := cutover.Inventory{Database: facts.Database(), Release: strconv.Itoa(facts.Major)}
	rows, err := pgdb.Rows[struct{ Entry entry }](ctx, conn, objectsSQL, pgdb.OwnSchema, pgdb.OwnComment)
	for _, row := range rows {
		e, objects := row.Entry, []cutover.Object{row.Entry.Object}
		switch {
		case e.Kind == cutover.Column:
			objects = cutover.ColumnOf(e.Name, e.Part, e.NotNull)
		case e.Kind == cutover.Index && e.Columns != nil:
			objects = cutover.IndexOn(e.Name, e.Part, e.Columns, e.Unique)
		case e.Kind == cutover.Constraint && e.Columns != nil:
			objects[0] = cutover.ForeignKeyOn(e.Name, e.Part, e.Columns)
		case e.Kind == cutover.Sequence && !e.Off:
			if objects[0].Next, err = e.next(ctx, conn); err != nil {
				return inventory, fmt.Errorf("read sequence %s: %w", e.Sequence, err)
			}
		}
		objects[len(objects)-1].Printed = e.Printed
		inventory.Objects = append(inventory.Objects, objects...)
	}
	return inventory, err
}

func (e entry) next(ctx context.Context, conn *pgx.Conn) (*big.Int, error) {
	if e.Last == nil && !e.MaySelect {
		return e.Start, nil
	}
	if e.Last == nil {
		now, err := pgdb.Row[struct {
			Value int64
			Drawn bool
		}](ctx, conn, `SELECT last_value, is_called FROM `+e.Sequence)
		if e.Last = big.NewInt(now.Value); err != nil || !now.Drawn {
			return e.Last, err
		}
	}
	if e.Descends {
		return e.Last.Sub(e.Last, big.NewInt(1)), nil
	}
	return e.Last.Add(e.Last, big.NewInt(1)), nil
}

// Activity uses only what every user may see of the others. A transaction has an ID once it has written.
func Activity(ctx context.Context, conn *pgx.Conn) (a cutover.Activity, err error) {
	clients, err := pgdb.Rows[struct {
		Who    string
		Writes bool
	}](ctx, conn, `
		SELECT concat('process ', pid, ' (user ', usename, ', application ' || nullif(application_name, ''), ', from ' || host(client_addr), ')'), backend_xid IS NOT NULL
			FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL AND application_name <> current_setting('application_name')
		UNION ALL SELECT format('prepared transaction %L (user %s)', gid, owner), true FROM pg_prepared_xacts WHERE database = current_database()
		ORDER BY 1`)
	for _, c := range clients {
		if c.Writes {
			a.Writers = append(a.Writers, c.Who)
		} else {
			a.Others = append(a.Others, c.Who)
		}
	}
	return a, err
}
