package capture

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// What follows the Extract's name in those of its objects in Strait's schema.
const (
	functionSuffix   = "_follow"
	keySuffix        = "_key"
	identitiesSuffix = "_identities"
)

var triggerEvents = []string{"ddl_command_end", "sql_drop", "table_rewrite"}

const withoutTriggers = "User %s may not create event triggers on the source, which takes a superuser. Strait follows added columns, and indexes, " +
	"defaults and constraints a little late. It stops at any other change to a table, and does not take up new tables."

// mayCreateTriggers asks the server, since managed services let some who are not superusers. It checks the right before the function.
func mayCreateTriggers(ctx context.Context, conn *pgx.Conn) (bool, error) {
	const noFunction = "42883"
	if conn.PgConn().ParameterStatus("is_superuser") == "on" {
		return true, nil
	}
	switch err := pgdb.Run(ctx, conn, "CREATE EVENT TRIGGER strait_probe ON sql_drop EXECUTE FUNCTION pg_catalog.strait_asks_only_whether_it_may()"); {
	case pgdb.Is(err, noFunction):
		return true, nil
	case pgdb.Is(err, pgdb.InsufficientPrivilege, "25006"): // or transactions are read-only by default
		return false, nil
	default:
		return false, err
	}
}

func (s *Source) own(suffix string) string {
	return pgdb.OwnSchema + "." + pgdb.Ident(s.state.Name+suffix)
}

func (s *Source) triggerNames() (names []string) {
	for _, event := range triggerEvents {
		names = append(names, s.state.Name+"_"+event)
	}
	return names
}

// triggers is what a source has of an Extract's.
type triggers struct {
	// Revision is empty unless all is there and enabled.
	Revision   string
	Function   string
	Key, Table bool
}

func (s *Source) readTriggers(ctx context.Context) (triggers, error) {
	return pgdb.Row[triggers](ctx, s.conn, `
		WITH own AS (SELECT relname, relfilenode FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname IN ($2, $3))
		SELECT coalesce((SELECT string_agg(oid || ' ' || xmin, ',' ORDER BY oid) || ';' || (SELECT relfilenode FROM own WHERE relname = $2)
				FROM pg_event_trigger WHERE evtname = ANY ($5) AND evtenabled = 'A' HAVING count(*) = cardinality($5) AND (SELECT count(*) FROM own) = 2), ''),
			coalesce((SELECT min(prosrc) FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = $1 AND proname = $4 AND pronargs = 0), ''),
			EXISTS (SELECT FROM own WHERE relname = $2), EXISTS (SELECT FROM own WHERE relname = $3)`,
		pgdb.OwnSchema, s.state.Name+keySuffix, s.state.Name+identitiesSuffix, s.state.Name+functionSuffix, s.triggerNames())
}

// readKey returns nil where there are no triggers.
func (s *Source) readKey(ctx context.Context) (*signingKey, error) {
	if s.state.Following != byTriggers {
		return nil, nil
	}
	conn, err := s.server.Connect(ctx, nil) // Inspect may be using the other
	if err != nil {
		return nil, err
	}
	defer pgdb.Close(conn)
	key, err := pgdb.Row[signingKey](ctx, conn, `SELECT inner_key, outer_key FROM `+s.own(keySuffix))
	if err != nil {
		return nil, fmt.Errorf("read the key of the event triggers: %w", err)
	}
	return &key, nil
}

// installTriggers opens a gap unless they have been there all along, for the same selection.
func (s *Source) installTriggers(ctx context.Context, reselected bool) error {
	found, err := s.readTriggers(ctx)
	switch {
	case err != nil:
	case found.Revision == "" || found.Revision != s.state.Triggers:
		if err = pgdb.Run(ctx, s.conn, s.creation(found)); err == nil {
			found, err = s.readTriggers(ctx)
		}
	case found.Function != s.functionBody():
		err, reselected = pgdb.Run(ctx, s.conn, unheard+"CREATE OR REPLACE "+s.function()), true
	}
	if err != nil {
		return fmt.Errorf("create the event triggers that follow schema changes: %w", err)
	}
	if found.Revision == s.state.Triggers && !reselected {
		return nil
	}
	if s.state.Gap, err = s.now(ctx); err != nil || found.Revision == s.state.Triggers {
		return err
	}
	s.state.Triggers = found.Revision
	s.state.amend(func(*table) bool { return true }, func(t *table) { t.Unsure = true })
	s.log.Info(event.DDL, "Created event triggers %s_* on the source, to follow schema changes. Teardown removes them.", s.state.Name)
	return nil
}

// announce has the triggers describe every table, if that is due. A comment on their function is the sign.
func (s *Source) announce(ctx context.Context) error {
	gap := s.known().Gap
	if gap == 0 || gap == s.announced {
		return nil
	}
	err := pgdb.Run(ctx, s.conn, "COMMENT ON FUNCTION "+s.own(functionSuffix)+"() IS "+pgdb.Literal(pgdb.OwnComment+"describes schema changes to an Extract"))
	if pgdb.Is(err, pgdb.LockNotAvailable) { // the other tables' changes need not wait
		if !s.warnedOfLock {
			s.log.Warn(event.DDL, "The source's tables cannot be described while another session has one of them locked. Trying again every few seconds.")
		}
		s.warnedOfLock = true
		return nil
	} else if err != nil {
		return fmt.Errorf("have the event triggers describe the source's tables: %w", err)
	}
	s.announced, s.warnedOfLock = gap, false
	return nil
}

// silenceTriggers drops them, and returns the replica identities that are to be restored, or nil if there were none.
func (s *Source) silenceTriggers(ctx context.Context) (map[pgdb.OID]string, error) {
	found, err := s.readTriggers(ctx)
	if err == nil && found.Function != "" {
		err = pgdb.Run(ctx, s.conn, s.silencing())
	}
	if err != nil {
		return nil, fmt.Errorf("drop event triggers %s_*, which takes the user who made them: %w", s.state.Name, err)
	}
	if !found.Table {
		return nil, nil
	}
	return s.replacedIdentities(ctx)
}

// dropTriggers drops what they used.
func (s *Source) dropTriggers(ctx context.Context) error {
	found, err := s.readTriggers(ctx)
	if err != nil || found == (triggers{}) {
		return err
	}
	err = pgdb.Run(ctx, s.conn, fmt.Sprintf("%s SELECT pg_advisory_xact_lock(x'737472616974'::int8); DROP FUNCTION IF EXISTS %s(); DROP MATERIALIZED VIEW IF EXISTS %s; DROP TABLE IF EXISTS %s; %s",
		unheard, s.own(functionSuffix), s.own(keySuffix), s.own(identitiesSuffix), releaseSchema))
	if err != nil {
		return fmt.Errorf("drop what event triggers %s_* used: %w", s.state.Name, err)
	}
	s.log.Info(event.DDL, "Removed the source's event triggers, %s_*.", s.state.Name)
	return nil
}
