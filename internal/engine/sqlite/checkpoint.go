package sqlite

import (
	"context"
	"encoding/json"
	"fmt"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// checkpointFormat is the newest layout of Strait's tables that this code knows.
const checkpointFormat = 1

// mine is the condition for this group's rows, given owner's values first.
const mine = "group_name = ?1 AND trail_id = ?2"

func (t *Target) owner(more ...any) []any {
	return append([]any{t.claim.Group, t.claim.Trail}, more...)
}

const appliedColumns = "serial, csn, source_time, seqno, rba, records_beyond"

func appliedFields(c *trail.Commit) []any {
	return []any{&c.Serial, &c.CSN, &c.Time, &c.End.Seqno, &c.End.RBA, &c.Beyond}
}

func (t *Target) Claim(ctx context.Context, claim replicat.Claim) (progress replicat.Progress, err error) {
	switch t.claim = claim; {
	case t.file != nil:
	case !claim.Fresh:
		return progress, fmt.Errorf("%s is missing, and with it all that group %s has applied. Put the file back if you can", t.path, claim.Group)
	case !t.options.CreateTables:
		return progress, fmt.Errorf("%s does not exist. Correct the path, or add CREATETABLES to the parameter file to have it created", t.path)
	}
	if t.options.SuppressTriggers {
		t.log.Warn(event.Parameter, "SUPPRESSTRIGGERS does nothing here, as Strait does not switch triggers off in SQLite.")
	}
	if claim.Fresh {
		err = inTurn(ctx, t.createFile, t.useWAL, t.Begin, t.createOwnTables, t.addCheckpoint)
	} else if _, err = t.readCheckpoint(ctx); err == nil { // a stranger's file is left as it is
		err = inTurn(ctx, t.useWAL, t.Begin)
	}
	if err == nil {
		progress, err = t.readCheckpoint(ctx)
	}
	if err != nil {
		return progress, err
	}
	if t.claim.Epoch == 0 {
		t.claim.Epoch = progress.Epoch + 1
	}
	progress.Epoch = t.claim.Epoch
	// The time makes this a write, whose commit flushes any that a killed process left unflushed.
	if err := t.run(ctx, `UPDATE `+t.own.checkpoint.sql()+` SET epoch = ?3, updated_at = ?4 WHERE `+mine, t.owner(t.claim.Epoch, change.Now())...); err != nil {
		return progress, err
	}
	return progress, t.commit(ctx)
}

func (t *Target) addCheckpoint(ctx context.Context) error {
	return t.run(ctx, `INSERT OR IGNORE INTO `+t.own.checkpoint.sql()+` (group_name, trail_id, format, updated_at) VALUES (?, ?, ?, ?)`, t.owner(checkpointFormat, change.Now())...)
}

func (t *Target) readCheckpoint(ctx context.Context) (replicat.Progress, error) {
	type row struct {
		replicat.Progress
		format int
		skip   []byte
	}
	var rows []row
	exists, err := t.hasOwnTable(ctx, t.own.checkpoint)
	if exists {
		rows, err = query(ctx, t.conn, func(r *row) []any { return append(appliedFields(&r.Applied), &r.format, &r.Epoch, &r.skip) },
			`SELECT `+appliedColumns+`, format, epoch, skip FROM `+t.own.checkpoint.sql()+` WHERE `+mine, t.owner()...)
	}
	switch {
	case err != nil:
		return replicat.Progress{}, err
	case len(rows) == 0:
		return replicat.Progress{}, fmt.Errorf("%s has no checkpoint for group %s in %s, so what it has applied is unknown. "+
			"Restore the file if you can", t.path, t.claim.Group, t.own.name)
	}
	found := rows[0]
	if err := t.claim.Check(t.own.name.String(), found.Epoch, found.format, checkpointFormat); err != nil {
		return replicat.Progress{}, err
	}
	if err := json.Unmarshal(found.skip, &found.Skip); err != nil {
		return replicat.Progress{}, fmt.Errorf("column skip of %s is damaged: %w", t.own.name, err)
	}
	return found.Progress, nil
}

func (t *Target) SetSkip(ctx context.Context, skip replicat.Skip) error {
	text, err := json.Marshal(skip)
	if err != nil {
		return err
	}
	return t.run(ctx, `UPDATE `+t.own.checkpoint.sql()+` SET skip = ?3 WHERE `+mine, t.owner(string(text))...)
}

func (t *Target) Commit(ctx context.Context, from, to trail.Commit) error {
	moved, err := t.change(ctx, `UPDATE `+t.own.checkpoint.sql()+` SET (`+appliedColumns+`, updated_at) = (?6, ?7, ?8, ?9, ?10, ?11, ?12)
		WHERE `+mine+` AND epoch = ?3 AND serial = ?4 AND records_beyond = ?5`,
		t.owner(t.claim.Epoch, from.Serial, from.Beyond, to.Serial, to.CSN, to.Time, to.End.Seqno, to.End.RBA, to.Beyond, change.Now())...)
	if err != nil {
		return err
	}
	if moved != 1 {
		return replicat.ErrFenced
	}
	return t.commit(ctx)
}

func (t *Target) commit(ctx context.Context) error {
	if err := t.checkFile(); err != nil {
		return err
	}
	return t.run(ctx, "COMMIT")
}

// Remove deletes a group's bookkeeping, and the default checkpoint table with its last group.
func (t *Target) Remove(ctx context.Context, group string, id trail.ID) error {
	t.claim = replicat.Claim{Group: group, Trail: id}
	if t.file == nil {
		t.log.Warn(event.Schema, "There is no file %s, and so no checkpoint to remove.", t.path)
	}
	if exists, err := t.hasOwnTable(ctx, t.own.checkpoint); !exists {
		return err
	}
	if err := inTurn(ctx, t.Begin, t.warnUnfinished); err != nil {
		return err
	}
	for _, table := range t.own.all() {
		if err := t.run(ctx, "DELETE FROM "+table.sql()+" WHERE "+mine, t.owner()...); err != nil {
			return err
		}
	}
	inUse, err := t.holdsRows(ctx, t.own.checkpoint.name)
	if err == nil && !inUse && t.own.name == defaultCheckpointTable {
		err = t.dropOwnTables(ctx)
	}
	if err == nil {
		err = t.commit(ctx)
	}
	if err == nil {
		t.log.Info(event.Schema, "Removed the target's checkpoint.")
	}
	return err
}
