// Package inventory lists what a PostgreSQL database has, and who is using it, for a cutover.
package inventory

import (
	"context"
	_ "embed"
	"fmt"
	"math/big"
	"slices"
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
}

// Take reads the catalog, and the sequences.
func Take(ctx context.Context, conn *pgx.Conn) (cutover.Inventory, error) {
	facts, err := pgdb.Identify(ctx, conn)
	if err != nil {
		return cutover.Inventory{}, err
	}
	inventory := cutover.Inventory{Database: facts.Database(), Release: strconv.Itoa(facts.Major)}
	rows, err := pgdb.Rows[struct{ Entry entry }](ctx, conn, objectsSQL, pgdb.OwnSchema, pgdb.OwnComment)
	if err != nil {
		return inventory, err
	}
	for _, row := range rows {
		e, objects := row.Entry, []cutover.Object{row.Entry.Object}
		switch {
		case e.Kind == cutover.Column:
			objects = cutover.ColumnOf(e.Name, e.Part, e.NotNull)
		case e.Kind == cutover.Index && e.Columns != nil:
			objects = cutover.IndexOn(e.Name, e.Part, e.Columns, e.Unique)
		case e.Kind == cutover.Constraint && e.Columns != nil:
			objects[0] = cutover.ForeignKeyOn(e.Name, e.Part, e.Columns)
		}
		objects[len(objects)-1].Printed = e.Printed
		inventory.Objects = append(inventory.Objects, objects...)
	}
	counters, err := sequences(ctx, conn)
	inventory.Objects = append(inventory.Objects, counters...)
	return inventory, err
}

func sequences(ctx context.Context, conn *pgx.Conn) (objects []cutover.Object, _ error) {
	all, err := pgdb.Sequences(ctx, conn)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s pgdb.Sequence) bool { return s.Extension || s.Schema == pgdb.OwnSchema })
	var readable []*pgdb.Sequence
	for i, s := range all {
		if s.InSight && s.Readable {
			readable = append(readable, &all[i])
		}
	}
	next := map[pgdb.OID]*big.Int{}
	for some := range slices.Chunk(readable, pgdb.SequencesAtOnce) {
		if err := pgdb.ReadNext(ctx, conn, "BEGIN", "COMMIT", some, next); err != nil {
			return nil, fmt.Errorf("read the sequences: %w", err)
		}
	}
	for _, s := range all {
		o := cutover.Object{ID: cutover.ID{Kind: cutover.Sequence, Name: s.TableName()}, Next: next[s.OID], Step: s.Step, Off: next[s.OID] == nil}
		users := slices.DeleteFunc(s.Users, func(u pgdb.SequenceUser) bool { return u.Name == "" || u.In().Partition != nil })
		if len(users) == 0 {
			objects = append(objects, o)
		}
		for _, u := range users {
			o.Name, o.Part, o.Label = u.Table, u.Name, s.Name
			objects = append(objects, o)
		}
	}
	return objects, nil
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
