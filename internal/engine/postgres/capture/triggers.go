package capture

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/mapping"
)

//go:embed sql/follow.sql
var followSQL string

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
			coalesce((SELECT min(prosrc) FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = $1 AND proname = $4), ''),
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

// selects is the SQL condition that table c in namespace n, with the root r in rn, is selected.
func selects(selection mapping.Selection) string {
	covers := func(patterns []mapping.Pattern) string {
		terms := []string{"false"}
		for _, p := range patterns {
			schema, name := p.POSIX(defaultSchema)
			schema, name = pgdb.Literal(schema), pgdb.Literal(name)
			terms = append(terms, "n.nspname ~ "+schema+" AND c.relname ~ "+name, "rn.nspname ~ "+schema+" AND r.relname ~ "+name)
		}
		return "(" + strings.Join(terms, " OR ") + ")"
	}
	if len(selection.Include) == 0 {
		return "NOT " + covers(selection.Exclude)
	}
	return covers(selection.Include) + " AND NOT " + covers(selection.Exclude)
}

func (s *Source) functionBody() string {
	name := pgdb.Literal(s.state.Name)
	return strings.NewReplacer(
		"{name}", name, "{prefix}", pgdb.Literal(s.state.Name+noticeSuffix), "{format}", noticeFormat, "{unheard}", pgdb.Literal(pgdb.Unheard),
		"{function_name}", pgdb.Literal(s.own(functionSuffix)), "{key}", s.own(keySuffix), "{identities}", s.own(identitiesSuffix),
		"{replicable}", replicable, "{keys}", usableKeys, "{selected}", selects(s.state.Selection),
		"{describe}", strings.NewReplacer("$1", "v_members", "$2", "v_published", "$3", name).Replace(describeSQL),
	).Replace(followSQL)
}

// secureSchema makes Strait's schema one whose owner cannot put something else in the place of what the function
// uses. Whoever could have created it may still create a checkpoint table there. The lock is the one for those tables.
const secureSchema = `SELECT pg_advisory_xact_lock(x'737472616974'::int8);
	DO $$ DECLARE other name; BEGIN
		IF to_regnamespace('strait') IS NULL THEN
			CREATE SCHEMA strait;
			FOR other IN SELECT 'pg_database_owner' UNION SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END
				FROM pg_database, aclexplode(datacl) WHERE datname = current_database() AND privilege_type = 'CREATE' AND grantee <> datdba
			LOOP
				EXECUTE format('GRANT ALL ON SCHEMA strait TO %I', other);
			END LOOP;
		END IF;
		FOR other IN SELECT rolname FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = 'strait' AND NOT rolsuper AND rolname <> current_user LOOP
			ALTER SCHEMA strait OWNER TO CURRENT_USER;
			EXECUTE format('GRANT ALL ON SCHEMA strait TO %I WITH GRANT OPTION', other);
		END LOOP;
	END $$;`

// releaseSchema drops it, or else gives it back once no triggers need it. Only its former owner has the grant option.
const releaseSchema = `DO $$ DECLARE former name; BEGIN
		DROP SCHEMA IF EXISTS strait;
	EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN
		SELECT pg_get_userbyid(grantee) INTO former FROM pg_namespace n, aclexplode(nspacl) WHERE nspname = 'strait' AND is_grantable AND grantee <> nspowner
			AND pg_has_role(nspowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid);
		IF FOUND THEN
			EXECUTE format('ALTER SCHEMA strait OWNER TO %I', former);
		END IF;
	END $$;`

// unheard begins a transaction of Strait's own DDL.
const unheard = "SET LOCAL " + pgdb.Unheard + " = on; "

