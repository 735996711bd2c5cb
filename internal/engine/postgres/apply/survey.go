package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/preflight"
)

// surveyor checks a target, in a transaction that it rolls back.
type surveyor struct {
	*Target
	report *preflight.Report
	load   bool
	said   map[string]bool // objects already reported on
	units  map[*unit]bool
}

// Survey checks that the target can take the source's tables. It leaves nothing
// changed, and the connection fit only to be closed.
func (t *Target) Survey(ctx context.Context, source extract.Survey, load bool, report *preflight.Report) error {
	if !t.facts.Check("target", report) {
		return nil
	}
	t.claim.Source = source.Database
	s := &surveyor{Target: t, report: report, load: load, said: map[string]bool{}, units: map[*unit]bool{}}
	if err := s.checkServer(ctx, source.Database); err != nil {
		return err
	}
	if err := t.run(ctx, "BEGIN READ WRITE; SET LOCAL lock_timeout = '30s'"); err != nil {
		return err
	}
	if t.foreign() {
		return cmp.Or(s.checkForeign(ctx, source), t.run(ctx, "ROLLBACK"))
	}
	for _, foundation := range source.Foundations {
		if _, err := t.attempt(ctx, []string{""}, func() error { return t.run(ctx, foundation.SQL) }); err != nil {
			return err
		}
	}
	for i, family := range source.Families {
		_, err := t.findRelation(ctx, family.Name)
		if errors.Is(err, errNoTable) {
			s.checkNewCascades(family, &source.Blueprints[i])
			err = s.rehearse(ctx, &source.Blueprints[i])
		} else if err == nil {
			err = s.checkFamily(ctx, family)
		}
		if err != nil {
			return fmt.Errorf("check table %s: %w", family.Name, err)
		}
	}
	return t.run(ctx, "ROLLBACK")
}

func (s *surveyor) checkServer(ctx context.Context, source change.Database) error {
	found, err := pgdb.Row[struct{ ReadOnly, HasSchema, MayUse bool }](ctx, s.conn, `
		SELECT current_setting('default_transaction_read_only')::bool, n IS NOT NULL,
			(has_schema_privilege(n, 'USAGE') AND has_schema_privilege(n, 'CREATE')
				AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n AND relname = 'checkpoint' AND NOT has_table_privilege(oid, 'UPDATE'))) IS TRUE
		FROM to_regnamespace('strait') n`)
	if err != nil {
		return err
	}
	user := pgdb.Ident(s.facts.User)
	if found.ReadOnly {
		s.report.Problem("ALTER ROLE "+user+" SET default_transaction_read_only = off;", "The target is read-only for user %s.", s.facts.User)
	}
	if !found.HasSchema && !s.facts.MayCreateIn {
		s.report.Problem(s.facts.GrantCreate(), "User %s may not create the schema strait, for checkpoints, on the target.", s.facts.User)
	} else if found.HasSchema && !found.MayUse {
		s.report.Problem(fmt.Sprintf("GRANT ALL ON SCHEMA strait TO %[1]s; GRANT ALL ON ALL TABLES IN SCHEMA strait TO %[1]s;", user),
			"User %s may not keep checkpoints in the target's schema strait.", s.facts.User)
	}
	if source.ValueCharset == "" {
		return nil // the source could not be surveyed
	}
	if to := s.facts.Charset; to != "UTF8" && to != source.Charset {
		s.report.Warn("The target's encoding is %s and the source's is %s. A character that the target cannot hold will stop replication.", to, source.Charset)
	}
	return s.useCharset(ctx, source)
}

// once reports whether a subject is being raised for the first time.
func (s *surveyor) once(subject string) bool {
	defer func() { s.said[subject] = true }()
	return !s.said[subject]
}

// rehearse creates a table and takes it back, which finds every reason why that
// could fail: privileges, missing extensions, syntax that the version lacks.
func (s *surveyor) rehearse(ctx context.Context, b *change.Blueprint) error {
	leftOut := func(what string, _ error) {
		s.report.LeaveOut("what needs a function or an object that the target lacks", what)
	}
	anyError := []string{""}
	for _, need := range b.Needs {
		subject := need.Kind + " " + need.Name
		if s.said[subject] {
			return nil
		}
		failure, err := s.attempt(ctx, anyError, func() error { return s.createObject(ctx, need, leftOut) })
		if err != nil {
			return err
		}
		if failure != nil && s.once(subject) {
			s.report.Problem("as a user who may, and with any package that it needs installed, run on the target: "+need.Create[0].SQL+";",
				"Table %s needs %s, which cannot be created on the target: %v.", b.Table, subject, failure)
			return nil
		}
	}
	// Tables go again at once, or thousands of them would fill the lock table.
	failure, err := s.attempt(ctx, anyError, func() error {
		if err := s.runStatements(ctx, slices.Concat(b.BeforeRows, b.AfterRows), leftOut); err != nil {
			return err
		}
		return s.run(ctx, "ROLLBACK TO attempt")
	})
	switch {
	case pgdb.Is(failure, pgdb.InsufficientPrivilege):
		s.report.Problem(fmt.Sprintf("GRANT USAGE, CREATE ON SCHEMA %s TO %s;", pgdb.Ident(b.Table.Schema), pgdb.Ident(s.facts.User)),
			"User %s may not create table %s on the target: %v.", s.facts.User, b.Table, errors.Unwrap(failure))
	case failure != nil:
		s.report.Problem("create the table yourself, or leave it out", "Table %s cannot be created on the target: %v.", b.Table, failure)
	}
	return err
}

