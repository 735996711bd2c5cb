package apply

import (
	"context"
	"errors"
	"maps"
	"strings"

	"strait/internal/engine/mysql/mydb"
)

// Savepoint and Undo usually send nothing. So whatever next reads or changes rows must go through run or afterDue.

func (t *Target) Savepoint(context.Context) error {
	t.parkedAtSavepoint = parking{maps.Clone(t.parked.rows), t.parked.bytes}
	t.signedAtSavepoint = t.signed
	t.savepoint.Save()
	return nil
}

// Undo does not wait where it may fail. Only a trigger can reach a table without transactions.
func (t *Target) Undo(ctx context.Context) error {
	const incompleteRollback = 1196
	t.parked = parking{maps.Clone(t.parkedAtSavepoint.rows), t.parkedAtSavepoint.bytes}
	t.signed = t.signedAtSavepoint
	if t.savepoint.Undo(); !t.shaken && !t.options.FireTriggers {
		return nil
	}
	t.shaken = false
	warnings, err := mydb.Rows[struct {
		Level   string
		Number  int
		Message string
	}](ctx, t.conn, t.afterDue("SHOW WARNINGS"))
	for _, warning := range warnings {
		if warning.Number == incompleteRollback {
			return errors.New("a trigger on the target has written to a table without transactions, and that cannot be taken back; to mend that: give the table ENGINE = InnoDB")
		}
	}
	return err
}

// afterDue puts the savepoint's statements, which return no results, before others.
func (t *Target) afterDue(sql string) string {
	return strings.Join(append(t.savepoint.Due(false), sql), ";")
}
