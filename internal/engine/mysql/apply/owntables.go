package apply

import (
	"cmp"
	"context"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/replicat"
)

// ownTables are a checkpoint table and its companions. Each of their rows
// belongs to one group reading one trail.
type ownTables struct{ checkpoint, loaded, pending, intents, signatures ownTable }

// An ownTable is known by its comment, so that a user's table is never taken for it.
type ownTable struct {
	name             change.TableName
	comment, columns string
}

func (o ownTable) sql() string { return mydb.Qualified(o.name) }

const defaultCheckpointTable = "strait_checkpoint"

func ownTablesAt(name change.TableName, database string) (ownTables, error) {
	name.Schema, name.Name = cmp.Or(name.Schema, database), cmp.Or(name.Name, defaultCheckpointTable)
	companion := func(suffix string) change.TableName {
		return change.TableName{Schema: name.Schema, Name: fitName(name.Name, suffix)}
	}
	signatures := companion("_" + mydb.SignatureSuffix)
	if name.Name == defaultCheckpointTable {
		signatures.Name = mydb.SignatureSuffix
	}
	const (
		owner = "group_name varchar(64) NOT NULL, trail_id varchar(64) NOT NULL, "
		table = "table_schema varchar(64) NOT NULL, table_name varchar(64) NOT NULL, "
	)
	return ownTables{
		checkpoint: ownTable{name, mydb.OwnComment + "the last transaction that each Replicat has applied", owner +
			"format int NOT NULL, epoch bigint NOT NULL DEFAULT 0, `serial` bigint unsigned NOT NULL DEFAULT 0, csn longtext NOT NULL, " +
			"source_time datetime(6) NOT NULL DEFAULT '1970-01-01', seqno bigint NOT NULL DEFAULT 0, rba bigint NOT NULL DEFAULT 0, " +
			"records_beyond bigint NOT NULL DEFAULT 0, `skip` longtext NOT NULL, updated_at datetime(6) NOT NULL, PRIMARY KEY (group_name, trail_id)"},
		loaded: ownTable{companion("_loaded"), mydb.OwnComment + "each Replicat's tables, and whether all their rows came from it, so that a load may empty them", owner + table +
			"mapped_as text NOT NULL, loaded boolean NOT NULL DEFAULT 0, PRIMARY KEY (group_name, trail_id, table_schema, table_name)"},
		pending: ownTable{companion("_pending"), mydb.OwnComment + "indexes and foreign keys that wait for the end of a load", owner + table +
			"additions longtext NOT NULL, has_rows boolean NOT NULL DEFAULT 0, PRIMARY KEY (group_name, trail_id, table_schema, table_name)"},
		intents: ownTable{companion("_intents"), mydb.OwnComment + "the steps of a schema change that is under way", owner +
			"`serial` bigint unsigned NOT NULL, records_beyond bigint NOT NULL, step varchar(64) NOT NULL, intent longtext NOT NULL, " +
			"done boolean NOT NULL, PRIMARY KEY (group_name, trail_id, `serial`, records_beyond, step)"},
		signatures: ownTable{signatures, mydb.OwnComment + "always empty; a change to it tells Extract that the transaction is a Replicat's", owner +
			"connection bigint unsigned NOT NULL, PRIMARY KEY (group_name, trail_id, connection)"},
	}, cmp.Or(checkName("database", name.Schema), checkName("table", name.Name))
}

// all has the checkpoint table last, so that it is the last to be dropped.
func (o ownTables) all() []ownTable {
	return []ownTable{o.loaded, o.pending, o.intents, o.signatures, o.checkpoint}
}

// hasOwnTable fails if something else has the table's name.
func (t *Target) hasOwnTable(ctx context.Context, o ownTable) (bool, error) {
	switch found, err := mydb.FindTable(ctx, t.conn, o.name); {
	case found == nil:
		return false, err
	case found.Comment != o.comment:
		return false, adapt.Mismatch(fmt.Sprintf("target's %s is not a table that Strait made for checkpoints", o.name), "rename it, or choose another name for the checkpoint table")
	case !found.Transactional:
		return false, adapt.Mismatch(fmt.Sprintf("target's %s has the engine %s, which has no transactions", o.name, found.Engine), "ALTER TABLE "+o.sql()+" ENGINE = InnoDB;")
	}
	return true, nil
}

// createOwnTables creates those that are missing, unless one's name is taken.
func (t *Target) createOwnTables(ctx context.Context) error {
	var missing []string
	for _, o := range t.own.all() {
		if exists, err := t.hasOwnTable(ctx, o); err != nil {
			return err
		} else if !exists {
			missing = append(missing, applied+fmt.Sprintf("CREATE TABLE %s (%s) %s COLLATE = utf8mb4_bin COMMENT = %s", o.sql(), o.columns, tableOptions, mydb.Literal(o.comment)))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	err := t.createDatabase(ctx, t.own.checkpoint.name.Schema)
	if err == nil {
		err = t.run(ctx, missing...)
	}
	if mydb.IsDenied(err) {
		err = fmt.Errorf("%w. Name a database in which user %s may create tables, or run: %s", err, t.facts.User, t.grant(t.own.checkpoint.name, "CREATE"))
	}
	if err != nil {
		return fmt.Errorf("create checkpoint table %s: %w", t.own.checkpoint.name, err)
	}
	return nil
}

func (t *Target) dropOwnTables(ctx context.Context) error {
	for _, o := range t.own.all() {
		exists, err := t.hasOwnTable(ctx, o)
		if exists {
			err = t.define(ctx, "DROP TABLE "+o.sql())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AddCheckpointTable creates the table that the options name, unless it exists.
func (t *Target) AddCheckpointTable(ctx context.Context) (replicat.CheckpointTable, error) {
	if err := t.whileLocked(ctx, t.own.checkpoint.name, func() error { return t.createOwnTables(ctx) }); err != nil {
		return replicat.CheckpointTable{}, err
	}
	return t.CheckpointTable(ctx)
}

// CheckpointTable reads the table that the options name.
func (t *Target) CheckpointTable(ctx context.Context) (replicat.CheckpointTable, error) {
	table := replicat.CheckpointTable{Name: t.own.checkpoint.name}
	if exists, err := t.hasOwnTable(ctx, t.own.checkpoint); !exists {
		return table, cmp.Or(err, fmt.Errorf("checkpoint table %s does not exist. ADD CHECKPOINTTABLE creates it", table.Name))
	}
	rows, err := mydb.Rows[checkpointRow](ctx, t.conn, "SELECT "+checkpointColumns+" FROM "+t.own.checkpoint.sql()+" ORDER BY group_name, updated_at")
	for _, row := range rows {
		table.Groups = append(table.Groups, replicat.GroupProgress{Group: row.Group, Trail: row.Trail, Applied: row.commit(), Updated: row.Updated})
	}
	return table, cmp.Or(err, t.run(ctx, "COMMIT"))
}

// DeleteCheckpointTable drops the table that the options name, with its companions.
func (t *Target) DeleteCheckpointTable(ctx context.Context, force bool) error {
	return t.whileLocked(ctx, t.own.checkpoint.name, func() error {
		table, err := t.CheckpointTable(ctx)
		if err != nil {
			return err
		}
		if err := table.CheckDrop(force); err != nil {
			return err
		}
		return t.dropOwnTables(ctx)
	})
}
