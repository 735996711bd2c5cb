package apply

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// checkpointFormat is the newest layout of Strait's tables that this code knows.
const checkpointFormat = 1

// owner has the values of the first two columns of this group's rows, and mine is their condition.
func (t *Target) owner() string {
	return mydb.Literal(t.claim.Group) + ", " + mydb.Literal(string(t.claim.Trail))
}

func (t *Target) mine() string {
	return " WHERE group_name = " + mydb.Literal(t.claim.Group) + " AND trail_id = " + mydb.Literal(string(t.claim.Trail))
}

// A checkpointRow has checkpointColumns.
type checkpointRow struct {
	Format              int
	Group               string
	Trail               trail.ID
	Epoch               replicat.Epoch
	Serial              change.Serial
	CSN                 change.CSN
	Seqno               trail.Seqno
	RBA                 trail.RBA
	Beyond              int64
	Skip                []byte
	SourceTime, Updated change.Timestamp
}

const checkpointColumns = "format, group_name, trail_id, epoch, `serial`, csn, seqno, rba, records_beyond, `skip`, " +
	"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', source_time), TIMESTAMPDIFF(MICROSECOND, '1970-01-01', updated_at)"

func (r checkpointRow) commit() trail.Commit {
	return trail.Commit{Serial: r.Serial, CSN: r.CSN, Time: r.SourceTime, End: trail.Position{Seqno: r.Seqno, RBA: r.RBA}, Beyond: r.Beyond}
}

func (t *Target) ensureCheckpoint(ctx context.Context) error {
	return t.whileLocked(ctx, t.own.checkpoint.name, func() error {
		if err := t.createOwnTables(ctx); err != nil {
			return err
		}
		table := t.own.checkpoint.sql()
		exists, err := mydb.Value[bool](ctx, t.conn, "SELECT COUNT(*) FROM "+table+t.mine())
		if err == nil && !exists {
			err = t.run(ctx, fmt.Sprintf("INSERT INTO %s (group_name, trail_id, format, csn, `skip`, updated_at) VALUES (%s, %d, '', '{}', UTC_TIMESTAMP(6))",
				table, t.owner(), checkpointFormat))
		}
		if err != nil {
			return fmt.Errorf("add a checkpoint to %s: %w", t.own.checkpoint.name, err)
		}
		return nil
	})
}

func (t *Target) readCheckpoint(ctx context.Context, locking string) (checkpointRow, error) {
	row, err := mydb.Row[checkpointRow](ctx, t.conn, "SELECT "+checkpointColumns+" FROM "+t.own.checkpoint.sql()+t.mine()+locking)
	switch {
	case errors.Is(err, sql.ErrNoRows) || mydb.Is(err, mydb.NoSuchTable, mydb.UnknownDatabase):
		return row, t.claim.NotFoundIn(t.own.checkpoint.name)
	case err != nil:
		return row, err
	}
	return row, t.claim.Check(t.own.checkpoint.name.String(), row.Epoch, row.Format, checkpointFormat)
}

func (t *Target) Claim(ctx context.Context, claim replicat.Claim) (progress replicat.Progress, err error) {
	if t.claim = claim; claim.Fresh {
		if err := t.ensureCheckpoint(ctx); err != nil {
			return progress, err
		}
	}
	// A copy that has been replaced must learn so before it disturbs its successor.
	if _, err := t.readCheckpoint(ctx, ""); err != nil {
		return progress, err
	}
	if err := t.checkSettings(ctx); err != nil {
		return progress, err
	}
	if err := t.endEarlierConnections(ctx); err != nil {
		return progress, err
	}
	if err := t.takeSeat(ctx); err != nil {
		return progress, err
	}
	row, err := t.readCheckpoint(ctx, " FOR UPDATE")
	if err != nil {
		return progress, err
	}
	if t.claim.Epoch == 0 {
		t.claim.Epoch = row.Epoch + 1
	}
	progress = replicat.Progress{Applied: row.commit(), Epoch: t.claim.Epoch}
	if err := json.Unmarshal(row.Skip, &progress.Skip); err != nil {
		return progress, fmt.Errorf("column skip of checkpoint table %s is unreadable: %w", t.own.checkpoint.name, err)
	}
	// The row changes even if the epoch does not, so that this commit flushes all before it.
	return progress, t.run(ctx, fmt.Sprintf("UPDATE %s SET epoch = %d, updated_at = UTC_TIMESTAMP(6)%s", t.own.checkpoint.sql(), t.claim.Epoch, t.mine()), "COMMIT")
}

