package adapt

import (
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/preflight"
)

// Placed returns a survey with the names that sync gives tables on a target whose default
// schema is this one: in its families, their tables, and its blueprints' outlines. A table's
// Cascades then also have the foreign keys that change it.
func Placed(source extract.Survey, defaultSchema string) extract.Survey {
	all, _ := mapping.ParsePattern("*.*")
	same, _ := mapping.ParseTemplate("*.*")
	maps, from := mapping.Maps{Maps: []mapping.Map{{Source: all, Target: same}}, TargetSchema: defaultSchema}, source.Database.DefaultSchema
	changing := keysByChild(source.Families)
	source.Families, source.Blueprints = slices.Clone(source.Families), slices.Clone(source.Blueprints)
	for i := range source.Families {
		f, blueprint := &source.Families[i], &source.Blueprints[i]
		f.Name, f.Tables = maps.Names(from, f.Name)[0], slices.Clone(f.Tables)
		for n, t := range f.Tables {
			f.Tables[n] = maps.Targets(from, t)[0]
			f.Tables[n].Cascades = slices.Concat(t.Cascades, changing[t.Name])
		}
		blueprint.Outline = place(blueprint.Outline, placements(blueprint, maps, from)[0], maps, from)
	}
	return source
}

// SurveyOutline reports what a table that is to be created from an outline will lack.
func SurveyOutline(report *preflight.Report, outline change.Outline) {
	for _, what := range outline.LeftOut {
		report.LeaveOut("of table "+outline.Name.String(), what)
	}
}

// SurveyColumns compares a table of another dialect with the columns that Target.Columns
// returned for it. Those that can take none of the source's values are problems, and
// those that cannot take all are warnings.
func SurveyColumns(report *preflight.Report, source *change.Table, columns []change.Column, target neutral.Dialect) {
	for i, from := range source.Columns {
		to, table := columns[i], source.Family()
		fitting, err := neutral.Fit(from, to)
		if err == nil {
			_, err = target.FromNeutral(fitting.Type, to)
		}
		if err != nil {
			report.Problem("give the target's column another type, or drop the table so that Strait creates it",
				"Column %s of target table %s cannot take the source's values: %v.", to.Name, table, err)
			continue
		}
		if fitting.Narrower {
			WarnNarrower(report, table, from, to)
		}
		if to.NotNull && !from.NotNull {
			report.Warn("Column %s of %s is NOT NULL only on the target, so a NULL will stop replication.", to.Name, table)
		}
		if slices.Contains(source.Key, i) && overlooksMore(to.Equality, from.Equality) && neutral.Character.Arises(from.Type) {
			report.Warn("Key column %s of %s overlooks differences in letter case, accents or trailing spaces on the target that it does not on the source. "+
				"Two keys that differ only so will stop replication.", to.Name, table)
		}
		if CascadesTo(source, from.Name) {
			report.Warnings = append(report.Warnings, CascadeWarnings(table, from, to.Equality)...)
		}
	}
}

// WarnNarrower reports a column whose Fitting is Narrower.
func WarnNarrower(report *preflight.Report, table change.TableName, from, to change.Column) {
	report.Warn("Column %s of %s is %s on the source and %s on the target. A value that does not fit will stop replication, unless --unfit gives a rule for it.",
		to.Name, table, from.Native, to.Native)
}

// SurveyOwnColumn checks a column that only the target's table has. The fix is for one that needs a value.
func SurveyOwnColumn(report *preflight.Report, source *change.Table, table, column string, needsValue bool, fix string) {
	if needsValue {
		report.Problem(fix, "Column %s of target table %s needs a value, and the source sends none.", column, table)
	} else if slices.ContainsFunc(source.Computed, func(name string) bool { return strings.EqualFold(name, column) }) {
		report.Warn("Column %s of %s is generated on the source but not on the target, where it will stay empty.", column, table)
	}
}

// WarnUnindexed reports a table that lacks an index on the source's key, with the statement that adds one.
func WarnUnindexed(report *preflight.Report, table, statement string) {
	report.Warn("Target table %s has no index on its key, so updates and deletes will read all of it. Run: %s;", table, statement)
}

func overlooksMore(a, b change.Equality) bool {
	return a.Case && !b.Case || a.Accents && !b.Accents || a.TrailingSpaces && !b.TrailingSpaces
}
