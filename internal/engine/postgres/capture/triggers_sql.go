package capture

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/mapping"
)

//go:embed sql/follow.sql
var followSQL string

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
		"{function_name}", pgdb.Literal(s.own(functionSuffix)+"()"), "{key}", s.own(keySuffix), "{identities}", s.own(identitiesSuffix),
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
	maps.Copy(settings, pgdb.Settings{"lock_timeout": "500ms", "client_min_messages": "error", "jit": "off", "enable_indexscan": "on", "enable_nestloop": "on", "enable_seqscan": "off"})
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
