package apply

import (
	"context"
	"fmt"
	"regexp"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/retry"
)

// lockPatience is how long readers may queue behind a schema change that waits for a lock. It is
// longer than the default deadlock_timeout, after which autovacuum gives way.
const lockPatience = "2s"

// rowsInTheWay are the SQLSTATEs, or their classes, of a statement that an empty table would allow.
var rowsInTheWay = []string{"22", "23", "54000"}

// These read the statements that Strait's sources and AlterTable write.
const (
	oneName      = `(?:"(?:[^"]|"")*"|\w+)`
	relationName = oneName + `\.` + oneName
	alterTable   = `(?s)^ALTER TABLE (?:IF EXISTS )?(?:ONLY )?(` + relationName + `) `
)

// parts returns the submatches, or nil.
func parts(shape *regexp.Regexp, sql string) []string {
	if found := shape.FindStringSubmatch(sql); found != nil {
		return found[1:]
	}
	return nil
}

// runDDL runs the statements of a schema change to a table, under the target's names. It accepts
// one whose result is there already, and empties a stale table whose rows are in the way.
func (t *Target) runDDL(ctx context.Context, stale bool, table change.TableName, statements []change.Statement) error {
	defer t.ForgetCatalog()
	err := t.readyForDDL(ctx, table)
	if err == nil && stale {
		err = t.markStale(ctx, table)
	}
	for i := 0; i < len(statements) && err == nil; i++ {
		if err = t.runOneDDL(ctx, stale, table, statements[i]); err != nil {
			err = t.adviseDDL(statements[i].SQL, err)
		}
	}
	return err
}

// readyForDDL leaves nothing that names the table by its present columns, but for foreign keys.
func (t *Target) readyForDDL(ctx context.Context, table change.TableName) error {
	if err := t.run(ctx, "SET LOCAL enable_seqscan = on"); err != nil {
		return err
	}
	if err := t.restoreTriggers(ctx); err != nil {
		return err
	}
	if err := t.releasePending(ctx, table); err != nil {
		return err
	}
	if err := t.buildAll(ctx); err != nil { // a new foreign key may need another table's key
		return err
	}
	return t.limitLockWaits(ctx)
}

// limitLockWaits holds for the rest of the transaction, which is then tried again as a whole: waiting
// within it would hold on to the locks that it has.
func (t *Target) limitLockWaits(ctx context.Context) error {
	return t.run(ctx, "SET LOCAL lock_timeout = '"+lockPatience+"'")
}

// restoreTriggers switches on those that are muted, while their tables still have the same names.
func (t *Target) restoreTriggers(ctx context.Context) error {
	var sql string
	for u := range t.muted {
		sql += u.switchTriggers("ENABLE")
	}
	if clear(t.muted); sql == "" {
		return nil
	}
	t.ForgetCatalog()
	return t.despiteDeferred(ctx, sql)
}

// despiteDeferred runs statements, and first the deferred checks if those stand in their way. Otherwise
// the checks wait, as they may concern other tables, which the source had yet to put right.
func (t *Target) despiteDeferred(ctx context.Context, sql string) error {
	failure, err := t.attempt(ctx, []string{pgdb.ObjectInUse}, func() error { return t.run(ctx, sql) })
	if failure == nil || err != nil {
		return err
	}
	if err := t.fireDeferred(ctx); err != nil {
		return err
	}
	return t.run(ctx, sql)
}

func (t *Target) fireDeferred(ctx context.Context) error {
	return t.advise(t.run(ctx, "SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED"))
}

func (t *Target) runOneDDL(ctx context.Context, stale bool, table change.TableName, s change.Statement) error {
	if waits, err := t.holdBack(ctx, table, s); waits || err != nil {
		return err
	}
	var fired, unlinked, emptied bool
	for {
		failure, err := t.attempt(ctx, []string{""}, func() error { return t.execute(ctx, s, isForeignKey(s.SQL)) })
		if err != nil {
			return err
		}
		if failure == nil {
			t.log.Info(event.DDL, "%s", s.SQL)
			return t.keepTrack(ctx, s.SQL)
		}
		switch made, err := t.alreadyMade(ctx, table, s.SQL, stale, failure); {
		case err != nil:
			return err
		case made:
			t.log.Info(event.DDL, "The target has no need of this, as %v: %s", failure, s.SQL)
			return t.keepTrack(ctx, s.SQL)
		}
		switch {
		case pgdb.Is(failure, pgdb.ObjectInUse) && !fired:
			fired, err = true, t.fireDeferred(ctx)
		case pgdb.Is(failure, foreignKeyViolation) && !unlinked: // a new type has the keys checked again
			unlinked, err = true, t.setStaleKeysAside(ctx)
		case stale && !emptied && pgdb.Is(failure, rowsInTheWay...):
			t.log.Warn(event.DDL, "Emptying table %s until it is loaded again, since its rows stand in the way of a schema change: %v.", table, failure)
			emptied, err = true, t.emptyStale(ctx, table)
		case s.Optional != "" && pgdb.Is(failure, lacking...):
			t.warnLeftOut(s.Optional, failure)
			return nil
		default:
			return failure
		}
		if err != nil {
			return err
		}
	}
}

func (t *Target) emptyStale(ctx context.Context, name change.TableName) error {
	if err := t.ExpectReload(ctx, name); err != nil {
		return err
	}
	return t.quietly(ctx, name, func(r relation) error { return t.empty(ctx, r) })
}

// quietly changes a table's rows between statements of DDL, without its triggers.
func (t *Target) quietly(ctx context.Context, name change.TableName, do func(relation) error) error {
	t.ForgetCatalog()
	b, err := t.use(ctx, &change.Table{Name: name})
	if err == nil {
		err = do(b.relation)
	}
	if err != nil {
		return err
	}
	return t.restoreTriggers(ctx)
}

func (t *Target) adviseDDL(sql string, err error) error {
	fix := "put right what stands in its way on the target, and start again"
	switch {
	case pgdb.Is(err, pgdb.LockNotAvailable):
		return fmt.Errorf("%.300s: gave way after %s to another session that is using the table: %w", sql, lockPatience, err)
	case retry.IsTransient(err) || !pgdb.Is(err, ""):
		return fmt.Errorf("%.300s: %w", sql, err)
	case pgdb.Is(err, pgdb.DependentObjectsExist, pgdb.FeatureNotSupported):
		fix = "drop the view or other object that depends on it, start again, and then create that anew"
	case pgdb.Is(err, pgdb.InsufficientPrivilege):
		fix = "make user " + t.facts.User + " the owner of the table, with the right to create in its schema, and start again"
	case pgdb.Is(err, rowsInTheWay...):
		fix = "the target has rows that the source has not, so correct or delete those, and start again"
	}
	return fmt.Errorf("%.300s: %w; to mend that: %s; %s", sql, err, fix, adapt.OrPassOver)
}
