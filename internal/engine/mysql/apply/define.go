package apply

import (
	"context"
	"fmt"
	"strings"
	"time"

	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/retry"
)

// applied begins all DDL, by which an Extract on this server knows it for a Replicat's.
const applied = "/* " + mydb.SignatureSuffix + " */ "

// While DDL waits for a table, so does everyone who comes after it. A schema change therefore
// waits briefly, and lets them through before it tries again. Times are in seconds.
const (
	usualLockWait                  = "60"
	briefLockWait, longestLockWait = 1, 10
	lockAttempts                   = 4
)

// define runs DDL, and logs it if it is part of a schema change.
func (t *Target) define(ctx context.Context, statement string) error {
	if !t.altering {
		err := t.run(ctx, applied+statement)
		if err == nil {
			t.created = append(t.created, statement)
		}
		return err
	}
	for attempt, wait := 1, briefLockWait; ; attempt++ {
		started := time.Now()
		err := t.defineWithin(ctx, wait, statement)
		if err == nil {
			t.logStatement(statement)
			return nil
		}
		if !mydb.Is(err, mydb.LockWaitTimeout) {
			return fmt.Errorf("%s: %w", statement, err)
		} else if attempt == lockAttempts {
			return fmt.Errorf("%s: %w. Another connection's open transaction holds the table; Replicat tries again until that ends", statement, err)
		}
		// A rebuild needs the lock at its end too, where giving up throws its work away.
		wait = min(briefLockWait+int(time.Since(started).Seconds())/10, longestLockWait)
		if err := retry.Sleep(ctx, time.Duration(attempt)*time.Second); err != nil {
			return retry.Transient(err)
		}
	}
}

// defineWithin runs DDL that waits for its table no longer than some seconds.
func (t *Target) defineWithin(ctx context.Context, seconds int, statement string) error {
	err := t.run(ctx, "SET lock_wait_timeout = "+itoa(seconds), applied+statement)
	if reset := t.run(ctx, "SET lock_wait_timeout = "+usualLockWait); err == nil && reset != nil {
		return retry.Transient(reset) // which is no refusal of the statement
	}
	return err
}

func (t *Target) logStatement(statement string) {
	t.log.Info(event.DDL, "%s", strings.NewReplacer("(\n  ", "(", "\n  ", " ", "\n)", ")").Replace(statement))
}

// changeRows runs a statement on a table's rows in a transaction of its own, between the steps of a schema change.
func (t *Target) changeRows(ctx context.Context, statement string) error {
	defer func() { t.signed = false }()
	if err := t.sign(ctx); err != nil {
		return err
	}
	if err := t.run(ctx, statement, "COMMIT"); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	t.logStatement(statement)
	return nil
}
