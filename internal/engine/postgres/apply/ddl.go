package apply

import (
	"context"

	"strait/internal/change"
	"strait/internal/event"
)

// runDDL runs the statements of a schema change to a table, under the target's names.
func (t *Target) runDDL(ctx context.Context, stale bool, table change.TableName, statements []change.Statement) error {
	defer t.ForgetCatalog()
	for _, s := range statements {
		t.log.Info(event.DDL, "%s", s.SQL)
	}
	return t.runStatements(ctx, statements, t.warnLeftOut)
}
