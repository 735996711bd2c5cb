package apply

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/retry"
)

// seats is how many connections a group can have. Each holds the named lock of one seat,
// by which a later copy of the group finds it, and never mistakes another client for it.
const seats = 1024

// lockName fits any words into the 64 characters of a named lock.
func lockName(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return fmt.Sprintf("strait %x", sum[:16])
}

func (t *Target) seat(n int) string {
	return mydb.Literal(lockName(t.own.checkpoint.sql(), t.claim.Group, string(t.claim.Trail)) + " " + itoa(n))
}

func (t *Target) takeSeat(ctx context.Context) error {
	for n := range seats {
		if taken, err := mydb.Value[sql.NullBool](ctx, t.conn, "SELECT GET_LOCK("+t.seat(n)+", 0)"); taken.Bool || err != nil {
			return err
		}
	}
	return fmt.Errorf("group %s already has %d connections to the target; lower its parallelism", t.claim.Group, seats)
}

// endEarlierConnections ends this group's other connections, whose locks would
// otherwise last until the server noticed that their client is gone.
func (t *Target) endEarlierConnections(ctx context.Context) error {
	const gone, notOwner = 1094, 1095
	holders := make([]string, seats)
	for n := range holders {
		holders[n] = "NULLIF(IS_USED_LOCK(" + t.seat(n) + "), CONNECTION_ID())"
	}
	found, err := mydb.Value[string](ctx, t.conn, "SELECT CONCAT_WS(' ', "+strings.Join(holders, ", ")+") AS holders")
	for id := range strings.FieldsSeq(found) {
		// Another user's connection is outwaited, by the lock on the checkpoint's row.
		if err := t.run(ctx, "KILL "+id); err != nil && !mydb.Is(err, gone, notOwner) {
			return err
		}
	}
	return err
}

func tableLock(table change.TableName) string {
	return mydb.Literal(lockName(strings.ToLower(mydb.Qualified(table))))
}

// tryLock may take a table's named lock more than once, and then must unlock it as often.
func (t *Target) tryLock(ctx context.Context, table change.TableName, seconds int) (bool, error) {
	taken, err := mydb.Value[sql.NullBool](ctx, t.conn, "SELECT GET_LOCK("+tableLock(table)+", "+itoa(seconds)+")")
	return taken.Bool, err
}

func unlock(table change.TableName) string { return "DO RELEASE_LOCK(" + tableLock(table) + ")" }

// whileLocked commits, and then runs and commits do while no other connection of Strait's
// creates or alters a table. That includes one whose client has died in mid-statement.
func (t *Target) whileLocked(ctx context.Context, table change.TableName, do func() error) error {
	if t.changedRows {
		return errors.New("a table's definition cannot change in a transaction that has changed rows, as that would commit them")
	}
	if err := t.run(ctx, "COMMIT"); err != nil {
		return err
	}
	switch taken, err := t.tryLock(ctx, table, 60); {
	case err != nil:
		return err
	case !taken:
		return retry.Transient(fmt.Errorf("another connection is still creating or altering table %s", table))
	}
	ending, failure := []string{"COMMIT", unlock(table)}, do()
	if failure != nil {
		ending[0] = "ROLLBACK"
	}
	if t.savepoint.Exists() { // all before it is committed
		ending = append(ending, "SAVEPOINT piece")
	}
	if err := t.run(ctx, ending...); failure == nil {
		return err
	}
	return failure
}
