package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/retry"
)

// Target implements adapt.Target.
type Target struct {
	// conn is to an empty database in memory for as long as there is no file.
	*conn
	path    string
	options replicat.TargetOptions
	own     ownTables
	log     event.Log
	version string
	// identity is empty until the file has a checkpoint table.
	identity string
	claim    replicat.Claim

	// What is known of the file's tables, as of schemaVersion.
	schemaVersion int64
	relations     map[change.TableName]*relation
	tables        map[*change.Table]*table
	// takenBy gives the name under which each table has been used, by its folded name.
	takenBy map[string]change.TableName

	// The open transaction.
	savepoint adapt.Savepoint
	altered   bool             // it has changed the schema since its savepoint
	released  bool             // it has renamed or dropped a table
	completed change.TableName // the table whose load it ended last
}

// open changes nothing, and does not create the file.
func open(ctx context.Context, path string, options replicat.TargetOptions, log event.Log) (_ *Target, err error) {
	t := &Target{
		path: path, options: options, own: ownTablesAt(options.CheckpointTable), log: log,
		relations: map[change.TableName]*relation{}, tables: map[*change.Table]*table{}, takenBy: map[string]change.TableName{},
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("open %s: there is no such folder. Create it, or correct the path", path)
	}
	if t.conn, err = connectFile(ctx, path); errors.Is(err, fs.ErrNotExist) {
		t.conn, err = connectMemory(ctx)
	}
	if err == nil {
		if err = t.identify(ctx); err != nil {
			t.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return t, nil
}

func (t *Target) identify(ctx context.Context) (err error) {
	if t.identity, err = t.readIdentity(ctx); err != nil {
		return err
	}
	encoding, err := value[string](ctx, t.conn, "PRAGMA encoding")
	if err != nil {
		return err
	}
	if encoding != "UTF-8" {
		return fmt.Errorf("its text is in %s, to which SQLite does not convert every character exactly. Use a file in UTF-8", encoding)
	}
	t.version, err = value[string](ctx, t.conn, "SELECT sqlite_version()")
	return err
}

// createFile makes the file if there is none. Only its owner may read it, and SQLite gives its log the same mode.
func (t *Target) createFile(ctx context.Context) error {
	if t.file != nil {
		return nil
	}
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		t.log.Info(event.Schema, "Created the file %s.", t.path)
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("create the target: %s", err.Error()) // not wrapped, lest it be taken for a file of the home's
	}
	c, err := connectFile(ctx, t.path)
	if err != nil {
		return fmt.Errorf("open %s: %s", t.path, err.Error())
	}
	t.close()
	t.conn = c
	return nil
}

// useWAL lets others read while Strait writes. The mode stays with the file.
func (t *Target) useWAL(ctx context.Context) error {
	mode, err := value[string](ctx, t.conn, "PRAGMA journal_mode = WAL")
	if err == nil && mode != "wal" {
		return fmt.Errorf("%s cannot be put into WAL mode. Keep it on a local disk", t.path)
	}
	return err
}

// checkFile notices a file that has lost its name, to which SQLite would go on writing.
func (t *Target) checkFile() error {
	if now, err := os.Stat(t.path); err != nil || !os.SameFile(t.file, now) {
		return retry.Transient(fmt.Errorf("%s has been moved, replaced or deleted", t.path))
	}
	return nil
}

func (t *Target) Close() { t.close() }

func (t *Target) Database() change.Database {
	d := change.Database{
		Engine: Engine, Version: t.version, Name: filepath.Base(t.path), DefaultSchema: defaultSchema,
		Instance: "SQLite file " + t.path, Charset: "UTF8", ValueCharset: "UTF8",
	}
	if t.identity != "" {
		d.Identity = "SQLite file " + t.identity
	}
	return d
}

func (t *Target) Join(context.Context, replicat.Claim) error { return replicat.ErrOneWriter }

// Blocking is false, as the group has no other connection that could wait.
func (t *Target) Blocking(context.Context) (bool, error) { return false, nil }

// Build finds nothing, as OpLoadEnd finishes each table.
func (t *Target) Build(context.Context) (found bool, err error) { return false, nil }

func (t *Target) ForgetCatalog() {
	clear(t.relations)
	clear(t.tables)
}

// Begin takes the write lock at once, so that no later statement has to wait for it.
func (t *Target) Begin(ctx context.Context) error {
	t.savepoint, t.completed, t.released = adapt.Savepoint{}, change.TableName{}, false
	turnstile.RLock()
	err := t.run(ctx, "BEGIN IMMEDIATE")
	if turnstile.RUnlock(); err != nil {
		return err
	}
	version, err := value[int64](ctx, t.conn, "PRAGMA schema_version")
	if version != t.schemaVersion {
		t.schemaVersion = version
		t.ForgetCatalog()
	}
	return err
}

// forgetUndone follows the undoing of changes to the schema.
func (t *Target) forgetUndone() {
	if t.ForgetCatalog(); t.released {
		clear(t.takenBy)
	}
}

func (t *Target) Rollback(ctx context.Context) error {
	t.forgetUndone()
	// After some errors SQLite has rolled back by itself. A savepoint begins a transaction if there is none.
	return t.run(ctx, "SAVEPOINT open; ROLLBACK")
}

func (t *Target) Savepoint(ctx context.Context) error {
	t.altered = false
	t.savepoint.Save()
	return t.run(ctx, strings.Join(t.savepoint.Due(true), "; "))
}

func (t *Target) Undo(ctx context.Context) error {
	if t.altered {
		t.forgetUndone()
	}
	t.altered, t.completed = false, change.TableName{}
	t.savepoint.Undo()
	return t.run(ctx, strings.Join(t.savepoint.Due(true), "; "))
}

// inTurn runs steps until one fails.
func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
