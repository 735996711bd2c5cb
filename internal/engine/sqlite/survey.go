package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/extract"
	"strait/internal/neutral"
	"strait/internal/preflight"
)

// A surveyor checks that a file can take a source's tables, and changes nothing.
type surveyor struct {
	*Target
	report *preflight.Report
	load   bool
	// stage is an empty database, in which tables are created to see whether they can be.
	stage *conn
}

func (t *Target) survey(ctx context.Context, source extract.Survey, load bool, report *preflight.Report) (err error) {
	s := surveyor{Target: t, report: report, load: load}
	if s.stage, err = connectMemory(ctx); err != nil {
		return err
	}
	defer s.stage.close()
	if err := s.checkAccess(ctx); err != nil {
		return err
	}
	placed := adapt.Placed(source, defaultSchema)
	taken := map[string]change.TableName{}
	for i, family := range placed.Families {
		name, inFile := source.Families[i].Name, fold(nameInFile(family.Name))
		if other, collides := taken[inFile]; collides {
			err = sameName(other, name)
		} else {
			taken[inFile], err = name, s.checkFamily(ctx, family, placed.Blueprints[i].Outline)
		}
		if err := adapt.SurveyMismatch(report, err); err != nil {
			return fmt.Errorf("check table %s: %w", name, err)
		}
	}
	return nil
}

func (s surveyor) checkAccess(ctx context.Context) error {
	if folder := filepath.Dir(s.path); unix.Access(folder, unix.W_OK|unix.X_OK) != nil {
		s.report.Problem("allow that, or choose another folder", "Strait may not write in %s, where SQLite keeps the file and its log.", folder)
	}
	if s.file == nil {
		return nil
	}
	if unix.Access(s.path, unix.W_OK) != nil {
		s.report.Problem("allow that, or choose another file", "Strait may not write %s.", s.path)
	}
	mode, err := value[string](ctx, s.conn, "PRAGMA journal_mode")
	if err == nil && mode != "wal" && s.file.Size() > 0 {
		s.report.Warn("%s will be put into WAL mode, and stay in it. Its readers must then run on this machine.", s.path)
	}
	return err
}

func (s surveyor) checkFamily(ctx context.Context, family extract.Family, outline change.Outline) error {
	if _, _, err := s.findRelation(ctx, family.Name); errors.Is(err, errNoTable) {
		return s.rehearse(ctx, outline)
	} else if err != nil {
		return err
	}
	var checked []*relation
	for _, source := range family.Tables {
		b, err := s.matchColumns(ctx, source)
		if err == nil && !slices.Contains(checked, b.relation) {
			checked, err = append(checked, b.relation), s.checkTable(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s surveyor) rehearse(ctx context.Context, outline change.Outline) error {
	name := fold(nameInFile(outline.Name))
	taken, err := value[bool](ctx, s.conn, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'index' AND name = ? COLLATE NOCASE)`, name)
	if err != nil {
		return err
	}
	d := newDraft(outline)
	failure := s.stage.run(ctx, d.create)
	if taken || slices.ContainsFunc(append(s.own.all(), identityTable), func(o ownTable) bool { return o.name == name }) {
		failure = errors.New("an index, or a table of Strait's, has its name")
	}
	if failure != nil {
		s.report.Problem("rename what SQLite objects to, or leave the table out", "Table %s cannot be created on the target: %v.", outline.Name, failure)
		return ctx.Err()
	}
	adapt.SurveyOutline(s.report, outline)
	s.report.Warnings = append(s.report.Warnings, d.warnings...)
	return nil
}

func (s surveyor) checkTable(ctx context.Context, b *table) error {
	s.checkColumns(b)
	if len(b.source.Key) > 0 && !b.indexed() {
		adapt.WarnUnindexed(s.report, b.name, fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s)",
			ident(b.name+"_key"), b.sql(), list(b.source.Key, func(i int) string { return ident(b.columns[i].name) })))
	}
	if err := adapt.SurveyMismatch(s.report, s.checkTriggers(b.relation)); err != nil {
		return err
	}
	holdsRows, err := s.holdsRows(ctx, b.name)
	if holdsRows && s.load {
		return occupied(b.relation)
	}
	return err
}

func (s surveyor) checkColumns(b *table) {
	columns := b.describe()
	adapt.SurveyColumns(s.report, b.source, columns, Dialect{})
	for i, to := range columns {
		const exactDigits = 15
		from := b.source.Columns[i]
		rounds := to.Type == asNumber && (from.Type.Precision == 0 || from.Type.Precision > exactDigits)
		converts := to.Type == asText && affinityOf(to.Native) == numericAffinity && (neutral.Character.Arises(from.Type) || from.Type.Kind == change.Bits)
		if rounds || converts {
			adapt.WarnNarrower(s.report, b.source.Family(), from, to)
		}
		if to.Equality.Case && to.Equality == from.Equality && adapt.CascadesTo(b.source, from.Name) { // NOCASE knows only ASCII letters
			s.report.Warnings = append(s.report.Warnings, adapt.CascadeWarnings(b.source.Family(), from, change.Equality{})...)
		}
	}
	for _, c := range b.own {
		adapt.SurveyOwnColumn(s.report, b.source, b.name, c.name, c.notNull && !c.hasDefault && !c.isRowID,
			fmt.Sprintf("ALTER TABLE %s DROP %s; or give it a default", b.sql(), ident(c.name)))
	}
}