// checkSettings speaks when a group starts, and not each time that it reconnects.
func (t *Target) checkSettings(ctx context.Context) error {
	if _, err := t.hasOwnTable(ctx, t.own.checkpoint); err != nil || t.claim.Epoch != 0 {
		return err
	}
	if t.options.SuppressTriggers {
		t.log.Warn(event.Parameter, "SUPPRESSTRIGGERS does nothing here, as %s cannot switch triggers off.", t.facts.Engine)
	}
	warning, err := t.durabilityWarning(ctx)
	if warning != "" && err == nil {
		t.log.Warn(event.Parameter, "%s", warning)
	}
	return err
}

func (t *Target) Join(ctx context.Context, claim replicat.Claim) error {
	t.claim = claim
	return t.takeSeat(ctx)
}

func (t *Target) SetSkip(ctx context.Context, skip replicat.Skip) error {
	text, err := json.Marshal(skip)
	if err != nil {
		return err
	}
	return t.run(ctx, "UPDATE "+t.own.checkpoint.sql()+" SET `skip` = "+mydb.Literal(string(text))+t.mine())
}

// Commit takes one round trip. If the checkpoint is not as expected, a subquery with a
// row too many keeps the COMMIT from running.
func (t *Target) Commit(ctx context.Context, from, to trail.Commit) error {
	const rowTooMany = 1242
	if err := t.unpark(ctx, false); err != nil {
		return err
	}
	if err := t.closeJobs(ctx, from, to); err != nil {
		return err
	}
	err := t.run(ctx, fmt.Sprintf("UPDATE %s SET `serial` = %d, csn = %s, source_time = '%s', seqno = %d, rba = %d, records_beyond = %d, "+
		"updated_at = UTC_TIMESTAMP(6)%s AND epoch = %d AND `serial` = %d AND records_beyond = %d;"+
		"SET @strait_holds_checkpoint = (SELECT 1 UNION ALL SELECT 0 FROM DUAL WHERE ROW_COUNT() <> 1); COMMIT",
		t.own.checkpoint.sql(), to.Serial, mydb.Literal(string(to.CSN)), time.UnixMicro(int64(to.Time)).UTC().Format("2006-01-02 15:04:05.000000"),
		to.End.Seqno, to.End.RBA, to.Beyond, t.mine(), t.claim.Epoch, from.Serial, from.Beyond))
	if mydb.Is(err, rowTooMany) {
		return replicat.ErrFenced
	}
	return err
}

// Remove deletes a group's bookkeeping, and the default checkpoint table with its
// last group. It is safe to repeat.
func (t *Target) Remove(ctx context.Context, group string, id trail.ID) error {
	t.claim = replicat.Claim{Group: group, Trail: id}
	if err := t.endEarlierConnections(ctx); err != nil {
		return err
	}
	return t.whileLocked(ctx, t.own.checkpoint.name, func() error {
		if exists, err := t.hasOwnTable(ctx, t.own.checkpoint); !exists {
			return err
		}
		// An earlier attempt may have dropped the companions.
		if err := t.warnUnfinished(ctx); err != nil && !mydb.Is(err, mydb.NoSuchTable) {
			return err
		}
		for _, table := range t.own.all() {
			if err := t.run(ctx, "DELETE FROM "+table.sql()+t.mine()); err != nil && !mydb.Is(err, mydb.NoSuchTable) {
				return err
			}
		}
		inUse, err := mydb.Value[bool](ctx, t.conn, "SELECT COUNT(*) > 0 FROM "+t.own.checkpoint.sql())
		if err == nil {
			err = t.run(ctx, "COMMIT")
		}
		if err == nil && !inUse && t.own.checkpoint.name == (change.TableName{Schema: t.facts.Name, Name: defaultCheckpointTable}) {
			if err = t.dropOwnTables(ctx); mydb.IsDenied(err) {
				t.log.Warn(event.Schema, "The empty table %s and its companions stay on the target: %v.", t.own.checkpoint.name, err)
				err = nil
			}
		}
		if err == nil {
			t.log.Info(event.Schema, "Removed the target's checkpoint.")
		}
		return err
	})
}
