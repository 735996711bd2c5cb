package capture

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/preflight"
	"strait/internal/retry"
)

// surveyor checks a source. It changes nothing there.
type surveyor struct {
	server *pgdb.Server
	conn   *pgx.Conn
	facts  pgdb.Facts
	state  *state
	report *preflight.Report
	// only, if set, narrows the selection.
	only func(*relation) bool
}

// checkSource returns nil, with no error, if the server rules out further checks.
// A group is unnamed if it only loads.
func checkSource(ctx context.Context, server *pgdb.Server, group string, load bool, report *preflight.Report) (*surveyor, error) {
	conn, err := server.Connect(ctx, pgdb.Settings{"lock_timeout": "30s"})
	if err != nil {
		return nil, err
	}
	s := &surveyor{server: server, conn: conn, report: report, state: &state{Charset: "UTF8"}}
	if group != "" {
		s.state.Name = strings.ToLower("strait_" + notInSlotName.ReplaceAllString(group, "_") + "_" + rand.Text()[:16])
	}
	if s.facts, err = pgdb.Identify(ctx, conn); err == nil && s.facts.Check("source", report) {
		if err = s.checkServer(ctx, load); err == nil {
			err = s.chooseCharset(ctx)
		}
		if err == nil {
			return s, nil
		}
	}
	pgdb.Close(conn)
	return nil, err
}

var notInSlotName = regexp.MustCompile(`\W`)

func (s *surveyor) database() change.Database {
	d := s.facts.Database()
	d.ValueCharset = s.state.Charset
	return d
}

// Enroll checks the server, and returns the state of a group with no tables yet.
func Enroll(ctx context.Context, server *pgdb.Server, group string, report *preflight.Report) (change.Database, extract.State, error) {
	s, err := checkSource(ctx, server, group, false, report)
	if s == nil {
		return change.Database{}, nil, err
	}
	defer pgdb.Close(s.conn)
	s.state.Provisional = true
	stored, err := json.Marshal(s.state)
	return s.database(), stored, err
}

// Survey checks that the selected tables can be captured, and plans how.
func Survey(ctx context.Context, server *pgdb.Server, plan extract.Plan, report *preflight.Report) (extract.Survey, error) {
	s, err := checkSource(ctx, server, plan.Group, plan.Load, report)
	if s == nil {
		return extract.Survey{}, err
	}
	defer pgdb.Close(s.conn)
	if plan.DDL && plan.Group != "" {
		if may, err := mayCreateTriggers(ctx, s.conn); err != nil {
			return extract.Survey{}, err
		} else if !may {
			report.Warn(withoutTriggers, s.facts.User)
		}
	}
	s.state.Selection = plan.Tables
	relations, err := readRelations(ctx, s.conn)
	if err == nil {
		s.checkPatterns(relations)
		relations, err = s.chooseTables(ctx, relations, plan.Load)
	}
	if err != nil {
		return extract.Survey{}, err
	}
	survey := extract.Survey{Database: s.database(), Families: s.state.families(relations)}
	roots := map[change.TableName]pgdb.OID{}
	for _, t := range s.state.Tables {
		roots[t.Definition.Family()] = s.state.Described[t.OID].Root
	}
	for _, listed := range survey.Families {
		f := s.state.Described.family(roots[listed.Name], s.state.Charset)
		at, err := readPositions(ctx, s.conn, f)
		if err != nil {
			return survey, err
		}
		for _, name := range f.omitted {
			report.LeaveOut("foreign keys to tables that are not replicated", name)
		}
		survey.Blueprints = append(survey.Blueprints, f.blueprint(at))
	}
	if survey.State, err = json.Marshal(s.state); err != nil {
		return survey, err
	}
	s.checkNames(survey)
	return survey, s.listLeftOut(ctx)
}

