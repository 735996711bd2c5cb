// Package apply writes changes to a PostgreSQL database, with the checkpoint in
// the same transaction.
package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
)

// Target implements adapt.Target.
type Target struct {
	conn    *pgx.Conn
	facts   pgdb.Facts
	options replicat.TargetOptions
	own     ownTables
	log     event.Log
	// replicaRole says that ordinary triggers and foreign keys do not fire here.
	replicaRole bool
	claim       replicat.Claim
	signature   string // follows BEGIN; see chooseSignature

	// What is known of the target's catalog; forgotten when Strait changes it.
	links    *links
	tables   map[*change.Table]*table
	views    map[string]*change.Table // some columns of a table, for cascades
	prepared map[string]*pgconn.StatementDescription

	// The open transaction.
	muted, mutedAtSavepoint   map[*unit]bool
	strays, straysAtSavepoint strays
	savepoint                 adapt.Savepoint
	ended                     map[pgdb.OID]bool
	created                   map[change.TableName][]change.Statement // for Complete to log
	cascades                  cascades
	cascadesAtSavepoint       cascades
}

var applySettings = pgdb.Settings{
	// Rows are found through indexes, whatever stale statistics say.
	"enable_seqscan": "off",
	"work_mem":       "64MB",
	// Frees the locks of a copy of Replicat that was cut off or suspended.
	"idle_in_transaction_session_timeout": "5min",
}

// Open connects to a target.
func Open(ctx context.Context, server *pgdb.Server, options replicat.TargetOptions, log event.Log) (*Target, error) {
	if options.FireTriggers {
		return nil, errors.New("NOSUPPRESSTRIGGERS is not for PostgreSQL. Remove it, and use ALTER TABLE ... ENABLE ALWAYS TRIGGER for those that must fire")
	}
	own, err := ownTablesAt(options.CheckpointTable)
	if err != nil {
		return nil, err
	}
	conn, err := server.Connect(ctx, applySettings)
	if err != nil {
		return nil, err
	}
	t := &Target{conn: conn, options: options, own: own, log: log, tables: map[*change.Table]*table{}, prepared: map[string]*pgconn.StatementDescription{}}
	t.views = map[string]*change.Table{}
	if err := t.configure(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Target) configure(ctx context.Context) (err error) {
	if t.facts, err = pgdb.Identify(ctx, t.conn); err != nil {
		return err
	}
	if err := t.chooseSignature(ctx); err != nil {
		return err
	}
	// The trail is purged behind the checkpoint, so commits must be durable. A
	// stricter setting is left as it is.
	err = t.run(ctx, `SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'`)
	if err != nil {
		return err
	}
	if err := t.run(ctx, "SET session_replication_role = replica"); err != nil && !pgdb.Is(err, pgdb.InsufficientPrivilege) {
		return err
	}
	t.replicaRole, err = pgdb.Value[bool](ctx, t.conn, `SELECT current_setting('session_replication_role') = 'replica'`)
	return err
}

func (t *Target) Close() { pgdb.Close(t.conn) }

func (t *Target) Database() change.Database { return t.facts.Database() }

func (t *Target) run(ctx context.Context, sql string) error {
	return pgdb.Run(ctx, t.conn, t.afterDue(sql))
}

func (t *Target) Begin(ctx context.Context) error {
	t.muted, t.savepoint, t.ended = map[*unit]bool{}, adapt.Savepoint{}, map[pgdb.OID]bool{}
	t.cascades, t.strays, t.created = cascades{}, strays{}, map[change.TableName][]change.Statement{}
	// A deferrable constraint may be broken in mid-transaction, as on the source.
	return t.run(ctx, "BEGIN; SET CONSTRAINTS ALL DEFERRED"+t.signature)
}

func (t *Target) Rollback(ctx context.Context) error {
	t.ForgetCatalog() // the failure may come from a change to it
	t.savepoint = adapt.Savepoint{}
	return t.run(ctx, "ROLLBACK")
}

func (t *Target) Commit(ctx context.Context, from, to trail.Commit) error {
	if err := t.checkStrays(); err != nil {
		return err
	}
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	if err := t.unmuteTriggers(ctx); err != nil {
		return t.advise(err)
	}
	return t.advise(t.commitAt(ctx, from, to))
}

func (t *Target) Blocking(ctx context.Context) (bool, error) {
	if err := t.catchUp(ctx); err != nil {
		return false, err
	}
	return pgdb.Value[bool](ctx, t.conn, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))`)
}

// attempt runs do in a subtransaction, which it takes back if do fails with one
// of the SQLSTATEs. That failure is returned apart from any other error.
func (t *Target) attempt(ctx context.Context, codes []string, do func() error) (failure, err error) {
	if err := t.run(ctx, "SAVEPOINT attempt"); err != nil {
		return nil, err
	}
	switch err := do(); {
	case err == nil:
		return nil, t.run(ctx, "RELEASE attempt")
	case pgdb.Is(err, codes...) && !retry.IsTransient(err):
		return err, t.run(ctx, "ROLLBACK TO attempt; RELEASE attempt")
	default:
		return nil, err
	}
}

// foreign reports whether the source is of another engine.
func (t *Target) foreign() bool { return t.claim.Source.Engine != pgdb.Engine }

// useCharset makes the server convert from the trail's character set.
func (t *Target) useCharset(ctx context.Context, source change.Database) error {
	if source.Engine != pgdb.Engine {
		return nil // its text has been converted to UTF-8
	}
	if err := t.run(ctx, "SET client_encoding = "+pgdb.Literal(source.ValueCharset)); err != nil {
		return fmt.Errorf("the target cannot take text in %s: %w", source.ValueCharset, err)
	}
	return nil
}
