package apply

import (
	"context"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// markStale lasts until the end of the table's load.
func (t *Target) markStale(ctx context.Context, family change.TableName) error {
	if _, err := t.takePending(ctx, "stage = $3 AND table_name = $4", awaitsReload, pgdb.Qualified(family)); err != nil {
		return err
	}
	return t.postpone(ctx, awaitsReload, family, change.Statement{})
}

// awaited is the SQL for the roots of the tables whose rows are still to come. It takes $1 and $2 for the group.
func (t *Target) awaited() string {
	return fmt.Sprintf(`(SELECT %s FROM %s WHERE %s AND stage IN ('%s', '%s'))`, rootOf("to_regclass(table_name)::oid"), t.own.pending.sql(), mine, awaitsReload, afterRows)
}

// lacksRows reports whether a table, or its parent, is stale or is being loaded.
func (t *Target) lacksRows(ctx context.Context, table, parent change.TableName) (bool, error) {
	return pgdb.Value[bool](ctx, t.conn, `SELECT EXISTS (SELECT FROM unnest($3::text[]) name WHERE `+rootOf("to_regclass(name)::oid")+` IN `+t.awaited()+`)`,
		t.owner([]string{pgdb.Qualified(table), pgdb.Qualified(parent)})...)
}

// ExpectReload takes its locks now, so that the reload needs none that readers wait for.
func (t *Target) ExpectReload(ctx context.Context, name change.TableName) error {
	defer t.ForgetCatalog()
	r, err := t.findRelation(ctx, name)
	if err == nil {
		err = t.markStale(ctx, name)
	}
	if err != nil {
		return err
	}
	return t.unlink(ctx, r)
}

// unlink sets aside the enforced foreign keys of a table, and those that refer to it.
func (t *Target) unlink(ctx context.Context, r relation) error {
	keys, err := t.findForeignKeys(ctx, "$1 IN ("+rootOf("conrelid")+", "+rootOf("confrelid")+") AND "+isEnforced, r.Root)
	if err != nil || len(keys) == 0 {
		return err
	}
	if err := t.limitLockWaits(ctx); err != nil {
		return err
	}
	return t.setEnforcedAside(ctx, keys)
}

// setStaleKeysAside also takes the keys that act only when they are checked as a whole.
func (t *Target) setStaleKeysAside(ctx context.Context) error {
	keys, err := t.findForeignKeys(ctx, "("+rootOf("conrelid")+" IN "+t.awaited()+" OR "+rootOf("confrelid")+" IN "+t.awaited()+")", t.owner()...)
	if err != nil {
		return err
	}
	return t.setKeysAside(ctx, keys)
}

// A heldKey is a foreign key that the target has. Table and Name are SQL.
type heldKey struct {
	Table, Name, Definition string
	Family                  change.TableName
}

func (k heldKey) adding() string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", k.Table, k.Name, k.Definition)
}

func (k heldKey) dropping() string {
	return fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", k.Table, k.Name)
}

// isEnforced is the condition that foreign key k checks this session's rows.
const isEnforced = `EXISTS (SELECT FROM pg_trigger JOIN pg_constraint part ON part.oid = tgconstraint
	WHERE k.oid IN (part.oid, part.conparentid) AND tgenabled` + fires + `)`

// findForeignKeys takes a condition on pg_constraint k.
func (t *Target) findForeignKeys(ctx context.Context, condition string, args ...any) ([]heldKey, error) {
	return pgdb.Rows[heldKey](ctx, t.conn, `
		SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(k.oid),
			(SELECT json_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = `+rootOf("conrelid")+`)
		FROM pg_constraint k WHERE contype = 'f' AND conparentid = 0 AND `+condition+` ORDER BY 1, 2`, args...)
}

// enforcedForeignKeys returns those that would check a table's rows as they are loaded.
func (t *Target) enforcedForeignKeys(ctx context.Context, r relation) ([]heldKey, error) {
	return t.findForeignKeys(ctx, rootOf("conrelid")+" = $1 AND "+isEnforced, r.Root)
}

// setEnforcedAside stands in for the replica role during a load, since no
// order of rows satisfies tables that refer to themselves or to each other.
func (t *Target) setEnforcedAside(ctx context.Context, keys []heldKey) error {
	if len(keys) > 0 && !t.options.SuppressTriggers {
		return adapt.Mismatch(fmt.Sprintf("foreign key %s of target table %s would refuse rows during the load", keys[0].Name, keys[0].Table),
			t.grantReplicaRole()+orSuppress+" to set it aside until the load ends")
	}
	return t.setKeysAside(ctx, keys)
}

func (t *Target) setKeysAside(ctx context.Context, keys []heldKey) error {
	for _, k := range keys {
		if err := t.postpone(ctx, setAside, k.Family, change.Statement{SQL: k.adding()}); err != nil {
			return err
		}
		if err := t.despiteDeferred(ctx, k.dropping()); err != nil {
			return t.adviseDDL(k.dropping(), err)
		}
		t.log.Info(event.Schema, "Set a foreign key aside until the load ends, when this will run: %s", k.adding())
	}
	return nil
}

// beginReload deletes a table's rows in the transaction that brings them again.
func (t *Target) beginReload(ctx context.Context, source *change.Table, r relation) error {
	if err := t.unlink(ctx, r); err != nil { // one may have been added since ExpectReload
		return err
	}
	if _, err := t.use(ctx, source); err != nil { // mutes its triggers
		return err
	}
	return t.run(ctx, "DELETE FROM "+r.only())
}

// finishLoad runs what has waited for a load's end, but for the keys of tables that are stale again.
func (t *Target) finishLoad(ctx context.Context) error {
	if err := t.buildAll(ctx); err != nil {
		return err
	}
	stale, err := pgdb.Value[bool](ctx, t.conn, `SELECT EXISTS (SELECT FROM `+t.own.pending.sql()+` WHERE `+mine+` AND stage = $3)`, t.owner(awaitsReload)...)
	var keys []waitingKey
	if stale {
		keys, err = t.waitingKeys(ctx)
	}
	later := []int64{}
	for i := 0; i < len(keys) && err == nil; i++ {
		if stale, err = t.lacksRows(ctx, keys[i].table, keys[i].parent); stale {
			later = append(later, keys[i].id)
		}
	}
	if err != nil {
		return err
	}
	return t.runPending(ctx, "stage IN ($3, $4) AND id <> ALL ($5)", afterLoad, setAside, later)
}