func (s *surveyor) checkServer(ctx context.Context, load bool) error {
	config, err := pgdb.Row[struct {
		Level, Keep          string
		Slots, UsedSlots     int
		Senders, UsedSenders int
		Prepared             []string
		MayMark              bool
	}](ctx, s.conn, `
		SELECT current_setting('wal_level'), current_setting('max_slot_wal_keep_size'),
			current_setting('max_replication_slots')::int, (SELECT count(*) FROM pg_replication_slots),
			current_setting('max_wal_senders')::int, (SELECT count(*) FROM pg_stat_replication),
			ARRAY(SELECT gid FROM pg_prepared_xacts WHERE prepared < now() - interval '10 seconds' ORDER BY prepared),
			(SELECT bool_or(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc WHERE proname = 'pg_logical_emit_message')`)
	if err != nil {
		return err
	}
	const restart = " and restart the server (on a managed service, change its parameters instead)"
	if config.Level != "logical" {
		s.report.Problem("ALTER SYSTEM SET wal_level = logical;"+restart, "The source's wal_level is %s, and capture needs logical.", config.Level)
	}
	needed := 1
	if load {
		needed++ // the snapshot comes from a temporary slot
	}
	if free := config.Slots - config.UsedSlots; free < needed {
		s.report.Problem(fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;%s, or drop a slot that is not in use", config.UsedSlots+needed, restart),
			"The source has %d free replication slots, and Strait needs %d: one to keep, and one for a moment when a load starts.", free, needed)
	}
	if config.UsedSenders >= config.Senders {
		s.report.Problem(fmt.Sprintf("ALTER SYSTEM SET max_wal_senders = %d;%s", config.UsedSenders+2, restart), "The source has no free WAL sender.")
	} else if conn, err := s.server.Connect(ctx, pgdb.Settings{"replication": "database"}); err != nil {
		s.report.Problem(fmt.Sprintf("ALTER ROLE %[1]s REPLICATION; (on Amazon RDS: GRANT rds_replication TO %[1]s;)", pgdb.Ident(s.facts.User)),
			"The source refuses a replication connection: %v.", err)
	} else {
		pgdb.Close(conn)
	}
	if !s.facts.MayCreateIn && s.state.Name != "" {
		s.report.Problem(s.facts.GrantCreate(), "User %s may not create a publication on the source.", s.facts.User)
	}
	if !config.MayMark {
		s.report.Problem("GRANT EXECUTE on the functions pg_logical_emit_message to "+pgdb.Ident(s.facts.User), "User %s may not write markers into the source's log.", s.facts.User)
	}
	for _, gid := range config.Prepared {
		s.report.Problem(fmt.Sprintf("COMMIT PREPARED %[1]s; or ROLLBACK PREPARED %[1]s;", pgdb.Literal(gid)),
			"The source has an old prepared transaction, and no slot can be created until it ends.")
	}
	if config.Keep == "-1" {
		s.report.Warn("While Strait is stopped, the source keeps its WAL without limit. Set max_slot_wal_keep_size to bound that, and run \"strait teardown\" when you are done.")
	}
	return nil
}

// chooseCharset handles SQL_ASCII databases, which store bytes unchecked and
// cannot convert them. Their bytes travel as they are, under a declared name.
func (s *surveyor) chooseCharset(ctx context.Context) error {
	if s.facts.Charset != "SQL_ASCII" {
		return nil
	}
	// Later encodings are for clients only: their characters can contain ASCII bytes.
	charset, err := pgdb.Value[string](ctx, s.conn, `SELECT CASE WHEN e BETWEEN 0 AND pg_char_to_encoding('KOI8U')
		THEN pg_encoding_to_char(e) ELSE '' END FROM pg_char_to_encoding($1) e`, s.server.DeclaredCharset)
	if err != nil {
		return err
	}
	if charset == "" {
		charset = "SQL_ASCII"
		s.report.Problem("add the real encoding to the source's URL, such as ?client_encoding=LATIN1, or ?client_encoding=SQL_ASCII to copy the bytes unchanged",
			"The source's encoding is SQL_ASCII, which does not say what its bytes mean.")
	}
	s.state.Charset = charset
	return pgdb.Run(ctx, s.conn, "SET client_encoding = "+pgdb.Literal(charset))
}

// checkNames refuses definitions that JSON, which is UTF-8, would alter.
func (s *surveyor) checkNames(survey extract.Survey) {
	for i, blueprint := range survey.Blueprints {
		if s.state.Charset != "UTF8" && strings.ContainsFunc(fmt.Sprint(blueprint), func(r rune) bool { return r > unicode.MaxASCII }) {
			s.report.Problem("rename them, or convert the database to UTF8",
				"The definition of table %q has names or text outside ASCII, in a SQL_ASCII database.", survey.Families[i].Name.String())
		}
	}
}

