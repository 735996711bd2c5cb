package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
)

// checkpointFormat is the newest layout of Strait's tables that this code knows.
const checkpointFormat = 1

// mine is the condition for this group's rows, given owner's values as $1 and $2.
const mine = "group_name = $1 AND trail_id = $2"

func (t *Target) owner(more ...any) []any {
	return append([]any{t.claim.Group, string(t.claim.Trail)}, more...)
}

func (t *Target) ensureCheckpoint(ctx context.Context) error {
	if err := t.createOwnTables(ctx); err != nil {
		return err
	}
	table := t.own.checkpoint.sql()
	_, err := pgdb.Exec(ctx, t.conn, `INSERT INTO `+table+` (group_name, trail_id, format)
		SELECT $1, $2, $3 WHERE NOT EXISTS (SELECT FROM `+table+` WHERE `+mine+`)`, t.owner(checkpointFormat)...)
	if err != nil {
		return fmt.Errorf("add a checkpoint to %s: %w", t.own.checkpoint.name, err)
	}
	return t.run(ctx, "COMMIT")
}

// Applied is a checkpoint's appliedColumns. It is exported for the driver to fill.
type Applied struct {
	Serial     change.Serial
	CSN        change.CSN
	SourceTime time.Time
	Seqno      trail.Seqno
	RBA        trail.RBA
	Beyond     int64
}

const appliedColumns = "serial, csn, source_time, seqno, rba, records_beyond"

func (a Applied) commit() trail.Commit {
	return trail.Commit{
		Serial: a.Serial, CSN: a.CSN, Time: change.Timestamp(a.SourceTime.UnixMicro()),
		End: trail.Position{Seqno: a.Seqno, RBA: a.RBA}, Beyond: a.Beyond,
	}
}

type checkpointRow struct {
	Format int
	Epoch  replicat.Epoch
	Applied
	Skip replicat.Skip
}

func (t *Target) readCheckpoint(ctx context.Context, locking string) (checkpointRow, error) {
	row, err := pgdb.Row[checkpointRow](ctx, t.conn,
		`SELECT format, epoch, `+appliedColumns+`, skip FROM `+t.own.checkpoint.sql()+` WHERE `+mine+locking, t.owner()...)
	switch {
	case errors.Is(err, pgx.ErrNoRows) || pgdb.Is(err, pgdb.UndefinedTable):
		return row, t.claim.NotFoundIn(t.own.checkpoint.name)
	case err != nil:
		return row, err
	}
	return row, t.claim.Check(t.own.checkpoint.name.String(), row.Epoch, row.Format, checkpointFormat)
}

func (t *Target) Claim(ctx context.Context, claim replicat.Claim) (progress replicat.Progress, err error) {
	if t.claim = claim; t.facts.Standby {
		return progress, retry.Transient(errors.New("the target is a standby, not the primary"))
	}
	if err := t.useCharset(ctx, claim.Source); err != nil {
		return progress, err
	}
	if claim.Fresh {
		if err := t.ensureCheckpoint(ctx); err != nil {
			return progress, err
		}
	}
	// A copy that has been replaced must learn so before it disturbs its successor.
	if _, err := t.readCheckpoint(ctx, ""); err != nil {
		return progress, err
	}
	if err := t.endEarlierSessions(ctx); err != nil {
		return progress, err
	}
	if err := t.run(ctx, "BEGIN"); err != nil {
		return progress, err
	}
	row, err := t.readCheckpoint(ctx, " FOR UPDATE")
	if err != nil {
		return progress, err
	}
	if t.claim.Epoch == 0 {
		t.claim.Epoch = row.Epoch + 1
	}
	// Writing even an unchanged epoch makes this commit flush all before it.
	if _, err := pgdb.Exec(ctx, t.conn, `UPDATE `+t.own.checkpoint.sql()+` SET epoch = $3 WHERE `+mine, t.owner(t.claim.Epoch)...); err != nil {
		return progress, err
	}
	progress = replicat.Progress{Applied: row.commit(), Skip: row.Skip, Epoch: t.claim.Epoch}
	return progress, t.run(ctx, "COMMIT")
}