// creation makes all anew but for what is sound. The key is a materialized view, whose row is in no
// publication and no dump. The server draws it, so that it is in no statement either.
func (s *Source) creation(found triggers) string {
	const random = "uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())"
	key, identities := s.own(keySuffix), s.own(identitiesSuffix)
	sql := unheard + secureSchema + s.silencing()
	if !found.Key {
		sql += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT %s AS inner_key, %[2]s AS outer_key;", key, random)
	}
	if !found.Table {
		sql += "CREATE UNLOGGED TABLE " + identities + " (relid oid PRIMARY KEY, former text NOT NULL CHECK (former IN ('DEFAULT', 'NOTHING')));"
	}
	// Default privileges may have given them away. Ones that somebody else has put there are not to be trusted.
	sql += "DO " + pgdb.Literal(fmt.Sprintf(`DECLARE own record; other text; BEGIN
		FOR own IN SELECT oid::regclass AS name, relowner, relacl FROM pg_class WHERE oid IN (%s::regclass, %s::regclass) LOOP
			IF NOT (SELECT rolsuper OR rolname = current_user FROM pg_roles WHERE oid = own.relowner) THEN
				RAISE '%% belongs to another user. Drop it', own.name;
			END IF;
			FOR other IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM aclexplode(own.relacl) WHERE grantee <> own.relowner LOOP
				EXECUTE format('REVOKE ALL ON %%s FROM %%s CASCADE', own.name, other);
			END LOOP;
		END LOOP;
	END`, pgdb.Literal(key), pgdb.Literal(identities))) + ";"
	sql += "DROP FUNCTION IF EXISTS " + s.own(functionSuffix) + "(); CREATE " + s.function()
	for i, name := range s.triggerNames() {
		sql += fmt.Sprintf("CREATE EVENT TRIGGER %s ON %s EXECUTE FUNCTION %s(); ALTER EVENT TRIGGER %[1]s ENABLE ALWAYS;", pgdb.Ident(name), triggerEvents[i], s.own(functionSuffix))
	}
	return sql
}

// function waits for a lock for less than deadlock_timeout, so that it gives way before the application must.
func (s *Source) function() string {
	settings := pgdb.OutputSettings()
	maps.Copy(settings, pgdb.Settings{"lock_timeout": "500ms", "client_min_messages": "error", "jit": "off", "enable_indexscan": "on", "enable_nestloop": "on", "enable_seqscan": "on"})
	sql := "FUNCTION " + s.own(functionSuffix) + "() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp"
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		sql += " SET " + name + " = " + pgdb.Literal(settings[name])
	}
	return sql + " AS " + pgdb.Literal(s.functionBody()) + ";"
}

func (s *Source) silencing() (sql string) {
	for _, name := range s.triggerNames() {
		sql += "DROP EVENT TRIGGER IF EXISTS " + pgdb.Ident(name) + ";"
	}
	return sql
}

// installTriggers opens a gap unless they have been there all along.
func (s *Source) installTriggers(ctx context.Context) error {
	found, err := s.readTriggers(ctx)
	switch {
	case err != nil:
	case found.Revision == "" || found.Revision != s.state.Triggers:
		if err = pgdb.Run(ctx, s.conn, s.creation(found)); err == nil {
			found, err = s.readTriggers(ctx)
		}
	case found.Function != s.functionBody():
		err, s.reselected = pgdb.Run(ctx, s.conn, unheard+"CREATE OR REPLACE "+s.function()), true
	}
	if err != nil {
		return fmt.Errorf("create the event triggers that follow schema changes: %w", err)
	}
	if found.Revision == s.state.Triggers {
		return nil
	}
	now, err := s.now(ctx)
	if err != nil {
		return err
	}
	s.state.Triggers, s.state.Gap = found.Revision, now
	s.state.amend(func(*table) bool { return true }, func(t *table) { t.Unsure = true })
	s.log.Info(event.DDL, "Created event triggers %s_* on the source, to follow schema changes. Teardown removes them.", s.state.Name)
	return nil
}

// announce has the triggers describe every table, if that is due. A comment on their function is the sign.
func (s *Source) announce(ctx context.Context) error {
	gap := s.known().Gap
	if !s.reselected && (gap == 0 || gap == s.announced) {
		return nil
	}
	if err := pgdb.Run(ctx, s.conn, "COMMENT ON FUNCTION "+s.own(functionSuffix)+"() IS "+pgdb.Literal(pgdb.OwnComment+"describes schema changes to an Extract")); err != nil {
		return fmt.Errorf("have the event triggers describe the source's tables: %w", err)
	}
	s.announced, s.reselected = gap, false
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
