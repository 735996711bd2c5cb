package apply

import (
	"context"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// chooseSignature settles how a transaction says that it is Replicat's. It need not, where nothing can capture it.
func (t *Target) chooseSignature(ctx context.Context) error {
	server, err := pgdb.Row[struct{ Logical, Allowed bool }](ctx, t.conn, `
		SELECT current_setting('wal_level') = 'logical', bool_and(has_function_privilege(oid, 'EXECUTE'))
		FROM pg_proc WHERE proname = 'pg_logical_emit_message' AND pronamespace = 'pg_catalog'::regnamespace`)
	switch {
	case err != nil || !server.Logical:
	case server.Allowed:
		t.signature = "; SELECT pg_catalog.pg_logical_emit_message(true, " + pgdb.Literal(pgdb.AppliedPrefix) + ", " + pgdb.Literal(pgdb.AppliedFormat) + "::text)"
	default:
		t.log.Warn(event.Echo, "This role may not execute pg_logical_emit_message, so an Extract on the target cannot tell its writes from an application's. For two-way replication, grant it EXECUTE.")
	}
	return err
}
