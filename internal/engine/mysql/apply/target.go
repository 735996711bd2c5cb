// Package apply writes changes to a MySQL or MariaDB database, with the checkpoint
// in the same transaction.
package apply

import (
	"context"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/replicat"
)

// Target implements adapt.Target.
type Target struct {
	conn    *mydb.Conn
	facts   mydb.Facts
	options replicat.TargetOptions
	own     ownTables
	log     event.Log
	claim   replicat.Claim
	offers  repertoire
	logged  bool // the server writes this connection's changes to a binary log

	// What is known of the target's catalog; forgotten when Strait changes it.
	grants    grants
	relations map[change.TableName]*relation
	tables    map[*change.Table]*table

	// The open transaction.
	changedRows               bool
	signed, signedAtSavepoint bool
	// shaken says that an error may have taken back more than its statement.
	shaken                    bool
	savepoint                 adapt.Savepoint
	parked, parkedAtSavepoint parking
	completed                 map[change.TableName]bool
	// altering says that a schema change is being made. closing delete what a second attempt at it would need.
	altering bool
	closing  []string
	// created is other DDL, which Complete logs if it turns out to have been for one.
	created []string
}

var _ adapt.Target = (*Target)(nil)

// Without autocommit there is always a transaction, so no row can be written outside
// one: not after DDL, and not after the server has rolled back a deadlock.
//
// Foreign keys are off as the source has checked them, and its cascades are in the trail or
// emulated. Notes are on as some of them report a changed value.
const applySettings = `SET autocommit = 0, foreign_key_checks = 0, unique_checks = 1, sql_notes = 1,
	explicit_defaults_for_timestamp = 1, lock_wait_timeout = ` + usualLockWait + `, eq_range_index_dive_limit = 1
	/*M!101106 , note_verbosity = 'basic' */`

// Open connects to a target.
func Open(ctx context.Context, server *mydb.Server, options replicat.TargetOptions, log event.Log) (*Target, error) {
	conn, err := server.Connect(ctx, mydb.Options{MultiStatements: true, Setup: []string{applySettings}})
	if err != nil {
		return nil, err
	}
	t := &Target{
		conn: conn, facts: conn.Facts, options: options, log: log,
		relations: map[change.TableName]*relation{}, tables: map[*change.Table]*table{},
	}
	t.options.Maps.TargetSchema = t.facts.Name
	if err := t.configure(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Target) configure(ctx context.Context) (err error) {
	if t.own, err = ownTablesAt(t.options.CheckpointTable, t.facts.Name); err != nil {
		return err
	}
	// Where this is denied, more sets with harmless warnings are replayed row by row.
	if err := t.run(ctx, "SET max_error_count = 65535"); err != nil && !mydb.IsDenied(err) {
		return err
	}
	if t.logged, err = mydb.Value[bool](ctx, t.conn, "SELECT @@log_bin AND @@sql_log_bin"); err != nil {
		return err
	}
	t.offers, err = readRepertoire(ctx, t.conn)
	return err
}

func (t *Target) Close() { t.conn.Close() }

func (t *Target) Database() change.Database { return t.facts.Database() }

// run, even with no statements, first sends those of the savepoint.
func (t *Target) run(ctx context.Context, statements ...string) error {
	return mydb.Run(ctx, t.conn, append(t.savepoint.Due(false), statements...)...)
}

func speaksDialect(d change.Database) bool { return d.Engine == mydb.MySQL || d.Engine == mydb.MariaDB }

func (t *Target) Begin(context.Context) error {
	t.changedRows, t.shaken, t.savepoint, t.completed = false, false, adapt.Savepoint{}, nil
	t.parked, t.parkedAtSavepoint, t.signed = parking{}, parking{}, false
	t.closing, t.created = nil, nil
	return nil
}

func (t *Target) Rollback(ctx context.Context) error {
	t.ForgetCatalog() // the failure may come from a change to it
	t.savepoint, t.signed = adapt.Savepoint{}, false
	return t.run(ctx, "ROLLBACK")
}

// Blocking reports any wait for a lock on the server, since only some versions tell whose it is.
func (t *Target) Blocking(ctx context.Context) (bool, error) {
	waiting, err := mydb.Value[bool](ctx, t.conn, `SELECT
		EXISTS (SELECT 1 FROM information_schema.INNODB_TRX WHERE trx_state = 'LOCK WAIT') OR
		EXISTS (SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE LIKE 'Waiting for %lock' OR STATE = 'Waiting for table flush')`)
	if mydb.IsDenied(err) {
		return true, nil
	}
	return waiting, err
}

// durabilityWarning is empty if a commit survives a loss of power.
func (t *Target) durabilityWarning(ctx context.Context) (string, error) {
	found, err := mydb.Show(ctx, t.conn, "GLOBAL VARIABLES", "innodb_flush_log_at_trx_commit", "log_bin", "sync_binlog")
	name := "innodb_flush_log_at_trx_commit"
	if found[name] == "1" || found[name] == "3" {
		// Recovery takes back a transaction that is not in the binary log.
		if name = "sync_binlog"; found["log_bin"] != "ON" || found[name] == "1" {
			return "", err
		}
	}
	return fmt.Sprintf("The target has %s = %s, so a crash can take back its last commits. Replicat then applies them again, "+
		"but only if the trail still has them. To be safe, set %[1]s = 1.", name, found[name]), err
}