// checkPatterns also counts the captured tables, whose rename or drop the stream may have yet to show.
func (s *surveyor) checkPatterns(relations []relation, captured ...*table) {
	for _, p := range s.state.Selection.Include {
		only := mapping.Selection{Include: []mapping.Pattern{p}}
		if !slices.ContainsFunc(relations, func(r relation) bool { return r.selectedBy(only) }) &&
			!slices.ContainsFunc(captured, func(t *table) bool { return only.Has(defaultSchema, t.Definition.Name, t.Definition.Family()) }) {
			s.report.Problem("check its spelling and its schema", "No table on the source matches %s.", p)
		}
	}
	if !slices.ContainsFunc(relations, func(r relation) bool { return r.selectedBy(s.state.Selection) && !r.Unlogged && !r.Foreign }) {
		s.report.Problem("check the database in the URL, and the table patterns", "The source has no tables to replicate.")
	}
}

// chooseTables defines the selected ones among the relations, and returns them in the order of the state's.
func (s *surveyor) chooseTables(ctx context.Context, relations []relation, load bool) (_ []relation, err error) {
	var oids []pgdb.OID
	leaves := map[change.TableName]int{}
	relations = slices.DeleteFunc(relations, func(r relation) bool {
		switch {
		case !r.selectedBy(s.state.Selection):
		case r.Unlogged || r.Foreign:
			s.report.LeaveOut("unlogged and foreign tables, which the log does not cover", r.name().String())
		default:
			oids = append(oids, r.OID)
			leaves[r.family()]++
			return s.only != nil && !s.only(&r)
		}
		return true
	})
	chosen := make([]pgdb.OID, len(relations))
	for i, r := range relations {
		chosen[i] = r.OID
	}
	all, err := describe(ctx, s.conn, chosen, oids, s.state.Name)
	if err != nil {
		return nil, err
	}
	s.state.Described = all
	for i := range relations {
		r := &relations[i]
		if all.lineage(all[r.OID]) == nil {
			return nil, retry.Transient(fmt.Errorf("table %s was dropped or moved while its definition was read", r.name()))
		}
		t := define(all, all[r.OID], leaves[r.family()], s.state.Charset)
		s.checkTable(r, t, load)
		s.state.Tables = append(s.state.Tables, t)
	}
	return relations, nil
}

func (s *surveyor) checkTable(r *relation, t *table, load bool) {
	name, user := r.name(), pgdb.Ident(s.facts.User)
	const orExclude = ", or exclude the table"
	switch {
	case !r.Owned:
		s.report.Problem(fmt.Sprintf("ALTER TABLE %s OWNER TO %s; or grant %[2]s the owner's role%s", t.sql(), user, orExclude),
			"User %s does not own source table %s, and only an owner may publish it.", s.facts.User, name)
	case load && !r.Readable:
		s.report.Problem(fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %[2]s;", pgdb.Ident(r.Schema), user, t.sql()),
			"User %s may not read source table %s.", s.facts.User, name)
	case load && r.RowSecurity:
		s.report.Problem(fmt.Sprintf("ALTER ROLE %s BYPASSRLS;", user), "Row security would hide rows of source table %s from the load.", name)
	}
	switch {
	case len(t.Definition.Columns) == 0:
		s.report.Problem("exclude the table", "Source table %s has no column that the log carries.", name)
	case t.Definition.FullBefore && r.HasVirtual:
		s.report.Problem("give it a primary key of ordinary columns, with REPLICA IDENTITY DEFAULT"+orExclude,
			"Source table %s needs REPLICA IDENTITY FULL but has a virtual column. Publishing it would make its updates and deletes fail.", name)
	case t.FormerIdentity != "":
		s.report.Alterations = append(s.report.Alterations, fmt.Sprintf(
			"On the source: ALTER TABLE %s REPLICA IDENTITY FULL, because the log has no usable key for its rows. Teardown undoes this.", t.sql()))
	}
}
