package sqlite

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"strait/internal/change"
	"strait/internal/replicat"
)

// ownComment is in the definition of each of Strait's tables, so that a user's is never taken for one.
const ownComment = "/* Kept by Strait: "

// An ownTable is one of Strait's.
type ownTable struct{ name, purpose, columns string }

func (o ownTable) sql() string     { return ident(o.name) }
func (o ownTable) comment() string { return ownComment + o.purpose + " */" }

// ownTables are a checkpoint table and its two companions. Each of their rows belongs
// to one group reading one trail.
type ownTables struct {
	name                        change.TableName
	checkpoint, loaded, pending ownTable
}

var (
	defaultCheckpointTable = change.TableName{Schema: defaultSchema, Name: "strait_checkpoint"}
	// identityTable comes with the file's first checkpoint table, and goes with its last.
	identityTable = ownTable{"strait_identity", "what tells this file from others", "id TEXT NOT NULL"}
)

func ownTablesAt(name change.TableName) ownTables {
	name.Schema, name.Name = cmp.Or(name.Schema, defaultSchema), cmp.Or(name.Name, defaultCheckpointTable.Name)
	const owner = "group_name TEXT NOT NULL, trail_id TEXT NOT NULL, "
	return ownTables{
		name: name,
		checkpoint: ownTable{nameInFile(name), "the last transaction that each Replicat has applied", owner + `
  format INTEGER NOT NULL, epoch INTEGER NOT NULL DEFAULT 0, serial INTEGER NOT NULL DEFAULT 0, csn TEXT NOT NULL DEFAULT '',
  source_time INTEGER NOT NULL DEFAULT 0, seqno INTEGER NOT NULL DEFAULT 0, rba INTEGER NOT NULL DEFAULT 0,
  records_beyond INTEGER NOT NULL DEFAULT 0, skip TEXT NOT NULL DEFAULT '{}', updated_at INTEGER NOT NULL,
  PRIMARY KEY (group_name, trail_id)`},
		loaded: ownTable{nameInFile(name) + "_loaded", "tables whose rows all came from a Replicat, so a load may empty them", owner + `
  table_name TEXT NOT NULL COLLATE NOCASE, source_table TEXT NOT NULL, PRIMARY KEY (group_name, trail_id, table_name)`},
		pending: ownTable{nameInFile(name) + "_pending", "indexes that wait for the end of a load", owner + `
  table_name TEXT NOT NULL COLLATE NOCASE, definition TEXT NOT NULL`},
	}
}

func (o ownTables) all() []ownTable { return []ownTable{o.checkpoint, o.loaded, o.pending} }

// findOwnTable reports whether anything has the table's name, and whether that is the table.
func (t *Target) findOwnTable(ctx context.Context, o ownTable) (exists, own bool, err error) {
	found, err := values[bool](ctx, t.conn, `SELECT instr(sql, ?) > 0 FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND type <> 'trigger'`, o.comment(), o.name)
	return len(found) > 0, len(found) > 0 && found[0], err
}

// hasOwnTable fails if something else has the table's name.
func (t *Target) hasOwnTable(ctx context.Context, o ownTable) (bool, error) {
	exists, own, err := t.findOwnTable(ctx, o)
	if exists && !own {
		return false, fmt.Errorf("%s exists, but is not a table that Strait made for checkpoints. Rename it, or choose another name for the checkpoint table", o.name)
	}
	return exists, err
}

func (t *Target) readIdentity(ctx context.Context) (string, error) {
	if exists, err := t.hasOwnTable(ctx, identityTable); !exists {
		return "", err
	}
	return value[string](ctx, t.conn, "SELECT coalesce(min(id), '') FROM "+identityTable.sql())
}

// createOwnTables creates those that are missing, in the open transaction.
func (t *Target) createOwnTables(ctx context.Context) (err error) {
	for _, o := range append(t.own.all(), identityTable) {
		exists, err := t.hasOwnTable(ctx, o)
		if err == nil && !exists {
			err = t.run(ctx, fmt.Sprintf("CREATE TABLE %s (%s\n  %s)", o.sql(), o.comment(), o.columns))
		}
		if err != nil {
			return fmt.Errorf("create checkpoint table %s: %w", t.own.name, err)
		}
	}
	if t.identity, err = t.readIdentity(ctx); err != nil || t.identity != "" {
		return err
	}
	t.identity = rand.Text()
	return t.run(ctx, "INSERT INTO "+identityTable.sql()+" VALUES (?)", t.identity)
}

func (t *Target) dropOwnTables(ctx context.Context) error {
	drop := func(o ownTable) error {
		if exists, err := t.hasOwnTable(ctx, o); !exists {
			return err
		}
		return t.run(ctx, "DROP TABLE "+o.sql())
	}
	for _, o := range t.own.all() {
		if err := drop(o); err != nil {
			return err
		}
	}
	others, err := value[bool](ctx, t.conn, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE instr(sql, ?))`, t.own.checkpoint.comment())
	if others || err != nil {
		return err
	}
	return drop(identityTable)
}

func (t *Target) addCheckpointTable(ctx context.Context) error {
	return inTurn(ctx, t.createFile, t.useWAL, t.Begin, t.createOwnTables, t.commit)
}

func (t *Target) checkpointTable(ctx context.Context) (table replicat.CheckpointTable, err error) {
	table.Name = t.own.name
	if exists, err := t.hasOwnTable(ctx, t.own.checkpoint); !exists {
		return table, cmp.Or(err, fmt.Errorf("checkpoint table %s does not exist in %s. ADD CHECKPOINTTABLE creates it", table.Name, t.path))
	}
	table.Groups, err = query(ctx, t.conn, func(g *replicat.GroupProgress) []any {
		return append(appliedFields(&g.Applied), &g.Group, &g.Trail, &g.Updated)
	}, `SELECT `+appliedColumns+`, group_name, trail_id, updated_at FROM `+t.own.checkpoint.sql()+` ORDER BY group_name, updated_at`)
	return table, err
}

func (t *Target) deleteCheckpointTable(ctx context.Context, force bool) error {
	if err := t.Begin(ctx); err != nil {
		return err
	}
	table, err := t.checkpointTable(ctx)
	if err != nil {
		return err
	}
	if err := table.CheckDrop(force); err != nil {
		return err
	}
	return inTurn(ctx, t.dropOwnTables, t.commit)
}

func isOwn(definition string) bool { return strings.Contains(definition, "("+ownComment) }