// checkNewCascades foresees the one foreign key that links.traits would refuse.
func (s *surveyor) checkNewCascades(family extract.Family, b *change.Blueprint) {
	keyless := slices.ContainsFunc(family.Tables, func(t *change.Table) bool { return len(t.Key) == 0 })
	if keyless && !s.replicaRole && slices.ContainsFunc(b.AfterLoad, func(step change.Statement) bool { return cascadesUpdates.MatchString(step.SQL) }) {
		keylessCascade(family.Name.String(), s.grantReplicaRole()+" or create the table yourself, without that foreign key").Report(s.report)
	}
}

var cascadesUpdates = regexp.MustCompile(`\) (MATCH FULL )?ON UPDATE (CASCADE|SET)`)

func (s *surveyor) checkFamily(ctx context.Context, family extract.Family) error {
	for _, source := range family.Tables {
		b, err := s.bind(ctx, source)
		mismatch, mismatched := errors.AsType[*adapt.MismatchError](err)
		if err != nil && !mismatched {
			return err
		}
		if !s.once("table " + b.Name) {
			continue
		}
		if mismatched {
			mismatch.Report(s.report)
		} else {
			s.checkColumns(b)
		}
		if err := s.checkDurable(ctx, b); err != nil {
			return err
		}
		if err := s.checkTable(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// alter lists a change to the user's tables, which needs SuppressTriggers.
func (s *surveyor) alter(format string, args ...any) {
	s.report.Alterations, s.report.AltersTarget = append(s.report.Alterations, fmt.Sprintf(format, args...)), true
}

func (s *surveyor) checkColumns(b *table) {
	s.checkTypes(b)
	for _, c := range b.own {
		adapt.SurveyOwnColumn(s.report, b.source, b.Name, c.Name, c.NotNull && !c.HasDefault,
			fmt.Sprintf("ALTER TABLE %s ALTER %s DROP NOT NULL; or give it a default", b.Name, pgdb.Ident(c.Name)))
	}
	if len(b.source.Key) > 0 && !b.indexed {
		adapt.WarnUnindexed(s.report, b.Name, "CREATE UNIQUE INDEX ON "+b.Name+" ("+list(b.source.Key, ", ", b.name)+")")
	}
}

// checkDurable refuses tables that a crash would empty, while the checkpoint stays.
func (s *surveyor) checkDurable(ctx context.Context, b *table) error {
	unlogged, err := pgdb.Rows[struct{ Name string }](ctx, s.conn, `SELECT oid::regclass::text FROM pg_class
		WHERE relkind = 'r' AND relpersistence = 'u' AND (oid = $1 OR oid IN (SELECT relid FROM pg_partition_tree($1::oid))) ORDER BY 1`, b.OID)
	for _, table := range unlogged {
		adapt.Mismatch("target table "+table.Name+" is unlogged, so a crash of the target would empty it unnoticed",
			"ALTER TABLE "+table.Name+" SET LOGGED;").Report(s.report)
	}
	return err
}

func (s *surveyor) checkTable(ctx context.Context, b *table) error {
	access, err := pgdb.Row[struct{ Granted, Owned, RowSecurity bool }](ctx, s.conn, `
		SELECT has_schema_privilege(relnamespace, 'USAGE') AND (SELECT bool_and(has_table_privilege(c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p),
			pg_has_role(relowner, 'USAGE'), row_security_active(c.oid)
		FROM pg_class c WHERE oid = $1`, b.OID)
	user := pgdb.Ident(s.facts.User)
	switch {
	case err != nil:
		return err
	case !access.Granted:
		s.report.Problem(fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s; GRANT ALL ON %s TO %[2]s;", pgdb.Ident(b.source.Name.Schema), user, b.Name),
			"User %s may not read and write target table %s.", s.facts.User, b.Name)
		return nil
	case access.RowSecurity:
		s.report.Problem("ALTER ROLE "+user+" BYPASSRLS;", "Row security would hide rows of target table %s.", b.Name)
		return nil
	}
	if off := b.unit.switchTriggers("DISABLE"); off != "" && !s.units[b.unit] {
		s.units[b.unit] = true
		s.alter("On the target, inside each of Strait's transactions only: %s "+
			"These would repeat what the source's triggers did. This makes other writers wait; to avoid it, %s", off, s.links.fix)
	}
	if !s.load {
		return nil
	}
	keys, err := s.enforcedForeignKeys(ctx, b.relation)
	if err != nil {
		return err
	}
	for _, k := range keys {
		if !access.Owned {
			s.report.Problem(s.links.fix, "Foreign key %s of target table %s would refuse rows during the load.", k.Name, k.Table)
		} else if s.once("key " + k.Table + k.Name) {
			s.alter("On the target: drop foreign key %s of %s for the load, and add it again afterwards. To avoid this, %s", k.Name, k.Table, s.links.fix)
		}
	}
	holdsRows, err := s.holdsRows(ctx, b.relation)
	if holdsRows {
		occupied(b.relation).Report(s.report)
	}
	return err
}