func (t *Target) Join(ctx context.Context, claim replicat.Claim) error {
	t.claim = claim
	if err := t.useCharset(ctx, claim.Source); err != nil {
		return err
	}
	return t.run(ctx, "SET application_name = "+pgdb.Literal(t.applicationName()))
}

func (t *Target) applicationName() string {
	return fmt.Sprintf("strait %s %s", t.claim.Trail, t.claim.Group)
}

// endEarlierSessions ends this group's other connections, whose locks would
// otherwise last until the server noticed that their client is gone.
func (t *Target) endEarlierSessions(ctx context.Context) error {
	_, err := pgdb.Exec(ctx, t.conn, `
		SELECT pg_terminate_backend(a.pid) FROM set_config('application_name', $1, false) me
		LEFT JOIN pg_stat_activity a ON a.application_name = me AND a.datname = current_database()
			AND a.usename = session_user AND a.pid <> pg_backend_pid()`, t.applicationName())
	if pgdb.Is(err, pgdb.InsufficientPrivilege) {
		return nil // the idle timeout will do it
	}
	return err
}

func (t *Target) SetSkip(ctx context.Context, skip replicat.Skip) error {
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	_, err := pgdb.Exec(ctx, t.conn, `UPDATE `+t.own.checkpoint.sql()+` SET skip = $3 WHERE `+mine, t.owner(skip)...)
	return err
}

// commitAt moves the checkpoint and commits, in one round trip. If the checkpoint is
// not as expected, a division by zero keeps the COMMIT from running.
func (t *Target) commitAt(ctx context.Context, from, to trail.Commit) error {
	const divisionByZero = "22012"
	var batch pgx.Batch
	batch.Queue(`WITH moved AS (
		UPDATE `+t.own.checkpoint.sql()+` SET (`+appliedColumns+`, updated_at) = ($6, $7, $8, $9, $10, $11, clock_timestamp())
		WHERE `+mine+` AND epoch = $3 AND serial = $4 AND records_beyond = $5 RETURNING 1)
		SELECT 1 / count(*) AS is_still_this_copys_checkpoint FROM moved`,
		t.owner(int64(t.claim.Epoch), int64(from.Serial), from.Beyond,
			int64(to.Serial), string(to.CSN), time.UnixMicro(int64(to.Time)), int64(to.End.Seqno), int64(to.End.RBA), to.Beyond)...)
	batch.Queue("COMMIT")
	results := t.conn.SendBatch(ctx, &batch)
	_, moveErr := results.Exec()
	err := results.Close()
	if pgdb.Is(moveErr, divisionByZero) {
		return replicat.ErrFenced
	}
	return pgdb.Classify(err)
}

// Remove deletes a group's bookkeeping, and the default checkpoint table with its
// last group. It is safe to repeat.
func (t *Target) Remove(ctx context.Context, group string, id trail.ID) error {
	t.claim = replicat.Claim{Group: group, Trail: id}
	if err := t.endEarlierSessions(ctx); err != nil {
		return err
	}
	if err := t.lockOwnTables(ctx); err != nil {
		return err
	}
	if exists, err := t.hasOwnTable(ctx, t.own.checkpoint); !exists {
		return err
	}
	if err := t.restoreForeignKeys(ctx); err != nil {
		return err
	}
	if err := t.warnUnfinished(ctx); err != nil {
		return err
	}
	for _, table := range t.own.all() {
		if _, err := pgdb.Exec(ctx, t.conn, "DELETE FROM "+table.sql()+" WHERE "+mine, t.owner()...); err != nil {
			return err
		}
	}
	inUse, err := pgdb.Value[bool](ctx, t.conn, "SELECT EXISTS (TABLE "+t.own.checkpoint.sql()+")")
	if err == nil && !inUse && t.own.checkpoint.name == defaultCheckpointTable {
		err = t.dropOwnTables(ctx)
	}
	if err == nil {
		err = t.run(ctx, "COMMIT")
	}
	if err == nil {
		t.log.Info(event.Schema, "Removed the target's checkpoint.")
	}
	return err
}
