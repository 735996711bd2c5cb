package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/preflight"
	"strait/internal/retry"
)

var (
	rowPrivileges    = []string{"SELECT", "INSERT", "UPDATE", "DELETE"}
	schemaPrivileges = []string{"CREATE", "ALTER", "REFERENCES", "TRIGGER"}
)

// surveyor checks a target.
type surveyor struct {
	*Target
	report *preflight.Report
	load   bool
	// checked has the existing tables that have been looked at, by their quoted names.
	checked map[string]bool
	// takers has the source table for each target table.
	takers map[change.TableName]change.TableName
}

// Survey checks that the target can take the source's tables, under the names that sync
// gives them. It leaves nothing changed, and the connection fit only to be closed.
func (t *Target) Survey(ctx context.Context, source extract.Survey, load bool, report *preflight.Report) error {
	if !t.facts.Check("target", report) {
		return nil
	}
	t.claim.Source = source.Database
	s := &surveyor{Target: t, report: report, load: load, checked: map[string]bool{}, takers: map[change.TableName]change.TableName{}}
	if err := adapt.SurveyMismatch(report, s.checkServer(ctx)); err != nil {
		return err
	}
	placed := adapt.Placed(source, t.facts.Name)
	for i, family := range placed.Families {
		if err := adapt.SurveyMismatch(report, s.checkFamily(ctx, family, &placed.Blueprints[i])); err != nil {
			return fmt.Errorf("check table %s: %w", family.Name, err)
		}
	}
	return t.run(ctx, "ROLLBACK")
}

