package apply

import (
	"context"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

func (t *Target) HoldsRows(ctx context.Context, source *change.Table) (bool, error) {
	r, err := t.relationFor(ctx, source)
	if err != nil {
		return false, err
	}
	return t.holdsRows(ctx, r)
}

func (t *Target) holdsRows(ctx context.Context, r relation) (bool, error) {
	return pgdb.Value[bool](ctx, t.conn, "SELECT EXISTS (SELECT FROM "+r.only()+")")
}

func occupied(r relation) *adapt.MismatchError {
	return adapt.Occupied(r.Name, "TRUNCATE "+r.only())
}

// beginLoad empties a table only if this group has loaded it before, or if the load is whole.
func (t *Target) beginLoad(ctx context.Context, source *change.Table, whole bool) error {
	r, err := t.relationFor(ctx, source)
	if err != nil {
		return err
	}
	first, err := pgdb.Exec(ctx, t.conn, `INSERT INTO `+t.own.loaded.sql()+` VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, t.owner(r.Name)...)
	if err != nil {
		return err
	}
	if source.Merged { // another load may outlast this one, so foreign keys stay as they are
		return nil
	}
	if whole {
		return t.beginReload(ctx, source, r)
	}
	keys, err := t.enforcedForeignKeys(ctx, r)
	if err == nil {
		err = t.setEnforcedAside(ctx, keys)
	}
	if err != nil {
		return err
	}
	switch holdsRows, err := t.holdsRows(ctx, r); {
	case err != nil || !holdsRows:
		return err
	case first == 1:
		return occupied(r)
	}
	if _, err := t.use(ctx, source); err != nil { // mutes its triggers
		return err
	}
	return t.empty(ctx, r)
}

// warnUnfinished names the tables that a load created and will never complete. A
// later sync would use them as they are. The user's own tables wait only to be analysed.
func (t *Target) warnUnfinished(ctx context.Context) error {
	tables, err := pgdb.Value[string](ctx, t.conn, `SELECT coalesce(string_agg(DISTINCT table_name, ', '), '')
		FROM `+t.own.pending.sql()+` WHERE `+mine+` AND stage NOT IN ($3, $4) AND NOT starts_with(statement, $5)`, t.owner(setAside, awaitsReload, analyze)...)
	if tables != "" {
		t.log.Warn(event.Schema, "The load did not finish, so some tables lack keys, indexes or foreign keys. Before you sync again, run: DROP TABLE %s;", tables)
	}
	return err
}

// restoreForeignKeys puts back those of a load that will never end: as they were
// if the rows allow it, else for new rows only.
func (t *Target) restoreForeignKeys(ctx context.Context) error {
	statements, err := t.takePending(ctx, "stage = $3", setAside)
	if err != nil {
		return err
	}
	for _, s := range statements {
		failure, err := t.attempt(ctx, []string{""}, func() error { return t.run(ctx, s.SQL) })
		if failure != nil && err == nil {
			sql := strings.TrimSuffix(s.SQL, notValid) + notValid
			if failure, err = t.attempt(ctx, []string{""}, func() error { return t.run(ctx, sql) }); failure == nil && err == nil {
				t.log.Warn(event.Schema, "The load did not finish, so a foreign key is back unchecked, until you VALIDATE it: %s", sql)
			}
		}
		if err != nil {
			return err
		}
		if failure != nil {
			t.log.Warn(event.Schema, "Could not put back a foreign key (%v). Once the tables are in order, run: %s", failure, s.SQL)
		}
	}
	return nil
}