func (s *surveyor) checkServer(ctx context.Context) error {
	found, err := mydb.Show(ctx, s.conn, "SESSION VARIABLES", "log_bin", "binlog_format", "super_read_only", "innodb_read_only", "transaction_read_only", "tx_read_only")
	if err != nil {
		return err
	}
	exempting := []string{"SUPER", "CONNECTION_ADMIN"}
	if s.facts.IsMariaDB() {
		exempting = []string{"READ_ONLY ADMIN"}
	}
	missing, err := s.lacks(ctx, change.TableName{}, exempting...)
	if err != nil {
		return err
	}
	if s.facts.ReadOnly && len(missing) == len(exempting) {
		found["read_only"] = "ON"
	}
	for _, name := range []string{"super_read_only", "read_only", "innodb_read_only", "transaction_read_only", "tx_read_only"} {
		if found[name] == "ON" {
			s.report.Problem("give the primary as the target, or set "+name+" = OFF", "The target is read-only for user %s.", s.facts.User)
			break
		}
	}
	if found["log_bin"] == "ON" && found["binlog_format"] == "STATEMENT" {
		s.report.Problem("SET GLOBAL binlog_format = 'ROW';", "The target logs statements, which InnoDB refuses under READ COMMITTED.")
	}
	if s.facts.MaxPacket < 1<<20 {
		s.report.Problem("SET GLOBAL max_allowed_packet = 16777216;", "The target's max_allowed_packet is %d, and Strait needs at least 1 MB.", s.facts.MaxPacket)
	}
	if warning, err := s.durabilityWarning(ctx); err != nil {
		return err
	} else if warning != "" {
		s.report.Warn("%s", warning)
	}
	for _, o := range s.own.all() {
		exists, err := s.hasOwnTable(ctx, o)
		needed := rowPrivileges
		if !exists {
			needed = append([]string{"CREATE"}, needed...)
		}
		if err == nil {
			err = s.require(ctx, o.name, "keep checkpoints in database "+o.name.Schema, needed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) require(ctx context.Context, table change.TableName, doing string, privileges []string) error {
	missing, err := s.lacks(ctx, table, privileges...)
	if len(missing) == 0 {
		return err
	}
	return adapt.Mismatch(fmt.Sprintf("target's user %s may not %s", s.facts.User, doing), s.grant(table, missing...))
}

func (s *surveyor) checkFamily(ctx context.Context, family extract.Family, blueprint *change.Blueprint) error {
	r, err := s.relationNamed(ctx, family.Name)
	at := family.Name
	if err == nil {
		at = r.Name
	} else if !errors.Is(err, errNoTable) {
		return err
	}
	at = s.asStored(at)
	if other, taken := s.takers[at]; taken {
		return collision(at, other.String(), blueprint.Table.String())
	}
	if s.takers[at] = blueprint.Table; r == nil {
		return s.checkNew(ctx, blueprint)
	}
	for _, source := range family.Tables {
		r, err := s.relationFor(ctx, source)
		if err == nil && !s.checked[r.quoted] {
			s.checked[r.quoted], err = true, s.checkExisting(ctx, r, source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNew designs a table, and has the server go over the design.
func (s *surveyor) checkNew(ctx context.Context, blueprint *change.Blueprint) (err error) {
	var d *draft
	name, native := blueprint.Outline.Name, blueprint.Engine == s.facts.Engine
	if native {
		d, err = draftNative(blueprint, name, func(parent change.TableName) []change.TableName { return []change.TableName{parent} })
	} else {
		adapt.SurveyOutline(s.report, blueprint.Outline)
		d, err = s.offers.draftOutline(blueprint.Outline, s.claim.Source)
	}
	if err != nil {
		return err
	}
	adapt.SurveyOutline(s.report, change.Outline{Name: name, LeftOut: d.leftOut})
	s.report.Warnings = append(s.report.Warnings, d.cautions...)
	if err := s.require(ctx, name, "create and fill tables in database "+name.Schema, slices.Concat(rowPrivileges, schemaPrivileges)); err != nil {
		return err
	}
	err = s.rehearse(ctx, d, native)
	if mydb.Number(err) == 0 {
		return err
	} else if mydb.IsDenied(err) || retry.IsTransient(err) { // a read-only server is reported already
		return nil
	}
	return adapt.Mismatch(fmt.Sprintf("target cannot create table %s: %v", name, err), "create it yourself, or leave it out")
}

// rehearse creates a temporary table, which finds what is too wide. Those cannot have all
// that a native table may, such as partitions, so the server only parses that.
func (s *surveyor) rehearse(ctx context.Context, d *draft, native bool) error {
	const scratch = "`strait rehearsal`"
	items := d.allItems()
	if native {
		return s.run(ctx, "PREPARE rehearsal FROM "+mydb.Literal("CREATE TABLE "+scratch+definition(items, d.options)))
	}
	return s.run(ctx, "COMMIT", applied+"CREATE TEMPORARY TABLE "+scratch+definition(items, d.options), applied+"DROP TEMPORARY TABLE "+scratch)
}

func (s *surveyor) checkExisting(ctx context.Context, r *relation, source *change.Table) error {
	if err := s.require(ctx, r.Name, "read and write table "+r.Name.String(), rowPrivileges); err != nil {
		return err
	}
	if err := adapt.SurveyMismatch(s.report, s.checkWritable(r)); err != nil {
		return err
	}
	if s.load {
		if holdsRows, err := s.holdsRows(ctx, r); err != nil {
			return err
		} else if holdsRows {
			occupied(r).Report(s.report)
		}
	}
	columns, err := r.columnsShownTo(source)
	if err != nil {
		return err
	}
	s.compareColumns(source, columns)
	given := *source
	given.Columns = columns
	b, err := s.bind(r, &given)
	if err != nil {
		return err
	}
	for _, c := range b.own {
		adapt.SurveyOwnColumn(s.report, source, r.Name.String(), c.Name, !c.HasDefault(), "give it a default, or allow NULL in it")
	}
	if len(source.Key) > 0 && b.traits.Scans {
		var key []string
		for _, i := range source.Key {
			key = append(key, columns[i].Name)
		}
		adapt.WarnUnindexed(s.report, r.Name.String(), "ALTER TABLE "+r.quoted+" ADD UNIQUE "+identList(key))
	}
	return nil
}

// compareColumns passes over those that are alike, which need no conversion even in a character set that Strait does not know.
func (s *surveyor) compareColumns(source *change.Table, columns []change.Column) {
	differing := *source
	differing.Columns, differing.Key = nil, nil
	var theirs []change.Column
	for i, from := range source.Columns {
		to := columns[i]
		if speaksDialect(s.claim.Source) && from.Native == to.Native && from.Collation == to.Collation && from.NotNull == to.NotNull {
			continue
		}
		if slices.Contains(source.Key, i) {
			differing.Key = append(differing.Key, len(theirs))
		}
		differing.Columns, theirs = append(differing.Columns, from), append(theirs, to)
		if holdsAll := s.offers.widths[to.Charset] == 4; dialect.IsText(to) && !holdsAll && to.Charset != from.Charset {
			s.report.Warn("Column %s of %s has the character set %s on the target. A character that it lacks will stop replication.", to.Name, source.Family(), to.Charset)
		}
	}
	adapt.SurveyColumns(s.report, &differing, theirs, dialect.Dialect{})
}
